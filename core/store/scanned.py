"""The sessions that rundebug found itself: one run each, which is replaced as they grow."""

from collections.abc import Collection, Iterable
from pathlib import Path
from sqlite3 import Connection

from msgspec import Struct
from msgspec.structs import replace

from ..model import Header, SessionInfo
from . import database
from .notes import Notes
from .records import NewRecords, insert_run, is_intact, move_to_end, rewriter


class Scanned(Struct, frozen=True):
    """What the store knows of a session."""

    run_id: str | None = None
    stamp: str | None = None  # what it was last read at
    fault: str | None = None  # why that failed
    deleted: bool = False  # `run_id` is then the id that it had


class ScannedSessions:
    def __init__(self, path: Path) -> None:
        self._path = path

    def known(self) -> dict[str, Scanned]:
        """By identity: each session that was scanned, deleted or imported in another way."""
        with database.reading(self._path) as db:
            imported = db.execute("select identity from sessions where identity is not null")
            known = {identity: Scanned() for (identity,) in imported}
            for identity, *rest in db.execute(
                "select identity, id, stamp, fault from scanned left join runs on run = key"
            ):
                known[identity] = Scanned(*rest)
            for identity, run_id in db.execute("select identity, id from deleted_sessions"):
                known[identity] = Scanned(run_id, deleted=True)
            return known

    def damaged(self, identities: Collection[str]) -> set[str]:
        """Those of these sessions that have a run which is not intact."""
        with database.reading(self._path) as db:
            rows = db.execute("select identity, run from scanned where run is not null").fetchall()
            runs = ((identity.partition("+")[0], key) for identity, key in rows)
            return {each for each, key in runs if each in identities and not is_intact(db, key)}

    def notes(self) -> Notes:
        with database.reading(self._path) as db:
            return Notes(_secret(db), db.execute("select key, cast(note as blob) from file_notes"))

    def save_notes(self, notes: Notes) -> None:
        if notes.has_changed:
            with database.writing(self._path) as db:
                db.executemany("replace into file_notes values (?, ?)", notes.changes(_secret(db)))

    def update(self, identity: str, stamp: str, runs: Iterable[NewRecords]) -> Scanned:
        """Store a session, in place of the run that it has. `last` stays, if there is one."""
        with database.writing(self._path) as db:
            # The owner may have deleted it while it was being read.
            if deleted := _deleted(db, identity):
                return deleted
            last = db.execute("select key from runs order by recency desc limit 1").fetchone()
            stored = [
                _replace(db, f"{identity}+{position}" if position else identity, stamp, run)
                for position, run in enumerate(runs)  # a file can hold further sessions
            ]
            if last:
                move_to_end(db, last[0])
            return stored[0]

    def failed(self, identity: str, stamp: str, fault: str | None) -> None:
        """Note that a session gives no run as it is now; with no `fault`, it is empty.

        An earlier run of it stays.
        """
        with database.writing(self._path) as db:
            db.execute(
                "insert into scanned (identity, stamp, fault) values (?1, ?2, ?3)"
                " on conflict (identity) do update set stamp = ?2, fault = ?3",
                [identity, stamp, fault],
            )

    def restore(self, identities: Iterable[str]) -> None:
        """Let scans import these deleted sessions again."""
        with database.writing(self._path) as db:
            for identity in identities:
                db.execute("delete from deleted_sessions where identity = ?", [identity])


def mark_deleted(db: Connection, key: int, run_id: str) -> None:
    """Keep scans from the session of a run that is about to go, if that is theirs or its last."""
    db.execute(
        """
        replace into deleted_sessions
        select identity, ?2 from sessions as own where run = ?1 and identity is not null and (
            exists (select 1 from scanned where run = ?1)
            or not exists (select 1 from sessions where identity = own.identity and run != ?1)
        )
        """,
        [key, run_id],
    )
    db.execute(
        "delete from scanned where identity = (select identity from deleted_sessions where id = ?)",
        [run_id],
    )


def _secret(db: Connection) -> bytes | None:
    """An older store that is read-only has none."""
    return next((key for (key,) in db.execute("select cast(key as blob) from secret")), None)


def _deleted(db: Connection, identity: str) -> Scanned | None:
    row = db.execute("select id from deleted_sessions where identity = ?", [identity]).fetchone()
    return Scanned(row[0], deleted=True) if row else None


def _replace(db: Connection, identity: str, stamp: str, run: NewRecords) -> Scanned:
    def rest() -> tuple[Header, SessionInfo]:
        header, session = run.rest()
        return header, replace(session, identity=identity)

    if deleted := _deleted(db, identity):
        return deleted
    row = db.execute("select run from scanned where identity = ?", [identity]).fetchone()
    key = (row and row[0]) or insert_run(db)
    db.execute("update runs set siblings = 1 where key = ?", [key])
    run_id = run._replace(rest=rest).write(rewriter(db, key))
    db.execute("replace into scanned values (?, ?, ?, null)", [identity, stamp, key])
    move_to_end(db, key)
    return Scanned(run_id, stamp)
