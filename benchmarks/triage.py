"""CPU time of the commands that read many runs or long ones, beside the cost of starting.

python benchmarks/triage.py [--growth]
"""

import itertools
import json
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from rundebug.workbench import Workbench

TRACES = sorted((Path(__file__).parents[1] / "tests/data/hermes/traces").glob("*.jsonl"))
RUNS = 1_000
FEW, MANY = 100, 10_000
CALLS = 10_000
# Common words, an absent one, one that the index cannot look up, and every match.
SEARCHES = (["the", "tests"], ["zebra"], ["=>>"], ["pytest", "--json"])
FLOOR = "import click, rich.console, sqlite3"
RUNDEBUG = "from rundebug.cli import main; main()"


def cpu_seconds(home, code, *words):
    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = spent()
    environment = {**os.environ, "RUNDEBUG_HOME": str(home)}
    command = [sys.executable, "-c", code, *map(str, words)]
    subprocess.run(command, env=environment, cwd=home.parent, capture_output=True, check=True)
    return spent() - before


def many_traces(folder, count):
    """Copies of the recorded Hermes runs, each another session, with a model that has a price."""
    folder.mkdir()
    for number, trace in enumerate(itertools.islice(itertools.cycle(TRACES), count)):
        text = trace.read_text().replace("scripted-1", "claude-sonnet-4-5")
        session = json.loads(text.partition("\n")[0])["id"]
        (folder / f"{number}.jsonl").write_text(text.replace(session, f"{session}-{number}"))
    return folder


def multiply(store, times):
    """Copy the rows. Each copy has its own title and messages, so that no cache flatters."""
    with closing(sqlite3.connect(store.path)) as db:
        runs = db.execute("select max(key) from runs").fetchone()[0]
        derived = dict(
            db.execute("""
                select tables.name, group_concat(columns.name) from sqlite_master as tables
                join pragma_table_info(tables.name) as columns
                where tables.name glob 'history_*' and tables.name not glob '*_fts*'
                and columns.name != 'run' group by 1
            """)
        )
        for copy in range(1, times):
            key = f"run + {copy * runs}"
            db.executescript(f"""
                insert into runs (key, id, digest, steps, stored_at, recency)
                select key + {copy * runs}, printf('%08x', key + {copy * runs}), digest, steps,
                       stored_at, recency + {copy * runs} from runs where key <= {runs};
                insert into headers select {key}, record from headers where run <= {runs};
                insert into steps select {key}, number, record from steps where run <= {runs};
                insert into sessions (run, identity, project_key, project, title)
                select {key}, {key}, {copy % 40}, 'project-{copy % 40}', 'Mend part ' || ({key})
                from sessions where run <= {runs};
            """)
            for table, columns in derived.items():
                copied = f"select {key}, {columns} from {table} where run <= {runs}"
                db.execute(f"insert into {table} {copied}")
        db.execute("""
            update history_runs
            set trouble = replace(trouble, '"message":"', '"message":"' || run || ' ')
        """)
        db.commit()


def growth(scratch):
    few, many = scratch / "few", scratch / "multiplied"
    cpu_seconds(few, RUNDEBUG, "import", many_traces(scratch / "few-traces", FEW))
    shutil.copytree(few, many)
    multiply(Workbench(many).store, MANY // FEW)
    assert sum(not run.superseded_by for run in Workbench(many).summaries()) == MANY
    for words in (["list"], ["list", "--json"], ["triage"], ["lessons"], ["cost", "--all"]):
        pairs = [[cpu_seconds(home, RUNDEBUG, *words) for home in (few, many)] for _ in range(3)]
        small, large = map(min, zip(*pairs, strict=True))
        label = f"{' '.join(words)}, {MANY:,} runs against {FEW} ({small:.2f} s); at most 5x"
        print(f"{large:6.2f} s  {large / small:5.1f}x  {label}", flush=True)
    listing = min(cpu_seconds(many, RUNDEBUG, "list") for _ in range(3))
    for words in SEARCHES:
        seconds = min(cpu_seconds(many, RUNDEBUG, "search", "--all", *words) for _ in range(3))
        label = f"search {' '.join(words)}, against list ({listing:.2f} s); at most 2x"
        print(f"{seconds:6.2f} s  {seconds / listing:5.1f}x  {label}", flush=True)


def long_run(home, command_of):
    result = {"text": "built", "status": "ok"}
    calls = [
        {"kind": "call", "tool": "bash", "arguments": {"command": command_of(n)}, "result": result}
        for n in range(CALLS)
    ]
    trace = home.with_suffix(".jsonl")
    trace.write_text("\n".join(map(json.dumps, [{"schema": "trace-v1"}, *calls])))
    return Workbench(home).import_file(trace)[0].run_id


def main(scratch):
    many, long = scratch / "many", scratch / "long"
    floor = min(cpu_seconds(many, FLOOR) for _ in range(5))
    print(f"{floor:6.2f} s    1.0x  python -c '{FLOOR}'")

    def report(label, home, *words, repeats=3):
        seconds = min(cpu_seconds(home, RUNDEBUG, *words) for _ in range(repeats))
        print(f"{seconds:6.2f} s  {seconds / floor:5.1f}x  {label}", flush=True)

    alike = [long_run(long, lambda n, k=k: "./build" if n % k else f"ls {k}") for k in (89, 97)]
    apart = [long_run(long, lambda n, side=side: f"./build {side}-{n}") for side in "ab"]
    report(f"diff, {CALLS:,} calls, nearly all alike", long, "diff", *alike)
    report(f"diff, {CALLS:,} calls, all different", long, "diff", *apart)

    report(
        f"import, {RUNS:,} traces", many, "import", many_traces(scratch / "traces", RUNS), repeats=1
    )
    store = Workbench(many).store
    assert len(store.ids()) == RUNS
    for words in (["triage"], ["list"], ["status", "--verify"]):
        report(f"{' '.join(words)}, {RUNS:,} runs", many, *words)
    with closing(sqlite3.connect(store.path)) as db:
        db.executescript("delete from history_basis")
    report(f"triage, {RUNS:,} runs, each diagnosed afresh", many, "triage", repeats=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        growth(Path(folder))
        if "--growth" not in sys.argv:
            main(Path(folder))
