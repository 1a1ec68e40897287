"""A plain list of Anthropic messages, with or without the request around it."""

from collections.abc import Iterator, Sequence

from ...core.model import Event, Item, Kind
from ..records import Record
from ..shared.blocks import message_events, tokens_of
from ..shared.content import text_of
from ..shared.usage import anthropic_usage, request_key
from ..shared.values import as_list, dig
from ..source import Source
from .lists import Chat, chats, runs

OWN_BLOCKS = ("tool_use", "tool_result", "thinking")


def recognise(head: Sequence[Record]) -> bool:
    """Without calls, a list reads the same as OpenAI's, but for `system` outside it."""
    messages = [message for chat in chats(head) for message, _ in chat.messages]
    if any("tool_calls" in message for message in messages):
        return False
    blocks = (block for message in messages for block in as_list(message.get("content")))
    return any(dig(block, "type") in OWN_BLOCKS for block in blocks) or bool(
        messages and "system" in head[0].value
    )


def read(source: Source) -> Iterator[Item]:
    return runs(source.records(), _items)


def _items(chat: Chat) -> Iterator[Item]:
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
