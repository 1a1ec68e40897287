"""A run's stored records: how they are written, encoded and digested.

A run's digest and id depend on nothing but its redacted content.
"""

import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import count
from sqlite3 import Connection
from typing import NamedTuple, cast

import msgspec
from msgspec.structs import replace

from ..model import Experiment, Facts, Gap, Header, Json, Review, SessionInfo, Step
from .derived import DerivedRows, write_rows

UNREADABLE_FACTS = Gap(
    "older_facts",
    "Another version stored this run, and this one cannot read some of its facts.",
    "Import the trace again.",
)

ID_LENGTH = 8

_ADDITIONS = {"experiments": Experiment, "reviews": Review}  # by table. They are in no digest.

EncodedStep = tuple[int, bytes, bytes | None]  # its number, its record and its body


class Writer:
    """Streams steps into one run, new or growing."""

    def __init__(self, db: Connection, key: int) -> None:
        self._db = db
        self._key = key
        self._id: str | None
        self._id, self._chain, self._count = db.execute(
            "select id, chain, settled from runs where key = ?", [key]
        ).fetchone()
        for table in ("steps", "bodies"):
            db.execute(f"delete from {table} where run = ? and number > ?", [key, self._count])

    def add(self, steps: Iterable[Step]) -> None:
        self.add_encoded(map(encode_step, steps))

    def add_encoded(self, steps: Iterable[EncodedStep]) -> None:
        for number, record, body in steps:
            self._chain = extend_chain(self._chain, record, body)
            self._count += 1
            row = (self._key, number)
            self._db.execute("insert into steps values (?, ?, cast(? as text))", (*row, record))
            if body is not None:
                self._db.execute("insert into bodies values (?, ?, cast(? as text))", (*row, body))

    def finish(self, header: Header, provisional: Iterable[Step] = ()) -> str:
        """Complete the run and give its id. Its next writer takes `provisional` away again."""
        self._db.execute(
            "update runs set chain = ?, settled = ? where key = ?",
            [self._chain, self._count, self._key],
        )
        self.add(provisional)
        record = msgspec.json.encode(header)
        digest = run_digest(self._chain, record)
        self._id = self._id or next(filter(self._is_free, candidate_ids(digest)))
        self._db.execute("replace into headers values (?, cast(? as text))", [self._key, record])
        self._db.execute(
            "update runs set id = ?, digest = ?, steps = ?, stored_at = ? where key = ?",
            [self._id, digest, self._count, time.time(), self._key],
        )
        self._db.execute("delete from tombstones where id = ?", [self._id])
        return self._id

    def describe(self, session: SessionInfo) -> None:
        row = [self._key, *msgspec.structs.astuple(session)]
        self._db.execute("replace into sessions values (?, ?, ?, ?, ?, ?, ?)", row)

    def set_derived(self, rows: DerivedRows | None) -> None:
        write_rows(self._db, self._key, rows)

    def _is_free(self, run_id: str) -> bool:
        return not self._db.execute("select 1 from runs where id = ?", [run_id]).fetchone()


class NewRecords(NamedTuple):
    """A run to be written. Its steps may be made as they are read, and `rest` only after them."""

    steps: Iterable[EncodedStep]
    rest: Callable[[], tuple[Header, SessionInfo]]
    derived: DerivedRows | None = None  # without them, the next view across runs derives them

    def write(self, writer: Writer) -> str:
        writer.add_encoded(self.steps)
        header, session = self.rest()
        writer.describe(session)
        writer.set_derived(self.derived)
        return writer.finish(header)


class Batch:
    """The runs of one input."""

    def __init__(self, db: Connection, fingerprint: str | None) -> None:
        self._db = db
        self._fingerprint = fingerprint
        self._keys: list[int] = []
        self.known = known_ids(db, fingerprint)

    def add(self, run: NewRecords) -> str:
        """Write the next run, unless it is intact and only others of its input need writing."""
        stored = self._db.execute(
            "select key, id from runs where fingerprint = ? and position = ?",
            [self._fingerprint, len(self._keys)],
        ).fetchone()
        if not stored:
            return run.write(self.new_run())
        key, run_id = stored
        self._keys.append(key)
        if not is_intact(self._db, key):
            return run.write(rewriter(self._db, key))
        deque(run.steps, maxlen=0)
        return str(run_id)

    def new_run(self) -> Writer:
        self._keys.append(insert_run(self._db, self._fingerprint, len(self._keys)))
        return Writer(self._db, self._keys[-1])

    def close(self) -> None:
        """Make this input's runs the most recent, whether or not they are new."""
        self._db.execute("delete from runs where id is null")  # begun, and never finished
        rows = self._db.execute(
            "select key from runs where fingerprint = ? order by position", [self._fingerprint]
        )
        keys = [key for (key,) in rows] or self._keys
        for key in keys:
            self._db.execute("update runs set siblings = ? where key = ?", [len(keys), key])
            move_to_end(self._db, key)


def move_to_end(db: Connection, key: int) -> None:
    """Make a run `last`."""
    db.execute(
        "update runs set recency = 1 + (select coalesce(max(recency), 0) from runs) where key = ?",
        [key],
    )


def insert_run(db: Connection, fingerprint: str | None = None, position: int = 0) -> int:
    insert = "insert into runs (fingerprint, position, chain, settled) values (?, ?, x'', 0)"
    return cast(int, db.execute(insert, [fingerprint, position]).lastrowid)


def rewriter(db: Connection, key: int) -> Writer:
    """Writes a run from its start. It keeps its id, and the additions that can still be read."""
    db.execute("update runs set chain = x'', settled = 0 where key = ?", [key])
    for table, row in _unreadable_additions(db, key):
        db.execute(f"delete from {table} where key = ?", [row])
    return Writer(db, key)


def known_ids(db: Connection, fingerprint: str | None) -> list[str]:
    """The ids of an input's runs, if every one of them is stored and intact."""
    rows = db.execute(
        "select key, id, siblings from runs where fingerprint = ? order by position", [fingerprint]
    ).fetchall()
    is_whole = all(siblings == len(rows) and is_intact(db, key) for key, _, siblings in rows)
    return [run_id for _, run_id, _ in rows] if is_whole else []


def is_intact(db: Connection, key: int) -> bool:
    """Whether a run is as it was written. The bytes are digested, so any version can tell."""
    query = """
        select cast(steps.record as blob), cast(bodies.record as blob)
        from steps left join bodies using (run, number) where run = ? order by number
    """
    chain, steps = b"", 0
    try:
        for step, body in db.execute(query, [key]):
            chain, steps = extend_chain(chain, step or b"", body), steps + 1
        digest = run_digest(chain, b"".join(stored_records(db, "headers", key)))
        recorded = db.execute("select digest, steps from runs where key = ?", [key]).fetchone()
        return recorded == (digest, steps) and not _unreadable_additions(db, key)
    except sqlite3.DatabaseError:
        return False


def stored_records(db: Connection, table: str, key: int, order: str = "rowid") -> list[bytes]:
    query = f"select cast(record as blob) from {table} where run = ? order by {order}"
    return [record for (record,) in db.execute(query, [key])]


def _unreadable_additions(db: Connection, key: int) -> list[tuple[str, int]]:
    unreadable = []
    for table, shape in _ADDITIONS.items():
        query = f"select key, cast(record as blob) from {table} where run = ?"
        for row, record in db.execute(query, [key]):
            try:
                msgspec.json.decode(record, type=shape)
            except (msgspec.DecodeError, ValueError):
                unreadable.append((table, row))
    return unreadable


def encode_step(step: Step) -> EncodedStep:
    """The step and its body apart, so that a run can be loaded without its text."""
    if step.body is None:
        return step.number, msgspec.json.encode(step), None
    record = msgspec.json.encode(replace(step, body=None))
    return step.number, record, msgspec.json.encode(step.body)


def decode_steps(records: Sequence[bytes]) -> tuple[list[Step], tuple[Gap, ...]]:
    """The steps, and a gap if facts had to be left out."""
    try:
        return list(map(msgspec.json.Decoder(Step).decode, records)), ()
    except msgspec.ValidationError:
        return list(map(_salvage, records)), (UNREADABLE_FACTS,)


def _salvage(record: bytes) -> Step:
    fields = msgspec.json.decode(record, type=dict[str, Json])
    facts = msgspec.convert(fields.get("facts", {}), dict[str, Json])
    readable = {name: value for name, value in facts.items() if _is_fact(name, value)}
    return msgspec.convert({**fields, "facts": readable}, Step)


def _is_fact(name: str, value: Json) -> bool:
    try:
        msgspec.convert({name: value}, Facts)
    except msgspec.ValidationError:
        return False
    return True


def extend_chain(chain: bytes, step: bytes, body: bytes | None) -> bytes:
    """The hash chain after one more step, so a run can grow without rereading earlier steps."""
    return sha256(b"\n".join([chain, step, body or b""])).digest()


def run_digest(chain: bytes, header: bytes) -> str:
    return sha256(chain + header).hexdigest()


def digest_of(steps: Iterable[EncodedStep], header: Header) -> str:
    """The digest that a run will have once it is stored."""
    chain = b""
    for _, record, body in steps:
        chain = extend_chain(chain, record, body)
    return run_digest(chain, msgspec.json.encode(header))


def candidate_ids(digest: str) -> Iterator[str]:
    """An endless sequence of ids. A run takes the first that is free."""
    for attempt in count():
        candidate = sha256(f"{digest}:{attempt}".encode()).hexdigest()[:ID_LENGTH]
        if candidate[::4].isalpha():  # so that nothing takes it for a number or an account
            yield candidate
