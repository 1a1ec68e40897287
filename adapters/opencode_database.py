"""OpenCode's SQLite database. Reading it changes no file and makes none."""

import json
import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from heapq import merge
from pathlib import Path
from typing import TypeVar

from ..core.errors import InputError
from ..core.model import Json
from .projects import Project, is_stray
from .search import File, Found, Search, harness_home
from .shared.values import as_dict, as_str, as_time, decoded
from .source import first_record, header_in

T = TypeVar("T")
Session = dict[str, Json]  # an export's `info`

TRIES = 3
TOO_OLD = "OpenCode wrote it before version 1.2: start a later version 1 once, which converts it"
SESSION_TABLES = ("session", "session_v2")  # an upgrade copies the first, and leaves it behind
SESSIONS = "SELECT id, parent_id, directory, title, time_created, time_updated FROM {}"
ROOT = "SELECT worktree FROM project WHERE id = (SELECT project_id FROM {} WHERE id = ?)"
# Rows change in place, and a message is written again when its last part is complete.
STATE = "SELECT count(*), max(time_updated) FROM {} WHERE session_id = ?"
PART_COUNT = "SELECT count(*), 0 FROM part WHERE session_id = ?"
MESSAGES = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY 2, 1"
PARTS = "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id"
MESSAGES_V2 = """
    SELECT id, time_created, type, data FROM session_message WHERE session_id = ? ORDER BY seq
"""
PARTS_V2 = "SELECT message_id, data FROM session_part WHERE session_id = ? ORDER BY ordinal"


def places() -> list[Path]:
    return [_chosen().parent]


def find_sessions(search: Search) -> Iterator[Found]:
    chosen = _chosen()
    for file in search.files(chosen.parent, "*"):
        other_channel = not os.environ.get("OPENCODE_DB") and file.path.match("opencode-*.db")
        if file.path == chosen or other_channel:
            try:
                yield from _read(file.path, partial(_found, file, search))
            except (InputError, OSError) as error:
                search.unreadable[file.path] = error
    for folder in () if chosen.exists() else search.folders(chosen.parent / "storage" / "session"):
        heads = (header_in(file.path) for file in search.files(folder, "*.json"))
        if search.wants(first_record(heads).string("directory")):
            search.unreadable[folder] = InputError(TOO_OLD)


def export(path: Path, sessions: list[str]) -> bytes:
    """What `opencode export` would print for each of these sessions, one a line."""
    return _read(path, partial(_exports, sessions))


def _chosen() -> Path:
    """OpenCode follows the XDG layout on macOS and Windows too."""
    data = harness_home("XDG_DATA_HOME", "~/.local/share") / "opencode"
    return data / (os.environ.get("OPENCODE_DB") or "opencode.db")


def _found(file: File, search: Search, db: sqlite3.Connection) -> list[Found]:
    sessions, children, found = _sessions(db), defaultdict(list), []
    queries = [PART_COUNT] if "part" in (tables := _tables(db)) else []
    queries += map(STATE.format, sorted(tables & {"message", "session_message", "session_part"}))
    for key, session in sessions.items():
        children[session["parentID"]].append(key)
    for key in children.pop(None, []):
        session = sessions[key]
        folder = as_str(session["directory"])
        remote = _remote(db, key, tables) if is_stray(folder) else None
        if search.wants(folder, remote):
            family = [key]
            for member in family:
                family += children.pop(member, [])
            states = [db.execute(query, [each]).fetchone() for each in family for query in queries]
            times = [session["time"]["updated"], *(changed for _, changed in states)]
            modified = max(as_time(time) or 0.0 for time in times)
            stamp = repr((session["time"], states))
            rows = partial(export, file.path, family)
            found.append(Found(file.path, key, folder, modified, stamp, export=rows, remote=remote))
    return found


def _remote(db: sqlite3.Connection, session: str, tables: set[str]) -> str | None:
    """That of the session's project, which places a session whose worktree was removed."""
    for table in tables.intersection(SESSION_TABLES) if "project" in tables else ():
        for (root,) in db.execute(ROOT.format(table), [session]):
            return min(Project(str(root)).remotes, default=None)
    return None


def _tables(db: sqlite3.Connection) -> set[str]:
    tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    versions = {name for name in tables if re.fullmatch(r"session(?:_v\d+)?", name)}
    if not versions or versions.difference(SESSION_TABLES):
        raise InputError("this version of rundebug does not know its tables of sessions")
    return tables


def _sessions(db: sqlite3.Connection, only: str | None = None) -> dict[str, Session]:
    where, values = (" WHERE id = ?", [only]) if only else ("", [])
    return {
        key: {"id": key, "parentID": parent, "directory": folder, "title": title}
        | {"time": {"created": created, "updated": updated}}
        for table in sorted(_tables(db).intersection(SESSION_TABLES))
        for key, parent, folder, title, created, updated in db.execute(
            SESSIONS.format(table) + where, values
        )
    }


def _exports(wanted: list[str], db: sqlite3.Connection) -> bytes:
    found = (info for key in wanted for info in _sessions(db, key).values())
    exports = ({"info": info, "messages": _messages(db, info["id"])} for info in found)
    return "".join(json.dumps(each, default=repr) + "\n" for each in exports).encode()


def _messages(db: sqlite3.Connection, session: str) -> list[dict[str, Json]]:
    """A damaged row becomes an empty object, which the reader reports as a gap.

    An upgrade's copy of a message keeps its time, but can lose output and usage. So the original
    is read.
    """
    tables, old, new = _tables(db), [], []
    if "message" in tables:
        parts = _parts(db, PARTS, session)
        for key, time, data in db.execute(MESSAGES, [session]):
            old.append((time, {"info": as_dict(decoded(data)), "parts": parts[key]}))
    if "session_v2" in tables or ("session_message" in tables and not old):
        parts = _parts(db, PARTS_V2, session) if "session_part" in tables else {}
        copied = {time for time, _ in old}
        for key, time, kind, data in db.execute(MESSAGES_V2, [session]):
            if time not in copied:
                message = as_dict(decoded(data))
                streamed = {"content": parts[key]} if key in parts else {}
                new.append((time, message and message | {"type": kind} | streamed))
    return [message for _, message in merge(old, new, key=lambda each: as_time(each[0]) or 0)]


def _parts(db: sqlite3.Connection, query: str, session: str) -> dict[str, list[Json]]:
    parts = defaultdict(list)
    for message, data in db.execute(query, [session]):
        parts[message].append(as_dict(decoded(data)))
    return parts


def _read(path: Path, query: Callable[[sqlite3.Connection], T]) -> T:
    """Run queries on one consistent state of the database.

    A plain read-only connection makes the -wal and -shm files, or writes to the latter. So with
    no log the file is read as immutable, and read again if OpenCode wrote to it meanwhile.
    """
    fault = "it kept changing"
    for _ in range(TRIES):
        before, has_log = _stamp(path), Path(f"{path}-wal").exists()
        uri = f"{path.as_uri()}?mode=ro&{'readonly_shm' if has_log else 'immutable'}=1"
        try:
            with closing(sqlite3.connect(uri, uri=True)) as db:
                db.text_factory = partial(bytes.decode, errors="replace")
                db.execute("BEGIN")
                answer = query(db)
        except sqlite3.Error as error:
            fault = error.sqlite_errorname  # the message could quote the database
            continue
        if has_log or _stamp(path) == before:
            return answer
    raise InputError(f"it cannot be read as OpenCode's database ({fault})")


def _stamp(path: Path) -> tuple[int, int]:
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns
