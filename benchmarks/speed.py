"""CPU time and peak memory of rundebug beside a peer and a floor, in one run.

    speed.py [SESSION] [--peer PATH_TO_AGENTDEBUG] [--repeats N] [--quick]

SESSION is a real Claude Code session of about 1 MB. Larger ones are grown from it. Without
--peer, agentdebugx is installed into a temporary environment.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from grow_trace import grow

PEER = "agentdebugx==0.5.2"
SESSION = Path(__file__).parents[2] / "shared/corpus/claude-code/v1.0.51-many-errors.jsonl"
RUNDEBUG = Path(sys.executable).with_name("rundebug")
COPIES = 44
FLOOR = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
IMPORTS = "import click, rich.console, sqlite3"


class Used(NamedTuple):
    seconds: float
    mebibytes: float


class Bench(NamedTuple):
    scratch: Path
    repeats: int

    def once(self, command: list[object], store: str | None = None) -> Used:
        """Run a command in a new folder and, unless one is named, with an empty store."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            env = {
                "PATH": os.environ["PATH"],
                "HOME": folder,
                "XDG_CACHE_HOME": str(self.scratch / "cache"),
                "PYTHONPYCACHEPREFIX": str(self.scratch / "bytecode"),
                "RUNDEBUG_HOME": str(self.scratch / store) if store else folder,
            }
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            process = subprocess.Popen(list(map(str, command)), cwd=folder, env=env, **quiet)
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {command}")
        return Used(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)

    def race(
        self, commands: dict[str, list[object]], rounds: int, store: str | None = None
    ) -> dict[str, Used]:
        """Each command's best. They take turns, so that a slow spell of the machine hits all."""
        runs = [[self.once(command, store) for command in commands.values()] for _ in range(rounds)]
        return dict(zip(commands, map(min, zip(*runs, strict=True)), strict=True))


def row(name: str, used: Used, base: Used, of: str) -> None:
    ratio = used.seconds / base.seconds
    print(f"| {name} | {used.seconds:.2f} s | {used.mebibytes:.0f} MiB | {ratio:.2f} x {of} |")


def table(results: dict[str, Used], of: str) -> None:
    base = next(iter(results.values()))
    for name, used in results.items():
        row(name, used, base, of)


def install_peer(folder: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin" / "pip", "install", "--quiet", PEER], check=True)
    return folder / "bin" / "agentdebug"


def compare(bench: Bench, trace: Path, peer: Path) -> Used:
    size = f"{trace.stat().st_size / 1e6:.0f} MB"
    options = ["--format", "claude_code", "--profile", "standard", "--json"]
    commands = {
        f"{size}: agentdebugx": [peer, "run", trace, *options],
        f"{size}: `json.loads`": [sys.executable, "-c", FLOOR, trace],
        f"{size}: import and explain": [RUNDEBUG, "explain", trace],
        f"{size}: the same at `--keep full`": [RUNDEBUG, "explain", trace, "--keep", "full"],
    }
    results = bench.race(commands, bench.repeats)
    table(results, "peer")
    return results[f"{size}: import and explain"]


def stored(bench: Bench, trace: Path) -> None:
    bench.once([RUNDEBUG, "import", trace], "store")
    commands = {
        "importing click, rich and sqlite3": [sys.executable, "-c", IMPORTS],
        "`explain` on a stored run": [RUNDEBUG, "explain", "last"],
        "`timeline` on a stored run": [RUNDEBUG, "timeline", "last"],
        "`list`": [RUNDEBUG, "list"],
    }
    table(bench.race(commands, 3 * bench.repeats, "store"), "that")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("session", nargs="?", type=Path, default=SESSION)
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="the least time of these counts")
    parser.add_argument("--quick", action="store_true", help="leave out the tenfold trace")
    args = parser.parse_args()
    if not args.session.is_file():
        parser.error("give a Claude Code session file")
    session = args.session.resolve()
    with tempfile.TemporaryDirectory() as name:
        bench = Bench(Path(name), args.repeats)
        peer = args.peer.absolute() if args.peer else install_peer(bench.scratch / "peer")
        print("| Work | CPU | Peak memory | Ratio |\n|---|---|---|---|")
        stored(bench, session)  # this also builds the scanner's rules and the bytecode
        compare(bench, session, peer)
        grow(session, COPIES, large := bench.scratch / "large.jsonl")
        ours = compare(bench, large, peer)
        if not args.quick:
            grow(session, 10 * COPIES, large)
            used = bench.once([RUNDEBUG, "explain", large])
            row("ten times the size: import and explain", used, ours, "ours above")


if __name__ == "__main__":
    main()
