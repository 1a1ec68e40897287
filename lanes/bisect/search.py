"""Which sets of edits to try, and what their results show.

A binary search would be wrong here. An agent breaks and mends things as it goes, so it could land
on a typo that was fixed a step later. Only trying every state from the end backwards shows that
the failure lasts.
"""

from collections.abc import Callable, Sequence
from enum import StrEnum

from msgspec import Struct

from ...core import words


class Outcome(StrEnum):
    CONFIRMED = "confirmed"
    UNCONFIRMED = "unconfirmed"
    PASSES = "passes"
    NEVER_PASSES = "never_passes"
    INCONCLUSIVE = "inconclusive"


class Trial(Struct, frozen=True):
    """One run of the command."""

    through: int  # the step of the last edit, or 0 before any
    without: tuple[int, ...]  # the edit left out, then those that do not apply without it
    exit_code: int | None  # None if it ran out of time

    @property
    def passed(self) -> bool:
        return self.exit_code == 0


class SearchResult(Struct, frozen=True):
    outcome: Outcome
    statement: str
    first_bad: int | None = None
    cause: int | None = None  # the one edit without which the command passes
    cleared: tuple[int, ...] = ()


Attempt = Callable[[int, int | None], Trial]  # the edits through one step, perhaps without another


def find_first_bad(steps: Sequence[int], attempt: Attempt) -> SearchResult:
    """`steps` are the edits' numbers, in order. `attempt` must remember its results."""
    end, start = attempt(steps[-1], None), attempt(0, None)
    if end.passed:
        return SearchResult(
            Outcome.PASSES, "The command passes after all the edits: no failure to trace."
        )
    if end.exit_code is None and start.exit_code is None:
        return SearchResult(
            Outcome.INCONCLUSIVE, "The command runs out of time with and without the edits."
        )
    for before, step in reversed(list(zip([0, *steps], steps, strict=False))):
        if attempt(before, None).passed:
            return _confirm(step, steps, attempt)
    return SearchResult(
        Outcome.NEVER_PASSES, "The command fails before the first edit and after each."
    )


def _confirm(first_bad: int, steps: Sequence[int], attempt: Attempt) -> SearchResult:
    said = f"The command fails from the edit at step {first_bad} on"
    trial = attempt(steps[-1], first_bad)
    if trial.passed:
        others = tuple(step for step in steps if step not in trial.without)
        if len(trial.without) == 1:
            said += ", and passes with all the edits but that one."
            return SearchResult(Outcome.CONFIRMED, said, first_bad, first_bad, others)
        built = words.steps(trial.without[1:])
        said += f". It passes without that edit and what builds on it ({built})."
        return SearchResult(Outcome.UNCONFIRMED, said, first_bad, cleared=others)
    # That fault may have been mended later, while a second one came in behind it.
    for later in (step for step in steps if step > first_bad):
        trial = attempt(steps[-1], later)
        if trial.passed and len(trial.without) == 1:
            said += f", but that was mended. It passes with all the edits but step {later}."
            others = tuple(step for step in steps if step != later)
            return SearchResult(Outcome.UNCONFIRMED, said, first_bad, later, others)
    said += ", but also fails without it: a later edit repeats the fault or adds another."
    return SearchResult(Outcome.UNCONFIRMED, said, first_bad)
