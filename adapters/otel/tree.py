"""A trace's tree of spans, and its outline: which spans count, for which agent, in which turn.

Langfuse's observations become these spans too.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from itertools import pairwise

from msgspec import Struct

from ...core.model import Action, Event, Json, Kind, Place, Result, Usage
from .messages import Message, tool_result


class Role(Enum):
    MODEL = auto()
    TOOL = auto()
    AGENT = auto()
    STEP = auto()  # any other work of the framework: a chain, a graph's node, a retriever
    UNRELATED = auto()  # HTTP, databases and all else that shares the trace


class Span(Struct, eq=False):
    place: Place
    trace: str
    id: str
    parent: str
    role: Role
    name: str  # on a tool or an agent: its own name
    start: float | None
    end: float | None
    error: str | None = None  # empty if it failed without a message
    session: str | None = None
    usage: Usage | None = None
    inputs: list[Message] = []  # those that are new since the model's last reply
    outputs: list[Message] = []
    finish_reason: str = ""
    call_id: str | None = None
    arguments: dict[str, Json] | None = None  # None if they were not recorded
    result: Result | None = None

    def event(self, kind: Kind, text: str = "", **fields: Json) -> Event:
        """What happened as the span ended."""
        return Event(kind, self.place, text, time=self.end, **fields)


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
        """The wanted spans with no other below them. Spans inside a tool do not count."""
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


class Outline:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._agent_above = tree.nearest(lambda span: span.role is Role.AGENT)
        requests = tree.innermost(lambda span: span.role is Role.MODEL)
        self._inherit(requests)
        duplicates = set(_duplicate_requests(requests))
        self.requests = set(requests) - duplicates
        self.billed = set(tree.innermost(lambda span: span.usage is not None)) - duplicates
        self._tools = set(_distinct_calls(tree.spans))
        self.has_tools = bool(self._tools)
        self._tool_above = tree.nearest(lambda span: span in self._tools)
        self._agents_of_tools = {
            self._tool_above.get(span) for span in tree.spans if span.role is Role.AGENT
        }
        holders = self._subagents()
        self.subagent = tree.nearest(holders.__contains__)  # for each span, the one that holds it
        self.subagent |= {span: span for span in holders if span.role is Role.AGENT}
        self.speaker = self._speakers()
        self._tops = tree.outermost(lambda span: span.role is not Role.UNRELATED)
        self._roots = tree.outermost(lambda span: not span.parent.strip("0"))
        failed = tree.innermost(
            lambda span: span.error is not None and span.role is not Role.UNRELATED
        )
        for span in self.requests.difference(failed):
            span.error = None  # it only passed on the exception of a tool that ran inside it
        # Failures of an inner agent, or of the framework's own work, such as running written code.
        self.failures = {
            span for span in failed if span.role is Role.STEP and self._is_own_step(span)
        }
        self.failures |= {s for s in tree.spans if s.role is Role.AGENT and s.error is not None}
        self.failures -= set(self._tops.values())
        last = {(self._top(s), self.subagent.get(s)): s for s in requests if s in self.requests}
        self.last_requests = set(last.values())

    def turns(self) -> Iterator[tuple[Span | None, list[Span]]]:
        """Each turn's top span, if it was recorded, and its spans that yield events."""
        relevant = self.requests | self.billed | self._tools | self.failures
        turns: dict[Span | None, list[Span]] = defaultdict(list)
        for span in sorted(self._tree.spans, key=self._moment):
            if span in relevant or (span.role is Role.AGENT and self._tops[span] is span):
                turns[self._top(span)].append(span)
        # A gateway's span can stand for an agent whose work is elsewhere in the trace.
        for top, spans in turns.items():
            if not relevant or spans != [top] or spans[0] in relevant or spans[0].error is not None:
                yield top, spans

    def action(self, tool: Span) -> Action | None:
        return Action.DELEGATE if tool in self._agents_of_tools else None

    def _moment(self, span: Span) -> float:
        return (span.end if span in self.failures else span.start) or 0

    def _top(self, span: Span) -> Span | None:
        """The agent or chain around a span, or else the root of a trace that has only requests."""
        top = self._tops[span]
        # A chain whose parent is missing is one step of a turn, and not the turn.
        if top.role is Role.AGENT or (top.role is Role.STEP and top in self._roots):
            return top
        root = self._roots.get(span)
        return None if root in self.requests or root in self._tools else root

    def _inherit(self, requests: list[Span]) -> None:
        """Of several spans around one request, any may be the one that has its content."""
        wrapper_of = self._tree.nearest(lambda span: span.role in (Role.MODEL, Role.TOOL))
        innermost = set(requests)
        for span in self._tree.downward():
            if (wrapper := wrapper_of.get(span)) and span.role is Role.MODEL:
                span.inputs = span.inputs or wrapper.inputs
                if span not in innermost:
                    span.outputs = span.outputs or wrapper.outputs
        for wrapper, span in {wrapper_of.get(span): span for span in requests}.items():
            span.outputs = span.outputs or (wrapper.outputs if wrapper else [])
        for agent, span in {self._agent_above.get(s): s for s in reversed(requests)}.items():
            span.inputs = span.inputs or (agent.inputs if agent else [])

    def _subagents(self) -> set[Span]:
        """Tools that ask a model, and agents after which an agent above them goes on.

        An agent that never hands back was handed the conversation, and is only another speaker.
        """
        requests = [span for span in self._tree.spans if span in self.requests]
        found = {self._tool_above[span] for span in requests if span in self._tool_above}
        latest = {self._agent_above.get(span): span.start or 0 for span in requests}
        for agent in filter(None, latest):
            above = self._agent_above.get(agent)
            in_tool = above and self._tool_above.get(agent) is not self._tool_above.get(above)
            if above and not in_tool and latest.get(above, 0) > latest[agent]:
                found.add(agent)
        for tool in found & self._tools:
            tool.call_id = tool.call_id or tool.id
        return found

    def _speakers(self) -> dict[Span, str]:
        names = {
            span: self._agent_above[span].name
            for span in self.requests | self._tools
            if span in self._agent_above and span not in self.subagent
        }
        several = len({name for span, name in names.items() if span in self.requests}) > 1
        return names if several else {}

    def _is_own_step(self, failed: Span) -> bool:
        """Whether a failure is a step of its own. That of a tool's execution goes to the tool."""
        tool = self._tree.parent(failed)
        if tool and tool in self._tools:
            if tool.error is None:
                tool.result = tool_result(None, failed.error, tool.place, tool.end)
            return False
        return True


def _duplicate_requests(requests: list[Span]) -> Iterator[Span]:
    """Requests that a second instrumentation reported beside the first, and not below it."""
    for first, second in pairwise(requests):
        same = (
            first.outputs
            and _output_summary(first) == _output_summary(second)
            and first.inputs == second.inputs
        )
        if same and first.name != second.name and _overlap(first, second):
            yield first if second.usage and not first.usage else second


def _distinct_calls(spans: list[Span]) -> Iterator[Span]:
    """Two spans can report one call. Some providers give all calls one id, so time decides."""
    latest: dict[tuple[str, str], Span] = {}
    for span in spans:
        if span.role is Role.TOOL:
            key = (span.call_id or span.id, span.name)
            if key not in latest or not _overlap(latest[key], span):
                latest[key] = span
                yield span


def _output_summary(request: Span) -> list[tuple[str, list[str]]]:
    return [(message.text, [call.tool for call in message.calls]) for message in request.outputs]


def _overlap(earlier: Span, later: Span) -> bool:
    return bool(earlier.end and later.start and later.start < earlier.end)
