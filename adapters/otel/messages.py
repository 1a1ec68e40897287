"""The messages that a span carries, in whichever provider's shape its framework logged them."""

from collections.abc import Iterable, Iterator
from itertools import takewhile

from msgspec import Struct

from ...core.model import Json, Place, Result, Status
from ..shared.results import result_of
from ..shared.values import as_arguments, as_dict, as_list, as_text, decoded, dig, first_of, joined

MESSAGE_ROLES = {
    "human": "user",
    "ai": "assistant",
    "model": "assistant",
    "developer": "system",
    "function": "tool",
    "function_call": "assistant",
    "function_call_output": "tool",
    "reasoning": "assistant",
}
LISTS = ("messages", "contents", "choices", "candidates", "generations", "output")
SINGLES = ("message", "kwargs", "data", "content")
CALLS = ("tool_call", "tool-call", "tool_use", "function_call")
RESULTS = ("tool_call_response", "tool-result", "tool_result", "function_call_output")


class ToolPart(Struct, frozen=True):
    """A call with its arguments, or a result with its output."""

    id: str
    tool: str
    value: Json


class Message(Struct):
    role: str
    text: str = ""
    thinking: str = ""
    calls: list[ToolPart] = []
    results: list[ToolPart] = []
    finish_reason: str = ""


def messages(value: Json, role: str) -> list[Message]:
    """The messages in a request or a response. Bare text or data is one message from `role`."""
    found = [_message(each, role) for each in _unwrapped(decoded(value))]
    return found or ([Message(role, as_text(value))] if value else [])


def latest(history: list[Message]) -> list[Message]:
    """What is new in a request, which repeats the whole conversation."""
    return list(takewhile(lambda each: each.role != "assistant", reversed(history)))[::-1]


def tool_arguments(value: Json, parameters: Iterable[str] = ()) -> dict[str, Json] | None:
    """Some instrumentations log the Python call around the tool, and not the tool's own."""
    if value is None:
        return None
    given = as_arguments(value)
    if "kwargs" in given:
        by_position = zip(parameters, as_list(given.get("args")), strict=False)
        return dict(by_position) | as_dict(given["kwargs"]) or given
    wrapped = given.keys() <= {"input"} or "input_str" in given
    return (wrapped and as_dict(given.get("inputs") or given.get("input"))) or given


def tool_result(output: Json, error: str | None, place: Place, time: float | None) -> Result:
    """A span that is not marked as failed ended well, unless its output says otherwise."""
    held = decoded(output)
    if dig(held, "type") == "tool":  # LangChain's message
        held = as_dict(held.get("data")) or held
    text = _output_text(held) or as_text(output)
    failed = error is not None or dig(held, "isError") is True or dig(held, "status") == "error"
    result = result_of(text or error or "", place, failed or None, time)
    result.status = result.status or Status.OK
    return result


def _output_text(held: Json) -> str | None:
    """What a tool returned, if that is wrapped in a message or in text blocks."""
    content = held if isinstance(held, list) else dig(held, "content")
    if isinstance(content, str) and "tool_call_id" in held:
        return content
    texts = [dig(block, "text") for block in as_list(content)]
    if texts and all(isinstance(text, str) for text in texts):
        return "\n".join(texts)
    return None


def _unwrapped(value: Json, depth: int = 6) -> Iterator[dict[str, Json]]:
    """Look through the envelopes of requests and responses for what is a message."""
    if depth and isinstance(value, list):
        for each in value:
            yield from _unwrapped(each, depth - 1)
    elif depth and isinstance(value, dict):
        inner = [value[key] for key in LISTS if isinstance(value.get(key), list)]
        inner += [value[key] for key in SINGLES if isinstance(value.get(key), dict)]
        if inner and "role" not in value and value.get("type") not in RESULTS:
            reason = value.get("finish_reason") or value.get("finishReason")
            for message in _unwrapped(inner[0], depth - 1):
                yield {"finish_reason": reason, **message}
        elif value.keys() & {"role", "content", "parts", "tool_calls", "call_id", "tool.name"}:
            yield value


def _message(value: dict[str, Json], default_role: str) -> Message:
    named = as_text(value.get("role") or value.get("type")).lower()
    role = MESSAGE_ROLES.get(named, named if "role" in value or named in ("system", "tool") else "")
    reason = as_text(value.get("finish_reason") or value.get("stop_reason"))
    message = Message(role or default_role, finish_reason=reason)
    content = value.get("parts") or value.get("contents") or value.get("content")
    types = [dig(part, "type") for part in as_list(content)]
    if value.get("type") in CALLS + RESULTS:
        content = [value]
    elif role == "tool" and "parts" not in value and "tool-result" not in types:
        content = [{**value, "type": "tool_result"}]
    words: dict[str, list[str]] = {"text": [], "thinking": []}
    for part in content if isinstance(content, list) else [as_text(content)]:
        _add(message, words, dig(part, "message_content") or part)
    message.text, message.thinking = map(joined, words.values())
    calls = value.get("tool_calls") or dig(value, "additional_kwargs", "tool_calls")
    message.calls += [_call(dig(call, "tool_call") or call) for call in as_list(calls)]
    if "tool.name" in value:
        message.calls.append(ToolPart("", as_text(value["tool.name"]), value.get("tool.args")))
    return message


def _add(message: Message, words: dict[str, list[str]], part: Json) -> None:
    if isinstance(part, str):
        part = {"text": part}
    kind = dig(part, "type")
    text = as_text(first_of(part, "text", "content", "thinking"))
    if call := part if kind in CALLS else first_of(part, "function_call", "functionCall"):
        message.calls.append(_call(call))
    elif (
        held := part if kind in RESULTS else first_of(part, "function_response", "functionResponse")
    ):
        output = first_of(held, "response", "result", "output", "content")
        message.results.append(ToolPart(_id(held), as_text(dig(held, "name")), output))
    elif kind in ("reasoning", "thinking") or dig(part, "thought"):
        words["thinking"].append(text)
    elif kind in (None, "text", "input_text", "output_text"):
        words["text"].append(text)


def _call(call: Json) -> ToolPart:
    function = dig(call, "function") or call
    name = as_text(first_of(function, "name", "toolName"))
    return ToolPart(_id(call), name, first_of(function, "arguments", "args", "input"))


def _id(part: Json) -> str:
    return as_text(first_of(part, "tool_call_id", "tool_use_id", "toolCallId", "call_id", "id"))
