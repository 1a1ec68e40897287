"""Queries on the derived tables, which are first brought up to date."""

import json
import sqlite3
from collections.abc import Callable, Collection, Mapping
from contextlib import closing, suppress
from sqlite3 import Connection
from typing import Any, TypeVar

import msgspec

from ..errors import StoreError
from .database import Database, column_of, is_damage, require_sound_pages, value_of
from .derived import (
    INDEXED,
    JSON_COLUMNS,
    TABLES,
    DerivedRows,
    drop_tables,
    has_schema,
    purge_index,
    table_values,
    write_rows,
)

T = TypeVar("T")
_FUNCTION_RAISED = "user-defined function raised exception"
_BATCH = 100  # runs whose rows are written in one transaction
# The runs whose rows are up to date.
_CURRENT = """
    select run from main.history_basis as basis join runs on runs.key = run
    where version = ? and basis.digest = runs.digest
    and experiments = (select count(*) from experiments where run = runs.key)
    and reviews = (select count(*) from session_reviews where run = runs.key)
    and dismissal = (select coalesce(max(key), 0) from family_dismissals where run = runs.key)
"""
# How many fewer rows there are than were written.
_LOST_ROWS = "select (select total(rows) from main.history_basis)" + "".join(
    f" - (select count(*) from main.{name})" for name in TABLES
)
_WITH_FAMILIES = """
    with named as (
        select key, family from runs left join sessions on run = key
        where id in (select value from json_each(?))
    )
    select key from named union select run from sessions where family in (select family from named)
"""
_RUN_COLUMNS = "select id, stored_at, project_key from runs left join sessions on run = key"


class _RunColumns(msgspec.Struct):
    """What queries also read from the store's own tables."""

    id: str
    stored_at: float
    project_key: str | None


class DerivedTables:
    """The tables as one snapshot of the store sees them.

    `derive` gives the rows of the run with an id, or None if it cannot be read. With `run_ids`,
    only those runs and their families are brought up to date, and other stale runs have no rows.
    """

    def __init__(
        self,
        database: Database,
        snapshot: Connection,
        version: str,
        derive: Callable[[str], DerivedRows | None],
        run_ids: Collection[str] | None = None,
        is_current: bool = False,
    ) -> None:
        self.db, self._database = snapshot, database
        self._derive = derive
        self._raised: Exception | None = None
        self._done: list[Callable[[], None]] = []  # the setups
        self.db.execute("pragma temp_store = memory")
        self._temporary = self._temporary_tables()
        self.keys: set[int] | None = None  # of the runs that are up to date, unless all are
        if run_ids is not None:
            self.keys = set(column_of(self.db, _WITH_FAMILIES, _json(run_ids)))
        self._stale = {} if is_current else self._runs()
        with suppress(sqlite3.DatabaseError):
            if self._stale and has_schema(self.db) and value_of(self.db, _LOST_ROWS) == 0:
                for key in column_of(self.db, _CURRENT, version):
                    self._stale.pop(key, None)

    @property
    def has_stale(self) -> bool:
        return bool(self._stale)

    def define(self, name: str, function: Callable[..., Any]) -> None:
        """Make a function callable in queries. SQLite loses what it raises, so that is kept."""

        def called(*values: object) -> Any:
            try:
                return function(*values)
            except Exception as error:
                self._raised = error
                raise

        self.db.create_function(name, -1, called, deterministic=True)

    def select(
        self, shape: type[T], query: str, values: Mapping[str, Any], *setups: Callable[[], None]
    ) -> list[T]:
        """A query's rows. If some cannot be read, every run is derived again and it is repeated.

        Each of `setups` makes temporary tables that the query needs, and is called only once.
        """
        for is_repeated in (False, True):
            if is_repeated:
                self._derive_all_again()
            try:
                for setup in setups:
                    if setup not in self._done:
                        setup()
                        self._done.append(setup)
                return self.read(shape, query, values)
            except sqlite3.DatabaseError as error:
                if str(error) == _FUNCTION_RAISED and not isinstance(self._raised, sqlite3.Error):
                    raise self._raised or KeyboardInterrupt from None  # `define` catches all else
                if not is_damage(error):
                    raise
                failure = error
        # The derived rows were fresh, so the fault is in the store's own tables or in the query.
        self.read(_RunColumns, _RUN_COLUMNS, {})
        require_sound_pages(self.db)
        raise RuntimeError("A query is wrong, or does not fit the type of its rows.") from failure

    def read(self, shape: type[T], query: str, values: Mapping[str, Any]) -> list[T]:
        """A collection is bound as JSON. A field without a column is read from the whole row."""
        bound = {
            name: _json(value) if isinstance(value, list | tuple | set) else value
            for name, value in values.items()
        }
        lenient, self.db.text_factory = self.db.text_factory, str
        try:
            with closing(self.db.execute(query, bound)) as cursor:  # an open one locks its tables
                names = [column[0] for column in cursor.description]
                rows = [dict(zip(names, row, strict=True)) for row in cursor]
            fields = msgspec.structs.fields(shape)  # type: ignore[arg-type]
            for name in JSON_COLUMNS.intersection(names) - {
                f.name for f in fields if f.type is int
            }:
                for row in rows:
                    row[name] = msgspec.json.decode(row[name])
            for field in fields:
                if field.name not in names and hasattr(field.type, "__struct_fields__"):
                    for row in rows:
                        row[field.name] = row.copy()
            return msgspec.convert(rows, list[shape], strict=False)  # type: ignore[valid-type]
        except (msgspec.DecodeError, TypeError, UnicodeError) as error:
            raise sqlite3.DatabaseError from error
        finally:
            self.db.text_factory = lenient

    def rank(self, expression: str | None) -> None:
        """Make the table `ranked` of the runs that may match, of which the best scores lowest.

        Those that the index cannot rule out have the score 0: all, if there is no expression.
        """
        self.db.execute("drop table if exists temp.ranked")
        self.db.execute("create temp table ranked (run integer primary key, score real)")
        unranked = list(self._stale if expression else self._runs())
        self.db.executemany("insert into ranked values (?, 0)", zip(unranked))
        if len(unranked) < value_of(self.db, "select count(*) from runs"):
            weights = ", ".join(map(str, INDEXED.values()))
            query = f"""
                insert or ignore into ranked
                select rowid, bm25(history_texts_fts, {weights}) from history_texts_fts(?)
            """
            self.db.execute(query, [expression])

    def store_stale(self) -> bool:
        """Whether any rows were stored, which only a new snapshot sees. It waits for no lock."""
        wanted, is_stored = list(self._wanted().values()), False
        with suppress(StoreError):
            for start in range(0, len(wanted), _BATCH):
                with self._database.writing(timeout=0):
                    pass  # so that nothing is derived twice for a store that cannot be written
                derived = {run_id: self._derive(run_id) for run_id in wanted[start:][:_BATCH]}
                with self._database.writing(timeout=0) as db:
                    for run_id, rows in derived.items():
                        key = value_of(db, "select key from runs where id = ?", run_id)
                        if key and rows and rows.is_storable:
                            write_rows(db, key, rows)
                            is_stored = True
            if is_stored:
                with self._database.writing(timeout=0) as db:
                    purge_index(db)
        return is_stored

    def overlay_stale(self) -> None:
        """Hide the stale rows behind views of the tables' names, with fresh rows held in memory."""
        if not self._stale and has_schema(self.db):
            return
        self.db.execute("create temp table stale (run integer primary key)")
        self.db.executemany("insert into stale values (?)", zip(self._stale))
        has_current = len(self._stale) < len(self._runs())
        for table, columns in TABLES.items():
            self.db.execute(f"create temp table fresh_{table} (run integer, {columns})")
            self.db.execute(f"create index fresh_{table}_by_run on fresh_{table} (run)")
            current = f"union all select * from main.{table} where run not in stale"
            self.db.execute(
                f"create temp view {table} as select * from fresh_{table}"
                f" {current if has_current else ''}"
            )
        for key, run_id in self._wanted().items():
            if rows := self._derive(run_id):
                for table, records in table_values(key, rows):
                    values = ", ".join("?" for _ in records[0])  # sqlite-utils sees no temp table
                    self.db.executemany(f"insert into fresh_{table} values ({values})", records)

    def _derive_all_again(self) -> None:
        """Do without the stored rows, since some are damaged. Newer temporary tables go too."""
        with suppress(StoreError), self._database.writing(timeout=0) as db:
            drop_tables(db)
        for kind, name in self._temporary_tables() - self._temporary:
            self.db.execute(f"drop {kind} temp.{name}")
        self._done, self._stale = [], self._runs()
        self.overlay_stale()

    def _temporary_tables(self) -> set[tuple[str, str]]:
        query = "select type, name from sqlite_temp_master where type != 'index'"
        return set(self.db.execute(query))

    def _runs(self) -> dict[int, str]:
        return dict(self.db.execute("select key, id from runs order by recency desc"))

    def _wanted(self) -> dict[int, str]:
        return {
            key: run_id
            for key, run_id in self._stale.items()
            if self.keys is None or key in self.keys
        }


def _json(values: Collection[object]) -> str:
    return json.dumps(list(values))
