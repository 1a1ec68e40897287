"""A first and a second `scan`, its gain from more workers, and the peak memory of any process.

    PYTHONPATH=tests python benchmarks/scan.py [SESSIONS] [--repeats N]
        [--against RUNDEBUG] [--peer AGENTSVIEW]

SESSIONS is a folder of Claude Code and Codex sessions, which are laid out as a home folder.
RUNDEBUG is the program of another version, whose first scans take turns with ours.
The peer is the program of agentsview 0.46.1, which neither redacts nor diagnoses.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from rundebug.adapters.files import traces_in
from support import CORPUS
from support.homes import lay_out

RUNDEBUG = [sys.executable, "-c", "from rundebug.cli import main; main()"]


class Used(NamedTuple):
    seconds: float
    cpu: float  # seconds, of all processes
    mebibytes: float  # of the largest process


def measure(home: Path, store: Path, *words: object, program: list[str] = RUNDEBUG) -> Used:
    env = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    env |= {"HOME": str(home), "RUNDEBUG_HOME": str(store), "AGENTSVIEW_NO_DAEMON": "1"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    started = time.perf_counter()
    process = subprocess.Popen([*program, *map(str, words)], cwd=home, env=env, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {words}")
    cpu = usage.ru_utime + usage.ru_stime
    return Used(time.perf_counter() - started, cpu, usage.ru_maxrss / 1024)


def report(name: str, used: Used, remark: str = "") -> None:
    figures = f"{used.seconds:7.2f} s {used.cpu:7.2f} s CPU {used.mebibytes:5.0f} MiB"
    print(f"{name:<26}{figures}  {remark}", flush=True)


def best(tries: list[Used]) -> Used:
    """The least time and the most memory."""
    return min(tries)._replace(mebibytes=max(each.mebibytes for each in tries))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessions", nargs="?", type=Path, default=CORPUS / "sessions")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--peer", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        traces = [path for path in traces_in(given.sessions) if ".jsonl" in path.suffixes]
        files = set(lay_out(home, traces))
        size, cores = sum(path.stat().st_size for path in files), len(os.sched_getaffinity(0))
        print(f"{len(files)} sessions, {size / 1e6:.0f} MB, {cores} cores")

        store = Path(scratch, "store")

        def once(*words: object, program: list[str] = RUNDEBUG) -> Used:
            shutil.rmtree(store, ignore_errors=True)
            return measure(home, store, *words, program=program)

        def first(*words: object) -> Used:
            return best([once(*words) for _ in range(given.repeats)])

        largest = max(files, key=lambda path: path.stat().st_size)
        once("import", largest)  # compiles the rules
        if given.against:
            other = [str(given.against.absolute())]
            once("import", largest, program=other)
            pairs = [
                (once("scan", "--all", program=other), once("scan", "--all"))
                for _ in range(given.repeats)
            ]
            theirs, ours = (best(list(tries)) for tries in zip(*pairs, strict=True))
            report("first scan, other version", theirs)
            ratios = (
                f"{ours.seconds / theirs.seconds:.2f} times, {ours.cpu / theirs.cpu:.2f} in CPU"
            )
            report("first scan", ours, ratios)
        serial = fastest = first("scan", "--all", "--workers", 1)
        report("first scan, 1 worker", serial)
        for count in sorted({2, 4, 8, 16, cores} & set(range(2, cores + 1))):
            fastest = first("scan", "--all", "--workers", count)
            gain = serial.seconds / fastest.seconds
            report(f"first scan, {count} workers", fastest, f"{gain / count:.2f} N (at least 0.75)")
        again = min(measure(home, store, "scan", "--all") for _ in range(5))
        report("second scan", again, f"{again.seconds / fastest.seconds:.1%} (under 3%)")
        if given.peer:
            synced = []
            for _ in range(given.repeats):
                shutil.rmtree(home / ".agentsview", ignore_errors=True)
                synced.append(measure(home, store, "sync", program=[str(given.peer.absolute())]))
            ratio = fastest.seconds / min(synced).seconds
            report("agentsview sync", min(synced), f"ours is {ratio:.2f} times that (at most 2)")
        report("folder import, 1 worker", first("import", home / ".claude", "--workers", 1))


if __name__ == "__main__":
    main()
