"""`blame` on a file of 1,000 lines against `list`, with 1,000 sessions stored and unchanged.

PYTHONPATH=tests python benchmarks/blame.py
"""

import os
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from support.histories import bash
from support.repositories import Repo, passing

SESSIONS, WRITERS, LINES = 1000, 40, 25
RUNDEBUG = [sys.executable, "-c", "from rundebug.cli import main; main()"]


def block(dice: random.Random) -> str:
    names = (f"total_{dice.randrange(10**5)}" for _ in range(LINES))
    return "".join(f"{name} = rounded({name}, rate)\n" for name in names)


def children_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(*command: str) -> float:
    times = []
    for _ in range(7):
        started = children_time()
        subprocess.run(command, check=True, capture_output=True)
        times.append(children_time() - started)
    return min(times)


def main(home: Path) -> None:
    os.environ["HOME"], os.environ["RUNDEBUG_HOME"] = str(home), str(home / "store")
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        os.environ.pop(name, None)
    repo, dice = Repo(home, home / "shop"), random.Random(0)
    repo.commit({"vat.py": "# end\n"})
    for number in range(SESSIONS):
        work = [repo.write(f"src/part_{number % 50}.py", block(dice))]
        if is_writer := number % (SESSIONS // WRITERS) == 0:
            work.append(repo.edit("vat.py", "# end\n", f"{block(dice)}# end\n"))
        repo.task(*(bash(f"cat src/part_{n}.py") for n in range(20)), *work, passing())
        if is_writer:
            repo.commit()
    os.chdir(repo.root)
    subprocess.run([*RUNDEBUG, "scan"], check=True, capture_output=True)
    listed, git = seconds(*RUNDEBUG, "list"), seconds("git", "blame", "HEAD", "--", "vat.py")
    blamed = seconds(*RUNDEBUG, "blame", "vat.py")
    ratio = (blamed - git) / listed
    print(f"list {listed:.2f} s; blame {blamed:.2f} s, git's part {git:.2f} s: {ratio:.1f} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch).resolve())
