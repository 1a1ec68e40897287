"""The byte ranges that detectors want hidden, and the markers that replace them.

A marker looks like `[REDACTED:token#3]`. Equal values get the same one within a run.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple, Protocol

_MARKER = re.compile(r"\[REDACTED:[a-z_]{2,16}#([0-9]{1,7})\]")
_MARKER_BYTES = re.compile(_MARKER.pattern.encode())
_LONGEST = 40
_ELLIPSIS = "…"
MARKER = "marker"  # the kind of a span that is a marker already


def markers_by_kind(text: str) -> dict[str, int]:
    """How many distinct values are hidden in a redacted text."""
    markers = {match[0] for match in _MARKER.finditer(text)}
    return dict(sorted(Counter(re.split("[:#]", marker)[1] for marker in markers).items()))


class Span(NamedTuple):
    start: int
    end: int
    kind: str


class Finder(Protocol):
    """Finds more than an import hides, for an export. It is shown every text before it is asked."""

    def learn(self, data: bytes) -> None: ...

    def find(self, data: bytes) -> list[Span]: ...


def merge(spans: Iterable[Span]) -> list[Span]:
    """In order, with overlaps joined. Of spans that start together, the first names the kind."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        if not merged or span.start >= merged[-1].end:
            merged.append(span)
        elif span.end > merged[-1].end:
            merged[-1] = merged[-1]._replace(end=span.end)
    return merged


def subtract(spans: Sequence[Span], holes: Sequence[Span]) -> Iterator[Span]:
    """The parts of `spans` that lie outside `holes`. Both have been merged."""
    index = 0
    for start, end, kind in spans:
        while index < len(holes) and holes[index].start < end:
            hole = holes[index]
            if hole.start > start:
                yield Span(start, hole.start, kind)
            start = max(start, hole.end)
            if hole.end > end:
                break
            index += 1
        if start < end:
            yield Span(start, end, kind)


class Markers:
    """Numbers the hidden values. A marker tells nothing of its value but the kind."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._by_value: dict[bytes, str] = {}
        self._taken: set[int] = set()
        self._number = 0

    def reserve(self, text: str) -> None:
        """Never give out the number of a marker that this text already holds."""
        if "[REDACTED:" in text:
            self._taken.update(map(int, _MARKER.findall(text)))

    def marker(self, value: bytes, kind: str) -> str:
        if kind == MARKER:
            return value.decode()
        value = blake2b(value, digest_size=16).digest()  # a value may be megabytes long
        if value not in self._by_value:
            self._number += 1
            while self._number in self._taken:
                self._number += 1
            self._by_value[value] = f"[REDACTED:{kind}#{self._number}]"
            self.counts[kind] += 1
        return self._by_value[value]


def markers_in(data: bytes) -> list[Span]:
    return [Span(*match.span(), MARKER) for match in _MARKER_BYTES.finditer(data)]


def cut(text: str, limit: int) -> str:
    """At most `limit` characters, ending in an ellipsis if cut, and never in half a marker."""
    if len(text) <= limit:
        return text
    end = max(0, limit - len(_ELLIPSIS))
    for match in _MARKER.finditer(text, max(0, end - _LONGEST), end + _LONGEST):
        if match.start() < end < match.end():
            end = match.start()
    return (text[:end] + _ELLIPSIS)[:limit]
