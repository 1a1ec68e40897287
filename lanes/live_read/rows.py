"""Sessions from Hermes's state.db, which is only ever opened read-only."""

import hashlib
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import Struct

from ...adapters.hermes.sessions import Session
from ...adapters.shared.chat import HERMES_SUMMARIES
from ...adapters.shared.content import text_of
from ...adapters.shared.values import as_list, as_text, as_time, decoded, dig
from ...core.errors import InputError
from ...core.model import Json, Place

DATABASE = "state.db"
JSON_CONTENT = "\x00json:"
SAME_WRITE = 2e-5  # a compaction stamps the rows that it writes one microsecond apart

ACTIVITY = """
    SELECT * FROM sessions LEFT JOIN (
        SELECT session_id, count(*) AS saved, max(id) AS last_id, max(timestamp) AS last_time
        FROM messages GROUP BY session_id
    ) ON session_id = sessions.id ORDER BY sessions.id"""
MESSAGES = "SELECT * FROM messages WHERE session_id = ? ORDER BY id"
GROWING = (
    *("id", "saved", "last_id", "title", "ended_at", "rewind_count"),
    *("api_call_count", "input_tokens", "output_tokens"),
)

Row = dict[str, Json]


class Listed(Struct, frozen=True):
    """A conversation, with its subagents and the sessions that continue it."""

    id: str  # of its first session
    folder: str | None
    modified: float
    stamp: str  # changes as it grows
    messages: int


def read_sessions(profile: Path, wanted: str) -> list[Session]:
    """The session with this id or prefix, or the `last` one, followed by its descendants."""
    if not (profile / DATABASE).is_file():
        raise InputError(f"There is no {DATABASE} in {profile}. Set HERMES_HOME to the profile.")
    with _snapshot(profile / DATABASE) as db:
        return _family(db, _find(db, wanted))


def every_message(profile: Path, sessions: list[Session]) -> Iterator[list[Row]]:
    """All rows of each session and of those that it continues, also rows that were taken back."""
    ids = [each.id for each in sessions]
    with _snapshot(profile / DATABASE) as db:
        for session_id in ids:
            for row in _select(db, "SELECT * FROM sessions WHERE id = ?", session_id):
                parent = row.get("parent_session_id")
                if parent and parent not in (*ids, Session(row, Place).reset_from):
                    ids.append(parent)
            yield list(map(_decoded, _select(db, MESSAGES, session_id)))


def list_sessions(profile: Path) -> list[Listed]:
    """Every conversation that has a message, newest first. No message's text is read."""
    if not (profile / DATABASE).is_file():
        return []
    with _snapshot(profile / DATABASE) as db:
        rows = _select(db, ACTIVITY)
    sessions = {row["id"]: Session(row, Place) for row in rows}
    children: dict[str | None, list[Session]] = defaultdict(list)
    for session in sessions.values():
        parent = sessions.get(session.parent)
        children[session.parent if parent and session.is_part_of(parent) else None].append(session)
    listed = []
    for first in children[None]:
        family = [first]
        for member in family:
            family += children[member.id]
        if first.row["saved"] and first.row.get("source") != "subagent":
            listed.append(_listed(family))
    return sorted(listed, key=lambda each: (-each.modified, each.id))


def _listed(family: list[Session]) -> Listed:
    state = repr([[each.row.get(key) for key in GROWING] for each in family])
    modified = max(as_time(each.row["last_time"]) or each.started for each in family)
    stamp = hashlib.sha256(state.encode()).hexdigest()[:32]
    messages = sum(each.row["saved"] or 0 for each in family)
    return Listed(family[0].id, family[0].folder, modified, stamp, messages)


@contextmanager
def _snapshot(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
            db.text_factory = lambda data: data.decode(errors="replace")
            db.row_factory = sqlite3.Row
            db.execute("BEGIN")  # one snapshot, whatever Hermes writes meanwhile
            yield db
    except sqlite3.Error as error:
        raise InputError(f"Cannot read {path} as a Hermes database: {error}.") from None


def _select(db: sqlite3.Connection, query: str, *values: str) -> list[Row]:
    """Callers select `*` and read by name, so columns may come and go between host versions."""
    return [dict(row) for row in db.execute(query, values)]


def _find(db: sqlite3.Connection, wanted: str) -> Row:
    if wanted == "last":
        latest = """
            SELECT sessions.* FROM messages JOIN sessions ON sessions.id = session_id
            WHERE source IS NOT 'subagent' ORDER BY messages.id DESC LIMIT 1"""
        found = _select(db, latest)
    else:
        by_prefix = "SELECT * FROM sessions WHERE instr(id, ?) = 1 ORDER BY length(id) LIMIT 2"
        found = _select(db, by_prefix, wanted) if wanted else []
    if not found:
        raise InputError("This Hermes profile has no such session. See `hermes sessions list`.")
    if len(found) > 1 and found[0]["id"] != wanted:
        raise InputError("Several Hermes sessions start like that. Give more of the id.")
    return found[0]


def _family(db: sqlite3.Connection, root: Row) -> list[Session]:
    sessions = [_session(db, root)]
    for parent in sessions:
        children = "SELECT * FROM sessions WHERE parent_session_id = ? AND id != ? ORDER BY id"
        rows = _select(db, children, parent.id, root["id"])
        sessions += [_session(db, row) for row in rows if Session(row, Place).is_part_of(parent)]
    return sessions


def _session(db: sqlite3.Connection, row: Row) -> Session:
    saved = _select(db, MESSAGES, row["id"])
    # A row that is neither active nor compacted is one that the user took back with /undo.
    history = [_decoded(each) for each in saved if each.get("active") != 0 or each.get("compacted")]
    messages = list(_without_repeats(history))
    return Session(
        {**row, "messages": messages, "side_usage": _side_usage(db, row["id"])},
        lambda index: Place(messages[index]["id"], part=DATABASE),
    )


def _side_usage(db: sqlite3.Connection, session_id: str) -> list[Row]:
    """What was spent beside the main loop, as on compaction. The session's totals omit it."""
    if not _select(db, "SELECT 1 FROM sqlite_master WHERE name = 'session_model_usage'"):
        return []
    rows = _select(db, "SELECT * FROM session_model_usage WHERE session_id = ?", session_id)
    return [row for row in rows if row.get("task")]


def _decoded(message: Row) -> Row:
    """A row as an export has it."""
    content = message.get("content")
    if isinstance(content, str) and content.startswith(JSON_CONTENT):
        content = decoded(content.removeprefix(JSON_CONTENT))
    return {**message, "content": content, "tool_calls": decoded(message.get("tool_calls"))}


def _without_repeats(messages: list[Row]) -> Iterator[Row]:
    """Each message once, as first written.

    A compaction hides all rows and writes those that it keeps again. Equal words alone do not
    make a copy, since people repeat themselves and some providers reuse call ids.
    """
    hidden: set[tuple[str, ...]] = set()
    for message, in_bulk in zip(messages, _written_in_bulk(messages), strict=True):
        summary = {**message, "tool_calls": None}  # a copied call may also carry a new summary
        if not (in_bulk and _identity(message) in hidden):
            yield message
        elif (
            text_of(message["content"]).startswith(HERMES_SUMMARIES)
            and _identity(summary) not in hidden
        ):
            yield summary
        if message.get("compacted"):
            hidden |= {_identity(message), _identity(summary)}


def _written_in_bulk(messages: list[Row]) -> Iterator[bool]:
    """A copy has its old time or that of its neighbours. Other rows are each saved later."""
    times = [as_time(message.get("timestamp")) or 0.0 for message in messages]
    latest = 0.0
    for time, following in zip(times, [*times[1:], float("inf")], strict=False):
        yield time - latest < SAME_WRITE or following - time < SAME_WRITE
        latest = max(latest, time)


def _identity(message: Row) -> tuple[str, ...]:
    """By call ids where there are any, since a compaction shortens arguments and results."""
    ids = [message.get("tool_call_id"), *(dig(c, "id") for c in as_list(message["tool_calls"]))]
    named = [as_text(each) for each in ids if each] or [text_of(message["content"])]
    return (as_text(message.get("role")), *named)
