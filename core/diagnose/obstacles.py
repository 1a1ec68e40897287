"""What stood in the way in the last turn."""

from collections import defaultdict
from collections.abc import Hashable

from msgspec import Struct

from ..model import CLAIMS, LOOKS, Action, Cause, Status, Step, Tag
from .advice import cause_of
from .index import Index, after
from .recovery import SLIPS, succeeded

# What such a call was to fetch, no edit can supply.
REMOTE = (Cause.NETWORK, Cause.AUTHENTICATION, Cause.QUOTA, Cause.OVERLOADED)


class Obstacle(Struct, frozen=True):
    tries: list[Step]  # from the first that failed in the way that the last one did
    went_on: Step | None  # the first work that succeeded afterwards

    @property
    def last(self) -> Step:
        return self.tries[-1]

    @property
    def cause(self) -> Cause:
        return cause_of(self.last)


def obstacles(index: Index) -> list[Obstacle]:
    """In the order in which they were met. Checks and subagents have rules of their own."""
    by_aim: dict[Hashable, list[Step]] = defaultdict(list)
    for step in index.standing if any(map(is_work, index.standing)) else _doubtful(index):
        facts = step.facts
        if cause_of(step) is Cause.UNKNOWN_TOOL:
            by_aim[Cause.UNKNOWN_TOOL].append(step)
        elif not facts.check and facts.action is not Action.DELEGATE:
            by_aim[facts.programs[-1:] or (facts.action, facts.names)].append(step)
    works = [step for step in index.last.calls if is_work(step) and succeeded(step)]
    runs = [step for step in works if step.facts.action is not Action.EDIT]
    found = [
        Obstacle(
            [step for step in steps if _alike(step, steps[-1])],
            after(runs if cause_of(steps[-1]) in REMOTE else works, steps[-1]),
        )
        for steps in by_aim.values()
        if steps[-1].status is not Status.CANCELLED
    ]
    return sorted(found, key=lambda obstacle: obstacle.tries[0].number)


def is_work(step: Step) -> bool:
    return step.facts.action not in (*LOOKS, Action.PLAN, Action.WAIT, Action.ASK, Action.FINISH)


def _doubtful(index: Index) -> list[Step]:
    """If the answer admits defeat, another use of the same program was no recovery after all."""
    turn = index.last
    if not turn.said(Tag.ADMITS) or turn.said(*CLAIMS):
        return index.standing

    def stands(step: Step) -> bool:
        later = index.recovery.get(step.number)
        if later is None:
            return True
        other_use = later.facts.action is Action.RUN and later.facts.similar != step.facts.similar
        return other_use and is_work(step) and cause_of(step) not in SLIPS

    return [step for step in turn.calls if step.facts.failure and stands(step)]


def _alike(step: Step, last: Step) -> bool:
    telling = cause_of(step) not in (Cause.OTHER, Cause.NOT_FOUND)
    same_class = telling and cause_of(step) is cause_of(last)
    same_call = step.facts.similar == last.facts.similar and cause_of(step) is cause_of(last)
    return same_class or same_call or step.facts.signature == last.facts.signature
