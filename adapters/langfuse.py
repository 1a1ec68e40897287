"""A trace downloaded from Langfuse, or observations from its API. They form a tree of spans."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ..core.model import Item, Json, Place, Usage
from .otel import runs
from .otel.messages import latest, messages, tool_arguments, tool_result
from .otel.tree import Role, Span
from .records import Record
from .shared.usage import cached_tokens
from .shared.values import (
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
from .source import Source

ROLES = {"GENERATION": Role.MODEL, "TOOL": Role.TOOL, "AGENT": Role.AGENT}
LISTS = (("observations",), ("trace", "observations"), ("data",))
ANTHROPIC_BUCKETS = ("cache_read_input_tokens", "cache_creation_input_tokens")


def recognise(head: Sequence[Record]) -> bool:
    return any(True for record in head for _ in _observations(record))


def read(source: Source) -> Iterator[Item]:
    return runs(span for record in source.records() for span in _spans(record))


def _observations(record: Record) -> Iterator[tuple[dict[str, Json], Place]]:
    keys = next((keys for keys in LISTS if as_list(dig(record.value, *keys))), None)
    listed = as_list(dig(record.value, *keys)) if keys else [record.value]
    for index, each in enumerate(map(as_dict, listed)):
        if each.keys() >= {"id", "type", "startTime"} and each.keys() & {"traceId", "level"}:
            yield each, record.at(*keys, index) if keys else record.at()


def _spans(record: Record) -> Iterator[Span]:
    trace = as_dict(record.value.get("trace")) or record.value
    for observation, place in _observations(record):
        span = _span(observation, place)
        span.trace = as_text(observation.get("traceId") or trace.get("id"))
        span.session = as_str(trace.get("sessionId"))
        yield span


def _span(observation: dict[str, Json], place: Place) -> Span:
    role = ROLES.get(as_text(observation["type"]), Role.STEP)
    span = Span(
        place,
        trace="",
        id=as_text(observation["id"]),
        parent=as_text(observation.get("parentObservationId")),
        role=role,
        name=as_text(observation.get("name")),
        start=as_time(observation["startTime"]),
        end=as_time(observation.get("endTime")),
    )
    if observation.get("level") == "ERROR":
        span.error = as_text(observation.get("statusMessage"))
    given, returned = (_decoded_twice(observation.get(key)) for key in ("input", "output"))
    if role is Role.TOOL:
        attributes = as_dict(dig(_decoded_twice(observation.get("metadata")), "attributes"))
        span.name = (
            as_text(attributes.get("gen_ai.tool.name") or attributes.get("ai.toolCall.name"))
            or span.name
        )
        span.arguments = tool_arguments(given)
        if span.end or returned is not None or span.error is not None:
            span.result = tool_result(returned, span.error, place, span.end)
    else:
        span.inputs, span.outputs = latest(messages(given, "user")), messages(returned, "assistant")
        span.usage = _usage(observation) if role is Role.MODEL else None
    return span


def _decoded_twice(value: Json) -> Json:
    """Langfuse encodes inputs and outputs as JSON once, twice or not at all."""
    return decoded(decoded(value))


def _usage(observation: dict[str, Json]) -> Usage | None:
    details = as_dict(_decoded_twice(observation.get("usageDetails"))) or as_dict(
        observation.get("usage")
    )
    counts = {key: count for key, value in details.items() if (count := as_int(value)) is not None}
    if not any(counts.values()):
        return None
    given, output = _sides(counts) if min(counts.values()) >= 0 else (None, None)
    given = None if details.get("input", 0) is None else given
    output = None if details.get("output", 0) is None else output
    cost = as_float(dig(_decoded_twice(observation.get("costDetails")), "total")) or None
    return Usage(
        replace(cached_tokens(counts), input=given, output=output),
        model=as_str(observation.get("model")),
        cost_usd=cost,
        estimated=cost is not None and not observation.get("providedCostDetails"),
    )


def _sides(counts: dict[str, int]) -> tuple[int, int]:
    """Input and output. Buckets should not overlap, but some SDKs' do: the total tells."""
    plain = counts.get("input", 0), counts.get("output", 0)
    given, output = (
        sum(count for key, count in counts.items() if key.split("_")[0] == side)
        for side in ("input", "output")
    )
    cached = sum(counts.get(key, 0) for key in ANTHROPIC_BUCKETS)
    candidates = [(given + cached, output), (given, output), plain]
    return next((each for each in candidates if sum(each) == counts.get("total")), candidates[0])
