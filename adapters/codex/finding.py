"""Where Codex keeps its rollouts, and how each descends from others."""

import os
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice, takewhile
from pathlib import Path

from msgspec.structs import replace

from ...core.errors import InputError
from ..projects import repository
from ..search import Found, Search, SessionHead, harness_home
from ..shared.content import text_of
from ..shared.values import Record, as_dict, as_str, as_time, dig
from ..source import Source, first_record, first_records, plain_name

BY_DAY, ARCHIVE = "sessions", "archived_sessions"
ROLLOUT = "rollout-*.jsonl"
ID_LENGTH = 36

SUBAGENT_SOURCES = ("subagent", "guardian_review", "memory_consolidation")
# Until September 2025, only the context that was put before the model named the folder.
FOLDER = re.compile(r"<environment_context>\s*(?:<cwd>|Current working directory: )([^<\n]+)")
CONTEXT_WITHIN = 10  # records

TURN_STARTS = ("task_started", "turn_started")
UUID_7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7")  # it starts with the time in milliseconds
PAUSE = 1.0  # seconds; a copy is written without one


def places() -> list[Path]:
    home = harness_home("CODEX_HOME", "~/.codex")
    return [home / BY_DAY, home / ARCHIVE]


def find_sessions(search: Search) -> Iterator[Found]:
    files = (file for place in places() for file in search.files(place, ROLLOUT, below=True))
    return search.found_among(files, header_of)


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
                named = _rollouts(tree_of(rollout), f"-{thread}")
                chain += sorted({each for each in named if not each.is_symlink()} - set(chain))
    return chain[1:]


def has_whole_history(rollout: Path) -> bool:
    """Whether those files lead back to one that points to no other."""
    return any(not header_of(first_records(each)).points_back for each in earlier_rollouts(rollout))


def _rollouts(folders: Iterable[Path], named: str = "") -> list[Path]:
    """Only folders of years, months and days are entered."""
    paths = []
    for folder in folders:
        for parent, below, names in os.walk(folder):
            below[:] = filter(str.isdigit, below)
            paths += [Path(parent, name) for name in names if named in name]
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


class Header(SessionHead, frozen=True):
    """Its `session` is the thread, or one stretch of a thread that has several files."""

    spawned: bool = False  # a subagent that a call started, unlike a review
    own_from: int | None = None  # the ordinal at which a subagent's own records start
    points_back: bool = False  # its earlier history stays in another file
    earlier_thread: str | None = None  # whose file that is
    version: str | None = None
    branch: str | None = None


def header_of(records: Iterator[Record]) -> Header:
    first = first_record(records)
    if first.get("type") == "session_meta":
        return _header(first.child("payload"))
    if not first.has("instructions"):
        return Header()
    texts = (text_of(each.get("content")) for each in islice(records, CONTEXT_WITHIN))
    folder = next((found[1] for found in map(FOLDER.match, texts) if found), None)
    return replace(_header(first), folder=folder)


def first_thread(source: Source) -> str | None:
    """The thread that a rollout descends from. A copy begins with its ancestors' headers."""
    metas = takewhile(lambda record: record.get("type") == "session_meta", source.records())
    *_, oldest = Header(), *(_header(meta.child("payload")) for meta in metas)
    return oldest.parent or oldest.forked_from or oldest.thread


def _header(meta: Record) -> Header:
    thread, forked_from = meta.string("id"), meta.string("forked_from_id")
    kind, base = meta.get("source", "subagent"), meta.child("history_base")
    own_from = meta.integer("subagent_history_start_ordinal")
    subagent = bool(kind) or meta.get("thread_source") in SUBAGENT_SOURCES or own_from is not None
    parent = meta.get("parent_thread_id") or dig(kind, "thread_spawn", "parent_thread_id")
    # A thread that is taken back to an earlier turn goes on in a new file, under the same id.
    goes_on = thread and base.value and base.get("thread_id") != forked_from
    return Header(
        session=f"{thread}/{base.integer('end_ordinal_exclusive')}" if goes_on else thread,
        folder=meta.string("cwd"),
        subagent=subagent,
        parent=(as_str(parent) or forked_from) if subagent else None,
        began=as_time(meta.get("timestamp")),
        thread=thread,
        forked_from=forked_from,
        spawned=subagent and (not kind or "thread_spawn" in as_dict(kind)),
        own_from=own_from,
        points_back=bool(base.value),
        earlier_thread=(base.string("thread_id") or forked_from) if base.value else None,
        version=meta.string("cli_version"),
        branch=meta.string("git", "branch"),
        remote=repository(meta.string("git", "repository_url")),
    )


def copied_records(source: Source, header: Header, parent_turns: Container[str] | None) -> int:
    """How many records come before the file's own. `parent_turns`, if the parent was read."""
    if header.own_from is not None:
        for index, record in enumerate(source.records()):
            if (record.integer("ordinal") or index) >= header.own_from:
                return index
    if parent_turns is None and not (header.forked_from or header.subagent):
        return 0
    forked = _minted(header.thread or "") or header.began
    has_copy = has_turns = False
    count, before = 0, None
    for record in source.records():
        time = as_time(record.get("timestamp"))
        own = _is_own_turn(record, forked, parent_turns)
        paused = bool(time and before and time - before > PAUSE)
        if own or (paused and not has_turns and own is None):
            break
        has_turns |= own is False
        is_header = record.get("type") == "session_meta"
        has_copy |= has_turns or (is_header and record.get("payload", "id") != header.thread)
        count, before = count + 1, time
    return count if has_copy else 0


def turn_started(record: Record) -> str | None:
    """The id of the turn that a record starts, which is empty in old versions."""
    starts = record.get("payload", "type") in TURN_STARTS or record.get("type") == "turn_context"
    return record.text("payload", "turn_id") if starts else None


def _is_own_turn(
    record: Record, forked: float | None, parent_turns: Container[str] | None
) -> bool | None:
    """None if the record starts no turn, or does not tell."""
    if not (turn := turn_started(record)):
        return None
    if parent_turns is not None and turn in parent_turns:
        return False
    if forked and (minted := _minted(turn)):
        return minted >= forked
    if forked and (started := as_time(record.get("payload", "started_at"))):
        return started >= int(forked)  # it is in whole seconds
    return True if parent_turns is not None else None


def _minted(uuid: str) -> float | None:
    found = UUID_7.match(uuid)
    return int(found[1] + found[2], 16) / 1000 if found else None
