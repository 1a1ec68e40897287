"""The hermes-trace plugin's JSON: turns of timed spans, with only the start of each result."""

from collections.abc import Iterator

from ...core.model import About, Event, Gap, Kind, Private, Status, Usage
from ..sessions import ItemOrUnknown, RunPerRecord
from ..shared.content import stop_of
from ..shared.results import STATUSES, read_result
from ..shared.usage import tokens_named
from ..shared.values import Record, as_dict, as_time, decoded
from ..source import Source, first_record

COUNTS = ("prompt_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
CLOSINGS = ('"}', "}", '"}]}', "}]}")
PREVIEWS = Gap(
    "previews",
    "hermes-trace keeps only the start of each result and message, and no steps of subagents.",
    "Import the session from `hermes sessions export`.",
)


def _run(record: Record, _: Source) -> Iterator[ItemOrUnknown]:
    yield Private(record.text("session_id"))
    yield About(record.string("session_id"), harness="hermes")
    for turn in record.children("turns"):
        yield from _turn(turn)
    yield PREVIEWS


def _turn(turn: Record) -> Iterator[ItemOrUnknown]:
    yield turn.timed("started_at").event(Kind.PROMPT, turn.text("user_message"))
    spans = [span.timed("started_at") for span in turn.children("spans")]
    last = first_record(span for span in reversed(spans) if span.get("kind") == "llm_call")
    for span in spans:
        metadata = span.child("metadata")
        if span.get("kind") == "tool_call":
            yield _call(span)
        elif span.get("kind") != "llm_call":
            yield span.at()
        elif span.get("status") == "error":
            kind = Kind.ERROR if span is last else Kind.RETRY
            yield span.timed("ended_at").event(kind, metadata.text("error"))
        elif counts := as_dict(metadata.get("usage")):
            tokens, seconds = tokens_named(counts, COUNTS), metadata.number("api_duration")
            yield Usage(tokens, metadata.string("model"), time=span.time, seconds=seconds)
    if (reply := turn.text("assistant_response")) and last.get("status") != "error":
        stop = stop_of(last.get("metadata", "finish_reason"))
        yield turn.timed("ended_at").event(Kind.REPLY, reply, stop=stop)


def _call(span: Record) -> Event:
    metadata = span.child("metadata")
    call = span.event(Kind.CALL, tool=span.text("name"), arguments=as_dict(metadata.get("args")))
    if metadata.has("result_preview"):
        preview = _closed(metadata.text("result_preview"))
        call.result = result = read_result(preview, span.at(), as_time(span.get("ended_at")))
        # The span's status comes from the whole result. The preview may lack the exit code.
        if result.status in (None, Status.OK) and result.exit_code is None:
            result.status = STATUSES.get(span.text("status"), Status.OK)
    return call


def _closed(preview: str) -> str:
    """JSON that was cut short, with as much of it as can be made whole."""
    if not preview.startswith("{"):
        return preview
    stumps = (preview, preview.rpartition("\\")[0], preview.rpartition(', "')[0])
    mended = (stump + closing for stump in stumps for closing in CLOSINGS)
    return next((each for each in (preview, *mended) if as_dict(decoded(each))), preview)


adapter = RunPerRecord(lambda record: record.has("session_id", "turns", "subagents"), _run)
