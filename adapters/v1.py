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
from .shared.usage import tier_of, tokens_named
from .shared.values import Record, as_str
from .source import Source

VIOLATIONS_NAMED = 3
RUN_ID = re.compile(r"[0-9a-f]{8}")
RISK_KIND = re.compile("[a-z_]{1,40}")
PLAIN_FIELDS = ("agent", "parent_call", "speaker", "call_id", "tool", "arguments")
FLAGS = ("estimated", "partial", "total", "underpriced")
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
    return record.string("schema") == "trace-v1"


def _runs(records: Iterable[Record]) -> Iterator[tuple[dict[str, Json], Iterator[Record]]]:
    """Each header with its events. With `--format v1`, events need no header."""
    for group in split_before(records, _opens_run):
        first = next(group)
        if not _opens_run(first):
            yield {}, chain([first], group)
            continue
        if violation := _violation("trace-v1", first):
            raise InputError(f"its header does not fit trace-v1: {violation}")
        listed = enumerate(first.array("events"))
        inside = (first.holding(event, "events", index) for index, event in listed)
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
            yield _usage(record.timed("time"))
        else:
            yield from _observed(record.timed("time"), keep, unedited, keeps_facts)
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
    plain = {name: record.get(name) for name in PLAIN_FIELDS}
    event = record.event(Kind(record.get("kind")), record.text("text"), **plain)
    event.thinking, event.attachments = record.text("thinking"), _attachments(record)
    event.stop = record.get("stop") and Stop(record.get("stop"))
    event.action = record.get("action") and Action(record.get("action"))
    event.mid_turn = record.get("mid_turn") is True
    event.dismissed = record.get("dismissed") is True
    kinds = filter(None, map(as_str, record.array("dismissed_risks")[:20]))
    event.dismissed_risks = tuple(filter(RISK_KIND.fullmatch, kinds))
    if event.kind in (Kind.CALL, Kind.RESULT) and record.get("result") is not None:
        event.result = _result(record.child("result").timed("time"))
    return event


def _result(record: Record) -> Result:
    status = record.get("status") and Status(record.get("status"))
    code, attachments = record.integer("exit_code"), _attachments(record)
    return record.result(record.text("text"), status, exit_code=code, attachments=attachments)


def _attachments(record: Record) -> tuple[Attachment, ...]:
    files = record.children("attachments")
    return tuple(Attachment(file.text("type"), file.integer("size")) for file in files)


def _observed(record: Record, keep: Keep, unedited: bool, keeps_facts: bool) -> Iterator[Item]:
    """The event with the facts that it carries, unless its text may tell something else."""
    event, value = _event(record), record.value
    current = record.get("facts", "version") == FACTS_VERSION
    has_text = keep is Keep.FULL or event.text or (event.result and event.result.text)
    if "facts" in value and (keeps_facts or (unedited and current) or not has_text):
        try:
            given = value["facts"] if current else renamed_facts(value["facts"])
            facts = msgspec.convert(given, Facts)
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


def _usage(record: Record) -> Usage:
    tokens = tokens_named(record.value, (f"{name}_tokens" for name in Tokens.__struct_fields__))
    flags: dict[str, Json] = {name: record.get(name) is True for name in FLAGS}
    return Usage(
        tokens,
        record.get("model"),
        record.number("cost_usd"),
        agent=record.get("agent"),
        time=record.time,
        seconds=record.number("seconds"),
        # These keys came later, so the schema takes any value and only a known one counts.
        purpose=next((each for each in Purpose if each == record.get("purpose")), None),
        tier=tier_of(record.get("tier")),
        inference_geo=record.get("inference_geo") == "us",
        web_searches=record.integer("web_searches") or 0,
        **flags,
    )
