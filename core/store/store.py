"""The store's operations. Each call opens its own connection, so threads may share it."""

import re
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import copy
from functools import partial
from pathlib import Path
from sqlite3 import Connection

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ..errors import DamagedRunError, StoreError
from ..model import Body, Experiment, Header, Review, Run, SessionInfo, Step
from . import database
from .derived import DerivedRows, DerivedTables
from .records import (
    ID_LENGTH,
    Batch,
    NewRecords,
    Writer,
    decode_steps,
    is_intact,
    known_ids,
    move_to_end,
    stored_records,
)
from .scanned import ScannedSessions, mark_deleted

FILE_NAME = "rundebug.db"


class StoredRun(Struct, frozen=True):
    """What is known of a run without loading it."""

    id: str
    digest: str
    stored_at: float  # when it was first imported or last grew, in seconds since the epoch
    experiments: int
    reviews: int
    identity: str | None  # this and the next three are those of `SessionInfo`
    project_key: str | None
    project: str | None
    title: str | None


class Store:
    def __init__(self, home: Path) -> None:
        self.path = home / FILE_NAME
        self.scanned = ScannedSessions(self.path)
        self._snapshot: Connection | None = None

    @contextmanager
    def snapshot(self) -> Iterator["Store"]:
        """For one thread to read the runs as they are now, whatever others write meanwhile."""
        with self._reading() as db:
            fixed = copy(self)
            fixed._snapshot = db
            yield fixed

    @contextmanager
    def derived(
        self,
        version: str,
        derive: Callable[["Store", str], DerivedRows | None],
        run_ids: Collection[str] | None = None,
    ) -> Iterator[DerivedTables]:
        """A snapshot of the derived tables, brought up to date. `derive` reads from a snapshot."""
        for may_store in (True, False):
            with self.snapshot() as fixed, fixed._reading() as db:
                tables = DerivedTables(self.path, db, version, partial(derive, fixed), run_ids)
                if not (may_store and tables.store_stale()):
                    tables.overlay_stale()
                    yield tables
                    return

    def _reading(self) -> AbstractContextManager[Connection]:
        return nullcontext(self._snapshot) if self._snapshot else database.reading(self.path)

    def imported(self, fingerprint: str) -> list[str]:
        """The runs of an input that is already stored. Asking makes them the most recent."""
        with self._reading() as db:
            ids = known_ids(db, fingerprint)
            if not ids or ids[-1] == _last(db):
                return ids
        with self.importing(fingerprint) as batch:
            return batch.known

    def fingerprints(self) -> set[str]:
        """Those of the inputs that are stored whole."""
        with self._reading() as db:
            rows = db.execute("""
                select fingerprint from runs where fingerprint is not null
                group by fingerprint having count(*) = max(siblings)
            """)
            return {fingerprint for (fingerprint,) in rows}

    def add(self, fingerprint: str | None, runs: Iterable[NewRecords]) -> list[str]:
        with self.importing(fingerprint) as batch:
            # Another process may have stored it meanwhile.
            return batch.known or [batch.add(run) for run in runs]

    @contextmanager
    def importing(self, fingerprint: str | None) -> Iterator[Batch]:
        """One transaction: the runs of an input are stored whole or not at all."""
        with database.writing(self.path) as db:
            batch = Batch(db, fingerprint)
            yield batch
            batch.close()

    def append(
        self,
        run_id: str | None,
        steps: Iterable[Step],
        header: Header,
        provisional: Iterable[Step] = (),
        session: SessionInfo | None = None,
    ) -> str:
        """Add steps to a run that is still going, or begin one. It keeps its first id.

        `provisional` steps, such as a call in flight, stand only until the next append.
        """
        with database.writing(self.path) as db:
            batch = Batch(db, None)
            writer = batch.new_run() if run_id is None else Writer(db, _key(db, run_id))
            writer.add(steps)
            if session:
                writer.describe(session)
            run_id = writer.finish(header, provisional)
            batch.close()
            return run_id

    def make_last(self, run_id: str) -> None:
        if self.resolve("last") != run_id:
            with database.writing(self.path) as db:
                move_to_end(db, _key(db, run_id))

    def add_experiment(self, run_id: str, experiment: Experiment) -> None:
        with database.writing(self.path) as db:
            record = msgspec.json.encode(experiment).decode()
            db.execute("insert into experiments values (null, ?, ?)", [_key(db, run_id), record])

    def add_review(self, run_id: str, review: Review) -> None:
        with database.writing(self.path) as db:
            record = msgspec.json.encode(review).decode()
            db.execute("insert into reviews values (null, ?, ?)", [_key(db, run_id), record])

    def delete(self, run_ids: Sequence[str]) -> None:
        """Leave nothing of these runs but their ids, the time and the digests of their sessions."""
        if not run_ids:
            return
        with database.writing(self.path) as db:
            for run_id in run_ids:
                key = _key(db, run_id)
                mark_deleted(db, key, run_id)
                db.execute("delete from runs where key = ?", [key])
                db.execute("replace into tombstones values (?, ?)", [run_id, time.time()])
        try:
            database.scrub(self.path)
        except StoreError as error:
            raise StoreError(
                f"Deleted, but pieces may stay until the next delete. {error}"
            ) from None

    def entries(self) -> list[StoredRun]:
        """Every run, the most recently imported last."""
        with self._reading() as db:
            query = """
                select id, digest, stored_at, identity, project_key, project, title,
                       (select count(*) from reviews where run = runs.key) as reviews,
                       (select count(*) from experiments where run = runs.key) as experiments
                from runs left join sessions on sessions.run = runs.key order by recency
            """
            try:
                rows = database.named_rows(db, query, [])
                return msgspec.convert(list(rows), list[StoredRun])
            except msgspec.ValidationError:
                raise sqlite3.DatabaseError from None

    def same_project(self, run_id: str) -> list[str]:
        """The runs of the other sessions in a run's project."""
        query = """
            select id from runs join sessions as other on other.run = key
            join sessions as own on own.run = ? and own.project_key = other.project_key
            where key != own.run and (own.identity is null or other.identity is not own.identity)
        """
        with self._reading() as db:
            return [other for (other,) in db.execute(query, [_key(db, run_id)])]

    def ids(self) -> list[str]:
        return [entry.id for entry in self.entries()]

    def size(self) -> int:
        return database.size(self.path)

    def resolve(self, ref: str) -> str:
        """The id that an id, a unique prefix or `last` stands for."""
        with self._reading() as db:
            if ref == "last":
                if last := _last(db):
                    return last
                raise StoreError("No run is stored yet. Import a trace first, or use `scan`.")
            ids = _starting_with(db, "runs", ref)
            if len(ids) > 1:
                raise StoreError(f"{len(ids)} runs start with {ref}. Give more of the id.")
            if not ids:
                raise _not_found(db, ref)
            return ids[0]

    def load(self, run_id: str, text: bool = False) -> Run:
        """A run. Only with `text` do its steps have their bodies."""
        with self._reading() as db:
            key = _key(db, run_id)
            try:
                return _load(db, key, text)
            except (msgspec.DecodeError, ValueError, sqlite3.DatabaseError) as error:
                if isinstance(error, sqlite3.Error) and not database.is_damage(error):
                    raise
                raise DamagedRunError(run_id) from None

    def verify(self) -> list[str]:
        """The runs that no longer match their digests."""
        with self._reading() as db:
            rows = db.execute("select key, id from runs order by recency").fetchall()
            altered = [run_id for key, run_id in rows if not is_intact(db, key)]
            if not altered and db.execute("pragma integrity_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError
            return altered


def _last(db: Connection) -> str | None:
    row = db.execute("select id from runs order by recency desc limit 1").fetchone()
    return row[0] if row else None


def _is_prefix(ref: str) -> bool:
    return bool(re.fullmatch(f"[0-9a-f]{{1,{ID_LENGTH}}}", ref))


def _starting_with(db: Connection, table: str, ref: str) -> list[str]:
    if not _is_prefix(ref):
        return []
    return [id_ for (id_,) in db.execute(f"select id from {table} where id glob ?", [f"{ref}*"])]


def _not_found(db: Connection, ref: str) -> StoreError:
    if deleted := _starting_with(db, "tombstones", ref):
        return StoreError(f"Run {deleted[0]} was deleted. Import its trace again to get it back.")
    named = f"the id {ref}" if _is_prefix(ref) else "that id"  # anything else may be private
    return StoreError(f"No stored run has {named}.")


def _key(db: Connection, run_id: str) -> int:
    row = db.execute("select key from runs where id = ?", [run_id]).fetchone()
    if row is None:
        raise _not_found(db, run_id)
    if not isinstance(row[0], int):  # a damaged index
        raise sqlite3.DatabaseError
    return row[0]


def _load(db: Connection, key: int, text: bool) -> Run:
    run_id, digest, count = db.execute(
        "select id, digest, steps from runs where key = ?", [key]
    ).fetchone()
    header = msgspec.json.decode(b"".join(stored_records(db, "headers", key)), type=Header)
    steps, gaps = decode_steps(stored_records(db, "steps", key, "number"))
    if len(steps) != count or any(step.number != at for at, step in enumerate(steps, 1)):
        raise ValueError("Steps are missing.")
    if text:
        query = "select number, cast(record as blob) from bodies where run = ?"
        rows = db.execute(query, [key])
        bodies = {number: msgspec.json.decode(record, type=Body) for number, record in rows}
        steps = [replace(step, body=bodies.get(step.number)) for step in steps]
    experiments = tuple(
        msgspec.json.decode(record, type=Experiment)
        for record in stored_records(db, "experiments", key)
    )
    reviews = tuple(
        msgspec.json.decode(each, type=Review) for each in stored_records(db, "reviews", key)
    )
    described = next(database.named_rows(db, "select * from sessions where run = ?", [key]), {})
    session = msgspec.convert(described, SessionInfo)
    header = replace(header, gaps=header.gaps + gaps)
    altered = not is_intact(db, key)
    return Run(run_id, digest, header, tuple(steps), experiments, session, reviews, altered=altered)
