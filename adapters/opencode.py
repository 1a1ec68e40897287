"""What `opencode export` prints: one object for a session, with its messages and their parts."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from ..core.model import (
    About,
    Attachment,
    Event,
    Gap,
    Item,
    Json,
    Kind,
    NewRun,
    Place,
    Private,
    Purpose,
    Result,
    Status,
    Stop,
    Usage,
)
from .opencode_database import find_sessions as find_sessions
from .opencode_database import places as places
from .records import Record
from .sessions import (
    DEEPEST,
    ItemOrUnknown,
    family_of,
    fork_copy,
    is_copy,
    with_unknown_as_gap,
)
from .shared.content import listed, of_subagent, stop_of, within
from .shared.results import edits_in_diff, footer_in
from .shared.usage import cached_apart, is_unused, model_id, unrecorded_request
from .shared.values import (
    added,
    as_dict,
    as_float,
    as_int,
    as_list,
    as_str,
    as_text,
    as_time_ms,
    dig,
)
from .source import Source

SUBAGENTS = Gap(
    "subagents",
    "A subagent's steps and usage are a session of their own, which is not in this export.",
    "Use `rundebug scan`, or append that session's export to this file.",
)

Parts = list[tuple[dict[str, Json], Place]]
Child = Callable[[str, str | None], Iterator[Item]]  # from a session's id and its call's

KNOWN_PARTS = (
    *("text", "reasoning", "tool", "file", "subtask", "retry"),
    *("step-start", "step-finish", "patch", "snapshot", "compaction", "agent"),  # bookkeeping
)
OWN_COMMAND = "The following tool was executed by the user"  # it is recorded as the model's call
COMMAND_AND_OUTPUT = (("input", "command"), ("output",))
REJECTED = "The user rejected permission"
FEEDBACK = " with the following feedback: "
FAILURES = {
    "Tool execution aborted": Status.CANCELLED,
    REJECTED: Status.DENIED,
    "The user dismissed this question": Status.DENIED,
    "The user has specified a rule": Status.DENIED,
}
SHELL_FOOTER = re.compile(r"<(?:shell|bash)_metadata>\n([^<]{0,2000})</\w+>\s*\Z")
FOOTER_SIZE = 2100


def recognise(head: Sequence[Record]) -> bool:
    return any(map(_is_export, head))


def read(source: Source) -> Iterator[Item]:
    """A file may hold several exports. One whose parent is among them is a subagent."""
    exports = {_id(record): record for record in source.records() if _is_export(record)}
    children = {
        key: each for key, each in exports.items() if _parent(each) in exports.keys() - {key}
    }
    for export in [each for key, each in exports.items() if key not in children]:
        info = export.value.get("info")
        folder, title, version = (
            as_str(dig(info, key)) for key in ("directory", "title", "version")
        )
        yield NewRun()
        yield About(_id(export) or None, folder, title, version=version)
        yield from _session(export, children, source.own_turns, 0)


def _is_export(record: Record) -> bool:
    messages = record.value.get("messages")
    has_parts = any(dig(each, "info") and "parts" in each for each in as_list(messages)[:1])
    return has_parts or (_id(record).startswith("ses_") and isinstance(messages, list))


def _id(export: Record) -> str:
    return as_text(dig(export.value, "info", "id"))


def _parent(export: Record) -> str | None:
    return as_str(dig(export.value, "info", "parentID"))


def _session(
    export: Record, children: dict[str, Record], own_turns: bool, depth: int
) -> Iterator[Item]:
    """Each child is taken out of `children` as it is read."""
    session, started = _id(export), set()

    def child(key: str, call_id: str | None) -> Iterator[Item]:
        if key in children and depth < DEEPEST:
            items = _session(children.pop(key), children, own_turns, depth + 1)
            yield from of_subagent(items, key, call_id)
        elif key not in started:  # a later call can send the same subagent on
            yield SUBAGENTS
        started.add(key)

    def messages() -> Iterator[ItemOrUnknown]:
        began = as_time_ms(dig(export.value, "info", "time", "created"))
        found = list(listed(export.value, export.at(), "messages"))
        around: list[Json] = [None, *(message for message, _ in found), None]
        yield family_of(dig(around[1], "info", "time", "created"))  # a copy gets new ids
        for (message, place), before, after in zip(found, around, around[2:], strict=False):
            items = message_items(message, place, before, after, child)
            copied = is_copy(as_time_ms(dig(message, "info", "time", "created")), began)
            yield from fork_copy(items, own_turns) if copied else items

    yield Private(session)
    yield from with_unknown_as_gap(messages())
    for key in [key for key, each in children.items() if _parent(each) == session]:
        yield from child(key, None)


def message_items(
    message: dict[str, Json], place: Place, before: Json, after: Json, child: Child
) -> Iterator[ItemOrUnknown]:
    """`before` and `after` are the neighbouring messages."""
    info, parts = as_dict(message.get("info")), list(listed(message, place, "parts"))
    yield from (at for part, at in parts if part.get("type") not in KNOWN_PARTS)
    if info.get("role") == "user":
        yield from _user(info, parts, place, dig(before, "info"))
    elif any(dig(part, "text") == OWN_COMMAND for part in as_list(dig(before, "parts"))):
        states = [part.get("state") for part, _ in _of(parts, "tool")]
        ran = (as_text(dig(each, *keys)) for each in states for keys in COMMAND_AND_OUTPUT)
        yield Event(Kind.NOTE, place, "\n".join(ran))
    elif info.get("role") == "assistant":
        for request, own in _requests(info, parts):
            yield from _assistant(request, own, place, child)
        yield from _ending(info, parts, place, goes_on=dig(after, "info", "role") == "assistant")
    else:
        yield place


def _user(info: dict[str, Json], parts: Parts, place: Place, before: Json) -> Iterator[Event]:
    time = as_time_ms(dig(info, "time", "created"))
    injected = [each for each in parts if each[0].get("synthetic") or each[0].get("ignored")]
    typed = [each for each in parts if each not in injected]
    text = _words(typed, "text") or _words(typed, "subtask", "prompt")
    files = tuple(Attachment(as_text(part.get("mime")) or "file") for part, _ in _of(typed, "file"))
    if text or files:
        answered = as_time_ms(dig(before, "time", "completed"))
        busy = dig(before, "finish") == "tool-calls" and (time or 0) < (answered or 0)
        yield Event(Kind.PROMPT, place, text, time=time, attachments=files, mid_turn=busy)
    if note := _words(injected, "text"):
        yield Event(Kind.NOTE, place, note, time=time)


def _requests(info: dict[str, Json], parts: Parts) -> Iterator[tuple[dict[str, Json], Parts]]:
    """Early versions put a whole turn in one message, whose own counts are only the last step's."""
    ends = [index for index, (part, _) in enumerate(parts) if part.get("type") == "step-finish"]
    if len(ends) < 2:
        yield info, parts
        return
    for start, end in pairwise([0, *(index + 1 for index in ends), len(parts)]):
        last = parts[end - 1][0] if end > start else {}
        counts = {"tokens": last.get("tokens"), "cost": last.get("cost")}
        yield info | counts | {"finish": last.get("reason")}, parts[start:end]


def _assistant(info: dict[str, Json], parts: Parts, place: Place, child: Child) -> Iterator[Item]:
    time, text = as_time_ms(dig(info, "time", "created")), _words(parts, "text")
    thinking, calls = _words(parts, "reasoning"), _of(parts, "tool")
    for part, at in _of(parts, "retry"):
        yield Event(Kind.RETRY, at, _error_text(part.get("error")), time=time)
    if usage := _usage(info, time):
        yield usage
    elif not info.get("finish") and (text or thinking or calls):  # cut short, and still billed
        yield unrecorded_request(time)
    if info.get("summary") is True:
        if text:
            yield Event(Kind.COMPACTION, place, text, time=time)
    elif not calls and (text or (info.get("finish") and not info.get("error"))):
        reason = as_text(info.get("finish")).replace("-", "_")
        ended = as_time_ms(dig(info, "time", "completed"))
        stop = stop_of(reason) if reason or ended else Stop.CALLS
        yield Event(Kind.REPLY, place, text, thinking, time=ended or time, stop=stop)
    for part, at in calls:
        call = _call(part, at, time)
        call.text, call.thinking, text, thinking = text, thinking, "", ""
        reason = _rejection_reason(call.result)
        yield call
        if reason:
            yield Event(Kind.PROMPT, at, reason, time=call.time, mid_turn=True)
        if call.tool == "task" and (session := as_str(dig(part, "state", "metadata", "sessionId"))):
            yield from child(session, call.call_id)


def _ending(info: dict[str, Json], parts: Parts, place: Place, goes_on: bool) -> Iterator[Event]:
    """A call that the person rejects without a reason ends the turn, as an interrupt does."""
    time, error = as_time_ms(dig(info, "time", "completed")), info.get("error")
    errors = (_error_of(part.get("state")) for part, _ in _of(parts, "tool"))
    if dig(error, "name") == "MessageAbortedError":
        yield Event(Kind.INTERRUPT, within(place, "info", "error"), _error_text(error), time=time)
    elif error:
        kind = Kind.RETRY if goes_on else Kind.ERROR
        yield Event(kind, within(place, "info", "error"), _error_text(error), time=time)
    elif not goes_on and any(each.startswith(REJECTED) and FEEDBACK not in each for each in errors):
        yield Event(Kind.INTERRUPT, place, time=time)


def _usage(info: dict[str, Json], time: float | None) -> Usage | None:
    counts = as_dict(info.get("tokens"))
    cached = dig(counts, "cache", "read"), dig(counts, "cache", "write")
    output, reasoning = as_int(counts.get("output")), as_int(counts.get("reasoning")) or 0
    tokens = cached_apart(counts.get("input"), output, *cached)
    if is_unused(tokens) or not (counts or info.get("finish")):
        return None
    # Older versions count reasoning inside the output, and the oldest have no total to tell by.
    total = as_int(counts.get("total"))
    if output is not None and (
        reasoning > output or total == added(tokens.input, output, reasoning)
    ):
        tokens = cached_apart(counts.get("input"), output + reasoning, *cached)
    cost = as_float(info.get("cost")) or None  # 0 is a subscription, or a model with no price
    model = model_id(info.get("providerID"), info.get("modelID"))
    purpose = Purpose.COMPACTION if info.get("summary") is True else None
    return Usage(tokens, model, cost, estimated=bool(cost), time=time, purpose=purpose)


def _call(part: dict[str, Json], place: Place, time: float | None) -> Event:
    state, tool = as_dict(part.get("state")), as_text(part.get("tool"))
    return Event(
        Kind.CALL,
        place,
        time=as_time_ms(dig(state, "time", "start")) or time,
        call_id=as_str(part.get("callID")),
        tool=tool,
        arguments=as_dict(state.get("input")),
        result=_result(tool, state, within(place, "state") if state else place),
    )


def _result(tool: str, state: dict[str, Json], place: Place) -> Result:
    time = as_time_ms(dig(state, "time", "end"))
    if state.get("status") == "error":
        text = _error_of(state)
        named = (status for start, status in FAILURES.items() if text.startswith(start))
        return Result(place, text, next(named, Status.ERROR), time=time)
    if state.get("status") != "completed":
        return Result(place, status=Status.MISSING)
    # A call to a tool that does not exist is recorded as a call to this one, which completes.
    status = Status.ERROR if tool == "invalid" else Status.OK
    result = Result(place, as_text(state.get("output")), status, time=time)
    shown = listed(state, place, "attachments")
    result.attachments = tuple(Attachment(as_text(each.get("mime")) or "file") for each, _ in shown)
    result.edits = edits_in_diff(dig(state, "metadata", "diff"))
    if tool in ("bash", "shell"):
        _read_shell(result, as_int(dig(state, "metadata", "exit")))
    return result


def _read_shell(result: Result, exit_code: int | None) -> None:
    """A command completes, however it ended."""
    footer = footer_in(result.text, SHELL_FOOTER, FOOTER_SIZE)
    result.exit_code = exit_code
    if footer and "exceeding timeout" in footer[1]:
        result.status = Status.TIMEOUT
    elif footer and "User aborted" in footer[1]:
        result.status = Status.CANCELLED
    elif exit_code:
        result.status = Status.ERROR
    output = result.text[: footer.start()] if footer else result.text
    result.text = output.removeprefix("(no output)") + (footer[1] if footer else "")


def _rejection_reason(result: Result | None) -> str:
    """Take the person's own words out of a result."""
    if not (result and result.status is Status.DENIED):
        return ""
    result.text, _, reason = result.text.partition(FEEDBACK)
    return reason.strip()


def _error_of(state: Json) -> str:
    return as_text(dig(state, "error")).removeprefix("Error: ")


def _error_text(error: Json) -> str:
    """The rest of an error can hold response headers."""
    said = dig(error, "name"), dig(error, "data", "statusCode"), dig(error, "data", "message")
    return " ".join(filter(None, map(as_text, said)))


def _of(parts: Parts, kind: str) -> Parts:
    return [each for each in parts if each[0].get("type") == kind]


def _words(parts: Parts, kind: str, key: str = "text") -> str:
    return "\n".join(filter(None, (as_str(part.get(key)) for part, _ in _of(parts, kind))))
