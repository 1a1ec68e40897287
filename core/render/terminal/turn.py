"""The screen of `explain --turn`: what was asked, what went wrong and the steps that tell it."""

from collections.abc import Iterator

from msgspec.structs import replace

from ... import words
from ...model import Diagnosis, Run, Turn
from .. import incidents, report, usage
from ..filters import highlights
from ..timeline import timeline
from ..turns import narrowed
from .evidence import finding_text, hypothesis_in_full, incident_lines
from .layout import BLANK, Line, Screen, aside, field, heading, more_in_json
from .timeline import Columns, marks_legend, rows

_CITATIONS = 12
_QUOTE_ROWS = 12
_FINDINGS = 6
_STEPS = 12
_NAMES = 11


def render_turn(run: Run, whole: Diagnosis, number: int, program: str) -> Screen:
    diagnosis, turn = narrowed(run, whole, number), run.turns[number - 1]
    found = timeline(run, diagnosis)
    state = " WENT WRONG" if diagnosis.incidents else ""
    lines = [
        Line(f"TURN {number} OF {len(run.turns)}{state}", "bold yellow" if state else "bold"),
        aside(words.joined(f"run {run.id}", usage.spent(found.turn_spend[number]))),
        *_asked(turn),
    ]
    for rank, hypothesis in enumerate(diagnosis.hypotheses, 1):
        lines += [BLANK, *hypothesis_in_full(run, rank, hypothesis, "", _CITATIONS, _QUOTE_ROWS)]
    for account in incidents.accounts(run, diagnosis):
        lines += [BLANK, *incident_lines(run, account, _CITATIONS, _QUOTE_ROWS)]
    if not (diagnosis.incidents or diagnosis.hypotheses):
        lines += [BLANK, Line(f"No rule fires here. {report.coverage(run)}", height=None)]
    lines += _findings(diagnosis)
    shown = highlights(replace(run, steps=tuple(turn.steps)), diagnosis, _STEPS)
    entries = [entry for entry in found.entries if entry.step.number in shown]
    columns, count = Columns(entries), words.plural(len(turn.steps), "step")
    title = f"The most telling {len(shown)} of {count}" if len(shown) < len(turn.steps) else count
    lines += [BLANK, heading(title), *(line for entry in entries for line in rows(entry, columns))]
    lines += [aside(legend)] if (legend := marks_legend(entries)) else []
    steps = f"--from {min(s.number for s in turn.steps)} --to {max(s.number for s in turn.steps)}"
    lines += [BLANK, field("Next", f"{program} replay {run.id} {steps}", 7)]
    return Screen(lines, max_width=110)


def _asked(turn: Turn) -> Iterator[Line]:
    said = [prompt.quote for prompt in turn.prompts if prompt.quote and not prompt.mid_turn]
    if said:
        yield BLANK
    for index, quote in enumerate(said[-3:]):
        yield field("" if index else "Asked", f'"{words.one_line(quote, 600)}"', 7)


def _findings(diagnosis: Diagnosis) -> Iterator[Line]:
    findings = sorted(diagnosis.findings, key=lambda finding: finding.recovered)
    if findings:
        yield BLANK
    for finding in findings[:_FINDINGS]:
        name = "Recovered" if finding.recovered else "Also seen"
        yield field(name, words.one_line(finding_text(finding)), _NAMES)
    yield from more_in_json(len(findings[_FINDINGS:]))
