"""`hermes sessions export --format jsonl`: one session a line, with all its messages."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from ...core.model import Event, Gap, Item, Kind, NewRun
from ..records import Record
from ..source import Source
from .sessions import Family, Session

PROVIDER_ERRORS = Gap(
    "provider_errors",
    "A Hermes export has no provider errors, retries or calls that the host dropped.",
    "Look in Hermes's logs/agent.log, or turn on lanes.live_read and import with --session.",
)
COMPACTED = Gap(
    "compacted",
    "The history from before a compaction, which a Hermes export leaves out.",
    "Turn on lanes.live_read and import with --session.",
)


def recognise(head: Sequence[Record]) -> bool:
    return any(_is_session(record) and "started_at" in record.value for record in head)


def read(source: Source) -> Iterator[Item]:
    family = Family(session for session in _sessions(source) if session.parent)
    top_level = (session for session in _sessions(source) if not session.parent)
    for index, session in enumerate(chain(top_level, family.left_over())):
        if index:
            yield NewRun()
        for item in family.run(session):
            yield item
            if isinstance(item, Event) and item.kind is Kind.COMPACTION:
                yield COMPACTED
        yield PROVIDER_ERRORS


def _sessions(source: Source) -> Iterator[Session]:
    for record in filter(_is_session, source.records()):
        yield Session(record.value, partial(record.at, "messages"))


def _is_session(record: Record) -> bool:
    return "id" in record.value and isinstance(record.value.get("messages"), list)
