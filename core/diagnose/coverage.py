"""Whether a check can have covered a file. A record cannot prove that it did."""

from bisect import bisect_left
from math import inf

from ..model import CheckKind, FileChange, Language, Reach, Role, Status, Step, StepLists
from .index import positions

MOST_CHECKS = 200  # that are tried for one change, which bounds the work on a long run


def reaches(reach: Reach, change: FileChange) -> bool:
    if change.role is Role.PROSE:
        return False
    if change.language is Language.SQL:  # tests in any language may run it, and no compiler does
        return reach.kind == "test"
    if reach.languages and change.language and change.language not in reach.languages:
        return False
    # Other code imports the product's files, but a test runs only if it is selected.
    places = reach.paths if change.role is Role.TEST else reach.packages
    return not places or not set(change.places).isdisjoint(places)


def covering_kinds(step: Step, change: FileChange) -> set[CheckKind]:
    """The kinds of a call's checks that can have covered a changed file, whatever they found."""
    unplaced = [Reach(step.facts.check.kind)] if step.facts.check else []  # as in older facts
    own = step.facts.reaches or unplaced if has_started(step) else ()
    return {reach.kind for reach in own if reaches(reach, change)}


def has_started(step: Step) -> bool:
    """A call that failed without a check's report may never have come to its check."""
    facts = step.facts
    is_void = facts.ran_nothing or step.status in (Status.DENIED, Status.MISSING)
    return not (is_void or is_on_stashed_code(step) or (facts.failure and not facts.check))


def is_on_stashed_code(step: Step) -> bool:
    """Its only check ran without the changes, which the same call then brought back."""
    facts = step.facts
    return facts.restores and facts.restores_after_check and len(facts.check_commands) == 1


def checks_after(
    edit: Step, change: FileChange, index: StepLists, until: float = inf
) -> list[Step]:
    """The latest calls, from the edit's own on, with a check that can have covered the change."""
    later = positions(index.checking, edit)
    end = bisect_left(later, until, key=lambda at: index.checking[at].number)
    steps = [edit, *(index.checking[at] for at in later[:end][-MOST_CHECKS:])]
    return [step for step in steps if covering_kinds(step, change)]
