"""Writes the runs of an older store in today's form, once, when it is migrated."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from sqlite3 import Connection
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from ..model import Experiment, Json, Review, Run, Step
from . import additions, records, saving

T = TypeVar("T")

# The facts that had other names before version 3.
_RENAMED = {
    "speech": "message",
    "aim": "failed_edit",
    "fulfils": "redoes",
    "gist": "similar",
    "purposes": "programs",
    "chore": "setup",
    "says": "tags",
    "regrets": "failed_topics",
    "vouches": "done_topics",
    "cause": "failure_class",
    "echoes": "shows_edits",
}


def renamed_facts(facts: Json) -> Json:
    """The facts of an older store or export, under today's names."""
    if not isinstance(facts, dict):
        return facts
    return {_RENAMED.get(name, name): renamed_facts(value) for name, value in facts.items()}


def upgrade_runs(db: Connection, upgraded: Callable[[Run], Run]) -> None:
    """Write each run of version 1 or 2 in today's form. One that cannot be read stays as it is."""
    query = "select key, key in (select run from sessions) as known from runs order by known, key"
    for key, is_identified in db.execute(query).fetchall():
        if not (run := records.read(db, key, text=True, decode=_older_step)):
            continue
        run = upgraded(
            replace(
                run,
                reviews=tuple(_older_additions(db, "reviews", key, Review)),
                experiments=tuple(_older_additions(db, "experiments", key, Experiment)),
            )
        )
        records.rewrite(db, key, run)
        additions.replace_all(db, key, run)
        times = [step.time for step in run.steps]
        if times and not is_identified:
            row = [key, run.header.format, times[0]]
            db.execute("insert into unidentified values (?, ?, ?)", row)
        saving.join_family(db, key, run.id, run.session)
        ended = max(filter(None, times), default=None)
        query = "update runs set active_at = ? where key = ? and key in (select run from scanned)"
        db.execute(query, [ended, key])
    db.execute("update runs set active_at = stored_at where active_at is null")
    # A level above the default may have been asked for once, and is then kept.
    db.execute("""
        update scanned set setting = (
            select replace(json_extract(record, '$.keep'), 'full', 'excerpts')
            from headers where headers.run = scanned.run and json_valid(record)
        )
    """)


def _older_step(record: bytes) -> Step:
    fields = msgspec.json.decode(record, type=dict[str, Json])
    return msgspec.convert({**fields, "facts": renamed_facts(fields.get("facts"))}, Step)


def _older_additions(db: Connection, table: str, key: int, shape: type[T]) -> Iterator[T]:
    query = f"select cast(record as blob) from {table} where run = ? order by key"
    for (record,) in db.execute(query, [key]):
        with suppress(msgspec.DecodeError, ValueError):
            yield msgspec.json.decode(record, type=shape)
