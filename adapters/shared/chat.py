"""The events in a chat message, in OpenAI's shape or Anthropic's, which many formats embed."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ...core.model import Event, Item, Kind, Result, Status, Stop
from .content import attachments_of, reply_text, stop_of, text_of
from .results import REMINDER, REMINDER_END, by_opening, result_event, result_of
from .values import Record, as_arguments, as_dict, as_list, as_str, dig, joined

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

# Where a front end marks the person's words, all else is its own.
TYPED = re.compile(
    r"(?=<)(?P<before>.*?)^<(?P<tag>user_?(?:query|request|message|input|prompt))\b[^<>\n]{0,300}>"
    r"(?P<typed>.*?)(?:</(?P=tag)>|\Z)(?P<after>.*)"
    r"|(?=[<#])(?P<above>.*?)^#+ My request(?: for [\w ]{1,20})?:(?P<below>.*)",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_ABOUT = (
    r"(?:system|environment|ide|editor|workspace|context|reminder|notification|notice|budget"
    r"|tabs|selection|selected|opened|viewed|active|attached|additional|current|hook|session)"
)
# What it adds unmarked is known by what its tag, its brackets or its heading say it is about.
ADDED = re.compile(
    r"(?P<code>```.*?(?:```|\Z)|`[^`\n]*`)"
    rf"|<(?P<tag>(?:[a-z]+[_-]){{0,2}}{_ABOUT}[_-][\w-]+|(?:[a-z]+[_-]){{1,2}}{_ABOUT}"
    r"|(?:editor|reminder|workspace)[a-z]+|user_info|budget(?::\w+)?)(?: [^<>\n]{0,300})?>"
    r"(?:.*?</(?P=tag)>|(?P<unclosed>.*))"
    r"|^\[(?:system|ide|editor|(?:token |context )?budget)(?: \w+){0,2}: [^\n]*\]$"
    r"|^(?:(?:token|usd|context) budget|budget (?:notice|warning)): [^\n]*\d[^\n]*"
    r"|^(?:#+ )?(?:vs ?code |ide |editor )?(?:open tabs|visible files|environment details"
    r"|active (?:file|selection)[\w ]{0,12}|context from my ide[\w ]{0,12})"
    r"(?::[^\n]*|$)(?:\n(?:[-*] [^\n]*|[\w./\\-]+[./]\w+$))*"
    r"|\Atool loaded\.\Z|\Athe user wants to clarify these questions\..*"
    r"|\A(?:continue working toward )?the active thread goal\b.*",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)


def response_events(
    calls: Iterable[Event], message: Record, text: str, thinking: str, stop: Stop | None = None
) -> list[Event]:
    """A model's response: one reply or, if it has calls, an event each. The first has the words."""
    events = list(calls) or [message.event(Kind.REPLY, stop=stop)]
    events[0].text, events[0].thinking = text, thinking
    return events


def call_in(call: Record, id: str = "id", name: str = "name", given: str = "arguments") -> Event:
    """A call, from the keys under which a harness has its id, its tool and its arguments."""
    arguments = as_arguments(call.get(given))
    return call.event(Kind.CALL, call_id=call.string(id), tool=call.text(name), arguments=arguments)


def thinking_in(blocks: Iterable[Record]) -> str:
    return joined(block.string("thinking") for block in blocks)


def assistant_events(message: Record) -> list[Event]:
    """The events of an assistant's message in OpenAI's shape."""
    calls = [call_event(call) for call in message.children("tool_calls")]
    if (legacy := message.child("function_call")).value:
        calls.append(call_event(legacy))
    content, stop = message.get("content"), stop_of(message.get("finish_reason"))
    thinking = message.string("reasoning_content") or message.string("reasoning") or ""
    events = response_events(calls, message, reply_text(content), thinking, stop)
    events[0].attachments = attachments_of(content)
    if refusal := message.string("refusal"):
        events[0].text, events[0].stop = refusal, Stop.REFUSAL
    return [replace(event, speaker=message.string("name")) for event in events]


def call_event(call: Record) -> Event:
    function = as_dict(call.get("function")) or as_dict(call.get("custom")) or call.value
    given = function.get("arguments", function.get("args", function.get("input")))
    key, tool = call.string("id") or call.string("call_id"), as_str(function.get("name")) or ""
    return call.event(Kind.CALL, call_id=key, tool=tool, arguments=as_arguments(given))


def result_in(message: Record, failed: bool | None = None) -> Result:
    """The result that is a message's or a block's `content`."""
    content = message.get("content")
    result = result_of(text_of(content), message.at(), failed, message.time)
    return replace(result, attachments=attachments_of(content))


def with_reason(result: Result, call_id: str | None) -> Iterator[Event]:
    """A result and, as a prompt of its own, what the person typed when they rejected the call."""
    found = REJECTION_REASON.search(result.text) if result.status is Status.DENIED else None
    if found:
        result.text = result.text[: found.start()] + result.text[found.end() :]
    yield result_event(result, call_id)
    if found and (reason := found[found.lastindex or 0].strip()):
        yield Event(Kind.PROMPT, result.place, reason, time=result.time, mid_turn=True)


def message_events(message: Record, *, flagged: bool = True) -> Iterable[Event]:
    """`flagged` says that whoever wrote the message marks each failed result with `is_error`."""
    is_reply = message.get("role") == "assistant"
    return anthropic_reply(message) if is_reply else _user(message, flagged)


def anthropic_reply(message: Record) -> list[Event]:
    blocks, stop = message.children("content"), stop_of(message.get("stop_reason"))
    calls = (call_in(each, given="input") for each in blocks if each.get("type") == "tool_use")
    if blocks and all("thinking" in block.text("type") for block in blocks):
        stop = stop or Stop.CALLS  # the rest of the response was still to come
    text = reply_text(message.get("content"))
    events = response_events(calls, message, text, thinking_in(blocks), stop)
    return [replace(event, response=message.string("id")) for event in events]


def _user(message: Record, flagged: bool) -> Iterator[Event]:
    unmarked = False if flagged else None  # whether a result without `is_error` failed
    content = message.get("content")
    said: dict[Kind, list[str]] = {}
    for index, block in enumerate(as_list(content) or [content]):
        if dig(block, "type") == "tool_result":
            failed = True if block.get("is_error") is True else unmarked
            result = result_in(message.holding(block, "content", index), failed)
            yield from with_reason(result, as_str(block.get("tool_use_id")))
        elif words := as_str(block) or as_str(dig(block, "text")):
            for kind, part in split_by_author(words):
                said.setdefault(kind, []).append(part)
    if attachments := attachments_of(content):
        said.setdefault(Kind.PROMPT, [])
    for kind, parts in said.items():
        shown = attachments if kind is Kind.PROMPT else ()
        yield message.event(kind, "\n".join(parts), attachments=shown)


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
    if text.startswith("<ide_") and typed_and_added(text)[0]:
        return [(Kind.PROMPT, text)]  # which `with_notes_apart` splits
    return [(by_opening(text, OPENINGS) or hermes_user_kind(text), text)]


def typed_and_added(text: str) -> tuple[str, str]:
    """What the person typed, and what a harness, an editor or an extension put around it."""
    if found := TYPED.match(text.lstrip()):
        before, _, typed, after, above, below = found.groups("")
        return (typed + below).strip(), (before + after + above).strip()
    added = [each for each in ADDED.finditer(text) if each.lastgroup not in ("code", "unclosed")]
    cuts = [0, *(at for each in added for at in each.span()), len(text)]
    own = [span for span in zip(cuts[::2], cuts[1::2], strict=True) if text[slice(*span)].strip()]
    start, end = (own[0][0], own[-1][1]) if own else (0, 0)  # what lies between is theirs too
    around = (text[:start] + text[end:]).strip()
    return text[start:end].strip() if around else text, around


def with_notes_apart(item: Item) -> list[Item]:
    """A prompt as the person typed it, after a note of what was added. Any other item as it is."""
    if not (isinstance(item, Event) and item.kind is Kind.PROMPT and item.agent is None):
        return [item]
    typed, added = typed_and_added(item.text)
    note = replace(item, kind=Kind.NOTE, text=added, attachments=(), mid_turn=False)
    prompt = [replace(item, text=typed)] if typed or item.attachments else []
    return [note, *prompt] if added else [replace(item, text=typed)]


def hermes_user_kind(text: str) -> Kind:
    """The kind of a user-role message, going by Hermes's conventions alone."""
    return by_opening(text, HERMES_OPENINGS) or Kind.PROMPT
