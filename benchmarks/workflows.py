"""How the time of `workflows` grows, and whether the routines of a project last.

python benchmarks/workflows.py            CPU time on 1,000 and 10,000 runs of one project
python benchmarks/workflows.py STORE      the older half of its largest projects against the newer
"""

import json
import shutil
import sqlite3
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from triage import RUNDEBUG, cpu_seconds, multiply

from rundebug.cli.workflows import find_workflows
from rundebug.core.history.workflows.stretches import stretches_of
from rundebug.workbench import Workbench

SEEDS = 100
OK = {"status": "ok"}
ROUTINES = (
    ["ruff format .", "git diff", "pytest -q", "git add src/KEY.py", "git commit -m 'Mend KEY'"],
    ["git push -u origin fix/KEY", "gh pr create --head fix/KEY --title 'Mend KEY'"],
    [
        "npm version 1.KEY.0",
        "./once-KEY.sh",
        "docker build -t a:1.KEY.0 .",
        "docker push a:1.KEY.0",
    ],
)


def seed_traces(folder):
    """Sessions of three turns. Each leaves out another command, so that routines have variants."""
    folder.mkdir()
    for number in range(SEEDS):
        events = [{"schema": "trace-v1"}]
        for routine in ROUTINES:
            events.append({"kind": "prompt", "text": f"Task {number}"})
            events += [
                {"kind": "call", "tool": "bash", "arguments": {"command": line}, "result": OK}
                for at, line in enumerate(routine)
                if at != number % 10
            ]
        (folder / f"{number}.jsonl").write_text("\n".join(map(json.dumps, events)))
    return folder


def growth(scratch):
    cpu_seconds(scratch / "seeds", RUNDEBUG, "import", seed_traces(scratch / "traces"))
    for runs in (1_000, 10_000):
        home = shutil.copytree(scratch / "seeds", scratch / str(runs))
        workbench = Workbench(home)
        multiply(workbench.store, runs // SEEDS)
        with closing(sqlite3.connect(workbench.store.path)) as db:
            db.executescript("""
                update sessions set project_key = 'one';
                update steps set record = replace(record, 'KEY', run);  -- so no cache flatters
            """)
        with workbench.history() as history:
            stored = history.sessions()
            assert len(stored) == runs
            assert len(find_workflows(workbench, history, stored[:SEEDS])) == len(ROUTINES)
        seconds = min(cpu_seconds(home, RUNDEBUG, "workflows", "--all") for _ in range(2))
        print(f"{seconds:6.2f} s  {runs:,} runs", flush=True)


def recurrence(workbench):
    with workbench.history() as history:
        stored = history.sessions()
    for name, count in Counter(run.project for run in stored).most_common(3):
        runs = sorted((r for r in stored if r.project == name), key=lambda r: r.started_at or 0)
        older, newer = runs[: count // 2], runs[count // 2 :]
        print(f"{name}: {len(older)} older sessions, {len(newer)} newer")
        ran = [
            (run.run_id, names(use.invocation for use in stretch if use.worked))
            for run in newer
            for stretch in stretches_of(workbench.load(run.run_id), {})
        ]
        for workflow in find_workflows(workbench, history, older, as_one=True):
            wanted = names(workflow.found.example)
            again = {run_id for run_id, stretch in ran if wanted in stretch}
            print(f"  in {len(again)} newer: {'; '.join(s.command() for s in workflow.steps)}")


def names(invocations):
    return "".join(f"<{each.name}>" for each in invocations)


if __name__ == "__main__":
    if sys.argv[1:]:
        recurrence(Workbench(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            growth(Path(folder))
