"""A Gemini CLI session: one object or, from 0.39, a header and then a line for each change."""

import hashlib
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
    NewRun,
    Private,
    Result,
    Status,
    Tokens,
    Usage,
)
from .search import Found, Search, SessionHead, harness_home
from .sessions import NOT_READ, ItemOrUnknown, with_unknown_as_gap
from .shared.chat import call_in, response_events
from .shared.content import of_subagent, text_of
from .shared.results import by_opening, edits_in_diff
from .shared.usage import unrecorded_request
from .shared.values import Record, added, as_dict, as_int, as_list, as_text, decoded, dig, joined
from .source import Source, first_record, header_in, plain_name

Session = dict[str, Record]  # its messages by id, in the order in which each first appeared

INJECTED = ("<session_context>", "<hook_context>", "System: ", "This is the Gemini CLI.")
NOTICES = {
    Kind.INTERRUPT: ("Request cancelled", "User cancelled the request"),
    Kind.LIMIT: (
        "The session has reached the maximum number of turns",
        "A potential loop was detected",
    ),
    Kind.COMPACTION: ("IMPORTANT: This conversation",),
}
MOST_SUBAGENTS = 200  # which also bounds how deep they nest
HEADER = ("sessionId", "projectHash")

STATUSES = {"success": Status.OK, "error": Status.ERROR, "cancelled": Status.CANCELLED}
REFUSED = re.compile(r"User (?:denied|did not allow)|denied by policy")
SHELL_STATUSES: dict[Status, str | tuple[str, ...]] = {
    Status.TIMEOUT: ("Command was automatically cancelled", "Command timed out after"),
    Status.CANCELLED: "Command was cancelled by user",
    Status.RUNNING: "Command moved to background",
}
# The shell tool succeeds whatever the exit code. Newer versions print that only if it is not 0.
OUTPUT = re.compile(r"^(?:Output|Stdout): ", re.MULTILINE)
FOOTER_LINE = re.compile(
    r"(Exit Code|Signal|Background PIDs|Process Group PGID): (.*)|</untrusted\w*>"
)
FOOTER_LINES = 5
# A subagent's call also succeeds, however the subagent ended.
SUBAGENT_ENDED = re.compile(r"Subagent '[^'\n]*' (?:failed|finished\.\nTermination Reason: (\w+))")
TERMINATIONS = {"GOAL": Status.OK, "TIMEOUT": Status.TIMEOUT, "ABORTED": Status.CANCELLED}


def recognise(head: Sequence[Record]) -> bool:
    types = (message.get("type") for record in head for message in record.children("messages"))
    return any(record.has(*HEADER) for record in head) or "gemini" in types


def read(source: Source) -> Iterator[Item]:
    titles: dict[str, str] = {}
    for session_id, session in _sessions(source.records(), titles).items():
        yield NewRun()
        yield Private(session_id)
        yield About(session_id or None, title=titles.get(session_id))  # the folder is only a hash
        yield from with_unknown_as_gap(_session(session, source, session_id, opened=set()))


def places() -> list[Path]:
    return [harness_home("GEMINI_CLI_HOME", "~") / ".gemini" / "tmp"]


def find_sessions(search: Search) -> Iterator[Found]:
    if not (projects := search.folders(places()[0])):
        return
    folders = _folders_by_name(search)
    for project in projects:
        folder, chats = folders.get(project.name), project / "chats"
        if not (search.wants(folder) and chats in search.folders(project)):
            continue
        below = {each.name: each for each in search.folders(chats)}
        for file in search.files(chats, "session-*.json*"):
            head = replace(search.head(file, _head), folder=folder)
            if not head.subagent and plain_name(file.path).suffix in (".json", ".jsonl"):
                own = below.get(head.session or "")
                yield search.found(file, head, search.files(own, "*.jsonl") if own else ())


def _folders_by_name(search: Search) -> dict[str, str]:
    """A project's folder has the name that a list gives it or, formerly, its path's hash."""
    lists = (header_in(file.path) for file in search.files(places()[0].parent, "projects.json"))
    names = as_dict(first_record(lists).get("projects"))
    paths = [*names, *(search.project.folders if search.project else ())]
    hashed = {hashlib.sha256(each.encode(errors="replace")).hexdigest(): each for each in paths}
    return hashed | {as_text(name): path for path, name in names.items()}


def _head(records: Iterator[Record]) -> SessionHead:
    first = first_record(records)
    return SessionHead(first.string("sessionId"), subagent=first.get("kind") == "subagent")


def _session(
    session: Session, source: Source, folder: str, opened: set[str]
) -> Iterator[ItemOrUnknown]:
    """A subagent's file is named by its id, in a folder that is named by the main session's."""
    seen: set[str] = set()
    for message in session.values():
        yield from _message(message.timed("timestamp"), seen)
        for call in message.children("toolCalls"):
            if not (agent := call.string("agentId")) or agent in opened:
                continue
            opened.add(agent)
            file = Path(folder, f"{agent}.jsonl")
            part = source.part(file) if len(opened) < MOST_SUBAGENTS else None
            if part is None:
                yield NOT_READ
            for child in _sessions(part.records(), {}).values() if part else ():
                items = with_unknown_as_gap(_session(child, source, folder, opened))
                yield from (Private(agent), *of_subagent(items, agent, call.string("id")))


def _sessions(records: Iterable[Record], titles: dict[str, str]) -> dict[str, Session]:
    """What a rewind or a checkpoint drops is kept, since it did happen and was paid for."""
    sessions: dict[str, Session] = {}
    current = ""
    for record in records:
        current = record.text("sessionId") if record.has(*HEADER) else current
        session = sessions.setdefault(current, {})
        if title := record.string("summary") or record.string("$set", "summary"):
            titles[current] = title
        for message in record.children("$set", "messages"):
            session.setdefault(_key(message), message)
        session |= {_key(message): message for message in record.children("messages")}
        if record.has("$rewindTo"):
            note = record.holding({"type": "info", "content": "Rewound to an earlier turn."})
            session[_key(note)] = note
        elif not (record.has(*HEADER) or record.has("$set") or record.has("messages")):
            session[_key(record)] = record
    return sessions


def _key(record: Record) -> str:
    return record.string("id") or repr(record.at())


def _message(message: Record, seen: set[str]) -> Iterator[ItemOrUnknown]:
    text, kind = words_in(message.get("content")), message.get("type")
    if kind == "gemini":
        if (counts := message.child("tokens")).value:
            yield Usage(_tokens(counts), message.string("model"), time=message.time)
        elif text or message.has("tokens"):  # else it only has the calls of the message before it
            yield unrecorded_request(message.time)
        thoughts = (thought.text("description") for thought in message.children("thoughts"))
        yield from response_events(_calls(message, seen), message, text, "\n".join(thoughts))
    elif kind not in ("user", "info", "warning", "error"):
        yield message.at()
    elif text and kind == "user":
        yield message.event(Kind.NOTE if text.startswith(INJECTED) else Kind.PROMPT, text)
    elif text:
        otherwise = Kind.ERROR if kind == "error" else Kind.NOTE
        yield message.event(by_opening(text, NOTICES) or otherwise, text)


def _tokens(counts: Record) -> Tokens:
    """Thoughts and the prompts of tools are counted apart. A null leaves the sum unknown."""

    def side(main: str, apart: str) -> int | None:
        parts = counts.integer(main), counts.integer(apart) if counts.has(apart) else 0
        return None if None in parts else added(*parts)

    return Tokens(side("input", "tool"), side("output", "thoughts"), counts.integer("cached"))


def _calls(message: Record, seen: set[str]) -> Iterator[Event]:
    for call in message.children("toolCalls"):
        if _key(call) not in seen:
            seen.add(_key(call))
            yield replace(call_in(call, given="args"), result=_result(call.timed("timestamp")))


def words_in(content: Json) -> str:
    parts = content if isinstance(content, list) else [content]
    said = [part for part in parts if part and (isinstance(part, str) or dig(part, "text"))]
    return text_of([part for part in said if not dig(part, "thought")])


def response_text(part: Json) -> str:
    response = dig(part, "functionResponse", "response")
    return as_text(dig(response, "error") or as_dict(response).get("output", response))


def _result(call: Record) -> Result | None:
    """A call's own status says only whether the tool ran, so its text is read too."""
    status, parts = STATUSES.get(call.text("status")), call.get("result")
    if status is None:
        return None
    text = joined(map(response_text, as_list(parts) or [parts]))
    text = text or words_in(parts) or call.string("resultDisplay") or ""
    result = call.result(text, status, edits=edits_in_diff(call.get("resultDisplay", "fileDiff")))
    if status is not Status.OK and REFUSED.search(text, 0, 200):
        result.status = Status.DENIED
    elif call.get("name") == "run_shell_command":
        read_shell(result)
    elif ended := SUBAGENT_ENDED.match(text):
        result.status = TERMINATIONS.get(ended[1], Status.ERROR)
    return result


def read_shell(result: Result) -> None:
    if status := by_opening(result.text, SHELL_STATUSES):
        result.status = status
    elif start := OUTPUT.search(result.text):
        lines = result.text[start.end() :].rstrip().rsplit("\n", FOOTER_LINES)
        footer = {}
        while len(lines) > 1 and (found := FOOTER_LINE.fullmatch(lines[-1])):
            footer[found[1]] = found[2]
            lines.pop()
        result.text = "\n".join(lines).removesuffix("\nError: (none)").removeprefix("(empty)")
        killed = footer.get("Signal", "0") not in ("0", "(none)")
        result.exit_code = None if killed else as_int(decoded(footer.get("Exit Code", "0")))
        if killed or result.exit_code:
            result.status = Status.ERROR
