"""What OpenCode exports: one object for a session, with its messages.

In version 1 a message has `info` and `parts`, and in version 2 a `type`. A session can have both.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from ..core.model import (
    About,
    Event,
    Gap,
    Item,
    Json,
    Kind,
    NewRun,
    Private,
    Purpose,
    Result,
    Status,
    Stop,
    Usage,
)
from .opencode_database import find_sessions as find_sessions
from .opencode_database import places as places
from .sessions import DEEPEST, ItemOrUnknown, family_of, fork_copy, is_copy, with_unknown_as_gap
from .shared.chat import call_in
from .shared.content import attachments_named, of_subagent, stop_of
from .shared.results import by_opening, edits_in_diff, exited, footer_in, result_event
from .shared.usage import cached_apart, is_unused, model_id, unrecorded_request
from .shared.values import (
    NO_RECORD,
    Record,
    added,
    as_dict,
    as_int,
    as_text,
    as_time,
    first_of,
    joined,
)
from .source import Source

SUBAGENTS = Gap(
    "subagents",
    "A subagent's steps and usage are a session of their own, which is not in this export.",
    "Use `rundebug scan`, or append that session's export to this file.",
)

Parts = list[Record]
Child = Callable[[str, str | None], Iterator[Item]]  # from a session's id and its call's

KNOWN_PARTS = (
    *("text", "reasoning", "tool", "file", "subtask", "retry"),
    *("step-start", "step-finish", "patch", "snapshot", "compaction", "agent"),  # bookkeeping
)
NOTES = ("synthetic", "system", "skill")
SWITCHES = ("agent-switched", "model-switched", "location-switched")
ENDINGS = {"interrupted": Kind.INTERRUPT, "failed": Kind.ERROR}
CREATED, COMPLETED = ("info", "time", "created"), ("info", "time", "completed")
OWN_COMMAND = "The following tool was executed by the user"  # it is recorded as the model's call
COMMAND_AND_OUTPUT = (("input", "command"), ("output",))
REJECTED = "The user rejected permission"
FEEDBACK = " with the following feedback: "
FAILURES = {
    Status.CANCELLED: ("Tool execution aborted", "Tool execution interrupted"),
    Status.DENIED: (
        *(REJECTED, "The user declined"),
        *("The user dismissed this question", "The user has specified a rule"),
    ),
}
NOT_TYPED = ("Permission denied: ", "This non-interactive run")  # of version 2's refusals
JOB_STATUSES = {"completed": Status.OK, "running": Status.RUNNING, "cancelled": Status.CANCELLED}
SHELL_FOOTER = re.compile(r"<(?:shell|bash)_metadata>\n([^<]{0,2000})</\w+>\s*\Z")
FOOTER_SIZE = 2100


def recognise(head: Sequence[Record]) -> bool:
    return any(map(_is_export, head))


def read(source: Source) -> Iterator[Item]:
    """A file may hold several exports. One whose parent is among them is a subagent."""
    exports = {each.text("info", "id"): each for each in filter(_is_export, source.records())}
    children = {
        key: each for key, each in exports.items() if _parent(each) in exports.keys() - {key}
    }
    for key in [key for key in exports if key not in children]:
        info = exports[key].child("info")
        folder = info.string("directory") or info.string("location", "directory")
        yield NewRun()
        yield About(key or None, folder, info.string("title"), version=info.string("version"))
        yield from _session(exports[key], children, source.own_turns, 0)


def _is_export(record: Record) -> bool:
    has_parts = any(
        each.get("info") and each.has("parts") for each in record.children("messages")[:1]
    )
    is_named = record.text("info", "id").startswith("ses_")
    return has_parts or (is_named and isinstance(record.get("messages"), list))


def _parent(export: Record) -> str | None:
    return export.string("info", "parentID")


def _session(
    export: Record, children: dict[str, Record], own_turns: bool, depth: int
) -> Iterator[Item]:
    """Each child is taken out of `children` as it is read."""
    session, started = export.text("info", "id"), set()

    def child(key: str, call_id: str | None) -> Iterator[Item]:
        if key in children and depth < DEEPEST:
            items = _session(children.pop(key), children, own_turns, depth + 1)
            yield from of_subagent(items, key, call_id)
        elif key not in started:  # a later call can send the same subagent on
            yield SUBAGENTS
        started.add(key)

    def messages() -> Iterator[ItemOrUnknown]:
        found = [
            each.timed(*CREATED) if each.has("info") else each.timed("time", "created")
            for each in export.children("messages")
        ]
        around, jobs = [NO_RECORD, *found, NO_RECORD], dict[str, str | None]()
        first = next((each for each in found if each.get("type") not in SWITCHES), NO_RECORD)
        yield family_of(first.get(*CREATED) or first.get("time", "created"))  # a copy gets new ids
        for message, before, after in zip(found, around, around[2:], strict=False):
            if message.has("type", "time"):
                items = _message_v2(message, before, after, child, jobs)
            else:
                items = _message(message, before, after, child)
            copied = is_copy(message.time, as_time(export.get(*CREATED)))
            yield from fork_copy(items, own_turns) if copied else items

    yield Private(session)
    yield from with_unknown_as_gap(messages())
    for key in [key for key, each in children.items() if _parent(each) == session]:
        yield from child(key, None)


def _message(
    message: Record, before: Record, after: Record, child: Child
) -> Iterator[ItemOrUnknown]:
    role, parts = message.get("info", "role"), message.children("parts")
    yield from (part.at() for part in parts if part.get("type") not in KNOWN_PARTS)
    if role == "user":
        yield from _user(message, parts, before)
    elif any(part.get("text") == OWN_COMMAND for part in before.children("parts")):
        ran = (
            part.text("state", *keys) for part in _of(parts, "tool") for keys in COMMAND_AND_OUTPUT
        )
        yield Event(Kind.NOTE, message.at(), "\n".join(ran))
    elif role == "assistant":
        for info, own in _requests(as_dict(message.get("info")), parts):
            yield from _assistant(message.holding(info), own, child)
        goes_on = after.get("info", "role") == "assistant"
        yield from _ending(message.timed(*COMPLETED), parts, goes_on)
    else:
        yield message.at()


def _message_v2(
    message: Record, before: Record, after: Record, child: Child, jobs: dict[str, str | None]
) -> Iterator[ItemOrUnknown]:
    """`jobs` has the call that started each command or subagent in the background."""
    kind, text, error = message.get("type"), message.text("text"), message.child("error")
    if kind == "user":
        files = attachments_named(message.children("files"), "mime")
        busy = before.get("finish") == "tool-calls" and bool(before.get("time", "streamed"))
        yield message.event(Kind.PROMPT, text, attachments=files, mid_turn=busy)
    elif kind in ("assistant", "compaction"):
        yield from _response_v2(message, child, jobs)
        if error.value:
            yield _failure(error, after.get("type") in ("assistant", "compaction"))
    elif kind == "idle":
        if (ending := ENDINGS.get(message.text("outcome"))) and not before.get("error"):
            yield message.event(ending, _error_text(error))
    elif kind == "synthetic" and (job := _job(message)) and job in jobs:
        output = text.partition('">\n')[2].rpartition("\n</")[0]
        yield result_event(_outcome(message, output, "state"), jobs.pop(job))
    elif kind == "shell":  # the person's own command
        ran = message.text("command"), message.text("output", "output")
        yield message.event(Kind.NOTE, joined(ran))
    elif kind in NOTES:
        yield message.event(Kind.NOTE, text)
    elif kind not in SWITCHES:
        yield message.at()


def _response_v2(
    message: Record, child: Child, jobs: dict[str, str | None]
) -> Iterator[ItemOrUnknown]:
    parts = message.children("content")
    yield from (part.at() for part in parts if part.get("type") not in KNOWN_PARTS)
    if (retried := message.child("retry", "error")).value:
        yield retried.event(Kind.RETRY, _error_text(retried))
    if message.get("type") == "assistant":
        yield from _assistant(message, parts, child)
    elif message.get("status") == "completed":
        yield from filter(None, [_usage(message)])
        yield message.event(Kind.COMPACTION, message.text("summary"))
    for part in parts:
        if part.get("state", "metadata", "status") == "running":
            jobs[_job(part.child("state"))] = part.string("id")


def _job(holder: Record) -> str:
    keys = ("shellID", "childID", "sessionID", "sessionId")
    return as_text(first_of(holder.get("metadata"), *keys))


def _user(message: Record, parts: Parts, before: Record) -> Iterator[Event]:
    injected = [part for part in parts if part.get("synthetic") or part.get("ignored")]
    typed = [part for part in parts if part not in injected]
    text = _words(typed, "text") or _words(typed, "subtask", "prompt")
    if (files := attachments_named(_of(typed, "file"), "mime")) or text:
        answered = as_time(before.get(*COMPLETED)) or 0
        busy = before.get("info", "finish") == "tool-calls" and (message.time or 0) < answered
        yield message.event(Kind.PROMPT, text, attachments=files, mid_turn=busy)
    if note := _words(injected, "text"):
        yield message.event(Kind.NOTE, note)


def _requests(info: dict[str, Json], parts: Parts) -> Iterator[tuple[dict[str, Json], Parts]]:
    """Early versions put a whole turn in one message, whose own counts are only the last step's."""
    ends = [index + 1 for index, part in enumerate(parts) if part.get("type") == "step-finish"]
    if len(ends) < 2:
        yield info, parts
        return
    for start, end in pairwise([0, *ends, len(parts)]):
        last = parts[end - 1] if end > start else NO_RECORD
        counts = {"tokens": last.get("tokens"), "cost": last.get("cost")}
        yield info | counts | {"finish": last.get("reason")}, parts[start:end]


def _assistant(info: Record, parts: Parts, child: Child) -> Iterator[Item]:
    text, thinking, calls = _words(parts, "text"), _words(parts, "reasoning"), _of(parts, "tool")
    for part in _of(parts, "retry"):
        yield part.event(Kind.RETRY, _error_text(part.child("error")))
    if usage := _usage(info):
        yield usage
    elif not info.get("finish") and (text or thinking or calls):  # cut short, and still billed
        yield unrecorded_request(info.time)
    if info.get("summary") is True:
        if text:
            yield info.event(Kind.COMPACTION, text)
    elif not calls and (text or (info.get("finish") and not info.get("error"))):
        reason, ended = (
            info.text("finish").replace("-", "_"),
            as_time(info.get("time", "completed")),
        )
        stop = stop_of(reason) if reason or ended else Stop.CALLS
        yield Event(Kind.REPLY, info.at(), text, thinking, time=ended or info.time, stop=stop)
    for part in calls:
        call, *feedback = _call(part)
        call.text, call.thinking, text, thinking = text, thinking, "", ""
        yield from (call, *feedback)
        if call.tool in ("task", "subagent") and (session := _job(part.child("state"))):
            yield from child(session, call.call_id)


def _ending(message: Record, parts: Parts, goes_on: bool) -> Iterator[Event]:
    """A call that the person rejects without a reason ends the turn, as an interrupt does."""
    errors = (_error_of(part.child("state")) for part in _of(parts, "tool"))
    if message.get("info", "error"):
        yield _failure(message.child("info", "error"), goes_on)
    elif not goes_on and any(each.startswith(REJECTED) and FEEDBACK not in each for each in errors):
        yield message.event(Kind.INTERRUPT)


def _failure(error: Record, goes_on: bool) -> Event:
    if error.get("name") == "MessageAbortedError" or error.get("type") == "aborted":
        return error.event(Kind.INTERRUPT, _error_text(error))
    return error.event(Kind.RETRY if goes_on else Kind.ERROR, _error_text(error))


def _usage(info: Record) -> Usage | None:
    counts = info.child("tokens")
    output, reasoning = counts.integer("output"), counts.integer("reasoning") or 0
    cached = counts.get("cache", "read"), counts.get("cache", "write")
    tokens = cached_apart(counts.get("input"), output, *cached)
    if is_unused(tokens) or (not counts.value and info.get("finish") in (None, "error")):
        return None
    # Older versions count reasoning inside the output, and the oldest have no total to tell by.
    adds_up = info.has("type") or counts.integer("total") == added(tokens.input, output, reasoning)
    if output is not None and (adds_up or reasoning > output):
        tokens = replace(tokens, output=as_int(output + reasoning))
    cost = info.number("cost") or None  # 0 is a subscription, or a model with no price
    provider = info.get("providerID") or info.get("model", "providerID")
    model = model_id(provider, info.get("modelID") or info.get("model", "id"))
    is_summary = info.get("summary") is True or info.get("type") == "compaction"
    purpose = Purpose.COMPACTION if is_summary else None
    return Usage(tokens, model, cost, estimated=bool(cost), time=info.time, purpose=purpose)


def _call(part: Record) -> Iterator[Event]:
    """A call and, as a prompt of its own, what the person typed when they rejected it."""
    state = part.child("state")
    if part.has("name"):
        call = call_in(part.timed("time", "created"))
        result = _result_v2(call.tool, part.timed("time", "completed").child("state"))
    else:
        call = call_in(part, "callID", "tool")
        call.time = as_time(state.get("time", "start")) or part.time
        result = _result(call.tool, state if state.value else part.holding({}))
    reason = ""
    if result.status is Status.DENIED:
        result.text, _, reason = result.text.partition(FEEDBACK)
    yield replace(call, arguments=as_dict(state.get("input")), result=result)
    if reason.strip():
        yield Event(Kind.PROMPT, call.place, reason.strip(), time=call.time, mid_turn=True)


def _result_v2(tool: str | None, state: Record) -> Result:
    error, content = state.text("error", "message"), state.children("content")
    if state.get("error", "type") == "permission.rejected":
        said = error if error.startswith(NOT_TYPED) else REJECTED + FEEDBACK + error
        return state.result(said, Status.DENIED)
    if state.get("status") == "error":
        return state.result(error, by_opening(error, FAILURES) or Status.ERROR)
    if state.get("status") != "completed":
        return Result(state.at(), status=Status.MISSING)
    # After a command's output comes what the harness says of it.
    result = _outcome(state, _words(content[:1] if tool == "shell" else content, "text"))
    result.attachments = attachments_named(_of(content, "file"), "mime")
    for file in state.children("metadata", "files"):
        result.edits += edits_in_diff(file.get("patch"), file.text("file"))
    return result


def _outcome(holder: Record, output: str, key: str = "status") -> Result:
    """In version 2, `metadata` says how a command or a subagent ended."""
    said = holder.child("metadata")
    status = JOB_STATUSES.get(said.text(key) or "completed", Status.ERROR)
    result = holder.result(output.removeprefix("(no output)"), status)
    if said.get("timeout") is True or said.get("signal"):
        result.status = Status.TIMEOUT if said.get("timeout") else Status.ERROR
    return exited(result, said.integer("exit")) if result.status is Status.OK else result


def _result(tool: str | None, state: Record) -> Result:
    state, error = state.timed("time", "end"), _error_of(state)
    if state.get("status") == "error":
        return state.result(error, by_opening(error, FAILURES) or Status.ERROR)
    if state.get("status") != "completed":
        return Result(state.at(), status=Status.MISSING)
    # A call to a tool that does not exist is recorded as a call to this one, which completes.
    result = state.result(state.text("output"), Status.ERROR if tool == "invalid" else Status.OK)
    result.attachments = attachments_named(state.children("attachments"), "mime")
    result.edits = edits_in_diff(state.get("metadata", "diff"))
    if tool in ("bash", "shell"):
        _read_shell(result, state.integer("metadata", "exit"))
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


def _error_of(state: Record) -> str:
    return state.text("error").removeprefix("Error: ")


def _error_text(error: Record) -> str:
    """The rest of an error can hold response headers."""
    said = error.text("name"), error.text("data", "statusCode"), error.text("data", "message")
    return joined((*said, *map(error.text, ("type", "status", "message"))), " ")


def _of(parts: Parts, kind: str) -> Parts:
    return [part for part in parts if part.get("type") == kind]


def _words(parts: Parts, kind: str, key: str = "text") -> str:
    return joined(part.string(key) for part in _of(parts, kind))
