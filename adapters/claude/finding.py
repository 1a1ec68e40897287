"""Where Claude Code keeps its sessions, and which of them begin with a copy of another.

A copy keeps its `uuid` and time but can get the new session's id, so only comparing files shows it.
Which file is the original is settled once, and so stays the same whichever grows later. Where
nothing tells, both are left whole.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from math import inf
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ...core.errors import InputError
from ...core.store.notes import Notes
from ..search import File, Found, Search, SessionHead, creation_time, harness_home
from ..shared.values import Record, as_time
from ..source import Lines, Source, plain_name
from .transcript import CONVERSATION, KNOWN

SUBAGENT = "agent-*.jsonl"

WRITE_DELAY = 5.0  # seconds between a record's time and its reaching the disk


def places() -> list[Path]:
    return [harness_home("CLAUDE_CONFIG_DIR", "~/.claude") / "projects"]


def find_sessions(search: Search) -> Iterator[Found]:
    folders = search.project_folders(places()[0])
    every = (session for folder in folders for session in _in_folder(folder, search))
    sessions = [(file, head, rest) for file, head, rest in every if search.wants(head.folder)]
    _settle({file: head for file, head, _ in sessions}, search)
    paths = {head.session or "": file.path for file, head, _ in sessions}
    forks = search.forks(paths)  # a copy is left out while its original is stored or can still be
    for file, head, subagents in sessions:
        fork = forks.get(session := head.session or "")
        # A copy that starts in the middle has its earlier turns in its originals' files.
        chain = [session] if head.continues else []
        for member in chain:
            if member in forks and (original := forks[member].original) not in (None, *chain):
                chain.append(original or "")
        found = search.found(file, head, subagents, fork.lines if fork else ())
        yield replace(found, earlier_files=tuple(paths[each] for each in chain[1:]))


def earlier_files(path: Path, head: SessionHead) -> list[Path]:
    """For a file that was given by its path: its neighbours with the turns before its first."""
    neighbours = _in_folder(path.absolute().parent, Search(None, Notes(), (), ""))
    chain: list[Path] = []
    for file, its, _ in sorted(neighbours, key=lambda each: -(each[1].first_time or 0)):
        may_hold = (its.first_time or 0) < (head.first_time or 0) <= file.modified
        if may_hold and head.first_record in _ids_and_creation(file.path)[0].values():
            chain.append(file.path)
            head = its
    return chain


def _in_folder(folder: Path, search: Search) -> Iterator[tuple[File, SessionHead, list[File]]]:
    """Each session, with its subagents' files."""
    sessions: dict[File, SessionHead] = {}
    beside: dict[str | None, list[File]] = defaultdict(list)  # subagents of version 2.0
    for file in search.files(folder, "*.jsonl"):
        if file.path.match(f"{SUBAGENT}*"):
            beside[search.head(file, _subagent_head).parent].append(file)
        elif not (head := search.head(file, session_head)).empty:
            sessions[file] = head
    # A damaged file does not say where it worked, but its neighbours do.
    usual = next((head.folder for head in sessions.values() if head.folder), None)
    own_folders = set(search.folders(folder))
    for file, head in sessions.items():
        own = plain_name(file.path).with_suffix("")
        below = search.files(own, SUBAGENT, below=True) if own in own_folders else ()
        parent = None if head.forked_from == own.name else head.forked_from
        named = replace(head, session=own.name, folder=head.folder or usual, forked_from=parent)
        yield file, named, [*beside[own.name], *below]


def session_head(records: Iterator[Record]) -> SessionHead:
    began = folder = None
    for record in records:
        if record.has("message") and record.get("type") not in KNOWN:  # importing will name it
            folder = record.string("cwd")
        began = began or as_time(record.get("timestamp"))
        if is_main_message(record):
            return SessionHead(
                folder=record.string("cwd"),
                began=began,
                first_record=record.string("uuid"),
                first_time=as_time(record.get("timestamp")),
                forked_from=record.string("forkedFrom", "sessionId") or record.string("sessionId"),
                continues=bool(record.get("isCompactSummary") or record.get("forkedFrom")),
            )
    return SessionHead(folder=folder, empty=not folder)


def is_main_message(record: Record) -> bool:
    return record.get("type") in CONVERSATION and not record.get("isSidechain")


def _subagent_head(records: Iterator[Record]) -> SessionHead:
    sessions = (record.string("sessionId") for record in records)
    return SessionHead(subagent=True, parent=next(filter(None, sessions), None))


class _Age(NamedTuple):
    """Signs that a file is older than another, strongest first. The original has the least."""

    began: float
    recorded_parents: int
    is_unseen: bool
    is_unstored: bool
    created: float  # infinite where it is not known

    def is_before(self, other: "_Age") -> bool:
        return self[:-1] < other[:-1] or (self < other and other.created < inf)


def _settle(sessions: Mapping[File, SessionHead], search: Search) -> None:
    """Compare the new files with those that may share records with them, reading each once."""
    new = {
        file: head
        for file, head in sessions.items()
        if head.first_record and not search.is_settled(head.session or "")
    }
    parents = {head.session: head.forked_from for head in sessions.values()}
    ages, ids = {}, {}
    for file, head in _related(new, sessions):
        ids[file], created = _ids_and_creation(file.path)
        is_unstored = not search.is_stored(head.session or "")
        depth = _recorded_parents(head, parents)
        ages[file] = _Age(head.began or 0.0, depth, file in new, is_unstored, created)
    first_holder: dict[str, File] = {}
    for file in sorted(ages, key=ages.__getitem__):
        held = (first_holder.get(each) for each in reversed(ids[file].values()))
        original, session = next(filter(None, held), None), sessions[file].session or ""
        # A session that was moved or compressed can have two files.
        is_copy = original and file in new and sessions[original].session != session
        if original and is_copy and ages[original].is_before(ages[file]):
            lines = _shared(ids[file], ids[original])
            search.settle(session, sessions[original].session, lines)
        first_holder |= {each: file for each in ids[file].values() if each not in first_holder}
    for head in new.values():
        if not search.is_settled(head.session or ""):
            search.settle(head.session or "")


def _related(
    new: Mapping[File, SessionHead], sessions: Mapping[File, SessionHead]
) -> Iterator[tuple[File, SessionHead]]:
    """The files that begin like a new one, or were at work when one began at a compaction."""
    alike = Counter(head.first_record for head in sessions.values())
    firsts = {
        head.first_record for head in new.values() if head.continues or alike[head.first_record] > 1
    }
    starts = {(head.folder, head.first_time or 0) for head in new.values() if head.continues}
    for file, head in sessions.items():
        if head.first_record in firsts or any(
            folder == head.folder and (head.first_time or 0) <= time <= file.modified
            for folder, time in starts
        ):
            yield file, head


def _recorded_parents(head: SessionHead, parents: Mapping[str | None, str | None]) -> int:
    seen, parent = set(), head.forked_from
    while parent and parent not in seen:
        seen.add(parent)
        parent = parents.get(parent)
    return len(seen)


def _ids_and_creation(path: Path) -> tuple[dict[int, str], float]:
    """Each record's id by its line. A file made after its last record came from a backup."""
    ids, last = {}, None
    with suppress(InputError, OSError):
        for record in Source(path).records():
            if uuid := record.string("uuid"):
                ids[record.line], last = uuid, record.get("timestamp") or last
    created = creation_time(path) or inf
    return ids, created if created <= (as_time(last) or 0) + WRITE_DELAY else inf


def _shared(own: dict[int, str], other: dict[int, str]) -> Lines:
    theirs = set(other.values())
    spans = (list(lines) for copy, lines in groupby(own, lambda line: own[line] in theirs) if copy)
    return tuple((lines[0], lines[-1]) for lines in spans)
