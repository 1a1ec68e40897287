"""The records that Claude Code's session files and its stream have in common."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ...core.model import Edit, Event, Item, Kind, Private, Purpose, Result, Tokens, Usage
from ..sessions import ItemOrUnknown
from ..shared.chat import message_events
from ..shared.content import text_of
from ..shared.results import IN_BACKGROUND, TASK_STATUSES, Background, edit_in_hunk, tag_in
from ..shared.usage import anthropic_usage, tokens_of
from ..shared.values import Record, as_str, as_text, dig, joined

CONVERSATION = ("user", "assistant")
# Records that hold nothing of the conversation, or only repeat it.
BOOKKEEPING = """
    agent-color agent-name agent-setting ai-title atis-latch attribution-snapshot bridge-session
    content-replacement cost-state custom-title file-history-delta file-history-snapshot
    fork-context-ref frame-link last-prompt mode permission-mode pr-link progress queue-operation
    relocated speculation-accept summary tag task-summary worktree-state
"""
STREAM_ONLY = """
    auth_status control_cancel_request control_request control_response keep_alive prompt_suggestion
    rate_limit_event result stream_event tool_progress tool_use_summary
"""
KNOWN = (*CONVERSATION, "system", "attachment", *BOOKKEEPING.split(), *STREAM_ONLY.split())
SYNTHETIC = "<synthetic>"  # the model of a reply that the harness wrote
NO_FAULT = ("No response requested", "(no content)")
ABORTED = "API Error: Request was aborted"
SYSTEM_KINDS = {
    "api_error": Kind.RETRY,
    "api_retry": Kind.RETRY,
    "compact_boundary": Kind.COMPACTION,
}
# Attachments that put something before the model, and where in each its text may be.
CONTEXT = (
    *("file", "directory", "nested_memory", "edited_text_file", "selected_lines_in_ide"),
    *("hook_additional_context", "hook_blocking_error"),
)
CONTEXT_TEXT = (
    ("content", "file", "content"),
    ("content", "content"),
    ("blockingError", "blockingError"),
    ("snippet",),
    ("content",),
)

POLLS = {"BashOutput": "bash_id", "TaskOutput": "task_id", "AgentOutputTool": "agentId"}
EARLIEST = 30  # how many items before its call a result is looked for
NOTIFICATION = "<task-notification>"
EXIT_CODE = re.compile(r"exit code (\d{1,9})\)?\Z")


class Transcript:
    """Turns records into items, leaving out what a resumed or forked session repeats."""

    def __init__(self) -> None:
        self._sessions: set[str] = set()
        self._seen: set[tuple[str | None, ...]] = set()
        self._compacted = False  # the next summary belongs to a boundary that was just read
        self._responses = Responses()
        self._model: str | None = None

    def read(
        self, record: Record, agent: str | None, parent_call: str | None
    ) -> Iterator[ItemOrUnknown]:
        record = record.timed("timestamp")
        if record.get("type") not in KNOWN:
            yield record.at()
        session = as_str(record.get("sessionId") or record.get("session_id"))
        if session and session not in self._sessions:
            self._sessions.add(session)
            yield Private(session)
        response = self._responses.key(record, agent)
        for usage in self._usage(record, response):
            usage.agent, usage.time = agent, record.time
            yield usage
        if (uuid := record.string("uuid")) and self._repeats(uuid, record.string("timestamp")):
            return
        for event in _events(record):
            event.response = event.response and response
            if event.call_id and event.response and self._repeats(event.response, event.call_id):
                continue
            if event.kind is Kind.COMPACTION:
                is_boundary = record.get("type") == "system"
                event.kind = Kind.NOTE if self._compacted and not is_boundary else event.kind
                self._compacted = is_boundary
            if event.kind is Kind.CALL:  # the shell stays where the last command left it
                event.folder = record.string("cwd")
            event.agent, event.parent_call = agent, parent_call
            yield event

    def _usage(self, record: Record, response: str | None) -> Iterator[Usage]:
        message = record.child("message")
        if record.get("type") == "user":
            yield from _tool_request(record, self._model)
        elif record.get("type") == "assistant" and message.get("model") != SYNTHETIC:
            self._model = message.string("model")
            for usage in anthropic_usage(message, response) if message.has("usage") else ():
                # Until the response has stopped, its output count is an early snapshot.
                usage.partial |= not (usage.purpose or message.get("stop_reason"))
                yield usage

    def _repeats(self, *key: str | None) -> bool:
        seen = key in self._seen
        self._seen.add(key)
        return seen


def _tool_result(record: Record) -> Record:
    return record.holding(record.get("toolUseResult") or record.get("tool_use_result"))


def _edits(result: Record) -> tuple[Edit, ...]:
    if not (path := result.string("filePath")):
        return ()
    if hunks := result.children("structuredPatch"):
        return tuple(edit_in_hunk([*map(as_text, each.array("lines"))], path) for each in hunks)
    old = "" if result.get("type") == "create" else result.string("originalFile")
    new = result.string("content")
    return () if old is None or new is None else (Edit(path, old, new),)


def _tool_request(record: Record, model: str | None) -> Iterator[Usage]:
    """WebSearch and WebFetch ask a model, and only the count of searches is recorded of that."""
    result = _tool_result(record)
    searched = result.has("query", "results", "durationSeconds")
    if model and (searched or result.has("url", "code", "result")):
        searches = result.integer("searchCount") or len(result.children("results"))
        usage = Usage(Tokens(0, 0), model, partial=True, purpose=Purpose.TOOL)
        yield replace(usage, key=record.string("uuid"), web_searches=searches)


def _events(record: Record) -> Iterator[Event]:
    # Hermes exports this shape too, with the time of the export and no error flags.
    native = record.get("version") != "hermes-agent"
    record = record if native else replace(record, time=None)
    message = record.child("message")
    match record.get("type"):
        case "assistant" if message.get("model") == SYNTHETIC or record.get("isApiErrorMessage"):
            text = text_of(message.get("content"))
            yield message.event(_synthetic_kind(record, text), text)
        case "assistant" | "user" as role if message.value:
            message.value["role"] = role
            for event in message_events(message, flagged=native):
                if event.kind is Kind.PROMPT and not event.mid_turn:
                    event.kind = _prompt_kind(record)
                elif event.result:
                    event.result.edits = _edits(_tool_result(record))
                yield event
        case "system":
            yield from _system(record)
        case "attachment":
            yield from _attachment(record.child("attachment"))


def _synthetic_kind(record: Record, text: str) -> Kind:
    if text.startswith(ABORTED):
        return Kind.INTERRUPT
    looks_like_one = record.get("error") or text.startswith("API Error")
    is_error = record.value.get("isApiErrorMessage", looks_like_one)
    return Kind.ERROR if is_error and not text.startswith(NO_FAULT) else Kind.NOTE


def _prompt_kind(record: Record) -> Kind:
    if record.get("isCompactSummary"):
        return Kind.COMPACTION
    injected = record.get("isMeta") or record.get("isSynthetic")
    return Kind.NOTE if injected or record.get("promptSource") == "system" else Kind.PROMPT


def _system(record: Record) -> Iterator[Event]:
    kind, text = SYSTEM_KINDS.get(record.text("subtype"), Kind.NOTE), record.string("content")
    if kind is Kind.RETRY:
        text = _api_error(record)
    elif record.get("subtype") == "task_notification":  # the stream has the notice's tags as fields
        fields = {"task-id": "task_id", "status": "status", "summary": "summary"}
        tags = (f"<{tag}>{record.text(key)}</{tag}>" for tag, key in fields.items())
        text = NOTIFICATION + "".join(tags)
    if text or kind is not Kind.NOTE:
        yield record.event(kind, text or "")


def _api_error(record: Record) -> str:
    """The status and the innermost message. The rest of the error can hold response headers."""
    error = record.get("error")
    status = as_text(dig(error, "status") or record.get("error_status"))
    said = (
        as_str(error) or record.string("error", "cause", "code") or record.string("cause", "code")
    )
    while isinstance(error, dict):
        said, error = as_str(error.get("message")) or said, error.get("error")
    return joined(("API Error:", status, said), " ")


def _attachment(attachment: Record) -> Iterator[Event]:
    kind = attachment.get("type")
    if kind == "queued_command":  # sent while the model was working
        for event in message_events(attachment.holding({"content": attachment.get("prompt")})):
            if event.kind is Kind.PROMPT:
                event.kind = _prompt_kind(attachment)
                event.mid_turn = event.kind is Kind.PROMPT
            yield event
    elif kind == "max_turns_reached":
        yield attachment.event(Kind.LIMIT, "Reached the maximum number of turns")
    elif kind in CONTEXT:
        found = (attachment.get(*keys) for keys in CONTEXT_TEXT)
        if text := text_of(next((each for each in found if isinstance(each, str | list)), None)):
            yield attachment.event(Kind.NOTE, text)


class _Response(NamedTuple):
    key: str
    id: str
    agent: str | None
    request: str | None


class Responses:
    def __init__(self) -> None:
        self._known: dict[tuple[object, ...], _Response] = {}
        self._streaming: dict[str | None, tuple[_Response, bool]] = {}  # and whether it has counts

    def key(self, record: Record, agent: str | None) -> str | None:
        """The same for every record of a response. Call it with each record, in order."""
        streaming, counted = self._streaming.get(agent, (None, False))
        if record.get("type") == "user" and counted:
            del self._streaming[agent]
        request = as_str(record.get("requestRef") or record.get("requestId"))
        id = record.get("type") == "assistant" and (record.string("message", "id") or request)
        if not id:
            return None
        tokens = tokens_of(record.get("message", "usage"))
        sent = (id, tokens.input, tokens.cache_read)
        new = _Response(f"{id} {len(self._known)}", id, agent, request)
        earlier = (self._known.get((*sent, request)), streaming, self._known.get(sent))
        response = next((each for each in earlier if each and _may_be_one(each, new)), new)
        self._known[sent] = self._known[*sent, request] = response
        # Until a response has stopped, its counts can still change.
        self._streaming.pop(agent, None)
        if not record.get("message", "stop_reason"):
            self._streaming[agent] = response, bool(tokens.input)
        return response.key


def _may_be_one(first: _Response, second: _Response) -> bool:
    """A subagent's copy of its parent's response can have another request's id."""
    requests = {first.request, second.request} - {None}
    return first.id == second.id and (len(requests) < 2 or first.agent != second.agent)


def _calls_first(items: Iterable[Item]) -> Iterator[Item]:
    """A quick tool's result is sometimes written a few records before its call."""
    called: set[str] = set()
    early: dict[str, Event] = {}
    held: list[Item] = []  # from the first of those on
    for item in items:
        held.append(item)
        if isinstance(item, Event) and item.call_id:
            if item.kind is Kind.CALL:
                called.add(item.call_id)
                if result := early.pop(item.call_id, None):
                    held.append(held.pop(held.index(result)))
            elif item.kind is Kind.RESULT and item.call_id not in called:
                early[item.call_id] = item
        if not early or len(held) > EARLIEST:
            yield from held
            early, held = {}, []
    yield from held


def with_outcomes(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, with each task's outcome as a result of the call that started it."""
    background = Background()
    polled: dict[str | None, str] = {}
    for item in _calls_first(items):
        if not isinstance(item, Event):
            yield item
            continue
        events = [item]
        if item.kind is Kind.RESULT and item.result:
            started = IN_BACKGROUND.match(item.result.text)
            task = (started[1] or started[2]) if started else polled.pop(item.call_id, None)
            events = background.answer(task, item.result, item.call_id)
        elif item.kind is Kind.NOTE and (outcome := _task_outcome(item)):
            events = [background.notice(tag_in(item.text, "task-id"), outcome)]
        elif item.tool in POLLS and item.arguments:
            polled[item.call_id] = as_text(item.arguments.get(POLLS[item.tool]))
        for event in events:
            event.agent, event.parent_call = item.agent, item.parent_call
            yield event


def _task_outcome(note: Event) -> Result | None:
    status = note.text.startswith(NOTIFICATION) and TASK_STATUSES.get(tag_in(note.text, "status"))
    if not status:
        return None
    code = EXIT_CODE.search(summary := tag_in(note.text, "summary"))
    text = tag_in(note.text, "result") or summary
    return Result(note.place, text, status, int(code[1]) if code else None, note.time)
