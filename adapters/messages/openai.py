"""A plain list of OpenAI chat messages, with or without the request around it."""

from collections.abc import Iterator, Sequence

from ...core.model import Event, Item, Json, Kind, Place, Stop, Usage
from ..records import Record
from ..shared.authors import split_by_author
from ..shared.chat import assistant_events, call_event, chat_tokens, result_event
from ..shared.content import attachments_of, reply_text, stop_of, text_of
from ..shared.results import EXIT_CODE, result_of
from ..shared.usage import tier_of
from ..shared.values import as_dict, as_list, as_str, dig
from ..source import Source
from .lists import CALL, Chat, chats, runs


def recognise(head: Sequence[Record]) -> bool:
    return any(chats(head))


def read(source: Source) -> Iterator[Item]:
    return runs(source.records(), _items)


def message_events(message: dict[str, Json], place: Place) -> list[Event]:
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


def _items(chat: Chat) -> Iterator[Item]:
    for message, place in chat.messages:
        yield from message_events(message, place)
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
