"""The digests of the lines that edits added and removed: how they are written and found."""

import json
import sqlite3
import struct
from collections.abc import Callable, Iterable
from hashlib import blake2s
from sqlite3 import Connection
from typing import NamedTuple, cast

from ..model import LineHashes, Redacted, SessionInfo
from ..normalize import LINE_HASH_SIZE, line_hash
from ..relative_paths import project_path
from .database import column_of, value_of

LINE_DIGEST_SIZE = 6  # bytes
FIRST_FACTS_WITH_LINES = 3

# Of runs that hold the same edit, a session's own comes before an import or an earlier state.
_RUNS = """
    select runs.key, id, coalesce(family, id), folder, coalesce(subfolders, 0),
        coalesce(active_at, stored_at), project_key is not null
    from runs left join sessions on run = key
    where project_key is null or project_key = :key or project = :name
    order by earlier_state_of is not null,
        key not in (select run from scanned where run is not null), steps desc, key
"""
_EACH = "(select value from json_each(?))"


class Change(NamedTuple):
    """What one stored step did to one file."""

    key: int
    run_id: str
    step: str  # its key
    position: int  # among the changes in the step's facts
    path: str  # from the project's root, if it lies there
    time: float | None
    overwrites: bool  # it replaced a whole file whose lines the run had not shown


class ChangedLine(NamedTuple):
    change: Change
    is_added: bool
    position: int
    digest: int


class _Run(NamedTuple):
    rank: int
    id: str
    family: str
    folder: Redacted | None
    subfolders: int
    active_at: float
    has_project: bool


def write_lines(db: Connection, run: int, changes: Iterable[LineHashes]) -> None:
    """Keyed here, within the transaction, so the secret never leaves the store for a worker."""
    digest = line_digester(db)
    for each in changes:
        change = db.execute(
            "replace into changes (run, step, position, path, time, overwrites)"
            " values (?, ?, ?, ?, ?, ?)",
            [run, each.step, each.change, each.path, each.time, each.overwrites],
        ).lastrowid
        rows = (
            (change, is_added, position, digest(line))
            for is_added, hashes in enumerate((each.removed, each.added))
            for position, (line,) in enumerate(struct.iter_unpack(f"{LINE_HASH_SIZE}s", hashes))
            if any(line)
        )
        db.executemany("insert into changed_lines values (?, ?, ?, ?)", rows)


def secret_of(db: Connection) -> bytes | None:
    return cast(bytes | None, value_of(db, "select cast(key as blob) from secret"))


def line_digester(db: Connection) -> Callable[[bytes], int]:
    """From a `line_hash` to the digest that this store has for it."""
    if not (secret := secret_of(db)):
        raise sqlite3.DatabaseError
    keyed = blake2s(key=secret[:32], digest_size=LINE_DIGEST_SIZE)

    def digest(line_hash: bytes) -> int:
        own = keyed.copy()
        own.update(line_hash)
        return int.from_bytes(own.digest(), signed=True)

    return digest


class StoredLines:
    """Those of one project's runs, and of the runs that name no project.

    A project is known by its key or its name, so that it keeps its runs when its folder moves.
    """

    def __init__(self, db: Connection, key: str, name: str) -> None:
        self._db, self._digester = db, line_digester(db)
        runs = db.execute(_RUNS, {"key": key, "name": name})
        self._runs = {run: _Run(rank, *rest) for rank, (run, *rest) in enumerate(runs)}

    @property
    def run_ids(self) -> list[str]:
        return [run.id for run in self._runs.values()]

    def active_since(self, time: float) -> list[str]:
        """The project's runs that may have gone on after a time."""
        return [run.id for run in self._runs.values() if run.has_project and run.active_at >= time]

    def digest(self, line: str) -> int:
        """For one of the `lines_of` a cleaned text."""
        return self._digester(line_hash(line))

    def of_files(self, names: Iterable[str]) -> list[ChangedLine]:
        """All lines of the changes to files with one of these base names."""
        query = """
            select distinct changes.key from json_each(?) cross join changes
            where substr('/' || changes.path, -length(value) - 1) = '/' || value
        """
        keys = column_of(self._db, query, json.dumps(list(names)))
        return self._lines(f"change in {_EACH}", keys)

    def added(self, digests: Iterable[int]) -> list[ChangedLine]:
        """Where these lines were added, in any file."""
        return self._lines(f"digest in {_EACH} and +added", list(digests))

    def unsearchable(self, since: float) -> int:
        """How many sessions have no digests because of how or when they were stored."""
        query = f"""
            select run, json_extract(record, '$.facts_version') < {FIRST_FACTS_WITH_LINES}
                or json_extract(record, '$.keep') = 'metadata'
            from headers where run in {_EACH} and run not in (select run from changes)
            and json_valid(record)
        """
        recent = [key for key, run in self._runs.items() if run.active_at >= since]
        found = self._db.execute(query, [json.dumps(recent)])
        lacking = {run for run, lacks in found if lacks}
        searched = {each.family for run, each in self._runs.items() if run not in lacking}
        return len({self._runs[run].family for run in lacking} - searched)

    def _lines(self, condition: str, values: list[int]) -> list[ChangedLine]:
        query = f"select change, added, position, digest from changed_lines where {condition}"
        rows = self._db.execute(query, [json.dumps(values)]).fetchall()
        changes = self._changes({row[0] for row in rows})
        return [ChangedLine(changes[key], *rest) for key, *rest in rows if key in changes]

    def _changes(self, keys: set[int]) -> dict[int, Change]:
        """Each edit once, however many runs of its session's family hold it."""
        columns = "run, key, step, position, path, time, overwrites"
        query = f"select {columns} from changes where key in {_EACH}"
        rows = self._db.execute(query, [json.dumps(list(keys))])
        own = sorted((self._runs[run], row) for run, *row in rows if run in self._runs)
        found: dict[object, Change] = {}
        for run, (key, step, position, path, *rest) in own:
            path = project_path(path, SessionInfo(folder=run.folder, subfolders=run.subfolders))
            change = Change(key, run.id, step, position, path, *rest)
            found.setdefault((run.family, step, position), change)
        return {change.key: change for change in found.values()}
