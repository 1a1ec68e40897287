"""Runs written straight to a store, with no trace behind them."""

import sqlite3
from contextlib import closing

from rundebug.core.model import (
    FACTS_VERSION,
    Body,
    Facts,
    Header,
    Keep,
    Kind,
    Place,
    SessionInfo,
    Step,
)
from rundebug.core.normalize import line_hash, lines_of
from rundebug.core.store import FromCapture, FromFile, NewRecords, encode_step
from rundebug.core.store.lines import line_digester

HEADER = Header("v1", Keep.FULL, FACTS_VERSION)


def said(number, text):
    quotes = {"says": text[:80]}
    return Step(number, Kind.REPLY, Place(number), Facts(), quotes=quotes, body=Body(text=text))


def steps_of(*texts):
    return [said(number, text) for number, text in enumerate(texts, 1)]


def put(store, fingerprint, *runs):
    """Imports one input the way the workbench does. Each run is an iterable of steps."""
    records = (NewRecords(map(encode_step, each), lambda: (HEADER, SessionInfo())) for each in runs)
    return store.save(FromFile(fingerprint), records)


def append(store, run_id, steps, header=HEADER, provisional=()):
    """Begins a run or adds to it, the way capture does."""
    rest = header, SessionInfo()
    run = NewRecords(map(encode_step, steps), lambda: rest, None, map(encode_step, provisional))
    return store.save(FromCapture(run_id), [run])[0]


def add_experiment(store, run_id, experiment):
    store.add_to(store.load(run_id), experiment)


def tamper(store, sql):
    with closing(sqlite3.connect(store.path)) as connection:
        connection.executescript(sql)


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def rows(store):
    """All that a store holds, but for the times at which it was written."""
    with closing(sqlite3.connect(store.path)) as db:
        tables = ("headers", "steps", "bodies", "sessions", "history_runs", "scanned")
        held = {table: db.execute(f"select * from {table}").fetchall() for table in tables}
        runs = "select key, id, digest, recency, fingerprint, position, siblings from runs"
        return held | {"runs": db.execute(runs).fetchall()}


def changes_of(store, line):
    """Each stored digest of a line: its step's key, its path, whether added, and its place."""
    query = """
        select step, path, added, changed_lines.position
        from changed_lines join changes on key = change where digest = ? order by key
    """
    with store.database.reading() as db:
        return db.execute(query, [line_digester(db)(line_hash(*lines_of(line)))]).fetchall()
