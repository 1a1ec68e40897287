"""The JSON of `timeline` and `replay`."""

from collections.abc import Iterable

from .. import words
from ..model import Json
from .timeline import Entry, Timeline


def timeline_record(timeline: Timeline, entries: Iterable[Entry], text: bool) -> dict[str, Json]:
    """With `text`, each step also has all the text that is kept of it."""
    run = timeline.run
    return {
        "run_id": run.id,
        "format": run.header.format,
        "keep": run.header.keep,
        "totals": timeline.diagnosis.totals,
        "turns": timeline.turn_spend,
        "agents": timeline.agent_spend,
        "steps": [step_record(entry, text) for entry in entries],
    }


def step_record(entry: Entry, text: bool) -> dict[str, Json]:
    step, outcome = entry.step, entry.step.outcome
    record = {
        "step": step.number,
        "turn": entry.turn,
        "agent": step.agent,
        "parent": step.parent,
        "kind": step.kind,
        "tool": step.tool,
        "action": step.facts.action,
        "summary": words.summary(step),
        "status": step.status,
        "exit_code": outcome and outcome.exit_code,
        "failed": step.failed,
        "cited": entry.cited,
        "time": step.time,
        "seconds": step.seconds and round(step.seconds, 3),
        "tokens": entry.request and entry.request.tokens,
        "part": step.place.part,
        "line": step.place.line,
        "pointer": step.place.pointer,
        "call_id": step.call_id,
        "paths": step.paths,
        "quote": step.quote,
        "relation": entry.relation,
    }
    return record | {"body": step.body} if text else record
