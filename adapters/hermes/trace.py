"""The hermes-trace plugin's JSON: turns of timed spans, with only the start of each result."""

from collections.abc import Iterator, Sequence

from ...core.model import (
    About,
    Event,
    Gap,
    Item,
    Json,
    Kind,
    NewRun,
    Place,
    Private,
    Result,
    Status,
    Usage,
)
from ..records import Record
from ..sessions import ItemOrUnknown, with_unknown_as_gap
from ..shared.content import listed, stop_of
from ..shared.results import STATUSES, read_result
from ..shared.usage import tokens_named
from ..shared.values import as_dict, as_float, as_str, as_text, as_time, decoded, dig
from ..source import Source

Span = dict[str, Json]

COUNTS = ("prompt_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
CLOSINGS = ('"}', "}", '"}]}', "}]}")
PREVIEWS = Gap(
    "previews",
    "hermes-trace keeps only the start of each result and message, and no steps of subagents.",
    "Import the session from `hermes sessions export`.",
)


def recognise(head: Sequence[Record]) -> bool:
    return any(map(_is_trace, head))


def read(source: Source) -> Iterator[Item]:
    for record in filter(_is_trace, source.records()):
        yield NewRun()
        yield Private(as_text(record.value["session_id"]))
        yield About(as_str(record.value["session_id"]), harness="hermes")
        turns = listed(record.value, record.at(), "turns")
        yield from with_unknown_as_gap(item for each in turns for item in _turn(*each))
        yield PREVIEWS


def _is_trace(record: Record) -> bool:
    return record.value.keys() >= {"session_id", "turns", "subagents"}


def _turn(turn: Span, place: Place) -> Iterator[ItemOrUnknown]:
    prompt = as_text(turn.get("user_message"))
    yield Event(Kind.PROMPT, place, prompt, time=as_time(turn.get("started_at")))
    spans = list(listed(turn, place, "spans"))
    last = next((span for span, _ in reversed(spans) if span.get("kind") == "llm_call"), {})
    for span, at in spans:
        if span.get("kind") == "tool_call":
            yield _call(span, at)
        elif span.get("kind") != "llm_call":
            yield at
        elif span.get("status") == "error":
            error = as_text(dig(span, "metadata", "error"))
            kind = Kind.ERROR if span is last else Kind.RETRY
            yield Event(kind, at, error, time=as_time(span.get("ended_at")))
        elif counts := as_dict(dig(span, "metadata", "usage")):
            yield Usage(
                tokens_named(counts, COUNTS),
                model=as_str(dig(span, "metadata", "model")),
                time=as_time(span.get("started_at")),
                seconds=as_float(dig(span, "metadata", "api_duration")),
            )
    if (reply := as_text(turn.get("assistant_response"))) and last.get("status") != "error":
        stop = stop_of(dig(last, "metadata", "finish_reason"))
        yield Event(Kind.REPLY, place, reply, time=as_time(turn.get("ended_at")), stop=stop)


def _call(span: Span, place: Place) -> Event:
    metadata = as_dict(span.get("metadata"))
    return Event(
        Kind.CALL,
        place,
        time=as_time(span.get("started_at")),
        tool=as_text(span.get("name")),
        arguments=as_dict(metadata.get("args")),
        result=_result(span, place) if "result_preview" in metadata else None,
    )


def _result(span: Span, place: Place) -> Result:
    preview = as_text(span["metadata"]["result_preview"])
    result = read_result(_closed(preview), place, as_time(span.get("ended_at")))
    # The span's status comes from the whole result, of which the preview may lack the exit code.
    if result.status in (None, Status.OK) and result.exit_code is None:
        result.status = STATUSES.get(as_text(span.get("status")), Status.OK)
    return result


def _closed(preview: str) -> str:
    """JSON that was cut short, with as much of it as can be made whole."""
    if not preview.startswith("{"):
        return preview
    stumps = (preview, preview.rpartition("\\")[0], preview.rpartition(', "')[0])
    mended = (stump + closing for stump in stumps for closing in CLOSINGS)
    return next((each for each in (preview, *mended) if as_dict(decoded(each))), preview)
