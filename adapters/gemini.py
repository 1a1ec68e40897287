"""A Gemini CLI session: one object or, from 0.39, a header and then a line for each change."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ..core.errors import InputError
from ..core.model import (
    About,
    Event,
    Item,
    Json,
    Kind,
    NewRun,
    Place,
    Private,
    Result,
    Status,
    Tokens,
    Usage,
)
from .records import Record
from .search import Found, Search, SessionHead, harness_home
from .sessions import NOT_READ, ItemOrUnknown, with_unknown_as_gap
from .shared.chat import call_in, response_events
from .shared.content import listed, of_subagent, text_of
from .shared.results import edits_in_diff
from .shared.usage import unrecorded_request
from .shared.values import added, as_dict, as_int, as_list, as_str, as_text, as_time, decoded, dig
from .source import Source, first_records, first_value, plain_name

Message = dict[str, Json]
Session = dict[str, tuple[Message, Place]]  # by id, in the order in which each first appeared

INJECTED = ("<session_context>", "<hook_context>", "System: ", "This is the Gemini CLI.")
NOTICES = {
    "Request cancelled": Kind.INTERRUPT,
    "User cancelled the request": Kind.INTERRUPT,
    "The session has reached the maximum number of turns": Kind.LIMIT,
    "A potential loop was detected": Kind.LIMIT,
    "IMPORTANT: This conversation": Kind.COMPACTION,
}
MOST_SUBAGENTS = 200  # which also bounds how deep they nest

STATUSES = {"success": Status.OK, "error": Status.ERROR, "cancelled": Status.CANCELLED}
REFUSED = re.compile(r"User (?:denied|did not allow)|denied by policy")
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
    return any(_is_header(record) or _has_replies(record) for record in head)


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
    names: dict[str, Json] = {}
    for file in search.files(places()[0].parent, "projects.json"):
        with suppress(InputError, OSError):
            names = as_dict(first_value(first_records(file.path)).get("projects"))
    paths = [*names, *(search.project.folders if search.project else ())]
    hashed = {hashlib.sha256(each.encode(errors="replace")).hexdigest(): each for each in paths}
    return hashed | {as_text(name): path for path, name in names.items()}


def _head(records: Iterator[Record]) -> SessionHead:
    first = first_value(records)
    return SessionHead(as_str(first.get("sessionId")), subagent=first.get("kind") == "subagent")


def _session(
    session: Session, source: Source, folder: str, opened: set[str]
) -> Iterator[ItemOrUnknown]:
    """A subagent's file is named by its id, in a folder that is named by the main session's."""
    seen: set[str] = set()
    for message, place in session.values():
        yield from _message(message, place, seen)
        for call, _ in listed(message, place, "toolCalls"):
            agent = as_str(call.get("agentId"))
            if not agent or agent in opened:
                continue
            opened.add(agent)
            file = Path(folder, f"{agent}.jsonl")
            part = source.part(file) if len(opened) < MOST_SUBAGENTS else None
            if part is None:
                yield NOT_READ
            for child in _sessions(part.records(), {}).values() if part else ():
                items = with_unknown_as_gap(_session(child, source, folder, opened))
                yield from (Private(agent), *of_subagent(items, agent, as_str(call.get("id"))))


def _has_replies(record: Record) -> bool:
    return any(dig(each, "type") == "gemini" for each in as_list(record.value.get("messages")))


def _is_header(record: Record) -> bool:
    return record.value.keys() >= {"sessionId", "projectHash"}


def _sessions(records: Iterable[Record], titles: dict[str, str]) -> dict[str, Session]:
    """What a rewind or a checkpoint drops is kept, since it did happen and was paid for."""
    sessions: dict[str, Session] = {}
    current = ""
    for record in records:
        value, place = record.value, record.at()
        current = as_text(value["sessionId"]) if _is_header(record) else current
        session = sessions.setdefault(current, {})
        if title := as_str(value.get("summary") or dig(value, "$set", "summary")):
            titles[current] = title
        for message, at in listed(value, place, "$set", "messages"):
            session.setdefault(_key(message, at), (message, at))
        for message, at in listed(value, place, "messages"):
            session[_key(message, at)] = message, at
        if "$rewindTo" in value:
            session[repr(place)] = {"type": "info", "content": "Rewound to an earlier turn."}, place
        elif not (_is_header(record) or "$set" in value or "messages" in value):
            session[_key(value, place)] = value, place
    return sessions


def _key(message: Message, place: Place) -> str:
    return as_str(message.get("id")) or repr(place)


def _message(message: Message, place: Place, seen: set[str]) -> Iterator[ItemOrUnknown]:
    text, time = _words(message.get("content")), as_time(message.get("timestamp"))
    kind = message.get("type")
    if kind == "gemini":
        if counts := as_dict(message.get("tokens")):
            yield Usage(_tokens(counts), as_str(message.get("model")), time=time)
        elif text or "tokens" in message:  # else it only has the calls of the message before it
            yield unrecorded_request(time)
        thoughts = (as_text(dig(each, "description")) for each in as_list(message.get("thoughts")))
        calls = _calls(message, place, seen)
        yield from response_events(calls, place, text, "\n".join(thoughts), time=time)
    elif kind not in ("user", "info", "warning", "error"):
        yield place
    elif text and kind == "user":
        yield Event(Kind.NOTE if text.startswith(INJECTED) else Kind.PROMPT, place, text, time=time)
    elif text:
        notice = next((each for start, each in NOTICES.items() if text.startswith(start)), None)
        yield Event(
            notice or (Kind.ERROR if kind == "error" else Kind.NOTE), place, text, time=time
        )


def _tokens(counts: dict[str, Json]) -> Tokens:
    """Thoughts and the prompts of tools are counted apart. A null leaves the sum unknown."""

    def side(main: str, apart: str) -> int | None:
        parts = as_int(counts.get(main)), as_int(counts.get(apart, 0))
        return None if None in parts else added(*parts)

    return Tokens(side("input", "tool"), side("output", "thoughts"), as_int(counts.get("cached")))


def _calls(message: Message, place: Place, seen: set[str]) -> Iterator[Event]:
    for call, at in listed(message, place, "toolCalls"):
        if _key(call, at) not in seen:
            seen.add(_key(call, at))
            yield replace(call_in(call, at, given="args"), result=_result(call, at))


def _words(content: Json) -> str:
    parts = content if isinstance(content, list) else [content]
    said = [part for part in parts if as_str(part) or dig(part, "text")]
    return text_of([part for part in said if not dig(part, "thought")])


def _result(call: dict[str, Json], place: Place) -> Result | None:
    """A call's own status says only whether the tool ran, so its text is read too."""
    status, parts = STATUSES.get(as_text(call.get("status"))), call.get("result")
    if status is None:
        return None
    responses = [dig(part, "functionResponse", "response") for part in as_list(parts) or [parts]]
    said = (as_text(dig(each, "error") or as_dict(each).get("output", each)) for each in responses)
    text = "\n".join(filter(None, said)) or _words(parts) or as_str(call.get("resultDisplay")) or ""
    result = Result(place, text, status, time=as_time(call.get("timestamp")))
    result.edits = edits_in_diff(dig(call, "resultDisplay", "fileDiff"))
    if status is not Status.OK and REFUSED.search(text, 0, 200):
        result.status = Status.DENIED
    elif call.get("name") == "run_shell_command":
        _read_shell(result)
    elif ended := SUBAGENT_ENDED.match(text):
        result.status = TERMINATIONS.get(ended[1], Status.ERROR)
    return result


def _read_shell(result: Result) -> None:
    if result.text.startswith("Command was automatically cancelled"):
        result.status = Status.TIMEOUT
    elif result.text.startswith("Command was cancelled by user"):
        result.status = Status.CANCELLED
    elif result.text.startswith("Command moved to background"):
        result.status = Status.RUNNING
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
