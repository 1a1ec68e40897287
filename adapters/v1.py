"""Our neutral format: a `trace-v1` record, then an `event-v1` record for each event."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import msgspec

from ..core.errors import InputError
from ..core.model import (
    FACTS_VERSION,
    About,
    Action,
    Attachment,
    Event,
    Excerpt,
    Facts,
    Gap,
    Item,
    Json,
    Keep,
    Kind,
    NewRun,
    Observation,
    Purpose,
    Result,
    Scope,
    Status,
    Stop,
    Tokens,
    Usage,
)
from ..core.model.events import split_before
from ..core.render.exports.v1 import seal
from ..core.store.upgrade import renamed_facts
from .shared.usage import tier_of
from .shared.values import Record, as_dict, as_float, as_int, as_list, as_time
from .source import Source

VIOLATIONS_NAMED = 3
RUN_ID = re.compile(r"[0-9a-f]{8}")
OTHER_FACTS = Gap(
    "other_facts",
    "Another version of rundebug observed this run, so some facts may be missing.",
    "Import the original trace with this version.",
)
EDITED_WITHOUT_TEXT = Gap(
    "edited_without_text",
    "This export was changed, but it has only quotes, so a change of wording does not count.",
    "Export the original trace with --keep full, and edit that.",
)
EDITED_PART = Gap(
    "partial",
    "This export of a part of a run was changed, so what happened outside that part is unknown.",
    "Export the whole run, and edit that.",
)


def recognise(head: Sequence[Record]) -> bool:
    return any(map(_opens_run, head))


def read(source: Source) -> Iterator[Item]:
    return read_records(source.records)


def read_records(records: Callable[[], Iterable[Record]]) -> Iterator[Item]:
    for (head, events), (_, again) in zip(_runs(records()), _runs(records()), strict=True):
        unedited = "seal" in head and head["seal"] == seal(event.value for event in again)
        keep = Keep(head.get("keep", Keep.FULL))
        yield NewRun(keep)
        yield from msgspec.convert(head.get("gaps", []), list[Gap])
        if "seal" in head and not unedited and keep is not Keep.FULL:
            yield EDITED_WITHOUT_TEXT
        scope = msgspec.convert(head.get("scope"), Scope | None, strict=False)
        yield About(exported_from=_exported_from(head), scope=scope)
        if scope and not unedited and keep is Keep.FULL:
            yield EDITED_PART
        # Facts that are observed afresh would not fit those of the steps that have no text.
        yield from _items(events, keep, unedited, keeps_facts=bool(scope) and unedited)


def _exported_from(head: dict[str, Json]) -> str | None:
    """The run that the first export was made of. Only what has the shape of our ids is kept."""
    run_id = head.get("exported_from") or head.get("run_id")
    return run_id if "digest" in head and RUN_ID.fullmatch(run_id or "") else None


def _opens_run(record: Record) -> bool:
    return record.value.get("schema") == "trace-v1"


def _runs(records: Iterable[Record]) -> Iterator[tuple[dict[str, Json], Iterator[Record]]]:
    """Each header with its events. With `--format v1`, events need no header."""
    for group in split_before(records, _opens_run):
        first = next(group)
        if not _opens_run(first):
            yield {}, chain([first], group)
            continue
        if violation := _violation("trace-v1", first):
            raise InputError(f"its header does not fit trace-v1: {violation}")
        inside = [
            Record(as_dict(event), first.line, first.at("events", index).pointer)
            for index, event in enumerate(as_list(first.value.get("events")))
        ]
        yield first.value, chain(inside, group)


def _items(
    records: Iterable[Record], keep: Keep, unedited: bool, keeps_facts: bool
) -> Iterator[Item]:
    violations: list[str] = []
    sound = 0
    for record in records:
        if violation := _violation("event-v1", record):
            violations.append(violation)
            continue
        sound += 1
        if record.value["kind"] == "usage":
            yield _usage(record.value)
        else:
            yield from _observed(_event(record), record, keep, unedited, keeps_facts)
    if violations and not sound:
        raise InputError(f"no event fits event-v1: {violations[0]}")
    if violations:
        named = "; ".join(violations[:VIOLATIONS_NAMED])
        said = f"Events that do not fit event-v1 were skipped ({len(violations)}): {named}."
        yield Gap("skipped_lines", said, "Correct them, and import the file again.")


def _violation(schema: str, record: Record) -> str | None:
    """Where a record breaks a schema. The validator's own message would quote the value."""
    from ..schemas import validator

    error = next(validator(schema).iter_errors(record.value), None)
    if error is None:
        return None
    path = [str(key) for key in error.absolute_schema_path if key != "properties"]
    rule = "a call needs a tool" if path[0] == "then" else " ".join(path)
    needed = f" {', '.join(error.validator_value)}" if error.validator == "required" else ""
    return f"line {record.line} ({rule}{needed})"


def _event(record: Record) -> Event:
    value = record.value
    return Event(
        kind=Kind(value["kind"]),
        place=record.at(),
        text=value.get("text") or "",
        thinking=value.get("thinking") or "",
        time=as_time(value.get("time")),
        agent=value.get("agent"),
        parent_call=value.get("parent_call"),
        speaker=value.get("speaker"),
        stop=value.get("stop") and Stop(value["stop"]),
        attachments=_attachments(value),
        call_id=value.get("call_id"),
        tool=value.get("tool"),
        arguments=value.get("arguments"),
        action=value.get("action") and Action(value["action"]),
        result=_result(record),
        mid_turn=value.get("mid_turn") is True,
        dismissed=value.get("dismissed") is True,
    )


def _result(record: Record) -> Result | None:
    value = record.value.get("result")
    if value is None or record.value["kind"] not in (Kind.CALL, Kind.RESULT):
        return None
    return Result(
        place=record.at("result"),
        text=value.get("text") or "",
        status=value.get("status") and Status(value["status"]),
        exit_code=as_int(value.get("exit_code")),
        time=as_time(value.get("time")),
        attachments=_attachments(value),
    )


def _attachments(value: dict[str, Json]) -> tuple[Attachment, ...]:
    found = value.get("attachments", ())
    return tuple(Attachment(each["type"], as_int(each.get("size"))) for each in found)


def _observed(
    event: Event, record: Record, keep: Keep, unedited: bool, keeps_facts: bool
) -> Iterator[Item]:
    """The event with the facts that it carries, unless its text may tell something else."""
    value = record.value
    current = as_dict(value.get("facts")).get("version") == FACTS_VERSION
    has_text = keep is Keep.FULL or event.text or (event.result and event.result.text)
    if "facts" in value and (keeps_facts or (unedited and current) or not has_text):
        try:
            facts = msgspec.convert(
                value["facts"] if current else renamed_facts(value["facts"]), Facts
            )
        except msgspec.ValidationError:
            raise InputError(f"this version cannot read the facts at line {record.line}") from None
        event.observed = Observation(
            facts,
            Excerpt(value["line"]) if "line" in value else None,
            tuple(map(Excerpt, value.get("paths", ()))),
            {fact: Excerpt(quote) for fact, quote in value.get("quotes", {}).items()},
        )
        if not current:
            yield OTHER_FACTS
    yield event


def _usage(value: dict[str, Json]) -> Usage:
    counts = (f"{name}_tokens" for name in Tokens.__struct_fields__)
    return Usage(
        tokens=Tokens(*(as_int(value.get(name)) for name in counts)),
        model=value.get("model"),
        cost_usd=as_float(value.get("cost_usd")),
        estimated=value.get("estimated", False),
        partial=value.get("partial", False),
        total=value.get("total", False),
        agent=value.get("agent"),
        time=as_time(value.get("time")),
        seconds=as_float(value.get("seconds")),
        # These keys came later, so the schema takes any value and only a known one counts.
        purpose=next((each for each in Purpose if each == value.get("purpose")), None),
        tier=tier_of(value.get("tier")),
        inference_geo=value.get("inference_geo") == "us",
        web_searches=as_int(value.get("web_searches")) or 0,
        underpriced=value.get("underpriced") is True,
    )
