"""Anthropic messages, whose content is blocks of text, thinking, calls and results."""

from collections.abc import Iterator

from msgspec.structs import replace

from ...core.model import Event, Json, Kind, Place, Stop, Tokens
from .authors import split_by_author
from .chat import with_reason
from .content import attachments_of, reply_text, stop_of, text_of, within
from .results import result_of
from .values import added, as_arguments, as_dict, as_int, as_list, as_str, as_text, dig


def message_events(
    message: dict[str, Json], place: Place, time: float | None = None, *, flagged: bool = True
) -> Iterator[Event]:
    """`flagged` says that whoever wrote the message marks each failed result with `is_error`."""
    if message.get("role") == "assistant":
        return _assistant(message, place, time)
    return _user(message.get("content"), place, time, flagged)


def tokens_of(usage: Json) -> Tokens:
    """Anthropic leaves both cache counts out of `input_tokens`."""
    usage = as_dict(usage)
    tokens = cached_apart(
        usage.get("input_tokens"),
        usage.get("output_tokens"),
        usage.get("cache_read_input_tokens"),
        usage.get("cache_creation_input_tokens"),
    )
    for_an_hour = as_int(dig(usage, "cache_creation", "ephemeral_1h_input_tokens"))
    return replace(tokens, cache_write_1h=for_an_hour) if for_an_hour else tokens


def cached_apart(fresh: Json, output: Json, cache_read: Json, cache_write: Json) -> Tokens:
    """Tokens from counts whose input does not include the cache."""
    fresh, cache_read, cache_write = as_int(fresh), as_int(cache_read), as_int(cache_write)
    total = None if fresh is None else added(fresh, cache_read, cache_write)
    return Tokens(total, as_int(output), cache_read, cache_write)


def _assistant(message: dict[str, Json], place: Place, time: float | None) -> Iterator[Event]:
    content, response = message.get("content"), as_str(message.get("id"))
    blocks = [as_dict(block) for block in as_list(content)]
    events = [
        Event(
            Kind.CALL,
            within(place, "content", index),
            call_id=as_str(block.get("id")),
            tool=as_text(block.get("name")),
            arguments=as_arguments(block.get("input")),
        )
        for index, block in enumerate(blocks)
        if block.get("type") == "tool_use"
    ] or [Event(Kind.REPLY, place, stop=stop_of(message.get("stop_reason")))]
    first = events[0]
    first.text = reply_text(content)
    first.thinking = "\n".join(filter(None, (as_str(block.get("thinking")) for block in blocks)))
    only_thought = blocks and all("thinking" in as_text(block.get("type")) for block in blocks)
    if only_thought and first.stop is None:
        first.stop = Stop.CALLS  # the rest of the response was still to come
    for event in events:
        event.time, event.response = time, response
        yield event


def _user(content: Json, place: Place, time: float | None, flagged: bool) -> Iterator[Event]:
    unmarked = False if flagged else None  # whether a result without `is_error` failed
    said: dict[Kind, list[str]] = {}
    for index, block in enumerate(as_list(content) or [content]):
        if dig(block, "type") == "tool_result":
            failed = True if block.get("is_error") is True else unmarked
            text = text_of(block.get("content"))
            result = result_of(text, within(place, "content", index), failed, time)
            result.attachments = attachments_of(block.get("content"))
            yield from with_reason(result, as_str(block.get("tool_use_id")))
        elif words := as_str(block) or as_str(dig(block, "text")):
            for kind, part in split_by_author(words):
                said.setdefault(kind, []).append(part)
    if attachments := attachments_of(content):
        said.setdefault(Kind.PROMPT, [])
    for kind, parts in said.items():
        shown = attachments if kind is Kind.PROMPT else ()
        yield Event(kind, place, "\n".join(parts), time=time, attachments=shown)
