"""Agent Run Debugger's neutral trace: attempts and their events, with no prompts or arguments."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..core.model import (
    Event,
    Gap,
    Item,
    Json,
    Kind,
    NewRun,
    Private,
    Result,
    Status,
    Tokens,
    Usage,
)
from .records import Record
from .sessions import with_unknown_as_gap
from .shared.content import of_subagent
from .shared.results import result_event
from .shared.values import added, as_dict, as_float, as_int, as_list, as_str, as_text, as_time, dig
from .source import Source

SCHEMA = "hermes-run-debugger/trace"
RECORD_KINDS = ("trace", "attempt", "event")
STATUSES = {
    "ok": Status.OK,
    "failed": Status.ERROR,
    "interrupted": Status.CANCELLED,
    "skipped": Status.CANCELLED,
}
OUTCOMES = {"completed": Kind.END, "failed": Kind.ERROR, "interrupted": Kind.INTERRUPT}
KINDS = {"retry": Kind.RETRY, "interrupt": Kind.INTERRUPT}
LINKS = ("event_id", "span_id")
COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
NO_TEXT = Gap(
    "content",
    "This format has no prompts, replies, arguments or whole results, so no claim can be checked.",
    "Import the trace that it was made from.",
)
PARTIAL = Gap("partial", "The trace says that it is incomplete.", "Import its source instead.")


def recognise(head: Sequence[Record]) -> bool:
    return any(record.value.get("schema") == SCHEMA for record in head)


def read(source: Source) -> Iterator[Item]:
    runs: dict[str, list[Record]] = defaultdict(list)
    for record in source.records():
        runs[as_text(record.value.get("run_id"))].append(record)
    for run_id, records in runs.items():
        yield NewRun()
        yield Private(run_id)
        yield from _run(records)
        yield from with_unknown_as_gap(
            each.at() for each in records if each.value.get("kind") not in RECORD_KINDS
        )
        if any(dig(record.value, "completeness", "status") == "partial" for record in records):
            yield PARTIAL
        yield NO_TEXT


def _run(records: list[Record]) -> Iterator[Item]:
    attempts = {_attempt_id(each): each for each in records if each.value.get("kind") == "attempt"}
    events = [record for record in records if record.value.get("kind") == "event"]
    events.sort(key=lambda record: as_int(record.value.get("source_sequence")) or 0)
    last_events = {_attempt_id(record): record for record in events}
    last_requests = {_attempt_id(each): each for each in events if _is_request(each.value)}
    calls: dict[str, dict[str, Json]] = {}  # those that await a result, by event and by span
    failed: set[str] = set()
    for record in events:
        key = _attempt_id(record)
        attempt = attempts.get(key)
        items = list(_event(record, calls, final=last_requests.get(key) is record))
        if any(isinstance(item, Event) and item.kind is Kind.ERROR for item in items):
            failed.add(key)
        if attempt and last_events[key] is record and key not in failed:
            items += _outcome(attempt)
        is_child = attempt and attempt.value.get("parent_attempt_id")
        yield from of_subagent(items, key, None) if is_child else items
    for key, attempt in attempts.items():
        if key not in last_events and not attempt.value.get("parent_attempt_id"):
            yield from _outcome(attempt)


def _attempt_id(record: Record) -> str:
    return as_text(record.value.get("attempt_id"))


def _is_request(event: dict[str, Json]) -> bool:
    return event.get("event_kind") in ("model_call", "provider_error")


def _outcome(attempt: Record) -> Iterator[Event]:
    outcome = as_text(attempt.value.get("outcome"))
    if kind := OUTCOMES.get(outcome):
        text = "" if kind is Kind.END else f"outcome: {outcome}"
        yield Event(kind, attempt.at(), text, time=as_time(attempt.value.get("ended_at")))


def _event(record: Record, calls: dict[str, dict[str, Json]], final: bool) -> Iterator[Item]:
    event, time = record.value, as_time(record.value.get("wall_time"))
    kind, said = as_text(event.get("event_kind")), as_text(event.get("reported_error"))
    yield from _usage(event, time)
    if kind == "tool_call":
        yield _call_or_result(record, calls)
    elif _is_request(event):
        if kind == "provider_error" or event.get("reported_status") == "failed":
            yield Event(Kind.ERROR if final else Kind.RETRY, record.at(), said, time=time)
    elif kind == "note" and event.get("name") == "human":
        yield Event(Kind.PROMPT, record.at(), time=time)
    else:
        text = ": ".join(filter(None, [kind, as_text(event.get("name")), said]))
        yield Event(KINDS.get(kind, Kind.NOTE), record.at(), text, time=time)


def _call_or_result(record: Record, calls: dict[str, dict[str, Json]]) -> Event:
    """A call is one event with its status, or a start and then a result that points back to it."""
    event, time = record.value, as_time(record.value.get("wall_time"))
    status = STATUSES.get(as_text(event.get("reported_status")))
    result = Result(record.at(), as_text(event.get("reported_error")), status, time=time)
    for link in [event.get("span_id"), *as_list(event.get("causal_parents"))]:
        start = calls.get(as_text(link), {})
        if start and (not event.get("name") or (status and event["name"] == start.get("name"))):
            call_id = as_text(start.get("event_id"))
            start.clear()
            return result_event(result, call_id)
    if status is None:
        start = dict(event)
        calls.update((as_text(event[key]), start) for key in LINKS if event.get(key))
    reference = event.get("arguments_ref")
    return Event(
        Kind.CALL,
        record.at(),
        time=time,
        call_id=as_str(event.get("event_id")),
        tool=as_text(event.get("name")),
        arguments={"arguments_ref": reference} if reference else None,
        result=result if status else None,
    )


def _usage(event: dict[str, Json], time: float | None) -> Iterator[Usage]:
    usage = as_dict(event.get("usage"))
    given, output, read, written = (as_int(usage.get(name)) for name in COUNTS)
    cost = as_float(usage.get("cost"))
    if given is not None:
        given = added(given, read, written)  # its importers copy counts that leave the cache out
    if (given, output, cost) != (None, None, None):
        yield Usage(
            Tokens(given, output, read, written),
            model=as_str(event.get("name")) if _is_request(event) else None,
            cost_usd=cost,
            estimated=usage.get("cost_kind") == "estimated",
            time=time,
        )
