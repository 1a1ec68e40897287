"""What `opencode export` prints: one object for a session, with its messages and their parts."""

from collections.abc import Iterator, Sequence

from ...core.model import About, Gap, Item, Json, NewRun, Private
from ..records import Record
from ..shared.content import listed, of_subagent
from ..shared.forks import fork_gap, is_copy
from ..shared.unknown import ItemOrUnknown, with_unknown_as_gap
from ..shared.values import as_list, as_str, as_text, as_time_ms, dig
from ..source import Source
from ..subagents import DEEPEST
from .database import find_sessions as find_sessions
from .database import places as places
from .messages import message_items

SUBAGENTS = Gap(
    "subagents",
    "A subagent's steps and usage are a session of their own, which is not in this export.",
    "Use `rundebug scan`, or append that session's export to this file.",
)


def recognise(head: Sequence[Record]) -> bool:
    return any(map(_is_export, head))


def read(source: Source) -> Iterator[Item]:
    """A file may hold several exports. One whose parent is among them is a subagent."""
    exports = {_id(record): record for record in source.records() if _is_export(record)}
    children = {
        key: each for key, each in exports.items() if _parent(each) in exports.keys() - {key}
    }
    for key, export in exports.items():
        if key not in children:
            info = export.value.get("info")
            yield NewRun()
            folder, title, version = (
                as_str(dig(info, name)) for name in ("directory", "title", "version")
            )
            yield About(key or None, folder, title, version=version)
            yield from _session(export, children, source.own_turns, 0)


def _is_export(record: Record) -> bool:
    messages = record.value.get("messages")
    has_parts = any(dig(each, "info") and "parts" in each for each in as_list(messages)[:1])
    return has_parts or (_id(record).startswith("ses_") and isinstance(messages, list))


def _id(export: Record) -> str:
    return as_text(dig(export.value, "info", "id"))


def _parent(export: Record) -> str | None:
    return as_str(dig(export.value, "info", "parentID"))


def _session(
    export: Record, children: dict[str, Record], own_turns: bool, depth: int
) -> Iterator[Item]:
    """Each child is taken out of `children` as it is read."""
    session, started = _id(export), set()

    def child(key: str, call_id: str | None) -> Iterator[Item]:
        if key in children and depth < DEEPEST:
            items = _session(children.pop(key), children, own_turns, depth + 1)
            yield from of_subagent(items, key, call_id)
        elif key not in started:  # a later call can send the same subagent on
            yield SUBAGENTS
        started.add(key)

    def messages() -> Iterator[ItemOrUnknown]:
        began = as_time_ms(dig(export.value, "info", "time", "created"))
        found = list(listed(export.value, export.at(), "messages"))
        around: list[Json] = [None, *(message for message, _ in found), None]
        for (message, place), before, after in zip(found, around, around[2:], strict=False):
            if is_copy(as_time_ms(dig(message, "info", "time", "created")), began):
                yield fork_gap(own_turns)
                if own_turns:
                    continue
            yield from message_items(message, place, before, after, child)

    yield Private(session)
    yield from with_unknown_as_gap(messages())
    for key in [key for key, each in children.items() if _parent(each) == session]:
        yield from child(key, None)
