"""The last turn of a transcript, read from the file's end, so earlier turns cost no time."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..core.errors import InputError
from ..core.model import About, Event, Item, Kind, Private
from ..core.model.events import Lazy
from ..core.model.turns import IDLE
from . import limits
from .registry import choose
from .shared.chat import with_notes_apart
from .source import Source

TAIL_BYTES = (limits.MB // 4, limits.MB, 4 * limits.MB, 16 * limits.MB, 64 * limits.MB)
RECENT_BYTES = 4 * limits.MB  # in which the run behind a claim is looked for
SESSION_BYTES = 256 * limits.MB  # more could not be read before the agent must have its answer


class LastTurn(NamedTuple):
    items: list[Item]
    is_first: bool  # of its session, so nothing happened that it does not show
    # All of it, for its secrets. Iterating raises `InputError` if a part is out of reach.
    session: Iterable[Item]
    # This turn with some before it, and whether those are all.
    recent: Callable[[], tuple[Sequence[Item], bool]]


def read_last_turn(path: Path, least: int = 0) -> LastTurn:
    """Read a longer and longer tail of a file of JSON lines, until it holds the turn's prompt."""
    if not path.is_file():
        raise InputError("it is not a file")
    for size in (each for each in TAIL_BYTES if each >= least):
        data, is_whole = _tail(path, size)
        try:
            source = Source(data)
            _, adapter = choose(source)
        except InputError:
            if is_whole:
                raise
            continue  # one long record can fill the tail
        items = [each for item in adapter.read(source) for each in with_notes_apart(item)]
        if turn := last_turn(items, is_whole):
            if not is_whole and size < RECENT_BYTES:
                turn = turn._replace(recent=lambda: read_last_turn(path, RECENT_BYTES).recent())
            return turn._replace(session=Lazy(lambda: _whole_session(path)))
        if is_whole:
            break
    raise InputError("the prompt of its last turn was not found")


def last_turn(items: Sequence[Item], is_whole: bool = True) -> LastTurn | None:
    """Where `turns_of` would start the last turn. None if no prompt opens one."""
    starts, responded = [], True
    for index, item in enumerate(items):
        if isinstance(item, Event):
            asks = item.kind is Kind.PROMPT and item.agent is None and not item.mid_turn
            if asks and responded:
                starts.append(index)
            responded = not asks and (responded or item.kind not in (*IDLE, Kind.PROMPT))
    if not starts:
        return None
    before, own = items[: starts[-1]], items[starts[-1] :]
    context = [item for item in before if isinstance(item, About | Private)]
    summarised = any(isinstance(item, Event) and item.kind is Kind.COMPACTION for item in before)
    is_first = is_whole and len(starts) == 1 and not summarised
    session = Lazy(lambda: _unless_summarised(items))
    return LastTurn([*context, *own], is_first, session, lambda: (items, is_whole))


def _unless_summarised(items: Sequence[Item]) -> Sequence[Item]:
    """In a conversation as the model sees it, a summary has replaced the turns before it."""
    if any(isinstance(item, Event) and item.kind is Kind.COMPACTION for item in items):
        raise InputError("its earlier turns are gone")
    return items


def _whole_session(path: Path) -> Iterator[Item]:
    from .codex import HISTORY_ELSEWHERE
    from .codex.finding import has_whole_history
    from .files import items_in

    if path.stat().st_size > SESSION_BYTES:
        raise InputError("it is too large")
    source, has_begun = Source(path, subagents=True), False
    for item in items_in(source, *choose(source)):
        kind = item.kind if isinstance(item, Event) else None
        has_begun |= kind is Kind.PROMPT
        begins_with_summary = kind is Kind.COMPACTION and not has_begun
        if begins_with_summary or (item is HISTORY_ELSEWHERE and not has_whole_history(path)):
            raise InputError("its earlier turns are in another file")
        yield item


def _tail(path: Path, size: int) -> tuple[bytes, bool]:
    """The lines that start in the last `size` bytes, and whether they are the whole file."""
    with path.open("rb") as file:
        start = max(0, file.seek(0, os.SEEK_END) - size)
        file.seek(start)
        data = file.read(size)
    return (data.partition(b"\n")[2], False) if start else (data, True)
