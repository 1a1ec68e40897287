"""The store's operations. Threads may share it."""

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
from ..model import Experiment, Gap, Review, Risk, Run, Turn
from . import additions, database, records, saving
from .database import column_of, require_sound_pages
from .derived import DerivedRows, has_removed_text, purge_index, write_rows
from .derived_reader import DerivedTables
from .lines import StoredLines
from .records import ID_LENGTH, NewRecords
from .scanned import ScannedSessions, mark_deleted
from .upgrade import upgrade_runs

FILE_NAME = "rundebug.db"


class StoredRun(Struct, frozen=True):
    """What is known of a run without loading it."""

    id: str
    digest: str
    stored_at: float  # when it was first imported or last grew, in seconds since the epoch
    active_at: float  # when it was last imported or, if a scan found it, last worked in


class Store:
    def __init__(self, home: Path, upgraded: Callable[[Run], Run] = lambda run: run) -> None:
        """`upgraded` is applied once to each run that an older version stored."""
        self.path = home / FILE_NAME
        self.database = database.Database(self.path, partial(upgrade_runs, upgraded=upgraded))
        self.scanned = ScannedSessions(self.database)
        self._snapshot: Connection | None = None
        self._current_at: tuple[str, object] | None = None  # a version, and a state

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
        state: object = None,
    ) -> Iterator[DerivedTables]:
        """A snapshot of the derived tables, brought up to date. `derive` reads from a snapshot.

        A `state` changes whenever the store does. While it stays, current runs are checked once.
        """
        is_current = state is not None and self._current_at == (version, state)
        for may_store in (True, False):
            with self.snapshot() as fixed, fixed._reading() as db:
                own = partial(derive, fixed)
                tables = DerivedTables(self.database, db, version, own, run_ids, is_current)
                self._current_at = None if tables.has_stale else (version, state)
                if not (may_store and tables.store_stale()):
                    tables.overlay_stale()
                    yield tables
                    return

    @contextmanager
    def lines(self, project_key: str, project: str) -> Iterator[StoredLines]:
        with self._reading() as db:
            yield StoredLines(db, project_key, project)

    def project_keys(self) -> set[str]:
        with self._reading() as db:
            return set(column_of(db, "select distinct project_key from sessions"))

    def _reading(self) -> AbstractContextManager[Connection]:
        return nullcontext(self._snapshot) if self._snapshot else self.database.reading()

    def imported(self, fingerprint: str) -> list[str]:
        """The runs of an input that is already stored. Asking makes them the most recent."""
        with self._reading() as db:
            ids = [saving.id_of(db, key) for key in saving.intact_runs(db, fingerprint)]
            if not ids or ids[-1] == saving.last_id(db):
                return ids
        return self.save(saving.FromFile(fingerprint), ())

    def fingerprints(self) -> set[str]:
        """Those of the inputs that are stored whole."""
        query = """
            select fingerprint from runs where fingerprint is not null
            group by fingerprint having count(*) = max(siblings)
        """
        with self._reading() as db:
            return set(column_of(db, query))

    def save(self, origin: saving.Origin, runs: Iterable[NewRecords]) -> list[str]:
        """One transaction: the runs of an input are stored whole or not at all."""
        with self.database.writing() as db:
            if isinstance(origin, saving.FromCapture) and origin.run_id:
                _key(db, origin.run_id)  # it may have been deleted
            return saving.save(db, origin, runs)

    def purge_index(self) -> None:
        """Call it once after saving runs that may have lost text, since it rewrites the index."""
        with self._reading() as db:
            if not has_removed_text(db):
                return
        with self.database.writing() as db:
            purge_index(db)

    def make_last(self, run_id: str) -> None:
        if self.resolve("last") != run_id:
            with self.database.writing() as db:
                saving.make_last(db, _key(db, run_id))

    def add_to(self, run: Run, addition: Review | Experiment) -> None:
        """Its step numbers are those of `run`, which may have grown in the store since."""
        with self.database.writing() as db:
            additions.add(db, _key(db, run.id), run, addition)

    def dismiss(self, run: Run, turn: Turn, undo: bool = False) -> None:
        """Note that a turn was no incident, or take that back."""
        steps = [step for step in turn.own if step.dismissed] or (turn.prompts or turn.own)[:1]
        with self.database.writing() as db:
            additions.dismiss(db, _key(db, run.id), run, [s.number for s in steps], None, undo)

    def dismiss_risk(self, run: Run, risk: Risk, undo: bool = False) -> None:
        steps = [citation.step for citation in risk.evidence]
        with self.database.writing() as db:
            additions.dismiss(db, _key(db, run.id), run, steps, risk.kind, undo)

    def delete(self, run_ids: Sequence[str]) -> None:
        """Leave nothing of these runs but their ids, the time and the digests of their sessions."""
        if not run_ids:
            return
        with self.database.writing() as db:
            for key in [_key(db, run_id) for run_id in run_ids]:
                _delete(db, key)
            purge_index(db)
        try:
            database.scrub(self.path)
        except StoreError as error:
            raise StoreError(
                f"Deleted, but pieces may stay until the next delete. {error}"
            ) from None

    def entries(self) -> list[StoredRun]:
        """Every run, the most recently imported last."""
        with self._reading() as db:
            query = "select id, digest, stored_at, active_at from runs order by recency"
            try:
                rows = database.named_rows(db, query)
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
            return column_of(db, query, _key(db, run_id))

    def ids(self) -> list[str]:
        return [entry.id for entry in self.entries()]

    def size(self) -> int:
        return database.size(self.path)

    def resolve(self, ref: str) -> str:
        """The id that an id, a unique prefix or `last` stands for."""
        with self._reading() as db:
            return _resolved(db, ref)

    def load(self, ref: str, text: bool = False) -> Run:
        """A run. Only with `text` do its steps have their bodies."""
        with self._reading() as db:
            key = _key(db, run_id := _resolved(db, ref))
            if not (run := records.read(db, key, text)):
                raise DamagedRunError(run_id)
            query = "select id from runs where earlier_state_of = ? order by key"
            earlier = column_of(db, query, key)
            return replace(
                additions.with_dismissals(db, key, additions.with_all(db, key, run)),
                header=replace(run.header, gaps=(*run.header.gaps, *map(_removed_steps, earlier))),
                altered=run.altered or not additions.are_readable(db, key),
            )

    def messages(self, run_id: str) -> dict[int, str]:
        """By step, what was said in it, where all text is kept."""
        query = """
            select number, json_extract(record, '$.text') from bodies
            where run = ? and iif(json_valid(record), json_type(record, '$.text'), '') = 'text'
        """
        with self._reading() as db:
            return dict(db.execute(query, [_key(db, run_id)]))

    def verify(self) -> list[str]:
        """The runs that no longer match their digests."""
        with self._reading() as db:
            rows = db.execute("select key, id from runs order by recency").fetchall()
            altered = [run_id for key, run_id in rows if not saving.is_intact(db, key)]
            if not altered:
                require_sound_pages(db)
            return altered


def _removed_steps(earlier: str) -> Gap:
    return Gap(
        "removed_steps",
        f"Some steps are no longer in the session's files. Run {earlier} keeps them.",
        f"Open run {earlier}.",
    )


def _delete(db: Connection, key: int) -> None:
    """A session's earlier states go with its run, and so does what its reviews led to."""
    query = "select key, id from runs where key = ?1 or earlier_state_of = ?1 order by key"
    for each, run_id in db.execute(query, [key]).fetchall():
        additions.drop_derived(db, each)
        if each == key:
            additions.hand_on_reviews(db, key)
        mark_deleted(db, each, run_id)
        write_rows(db, each, None)
        db.execute("delete from runs where key = ?", [each])
        db.execute("replace into tombstones values (?, ?)", [run_id, time.time()])


def _is_prefix(ref: str) -> bool:
    return bool(re.fullmatch(f"[0-9a-f]{{1,{ID_LENGTH}}}", ref))


def _starting_with(db: Connection, table: str, ref: str) -> list[str]:
    if not _is_prefix(ref):
        return []
    return column_of(db, f"select id from {table} where id glob ?", f"{ref}*")


def _not_found(db: Connection, ref: str) -> StoreError:
    if deleted := _starting_with(db, "tombstones", ref):
        return StoreError(f"Run {deleted[0]} was deleted. Import its trace again to get it back.")
    named = f"the id {ref}" if _is_prefix(ref) else "that id"  # anything else may be private
    return StoreError(f"No stored run has {named}.")


def _resolved(db: Connection, ref: str) -> str:
    if ref == "last":
        if last := saving.last_id(db):
            return last
        raise StoreError("No run is stored yet. Import a trace first, or use `scan`.")
    ids = _starting_with(db, "runs", ref)
    if len(ids) > 1:
        raise StoreError(f"{len(ids)} runs start with {ref}. Give more of the id.")
    if not ids:
        raise _not_found(db, ref)
    return ids[0]


def _key(db: Connection, run_id: str) -> int:
    if (key := saving.key_of(db, run_id)) is None:
        raise _not_found(db, run_id)
    if not isinstance(key, int):  # a damaged index
        raise sqlite3.DatabaseError
    return key
