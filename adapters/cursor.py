"""A Cursor agent transcript: messages and calls, with no header, no times and no results."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..core.model import About, Event, Gap, Item, Kind, Place, Private, Result, Status
from .projects import slug, slugs
from .search import File, Found, Search, SessionHead, harness_home
from .sessions import ItemOrUnknown, subagents_in, with_subagents, with_unknown_as_gap
from .shared.chat import anthropic_reply
from .shared.content import text_of
from .shared.values import Record
from .source import Source, plain_name

OPENING = 4096  # characters
ROLES = ("user", "assistant")
QUERY, QUERY_END = "<user_query>", "</user_query>"
HIDDEN_REASONING = re.compile(r"^\[REDACTED\]$", re.MULTILINE)
NO_RESULTS = Gap(
    "results",
    "Cursor records no results, so whether any call worked is unknown.",
    "Open the conversation in Cursor to see them.",
)

TRANSCRIPTS, SUBAGENTS = "agent-transcripts", "subagents"

TEXT_OPENING = re.compile(r"\s*user:\r?\n\s*<\w+>")
MARKER = re.compile(r"(user|assistant):$|\[(Thinking|Tool call|Tool result)\] ?(.*)")
ARGUMENT = re.compile(r"^  (\w+): ?", re.MULTILINE)


class Section(NamedTuple):
    marker: str
    line: int
    lines: list[str]  # the first is what follows the marker


def recognise(head: Sequence[Record]) -> bool:
    """Other harnesses have the role inside the message, or a type beside it."""
    said = (each for each in head if each.get("role") in ROLES and not each.has("type"))
    messages = (each.child("message") for each in said)
    return any(message.has("content") and not message.has("role") for message in messages)


def read(source: Source) -> Iterator[Item]:
    if source.path and TRANSCRIPTS in source.path.absolute().parts[-4:]:
        session = plain_name(source.path).stem
        yield from (Private(session), About(session))
    # A transcript that has no folder of its own has no subagents.
    path = plain_name(source.path.absolute()) if source.path else None
    has_folder = path and path.parent.name == path.stem
    files = sorted(path.parent.glob(f"{SUBAGENTS}/*.jsonl")) if path and has_folder else []
    yield from with_subagents(_transcript(source), subagents_in(source, files, _transcript))
    yield NO_RESULTS


def _transcript(source: Source) -> Iterator[Item]:
    with source.text() as stream:
        is_text = recognise_text(stream.read(OPENING))
    with source.text() as stream:
        parts = map(_section, sections(stream)) if is_text else map(_record, source.records())
        yield from with_unknown_as_gap(item for part in parts for item in part)


def _record(record: Record) -> Iterator[ItemOrUnknown]:
    message, status, error = record.child("message"), record.get("status"), record.text("error")
    if record.get("type") == "turn_ended":
        aborted = status in ("aborted", "cancelled") or error.startswith("User aborted")
        kind = Kind.ERROR if error or status == "error" else Kind.END
        yield record.event(Kind.INTERRUPT if aborted else kind, error)
    elif record.get("role") == "user" and message.value:
        yield from _user(text_of(message.get("content")), message.at())
    elif record.get("role") == "assistant" and message.value:
        for event in anthropic_reply(message):
            yield from _from_the_model(event)
    else:
        yield record.at()


def _section(section: Section) -> Iterator[Event]:
    place, text = Place(section.line), "\n".join(section.lines).strip()
    if section.marker == "user":
        yield from _user(text, place)
    elif section.marker == "Tool call":
        tool, given = section.lines[0].strip(), ARGUMENT.split("\n".join(section.lines[1:]))
        arguments = dict(zip(given[1::2], map(str.rstrip, given[2::2]), strict=True))
        yield from _from_the_model(Event(Kind.CALL, place, tool=tool, arguments=arguments))
    elif section.marker == "assistant":
        yield from _from_the_model(Event(Kind.REPLY, place, text))
    elif section.marker == "Thinking":  # the reply follows the first paragraph, with no marker
        thinking, _, said = text.partition("\n\n")
        yield from _from_the_model(Event(Kind.REPLY, place, said, thinking))


def _from_the_model(event: Event) -> Iterator[Event]:
    event.text = HIDDEN_REASONING.sub("", event.text).strip()
    if event.kind is Kind.CALL:
        event.result = Result(event.place, status=Status.UNKNOWN)
        # A subagent is tied to its call by an id, and Cursor gives none.
        if event.tool in ("Task", "Subagent") and not event.call_id:
            event.call_id = f"{event.place.line}{event.place.pointer}"
    if event.kind is Kind.CALL or event.text:
        yield event


def _user(text: str, place: Place) -> Iterator[Event]:
    """Around the person's words, Cursor puts attached files, rules and the time."""
    before, opened, rest = text.partition(QUERY)
    if not opened:
        yield Event(Kind.NOTE if text.lstrip().startswith("<") else Kind.PROMPT, place, text)
        return
    typed, _, after = rest.rpartition(QUERY_END) if QUERY_END in rest else (rest, "", "")
    if context := (before + after).strip():
        yield Event(Kind.NOTE, place, context)
    yield Event(Kind.PROMPT, place, typed.strip())


def places() -> list[Path]:
    return [harness_home("CURSOR_DATA_DIR", "~/.cursor") / "projects"]


def find_sessions(search: Search) -> Iterator[Found]:
    for project in search.project_folders(places()[0]):
        if (transcripts := project / TRANSCRIPTS) not in search.folders(project):
            continue
        head = SessionHead(folder=_working_folder(slug(project.name), search))
        own_folders = [each for each in search.folders(transcripts) if each.name != SUBAGENTS]
        for folder in (transcripts, *own_folders):
            below = folder / SUBAGENTS
            subagents = _files(below, search) if below in search.folders(folder) else []
            yield from (search.found(file, head, subagents) for file in _files(folder, search))


def is_part(path: Path) -> bool:
    """Whether `--subagents` reads this file with another transcript."""
    session = path.absolute().parent.parent
    return path.parent.name == SUBAGENTS and (session / f"{session.name}.jsonl").is_file()


def _files(folder: Path, search: Search) -> list[File]:
    return [*search.files(folder, "*.jsonl"), *search.files(folder, "*.txt")]


def _working_folder(name: str, search: Search) -> str | None:
    """The name cannot be turned back into a path, so look for a folder that would have it."""
    drive = f"{name[:1]}:\\".upper() if os.name == "nt" else "/"
    pending = sorted(map(Path, search.project.checkouts)) if search.project else [Path(drive)]
    for folder in pending:
        if name in slugs(str(folder)):
            return str(folder)
        if name.startswith(slugs(str(folder))):
            pending += search.folders(folder)
    return None


def recognise_text(opening: str) -> bool:
    return bool(TEXT_OPENING.match(opening))


def sections(lines: Iterable[str]) -> Iterator[Section]:
    section = None
    for number, line in enumerate((each.rstrip("\r\n") for each in lines), 1):
        if marker := MARKER.match(line):
            yield from [section] if section else []
            section = Section(marker[1] or marker[2], number, [marker[3] or ""])
        elif section:
            # What the model says after a result has no marker, and unlike the result no indent.
            if section.marker == "Tool result" and line[:1].strip():
                section = Section("assistant", number, [])
            section.lines.append(line)
    yield from [section] if section else []
