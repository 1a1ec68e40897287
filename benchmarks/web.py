"""CPU time of the first page of `open`, with 10,000 stored runs against 100.

python benchmarks/web.py
"""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil
from triage import FEW, MANY, RUNDEBUG, cpu_seconds, many_traces, multiply

from rundebug.workbench import Workbench

RELOADS = 20
get = build_opener(ProxyHandler({})).open


def measured(home):
    """Every page covers all the runs, which is the worst case."""
    environment = {**os.environ, "RUNDEBUG_HOME": str(home), "HOME": str(home)}
    environment["XDG_CACHE_HOME"] = str(home.parent / "cache")
    command = [sys.executable, "-c", RUNDEBUG, "open", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, cwd=home, env=environment, **pipes) as server:
        address, found = server.stdout.readline().strip(), {}

        def spent():
            return sum(psutil.Process(server.pid).cpu_times()[:4])

        def measure(label, *pages):
            before = spent()
            for page in pages:
                get(address + page).read()
            found[label] = (spent() - before) / len(pages)

        get(address).read()
        found["from the command's start to the first page; at most 2x"] = spent()
        measure("that page again", *[""] * RELOADS)
        measure("the list of sessions", *["sessions"] * RELOADS)
        new = [f"sessions?sort={key}&page={n}" for key in ("cost", "turns") for n in (0, 1)]
        measure("a page of it in a new order", *new)
        server.terminate()
    return found


def main(scratch):
    few, many = scratch / "few", scratch / "many"
    cpu_seconds(few, RUNDEBUG, "import", many_traces(scratch / "traces", FEW))
    shutil.copytree(few, many)
    multiply(Workbench(many).store, MANY // FEW)
    with closing(sqlite3.connect(Workbench(many).store.path)) as db:
        assert db.execute("select count(*) from history_runs").fetchone() == (MANY,)
    rounds = [[measured(home) for home in (few, many)] for _ in range(3)]
    for label in rounds[0][0]:
        small, large = (min(each[at][label] for each in rounds) for at in (0, 1))
        print(f"{large:6.3f} s against {small:.3f} s  {large / small:4.1f}x  {label}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
