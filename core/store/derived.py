"""The tables that are derived from the stored runs, for the views across runs.

They are in no migration: where they are missing, stale or damaged, they are made again.
"""

import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection
from typing import Any, NamedTuple

import msgspec

from ..errors import StoreError
from . import database

Row = dict[str, Any]

_BATCH = 100  # runs whose rows are written in one transaction

# Each table also has `run`, the key of the run that its rows are derived from.
_TABLES = {
    "history_basis": "version text, digest text, experiments integer, reviews integer",
    "history_runs": "record text, occurrences text",
}
_OF_RUN = "run integer not null references runs on delete cascade"
_SCHEMA = {
    **{name: f"CREATE TABLE {name} ({_OF_RUN}, {columns})" for name, columns in _TABLES.items()},
    **{f"{name}_by_run": f"CREATE INDEX {name}_by_run on {name} (run)" for name in _TABLES},
}
_CURRENT = """
    select run from main.history_basis as basis join runs on runs.key = run
    where version = ? and basis.digest = runs.digest
    and experiments = (select count(*) from experiments where run = runs.key)
    and reviews = (select count(*) from reviews where run = runs.key)
"""
_WITH_FAMILIES = """
    with named as (
        select key, identity, family from runs left join sessions on run = key
        where id in (select value from json_each(?))
    )
    select key from named union select run from sessions
    where identity in (select identity from named) or family in (select family from named)
"""


class Basis(NamedTuple):
    """What rows were derived from. They are stale once any of it changes."""

    version: str  # of the rules and the prices
    digest: str
    experiments: int  # how many
    reviews: int


class DerivedRows(NamedTuple):
    """All that is derived from one run."""

    basis: Basis
    tables: dict[str, list[Row]]
    is_storable: bool = True


def write_rows(db: Connection, key: int, rows: DerivedRows | None) -> None:
    """Replace a run's rows, within the caller's transaction."""
    if _has_schema(db):
        for table in _TABLES:
            db.execute(f"delete from {table} where run = ?", [key])
    else:
        _drop(db)
        for statement in _SCHEMA.values():
            db.execute(statement)
    for table, own in _by_table(key, rows) if rows else ():
        _insert(db, table, own)


class DerivedTables:
    """The tables as one snapshot of the store sees them.

    `derive` gives the rows of the run with an id, or None if it cannot be read. With `run_ids`,
    only those runs and their families are brought up to date, and other stale runs have no rows.
    """

    def __init__(
        self,
        path: Path,
        snapshot: Connection,
        version: str,
        derive: Callable[[str], DerivedRows | None],
        run_ids: Collection[str] | None = None,
    ) -> None:
        self.db, self._path = snapshot, path
        self._derive, self._run_ids = derive, run_ids
        self.db.execute("pragma temp_store = memory")
        self._temporary = self._temporary_tables()
        self._stale = self._runs()
        with suppress(sqlite3.DatabaseError):
            for (key,) in self.db.execute(_CURRENT, [version]) if _has_schema(self.db) else ():
                self._stale.pop(key, None)

    def store_stale(self) -> bool:
        """Whether any rows were stored, which only a new snapshot sees. It waits for no lock."""
        wanted, is_stored = list(self._wanted().values()), False
        with suppress(StoreError):
            for start in range(0, len(wanted), _BATCH):
                with database.writing(self._path, timeout=0):
                    pass  # so that nothing is derived twice for a store that cannot be written
                derived = {run_id: self._derive(run_id) for run_id in wanted[start:][:_BATCH]}
                with database.writing(self._path, timeout=0) as db:
                    for run_id, rows in derived.items():
                        found = db.execute("select key from runs where id = ?", [run_id]).fetchone()
                        if found and rows and rows.is_storable:
                            write_rows(db, found[0], rows)
                            is_stored = True
        return is_stored

    def overlay_stale(self) -> None:
        """Hide the stale rows behind views of the tables' names, with fresh rows held in memory."""
        if not self._stale and _has_schema(self.db):
            return
        self.db.execute("create temp table stale (run integer primary key)")
        self.db.executemany("insert into stale values (?)", zip(self._stale))
        has_current = len(self._stale) < len(self._runs())
        for table, columns in _TABLES.items():
            self.db.execute(f"create temp table fresh_{table} (run integer, {columns})")
            self.db.execute(f"create index fresh_{table}_by_run on fresh_{table} (run)")
            current = f"union all select * from main.{table} where run not in stale"
            self.db.execute(
                f"create temp view {table} as select * from fresh_{table}"
                f" {current if has_current else ''}"
            )
        for key, run_id in self._wanted().items():
            if rows := self._derive(run_id):
                for table, own in _by_table(key, rows):
                    _insert(self.db, f"fresh_{table}", own)

    def discard(self) -> None:
        """Do without the stored rows, since some are damaged. Newer temporary tables go too."""
        with suppress(StoreError), database.writing(self._path, timeout=0) as db:
            _drop(db)
        for kind, name in self._temporary_tables() - self._temporary:
            self.db.execute(f"drop {kind} temp.{name}")
        self._stale = self._runs()
        self.overlay_stale()

    def _temporary_tables(self) -> set[tuple[str, str]]:
        query = "select type, name from sqlite_temp_master where type != 'index'"
        return set(self.db.execute(query))

    def _runs(self) -> dict[int, str]:
        return dict(self.db.execute("select key, id from runs order by recency desc"))

    def _wanted(self) -> dict[int, str]:
        if self._run_ids is None or not self._stale:
            return self._stale
        named = msgspec.json.encode(list(self._run_ids)).decode()
        keys = {key for (key,) in self.db.execute(_WITH_FAMILIES, [named])}
        return {key: run_id for key, run_id in self._stale.items() if key in keys}


def _has_schema(db: Connection) -> bool:
    stored = db.execute("select name, sql from main.sqlite_master where name glob 'history_*'")
    return dict(stored) == _SCHEMA


def _drop(db: Connection) -> None:
    query = "select name from sqlite_master where type = 'table' and name glob 'history_*'"
    for (table,) in db.execute(query).fetchall():
        db.execute(f'drop table "{table}"')


def _by_table(key: int, rows: DerivedRows) -> Iterator[tuple[str, list[Row]]]:
    for table, own in {"history_basis": [rows.basis._asdict()], **rows.tables}.items():
        if own:
            yield table, [{"run": key, **row} for row in own]


def _insert(db: Connection, table: str, rows: list[Row]) -> None:
    names, values = ", ".join(rows[0]), ", ".join(f":{name}" for name in rows[0])
    db.executemany(f"insert into {table} ({names}) values ({values})", rows)
