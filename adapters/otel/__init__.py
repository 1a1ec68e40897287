"""OpenTelemetry traces: containers -> conventions -> a tree of spans -> its outline -> events."""

from collections.abc import Iterator, Sequence

from ...core.model import Item
from ..records import Record
from ..source import Source
from . import own
from .containers import spans
from .conventions import interpret
from .story import runs


def recognise(head: Sequence[Record]) -> bool:
    return any(True for record in head for _ in spans(record))


def read(source: Source) -> Iterator[Item]:
    ours, others = [], []
    for record in source.records():
        for span in spans(record):
            if own.is_ours(span):
                ours.append(span)
            else:
                others.append(interpret(span))
    yield from runs(others)
    yield from own.read(ours)
