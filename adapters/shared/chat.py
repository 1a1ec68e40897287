"""The events in a chat message, in OpenAI's shape or Anthropic's, which many formats embed."""

import re
from collections.abc import Iterable, Iterator

from ...core.model import Event, Json, Kind, Place, Result, Status, Stop
from .content import attachments_of, listed, reply_text, stop_of, text_of, within
from .results import REMINDER, REMINDER_END, result_event, result_of
from .values import as_arguments, as_dict, as_list, as_str, as_text, dig

REJECTION_REASON = re.compile(
    r" (?:To tell you how to proceed, the user said"  # Claude Code
    r"|The user provided the following reason for the rejection):(.*)"
    r'| Reason given by the user: "(.*)"\.',  # Hermes
    re.DOTALL,
)

OPENINGS = {
    Kind.INTERRUPT: ("[Request interrupted by user",),
    Kind.COMPACTION: ("This session is being continued from a previous conversation",),
    Kind.NOTE: (
        # Claude Code
        *(REMINDER, "<command-", "<local-command-", "<bash-", "<ide_", "<task-notification>"),
        *("<user-prompt-submit-hook>", "<user-memory-input>", "<agent-message", "<tick>"),
        *("Caveat: The messages below", "Stop hook feedback:", "Unknown slash command:"),
        "Unknown skill:",
        # mini-swe-agent and AutoGen
        *("Please always provide EXACTLY ONE action", "Tool call error:", "Format error:"),
        "There is no code from the last",
    ),
}
HERMES_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT")
HERMES_OPENINGS = {
    Kind.COMPACTION: HERMES_SUMMARIES,
    Kind.LIMIT: ("You've reached the maximum number of tool-calling iterations",),
    Kind.NOTE: (
        *("[System: ", "[SYSTEM: Background", "[ASYNC DELEGATION", "[Continuing toward"),
        *("[IMPORTANT: Background process", "[IMPORTANT: MCP servers", "[IMPORTANT: Watch"),
        *("[Your active task list", "Continue from the compressed conversation context"),
        "You just executed tool calls but returned an empty response",
    ),
}
SIMULATION_OVER = "###STOP###"  # a simulated user's sign to the harness, which nobody answers
# A command that the model carries out has its message first. A local one has its name first.
SLASH_COMMAND = re.compile(
    r"<command-message>[^<]*</command-message>\s*<command-name>(/[^<]*)</command-name>"
    r"\s*(?:<command-args>(.*)</command-args>)?",
    re.DOTALL,
)


def response_events(
    calls: Iterable[Event],
    place: Place,
    text: str,
    thinking: str = "",
    *,
    time: float | None = None,
    stop: Stop | None = None,
    response: str | None = None,
) -> list[Event]:
    """A model's response: one reply or, if it has calls, an event each. The first has the words."""
    events = list(calls) or [Event(Kind.REPLY, place, stop=stop)]
    events[0].text, events[0].thinking = text, thinking
    for event in events:
        event.time, event.response = time, response
    return events


def call_in(
    call: dict[str, Json],
    place: Place,
    id: str = "id",
    name: str = "name",
    given: str = "arguments",
) -> Event:
    """A call, from the keys under which a harness has its id, its tool and its arguments."""
    tool, arguments = as_text(call.get(name)), as_arguments(call.get(given))
    return Event(Kind.CALL, place, call_id=as_str(call.get(id)), tool=tool, arguments=arguments)


def thinking_in(blocks: Json) -> str:
    return "\n".join(filter(None, (as_str(dig(block, "thinking")) for block in as_list(blocks))))


def assistant_events(
    message: dict[str, Json], place: Place, time: float | None = None
) -> list[Event]:
    """The events of an assistant's message in OpenAI's shape."""
    calls = [call_event(call, at) for call, at in listed(message, place, "tool_calls")]
    if legacy := as_dict(message.get("function_call")):
        calls.append(call_event(legacy, within(place, "function_call")))
    content, stop = message.get("content"), stop_of(message.get("finish_reason"))
    thinking = as_str(message.get("reasoning_content")) or as_str(message.get("reasoning")) or ""
    events = response_events(calls, place, reply_text(content), thinking, time=time, stop=stop)
    events[0].attachments = attachments_of(content)
    if refusal := as_str(message.get("refusal")):
        events[0].text, events[0].stop = refusal, Stop.REFUSAL
    for event in events:
        event.speaker = as_str(message.get("name"))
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


def with_reason(result: Result, call_id: str | None) -> Iterator[Event]:
    """A result and, as a prompt of its own, what the person typed when they rejected the call."""
    found = REJECTION_REASON.search(result.text) if result.status is Status.DENIED else None
    if found:
        result.text = result.text[: found.start()] + result.text[found.end() :]
    yield result_event(result, call_id)
    if found and (reason := found[found.lastindex or 0].strip()):
        yield Event(Kind.PROMPT, result.place, reason, time=result.time, mid_turn=True)


def message_events(
    message: dict[str, Json], place: Place, time: float | None = None, *, flagged: bool = True
) -> Iterator[Event]:
    """`flagged` says that whoever wrote the message marks each failed result with `is_error`."""
    if message.get("role") == "assistant":
        return _assistant(message, place, time)
    return _user(message.get("content"), place, time, flagged)


def _assistant(message: dict[str, Json], place: Place, time: float | None) -> Iterator[Event]:
    content, response = message.get("content"), as_str(message.get("id"))
    blocks = list(listed(message, place, "content"))
    calls = (
        call_in(each, at, given="input") for each, at in blocks if each.get("type") == "tool_use"
    )
    stop = stop_of(message.get("stop_reason"))
    if blocks and all("thinking" in as_text(block.get("type")) for block, _ in blocks):
        stop = stop or Stop.CALLS  # the rest of the response was still to come
    text, thinking = reply_text(content), thinking_in(content)
    yield from response_events(
        calls, place, text, thinking, time=time, stop=stop, response=response
    )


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


def split_by_author(text: str) -> list[tuple[Kind, str]]:
    """The parts of a user-role text, each with its kind."""
    if text.startswith(REMINDER):
        reminders, end, rest = text.rpartition(REMINDER_END)
        if end and rest.strip():
            return [(Kind.NOTE, reminders + end), *split_by_author(rest.strip())]
    if command := SLASH_COMMAND.match(text):
        return [(Kind.PROMPT, f"{command[1]} {command[2] or ''}".strip())]
    if text.rstrip().endswith(SIMULATION_OVER):
        return [(Kind.NOTE, text)]
    return [(kind_by_opening(text, OPENINGS) or hermes_user_kind(text), text)]


def hermes_user_kind(text: str) -> Kind:
    """The kind of a user-role message, going by Hermes's conventions alone."""
    return kind_by_opening(text, HERMES_OPENINGS) or Kind.PROMPT


def kind_by_opening(text: str, openings: dict[Kind, tuple[str, ...]]) -> Kind | None:
    return next((kind for kind, starts in openings.items() if text.startswith(starts)), None)
