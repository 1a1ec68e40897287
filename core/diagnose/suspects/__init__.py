"""Places to look when the user knows that the result is wrong, and no rule says why.

Nothing here is evidence of a fault. These are the steps that a wrong result most often comes
from, in a fixed order, each with the reason for looking at it.
"""

from ...model import Hypothesis
from ..index import Index
from . import course, edits
from .place import PLACES

__all__ = ["PLACES", "suspects"]


def suspects(index: Index) -> list[Hypothesis]:
    """Best first, each with a decisive step of its own."""
    files = edits.changed_files(index)
    distinct: dict[int, Hypothesis] = {}
    for place in _in_coding(index, files) if files else _in_other_work(index):
        distinct.setdefault(place.evidence[0].step, place)
    return list(distinct.values())


def _in_coding(index: Index, files: list[Hypothesis]) -> list[Hypothesis]:
    """The result is the edits. Failures are the ordinary way there, unless they still stand."""
    start = edits.latest_work(index)
    steps = course.own_steps(index.run.steps[start:])
    # A check's result is already told with the edits before it.
    standing = [s for s in steps if s.number not in index.recovery and not s.facts.check]
    return [
        *course.crash(steps),
        *edits.changed_check(index, start),
        *files[:2],
        *course.first_failure(standing),
        *files[2:],
        *course.assumption(steps),
        *course.ending(steps),
    ]


def _in_other_work(index: Index) -> list[Hypothesis]:
    """A run builds on its first mistake and seldom goes back to it, so early steps come first."""
    steps = course.own_steps(index.run.steps)
    groundwork = course.groundwork(steps)
    return [
        *course.crash(steps),
        *course.first_write(steps),
        *groundwork[:1],
        *course.first_failure(steps),
        *course.assumption(steps),
        *course.first_reading(steps),
        *groundwork[1:],
        *course.opening(steps),
        *course.ending(steps),
    ]
