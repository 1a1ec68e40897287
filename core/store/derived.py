"""The tables that are derived from the stored runs, for the views across runs.

They are in no migration: where they are missing, stale or damaged, they are made again.
"""

from collections.abc import Iterator
from sqlite3 import Connection
from typing import Any, NamedTuple

import msgspec

from .database import value_of

Row = dict[str, Any]

QUARTER = 900  # seconds; see `history_spend`

_AMOUNT = "cost_usd real, cost_estimated integer, lower_bound integer"
# Counts of tokens are real, so that no sum overflows.
_USAGE = "input_tokens real, output_tokens real, cache_read_tokens real, cache_write_tokens real"
_WORK = "started_at real, ended_at real, steps integer, tool_calls integer, tool_errors integer"
_AT = "key integer, step integer"  # a key is equal for the same thing in another run of a family
# Each table also has `run`, the key of the run that its rows are derived from.
TABLES = {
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
JSON_COLUMNS = {
    "trouble",
    "incidents",
    "incidents_by",
    "incident_cost",
    "remedies",
    "models",
    "branches",
}
_COLUMNS = {name: [each.split()[0] for each in sql.split(",")] for name, sql in TABLES.items()}
_OF_RUN = "references runs on delete cascade"
_SCHEMA = {
    **{
        name: f"CREATE TABLE {name} (run integer not null {_OF_RUN}, {columns})"
        for name, columns in TABLES.items()
    },
    # The index knows a text by its rowid, which `vacuum` changes unless it is the primary key.
    "history_texts": f"""CREATE TABLE history_texts (
        run integer primary key {_OF_RUN}, {TABLES["history_texts"]}
    )""",
    **{f"{name}_by_run": f"CREATE INDEX {name}_by_run on {name} (run)" for name in TABLES},
    # The words of a deleted text stay in the index's pages until `purge_index`.
    "history_removals": "CREATE TABLE history_removals (run integer)",
    "history_removal": """CREATE TRIGGER history_removal after delete on history_texts
        begin insert into history_removals values (old.run); end""",
}
INDEXED = {"asked": 4, "said": 2, "done": 1, "parts": 1}  # columns, with their weights in ranking
# What sqlite-utils adds: the index with its own tables, and the triggers that keep it current.
_INDEX = {
    f"history_texts_{name}"
    for name in ("fts", "fts_config", "fts_data", "fts_docsize", "fts_idx", "ai", "ad", "au")
}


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
    if exists := has_schema(db):
        for text in rows.tables["history_texts"] if rows else ():
            _drop_text_within(db, key, text["asked"] + text["said"] + text["done"])
        for table in TABLES:
            db.execute(f"delete from {table} where run = ?", [key])
    else:
        drop_tables(db)
    if not rows:
        return
    import sqlite_utils  # slow to load, and reading does without it

    writer = sqlite_utils.Database(db, recursive_triggers=False, execute_plugins=False)
    if not exists:
        for statement in _SCHEMA.values():
            db.execute(statement)
        writer.table("history_texts").enable_fts(INDEXED, create_triggers=True)
    for table, records in table_values(key, rows):
        writer.table(table).insert_all([["run", *_COLUMNS[table]], *records])


def drop_repeated_text(db: Connection, old: int, new: int) -> None:
    """Before a run is replaced, so that a session which only grew costs no purge."""
    if has_schema(db):
        _drop_text_within(db, old, _text(db, new))


def _drop_text_within(db: Connection, key: int, kept: str) -> None:
    if (text := _text(db, key)) and set(text.split("\n")) <= set(kept.split("\n")):
        db.execute("delete from history_texts where run = ?", [key])
        db.execute(
            "delete from history_removals where rowid = (select max(rowid) from history_removals)"
        )


def _text(db: Connection, key: int) -> str:
    return value_of(db, "select asked || said || done from history_texts where run = ?", key) or ""


def has_removed_text(db: Connection) -> bool:
    return has_schema(db) and any(db.execute("select 1 from history_removals limit 1"))


def purge_index(db: Connection) -> None:
    """Rewrite the index if text has left it. `secure_delete` then wipes its old pages."""
    if has_removed_text(db):
        db.execute("insert into history_texts_fts (history_texts_fts) values ('optimize')")
        db.execute("delete from history_removals")


def has_schema(db: Connection) -> bool:
    query = "select name, sql from main.sqlite_master where name glob 'history_*'"
    stored = dict(db.execute(query))
    return stored.keys() == _SCHEMA.keys() | _INDEX and stored.items() >= _SCHEMA.items()


def drop_tables(db: Connection) -> None:
    query = "select name from sqlite_master where type = 'table' and name glob 'history_*'"
    for (table,) in sorted(db.execute(query)):  # the index takes its own tables with it
        db.execute(f'drop table if exists "{table}"')


def table_values(key: int, rows: DerivedRows) -> Iterator[tuple[str, list[list[Any]]]]:
    """Each table that has rows, with their values in the order of its columns."""
    basis = rows.basis._asdict() | {"rows": 1 + sum(map(len, rows.tables.values()))}
    for table, own in {"history_basis": [basis], **rows.tables}.items():
        if own:
            yield table, [[key, *(_cell(row, name) for name in _COLUMNS[table])] for row in own]


def _cell(row: Row, name: str) -> Any:
    value = row[name]
    if name in JSON_COLUMNS:
        return msgspec.json.encode(value).decode()
    return float(value) if value and name.endswith("_tokens") else value
