"""What many harnesses' sessions have: forks, subagents, and records of an unknown type."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ..core.model import (
    About,
    Action,
    Event,
    Gap,
    Item,
    Json,
    Kind,
    NewRun,
    Omitted,
    Place,
    Private,
    Purpose,
    Status,
    Usage,
)
from ..core.words import plural
from . import limits
from .shared.content import of_subagent
from .shared.values import Record, as_text
from .source import Source
from .tools import describe

LEFT_OUT = Gap(
    "forked",
    "This session began with a copy of its parent's steps. They and their usage are left out.",
    "Import the session by itself to see them too.",
)
INCLUDED = Gap(
    "forked",
    "This session begins with a copy of its parent's steps, which the history counts only once.",
    "Let `rundebug scan` find it, to see only its own steps.",
)
NOT_BILLED = Gap(
    "forked",
    "This session begins with a copy of its parent's steps. Their usage is left out.",
    "Import the parent to see what they cost.",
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


def fork_copy(
    items: Iterable[ItemOrUnknown], own_turns: bool, billed: bool = True
) -> Iterator[ItemOrUnknown]:
    """What a run has of items that a fork copied from its parent.

    The history knows a copied request by its time and tokens. Where the harness changes either,
    the copy must not be `billed`, and its steps are marked.
    """
    if own_turns:
        yield LEFT_OUT
        yield Omitted([item for item in items if isinstance(item, Event | Private)])
    else:
        yield INCLUDED if billed else NOT_BILLED
        for item in items:
            if billed or not isinstance(item, Usage):
                yield replace(item, copied=not billed) if isinstance(item, Event) else item


def family_of(*marks: Json) -> About:
    """`marks` are what a session's first message keeps in every copy, such as its id and time."""
    return About(family=" ".join(map(as_text, marks)).strip() or None)


def with_unknown_as_gap(items: Iterable[ItemOrUnknown]) -> Iterator[Item]:
    """Each run gets one gap for all its unknown records."""
    places: list[Place] = []
    for count, item in enumerate(items, 1):
        if isinstance(item, Place):
            places.append(item)
            limits.check_records(len(places), count - len(places))
            continue
        if places and isinstance(item, NewRun):
            yield _unknown_gap(places)
            places = []
        yield item
    if places:
        yield _unknown_gap(places)


def with_retries(items: Iterable[Item]) -> Iterator[Item]:
    """An error was retried if the model is heard again before the person is."""
    error: Event | None = None
    for item in items:
        is_request = isinstance(item, Usage) and item.purpose is not Purpose.OTHER
        if error and (is_request or isinstance(item, Event)):
            asked = isinstance(item, Event) and item.kind in (Kind.PROMPT, Kind.NOTE)
            error.kind = Kind.ERROR if asked else Kind.RETRY
            yield error
            error = None
        if isinstance(item, Event) and item.kind is Kind.ERROR:
            error = item
        else:
            yield item
    if error:
        yield error


class RunPerRecord(NamedTuple):
    """The adapter of a format in which one record holds a whole run."""

    is_run: Callable[[Record], bool]
    items: Callable[[Record, Source], Iterable[ItemOrUnknown]]

    def recognise(self, head: Sequence[Record]) -> bool:
        return any(map(self.is_run, head))

    def read(self, source: Source) -> Iterator[Item]:
        for record in filter(self.is_run, source.records()):
            yield NewRun()
            yield from with_unknown_as_gap(self.items(record, source))


def _unknown_gap(places: list[Place]) -> Gap:
    first = places[0]
    where = f"line {first.line} {first.pointer}".strip()
    return Gap(
        "unknown_records",
        f"This version of rundebug passed over {plural(len(places), 'record')} of a type that "
        f"it does not know, from {f'{where} of {first.part}' if first.part else where}.",
        "Look there in the file.",
    )


class Subagent(NamedTuple):
    key: str
    items: Callable[[], Iterable[Item]]
    call_id: str | None = None  # where its file names the call
    goal: str | None = None  # else its first prompt, which the call holds too


def subagents_in(
    source: Source,
    files: Iterable[Path],
    read: Callable[[Source], Iterable[Item]],
    suffixes: int = 1,
) -> Iterator[Subagent]:
    """A subagent for each of these files that may be read. Its key is the file's bare name."""
    for path in files:
        if part := source.part(path.absolute()):
            events = (item for item in read(part) if isinstance(item, Event))
            goal = next((event.text for event in events if event.kind is Kind.PROMPT), None)
            yield Subagent(path.name.rsplit(".", suffixes)[0], partial(read, part), goal=goal)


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
