"""Opens the database with owner-only permissions, waits for locks, and reports errors."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from ..errors import StoreError
from ..filesystem import make_file
from .migrations import SCHEMA_VERSION, statements_after

APPLICATION_ID = int.from_bytes(b"rdbg")
LOCK_TIMEOUT = 600.0  # seconds to wait for another writer, which may be importing gigabytes

_DAMAGED = "is damaged. Move it away and import the traces again, or restore a copy"
_FAULTS = {
    sqlite3.SQLITE_BUSY: "is kept busy by another process. Try again when that has finished",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check the permissions of it and its folder",
    sqlite3.SQLITE_FULL: "cannot be written because the disk is full",
    sqlite3.SQLITE_IOERR: "cannot be read or written. The disk may be full or failing",
    sqlite3.SQLITE_NOMEM: "cannot be used because memory ran out",
    sqlite3.SQLITE_PERM: "cannot be used because permission is denied",
    sqlite3.SQLITE_READONLY: "cannot be used because it or its folder is read-only",
    sqlite3.SQLITE_TOOBIG: "cannot hold a step this large. Import with a lower --keep",
}

# Closing a file drops this process's locks on it, so no thread may connect while one makes it.
_opening = threading.Lock()


class Database:
    """Each use opens its own connection, so threads may share it.

    `upgrade_runs` is called once for an older store, after its tables have been migrated.
    """

    def __init__(self, path: Path, upgrade_runs: Callable[[Connection], None]) -> None:
        self.path, self._upgrade_runs = path, upgrade_runs
        self._migrated: Connection | None = None
        self._sound_schema: str | None = None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent view. Where there is no store it is empty, and nothing is created."""
        with _as_store_errors(self.path), ExitStack() as stack:
            db = stack.enter_context(_connected(self.path)) if _exists(self.path) else None
            if not (db and _version(db, self.path)):
                db = stack.enter_context(_empty())
            elif not self._try_to_migrate(db):
                db = stack.enter_context(self._in_memory(db))
            db.execute("begin")
            yield db

    @contextmanager
    def writing(self, timeout: float = LOCK_TIMEOUT) -> Iterator[Connection]:
        """One transaction, which holds the write lock from its start."""
        try:
            with _opening:
                make_file(self.path)
        except OSError as error:
            raise StoreError(f"Cannot create the store {self.path}: {error.strerror}.") from None
        with _as_store_errors(self.path), _connected(self.path) as db:
            self._migrate(db, timeout)
            _retry_while_busy(db, "begin immediate", timeout)
            yield db
            db.commit()  # after a fault, closing rolls back instead

    def _migrate(self, db: Connection, timeout: float) -> None:
        if _version(db, self.path) == SCHEMA_VERSION:
            # A damaged schema can still be valid SQL.
            schema = "".join(sql or "" for (sql,) in db.execute("select sql from sqlite_master"))
            is_sound = schema == self._sound_schema or _columns(db) >= _expected_columns()
            if not (schema.isascii() and is_sound):
                raise sqlite3.DatabaseError
            self._sound_schema = schema
            return
        _retry_while_busy(db, "pragma journal_mode = wal", timeout)  # readers then never wait
        _retry_while_busy(db, "begin immediate", timeout)
        version = _version(db, self.path)  # another process may have got the lock first
        for statement in statements_after(version):
            db.execute(statement)
        if 0 < version < SCHEMA_VERSION:
            self._upgrade_runs(db)
        db.execute(f"pragma application_id = {APPLICATION_ID}")
        db.execute(f"pragma user_version = {SCHEMA_VERSION}")
        db.commit()

    def _try_to_migrate(self, db: Connection) -> bool:
        try:
            self._migrate(db, LOCK_TIMEOUT)
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_READONLY:
                raise
            db.rollback()
            return False
        return True

    def _in_memory(self, older: Connection) -> closing[Connection]:
        """An older store that is read-only is migrated in a copy, of which each use gets one."""
        if not self._migrated:
            migrated = _copy(older)
            self._migrate(migrated, 0)
            self._migrated = migrated
        return closing(_copy(self._migrated))


def _copy(source: Connection) -> Connection:
    db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    source.backup(db)
    return _configured(db)


def column_of(db: Connection, query: str, *values: object) -> list[Any]:
    """The values of a query for one column."""
    return [value for (value,) in db.execute(query, values)]


def value_of(db: Connection, query: str, *values: object) -> Any:
    """The first of them, or None."""
    return next((value for (value,) in db.execute(query, values)), None)


def named_rows(db: Connection, query: str, *values: object) -> Iterator[dict[str, Any]]:
    cursor = db.execute(query, values)
    names = [column[0] for column in cursor.description]
    return (dict(zip(names, row, strict=True)) for row in cursor)


def scrub(path: Path) -> None:
    """Rewrite the database without its free space and empty its journal."""
    with _as_store_errors(path), _connected(path) as db:
        _retry_while_busy(db, "vacuum", LOCK_TIMEOUT)
        deadline = time.monotonic() + LOCK_TIMEOUT
        while db.execute("pragma wal_checkpoint(truncate)").fetchone()[0]:
            if time.monotonic() > deadline:
                raise StoreError(f"The store {path} {_FAULTS[sqlite3.SQLITE_BUSY]}.")
            time.sleep(0.01)


def size(path: Path) -> int:
    """Bytes on disk, with the journal."""
    return _size(path) + _size(_journal(path))


def require_sound_pages(db: Connection) -> None:
    """It reads the whole file."""
    if value_of(db, "pragma integrity_check(1)") != "ok":
        raise sqlite3.DatabaseError


def is_damage(error: sqlite3.Error) -> bool:
    """Whether what is stored is at fault, and not the machine."""
    return _code(error) not in _FAULTS


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
    except OSError as error:
        raise StoreError(f"Cannot open the store {path}: {error.strerror}.") from None


def _exists(path: Path) -> bool:
    return _size(path) > 0


def _journal(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


@contextmanager
def _as_store_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        # SQLite's own message can quote what is stored.
        raise StoreError(f"The store {path} {_FAULTS.get(_code(error), _DAMAGED)}.") from None


def _code(error: sqlite3.Error) -> int:
    """SQLite's primary result code, or 0 for an error that Python's driver raised."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


@contextmanager
def _connected(path: Path) -> Iterator[Connection]:
    is_writable = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    if is_writable:
        _unblock_journal(path)
    if _exists(_journal(path)):
        # Closing a writable connection checkpoints the journal, so check the version read-only.
        with _connect(path, "ro") as probe:
            _version(probe, path)
    # A reader would create a journal, which it cannot remove. Without one, nobody is writing.
    mode = "rw" if is_writable or _journal(path).exists() else "ro&immutable=1"
    with _connect(path, mode) as db:
        db.execute("pragma foreign_keys = on")
        db.execute("pragma secure_delete = on")
        yield db


def _unblock_journal(path: Path) -> None:
    """These files get the store's mode, so those made while it was read-only block every write."""
    for file in (_journal(path), path.with_name(f"{path.name}-shm")):
        if not os.access(file, os.W_OK):
            with suppress(OSError):
                file.chmod(0o600)


def _connect(path: Path, mode: str) -> closing[Connection]:
    # A wait inside SQLite ignores Ctrl-C, so it is short and `_retry_while_busy` repeats it.
    with _opening:
        connection = sqlite3.connect(
            f"{path.absolute().as_uri()}?mode={mode}", uri=True, timeout=0.1, isolation_level=None
        )
    return closing(_configured(connection))


def _configured(db: Connection) -> Connection:
    # One bad byte in a title must not keep every run from being listed.
    db.text_factory = lambda data: data.decode(errors="replace")
    return db


def _retry_while_busy(db: Connection, sql: str, timeout: float) -> sqlite3.Cursor:
    deadline = time.monotonic() + timeout
    while True:
        try:
            return db.execute(sql)
        except UnicodeDecodeError:  # an error message that quotes a damaged schema
            raise sqlite3.DatabaseError from None
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _version(db: Connection, path: Path) -> int:
    """The schema's version, 0 while it is empty. Refuses what this version must not change."""
    version, application, tables = _retry_while_busy(
        db,
        "select user_version, application_id, (select count(*) from sqlite_master)"
        " from pragma_user_version, pragma_application_id",
        LOCK_TIMEOUT,
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise StoreError(f"{path} is another program's database. Set RUNDEBUG_HOME elsewhere.")
    if version > SCHEMA_VERSION:
        raise StoreError(f"The store {path} was made by a newer rundebug. Upgrade to open it.")
    return int(version)


def _empty() -> closing[Connection]:
    db = sqlite3.connect(":memory:", isolation_level=None)
    for statement in statements_after(0):
        db.execute(statement)
    return closing(db)


def _columns(db: Connection) -> set[tuple[str, str, str, int]]:
    """Each column's table, name and type, and its place in the primary key."""
    query = """
        select tables.name, columns.name, lower(columns.type), pk from sqlite_master as tables
        join pragma_table_info(tables.name) as columns
        where tables.type = 'table' and tables.name not glob 'history_*'
    """
    return set(_retry_while_busy(db, query, LOCK_TIMEOUT))


@cache
def _expected_columns() -> set[tuple[str, str, str, int]]:
    with _empty() as empty:
        return _columns(empty)
