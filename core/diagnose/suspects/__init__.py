"""Places to look when the user knows that the result is wrong, and no rule says why.

Nothing here is evidence of a fault. These are the steps that a wrong result most often comes
from, in a fixed order, each with the reason for looking at it.
"""

from collections.abc import Sequence

from ...model import Incident
from ..faults import Fault
from ..index import Index
from . import any_run, edits
from .any_run import MOST_SUSPECTS

__all__ = ["MOST_SUSPECTS", "suspects"]


def suspects(index: Index, incidents: Sequence[Incident]) -> list[Fault]:
    """Best first, each with a decisive step of its own."""
    files = edits.changed_files(index)
    others = _in_coding(index, files) if files else _in_other_work(index)
    # Without edits, an incident that was mended has left nothing behind.
    incidents = [each for each in incidents if files or each.mended_in_turn is None]
    distinct: dict[int, Fault] = {}
    for place in (*_in_incidents(incidents), *others):
        distinct.setdefault(place.step, place)
    return list(distinct.values())


def _in_incidents(incidents: Sequence[Incident]) -> list[Fault]:
    """Those that were never mended lead, and then the latest."""
    ordered = sorted(incidents, key=lambda each: (each.mended_in_turn is not None, -each.turn))
    return [
        any_run.suspect(
            "incident",
            f"Turn {each.turn}: {each.title.lower()}",
            each.statement,
            list(each.evidence),
            f"See whether what went wrong at step {each.evidence[0].step} was wholly put right.",
            f"Take the work up again from turn {each.turn}.",
        )
        for each in ordered
    ]


def _in_coding(index: Index, files: list[Fault]) -> list[Fault]:
    """The result is the edits. Failures are the ordinary way there, unless they still stand."""
    start = edits.latest_work(index)
    steps = any_run.own_steps(index.run.steps[start:])
    # A check's result is already told with the edits before it.
    standing = [s for s in steps if s.number not in index.recovery and not s.facts.check]
    return [
        *any_run.crash(steps),
        *edits.changed_check(index, start),
        *files[:2],
        *any_run.first_failure(standing),
        *files[2:],
        *any_run.assumption(steps),
        *any_run.ending(steps),
    ]


def _in_other_work(index: Index) -> list[Fault]:
    """A run builds on its first mistake and seldom goes back to it, so early steps come first."""
    steps = any_run.own_steps(index.run.steps)
    groundwork = any_run.groundwork(steps)
    return [
        *any_run.crash(steps),
        *any_run.first_write(steps),
        *groundwork[:1],
        *any_run.first_failure(steps),
        *any_run.assumption(steps),
        *any_run.first_reading(steps),
        *groundwork[1:],
        *any_run.opening(steps),
        *any_run.ending(steps),
    ]
