"""The records that a forked or resumed Claude Code session repeats from another file.

A copy keeps its `uuid` and time but can get the new session's id, so only comparing files shows it.
A record counts for the file that was seen first. That is settled once, and so stays the same
whichever file grows later.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from ...core.errors import InputError
from ..search import File, Search, SessionHead
from ..shared.values import as_str
from ..source import Lines, Source

FILES_HELD = 32


def copied_lines(sessions: Mapping[File, SessionHead], search: Search) -> dict[File, Lines]:
    """What to leave out of each: a copy, while its original is stored or can still be."""
    copies = _settled(sessions, search)
    present = {head.session for head in sessions.values()}

    def counted_elsewhere(file: File) -> Iterator[tuple[int, int]]:
        for original, lines in copies.get(file, {}).items():
            if original in present or original in search.imported:
                yield from lines

    return {file: tuple(sorted(set(counted_elsewhere(file)))) for file in sessions}


def earlier_files(
    file: File, sessions: Mapping[File, SessionHead], search: Search
) -> tuple[Path, ...]:
    """Where the turns are that came before a copy which starts in the middle."""
    chain = [file] if sessions[file].continues else []
    for member in chain:
        originals = search.copies(member) or {}
        chain += [
            each for each, its in sessions.items() if its.session in originals and each not in chain
        ]
    return tuple(each.path for each in chain[1:])


def _settled(sessions: Mapping[File, SessionHead], search: Search) -> dict[File, dict[str, Lines]]:
    """Compare each new file with the earlier ones that its head does not rule out."""
    copies = {file: found for file in sessions if (found := search.copies(file)) is not None}
    new = [file for file, head in sessions.items() if head.first_record and file not in copies]
    alike: dict[str | None, list[File]] = defaultdict(list)
    for file, head in sessions.items():
        alike[head.first_record].append(file)
    ids = lru_cache(FILES_HELD)(_ids)
    for file in sorted(new, key=lambda each: _age(each, sessions[each])):
        head, shared = sessions[file], {}
        for other in {*alike[head.first_record], *_at_work(file, sessions)} & copies.keys():
            name = sessions[other].session or ""
            # A file that was moved is new here, but is no copy of itself or of its own forks.
            if name != head.session and head.session not in copies[other]:
                shared[name] = _shared(ids(file.path), ids(other.path))
        copies[file] = {name: shared[name] for name in sorted(shared) if shared[name]}
        search.settle_copies(file, copies[file])
    return copies


def _age(file: File, head: SessionHead) -> tuple[float, bool, float]:
    return head.began or 0.0, head.continues, file.created


def _at_work(file: File, sessions: Mapping[File, SessionHead]) -> list[File]:
    """After a compaction a copy starts with the summary, which is anywhere in the other file."""
    head = sessions[file]
    return [
        other
        for other, its in (sessions.items() if head.continues else ())
        if its.folder == head.folder and (its.began or 0) <= (head.began or 0) <= other.modified
    ]


def _ids(path: Path) -> dict[int, str]:
    """Each record's id, by its line."""
    try:
        records = Source(path).records()
        return {each.line: uuid for each in records if (uuid := as_str(each.value.get("uuid")))}
    except (InputError, OSError):
        return {}


def _shared(own: dict[int, str], other: dict[int, str]) -> Lines:
    theirs = set(other.values())
    spans = (list(lines) for copy, lines in groupby(own, lambda line: own[line] in theirs) if copy)
    return tuple((lines[0], lines[-1]) for lines in spans)
