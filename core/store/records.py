"""A run's own records: how they are encoded, digested, written and read.

A run's digest and id depend on nothing but its redacted content.
"""

import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from itertools import count
from sqlite3 import Connection
from typing import NamedTuple

import msgspec
from msgspec.structs import astuple, replace

from ..model import Body, Header, LineHashes, Run, SessionInfo, Step
from . import database
from .derived import DerivedRows

ID_LENGTH = 8

_decode_step = msgspec.json.Decoder(Step).decode

EncodedStep = tuple[int, bytes, bytes | None]  # its number, its record and its body


class NewRecords(NamedTuple):
    """A run to be written. Its steps may be made as they are read, and `rest` only after them."""

    steps: Iterable[EncodedStep]
    rest: Callable[[], tuple[Header, SessionInfo]]
    derived: DerivedRows | None = None
    provisional: Iterable[EncodedStep] = ()  # such as a call in flight. The next write drops them
    line_hashes: Callable[[], Iterable[LineHashes]] = tuple  # also only after the steps

    @classmethod
    def of(cls, run: Run) -> "NewRecords":
        return cls(map(encode_step, run.steps), lambda: (run.header, run.session))


def encode_step(step: Step) -> EncodedStep:
    """The step and its body apart, so that a run can be loaded without its text."""
    if step.body is None:
        return step.number, msgspec.json.encode(step), None
    record = msgspec.json.encode(replace(step, body=None))
    return step.number, record, msgspec.json.encode(step.body)


def append(db: Connection, key: int, run: NewRecords) -> tuple[Header, SessionInfo]:
    """Write steps after the run's settled ones, and all that describes the whole."""
    chain, settled = db.execute("select chain, settled from runs where key = ?", [key]).fetchone()
    for table in ("steps", "bodies"):
        db.execute(f"delete from {table} where run = ? and number > ?", [key, settled])
    chain, settled = _insert(db, key, run.steps, chain, settled)
    whole, steps = _insert(db, key, run.provisional, chain, settled)
    header, session = run.rest()
    record = msgspec.json.encode(header)
    db.execute("replace into headers values (?, cast(? as text))", [key, record])
    db.execute("replace into sessions values (?, ?, ?, ?, ?, ?, ?, ?, ?)", [key, *astuple(session)])
    db.execute(
        "update runs set chain = ?, settled = ?, steps = ?, digest = ?, stored_at = ?"
        " where key = ?",
        [chain, settled, steps, _digest(whole, record), time.time(), key],
    )
    return header, session


def rewrite(db: Connection, key: int, run: Run) -> None:
    """Replace a run's records by another form of them. An altered run stays known as such."""
    before = db.execute("select digest, stored_at from runs where key = ?", [key]).fetchone()
    db.execute("update runs set chain = x'', settled = 0 where key = ?", [key])
    append(db, key, NewRecords.of(run))
    db.execute(
        "update runs set digest = iif(?, ?, digest), stored_at = ? where key = ?",
        [run.altered, *before, key],
    )


def _insert(
    db: Connection, key: int, steps: Iterable[EncodedStep], chain: bytes, written: int
) -> tuple[bytes, int]:
    for number, record, body in steps:
        chain, written = _extended(chain, record, body), written + 1
        db.execute("insert into steps values (?, ?, cast(? as text))", (key, number, record))
        if body is not None:
            db.execute("insert into bodies values (?, ?, cast(? as text))", (key, number, body))
    return chain, written


def read(
    db: Connection,
    key: int,
    text: bool = False,
    decode: Callable[[bytes], Step] = _decode_step,
) -> Run | None:
    """A run without its reviews and experiments, or None if it is too damaged to be read."""
    try:
        query = "select id, digest, steps from runs where key = ?"
        run_id, digest, size = db.execute(query, [key]).fetchone()
        header = msgspec.json.decode(b"".join(_records(db, "headers", key)), type=Header)
        steps = list(map(decode, _records(db, "steps", key, "number")))
        if [step.number for step in steps] != list(range(1, len(steps) + 1)) or len(steps) != size:
            return None
        if text:
            query = "select number, cast(record as blob) from bodies where run = ?"
            rows = db.execute(query, [key])
            bodies = {number: msgspec.json.decode(body, type=Body) for number, body in rows}
            steps = [replace(step, body=bodies.get(step.number)) for step in steps]
        described = next(database.named_rows(db, "select * from sessions where run = ?", key), {})
        session = msgspec.convert(described, SessionInfo)
    except (msgspec.DecodeError, ValueError, sqlite3.DatabaseError) as error:
        if isinstance(error, sqlite3.Error) and not database.is_damage(error):
            raise
        return None
    altered = not matches_digest(db, key)
    return Run(run_id, digest, header, tuple(steps), session=session, altered=altered)


def _records(db: Connection, table: str, key: int, order: str = "rowid") -> list[bytes]:
    query = f"select cast(record as blob) from {table} where run = ? order by {order}"
    return database.column_of(db, query, key)


def matches_digest(db: Connection, key: int) -> bool:
    """The stored bytes are digested, so any version can tell."""
    query = """
        select cast(steps.record as blob), cast(bodies.record as blob)
        from steps left join bodies using (run, number) where run = ? order by number
    """
    chain, steps = b"", 0
    try:
        for step, body in db.execute(query, [key]):
            chain, steps = _extended(chain, step or b"", body), steps + 1
        digest = _digest(chain, b"".join(_records(db, "headers", key)))
        recorded = db.execute("select digest, steps from runs where key = ?", [key]).fetchone()
        return bool(recorded == (digest, steps))
    except sqlite3.DatabaseError:
        return False


def _extended(chain: bytes, step: bytes, body: bytes | None) -> bytes:
    """The hash chain after one more step, so a run can grow without rereading earlier steps."""
    return sha256(b"\n".join([chain, step, body or b""])).digest()


def _digest(chain: bytes, header: bytes) -> str:
    return sha256(chain + header).hexdigest()


def digest_of(steps: Iterable[EncodedStep], header: Header) -> str:
    """The digest that a run will have once it is stored."""
    chain = b""
    for _, record, body in steps:
        chain = _extended(chain, record, body)
    return _digest(chain, msgspec.json.encode(header))


def candidate_ids(digest: str) -> Iterator[str]:
    """An endless sequence of ids. A run takes the first that is free."""
    for attempt in count():
        candidate = sha256(f"{digest}:{attempt}".encode()).hexdigest()[:ID_LENGTH]
        if candidate[::4].isalpha():  # so that nothing takes it for a number or an account
            yield candidate
