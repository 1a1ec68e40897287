"""When a check last passed, and which edit since then its failure points to."""

from typing import NamedTuple

from ..model import FileChange, Role, Step
from .index import Index, before, positions

HOPS = 2  # how far imports are followed from the files that a failure cites
LOOK_BACK = 50  # checks or edits; it keeps the work for one turn bounded


class SuspectEdit(NamedTuple):
    """An edit with the signs that it is unrelated to a failure. The likeliest sorts first."""

    not_shown: bool  # the failure shows none of the words that it changed
    hops: int  # of imports, from the files that the failure cites
    only_adds: bool
    age: int
    step: Step

    @property
    def is_linked(self) -> bool:
        return not self.not_shown or self.hops <= HOPS


def last_pass(failing: Step, index: Index) -> tuple[Step | None, Step]:
    """The last run that passed over what now fails, and the first failure after it."""
    broken, now = failing, failing.facts.check
    for at in reversed(positions(index.checks, None, failing)[-LOOK_BACK:-1]):
        step = index.checks[at]
        then = step.facts.check
        again = step.facts.arguments is not None and step.facts.arguments == failing.facts.arguments
        if not (then and now and (again or then.kind == now.kind)):
            continue
        same = again or then.number == now.number or (not then.scope and then.runner == now.runner)
        if then.ok and (same or (then.scope and set(then.scope) <= set(now.failing_in))):
            return step, broken
        # Before any edit, other tests may have failed already. Only those that did not are new.
        baseline = same and then.passed and not before(index.edits, step)
        if baseline and then.failed == len(then.failing) and set(now.failing) - set(then.failing):
            return step, broken
        if not then.ok and (set(then.failing) & set(now.failing) or (same and not now.failing)):
            broken = step
    return None, broken


def suspect_edits(since: Step | None, broken: Step, index: Index) -> list[SuspectEdit]:
    """The edits between two steps that may have broken a check, likeliest first."""
    check, failure = broken.facts.check, broken.facts.failure
    cited = {*broken.facts.mentions, *(check.failing_in if check else ())}
    edits = (index.edits[at] for at in positions(index.edits, since, broken)[-LOOK_BACK:])
    changes = (change for edit in edits for change in edit.facts.changes)
    if any(change.role is Role.TEST and change.name in cited for change in changes):
        return []  # a test that was written in between never passed, so nothing broke it
    hops = _import_distances(cited, index)
    shown = failure.shows_edits if failure else ()

    def signs(change: FileChange) -> tuple[bool, int, bool]:
        only_adds = change.adds or index.created(change)
        return change.after not in shown, hops.get(change.name, HOPS + 1), only_adds

    steps = (index.code_edits[at] for at in positions(index.code_edits, since, broken)[-LOOK_BACK:])
    return sorted(
        SuspectEdit(*min(map(signs, step.facts.changes)), -step.number, step) for step in steps
    )


def _import_distances(names: set[int], index: Index) -> dict[int, int]:
    distances = dict.fromkeys(names, 0)
    for hop in range(1, HOPS + 1):
        imported = (each for name in distances for each in index.imports.get(name, ()))
        distances = dict.fromkeys(imported, hop) | distances
    return distances
