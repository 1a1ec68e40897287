"""A session of Cline's command line or SDK: one object that holds Anthropic messages."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from ..core.model import About, Event, Item, Json, Kind, Private, Purpose, Result, Status, Usage
from .search import Found, Search, SessionHead, harness_home
from .sessions import (
    ItemOrUnknown,
    family_of,
    fork_copy,
    is_copy,
    subagents_in,
    with_subagents,
    with_unknown_as_gap,
)
from .shared.chat import message_events
from .shared.content import text_of
from .shared.usage import model_id, tokens_named, unrecorded_request
from .shared.values import Record, as_dict, as_list, as_text, as_time, decoded, joined
from .source import Source, first_record, plain_name

MESSAGES = ".messages.json"
COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
WRAPPING = re.compile(r"</?user_(?:input|command)\b[^<>]*>|<mode_notice>[^<]*</mode_notice>")
INJECTED = ("[SYSTEM]", "[TASK RESUMPTION]", "The user approved switching to act mode.")
SUMMARIES = ("compaction", "compaction_summary", "auto_compaction", "manual_compaction")
NOTICES = {**dict.fromkeys(SUMMARIES, Kind.COMPACTION), "mistake_stop_notice": Kind.LIMIT}
EXITED = re.compile(r"Command exited with code (-?\d{1,9})")
EXIT_MARK = re.compile(r"\A\[Command exited with code -?\d+\]\n?")
FAILURES = {
    Status.DENIED: re.compile(r"NOT a tool or system failure|(?:rejected|denied) by (?:the )?user"),
    Status.CANCELLED: re.compile(r"\bwas aborted"),
    Status.TIMEOUT: re.compile(r"\btimed out after \d+ ?ms"),
}


def recognise(head: Sequence[Record]) -> bool:
    sessions = (record for record in head if record.has("sessionId", "agent"))
    return any(isinstance(record.get("messages"), list) for record in sessions)


def read(source: Source) -> Iterator[Item]:
    name = plain_name(source.path).name.removesuffix(MESSAGES) if source.path else ""
    manifest = source.sidecar(f"{name}.json", "manifest")
    yield About(folder=manifest.string("cwd"), title=manifest.string("metadata", "title"))
    forked_at = as_time(manifest.get("metadata", "fork", "forkedAt"))
    # Only a session's own folder holds nothing but its subagents.
    folder = source.path.absolute().parent if source.path else None
    files = sorted(folder.glob(f"*{MESSAGES}")) if folder and folder.name == name else []
    subagents = subagents_in(source, files, _session, suffixes=2)
    yield from with_subagents(_session(source, forked_at), subagents)
    if source.sidecar(f"{name}.compaction.json", "compaction").value:
        yield unrecorded_request(None, Purpose.COMPACTION)


def places() -> list[Path]:
    home = harness_home("CLINE_DIR", "~/.cline")
    data = harness_home("CLINE_DATA_DIR", os.fspath(home / "data"))
    return [harness_home("CLINE_SESSION_DATA_DIR", os.fspath(data / "sessions"))]


def find_sessions(search: Search) -> Iterator[Found]:
    for folder in search.folders(places()[0]):
        files = {plain_name(file.path).name: file for file in search.files(folder, "*.json")}
        if messages := files.pop(folder.name + MESSAGES, None):
            manifest = files.get(f"{folder.name}.json")
            head = search.head(manifest, _head) if manifest else SessionHead()
            yield search.found(messages, replace(head, session=folder.name), files.values())


def is_part(path: Path) -> bool:
    """Whether `--subagents` reads this file with the session in whose folder it lies."""
    own = path.absolute().parent.name + MESSAGES
    return plain_name(path).name != own and path.with_name(own).is_file()


def _head(records: Iterator[Record]) -> SessionHead:
    return SessionHead(folder=first_record(records).string("cwd"))


def _session(source: Source, forked_at: float | None = None) -> Iterator[Item]:
    for record in source.records():
        session = record.string("sessionId")
        yield from (Private(session or ""), About(session))
        if prompt := record.string("system_prompt"):
            yield Event(Kind.NOTE, record.at("system_prompt"), prompt)
        yield from with_unknown_as_gap(_messages(record, forked_at, source.own_turns))


def _messages(record: Record, forked_at: float | None, own_turns: bool) -> Iterator[ItemOrUnknown]:
    messages = [message.timed("ts") for message in record.children("messages")]
    yield from (family_of(first.get("id"), first.get("ts")) for first in messages[:1])
    for message in messages:
        items = _message(message)
        yield from fork_copy(items, own_turns) if is_copy(message.time, forked_at) else items


def _message(message: Record) -> Iterator[ItemOrUnknown]:
    marks, counts = message.child("metadata"), message.get("metrics")
    if counts or (message.has("metrics") and message.get("role") == "assistant"):
        tokens, cost = tokens_named(counts, COUNTS), message.number("metrics", "cost") or None
        model = model_id(message.get("modelInfo", "provider"), message.get("modelInfo", "id"))
        yield Usage(tokens, model, cost, estimated=bool(cost), time=message.time)
    if message.get("role") not in ("user", "assistant"):
        yield message.at()
    elif marks.get("displayRole") == "error":
        yield message.event(Kind.ERROR, text_of(message.get("content")))
    else:
        for event in message_events(message):
            if event.result:
                _read_result(event.result)
            elif event.kind is Kind.PROMPT:
                event.text = WRAPPING.sub("", event.text).strip()
                event.kind = _user_kind(event.text, marks)
            yield event
            if event.result and event.result.status is Status.CANCELLED:
                yield Event(Kind.INTERRUPT, event.place, time=event.time)


def _user_kind(text: str, marks: Record) -> Kind:
    """`userRunSpan` is the number of the person's turns that a message stands for."""
    kind = marks.text("kind")
    marked = marks.get("userRunSpan") == 0 or marks.get("displayRole") == "system"
    injected = marked or kind.endswith("_notice") or text.startswith(INJECTED)
    return NOTICES.get(kind, Kind.NOTE if injected else Kind.PROMPT)


def _read_result(result: Result) -> None:
    """One call can batch several files or commands, and each has an outcome of its own."""
    body, flagged = decoded(result.text), result.status is not Status.OK
    entries = [as_dict(each) for each in as_list(body) or [body]]
    if not all("query" in each or (flagged and "error" in each) for each in entries):
        return
    result.text = joined(map(_output, entries))
    errors = [as_text(each.get("error")) for each in entries if not each.get("success")]
    if errors:
        named = (status for status, words in FAILURES.items() if words.search(errors[-1]))
        exited = EXITED.match(errors[-1])
        result.status = next(named, Status.ERROR)
        result.exit_code = int(exited[1]) if exited else None


def _output(entry: dict[str, Json]) -> str:
    output, error = EXIT_MARK.sub("", text_of(entry.get("result"))), as_text(entry.get("error"))
    return output if EXITED.match(error) else joined((output, error))
