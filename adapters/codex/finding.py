"""Where Codex keeps its rollouts: by the day on which each thread began, or in the archive."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from ...core.errors import InputError
from ..compressed import plain_name
from ..records import Record
from ..search import Found, Search, SessionHead, harness_home
from ..source import first_records
from .header import Header, header_of

BY_DAY, ARCHIVE = "sessions", "archived_sessions"
ROLLOUT = "rollout-*.jsonl"
ID_LENGTH = 36


def places() -> list[Path]:
    home = harness_home("CODEX_HOME", "~/.codex")
    return [home / BY_DAY, home / ARCHIVE]


def find_sessions(search: Search) -> Iterator[Found]:
    files = (file for place in places() for file in search.files(place, ROLLOUT, below=True))
    for file, head, subagents in search.sessions(files, _head):
        yield search.found(file, head, subagents)


def _head(records: Iterator[Record]) -> SessionHead:
    header = header_of(records)
    return SessionHead(
        header.session,
        header.folder,
        header.subagent,
        header.parent,
        began=header.time,
        thread=header.thread,
    )


def thread_of(path: Path) -> str:
    return plain_name(path).stem[-ID_LENGTH:]


def is_rollout(path: Path) -> bool:
    return fnmatchcase(plain_name(path).name, ROLLOUT)


def tree_of(rollout: Path) -> tuple[Path, ...]:
    """The folders that can hold a rollout's subagents, which may begin on a later day."""
    folder = rollout.resolve().parent
    if folder.name == ARCHIVE:
        return folder.with_name(BY_DAY), folder
    if len(folder.parts) <= 4 or not all(part.isdigit() for part in folder.parts[-3:]):
        return (folder,)
    root = folder.parents[2]
    return (root, root.with_name(ARCHIVE)) if root.name == BY_DAY else (root,)


def rollouts_in(folders: Iterable[Path]) -> dict[str, Path]:
    """Each thread's file, by name alone."""
    return {thread_of(path): path for path in sorted(_rollouts(folders), reverse=True)}


def earlier_rollouts(rollout: Path) -> list[Path]:
    """The files that hold the history which a rollout points back to, and theirs in turn."""
    chain = [rollout.resolve()]
    for path in chain:
        with suppress(InputError, OSError):
            if thread := header_of(first_records(path)).earlier_thread:
                named = (each for each in _rollouts(tree_of(rollout)) if f"-{thread}" in each.name)
                chain += sorted(
                    each for each in named if each not in chain and not each.is_symlink()
                )
    return chain[1:]


def has_whole_history(rollout: Path) -> bool:
    """Whether those files lead back to one that points to no other."""
    return any(not header_of(first_records(each)).points_back for each in earlier_rollouts(rollout))


def _rollouts(folders: Iterable[Path]) -> list[Path]:
    """Only folders of years, months and days are entered."""
    paths = []
    for folder in folders:
        for parent, below, names in os.walk(folder):
            below[:] = filter(str.isdigit, below)
            paths += [Path(parent, name) for name in names]
    return list(filter(is_rollout, paths))


def read_by_parent(paths: Iterable[Path]) -> set[Path]:
    """The subagents' rollouts that another of these files takes in with `--subagents`."""
    headers: dict[Path, Header] = {}
    for path in filter(is_rollout, paths):
        with suppress(InputError, OSError):
            headers[path] = header_of(first_records(path))
    threads = {(tree_of(path), header.thread) for path, header in headers.items()}
    return {
        path
        for path, header in headers.items()
        if header.spawned and header.parent and (tree_of(path), header.parent) in threads
    }
