"""What a run has in common with its project's other sessions."""

from collections.abc import Iterable

from msgspec import Struct

from .occurrence import OccurrenceKind
from .recurring import History, runs_of
from .summary import Summary, sessions
from .titles import title

# An incident's kind is too broad to be the same thing twice, and a large file is no trouble.
_PARTICULAR = (OccurrenceKind.OBSTACLE, OccurrenceKind.CORRECTION, OccurrenceKind.LATE_FAILURE)


class SeenBefore(Struct, frozen=True):
    kind: OccurrenceKind
    title: str
    step: int  # in this run
    sessions: int  # with this one


def seen_before(run_id: str, runs: Iterable[Summary]) -> list[SeenBefore]:
    """The commonest first. `runs` has the run itself, and no other run of its session."""
    history, found = History(sessions(runs)), []
    for kind in _PARTICULAR:
        for seen in history.alike(kind).values():
            own = next((each.occurrence for each in seen if each.run.run_id == run_id), None)
            if own and (count := len(runs_of(seen))) > 1:
                found.append(SeenBefore(kind, title(seen), own.step, count))
    return sorted(found, key=lambda each: (-each.sessions, each.step))
