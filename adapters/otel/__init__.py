"""OpenTelemetry traces: containers -> conventions -> a tree of spans -> its outline -> events.

The spans of our own OTLP export carry the run's v1 records, which are read instead.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from ...core.model import Event, Gap, Item, Kind, NewRun, Private, Stop
from ...core.render.exports.otlp import ARGUMENTS, EVENTS, HEADER, RESULT
from .. import v1
from ..shared.content import of_subagent, stop_of
from ..shared.values import Record, as_dict, as_int, decoded, joined
from ..source import Source
from .conventions import RawSpan, interpret, raw_spans
from .messages import Message, ToolPart, tool_arguments, tool_result
from .tree import Outline, Role, Span, Tree

# The exceptions with which frameworks end a run that is out of budget.
LIMIT = re.compile(
    r"UsageLimitExceeded|MaxTurnsExceeded|Max turns|GraphRecursionError|MaxSteps|LlmCallsLimit"
    r"|[Mm]ax(?:imum)? (?:number of )?(?:iterations|steps)"
)
INTERRUPT = re.compile(r"KeyboardInterrupt|CancelledError|GraphInterrupt")
# What LangGraph answers, and what smolagents asks, where they end a run without an exception.
OUT_OF_STEPS = ("Sorry, need more steps", "Based on the above, please provide an answer to")
BAD_ENDINGS = (Kind.ERROR, Kind.LIMIT, Kind.INTERRUPT)
NO_CONTENT = Gap(
    "content",
    "Some spans lack their content, so what was asked, said or returned there is unknown.",
    "Turn on content capture in the instrumentation, and run it again.",
)
NO_TOOL_SPANS = Gap(
    "tool_spans",
    "The model asked for tools, but no span records a tool, so no call is counted.",
    "Instrument the agent framework, and not only the model's client.",
)


def recognise(head: Sequence[Record]) -> bool:
    return any(True for record in head for _ in raw_spans(record))


def read(source: Source) -> Iterator[Item]:
    ours: dict[str, dict[int, Record]] = defaultdict(dict)  # by trace and position
    others = []
    for record in source.records():
        for raw in raw_spans(record):
            if EVENTS in raw.attributes:
                ours[raw.span.trace].update(_own_records(raw))
            else:
                others.append(interpret(raw))
    yield from runs(others)
    for by_position in ours.values():
        records = [by_position[position] for position in sorted(by_position)]
        for item in v1.read_records(partial(iter, records)):
            if isinstance(item, Event) and item.result:
                item.result.place = item.place  # a span is both call and result
            yield item


def _own_records(raw: RawSpan) -> Iterator[tuple[int, Record]]:
    attributes, line, pointer = raw.attributes, raw.span.place.line, raw.span.place.pointer
    if head := as_dict(decoded(attributes.get(HEADER))):
        yield -1, Record(head, line, pointer)
    for position, carried in as_dict(decoded(attributes.get(EVENTS))).items():
        event = dict(as_dict(carried))
        if ARGUMENTS in attributes:
            event["arguments"] = decoded(attributes[ARGUMENTS])
        if RESULT in attributes:
            event["result"] = {**as_dict(event.get("result")), "text": attributes[RESULT]}
        yield as_int(decoded(position)) or 0, Record(event, line, pointer)


def runs(spans: Iterable[Span]) -> Iterator[Item]:
    """Traces that name one session are the turns of one run. Any other trace is a run."""
    traces: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        traces[span.trace].append(span)
    sessions: dict[str, list[Tree]] = defaultdict(list)
    for tree in sorted(map(Tree, traces.values()), key=lambda tree: tree.spans[0].start or 0):
        if own := [span for span in tree.spans if span.role is not Role.UNRELATED]:
            session = next((span.session for span in own if span.session), own[0].trace)
            sessions[session].append(tree)
    for trees in sessions.values():
        yield NewRun()
        named = (span.session for tree in trees for span in tree.spans if span.session)
        yield from map(Private, dict.fromkeys(named))
        for tree in trees:
            yield from _TraceEvents(Outline(tree))


class _TraceEvents:
    """One trace, turn by turn."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._asked: dict[str, ToolPart] = {}  # the calls in replies, by id and by tool
        self._response: dict[Span | None, str] = {}  # each agent's latest request
        self._seen_inputs: dict[Span | None, set[str]] = {}
        self._last: dict[Span | None, Kind] = {}

    def __iter__(self) -> Iterator[Item]:
        for top, spans in self._outline.turns():
            self._seen_inputs.clear()
            self._last.clear()
            for span in spans:
                agent, items = self._outline.subagent.get(span), self._items(span)
                for item in of_subagent(items, agent.id, agent.call_id) if agent else items:
                    if isinstance(item, Event) and item.kind in (Kind.REPLY, Kind.CALL):
                        item.speaker = self._outline.speaker.get(span)
                    if isinstance(item, Event) and item.kind is not Kind.NOTE:
                        self._last[agent] = item.kind
                    yield item
            yield from self._ending(top, spans[-1])

    def _items(self, span: Span) -> Iterator[Item]:
        outline = self._outline
        follows_a_failure = self._last.get(outline.subagent.get(span)) in BAD_ENDINGS
        if span in outline.requests:
            yield from self._prompts(span)
        if span.usage and span in outline.billed:
            seconds = span.end - span.start if span.start and span.end else None
            yield replace(span.usage, time=span.start, seconds=seconds)
        if span in outline.requests:
            yield from self._reply(span)
        elif span.role is Role.TOOL:
            yield from self._call(span)
        elif span in outline.failures and not follows_a_failure:  # else it only propagated that
            is_step = span.role is Role.STEP
            yield span.event(Kind.NOTE, span.error or "") if is_step else _error_event(span)

    def _prompts(self, span: Span) -> Iterator[Event]:
        """After an agent's first request, what has the user's role comes from the framework."""
        agent, has_tools = self._outline.subagent.get(span), self._outline.has_tools
        kind = Kind.NOTE if agent in self._seen_inputs else Kind.PROMPT
        inputs = self._seen_inputs.setdefault(agent, set())
        for message in span.inputs:
            if message.text and message.text not in inputs and message.role in ("user", "system"):
                inputs.add(message.text)
                spoken = kind if message.role == "user" else Kind.NOTE
                spoken = Kind.LIMIT if message.text.startswith(OUT_OF_STEPS) else spoken
                yield Event(spoken, span.place, message.text, time=span.start)
            # Without tool spans, a result shows only in the request that follows it.
            for part in (part for part in message.results if part.id and not has_tools):
                result = tool_result(part.value, None, span.place, span.start)
                yield Event(Kind.RESULT, span.place, tool=part.tool or None, result=result)

    def _reply(self, span: Span) -> Iterator[Event | Gap]:
        if span.error is not None:
            kind = Kind.ERROR if span in self._outline.last_requests else Kind.RETRY
            yield span.event(kind, span.error)
            return
        said = span.outputs[0] if span.outputs else Message("assistant")
        calls = [call for message in span.outputs for call in message.calls]
        self._asked.update((key, call) for call in calls for key in (call.id, call.tool))
        self._response[self._outline.subagent.get(span)] = span.id
        stop = stop_of(span.finish_reason or said.finish_reason)
        if calls and not self._outline.has_tools:
            yield NO_TOOL_SPANS
        if not span.outputs:
            yield NO_CONTENT
        text = joined(message.text for message in span.outputs)
        thinking = joined(message.thinking for message in span.outputs)
        if text or thinking or (span.outputs and not calls) or stop in (Stop.LENGTH, Stop.REFUSAL):
            stop = Stop.CALLS if calls and stop is not Stop.LENGTH else stop
            yield span.event(Kind.REPLY, text, thinking=thinking, response=span.id, stop=stop)

    def _call(self, span: Span) -> Iterator[Event | Gap]:
        arguments = span.arguments
        # Without content on the tool's span, or with only its Python repr, the reply has it.
        unclear = arguments is None or arguments.keys() == {"input"}
        if unclear and (asked := self._asked.get(span.call_id or span.name)):
            arguments = tool_arguments(asked.value) or arguments
        if arguments is None:
            yield NO_CONTENT
        call = span.event(Kind.CALL, call_id=span.call_id, tool=span.name, arguments=arguments)
        call.response = self._response.get(self._outline.subagent.get(span))
        yield replace(call, time=span.start, action=self._outline.action(span), result=span.result)

    def _ending(self, top: Span | None, final: Span) -> Iterator[Event | Gap]:
        """A span is written when it ends, so without its top a turn may have been killed."""
        last = self._last.get(None)
        if last in BAD_ENDINGS:
            return
        if top and top.error is not None:
            yield _error_event(top)
        elif top and top.end:
            for message in () if last is Kind.REPLY else top.outputs[-1:]:
                if message.text and message.role == "assistant":
                    kind = Kind.LIMIT if message.text.startswith(OUT_OF_STEPS) else Kind.REPLY
                    yield top.event(kind, message.text)
            if not (top.outputs or self._response):
                yield NO_CONTENT
            yield top.event(Kind.END)
        elif stop_of(final.finish_reason) is Stop.DONE and not final.outputs:
            yield final.event(Kind.END)
        elif last is None:  # a request of which only the usage is known is still a run
            yield final.event(Kind.NOTE)


def _error_event(span: Span) -> Event:
    error = span.error or ""
    kind = Kind.LIMIT if LIMIT.search(error) else Kind.ERROR
    return span.event(Kind.INTERRUPT if INTERRUPT.match(error) else kind, error)
