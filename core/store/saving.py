"""The one way in which a session enters the store, whether imported, scanned or captured."""

import time
from collections import deque
from collections.abc import Iterable
from sqlite3 import Connection
from typing import Any, NamedTuple, cast

from msgspec.structs import replace

from ..model import Header, Keep, Kind, Run, SessionInfo
from ..normalize import private_key
from . import additions, records
from .database import column_of, value_of
from .derived import drop_repeated_text, write_rows
from .lines import write_lines
from .records import NewRecords

SHRUNK = "its files now hold less than when they were last read"

_CONVERSATION = (Kind.PROMPT, Kind.REPLY, Kind.CALL)


class FromFile(NamedTuple):
    """Its runs never change. The same fingerprint again is a no-op, or repairs them."""

    fingerprint: str | None
    digest: str | None = None  # of the input alone, which relates runs that name no session


class FromScan(NamedTuple):
    """A session that rundebug found. Its run is replaced as it grows, and keeps its id."""

    identity: str
    stamp: str  # of the state of its files, and of the options
    modified: float
    setting: Keep  # `scan.keep`, which may be lower than the level that was asked for


class FromCapture(NamedTuple):
    """A run that is still going. The steps follow those that it has."""

    run_id: str | None  # None begins one


Origin = FromFile | FromScan | FromCapture


def save(db: Connection, origin: Origin, runs: Iterable[NewRecords]) -> list[str]:
    """Store an input's runs, and give their ids. A scan leaves out the deleted ones."""
    last = last_id(db)
    keys = intact_runs(db, origin.fingerprint) if isinstance(origin, FromFile) else []
    if not keys:  # another process may have stored it meanwhile
        saved = [_save_run(db, origin, position, run) for position, run in enumerate(runs)]
        keys = [key for key in saved if key]
    is_continued = isinstance(origin, FromCapture) and origin.run_id
    active_at = origin.modified if isinstance(origin, FromScan) else time.time()
    for key in keys:
        query = "update runs set siblings = ?, active_at = ? where key = ?"
        db.execute(query, [len(keys), active_at, key])
        if not is_continued:
            make_last(db, key)
    if last and isinstance(origin, FromScan):  # only a look at a run moves `last`
        make_last(db, key_of(db, last))
    return [id_of(db, key) for key in keys]


def id_of(db: Connection, key: int) -> str:
    return cast(str, value_of(db, "select id from runs where key = ?", key))


def key_of(db: Connection, run_id: str | None) -> Any:
    return value_of(db, "select key from runs where id = ?", run_id)


def last_id(db: Connection) -> str | None:
    return cast(str | None, value_of(db, "select id from runs order by recency desc limit 1"))


def make_last(db: Connection, key: int) -> None:
    db.execute(
        "update runs set recency = 1 + (select coalesce(max(recency), 0) from runs) where key = ?",
        [key],
    )


def intact_runs(db: Connection, fingerprint: str | None) -> list[int]:
    """The runs of an input, if every one of them is stored and intact."""
    query = "select key, siblings from runs where fingerprint = ? order by position"
    rows = db.execute(query, [fingerprint]).fetchall()
    is_whole = all(siblings == len(rows) and is_intact(db, key) for key, siblings in rows)
    return [key for key, _ in rows] if is_whole else []


def is_intact(db: Connection, key: int) -> bool:
    return records.matches_digest(db, key) and additions.are_readable(db, key)


def _save_run(db: Connection, origin: Origin, position: int, run: NewRecords) -> int | None:
    match origin:
        case FromScan():
            # A file can hold further sessions.
            identity = f"{origin.identity}+{position}" if position else origin.identity
            return _save_scanned(db, origin._replace(identity=identity), run)
        case FromCapture(run_id):
            return _write(db, key_of(db, run_id) or _insert(db), run)
        case FromFile(fingerprint, digest):
            query = "select key from runs where fingerprint = ? and position = ?"
            old: int | None = value_of(db, query, fingerprint, position)
            if old and is_intact(db, old):
                deque(run.steps, maxlen=0)  # the next run follows these in the input
                return old
            key = _write(db, _insert(db), run, old, digest and private_key(digest, str(position)))
            if old:
                _take_over(db, old, key)
            query = "update runs set fingerprint = ?, position = ? where key = ?"
            db.execute(query, [fingerprint, position, key])
            return key


def _save_scanned(db: Connection, origin: FromScan, run: NewRecords) -> int | None:
    """Only `delete` takes steps out of the store, so an old run that has more of them stays."""

    def rest() -> tuple[Header, SessionInfo]:
        header, session = run.rest()
        return header, replace(session, identity=origin.identity)

    # The owner may have deleted it while it was being read.
    if value_of(db, "select 1 from deleted_sessions where identity = ?", origin.identity):
        deque(run.steps, maxlen=0)
        return None
    old = value_of(db, "select run from scanned where identity = ?", origin.identity)
    key, fault = _write(db, _insert(db), run._replace(rest=rest), old), None
    if old:
        after = cast(Run, records.read(db, key))
        _reduce_text(db, old, after)
        before = records.read(db, old)
        has_lost = bool(before and not before.altered and _has_lost(db, before, after))
        if before and has_lost and _contents(after) <= _contents(before):
            db.execute("delete from runs where key = ?", [key])
            key, fault = old, SHRUNK
        else:
            _take_over(db, old, key, keep_old=has_lost)
            _reduce_text(db, key, after)  # the additions of a run that could not be read
    row = [origin.identity, origin.stamp, key, fault, origin.setting]
    db.execute("replace into scanned values (?, ?, ?, ?, ?)", row)
    return key


def _insert(db: Connection) -> int:
    return cast(int, db.execute("insert into runs (chain, settled) values (x'', 0)").lastrowid)


def _write(
    db: Connection,
    key: int,
    run: NewRecords,
    replaces: int | None = None,
    family: str | None = None,
) -> int:
    header, session = records.append(db, key, run)
    if not (session.family or header.exported_from):
        session = replace(session, family=family)
    write_rows(db, key, run.derived)
    write_lines(db, key, run.line_hashes())
    if not (replaces or id_of(db, key)):
        _assign_id(db, key)
    join_family(db, key, header.exported_from or id_of(db, replaces or key), session)
    return key


def _assign_id(db: Connection, key: int) -> None:
    ids = records.candidate_ids(value_of(db, "select digest from runs where key = ?", key))
    run_id = next(each for each in ids if not key_of(db, each))
    db.execute("update runs set id = ? where key = ?", [run_id, key])
    db.execute("delete from tombstones where id = ?", [run_id])


def join_family(db: Connection, key: int, origin: str, session: SessionInfo) -> None:
    """Put a run in one family with the other imports and the exports of its session.

    `origin` is the id of the run that it was exported from, or else its own.
    """
    by_origin = private_key("run", origin)
    query = "select family from sessions join runs on run = key where id = ?"
    family = session.family or value_of(db, query, origin) or by_origin
    if family == session.identity:  # it names no other, but an earlier import may have
        query = "select family from sessions where identity = ?1 and family != ?1"
        family = value_of(db, query, family) or family
    if session.identity:  # those that were stored with none are known by when they began
        query = """
            update sessions set identity = ? where identity is null and run in (
                select run from unidentified where (format, began) = (
                    select json_extract(headers.record, '$.format'),
                           json_extract(steps.record, '$.time')
                    from headers join steps using (run) where run = ? and number = 1
                )
            )
        """
        db.execute(query, [session.identity, key])
    query = """
        update sessions set family = ?1 where run = ?2 or family = ?3
        or family in (select family from sessions where identity = ?4 and family != ?1)
    """
    db.execute(query, [family, key, by_origin, session.identity])


def _take_over(db: Connection, old: int, new: int, keep_old: bool = False) -> None:
    """The new run gets the old one's id and additions. A kept one gets another id.

    It also keeps its reviews, which the new one shows as far as it has their steps.
    """
    run_id, recency = db.execute("select id, recency from runs where key = ?", [old]).fetchone()
    additions.move(db, "experiments", old, new)
    db.execute("update dismissals set run = ?2 where run = ?1", [old, new])
    db.execute("update runs set earlier_state_of = ?2 where earlier_state_of = ?1", [old, new])
    if keep_old:
        query = "update runs set id = null, recency = 0, earlier_state_of = ? where key = ?"
        db.execute(query, [new, old])
    else:
        additions.move(db, "reviews", old, new)
        drop_repeated_text(db, old, new)
        db.execute("delete from runs where key = ?", [old])
    db.execute("update runs set id = ?, recency = ? where key = ?", [run_id, recency, new])
    if keep_old:
        _assign_id(db, old)


def _contents(run: Run) -> set[tuple[str, bool]]:
    """The key of each message and call, and again, with True, of each that has a result."""
    return {
        (key, is_result)
        for key, step in zip(run.step_keys, run.steps, strict=True)
        for is_result in (False, bool(step.outcome and step.outcome.place))
        if step.kind in _CONVERSATION
    }


def _has_lost(db: Connection, before: Run, after: Run) -> bool:
    """Whether the earlier reading of a session holds something that no other run does."""
    had, has = _contents(before), _contents(after)
    lost = had - has - {(key, False) for key in after.step_keys}
    if has - had:  # a reply may have become part of the call after it, written then or since
        following: dict[int, Kind] = {}
        for key, step in zip(before.step_keys[::-1], before.steps[::-1], strict=True):
            if step.kind is Kind.REPLY and following.get(step.agent, Kind.CALL) is Kind.CALL:
                lost.discard((key, False))
            if step.kind in _CONVERSATION:
                following[step.agent] = step.kind
    query = "select run from sessions where family = ? and identity != ?"
    own = [after.session.family, after.session.identity]
    for other in column_of(db, query, *own) if lost else ():
        if original := records.read(db, other):  # of which a fork began with a copy
            lost -= _contents(original)
    return bool(lost)


def _reduce_text(db: Connection, key: int, latest: Run) -> None:
    """Take what `latest` does not keep out of a run, its earlier states and their additions."""
    from ..ingest.withheld import at_level, without_newly_hidden

    keep = latest.header.keep
    query = "select key from runs where key = ?1 or earlier_state_of = ?1"
    for each in column_of(db, query, key):
        if keep is Keep.METADATA:
            db.execute("delete from changes where run = ?", [each])
        if run := records.read(db, each):
            run = additions.with_own(db, each, run)
            lowered = at_level(run, keep)
            lowered = without_newly_hidden(lowered, latest) if run.reviews else lowered
            if lowered.header != run.header:
                records.rewrite(db, each, lowered)
                write_rows(db, each, None)
            if (lowered.reviews, lowered.experiments) != (run.reviews, run.experiments):
                additions.replace_all(db, each, lowered)
