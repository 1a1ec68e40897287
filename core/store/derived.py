"""The tables that are derived from the stored runs, for the views across runs.

They are in no migration: where they are missing, stale or damaged, they are made again.
"""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from sqlite3 import Connection
from typing import Any, NamedTuple, TypeVar

import msgspec

from ..errors import StoreError
from .database import Database, is_damage

Row = dict[str, Any]

T = TypeVar("T")
_FUNCTION_RAISED = "user-defined function raised exception"
_BATCH = 100  # runs whose rows are written in one transaction

_AMOUNT = "cost_usd real, cost_estimated integer, lower_bound integer"
# Counts of tokens are real, so that no sum overflows.
_USAGE = "input_tokens real, output_tokens real, cache_read_tokens real, cache_write_tokens real"
_WORK = "started_at real, ended_at real, steps integer, tool_calls integer, tool_errors integer"
_AT = "key integer, step integer"  # a key is equal for the same thing in another run of a family
# Each table also has `run`, the key of the run that its rows are derived from.
_TABLES = {
    "history_basis": """
        version text, digest text, experiments integer, reviews integer, dismissal integer,
        rows integer
    """,
    "history_runs": f"""
        format text, keep text, verdict text, summary text, trouble text, signature text,
        forked_from text, altered integer, turns integer,
        request text, models text, version text, branches text,
        {_WORK}, seconds real, {_USAGE}, {_AMOUNT},
        incident_count integer, incidents text, incidents_by text, incident_cost text,
        risk_count integer
    """,
    "history_contents": "steps blob, reviews blob, facts_version integer, has_totals integer",
    "history_texts": "asked text, said text, done text, parts text, places blob",
    "history_files": "path text",  # those that it changed, from the project's root
    "history_turns": f"{_AT}, turn integer, model text, {_WORK}, {_AMOUNT}",
    "history_requests": f"{_AT}, time real, model text, {_USAGE}, {_AMOUNT}",
    # The requests of each quarter of an hour, since every local midnight is the start of one.
    "history_spend": f"time real, model text, input_tokens real, output_tokens real, {_AMOUNT}",
    "history_incidents": f"{_AT}, turn integer, kind text, found_by text",
    "history_risks": f"{_AT}, turn integer, kind text, found_by text, disclosed integer",
    "history_losses": f"{_AT}, time real, source text, cause text, tokens integer, {_AMOUNT}",
    "history_occurrences": f"""
        {_AT}, kind text, signature text, subject text, cause text, message text, remedies text,
        calls integer, seconds real, {_AMOUNT}
    """,
}
_JSON = {
    "trouble",
    "incidents",
    "incidents_by",
    "incident_cost",
    "remedies",
    "models",
    "branches",
}  # columns
_COLUMNS = {name: [each.split()[0] for each in sql.split(",")] for name, sql in _TABLES.items()}
_OF_RUN = "references runs on delete cascade"
_SCHEMA = {
    **{
        name: f"CREATE TABLE {name} (run integer not null {_OF_RUN}, {columns})"
        for name, columns in _TABLES.items()
    },
    # The index knows a text by its rowid, which `vacuum` changes unless it is the primary key.
    "history_texts": f"""CREATE TABLE history_texts (
        run integer primary key {_OF_RUN}, {_TABLES["history_texts"]}
    )""",
    **{f"{name}_by_run": f"CREATE INDEX {name}_by_run on {name} (run)" for name in _TABLES},
    # The words of a deleted text stay in the index's pages until `purge_index`.
    "history_removals": "CREATE TABLE history_removals (run integer)",
    "history_removal": """CREATE TRIGGER history_removal after delete on history_texts
        begin insert into history_removals values (old.run); end""",
}
_INDEXED = {"asked": 4, "said": 2, "done": 1, "parts": 1}  # columns, with their weights in ranking
# What sqlite-utils adds: the index with its own tables, and the triggers that keep it current.
_INDEX = {
    f"history_texts_{name}"
    for name in ("fts", "fts_config", "fts_data", "fts_docsize", "fts_idx", "ai", "ad", "au")
}
_CURRENT = """
    select run from main.history_basis as basis join runs on runs.key = run
    where version = ? and basis.digest = runs.digest
    and experiments = (select count(*) from experiments where run = runs.key)
    and reviews = (select count(*) from session_reviews where run = runs.key)
    and dismissal = (select coalesce(max(key), 0) from family_dismissals where run = runs.key)
"""
_LOST_ROWS = "select (select total(rows) from main.history_basis)" + "".join(
    f" - (select count(*) from main.{name})" for name in _TABLES
)
_WITH_FAMILIES = """
    with named as (
        select key, family from runs left join sessions on run = key
        where id in (select value from json_each(?))
    )
    select key from named union select run from sessions where family in (select family from named)
"""


class Basis(NamedTuple):
    """What rows were derived from. They are stale once any of it changes."""

    version: str  # of the rules and the prices
    digest: str
    experiments: int  # how many
    reviews: int
    dismissal: int  # `Run.last_dismissal`


class DerivedRows(NamedTuple):
    """All that is derived from one run."""

    basis: Basis
    tables: dict[str, list[Row]]
    is_storable: bool = True


def write_rows(db: Connection, key: int, rows: DerivedRows | None) -> None:
    """Replace a run's rows, within the caller's transaction."""
    if has_schema := _has_schema(db):
        for text in rows.tables["history_texts"] if rows else ():
            _drop_text_within(db, key, text["asked"] + text["said"] + text["done"])
        for table in _TABLES:
            db.execute(f"delete from {table} where run = ?", [key])
    else:
        _drop(db)
    if not rows:
        return
    import sqlite_utils  # slow to load, and reading does without it

    writer = sqlite_utils.Database(db, recursive_triggers=False, execute_plugins=False)
    if not has_schema:
        for statement in _SCHEMA.values():
            db.execute(statement)
        writer.table("history_texts").enable_fts(_INDEXED, create_triggers=True)
    for table, records in _records(key, rows):
        writer.table(table).insert_all([["run", *_COLUMNS[table]], *records])


def drop_repeated_text(db: Connection, old: int, new: int) -> None:
    """Before a run is replaced, so that a session which only grew costs no purge."""
    if _has_schema(db):
        _drop_text_within(db, old, _text(db, new))


def _drop_text_within(db: Connection, key: int, kept: str) -> None:
    if (text := _text(db, key)) and set(text.split("\n")) <= set(kept.split("\n")):
        db.execute("delete from history_texts where run = ?", [key])
        db.execute(
            "delete from history_removals where rowid = (select max(rowid) from history_removals)"
        )


def _text(db: Connection, key: int) -> str:
    query = "select asked || said || done from history_texts where run = ?"
    return next((text or "" for (text,) in db.execute(query, [key])), "")


def has_removed_text(db: Connection) -> bool:
    return _has_schema(db) and any(db.execute("select 1 from history_removals limit 1"))


def purge_index(db: Connection) -> None:
    """Rewrite the index if text has left it. `secure_delete` then wipes its old pages."""
    if has_removed_text(db):
        db.execute("insert into history_texts_fts (history_texts_fts) values ('optimize')")
        db.execute("delete from history_removals")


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
            self.keys = {key for (key,) in self.db.execute(_WITH_FAMILIES, [_json(run_ids)])}
        self._stale = {} if is_current else self._runs()
        with suppress(sqlite3.DatabaseError):
            if (
                self._stale
                and _has_schema(self.db)
                and self.db.execute(_LOST_ROWS).fetchone() == (0,)
            ):
                for (key,) in self.db.execute(_CURRENT, [version]):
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
        try:
            return self._select(shape, query, values, setups)
        except sqlite3.DatabaseError as error:
            if str(error) == _FUNCTION_RAISED and not isinstance(self._raised, sqlite3.Error):
                raise self._raised or KeyboardInterrupt from None  # `define` catches all else
            if not is_damage(error):
                raise
            self._discard()
            return self._select(shape, query, values, setups)

    def _select(
        self,
        shape: type[T],
        query: str,
        values: Mapping[str, Any],
        setups: Iterable[Callable[[], None]],
    ) -> list[T]:
        for setup in setups:
            if setup not in self._done:
                setup()
                self._done.append(setup)
        return self.read(shape, query, values)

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
            for name in _JSON.intersection(names) - {f.name for f in fields if f.type is int}:
                for row in rows:
                    row[name] = msgspec.json.decode(row[name])
            for field in fields:
                if field.name not in names and hasattr(field.type, "__struct_fields__"):
                    for row in rows:
                        row[field.name] = row.copy()
            return msgspec.convert(rows, list[shape], strict=False)  # type: ignore[valid-type]
        except (msgspec.DecodeError, TypeError, UnicodeError):
            raise sqlite3.DatabaseError from None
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
        if len(unranked) < self.db.execute("select count(*) from runs").fetchone()[0]:
            weights = ", ".join(map(str, _INDEXED.values()))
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
                        found = db.execute("select key from runs where id = ?", [run_id]).fetchone()
                        if found and rows and rows.is_storable:
                            write_rows(db, found[0], rows)
                            is_stored = True
            if is_stored:
                with self._database.writing(timeout=0) as db:
                    purge_index(db)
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
                for table, records in _records(key, rows):
                    values = ", ".join("?" for _ in records[0])  # sqlite-utils sees no temp table
                    self.db.executemany(f"insert into fresh_{table} values ({values})", records)

    def _discard(self) -> None:
        """Do without the stored rows, since some are damaged. Newer temporary tables go too."""
        with suppress(StoreError), self._database.writing(timeout=0) as db:
            _drop(db)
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


def _has_schema(db: Connection) -> bool:
    query = "select name, sql from main.sqlite_master where name glob 'history_*'"
    stored = dict(db.execute(query))
    return stored.keys() == _SCHEMA.keys() | _INDEX and stored.items() >= _SCHEMA.items()


def _drop(db: Connection) -> None:
    query = "select name from sqlite_master where type = 'table' and name glob 'history_*'"
    for (table,) in sorted(db.execute(query)):  # the index takes its own tables with it
        db.execute(f'drop table if exists "{table}"')


def _records(key: int, rows: DerivedRows) -> Iterator[tuple[str, list[list[Any]]]]:
    """Each table that has rows, with their values in the order of its columns."""
    basis = rows.basis._asdict() | {"rows": 1 + sum(map(len, rows.tables.values()))}
    for table, own in {"history_basis": [basis], **rows.tables}.items():
        if own:
            yield table, [[key, *(_cell(row, name) for name in _COLUMNS[table])] for row in own]


def _cell(row: Row, name: str) -> Any:
    value = row[name]
    if name in _JSON:
        return msgspec.json.encode(value).decode()
    return float(value) if value and name.endswith("_tokens") else value


def _json(values: Collection[object]) -> str:
    return json.dumps(list(values))
