"""A Pi session: a header, then an entry a line. OpenClaw writes the same.

Entries are read in file order, so a branch that was left counts too: it was paid for.
"""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from ..core.model import About, Event, Item, Kind, Private, Purpose, Result, Status, Stop, Usage
from .search import Found, Search, SessionHead, harness_home
from .sessions import (
    ItemOrUnknown,
    family_of,
    fork_copy,
    is_copy,
    with_retries,
    with_unknown_as_gap,
)
from .shared.chat import call_in, response_events, thinking_in
from .shared.content import attachments_of, text_of
from .shared.results import edit_in_hunk, exited, footer_in, result_event
from .shared.usage import cached_apart, is_unused, model_id, unrecorded_request
from .shared.values import Record, as_dict, as_text, as_time
from .source import Source, first_record

BOOKKEEPING = ("model_change", "thinking_level_change", "custom", "label", "context_edit", "usage")
NOTE_ROLES = ("system", "custom", "hookMessage", "branchSummary", "compactionSummary")
HEARTBEAT = "Read HEARTBEAT.md"  # OpenClaw's timer sends it with the user's role
STOPS = {"stop": Stop.DONE, "length": Stop.LENGTH}
CUT_SHORT = {"aborted": Kind.INTERRUPT, "error": Kind.ERROR}
PURPOSES = {"assistant": None, "toolResult": Purpose.TOOL, "compaction": Purpose.COMPACTION}
COMMAND_ENDING = re.compile(
    r"^Command (?:exited with code (-?\d{1,9})|(aborted)|timed out after \S+ seconds)\s*\Z",
    re.MULTILINE,
)
DIFF_LINE = re.compile(r"^([-+ ]) *\d+ (.*)", re.MULTILINE)
SKIPPED = ("Skipped due to queued user message", "Operation aborted")
SESSION_FOLDER = "PI_CODING_AGENT_SESSION_DIR"


def recognise(head: Sequence[Record]) -> bool:
    return any(
        (entry.get("type") == "session" and entry.has("id", "timestamp", "cwd"))
        or (entry.get("type") == "message" and entry.child("message").has("stopReason"))
        for entry in head
    )


def read(source: Source) -> Iterator[Item]:
    return with_retries(with_unknown_as_gap(_entries(source)))


def places() -> list[Path]:
    usual = harness_home("PI_CODING_AGENT_DIR", "~/.pi/agent") / "sessions"
    return [usual, harness_home(SESSION_FOLDER, "")] if os.environ.get(SESSION_FOLDER) else [usual]


def find_sessions(search: Search) -> Iterator[Found]:
    for place in places():
        for folder in (place, *search.project_folders(place)):
            yield from search.found_among(search.files(folder, "*.jsonl"), _head)


def _head(records: Iterator[Record]) -> SessionHead:
    first = first_record(records)
    return SessionHead(first.string("id"), first.string("cwd"), empty=not first.value)


def _entries(source: Source) -> Iterator[ItemOrUnknown]:
    forked_at, model, working = None, None, False
    first = source.first(lambda entry: entry.has("message"))
    yield family_of(first.get("id"), first.get("message", "timestamp"))
    for entry in (record.timed("timestamp") for record in source.records()):
        if entry.get("type") == "session":
            is_fork = entry.get("parentSession") or entry.get("branchedFrom")
            session, forked_at = entry.string("id"), entry.time if is_fork else None
            yield from (Private(session or ""), About(session, entry.string("cwd")))
            continue
        message = entry.child("message")
        holder = message if message.value else entry
        named = holder.get("model") or entry.get("modelId")
        model = model_id(holder.get("provider"), named) or model
        items = chain(_usage(holder, model), _entry(entry))
        # The 2025 form gives a copied entry a new time, but not the message in it.
        copied = is_copy(as_time(message.get("timestamp")) or entry.time, forked_at)
        billed = is_copy(entry.time, forked_at)
        for item in fork_copy(items, source.own_turns, billed) if copied else items:
            if isinstance(item, Event) and item.kind is not Kind.NOTE:
                # Only a message that steers a running turn comes straight after a result.
                item.mid_turn = working and item.kind is Kind.PROMPT
                goes_on = item.result is not None and not item.result.text.endswith("aborted")
                working = item.mid_turn or goes_on
            yield item


def _entry(entry: Record) -> Iterator[ItemOrUnknown]:
    match entry.get("type"):
        case "message" if isinstance(entry.get("message"), dict):
            yield from _message(entry.child("message"))
        case "compaction":
            yield entry.event(Kind.COMPACTION, entry.text("summary"))
        case "branch_summary":
            if not (entry.get("usage") or entry.get("fromHook")):
                yield unrecorded_request(entry.time, Purpose.OTHER)
            yield entry.event(Kind.NOTE, entry.text("summary"))
        case "custom_message":
            yield entry.event(Kind.NOTE, text_of(entry.get("content")))
        case "session_info":
            yield About(title=entry.string("name"))
        case kind if kind not in BOOKKEEPING:
            yield entry.at()


def _message(message: Record) -> Iterator[ItemOrUnknown]:
    text, attachments = text_of(message.get("content")), attachments_of(message.get("content"))
    match message.get("role"):
        case "user":
            kind = Kind.NOTE if text.startswith(HEARTBEAT) else Kind.PROMPT
            yield message.event(kind, text, attachments=attachments)
        case "assistant":
            yield from _assistant(message, text)
        case "toolResult":
            result = message.result(text, Status.OK, attachments=attachments)
            if lines := DIFF_LINE.findall(message.text("details", "diff")):
                result.edits = (edit_in_hunk([sign + line for sign, line in lines]),)
            if message.get("isError"):
                _read_failure(result)
            elif text == "(no output)":
                result.text = ""
            yield result_event(result, message.string("toolCallId"))
        case "bashExecution":  # the person's own command
            yield message.event(Kind.NOTE, f"$ {message.text('command')}\n{message.text('output')}")
        case role if role in NOTE_ROLES:
            sections = map(as_text, as_dict(message.get("sections")).values())
            if said := text or message.text("summary") or "\n".join(sections):
                yield message.event(Kind.NOTE, said)
        case _:
            yield message.at()


def _assistant(message: Record, text: str) -> Iterator[Item]:
    blocks, reason = message.children("content"), message.text("stopReason")
    cut_short = CUT_SHORT.get(reason)
    calls = [call_in(block) for block in blocks if block.get("type") == "toolCall"]
    for call in calls if cut_short else ():
        call.result = Result(call.place, status=Status.MISSING)  # it never ran
    if cut_short and blocks and not any(_usage(message, None)):
        yield unrecorded_request(message.time)
    if calls or text or not cut_short:
        stop = STOPS.get(reason, Stop.CALLS)
        yield from response_events(calls, message, text, thinking_in(blocks), stop)
    if cut_short:
        yield message.event(cut_short, message.text("errorMessage"))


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


def _usage(holder: Record, model: str | None) -> Iterator[Usage]:
    """Replies, summaries, results of tools that ask a model, and `usage` entries all have one."""
    counts = holder.child("usage")
    tokens = cached_apart(*map(counts.get, ("input", "output", "cacheRead", "cacheWrite")))
    if holder.has("usage") and not is_unused(tokens):
        cost = counts.number("cost", "total") or None
        estimated = bool(cost) and not counts.get("cost", "totalFromProvider")
        tokens = replace(tokens, cache_write_1h=counts.integer("cacheWrite1h") or None)
        purpose = PURPOSES.get(holder.text("role") or holder.text("type"), Purpose.OTHER)
        yield Usage(tokens, model, cost, estimated, time=holder.time, purpose=purpose)
