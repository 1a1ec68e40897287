"""What a span says: its fields in each container, and the meaning of its attributes.

The containers are OTLP, Tempo, Jaeger and SDK dumps. The conventions are GenAI, OpenInference, and
the dialects of some frameworks.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from ...core.model import Json, Place, Usage, sum_known
from ..records import Record
from ..shared.usage import cached_tokens, tier_of
from ..shared.values import (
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
)
from .messages import latest, messages, tool_arguments, tool_result
from .tree import Role, Span

Attributes = dict[str, Json]
Keys = tuple[str | int, ...]

RESOURCES = ("resourceSpans", "resource_spans", "batches")
SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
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


class RawSpan(Struct):
    """A span in no container's terms. Ids are only compared, so their encoding does not matter."""

    place: Place
    trace: str
    id: str
    parent: str
    name: str
    start: float | None
    end: float | None
    attributes: Attributes
    events: list[tuple[str, Attributes]]
    failed: bool
    status_message: str


def raw_spans(record: Record) -> Iterator[RawSpan]:
    value = record.value
    # Tempo's second API and Jaeger's third put the same OTLP under one more key.
    for keys in ((), ("trace",), ("result",)):
        for at, resource in _each(dig(value, *keys), RESOURCES, keys):
            for scope_at, scope in _each(resource, SCOPES, at):
                for span_at, span in _each(scope, ("spans",), scope_at):
                    yield _otlp(span, record.at(*span_at))
    for at, trace in [((), value), *_each(value, ("data",), ())]:
        for span_at, span in [(at, trace), *_each(trace, ("spans",), at)]:
            if "spanID" in span and "operationName" in span:
                yield _jaeger(span, record.at(*span_at))
            elif "span_id" in as_dict(span.get("context")):
                yield _dumped(span, record.at(*span_at))
            elif "startTimeUnixNano" in span or "start_time_unix_nano" in span:
                yield _otlp(span, record.at(*span_at))


def _each(owner: Json, names: tuple[str, ...], at: Keys) -> Iterator[tuple[Keys, Attributes]]:
    for name in names:
        for index, each in enumerate(as_list(dig(owner, name))):
            yield (*at, name, index), as_dict(each)


def _otlp(span: Attributes, place: Place) -> RawSpan:
    return RawSpan(
        place,
        trace=as_text(span.get("traceId") or span.get("trace_id")),
        id=as_text(span.get("spanId") or span.get("span_id")),
        parent=as_text(span.get("parentSpanId") or span.get("parent_span_id")),
        name=as_text(span.get("name")),
        start=_time(span.get("startTimeUnixNano") or span.get("start_time_unix_nano"), NANO),
        end=_time(span.get("endTimeUnixNano") or span.get("end_time_unix_nano"), NANO),
        attributes=_attributes(span.get("attributes")),
        events=_events(span),
        failed=as_text(dig(span, "status", "code")) in ERROR_CODES,
        status_message=as_text(dig(span, "status", "message")),
    )


def _jaeger(span: Attributes, place: Place) -> RawSpan:
    tags = _attributes(span.get("tags"))
    logs = [_attributes(dig(log, "fields")) for log in as_list(span.get("logs"))]
    parents = [dig(reference, "spanID") for reference in as_list(span.get("references"))]
    start = _time(span.get("startTime"), MICRO)
    return RawSpan(
        place,
        trace=as_text(span.get("traceID")),
        id=as_text(span.get("spanID")),
        parent=as_text(parents[0] if parents else span.get("parentSpanID")),
        name=as_text(span.get("operationName")),
        start=start,
        end=start and start + (as_float(span.get("duration")) or 0) / MICRO,
        attributes=tags,
        events=[(as_text(fields.get("event")), fields) for fields in logs],
        failed=tags.get("error") in (True, "true") or tags.get("otel.status_code") == "ERROR",
        status_message=as_text(tags.get("otel.status_description")),
    )


def _dumped(span: Attributes, place: Place) -> RawSpan:
    """As an SDK prints a span, or as Phoenix exports one."""
    return RawSpan(
        place,
        trace=as_text(dig(span, "context", "trace_id")),
        id=as_text(dig(span, "context", "span_id")),
        parent=as_text(span.get("parent_id") or dig(span, "parent", "span_id")),
        name=as_text(span.get("name")),
        start=_time(span.get("start_time"), NANO),
        end=_time(span.get("end_time"), NANO),
        attributes={
            "openinference.span.kind": span.get("span_kind"),
            **_attributes(span.get("attributes")),
        },
        events=_events(span),
        failed=as_text(dig(span, "status", "status_code") or span.get("status_code")).upper()
        in ERROR_CODES,
        status_message=as_text(dig(span, "status", "description") or span.get("status_message")),
    )


def _events(span: Attributes) -> list[tuple[str, Attributes]]:
    return [
        (as_text(dig(event, "name")), _attributes(dig(event, "attributes")))
        for event in as_list(span.get("events"))
    ]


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
    role = _role(raw)
    span = Span(raw.place, raw.trace, raw.id, raw.parent, role, raw.name, raw.start, raw.end)
    span.error = _error(raw)
    if role is Role.UNRELATED:
        return span
    span.session = as_text(_first(named, SESSION)) or None
    span.usage = _usage(raw)
    if role is Role.TOOL:
        span.name = as_text(_first(named, TOOL)) or raw.name.removeprefix("execute_tool ")
        span.call_id = as_text(_first(named, CALL_ID)) or None
        bare = {ours: named[key] for key, ours in CLAUDE_CODE_ARGUMENTS.items() if key in named}
        parameters = as_dict(decoded(named.get("tool.parameters")))
        span.arguments = tool_arguments(bare or _first(named, ARGUMENTS), parameters)
        span.result = tool_result(_first(named, RESULT), span.error, raw.place, raw.end)
        return span
    if role is Role.AGENT:
        span.name = as_text(_first(named, AGENT)) or raw.name
    span.inputs = latest(messages(_first(named, INPUT), "user"))
    span.outputs = messages(_first(named, OUTPUT), "assistant")
    reasons = decoded(_first(named, FINISH_REASON))
    span.finish_reason = as_text((as_list(reasons) or [reasons])[0])
    return span


def _role(raw: RawSpan) -> Role:
    if raw.name in CLAUDE_CODE:
        return CLAUDE_CODE[raw.name]
    if raw.attributes.get("gen_ai.tool.name") == MERGED_CALLS:
        return Role.STEP
    kinds = [as_text(raw.attributes[key]).lower() for key in KIND if raw.attributes.get(key)]
    if known := [ROLES[kind] for kind in kinds if kind in ROLES]:
        return Role.TOOL if Role.TOOL in known else known[0]
    if _first(raw.attributes, MODEL) or _first(raw.attributes, INPUT_TOKENS):
        return Role.MODEL
    return Role.STEP if kinds else Role.UNRELATED


def _error(raw: RawSpan) -> str | None:
    if not (raw.failed or raw.attributes.get("success") is False):
        return None
    for name, fields in reversed(raw.events):
        if name == "exception":
            kind = as_text(fields.get("exception.type")).rpartition(".")[2]
            return ": ".join(filter(None, [kind, as_text(fields.get("exception.message"))]))
    return raw.status_message or as_text(_first(raw.attributes, ("error", "error.type")))


def _usage(raw: RawSpan) -> Usage | None:
    bare = raw.name in CLAUDE_CODE
    names = (("input_tokens",), ("output_tokens",)) if bare else (INPUT_TOKENS, OUTPUT_TOKENS)
    given, output = (as_int(decoded(_first(raw.attributes, each))) for each in names)
    if given is None and output is None:
        return None
    cached = cached_tokens(
        {
            USAGE_PREFIX.sub("", name): count
            for name, count in raw.attributes.items()
            if bare or USAGE_PREFIX.match(name)
        }
    )
    in_cache = (cached.cache_read or 0) + (cached.cache_write or 0)
    # The conventions count the cache in the input, but some instrumentations do not.
    if given is not None and (bare or in_cache > given):
        given = added(given, in_cache)
    parts = (as_float(raw.attributes.get(name)) for name in COST_PARTS)
    cost = as_float(_first(raw.attributes, COST)) or sum_known(parts) or None
    model = as_text(_first(raw.attributes, MODEL)) or None
    tokens, tier = (
        replace(cached, input=given, output=output),
        tier_of(_first(raw.attributes, TIER)),
    )
    return Usage(tokens, model, cost, estimated=cost is not None, tier=tier)


def _from_events(raw: RawSpan) -> Attributes:
    """Content that older conventions put in events."""
    found: Attributes = {"gen_ai.prompt": [], "gen_ai.completion": []}
    for name, fields in _logged(raw):
        body = decoded(fields.get("gen_ai.event.content"))
        message = body if isinstance(body, dict) else fields
        if role := MESSAGE_EVENT.fullmatch(name):
            found["gen_ai.prompt"].append({"role": role[1], **message})
        elif name == "gen_ai.choice":
            said = decoded(message.get("message"))
            found["gen_ai.completion"].append(said if isinstance(said, dict) else {"content": said})
    carried = {key: value for _, fields in raw.events for key, value in fields.items()}
    return {**found, **{key: carried[key] for key in (*INPUT, *OUTPUT) if key in carried}}


def _logged(raw: RawSpan) -> Iterator[tuple[str, Attributes]]:
    yield from raw.events
    for fields in as_list(decoded(raw.attributes.get("events"))):  # Pydantic AI before 1.0
        if isinstance(fields, dict):
            yield as_text(fields.get("event.name")), fields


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
