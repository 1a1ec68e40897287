"""Which edit a failing check points to."""

from typing import NamedTuple

from ..model import FileChange, Role, Step
from .index import Index, between

HOPS = 2  # how far imports are followed from the files that a failure cites


class Remoteness(NamedTuple):
    """How little an edit has to do with a failure. The weightiest sign comes first."""

    unechoed: bool  # the failure shows none of the words that it changed
    hops: int  # from the files that the failure cites
    is_new: bool  # it alters no old code

    @property
    def is_linked(self) -> bool:
        return not self.unechoed or self.hops <= HOPS


def blamed(index: Index, since: Step | None, broken: Step) -> list[tuple[Step, Remoteness]]:
    """The edits between two steps that may have broken a check, likeliest and then latest first."""
    if _tests_are_new(index, since, broken):
        return []
    distances = _distances(index, broken)
    echoes = broken.facts.failure.shows_edits if broken.facts.failure else ()

    def remoteness(change: FileChange) -> Remoteness:
        is_new = change.adds or index.created(change)
        return Remoteness(change.after not in echoes, distances.get(change.name, HOPS + 1), is_new)

    edits = (index.code_edits[at] for at in reversed(between(index.code_edits, since, broken)))
    rated = [(edit, min(map(remoteness, edit.facts.changes))) for edit in edits]
    return sorted(rated, key=lambda pair: pair[1])


def _tests_are_new(index: Index, since: Step | None, broken: Step) -> bool:
    """A test that was written in between never passed, so nothing broke it."""
    names = set(broken.facts.check.failing_in if broken.facts.check else ())
    names = names.union(broken.facts.mentions)
    edits = (index.edits[at] for at in between(index.edits, since, broken))
    changes = (change for edit in edits for change in edit.facts.changes)
    return any(change.role is Role.TEST and change.name in names for change in changes)


def _distances(index: Index, broken: Step) -> dict[int, int]:
    """The names that the failure cites, and those that their files import."""
    cited = (*broken.facts.mentions, *(broken.facts.check.failing_in if broken.facts.check else ()))
    distances = dict.fromkeys(cited, 0)
    for hop in range(1, HOPS + 1):
        reads = [step for name in distances for step in index.touching.get(name, ())]
        imported = (
            name for step in reads if not step.facts.failure for name in step.facts.mentions
        )
        distances = dict.fromkeys(imported, hop) | distances
    return distances
