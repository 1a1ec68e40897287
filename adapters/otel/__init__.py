"""OpenTelemetry traces: containers -> conventions -> a tree of spans -> its outline -> events.

The spans of our own OTLP export carry the run's v1 records, which are read instead.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from ...core.model import Event, Item
from ...core.render.exports.otlp import ARGUMENTS, EVENTS, HEADER, RESULT
from .. import v1
from ..records import Record
from ..shared.values import as_dict, as_int, decoded
from ..source import Source
from .containers import RawSpan, spans
from .conventions import interpret
from .events import runs


def recognise(head: Sequence[Record]) -> bool:
    return any(True for record in head for _ in spans(record))


def read(source: Source) -> Iterator[Item]:
    ours, others = [], []
    for record in source.records():
        for span in spans(record):
            if _is_own_export(span):
                ours.append(span)
            else:
                others.append(interpret(span))
    yield from runs(others)
    yield from _read_own(ours)


def _is_own_export(span: RawSpan) -> bool:
    return EVENTS in span.attributes


def _read_own(spans: list[RawSpan]) -> Iterator[Item]:
    traces: dict[str, dict[int, Record]] = defaultdict(dict)
    for span in spans:
        traces[span.trace].update(_own_records(span))
    for by_position in traces.values():
        records = [by_position[position] for position in sorted(by_position)]
        for item in v1.read_records(partial(iter, records)):
            if isinstance(item, Event) and item.result:
                item.result.place = item.place  # a span is both call and result
            yield item


def _own_records(span: RawSpan) -> Iterator[tuple[int, Record]]:
    attributes, line, pointer = span.attributes, span.place.line, span.place.pointer
    if head := as_dict(decoded(attributes.get(HEADER))):
        yield -1, Record(head, line, pointer)
    for position, carried in as_dict(decoded(attributes.get(EVENTS))).items():
        event = dict(as_dict(carried))
        if ARGUMENTS in attributes:
            event["arguments"] = decoded(attributes[ARGUMENTS])
        if RESULT in attributes:
            event["result"] = {**as_dict(event.get("result")), "text": attributes[RESULT]}
        yield as_int(decoded(position)) or 0, Record(event, line, pointer)
