"""Plain lists of chat messages, in OpenAI's shape (`openai`) or Anthropic's (`anthropic`)."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ..core.model import Event, Gap, Item, Kind, NewRun, Place, Stop
from .claude.transcript import with_outcomes
from .sessions import with_unknown_as_gap
from .shared.chat import assistant_events, call_event, message_events, result_in, split_by_author
from .shared.content import attachments_of, reply_text, stop_of, text_of
from .shared.results import EXIT_CODE, result_event
from .shared.usage import anthropic_usage, request_key, response_usage, tokens_of
from .shared.values import Record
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
    messages: list[Record]
    record: Record | None = None  # the request or log entry around the list
    unknown: list[Place] = []  # of the entries that are no message

    def continues(self, earlier: "Chat") -> bool:
        pairs = zip(earlier.messages, self.messages, strict=False)
        longer = len(self.messages) > len(earlier.messages)
        return longer and all(old.value == new.value for old, new in pairs)


def chats(records: Iterable[Record]) -> Iterator[Chat]:
    """Each conversation once: a log of requests repeats the whole history in every entry."""
    loose: list[Record] = []
    latest: Chat | None = None
    for record in records:
        held = (_chat(record.children(*keys), record) for keys in HOLDERS)
        if chat := next((each for each in held if each.messages), None):
            if latest and not chat.continues(latest):
                yield latest
            latest = chat
        else:
            loose.append(record)
    yield from (chat for chat in (latest, _chat(loose)) if chat and chat.messages)


def _chat(entries: list[Record], around: Record | None = None) -> Chat:
    others = (each for each in entries if not _is_message(each))
    unknown = [each.at() for each in others if each.get("type") not in (None, "reasoning")]
    return Chat([_with_role(each) for each in entries if _is_message(each)], around, unknown)


def _is_message(entry: Record) -> bool:
    has_body = any(map(entry.has, ("content", "tool_calls", "function_call")))
    return entry.get("type") in (CALL, OUTPUT) or (has_body and entry.string("role") is not None)


def _with_role(item: Record) -> Record:
    if item.get("type") == CALL:  # its own id is not the one that its output names
        return item.holding(item.value | {"role": "assistant", "id": item.get("call_id")})
    if item.get("type") == OUTPUT:
        answer = {"tool_call_id": item.get("call_id"), "content": item.get("output")}
        return item.holding(answer | {"role": "tool"})
    return item


def _is_anthropic(head: Sequence[Record]) -> bool:
    """Without calls, a list reads the same as OpenAI's, but for `system` outside it."""
    messages = [message for chat in chats(head) for message in chat.messages]
    if not messages or any(message.has("tool_calls") for message in messages):
        return False
    blocks = (block for message in messages for block in message.children("content"))
    return head[0].has("system") or any(block.get("type") in OWN_BLOCKS for block in blocks)


def _anthropic_items(chat: Chat) -> Iterator[Item]:
    if chat.record and (system := text_of(chat.record.get("system"))):
        yield Event(Kind.NOTE, chat.record.at("system"), system)
    for message in chat.messages:
        if usage := message.get("usage"):  # kept by those who append whole responses
            yield from anthropic_usage(message, request_key(message.get("id"), tokens_of(usage)))
        if message.get("role") == "system":
            yield message.event(Kind.NOTE, text_of(message.get("content")))
        else:
            # `is_error` is optional here, and many programs never set it.
            yield from message_events(message, flagged=False)


def _openai_events(message: Record) -> list[Event]:
    """The events in a message of any role."""
    role, text = message.get("role"), text_of(message.get("content"))
    if role == "assistant":
        return [call_event(message)] if message.get("type") == CALL else assistant_events(message)
    # Harnesses without tool calls give a command's output the user's role.
    is_output = role == "user" and text.startswith(("<", "exitcode")) and EXIT_CODE.match(text)
    if is_output or role in ("tool", "function"):
        return [result_event(result_in(message), message.string("tool_call_id"))]
    parts = split_by_author(text) if role == "user" else [(Kind.NOTE, text)]
    events = [message.event(kind, part, speaker=message.string("name")) for kind, part in parts]
    events[-1].attachments = attachments_of(message.get("content"))
    return events


def _openai_items(chat: Chat) -> Iterator[Item]:
    for message in chat.messages:
        yield from _openai_events(message)
    if chat.record:
        yield from _logged_response(chat.record.child("response"))


def _logged_response(response: Record) -> Iterator[Item]:
    """A request log ends with the model's answer. Nothing shows that its calls were made."""
    if response.get("usage"):
        yield replace(response_usage(response), partial=True)
    for choice in response.children("choices")[:1]:
        has_calls = choice.get("message", "tool_calls")
        stop = Stop.CALLS if has_calls else stop_of(choice.get("finish_reason"))
        yield choice.event(Kind.REPLY, reply_text(choice.get("message", "content")), stop=stop)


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
openai = _Format(lambda head: any(chats(head)), _openai_items)
