"""Plain lists of chat messages, in OpenAI's shape (`openai`) or Anthropic's (`anthropic`)."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from ..core.model import Event, Gap, Item, Json, Kind, NewRun, Place, Stop, Usage
from .claude.transcript import with_outcomes
from .records import Record
from .sessions import with_unknown_as_gap
from .shared.chat import assistant_events, call_event, message_events, split_by_author
from .shared.content import attachments_of, listed, reply_text, stop_of, text_of
from .shared.results import EXIT_CODE, result_event, result_of
from .shared.usage import anthropic_usage, chat_tokens, request_key, tier_of, tokens_of
from .shared.values import as_dict, as_list, as_str, dig
from .source import Source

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

OWN_BLOCKS = ("tool_use", "tool_result", "thinking")


class Chat(Struct):
    messages: list[tuple[dict[str, Json], Place]]
    record: Record | None = None  # the request or log entry around the list
    unknown: list[Place] = []  # of the entries that are no message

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
        elif _is_unknown(record.value):
            loose.unknown.append(record.at())
    yield from (chat for chat in (latest, loose) if chat and chat.messages)


def _held_in(record: Record) -> Chat | None:
    for keys in HOLDERS:
        entries = list(listed(record.value, record.at(), *keys))
        if found := [(message, at) for each, at in entries if (message := _message(each))]:
            return Chat(found, record, [at for each, at in entries if _is_unknown(each)])
    return None


def _is_unknown(entry: dict[str, Json]) -> bool:
    return entry.get("type") not in (None, "reasoning") and not _message(entry)


def _message(value: Json) -> dict[str, Json] | None:
    item = as_dict(value)
    if item.get("type") == CALL:
        return {**item, "role": "assistant"}
    if item.get("type") == OUTPUT:
        return {"role": "tool", "tool_call_id": item.get("call_id"), "content": item.get("output")}
    has_body = item.keys() & {"content", "tool_calls", "function_call"}
    return item if has_body and isinstance(item.get("role"), str) else None


def _is_anthropic(head: Sequence[Record]) -> bool:
    """Without calls, a list reads the same as OpenAI's, but for `system` outside it."""
    messages = [message for chat in chats(head) for message, _ in chat.messages]
    if any("tool_calls" in message for message in messages):
        return False
    blocks = (block for message in messages for block in as_list(message.get("content")))
    return any(dig(block, "type") in OWN_BLOCKS for block in blocks) or bool(
        messages and "system" in head[0].value
    )


def _anthropic_items(chat: Chat) -> Iterator[Item]:
    if chat.record and (system := text_of(chat.record.value.get("system"))):
        yield Event(Kind.NOTE, chat.record.at("system"), system)
    for message, place in chat.messages:
        if usage := message.get("usage"):  # kept by those who append whole responses
            yield from anthropic_usage(message, request_key(message.get("id"), tokens_of(usage)))
        if message["role"] == "system":
            yield Event(Kind.NOTE, place, text_of(message.get("content")))
        else:
            # `is_error` is optional here, and many programs never set it.
            yield from message_events(message, place, flagged=False)


def _is_openai(head: Sequence[Record]) -> bool:
    return any(chats(head))


def _openai_events(message: dict[str, Json], place: Place) -> list[Event]:
    """The events in a message of any role."""
    role, content = message.get("role"), message.get("content")
    if message.get("type") == CALL:  # its own id is not the one that its output names
        return [call_event({**message, "id": message.get("call_id")}, place)]
    if role == "assistant":
        return assistant_events(message, place)
    text, attachments = text_of(content), attachments_of(content)
    # Harnesses without tool calls give a command's output the user's role.
    if role in ("tool", "function") or (role == "user" and _is_output(text)):
        result = result_of(text, place)
        result.attachments = attachments
        return [result_event(result, as_str(message.get("tool_call_id")))]
    parts = split_by_author(text) if role == "user" else [(Kind.NOTE, text)]
    events = [Event(kind, place, part, speaker=as_str(message.get("name"))) for kind, part in parts]
    events[-1].attachments = attachments
    return events


def _is_output(text: str) -> bool:
    return text.startswith(("<", "exitcode")) and bool(EXIT_CODE.match(text))


def _openai_items(chat: Chat) -> Iterator[Item]:
    for message, place in chat.messages:
        yield from _openai_events(message, place)
    if chat.record:
        yield from _logged_response(chat.record)


def _logged_response(record: Record) -> Iterator[Item]:
    """A request log ends with the model's answer. Nothing shows that its calls were made."""
    response = as_dict(record.value.get("response"))
    if usage := response.get("usage"):
        tier = tier_of(response.get("service_tier"))
        yield Usage(chat_tokens(usage), as_str(response.get("model")), partial=True, tier=tier)
    for choice in as_list(response.get("choices"))[:1]:
        message = as_dict(dig(choice, "message"))
        stop = Stop.CALLS if message.get("tool_calls") else stop_of(dig(choice, "finish_reason"))
        place = record.at("response", "choices", 0)
        yield Event(Kind.REPLY, place, reply_text(message.get("content")), stop=stop)


class _Format(NamedTuple):
    recognise: Callable[[Sequence[Record]], bool]
    items: Callable[[Chat], Iterable[Item]]

    def read(self, source: Source) -> Iterator[Item]:
        for index, chat in enumerate(chats(source.records())):
            if index:
                yield NewRun()
            yield from with_outcomes(self.items(chat))
            yield from (*with_unknown_as_gap(chat.unknown), BARE)


anthropic = _Format(_is_anthropic, _anthropic_items)
openai = _Format(_is_openai, _openai_items)
