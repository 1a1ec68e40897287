"""The records that a forked or resumed Claude Code session repeats from another file.

A copy keeps its `uuid` and time but can get the new session's id, so only comparing files shows it.
Which file is the original is settled once, and so stays the same whichever grows later. Where
nothing tells, both are left whole.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from math import inf
from pathlib import Path
from typing import NamedTuple

from ...core.errors import InputError
from ..search import File, Search, SessionHead, creation_time
from ..shared.values import as_str, as_time
from ..source import Lines, Source

WRITE_DELAY = 5.0  # seconds between a record's time and its reaching the disk


class Copy(NamedTuple):
    lines: Lines = ()
    earlier_files: tuple[Path, ...] = ()  # with the turns before a copy that starts in the middle


class _Age(NamedTuple):
    """Signs that a file is older than another, strongest first. The original has the least."""

    began: float
    recorded_parents: int
    is_unseen: bool
    is_unstored: bool
    created: float  # infinite where it is not known

    def is_before(self, other: "_Age") -> bool:
        return self[:-1] < other[:-1] or (self < other and other.created < inf)


def copies(sessions: Mapping[File, SessionHead], search: Search) -> dict[File, Copy]:
    """What to leave out of each: a copy, while its original is stored or can still be."""
    _settle(sessions, search)
    files = {head.session or "": file for file, head in sessions.items()}
    forks = search.forks(files)

    def copy(session: str) -> Copy:
        chain = [session] if sessions[files[session]].continues else []
        for member in chain:
            if member in forks and (original := forks[member].original) not in (None, *chain):
                chain.append(original or "")
        lines = forks[session].lines if session in forks else ()
        return Copy(lines, tuple(files[each].path for each in chain[1:]))

    return {file: copy(head.session or "") for file, head in sessions.items()}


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
    starts = {(head.folder, head.began or 0) for head in new.values() if head.continues}
    for file, head in sessions.items():
        if head.first_record in firsts or any(
            folder == head.folder and (head.began or 0) <= began <= file.modified
            for folder, began in starts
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
            if uuid := as_str(record.value.get("uuid")):
                ids[record.line], last = uuid, record.value.get("timestamp") or last
    created = creation_time(path) or inf
    return ids, created if created <= (as_time(last) or 0) + WRITE_DELAY else inf


def _shared(own: dict[int, str], other: dict[int, str]) -> Lines:
    theirs = set(other.values())
    spans = (list(lines) for copy, lines in groupby(own, lambda line: own[line] in theirs) if copy)
    return tuple((lines[0], lines[-1]) for lines in spans)
