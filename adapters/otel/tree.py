"""Spans in our own terms, and who stands above whom. Langfuse's observations become these too."""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto

from msgspec import Struct

from ...core.model import Json, Place, Result, Usage
from .messages import Message


class Role(Enum):
    MODEL = auto()
    TOOL = auto()
    AGENT = auto()
    STEP = auto()  # any other work of the framework: a chain, a graph's node, a retriever
    NOISE = auto()  # HTTP, databases and all else that shares the trace


class Span(Struct, eq=False):
    place: Place
    trace: str
    id: str
    parent: str
    role: Role
    name: str  # on a tool or an agent: its own name
    start: float | None
    end: float | None
    error: str | None = None  # empty if it failed without a word
    session: str | None = None
    usage: Usage | None = None
    heard: list[Message] = []  # what it was given since the model last spoke
    said: list[Message] = []
    finish_reason: str = ""
    call_id: str | None = None
    arguments: dict[str, Json] | None = None  # None if they were not recorded
    result: Result | None = None


class Tree:
    """The spans of one trace, earliest first. A span that was exported twice counts once."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._by_id = {span.id or span.place: span for span in spans}
        self.spans = sorted(self._by_id.values(), key=lambda span: span.start or 0)

    def parent(self, span: Span) -> Span | None:
        return self._by_id.get(span.parent)

    def downward(self) -> Iterator[Span]:
        """Every span, after its parent. A cycle of parents is entered anywhere."""
        done: set[Span] = set()
        for span in self.spans:
            yield from reversed(self._climb(span, done))

    def nearest(self, wanted: Callable[[Span], bool]) -> dict[Span, Span]:
        """For each span that has one, its nearest ancestor that is wanted."""
        found: dict[Span, Span] = {}
        for span in self.downward():
            parent = self.parent(span)
            if parent and (above := parent if wanted(parent) else found.get(parent)):
                found[span] = above
        return found

    def outermost(self, wanted: Callable[[Span], bool]) -> dict[Span, Span]:
        """For each span that has one, the highest that is wanted among it and its ancestors."""
        found: dict[Span, Span] = {}
        for span in self.downward():
            parent = self.parent(span)
            if top := (parent and found.get(parent)) or (span if wanted(span) else None):
                found[span] = top
        return found

    def innermost(self, wanted: Callable[[Span], bool]) -> list[Span]:
        """The wanted spans with no other below them. What a tool does inside is its own affair."""
        wrappers: set[Span] = set()
        for span in filter(wanted, self.spans):
            self._climb(self.parent(span), wrappers, until=Role.TOOL)
        return [span for span in self.spans if wanted(span) and span not in wrappers]

    def _climb(self, span: Span | None, seen: set[Span], until: Role | None = None) -> list[Span]:
        """Add a span and its ancestors to `seen`, and return those that are new to it."""
        new = []
        while span and span not in seen:
            seen.add(span)
            new.append(span)
            span = None if span.role is until else self.parent(span)
        return new
