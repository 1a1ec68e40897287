"""OpenHands events, of v0 or of the v1 SDK: a list of them, or evaluation output, a run a line."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from ...core.model import Item, Json, NewRun, Place
from ..records import Record
from ..shared.content import listed
from ..shared.values import as_dict, as_list, as_text
from ..source import Source
from . import v0, v1
from .session import Session, total

HOLDERS = ("history", "events", "items", "trajectory")


def recognise(head: Sequence[Record]) -> bool:
    return any(_is_event(record.value) or _held(record) for record in head)


def read(source: Source) -> Iterator[Item]:
    whole_runs = False
    for record in source.records():
        if (events := _held(record)) or _never_started(record):
            whole_runs = True
            yield NewRun()
            yield from _run(events, record)
    if not whole_runs:
        yield from _run(((each.value, each.at()) for each in source.records()), None)


def _is_event(value: Json) -> bool:
    event = as_dict(value)
    return "source" in event and (v0.is_event(event) or v1.is_event(event))


def _never_started(record: Record) -> bool:
    """An evaluation that fails to start a run still writes its line, with only the error."""
    return "instance_id" in record.value and bool(record.value.get("error"))


def _held(record: Record) -> list[tuple[dict[str, Json], Place]]:
    key = next((key for key in HOLDERS if as_list(record.value.get(key))), HOLDERS[0])
    events = listed(record.value, record.at(), key)
    # Early evaluation output pairs each action with its observation.
    pairs = (
        (as_dict(event), record.at(key, index, side))
        for index, pair in enumerate(as_list(record.value.get(key)))
        for side, event in enumerate(as_list(pair))
    )
    return [(event, place) for event, place in chain(events, pairs) if _is_event(event)]


def _run(events: Iterable[tuple[dict[str, Json], Place]], outer: Record | None) -> Iterator[Item]:
    session = Session()
    for event, place in events:
        version = v1 if v1.is_event(event) else v0
        for item in version.read(event, place, session):
            session.note(item)
            yield item
    if outer and (error := as_text(outer.value.get("error"))):
        yield from session.fail(error, outer.at("error"), None)
    yield from total(outer.value.get("metrics") if outer else None) or session.totals
