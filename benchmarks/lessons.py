"""Whether lessons from a project's older half recur in its newer half, and how their time grows.

    RUNDEBUG_HOME=STORE python benchmarks/lessons.py PROJECT

A lesson recurs if a newer session has an occurrence with the signature of one that it cites.
"""

import sys
import time
from itertools import cycle

from msgspec.structs import replace

from rundebug.adapters.allow_rules import allow_rule
from rundebug.core.history.lessons import lessons
from rundebug.core.history.recurring import Sessions
from rundebug.core.history.summary import OccurrenceKind
from rundebug.core.history.triage import recurring
from rundebug.workbench import Workbench


def recurrence(runs) -> None:
    newer, older = Sessions(runs[: len(runs) // 2]), Sessions(runs[len(runs) // 2 :])
    found, repeated = lessons([older], allow_rule), 0
    for lesson in found:
        cited = {(each.run_id, each.step) for each in lesson.seen.evidence}
        again = {
            seen.run.run_id
            for signature, alike in older.alike(lesson.kind).items()
            if any((run.run_id, each.step) in cited for run, each in alike)
            for seen in newer.alike(lesson.kind).get(signature, ())
        }
        repeated += bool(again)
        print(f"{lesson.seen.sessions:3} older {len(again):3} newer  {lesson.text}")
    print(f"{repeated} of {len(found)} recur, in {len(newer.runs)} newer sessions")


def seconds(runs, count: int) -> float:
    """Of CPU, for the lessons and the groups of one project of `count` copies."""
    copies = [replace(run, run_id=f"{n:08x}") for n, run in zip(range(count), cycle(runs))]
    started = time.process_time()
    projects = [Sessions(copies)]
    assert lessons(projects, allow_rule) and recurring(projects)  # noqa: PT018
    return time.process_time() - started


def main(project: str) -> None:
    with Workbench().history() as history:
        stored = history.sessions(kinds=list(OccurrenceKind))
    runs = [run for run in stored if run.project == project]
    recurrence(runs)
    few, many = (min(seconds(runs, count) for _ in range(3)) for count in (1_000, 10_000))
    print(f"1,000 runs: {few:.2f} s; 10,000 runs: {many:.2f} s; {many / few:.1f} times")


if __name__ == "__main__":
    main(*sys.argv[1:])
