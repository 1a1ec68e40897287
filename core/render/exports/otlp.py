"""A run as one OTLP/JSON trace with the GenAI names.

The spans also carry the run's v1 records, for what those names cannot say, so that the export
reads back as the same run.
"""

import hashlib
import json

from msgspec import Struct

from ...model import FAILED, Json, JsonObject, Kind, Run, Step, Stop
from ..report import Report
from .v1 import records

HEADER = "rundebug.trace"  # on the root: the v1 header
EVENTS = "rundebug.events"  # v1 events by their position, less the two texts named next
ARGUMENTS, RESULT = "gen_ai.tool.call.arguments", "gen_ai.tool.call.result"
UNTIMED = "rundebug.untimed"  # on the root: the source has no times, so these only give the order

INTERNAL, CLIENT, STATUS_ERROR = 1, 3, 2
TICK = 0.001
USAGE = {
    "input_tokens": "gen_ai.usage.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
    "cache_read_tokens": "gen_ai.usage.cache_read.input_tokens",
    "cache_write_tokens": "gen_ai.usage.cache_creation.input_tokens",  # as receivers name it
    "cost_usd": "gen_ai.usage.cost",
}
FINISH_REASONS = {
    Stop.DONE: "stop",
    Stop.CALLS: "tool_call",
    Stop.LENGTH: "length",
    Stop.REFUSAL: "content_filter",
}


class _Span(Struct):
    number: int
    parent: "_Span | None"
    name: str
    start: float
    end: float
    attributes: JsonObject
    events: dict[int, JsonObject] = {}
    error: str | None = None


def render(report: Report) -> str:
    run, (head, events) = report.run, records(report)
    builder = _Builder(report, head, events)
    for position, event in enumerate(events):
        builder.add(position, event)
    scope = {"scope": {"name": "rundebug"}, "spans": [_encoded(s, run) for s in builder.finish()]}
    resource = {"attributes": _attributes({"service.name": run.header.format})}
    return json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [scope]}]}) + "\n"


class _Builder:
    def __init__(self, report: Report, head: JsonObject, events: list[JsonObject]) -> None:
        run, diagnosis = report.run, report.diagnosis
        self._run, self._spans = run, list[_Span]()
        first_time = next(
            (step.time for step in map(run.step, sorted(report.with_text)) if step.time), None
        )
        self._clock = first_time or 1.0
        self._has_totals = any(each.get("total") and "out_of_scope" not in each for each in events)
        self._causes = {each.step: each for each in reversed(diagnosis.hypotheses)}
        self._calls: dict[int | None, _Span] = {}
        self._pending_prompts: list[JsonObject] = []  # prompts that no request has been given yet
        self._request: _Span | None = None  # one whose reply is still to come
        root = self._span(None, "invoke_agent", run.header.format)
        root.attributes |= {
            "gen_ai.agent.name": run.header.format,
            "rundebug.verdict": diagnosis.verdict,
            "rundebug.summary": diagnosis.summary,
            UNTIMED: None if first_time else True,
            HEADER: json.dumps(head),
        }
        self._agents: dict[str | None, _Span] = {None: root}

    def add(self, position: int, event: JsonObject) -> None:
        if "out_of_scope" in event:
            span = self._agents[None]
        elif event["kind"] == "usage":
            span = self._chat(event)
            self._request = None if event.get("total") else span
            if event.get("total", False) == self._has_totals:  # so that spans add up to the total
                span.attributes |= {name: event.get(key) for key, name in USAGE.items()}
        else:
            span, event = self._step(self._run.step(event["step"]), event)
        span.events[position] = event

    def finish(self) -> list[_Span]:
        for span in reversed(self._spans):
            if parent := span.parent:
                parent.start, parent.end = min(parent.start, span.start), max(parent.end, span.end)
        return self._spans

    def _step(self, step: Step, event: JsonObject) -> tuple[_Span, JsonObject]:
        agent, time = self._agent(event, step.parent), step.time or self._clock + TICK
        request, self._request = self._request, None
        if step.kind is Kind.REPLY or (step.kind is Kind.CALL and (request or event.get("text"))):
            request = request or self._chat(event)
            self._answer(request, step, event, time)
        self._clock = time
        if step.kind is Kind.CALL:
            span, event = self._call(agent, step, event)
        elif request and step.kind is Kind.REPLY:
            span = request
        else:
            span = self._span(agent, None, step.kind)
        if step.kind is Kind.PROMPT and event.get("text"):
            self._pending_prompts.append({"role": "user", "parts": _parts(event)})
        self._mark(span, step)
        if step.kind in (Kind.ERROR, Kind.LIMIT, Kind.PROMPT):  # the latest turn's ending
            agent.error, agent.attributes["error.type"] = span.error, span.attributes["error.type"]
        return span, event

    def _chat(self, event: JsonObject) -> _Span:
        agent = self._agents.get(event.get("agent"), self._agents[None])
        span = self._span(agent, "chat", event.get("model"))
        span.attributes["gen_ai.request.model"] = event.get("model")
        return span

    def _answer(self, request: _Span, step: Step, event: JsonObject, time: float) -> None:
        stop = Stop.CALLS if step.kind is Kind.CALL else step.stop
        reason, parts = FINISH_REASONS[stop or Stop.DONE], _parts(event)
        if step.kind is Kind.CALL:
            parts.append({"type": "tool_call", "id": step.call_id, "name": step.tool})
        said = [{"role": "assistant", "parts": parts, "finish_reason": reason}]
        request.end = max(request.start, time)
        request.attributes |= {
            "gen_ai.input.messages": json.dumps(self._pending_prompts)
            if self._pending_prompts
            else None,
            "gen_ai.output.messages": json.dumps(said) if parts else None,
            "gen_ai.response.finish_reasons": stop and [reason],
        }
        self._pending_prompts = []

    def _call(self, agent: _Span, step: Step, event: JsonObject) -> tuple[_Span, JsonObject]:
        span = self._calls[step.number] = self._span(agent, "execute_tool", step.tool)
        rest = {**event, "result": dict(event["result"])}
        arguments = rest.pop("arguments", None)
        span.end = self._clock = span.start + (step.seconds or TICK)
        span.attributes |= {
            "gen_ai.tool.name": step.tool,
            "gen_ai.tool.call.id": step.call_id,
            ARGUMENTS: None if arguments is None else json.dumps(arguments),
            RESULT: rest["result"].pop("text", None),
            "rundebug.line": step.line,
        }
        return span, rest

    def _mark(self, span: _Span, step: Step) -> None:
        failure, cause = step.facts.failure, self._causes.get(step.number)
        failed = failure or step.status in FAILED or step.kind in (Kind.ERROR, Kind.LIMIT)
        error_type = failure.failure_class if failure else step.status or step.kind
        span.error = (step.quote or "") if failed else None
        span.attributes |= {
            "error.type": error_type if failed else None,
            "rundebug.step": step.number,
            "rundebug.hypothesis": cause and cause.statement,
        }

    def _agent(self, event: JsonObject, started_by: int | None) -> _Span:
        name = event.get("agent")
        if name not in self._agents:
            parent = self._calls.get(started_by, self._agents[None])
            self._agents[name] = self._span(parent, "invoke_agent", name)
            self._agents[name].attributes["gen_ai.agent.name"] = name
        return self._agents[name]

    def _span(self, parent: _Span | None, operation: str | None, subject: str | None) -> _Span:
        attributes = {"gen_ai.operation.name": operation, "gen_ai.conversation.id": self._run.id}
        name = " ".join(filter(None, (operation, subject)))
        span = _Span(len(self._spans), parent, name, self._clock, self._clock, attributes)
        self._spans.append(span)
        return span


def _parts(event: JsonObject) -> list[JsonObject]:
    kinds = (("reasoning", "thinking"), ("text", "text"))
    return [{"type": kind, "content": event[key]} for kind, key in kinds if event.get(key)]


def _encoded(span: _Span, run: Run) -> JsonObject:
    carried = {EVENTS: json.dumps(span.events)}
    return {
        "traceId": _id(run, "trace", 32),
        "spanId": _id(run, span.number, 16),
        "parentSpanId": _id(run, span.parent.number, 16) if span.parent else "",
        "name": span.name,
        "kind": CLIENT if span.attributes["gen_ai.operation.name"] == "chat" else INTERNAL,
        "startTimeUnixNano": _nanoseconds(span.start),
        "endTimeUnixNano": _nanoseconds(span.end),
        "attributes": _attributes(span.attributes | carried),
        "status": {} if span.error is None else {"code": STATUS_ERROR, "message": span.error},
    }


def _id(run: Run, name: str | int, digits: int) -> str:
    scope = f" {run.header.scope}" if run.header.scope else ""
    return hashlib.sha256(f"{run.digest}{scope} {name}".encode()).hexdigest()[:digits]


def _nanoseconds(seconds: float) -> str:
    return str(min(round(seconds * 10**6) * 1000, 2**64 - 1))


def _attributes(named: JsonObject) -> list[JsonObject]:
    return [{"key": key, "value": _value(held)} for key, held in named.items() if held is not None]


def _value(held: Json) -> JsonObject:
    match held:
        case bool():
            return {"boolValue": held}
        case int():
            return {"intValue": str(held)}
        case float():
            return {"doubleValue": held}
        case list():
            return {"arrayValue": {"values": list(map(_value, held))}}
    return {"stringValue": held}
