"""What many harnesses' sessions have: forks, subagents, and records of an unknown type."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ..core.model import Action, Event, Gap, Item, Kind, Place, Private, Status
from ..core.words import plural
from .shared.content import of_subagent
from .tools import describe

LEFT_OUT = Gap(
    "forked",
    "This session began with a copy of its parent's steps. They and their usage are left out.",
    "Import the session by itself to see them too.",
)
INCLUDED = Gap(
    "forked",
    "This session begins with a copy of its parent's steps, which the parent's run also counts.",
    "Let `rundebug scan` find it: that counts each step once.",
)

ItemOrUnknown = Item | Place  # a reader yields the place of each record that it does not know

DEEPEST = 20
NOT_STARTED = (Status.ERROR, Status.DENIED)
NOT_READ = Gap(
    "subagents",
    "A subagent's steps and usage are in a file of its own, which was not read.",
    "Import the session with --subagents from where its harness keeps it, or use `rundebug scan`.",
)


def is_copy(time: float | None, forked_at: float | None) -> bool:
    """A copy keeps its time, so it is older than the session that holds it."""
    return time is not None and forked_at is not None and time < forked_at


def fork_gap(own_turns: bool) -> Gap:
    return LEFT_OUT if own_turns else INCLUDED


def with_unknown_as_gap(items: Iterable[ItemOrUnknown]) -> Iterator[Item]:
    places = []
    for item in items:
        if isinstance(item, Place):
            places.append(item)
        else:
            yield item
    if places:
        first = places[0]
        where = f"line {first.line} {first.pointer}".strip() + f" of {first.part}" * bool(
            first.part
        )
        yield Gap(
            "unknown_records",
            f"This version of rundebug passed over {plural(len(places), 'record')} of a type that "
            f"it does not know, from {where}.",
            "Look there in the file.",
        )


class Subagent(NamedTuple):
    key: str
    items: Callable[[], Iterable[Item]]
    call_id: str | None = None  # where its file names the call
    goal: str | None = None  # else its first prompt, which the call holds too


def first_prompt(items: Iterable[Item]) -> str | None:
    prompts = (item.text for item in items if isinstance(item, Event) and item.kind is Kind.PROMPT)
    return next(prompts, None)


def with_subagents(items: Iterable[Item], subagents: Iterable[Subagent]) -> Iterator[Item]:
    """A subagent whose call is not found comes last, so that its usage still counts."""
    waiting = list(subagents)
    if not waiting:
        yield from _with_gap(items)
        return
    yield from _placed(items, waiting, 0)
    while waiting:
        yield from _own(waiting.pop(0), None, waiting, 0)


def _with_gap(items: Iterable[Item]) -> Iterator[Item]:
    started = set()
    for item in items:
        yield item
        if isinstance(item, Event) and _goal(item) is not None:
            started.add(item.call_id)
        elif isinstance(item, Event) and item.result and item.result.status in NOT_STARTED:
            started.discard(item.call_id)
    if started:
        yield NOT_READ


def _placed(items: Iterable[Item], waiting: list[Subagent], depth: int) -> Iterator[Item]:
    for item in items:
        yield item
        if isinstance(item, Event) and depth < DEEPEST and (goal := _goal(item)) is not None:
            started = (each for each in waiting if _is_started_by(each, item.call_id, goal))
            if subagent := next(started, None):
                waiting.remove(subagent)
                yield from _own(subagent, item.call_id, waiting, depth)


def _own(
    subagent: Subagent, call_id: str | None, waiting: list[Subagent], depth: int
) -> Iterator[Item]:
    yield Private(subagent.key)
    yield from of_subagent(_placed(subagent.items(), waiting, depth + 1), subagent.key, call_id)


def _is_started_by(subagent: Subagent, call_id: str | None, goal: str) -> bool:
    if subagent.call_id:
        return subagent.call_id == call_id
    return bool(goal) and goal in (subagent.goal or "")


def _goal(item: Item) -> str | None:
    """None for anything but a delegating call."""
    if not (isinstance(item, Event) and item.kind is Kind.CALL):
        return None
    intent = describe(item.tool or "", item.arguments or {})
    return (intent.text or "").strip() if intent.action is Action.DELEGATE else None
