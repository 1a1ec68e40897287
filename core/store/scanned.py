"""What the store knows of the sessions that rundebug finds itself."""

from collections.abc import Collection, Iterable
from sqlite3 import Connection

from msgspec import Struct

from ..model import Keep
from .database import Database, column_of
from .lines import secret_of
from .notes import Notes
from .saving import is_intact


class Scanned(Struct, frozen=True):
    """What the store knows of a session."""

    run_id: str | None = None
    stamp: str | None = None  # what it was last read at
    fault: str | None = None  # why that failed
    keep: Keep | None = None  # of its run
    setting: Keep | None = None  # `scan.keep` when that was written
    fork_gap: str | None = None  # what its run says of a fork's copied turns
    project_key: str | None = None
    deleted: bool = False  # `run_id` is then the id that it had


class ScannedSessions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def known(self) -> dict[str, Scanned]:
        """By identity: each session that was scanned, deleted or imported in another way."""
        with self._database.reading() as db:
            imported = column_of(db, "select identity from sessions where identity is not null")
            known = dict.fromkeys(imported, Scanned())
            for identity, run_id, stamp, fault, fork_gap, project, *levels in db.execute("""
                select identity, id, stamp, fault, (
                    select json_extract(value, '$.statement') from json_each(record, '$.gaps')
                    where type = 'object' and json_extract(value, '$.kind') = 'forked'
                ), (select project_key from sessions where run = key),
                json_extract(record, '$.keep'), setting
                from scanned left join runs on scanned.run = key
                left join headers on headers.run = key and json_valid(record)
            """):
                keep, setting = map(_level, levels)
                known[identity] = Scanned(run_id, stamp, fault, keep, setting, fork_gap, project)
            for identity, run_id in db.execute("select identity, id from deleted_sessions"):
                known[identity] = Scanned(run_id, deleted=True)
            return known

    def ever_stored(self) -> set[str]:
        """The identities of the sessions that have or had a run."""
        query = """
            select identity from scanned where run is not null
            union select identity from deleted_sessions
            union select identity from sessions
            where identity is not null and identity not in (select identity from scanned)
        """
        with self._database.reading() as db:
            return set(column_of(db, query))

    def fault(self, identity: str) -> str | None:
        with self._database.reading() as db:
            query = "select fault from scanned where identity = ?"
            return next((fault for (fault,) in db.execute(query, [identity])), None)

    def damaged(self, identities: Collection[str]) -> set[str]:
        """Those of these sessions that have a run which is not intact."""
        with self._database.reading() as db:
            rows = db.execute("select identity, run from scanned where run is not null").fetchall()
            runs = ((identity.partition("+")[0], key) for identity, key in rows)
            return {each for each, key in runs if each in identities and not is_intact(db, key)}

    def notes(self) -> Notes:
        with self._database.reading() as db:
            rows = db.execute("select key, cast(note as blob) from file_notes")
            return Notes(secret_of(db), rows)

    def save_notes(self, notes: Notes) -> None:
        if notes.has_changed:
            with self._database.writing() as db:
                rows = notes.changes(secret_of(db))
                db.executemany("replace into file_notes values (?, ?)", rows)

    def failed(self, identity: str, stamp: str, fault: str | None) -> None:
        """Note that a session gives no run as it is now; with no `fault`, it is empty.

        An earlier run of it stays.
        """
        with self._database.writing() as db:
            db.execute(
                "insert into scanned (identity, stamp, fault) values (?1, ?2, ?3)"
                " on conflict (identity) do update set stamp = ?2, fault = ?3",
                [identity, stamp, fault],
            )

    def restore(self, identities: Iterable[str]) -> None:
        """Let scans import these deleted sessions again."""
        with self._database.writing() as db:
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


def _level(name: str | None) -> Keep | None:
    return next((keep for keep in Keep if keep == name), None)
