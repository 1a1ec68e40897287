"""What is known of one step, as plain text for the terminal and the page, and as JSON."""

import re
from collections.abc import Callable, Iterable, Iterator

from msgspec import json

from .. import words
from ..model import Attachment, Charge, FailureClass, Json, Kind, Place, Step
from .report import Entry, Report

_LONG_PATH = 36
_PART = r"""[/\\][^/\\\s"',;&|)]+"""
# An absolute path, but not that of a URL. Its last two parts are the group.
_PATH = re.compile(rf"""(?<![^\s"'=(])(?:~|[A-Za-z]:)?(?:{_PART})+((?:{_PART}){{2}})""")


def brief(step: Step) -> str:
    """A step's summary for a narrow row, where long paths would leave no room for the rest."""
    return short_paths(words.summary(step))


def short_paths(text: str) -> str:
    return _PATH.sub(lambda path: path[0] if len(path[0]) < _LONG_PATH else f"…{path[1]}", text)


def fields(entry: Entry, clock: Callable[[float], str] = words.utc) -> list[tuple[str, str]]:
    return [(name, text) for name, text in _fields(entry, clock) if text]


def texts(step: Step) -> list[tuple[str, str]]:
    """All of a step's text where it is kept, else its excerpt, its line and its quotes.

    A text without a name continues the one before.
    """
    body = step.body
    found: list[tuple[str, str | None]]
    if body:
        given = [_argument(*item) for item in (body.arguments or {}).items()]
        found = [("Thinking", body.thinking), ("Text", body.text)]
        found += [("" if index else "Input", text) for index, text in enumerate(given)]
        found.append(("Result", body.result))
    else:
        quotes = dict.fromkeys(step.quotes.values())  # several facts can rest on the same words
        found = [("Text", step.excerpt), ("Input", step.line)]
        found += [("Quote", quote) for quote in quotes if quote not in (step.excerpt or "")]
    return [(name, text) for name, text in found if text and not text.isspace()]


def seconds(step: Step) -> str:
    """How long a call took, if that is known."""
    taken = step.seconds if step.kind is Kind.CALL else None
    return "" if taken is None else words.duration(taken)


def timeline_record(report: Report, entries: Iterable[Entry], text: bool) -> dict[str, Json]:
    """With `text`, each step also has all the text that is kept of it."""
    run = report.run
    return {
        "run_id": run.id,
        "format": run.header.format,
        "keep": run.header.keep,
        "totals": report.diagnosis.totals,
        "turns": report.turn_spend,
        "agents": report.agent_spend,
        "incidents": report.diagnosis.as_json()["incidents"],
        "steps": [_step_record(entry, text) for entry in entries],
    }


def _step_record(entry: Entry, text: bool) -> dict[str, Json]:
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
        "incidents": [{"turn": each.incident.turn, "role": each.role} for each in entry.incidents],
        "risks": [risk.kind for risk in entry.risks],
        "time": step.time,
        "seconds": step.seconds and round(step.seconds, 3),
        "tokens": entry.request and entry.request.tokens,
        "part": step.place.part,
        "line": step.place.line,
        "pointer": step.place.pointer,
        "call_id": step.call_id,
        "paths": step.recorded_paths or step.paths,
        "files": step.paths,
        "quote": step.quote,
        "relation": entry.relation,
    }
    return record | {"body": step.body, "excerpt": step.excerpt} if text else record


def _fields(entry: Entry, clock: Callable[[float], str]) -> Iterator[tuple[str, str | None]]:
    step, facts, outcome = entry.step, entry.step.facts, entry.step.outcome
    when = None if step.time is None else clock(step.time)
    yield "When", words.joined(f"turn {entry.turn}", when)
    answer = outcome.place if outcome and outcome.place != step.place else None
    yield "Source", words.joined(_place(step.place), f"result {_place(answer)}" if answer else None)
    yield "Call", words.joined(facts.action, words.one_line(step.call_id or ""))
    if step.parent:
        yield "Answers" if step.kind is Kind.RESULT else "Started by", f"step {step.parent}"
    yield "Files", words.one_line(words.files(step), 2000)
    if outcome:
        code = None if outcome.exit_code is None else f"exit {outcome.exit_code}"
        size = words.plural(facts.result_size, "character") if outcome.place else None
        yield "Status", words.joined(outcome.status or "not recorded", code, size)
    if facts.failure and facts.failure.failure_class is not FailureClass.OTHER:
        yield "Failure", facts.failure.failure_class.replace("_", " ")
    if facts.check:
        yield "Check", words.check(facts.check)
    if entry.request:
        yield "Request", _request(entry.request)
    attached = (*step.attachments, *(outcome.attachments if outcome else ()))
    yield "Attached", ", ".join(map(_attachment, attached))


def _place(place: Place) -> str:
    return words.place(place.part, place.line, place.pointer)


def _request(charge: Charge) -> str:
    tokens, cost = charge.tokens, charge.cost_usd
    estimated = " estimated" if charge.estimated else ""
    counts = {"in": tokens.input, "from cache": tokens.cache_read, "out": tokens.output}
    return words.joined(
        words.one_line(charge.model or ""),
        ", ".join(f"{count:,} {name}" for name, count in counts.items() if count is not None),
        None if cost is None else words.money(cost) + estimated,
        "a lower bound" if charge.partial or charge.underpriced else None,
    )


def _attachment(attachment: Attachment) -> str:
    size = "" if attachment.size is None else f" ({words.plural(attachment.size, 'byte')})"
    return words.one_line(attachment.type, 60) + size


def _argument(name: str, value: Json) -> str:
    text = value if isinstance(value, str) else json.format(json.encode(value), indent=0).decode()
    return f"{name}:\n{text}" if "\n" in text else f"{name}: {text}"
