"""A Factory Droid session: a header, then Anthropic messages. Its usage is in a file beside it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from ..core.model import About, Event, Gap, Item, Json, Kind, Private, Result, Status, Tokens, Usage
from .search import Found, Search, SessionHead, harness_home
from .sessions import (
    NOT_READ,
    ItemOrUnknown,
    Subagent,
    family_of,
    fork_copy,
    subagents_in,
    with_subagents,
    with_unknown_as_gap,
)
from .shared.chat import message_events
from .shared.content import text_of
from .shared.results import footer_in
from .shared.usage import cached_apart
from .shared.values import Record, as_dict, as_text, dig
from .source import Source, first_record, header_in, plain_name

BOOKKEEPING = ("todo_state", "session_end")
SETTINGS = ".settings.json"
COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheCreationTokens")
ATTACHED = re.compile(r"Contents of \S[^\n]{0,1000}:\n")
STOPPED = re.compile(
    r"(?:Error: )?[\w ]{0,40} (?:(?:cancelled|interrupted) by user|was interrupted)"
)
PROVIDER_ERROR = re.compile(r"(?:\w+ )?Error\b")
FAILED_COMMAND = re.compile(r"Error: Command failed \(exit code: (-?\d{1,9})\)\n?")
EXITED = re.compile(r"\[Process exited with code (-?\d{1,9})\]\s*\Z")
# Any other reason for a turn's end is an error.
ENDINGS = {
    "completed": Kind.END,
    "spec_handoff": Kind.NOTE,
    **dict.fromkeys(("cancelled", "permission_rejected", "process_exit"), Kind.INTERRUPT),
}
NO_USAGE = Gap(
    "cost",
    "Droid keeps a session's usage in a settings file beside it, which was not read.",
    "Import the session with --subagents, which reads the files beside it, or use `rundebug scan`.",
)


def recognise(head: Sequence[Record]) -> bool:
    headers = (each for each in head if each.get("type") == "session_start" and each.has("id"))
    return any(each.has("title") or each.has("sessionTitle") for each in headers)


def read(source: Source) -> Iterator[Item]:
    has_total = False
    for item in with_subagents(_session(source, source), _subagents(source)):
        has_total |= isinstance(item, Usage)
        yield item
        if item is NOT_READ and has_total:  # a session's total leaves its subagents out
            yield Usage(Tokens(), partial=True, total=True)


def places() -> list[Path]:
    return [harness_home("FACTORY_HOME_OVERRIDE", "~") / ".factory" / "sessions"]


def find_sessions(search: Search) -> Iterator[Found]:
    for folder in (places()[0], *search.project_folders(places()[0])):
        settings = {file.path.name: file for file in search.files(folder, f"*{SETTINGS}")}
        for file, head, subagents in search.sessions(search.files(folder, "*.jsonl"), _head):
            beside = (settings.get(_settings_name(each.path)) for each in (file, *subagents))
            yield search.found(file, head, [*subagents, *filter(None, beside)])


def is_part(path: Path) -> bool:
    """Whether `--subagents` reads this file with a session beside it."""
    session = path.name.removesuffix(SETTINGS) if path.name.endswith(SETTINGS) else None
    if not session and path.with_name(_settings_name(path)).is_file():
        session = header_in(path).string("callingSessionId")
    return bool(session) and os.path.isfile(path.parent / f"{session}.jsonl")  # noqa: PTH113


def _head(records: Iterator[Record]) -> SessionHead:
    header = first_record(records)
    parent = header.string("callingSessionId")
    return SessionHead(header.string("id"), header.string("cwd"), bool(parent), parent)


def _settings_name(session: Path) -> str:
    return plain_name(session).stem + SETTINGS


def _subagents(source: Source) -> Iterator[Subagent]:
    """A search has named their files. Without one, they are found among the neighbours."""
    if not (source.subagents and source.path):
        return
    children = defaultdict(list)
    for path in source.subagent_files or sorted(source.path.parent.glob("*.jsonl")):
        header = header_in(path)
        children[header.string("callingSessionId")].append((path, header))
    sessions = [source.first().text("id")]
    for session in sessions:
        for path, header in children.pop(session, []):
            for subagent in subagents_in(source, [path], partial(_session, selected=source)):
                sessions.append(header.text("id"))
                yield subagent._replace(key=sessions[-1], call_id=header.string("callingToolUseId"))


def _session(file: Source, selected: Source) -> Iterator[Item]:
    settings = selected.sidecar(_settings_name(file.path or Path()), "settings")
    if counts := as_dict(settings.get("tokenUsage")):
        yield Usage(cached_apart(*map(counts.get, COUNTS)), settings.string("model"), total=True)
    else:
        yield NO_USAGE
    yield from with_unknown_as_gap(_records(file))


def _records(source: Source) -> Iterator[ItemOrUnknown]:
    last_copy = source.first().get("forkedAtMessageId")
    copied_to = source.first(lambda each: each.get("id") == last_copy).line if last_copy else 0
    yield family_of(source.first(lambda each: each.get("type") == "message").get("id"))
    last = None  # the kind of the last event
    for record in source.records():
        items = _record(record.timed("timestamp"), last)
        if record.line <= copied_to and record.get("type") != "session_start":
            # The settings have only the fork's own usage.
            items = fork_copy(items, source.own_turns, billed=False)
        for item in items:
            last = item.kind if isinstance(item, Event) else last
            yield item


def _record(record: Record, last: Kind | None) -> Iterator[ItemOrUnknown]:
    match record.get("type"):
        case "session_start":
            titles = map(record.string, ("sessionTitle", "title"))
            title = next((title for title in titles if title and title != "New Session"), None)
            yield Private(record.text("id"))
            yield About(record.string("id"), record.string("cwd"), title)
        case "message" if record.get("message", "role"):
            yield from _message(record.child("message"))
        case "message" if role := record.get("role"):  # some subagents' files have no inner object
            flat = {"role": role, "content": record.text("text")}
            yield from message_events(record.holding(flat))
        case "compaction_state":
            yield record.event(Kind.COMPACTION, record.text("summaryText"))
        case "agent_turn_outcome":
            kind = ENDINGS.get(reason := record.text("reason"), Kind.ERROR)
            if last not in (None, kind):  # a notice may have said so already
                yield Event(kind, record.at(), "" if kind is Kind.END else reason.replace("_", " "))
        case kind if kind not in BOOKKEEPING:
            yield record.at()


def _message(message: Record) -> Iterator[Event]:
    blocks = message.array("content")
    has_results = any(dig(block, "type") == "tool_result" for block in blocks)
    if message.get("visibility") in ("user_only", "llm_only") and not has_results:
        if text := text_of(message.get("content")):
            kind = Kind.ERROR if PROVIDER_ERROR.match(text) else Kind.NOTE
            yield message.event(Kind.INTERRUPT if STOPPED.match(text) else kind, text)
        return
    flagged = any("is_error" in as_dict(block) for block in blocks)
    attached = [block for block in blocks[1:] if ATTACHED.match(as_text(dig(block, "text")))]
    if attached and message.get("role") == "user":
        yield message.event(Kind.NOTE, text_of(attached))
        typed: list[Json] = [{} if block in attached else block for block in blocks]
        message = message.holding({"content": typed})
    for event in message_events(message):
        if event.result:
            _read_result(event.result, flagged)
        elif event.kind in (Kind.PROMPT, Kind.REPLY) and STOPPED.fullmatch(event.text.strip(" .")):
            event.kind = Kind.INTERRUPT
        yield event


def _read_result(result: Result, flagged: bool) -> None:
    """Older versions have no error flag, and a command that times out is flagged as no error."""
    text = result.text
    if footer := footer_in(text, EXITED):
        result.text, result.exit_code = text[: footer.start()].rstrip(), int(footer[1])
    if failed := FAILED_COMMAND.match(text):
        result.text, result.exit_code = result.text[failed.end() :], int(failed[1])
    if result.exit_code:
        result.status = Status.ERROR
    elif STOPPED.match(text):
        result.status = Status.CANCELLED
    elif text.removeprefix("Error: ").startswith("Command timed out after"):
        result.status = Status.TIMEOUT
    elif text.startswith("Error: ") and not (flagged or footer):
        result.status = Status.ERROR
