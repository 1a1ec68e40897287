"""A Pi session: a header, then an entry a line. OpenClaw writes the same.

Entries are read in file order, so a branch that was left counts too: it was paid for.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from ..core.model import (
    About,
    Event,
    Item,
    Json,
    Kind,
    Place,
    Private,
    Purpose,
    Result,
    Status,
    Stop,
    Usage,
)
from .records import Record
from .search import Found, Search, SessionHead, harness_home
from .sessions import ItemOrUnknown, family_of, fork_copy, is_copy, with_unknown_as_gap
from .shared.chat import call_in, response_events, thinking_in
from .shared.content import attachments_of, listed, text_of
from .shared.results import edit_in_hunk, exited, footer_in, result_event
from .shared.usage import cached_apart, is_unused, model_id, unrecorded_request
from .shared.values import (
    as_dict,
    as_float,
    as_int,
    as_str,
    as_text,
    as_time,
    as_time_ms,
    dig,
)
from .source import Source, first_value

BOOKKEEPING = ("model_change", "thinking_level_change", "custom", "label", "context_edit", "usage")
NOTE_ROLES = ("system", "custom", "hookMessage", "branchSummary", "compactionSummary")
DIFF_LINE = re.compile(r"^([-+ ]) *\d+ (.*)", re.MULTILINE)
HEARTBEAT = "Read HEARTBEAT.md"  # OpenClaw's timer sends it with the user's role
STOPS = {"stop": Stop.DONE, "length": Stop.LENGTH}
PURPOSES = {"assistant": None, "toolResult": Purpose.TOOL, "compaction": Purpose.COMPACTION}
COMMAND_ENDING = re.compile(
    r"^Command (?:exited with code (-?\d{1,9})|(aborted)|timed out after \S+ seconds)\s*\Z",
    re.MULTILINE,
)
SKIPPED = ("Skipped due to queued user message", "Operation aborted")
SESSION_FOLDER = "PI_CODING_AGENT_SESSION_DIR"


def recognise(head: Sequence[Record]) -> bool:
    return any(_is_header(record.value) or _is_reply(record.value) for record in head)


def read(source: Source) -> Iterator[Item]:
    return _with_retries(with_unknown_as_gap(_entries(source)))


def places() -> list[Path]:
    usual = harness_home("PI_CODING_AGENT_DIR", "~/.pi/agent") / "sessions"
    return [usual, harness_home(SESSION_FOLDER, "")] if os.environ.get(SESSION_FOLDER) else [usual]


def find_sessions(search: Search) -> Iterator[Found]:
    for place in places():
        for folder in (place, *search.project_folders(place)):
            for file in search.files(folder, "*.jsonl"):
                if not (head := search.head(file, _head)).empty:
                    yield search.found(file, head)


def _head(records: Iterator[Record]) -> SessionHead:
    first = first_value(records)
    return SessionHead(as_str(first.get("id")), as_str(first.get("cwd")), empty=not first)


def _is_header(entry: dict[str, Json]) -> bool:
    return entry.get("type") == "session" and entry.keys() >= {"id", "timestamp", "cwd"}


def _is_reply(entry: dict[str, Json]) -> bool:
    return entry.get("type") == "message" and "stopReason" in as_dict(entry.get("message"))


def _entries(source: Source) -> Iterator[ItemOrUnknown]:
    forked_at, model, working = None, None, False
    first = next((each.value for each in source.records() if "message" in each.value), {})
    yield family_of(first.get("id"), dig(first, "message", "timestamp"))
    for record in source.records():
        entry, message = record.value, as_dict(record.value.get("message"))
        time = as_time(entry.get("timestamp"))
        if entry.get("type") == "session":
            session = as_str(entry.get("id"))
            forked_at = time if entry.get("parentSession") or entry.get("branchedFrom") else None
            yield from (Private(session or ""), About(session, as_str(entry.get("cwd"))))
            continue
        holder = message or entry
        named = holder.get("model") or entry.get("modelId")
        model = model_id(holder.get("provider"), named) or model
        items = _entry(record, _usage(holder, model, time), time)
        # The 2025 form gives a copied entry a new time, but not the message in it.
        if is_copy(as_time_ms(message.get("timestamp")) or time, forked_at):
            items = fork_copy(items, source.own_turns, billed=is_copy(time, forked_at))
        for item in items:
            if isinstance(item, Event) and item.kind is not Kind.NOTE:
                # Only a message that steers a running turn comes straight after a result.
                item.mid_turn = working and item.kind is Kind.PROMPT
                working = item.mid_turn or _lets_the_turn_go_on(item)
            yield item


def _lets_the_turn_go_on(event: Event) -> bool:
    return event.result is not None and not event.result.text.endswith("aborted")


def _entry(record: Record, usage: Usage | None, time: float | None) -> Iterator[ItemOrUnknown]:
    entry, place = record.value, record.at()
    if usage:
        yield usage
    match entry.get("type"):
        case "message" if isinstance(entry.get("message"), dict):
            yield from _message(entry["message"], record.at("message"), time)
        case "compaction" | "branch_summary" as kind:
            if kind == "branch_summary" and not (entry.get("usage") or entry.get("fromHook")):
                yield unrecorded_request(time, Purpose.OTHER)
            summary = as_text(entry.get("summary"))
            yield Event(
                Kind.COMPACTION if kind == "compaction" else Kind.NOTE, place, summary, time=time
            )
        case "custom_message":
            yield Event(Kind.NOTE, place, text_of(entry.get("content")), time=time)
        case "session_info":
            yield About(title=as_str(entry.get("name")))
        case kind if kind not in BOOKKEEPING:
            yield place


def _message(message: dict[str, Json], place: Place, time: float | None) -> Iterator[ItemOrUnknown]:
    content = message.get("content")
    text, attachments = text_of(content), attachments_of(content)
    match message.get("role"):
        case "user":
            kind = Kind.NOTE if text.startswith(HEARTBEAT) else Kind.PROMPT
            yield Event(kind, place, text, time=time, attachments=attachments)
        case "assistant":
            yield from _assistant(message, place, time)
        case "toolResult":
            result = Result(place, text, Status.OK, time=time, attachments=attachments)
            if lines := DIFF_LINE.findall(as_text(dig(message, "details", "diff"))):
                result.edits = (edit_in_hunk([sign + line for sign, line in lines]),)
            if message.get("isError"):
                _read_failure(result)
            elif text == "(no output)":
                result.text = ""
            yield result_event(result, as_str(message.get("toolCallId")))
        case "bashExecution":  # the person's own command
            ran = f"$ {as_text(message.get('command'))}\n{as_text(message.get('output'))}"
            yield Event(Kind.NOTE, place, ran, time=time)
        case role if role in NOTE_ROLES:
            sections = map(as_text, as_dict(message.get("sections")).values())
            if said := text or as_text(message.get("summary")) or "\n".join(sections):
                yield Event(Kind.NOTE, place, said, time=time)
        case _:
            yield place


def _assistant(message: dict[str, Json], place: Place, time: float | None) -> Iterator[Item]:
    blocks, reason = list(listed(message, place, "content")), as_text(message.get("stopReason"))
    text, cut_short = text_of(message.get("content")), reason in ("aborted", "error")
    calls = [call_in(block, at) for block, at in blocks if block.get("type") == "toolCall"]
    for call in calls if cut_short else ():
        call.result = Result(call.place, status=Status.MISSING)  # it never ran
    if cut_short and blocks and not _usage(message, None, None):
        yield unrecorded_request(time)
    if calls or text or not cut_short:
        thinking, stop = thinking_in(message.get("content")), STOPS.get(reason, Stop.CALLS)
        yield from response_events(calls, place, text, thinking, time=time, stop=stop)
    if cut_short:
        kind = Kind.INTERRUPT if reason == "aborted" else Kind.ERROR
        yield Event(kind, place, as_text(message.get("errorMessage")), time=time)


def _read_failure(result: Result) -> None:
    text = result.text
    ending = footer_in(text, COMMAND_ENDING)
    if not ending:
        result.status = Status.CANCELLED if text.startswith(SKIPPED) else Status.ERROR
    elif ending[1]:
        result.text = text[: ending.start()].rstrip().removeprefix("(no output)")
        exited(result, int(ending[1]))
    else:
        result.status = Status.CANCELLED if ending[2] else Status.TIMEOUT


def _usage(holder: dict[str, Json], model: str | None, time: float | None) -> Usage | None:
    """Replies, summaries, results of tools that ask a model, and `usage` entries all have one."""
    counts = as_dict(holder.get("usage"))
    tokens = cached_apart(*map(counts.get, ("input", "output", "cacheRead", "cacheWrite")))
    if "usage" not in holder or is_unused(tokens):
        return None
    cost = as_float(dig(counts, "cost", "total")) or None
    estimated = bool(cost) and not dig(counts, "cost", "totalFromProvider")
    tokens = replace(tokens, cache_write_1h=as_int(counts.get("cacheWrite1h")) or None)
    purpose = PURPOSES.get(as_text(holder.get("role") or holder.get("type")), Purpose.OTHER)
    return Usage(tokens, model, cost, estimated, time=time, purpose=purpose)


def _with_retries(items: Iterable[Item]) -> Iterator[Item]:
    """An error was retried if the model is heard again before the person is."""
    error: Event | None = None
    for item in items:
        if error and isinstance(item, Event | Usage):
            asked = isinstance(item, Event) and item.kind in (Kind.PROMPT, Kind.NOTE)
            error.kind = Kind.ERROR if asked else Kind.RETRY
            yield error
            error = None
        if isinstance(item, Event) and item.kind is Kind.ERROR:
            error = item
        else:
            yield item
    if error:
        yield error
