"""The v1 JSON exports: the run (`schemas/trace-v1.json`) and its diagnosis."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from heapq import merge

import msgspec

from ...model import Body, Charge, Json, JsonObject, Keep, Kind, Run, Step, plain
from ..report import Report


def render(report: Report) -> str:
    head, events = records(report)
    return "".join(json.dumps(record) + "\n" for record in (head, *events))


def records(report: Report) -> tuple[JsonObject, list[JsonObject]]:
    """The header and the events, as plain data."""
    run, diagnosis = report.run, report.diagnosis
    events = list(_events(report))
    head = _record(
        schema="trace-v1",
        run_id=run.id,
        exported_from=run.header.exported_from,
        scope=run.header.scope,
        format=run.header.format,
        verdict=diagnosis.verdict,
        summary=diagnosis.summary,
        # trace-v1 has three levels, and its readers take no text from an excerpt.
        keep=Keep.EVIDENCE if run.header.keep is Keep.EXCERPTS else run.header.keep,
        digest=run.digest,
        seal=seal(events),
        gaps=run.header.gaps,
    )
    return head, events


def seal(events: Iterable[Json]) -> str:
    """A digest of exported events, by which an import knows that nobody has edited them."""
    digest = hashlib.sha256()
    for event in events:
        digest.update(json.dumps(event, sort_keys=True).encode())
    return f"sha256:{digest.hexdigest()}"


def _events(report: Report) -> Iterator[JsonObject]:
    run = report.run
    charges = sorted(run.header.charges, key=lambda charge: charge.step)
    usage = ((charge.step, _usage(charge)) for charge in charges)
    steps = ((step.number, _event(step, run)) for step in run.steps)
    is_whole = len(report.in_scope) == len(run.steps)
    for number, event in merge(usage, steps, key=lambda pair: pair[0]):
        held = report.in_scope if event["kind"] == "usage" else report.with_text
        is_held = min(number, len(run.steps)) in held and not event.get("total")
        yield event if is_whole or is_held else event | {"out_of_scope": True}


def _event(step: Step, run: Run) -> JsonObject:
    body, outcome = step.body or Body(), step.outcome
    started_by = run.step(step.parent) if step.parent and step.kind != Kind.RESULT else None
    return _record(
        step=step.number,
        kind=step.kind,
        time=step.time,
        agent=_agent(step.agent),
        parent_call=started_by and started_by.call_id,
        speaker=step.speaker,
        thinking=body.thinking,
        text=body.text,
        stop=step.stop,
        mid_turn=step.mid_turn or None,
        dismissed=step.dismissed or None,
        dismissed_risks=list(step.dismissed_risks) or None,
        attachments=step.attachments,
        tool=step.tool or (step.facts.action if step.kind is Kind.CALL else None),
        call_id=step.call_id,
        action=body.action,
        arguments=body.arguments,
        line=step.line,
        result=outcome
        and _record(
            status=outcome.status,
            exit_code=outcome.exit_code,
            time=outcome.time,
            text=body.result,
            attachments=outcome.attachments,
        ),
        paths=step.paths,
        quotes=step.quotes or None,
        excerpt=None if step.body else step.excerpt,
        facts={"version": run.header.facts_version, **msgspec.to_builtins(step.facts)},
    )


def _usage(charge: Charge) -> JsonObject:
    return _record(
        kind="usage",
        model=charge.model,
        input_tokens=charge.tokens.input,
        output_tokens=charge.tokens.output,
        cache_read_tokens=charge.tokens.cache_read,
        cache_write_tokens=charge.tokens.cache_write,
        cache_write_1h_tokens=charge.tokens.cache_write_1h,
        cost_usd=charge.cost_usd,
        estimated=charge.estimated or None,
        partial=charge.partial or None,
        total=charge.total or None,
        agent=_agent(charge.agent),
        time=charge.time,
        seconds=charge.seconds,
        purpose=charge.purpose,
        tier=charge.tier,
        inference_geo="us" if charge.inference_geo else None,
        web_searches=charge.web_searches or None,
        underpriced=charge.underpriced or None,
    )


def _agent(number: int) -> str | None:
    return f"subagent-{number}" if number else None


def _record(**fields: object) -> JsonObject:
    given = {name: value for name, value in fields.items() if value is not None and value != ()}
    return plain(given)


def render_diagnosis(report: Report) -> str:
    return json.dumps({**report.diagnosis.as_json(), "digest": report.run.digest}, indent=2) + "\n"
