"""A trace downloaded from Langfuse, or observations from its API. They form a tree of spans."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ..core.model import Item, Json, Usage
from .otel import runs
from .otel.messages import latest, messages, tool_arguments, tool_result
from .otel.tree import Role, Span
from .shared.usage import ANTHROPIC_CACHE, cached_tokens
from .shared.values import Record, as_dict, as_float, as_int, as_text, decoded, dig, first_of
from .source import Source

ROLES = {"GENERATION": Role.MODEL, "TOOL": Role.TOOL, "AGENT": Role.AGENT}
LISTS = (("observations",), ("trace", "observations"), ("data",))


def recognise(head: Sequence[Record]) -> bool:
    return any(map(_observations, head))


def read(source: Source) -> Iterator[Item]:
    return runs(
        _span(each, record) for record in source.records() for each in _observations(record)
    )


def _observations(record: Record) -> list[Record]:
    listed = next(filter(None, (record.children(*keys) for keys in LISTS)), [record])
    whole = (each for each in listed if each.has("id", "type", "startTime"))
    return [each for each in whole if each.has("traceId") or each.has("level")]


def _span(observation: Record, record: Record) -> Span:
    trace = record.holding(record.get("trace") or record.value)
    trace_id = as_text(observation.get("traceId") or trace.get("id"))
    id, parent, name = map(observation.text, ("id", "parentObservationId", "name"))
    start, end = (observation.timed(key).time for key in ("startTime", "endTime"))
    role = ROLES.get(observation.text("type"), Role.STEP)
    span = Span(observation.at(), trace_id, id, parent, role, name, start, end)
    span.session = trace.string("sessionId")
    if observation.get("level") == "ERROR":
        span.error = observation.text("statusMessage")
    given, returned = (_decoded_twice(observation.get(key)) for key in ("input", "output"))
    if role is Role.TOOL:
        attributes = dig(_decoded_twice(observation.get("metadata")), "attributes")
        span.name = as_text(first_of(attributes, "gen_ai.tool.name", "ai.toolCall.name")) or name
        span.arguments = tool_arguments(given)
        if span.end or returned is not None or span.error is not None:
            span.result = tool_result(returned, span.error, span.place, span.end)
    else:
        span.inputs, span.outputs = latest(messages(given, "user")), messages(returned, "assistant")
        span.usage = _usage(observation) if role is Role.MODEL else None
    return span


def _decoded_twice(value: Json) -> Json:
    """Langfuse encodes inputs and outputs as JSON once, twice or not at all."""
    return decoded(decoded(value))


def _usage(observation: Record) -> Usage | None:
    details = as_dict(_decoded_twice(observation.get("usageDetails")))
    details = details or as_dict(observation.get("usage"))
    counts = {key: count for key, value in details.items() if (count := as_int(value)) is not None}
    if not any(counts.values()):
        return None
    given, output = _sides(counts) if min(counts.values()) >= 0 else (None, None)
    given = None if details.get("input", 0) is None else given
    output = None if details.get("output", 0) is None else output
    tokens = replace(cached_tokens(counts), input=given, output=output)
    cost = as_float(dig(_decoded_twice(observation.get("costDetails")), "total")) or None
    estimated = cost is not None and not observation.get("providedCostDetails")
    return Usage(tokens, observation.string("model"), cost, estimated)


def _sides(counts: dict[str, int]) -> tuple[int, int]:
    """Input and output. Buckets should not overlap, but some SDKs' do: the total tells."""
    plain = counts.get("input", 0), counts.get("output", 0)
    given, output = (
        sum(count for key, count in counts.items() if key.split("_")[0] == side)
        for side in ("input", "output")
    )
    cached = sum(counts.get(key, 0) for key in ANTHROPIC_CACHE)
    candidates = [(given + cached, output), (given, output), plain]
    return next((each for each in candidates if sum(each) == counts.get("total")), candidates[0])
