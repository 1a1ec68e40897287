"""Files that hold plain lists of chat messages: bare, under a key, or one message a line."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from ...core.model import Gap, Item, Json, NewRun, Place
from ..claude.tasks import with_outcomes
from ..records import Record
from ..shared.values import as_dict, as_list, dig

HOLDERS = (
    *(("messages",), ("traj",), ("input",)),
    *(("request", "messages"), ("request", "body", "messages")),
)
CALL, OUTPUT = "function_call", "function_call_output"  # items of OpenAI's Responses API
BARE = Gap(
    "messages_only",
    "A plain message list has no times, provider errors or usage of the whole run.",
    "Import the harness's own trace, if it keeps one.",
)


class Chat(Struct):
    messages: list[tuple[dict[str, Json], Place]]
    record: Record | None = None  # the request or log entry around the list

    def continues(self, earlier: "Chat") -> bool:
        pairs = zip(earlier.messages, self.messages, strict=False)
        longer = len(self.messages) > len(earlier.messages)
        return longer and all(old == new for (old, _), (new, _) in pairs)


def chats(records: Iterable[Record]) -> Iterator[Chat]:
    """Each conversation once: a log of requests repeats the whole history in every entry."""
    loose = Chat([])
    latest: Chat | None = None
    for record in records:
        if chat := _held_in(record):
            if latest and not chat.continues(latest):
                yield latest
            latest = chat
        elif message := _message(record.value):
            loose.messages.append((message, record.at()))
    yield from (chat for chat in (latest, loose) if chat and chat.messages)


def runs(records: Iterable[Record], read: Callable[[Chat], Iterable[Item]]) -> Iterator[Item]:
    for index, chat in enumerate(chats(records)):
        if index:
            yield NewRun()
        yield from with_outcomes(read(chat))
        yield BARE


def _held_in(record: Record) -> Chat | None:
    for keys in HOLDERS:
        listed = enumerate(map(_message, as_list(dig(record.value, *keys))))
        if found := [(each, record.at(*keys, index)) for index, each in listed if each]:
            return Chat(found, record)
    return None


def _message(value: Json) -> dict[str, Json] | None:
    item = as_dict(value)
    if item.get("type") == CALL:
        return {**item, "role": "assistant"}
    if item.get("type") == OUTPUT:
        return {"role": "tool", "tool_call_id": item.get("call_id"), "content": item.get("output")}
    has_body = item.keys() & {"content", "tool_calls", "function_call"}
    return item if has_body and isinstance(item.get("role"), str) else None
