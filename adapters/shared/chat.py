"""Messages in the shape of OpenAI's chat completions, which many formats embed."""

import re
from collections.abc import Iterator

from ...core.model import Event, Json, Kind, Place, Result, Status, Stop, Tokens
from .cache_names import cached_tokens
from .content import attachments_of, reply_text, stop_of, within
from .values import as_arguments, as_dict, as_int, as_list, as_str, dig

REJECTION_REASON = re.compile(
    r" (?:To tell you how to proceed, the user said"  # Claude Code
    r"|The user provided the following reason for the rejection):(.*)"
    r'| Reason given by the user: "(.*)"\.',  # Hermes
    re.DOTALL,
)


def assistant_events(
    message: dict[str, Json], place: Place, time: float | None = None
) -> list[Event]:
    """One reply or, if the message has calls, one event for each: the first has the words."""
    events = [
        call_event(as_dict(call), within(place, "tool_calls", index))
        for index, call in enumerate(as_list(message.get("tool_calls")))
    ]
    if legacy := as_dict(message.get("function_call")):
        events.append(call_event(legacy, within(place, "function_call")))
    events = events or [Event(Kind.REPLY, place, stop=stop_of(message.get("finish_reason")))]
    first = events[0]
    first.text = reply_text(message.get("content"))
    first.thinking = (
        as_str(message.get("reasoning_content")) or as_str(message.get("reasoning")) or ""
    )
    first.attachments = attachments_of(message.get("content"))
    if refusal := as_str(message.get("refusal")):
        first.text, first.stop = refusal, Stop.REFUSAL
    for event in events:
        event.time, event.speaker = time, as_str(message.get("name"))
    return events


def call_event(call: dict[str, Json], place: Place) -> Event:
    function = as_dict(call.get("function")) or as_dict(call.get("custom")) or call
    given = function.get("arguments", function.get("args", function.get("input")))
    return Event(
        Kind.CALL,
        place,
        call_id=as_str(call.get("id")) or as_str(call.get("call_id")),
        tool=as_str(function.get("name")) or "",
        arguments=as_arguments(given),
    )


def result_event(result: Result, call_id: str | None) -> Event:
    return Event(Kind.RESULT, result.place, time=result.time, call_id=call_id, result=result)


def with_reason(result: Result, call_id: str | None) -> Iterator[Event]:
    """A result and, as a prompt of its own, what the person typed when they rejected the call."""
    found = REJECTION_REASON.search(result.text) if result.status is Status.DENIED else None
    if found:
        result.text = result.text[: found.start()] + result.text[found.end() :]
    yield result_event(result, call_id)
    if found and (reason := found[found.lastindex or 0].strip()):
        yield Event(Kind.PROMPT, result.place, reason, time=result.time, mid_turn=True)


def chat_tokens(usage: Json) -> Tokens:
    """From the `usage` of either API. LiteLLM adds the cache counts of other providers to it."""
    chat = "prompt_tokens" in as_dict(usage)
    given, output = ("prompt", "completion") if chat else ("input", "output")
    details = as_dict(dig(usage, f"{given}_tokens_details"))
    hours = dig(details, "cache_creation_token_details") or dig(usage, "cache_creation")
    cached = cached_tokens({**as_dict(usage), **details})
    return Tokens(
        input=as_int(dig(usage, f"{given}_tokens")),
        output=as_int(dig(usage, f"{output}_tokens")),
        cache_read=cached.cache_read,
        cache_write=cached.cache_write,
        cache_write_1h=as_int(dig(hours, "ephemeral_1h_input_tokens")) or None,
    )
