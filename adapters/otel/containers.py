"""Spans out of the containers that tools save them in: OTLP, Tempo, Jaeger and SDK dumps."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from ...core.model import Json, Place
from ..records import Record
from ..shared.values import as_dict, as_float, as_list, as_str, as_text, as_time, dig

Attributes = dict[str, Json]
Keys = tuple[str | int, ...]

RESOURCES = ("resourceSpans", "resource_spans", "batches")
SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
ERROR_CODES = ("2", "ERROR", "STATUS_CODE_ERROR")
NANO, MICRO = 10**9, 10**6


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
