"""OpenCode's SQLite database. Reading it changes no file and makes none."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TypeVar

from ..core.errors import InputError
from ..core.model import Json
from .search import File, Found, Search, harness_home
from .shared.values import as_dict, as_str, as_time, decoded

T = TypeVar("T")
Session = dict[str, Json]  # an export's `info`

TRIES = 3
SESSIONS = "SELECT id, parent_id, directory, title, time_created, time_updated FROM session"
# Rows change in place, and a message is written again when its last part is complete.
STATE = """
    SELECT count(*), max(time_updated), (SELECT count(*) FROM part WHERE session_id = :id)
    FROM message WHERE session_id = :id
"""
MESSAGES = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
PARTS = "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id"


def places() -> list[Path]:
    return [_chosen().parent]


def find_sessions(search: Search) -> Iterator[Found]:
    chosen = _chosen()
    for file in search.files(chosen.parent, "*"):
        other_channel = not os.environ.get("OPENCODE_DB") and file.path.match("opencode-*.db")
        if file.path == chosen or other_channel:
            try:
                yield from _read(file.path, partial(_found, file, search))
            except (InputError, OSError):  # importing it will say what is wrong
                folder = search.project.root if search.project else None
                retry = partial(export, file.path, [])
                yield Found(
                    file.path, str(file.path), folder, file.modified, file.stamp, export=retry
                )


def export(path: Path, sessions: list[str]) -> bytes:
    """What `opencode export` would print for each of these sessions, one a line."""
    return _read(path, partial(_exports, sessions))


def _chosen() -> Path:
    """OpenCode follows the XDG layout on macOS and Windows too."""
    data = harness_home("XDG_DATA_HOME", "~/.local/share") / "opencode"
    return data / (os.environ.get("OPENCODE_DB") or "opencode.db")


def _found(file: File, search: Search, db: sqlite3.Connection) -> list[Found]:
    sessions, children, found = _sessions(db), defaultdict(list), []
    for key, session in sessions.items():
        children[session["parentID"]].append(key)
    for key in children.pop(None, []):
        session = sessions[key]
        if search.wants(folder := as_str(session["directory"])):
            family = [key]
            for member in family:
                family += children.pop(member, [])
            states = [db.execute(STATE, {"id": member}).fetchone() for member in family]
            times = [session["time"]["updated"], *(changed for _, changed, _ in states)]
            modified = max(as_time(time) or 0.0 for time in times)
            stamp = repr((session["time"], states))
            rows = partial(export, file.path, family)
            found.append(Found(file.path, key, folder, modified, stamp, export=rows))
    return found


def _sessions(db: sqlite3.Connection, only: str | None = None) -> dict[str, Session]:
    rows = db.execute(f"{SESSIONS} WHERE id = ?", [only]) if only else db.execute(SESSIONS)
    return {
        key: {"id": key, "parentID": parent, "directory": folder, "title": title}
        | {"time": {"created": created, "updated": updated}}
        for key, parent, folder, title, created, updated in rows
    }


def _exports(wanted: list[str], db: sqlite3.Connection) -> bytes:
    if not wanted:
        _sessions(db)
    found = (info for key in wanted for info in _sessions(db, key).values())
    exports = ({"info": info, "messages": _messages(db, info["id"])} for info in found)
    return "".join(json.dumps(each, default=repr) + "\n" for each in exports).encode()


def _messages(db: sqlite3.Connection, session: str) -> list[dict[str, Json]]:
    """A damaged row becomes an empty object, which the reader reports as a gap."""
    parts = defaultdict(list)
    for message, data in db.execute(PARTS, [session]):
        parts[message].append(as_dict(decoded(data)))
    rows = db.execute(MESSAGES, [session])
    return [{"info": as_dict(decoded(data)), "parts": parts[key]} for key, data in rows]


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
