"""What a span says: its fields in each container, and the meaning of its attributes.

The containers are OTLP, Tempo, Jaeger and SDK dumps. The conventions are GenAI, OpenInference, and
the dialects of some frameworks.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from ...core.model import Json, Usage, sum_known
from ..shared.usage import cached_tokens, tier_of
from ..shared.values import (
    Record,
    added,
    as_dict,
    as_float,
    as_int,
    as_list,
    as_str,
    as_text,
    as_time,
    decoded,
    dig,
    joined,
)
from .messages import latest, messages, tool_arguments, tool_result
from .tree import Role, Span

Attributes = dict[str, Json]
Events = list[tuple[str, Attributes]]

RESOURCES = ("resourceSpans", "resource_spans", "batches")
SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
OTLP_START = ("startTimeUnixNano", "start_time_unix_nano")
# Where each container has a span's fields.
FIELDS = {
    "trace": ("traceId", "trace_id", "context.trace_id", "traceID"),
    "id": ("spanId", "span_id", "context.span_id", "spanID"),
    "parent": ("parentSpanId", "parent_span_id", "parent_id", "parent.span_id", "parentSpanID"),
    "name": ("name", "operationName"),
    "start": (*OTLP_START, "start_time"),
    "end": ("endTimeUnixNano", "end_time_unix_nano", "end_time"),
    "status": ("status.code", "status.status_code", "status_code"),
    "message": ("status.message", "status.description", "status_message"),
}
ERROR_CODES = ("2", "ERROR", "STATUS_CODE_ERROR")
NANO, MICRO = 10**9, 10**6

KIND = ("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind", "ai.operationId")
ROLES = {
    **dict.fromkeys(("chat", "generate_content", "text_completion", "call_llm", "llm"), Role.MODEL),
    **dict.fromkeys(("execute_tool", "tool", "ai.toolcall"), Role.TOOL),
    **dict.fromkeys(("invoke_agent", "agent"), Role.AGENT),
    **dict.fromkeys(("embeddings", "embedding", "create_agent"), Role.STEP),
}
CLAUDE_CODE = {
    "claude_code.interaction": Role.AGENT,
    "claude_code.llm_request": Role.MODEL,
    "claude_code.tool": Role.TOOL,
    "claude_code.tool.execution": Role.STEP,
}
MERGED_CALLS = "(merged tools)"  # Google ADK repeats parallel calls in one more span
CLAUDE_CODE_ARGUMENTS = {"full_command": "command", "file_path": "file_path"}

# The names of each thing, newest convention first.
SESSION = ("gen_ai.conversation.id", "session.id")
MODEL = ("gen_ai.response.model", "llm.model_name", "gen_ai.request.model")
AGENT = ("gen_ai.agent.name", "agent.name")
TOOL = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "tool_name", "traceloop.entity.name")
CALL_ID = ("gen_ai.tool.call.id", "ai.toolCall.id")
GIVEN = ("input.value", "traceloop.entity.input")
RETURNED = ("gen_ai.output", "output.value", "traceloop.entity.output")
ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.args", "gcp.vertex.agent.tool_call_args"),
    *("ai.toolCall.args", "tool_arguments", *GIVEN),
)
RESULT = (
    *("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "ai.toolCall.result"),
    *("tool_response", *RETURNED),
)
INPUT = (
    *("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt", "ai.prompt.messages"),
    *("gcp.vertex.agent.llm_request", "user_prompt", *GIVEN),
)
OUTPUT = (
    *("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion", "ai.response.text"),
    *("gcp.vertex.agent.llm_response", "final_result", *RETURNED),
)
FINISH_REASON = ("gen_ai.response.finish_reasons", "llm.finish_reason")
INPUT_TOKENS = (
    *("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    *("ai.usage.inputTokens", "ai.usage.promptTokens"),
)
OUTPUT_TOKENS = (
    *("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
    *("ai.usage.outputTokens", "ai.usage.completionTokens"),
)
USAGE_PREFIX = re.compile(r"(?:gen_ai|llm|ai)\.(?:usage|token_count)\.")
TIER = ("openai.response.service_tier", "gen_ai.openai.response.service_tier", "speed")
COST = ("gen_ai.usage.cost", "llm.cost.total", "operation.cost")
COST_PARTS = ("gen_ai.usage.input_cost", "gen_ai.usage.output_cost")

FLAT_LIST = re.compile(r"(llm\.(?:in|out)put_messages|gen_ai\.(?:prompt|completion))\.(\d.*)")
INDEX = re.compile(r"\d{1,9}")
MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
NESTING = 10


class RawSpan(NamedTuple):
    """A span whose attributes are not yet interpreted."""

    span: Span
    attributes: Attributes
    events: Events


def raw_spans(record: Record) -> Iterator[RawSpan]:
    # Tempo's second API and Jaeger's third put the same OTLP under one more key.
    for holder in (record, record.child("trace"), record.child("result")):
        for resource in _each(holder, RESOURCES):
            for scope in _each(resource, SCOPES):
                yield from map(_raw_span, scope.children("spans"))
    for trace in (record, *record.children("data")):
        for span in (trace, *trace.children("spans")):
            if span.has("spanID", "operationName"):
                yield _jaeger_span(span)
            elif span.child("context").has("span_id") or any(map(span.has, OTLP_START)):
                yield _raw_span(span)


def _each(owner: Record, names: tuple[str, ...]) -> Iterator[Record]:
    return (each for name in names for each in owner.children(name))


def _field(span: Record, name: str) -> Json:
    return next(filter(None, (span.get(*path.split(".")) for path in FIELDS[name])), None)


def _raw_span(record: Record) -> RawSpan:
    """Ids are only compared, so their encoding does not matter."""
    trace, id, parent = (as_text(_field(record, key)) for key in ("trace", "id", "parent"))
    start, end = (_time(_field(record, key), NANO) for key in ("start", "end"))
    name, status = as_text(_field(record, "name")), as_text(_field(record, "status"))
    span = Span(record.at(), trace, id, parent, Role.UNRELATED, name, start, end)
    attributes = {"openinference.span.kind": record.get("span_kind")}
    attributes |= _attributes(record.get("attributes"))
    events = [(e.text("name"), _attributes(e.get("attributes"))) for e in record.children("events")]
    if status.upper() in ERROR_CODES or attributes.get("success") is False:
        span.error = _failure(events, _field(record, "message"), attributes)
    return RawSpan(span, attributes, events)


def _jaeger_span(record: Record) -> RawSpan:
    span, tags = _raw_span(record).span, _attributes(record.get("tags"))
    logs = [_attributes(log.get("fields")) for log in record.children("logs")]
    events = [(as_text(fields.get("event")), fields) for fields in logs]
    span.parent = next((each.text("spanID") for each in record.children("references")), span.parent)
    span.start = _time(record.get("startTime"), MICRO)
    span.end = span.start and span.start + (record.number("duration") or 0) / MICRO
    failed = tags.get("error") in (True, "true") or tags.get("otel.status_code") == "ERROR"
    if failed or tags.get("success") is False:
        span.error = _failure(events, tags.get("otel.status_description"), tags)
    return RawSpan(span, tags, events)


def _failure(events: Events, status_message: Json, attributes: Attributes) -> str:
    for name, fields in reversed(events):
        if name == "exception":
            kind = as_text(fields.get("exception.type")).rpartition(".")[2]
            return joined([kind, as_text(fields.get("exception.message"))], ": ")
    return as_text(status_message) or as_text(_first(attributes, ("error", "error.type")))


def _attributes(value: Json) -> Attributes:
    """A plain map, from one or from a list of keys and values."""
    if isinstance(value, dict):
        return value
    return {as_text(dig(pair, "key")): _plain(dig(pair, "value")) for pair in as_list(value)}


def _plain(value: Json) -> Json:
    """What an OTLP AnyValue holds. An integer may stay a string of digits.

    Phoenix writes out every kind, with null for all but one.
    """
    if not isinstance(value, dict):
        return value
    kind, held = next((each for each in value.items() if each[1] is not None), ("", None))
    if kind in ("arrayValue", "array_value"):
        return [_plain(each) for each in as_list(dig(held, "values"))]
    if kind in ("kvlistValue", "kvlist_value"):
        return _attributes(dig(held, "values"))
    return held


def _time(value: Json, per_second: int) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        return as_time(int(value) / per_second)
    return as_time(as_str(value))


def interpret(raw: RawSpan) -> Span:
    named = {**_from_events(raw), **raw.attributes, **_unflattened(raw.attributes)}
    span, role = raw.span, _role(raw)
    span.role = role
    if role is Role.UNRELATED:
        return span
    span.session = as_text(_first(named, SESSION)) or None
    span.usage = _usage(raw)
    if role is Role.TOOL:
        span.name = as_text(_first(named, TOOL)) or span.name.removeprefix("execute_tool ")
        span.call_id = as_text(_first(named, CALL_ID)) or None
        bare = {ours: named[key] for key, ours in CLAUDE_CODE_ARGUMENTS.items() if key in named}
        parameters = as_dict(decoded(named.get("tool.parameters")))
        span.arguments = tool_arguments(bare or _first(named, ARGUMENTS), parameters)
        span.result = tool_result(_first(named, RESULT), span.error, span.place, span.end)
        return span
    if role is Role.AGENT:
        span.name = as_text(_first(named, AGENT)) or span.name
    span.inputs = latest(messages(_first(named, INPUT), "user"))
    span.outputs = messages(_first(named, OUTPUT), "assistant")
    reasons = decoded(_first(named, FINISH_REASON))
    span.finish_reason = as_text((as_list(reasons) or [reasons])[0])
    return span


def _role(raw: RawSpan) -> Role:
    if raw.span.name in CLAUDE_CODE:
        return CLAUDE_CODE[raw.span.name]
    if raw.attributes.get("gen_ai.tool.name") == MERGED_CALLS:
        return Role.STEP
    kinds = [as_text(raw.attributes[key]).lower() for key in KIND if raw.attributes.get(key)]
    if known := [ROLES[kind] for kind in kinds if kind in ROLES]:
        return Role.TOOL if Role.TOOL in known else known[0]
    if _first(raw.attributes, MODEL) or _first(raw.attributes, INPUT_TOKENS):
        return Role.MODEL
    return Role.STEP if kinds else Role.UNRELATED


def _usage(raw: RawSpan) -> Usage | None:
    bare = raw.span.name in CLAUDE_CODE
    names = (("input_tokens",), ("output_tokens",)) if bare else (INPUT_TOKENS, OUTPUT_TOKENS)
    given, output = (as_int(decoded(_first(raw.attributes, each))) for each in names)
    if given is None and output is None:
        return None
    counted = (name for name in raw.attributes if bare or USAGE_PREFIX.match(name))
    cached = cached_tokens({USAGE_PREFIX.sub("", name): raw.attributes[name] for name in counted})
    in_cache = (cached.cache_read or 0) + (cached.cache_write or 0)
    # The conventions count the cache in the input, but some instrumentations do not.
    if given is not None and (bare or in_cache > given):
        given = added(given, in_cache)
    parts = (as_float(raw.attributes.get(name)) for name in COST_PARTS)
    cost = as_float(_first(raw.attributes, COST)) or sum_known(parts) or None
    model = as_text(_first(raw.attributes, MODEL)) or None
    tokens = replace(cached, input=given, output=output)
    tier = tier_of(_first(raw.attributes, TIER))
    return Usage(tokens, model, cost, estimated=cost is not None, tier=tier)


def _from_events(raw: RawSpan) -> Attributes:
    """Content that older conventions put in events."""
    found: Attributes = {"gen_ai.prompt": [], "gen_ai.completion": []}
    logged = map(as_dict, as_list(decoded(raw.attributes.get("events"))))  # Pydantic AI before 1.0
    for name, fields in raw.events + [(as_text(each.get("event.name")), each) for each in logged]:
        body = decoded(fields.get("gen_ai.event.content"))
        message = body if isinstance(body, dict) else fields
        if role := MESSAGE_EVENT.fullmatch(name):
            found["gen_ai.prompt"].append({"role": role[1], **message})
        elif name == "gen_ai.choice":
            said = decoded(message.get("message"))
            found["gen_ai.completion"].append(said if isinstance(said, dict) else {"content": said})
    carried = {key: value for _, fields in raw.events for key, value in fields.items()}
    return {**found, **{key: carried[key] for key in (*INPUT, *OUTPUT) if key in carried}}


def _unflattened(attributes: Attributes) -> Attributes:
    """The lists of messages that are spread over keys such as `gen_ai.prompt.0.role`."""
    nested: Attributes = {}
    for key, value in attributes.items():
        if flat := FLAT_LIST.fullmatch(key):
            path = [flat[1], *flat[2].split(".", NESTING)]
            owner = nested
            for name in path[:-1]:
                if not isinstance(owner.get(name), dict):
                    owner[name] = {}
                owner = owner[name]
            owner[path[-1]] = value
    return {key: _listed(value) for key, value in nested.items()}


def _listed(value: Json) -> Json:
    if not isinstance(value, dict):
        return value
    if all(map(INDEX.fullmatch, value)):
        return [_listed(value[index]) for index in sorted(value, key=int)]
    return {key: _listed(inner) for key, inner in value.items()}


def _first(attributes: Attributes, names: tuple[str, ...]) -> Json:
    return next(
        (attributes[name] for name in names if attributes.get(name) not in (None, [])), None
    )
