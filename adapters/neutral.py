"""Agent Run Debugger's neutral trace: attempts and their events, with no prompts or arguments."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ..core.model import Event, Gap, Item, Json, Kind, NewRun, Private, Status, Usage
from .sessions import with_unknown_as_gap
from .shared.content import of_subagent
from .shared.results import result_event
from .shared.usage import cached_apart
from .shared.values import Record, as_text, joined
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
COUNTED = ("input", "output", "cache_read", "cache_write")
NO_TEXT = Gap(
    "content",
    "This format has no prompts, replies, arguments or whole results, so no claim can be checked.",
    "Import the trace that it was made from.",
)
PARTIAL = Gap("partial", "The trace says that it is incomplete.", "Import its source instead.")


def recognise(head: Sequence[Record]) -> bool:
    return any(record.get("schema") == SCHEMA for record in head)


def read(source: Source) -> Iterator[Item]:
    runs: dict[str, list[Record]] = defaultdict(list)
    for record in source.records():
        runs[record.text("run_id")].append(record)
    for run_id, records in runs.items():
        yield from (NewRun(), Private(run_id))
        yield from _run(records)
        unknown = (each.at() for each in records if each.get("kind") not in RECORD_KINDS)
        yield from with_unknown_as_gap(unknown)
        if any(record.get("completeness", "status") == "partial" for record in records):
            yield PARTIAL
        yield NO_TEXT


def _run(records: list[Record]) -> Iterator[Item]:
    attempts = {each.text("attempt_id"): each for each in records if each.get("kind") == "attempt"}
    events = [record.timed("wall_time") for record in records if record.get("kind") == "event"]
    events.sort(key=lambda event: event.integer("source_sequence") or 0)
    last_events = {event.text("attempt_id"): event for event in events}
    last_requests = {event.text("attempt_id"): event for event in events if _is_request(event)}
    calls: dict[str, dict[str, Json]] = {}  # those that await a result, by event and by span
    failed: set[str] = set()
    for event in events:
        key = event.text("attempt_id")
        attempt = attempts.get(key)
        items = [*_usage(event), *_event(event, calls, final=last_requests.get(key) is event)]
        if any(isinstance(item, Event) and item.kind is Kind.ERROR for item in items):
            failed.add(key)
        if attempt and last_events[key] is event and key not in failed:
            items += _outcome(attempt)
        is_child = attempt and attempt.get("parent_attempt_id")
        yield from of_subagent(items, key, None) if is_child else items
    for key, attempt in attempts.items():
        if key not in last_events and not attempt.get("parent_attempt_id"):
            yield from _outcome(attempt)


def _is_request(event: Record) -> bool:
    return event.get("event_kind") in ("model_call", "provider_error")


def _outcome(attempt: Record) -> Iterator[Event]:
    if kind := OUTCOMES.get(outcome := attempt.text("outcome")):
        text = "" if kind is Kind.END else f"outcome: {outcome}"
        yield attempt.timed("ended_at").event(kind, text)


def _event(event: Record, calls: dict[str, dict[str, Json]], final: bool) -> Iterator[Item]:
    kind, name, said = event.text("event_kind"), event.text("name"), event.text("reported_error")
    if kind == "tool_call":
        yield _call_or_result(event, calls)
    elif _is_request(event):
        if kind == "provider_error" or event.get("reported_status") == "failed":
            yield event.event(Kind.ERROR if final else Kind.RETRY, said)
    elif kind == "note" and name == "human":
        yield event.event(Kind.PROMPT)
    else:
        yield event.event(KINDS.get(kind, Kind.NOTE), joined([kind, name, said], ": "))


def _call_or_result(event: Record, calls: dict[str, dict[str, Json]]) -> Event:
    """A call is one event with its status, or a start and then a result that points back to it."""
    status, name = STATUSES.get(event.text("reported_status")), event.get("name")
    result = event.result(event.text("reported_error"), status)
    for link in [event.get("span_id"), *event.array("causal_parents")]:
        start = calls.get(as_text(link), {})
        if start and (not name or (status and name == start.get("name"))):
            call_id = as_text(start.get("event_id"))
            start.clear()
            return result_event(result, call_id)
    if status is None:
        start = dict(event.value)
        calls.update((event.text(key), start) for key in LINKS if event.get(key))
    call = event.event(Kind.CALL, call_id=event.string("event_id"), tool=as_text(name))
    if reference := event.get("arguments_ref"):
        call.arguments = {"arguments_ref": reference}
    return replace(call, result=result if status else None)


def _usage(event: Record) -> Iterator[Usage]:
    usage, model = event.child("usage"), event.string("name") if _is_request(event) else None
    # Its importers copy counts that leave the cache out.
    tokens = cached_apart(*(usage.get(f"{name}_tokens") for name in COUNTED))
    cost, estimated = usage.number("cost"), usage.get("cost_kind") == "estimated"
    if (usage.integer("input_tokens"), tokens.output, cost) != (None, None, None):
        yield Usage(tokens, model, cost, estimated, time=event.time)
