"""Steps with their text: one in full, or each in turn as a replay. Nothing is executed."""

from collections.abc import Iterator, Sequence

from ... import words
from ...model import Keep, Run
from .. import details
from ..report import Entry, Report, risk_label
from .layout import BLANK, Line, Screen, aside, field, heading
from .timeline import Columns, step_rows

NAMES = 11  # the width of the column of names
_BAR = ("│ ", "dim")  # sets trace text apart, so that it cannot pass for a line of ours
_NEIGHBOURS = 2


def render_step(report: Report, entry: Entry) -> Screen:
    """A step in full, then the steps around it."""
    run, at = report.run, report.entries.index(entry)
    around = report.entries[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1]
    columns = Columns(around)
    lines = [*step_in_full(report, entry), BLANK]
    lines += [next(step_rows(neighbour, columns)) for neighbour in around]
    if run.header.keep is not Keep.FULL:
        lines += [BLANK, aside(words.HOW_TO_KEEP_TEXT[run.header.keep])]
    return Screen(lines)


def step_in_full(report: Report, entry: Entry) -> Iterator[Line]:
    yield _title(report.run, entry)
    yield from (field(name, text, NAMES) for name, text in details.fields(entry, words.local))
    yield from _mentions(entry)
    for name, text in details.texts(entry.step):
        if name:
            yield BLANK
        yield from _text(name, text.splitlines(), height=None)


def step_frame(report: Report, entry: Entry, most: int = 8, wrap: int = 3) -> Iterator[Line]:
    """A step as a replay plays it: of each text, `most` lines from its start and its end."""
    yield _title(report.run, entry)
    for name, text in details.texts(entry.step) or [("", words.summary(entry.step))]:
        lines = text.splitlines()
        if most == 1:
            lines = [words.one_line(text)]
        elif len(lines) > most + 1:
            lines[most // 2 : -most // 2] = [f"… {len(lines) - most:,} more lines …"]
        yield from _text(name, [line[:1000] for line in lines], height=wrap)
    yield from _mentions(entry)


def _title(run: Run, entry: Entry) -> Line:
    step = entry.step
    text = words.joined(
        words.label(step),
        words.outcome(step),
        details.seconds(step),
        f"subagent {step.agent}" if step.agent else None,
        words.one_line(step.speaker or "", 60),
    )
    lead = ((f"Step {step.number} of {len(run.steps)}  ", "bold cyan"),)
    return Line(text, "bold red" if step.failed else "bold", lead, height=2)


def _mentions(entry: Entry) -> Iterator[Line]:
    for cited in entry.hypotheses:
        yield field("Cited", str(cited), NAMES, "yellow")
    for told in entry.incidents:
        yield field("Incident", str(told), NAMES, "yellow")
    for risk in entry.risks:
        yield field("Risk", f"{risk.title} ({risk_label(risk)})", NAMES, "yellow")
    for finding in entry.findings:
        name = "Recovered" if finding.recovered else "Finding"
        yield field(name, words.one_line(finding.statement), NAMES)


def _text(name: str, lines: list[str], height: int | None) -> Iterator[Line]:
    for index, line in enumerate(lines):
        lead = ((("" if index else name).ljust(NAMES - 2), "bold"), _BAR)
        yield Line(line, lead=lead, height=height, margin=_BAR)


def render_replay(report: Report, entries: Sequence[Entry]) -> Screen:
    lines = list(replay_header(report.run))
    for entry in entries:
        lines += [BLANK, *step_frame(report, entry)]
    return Screen(lines)


def replay_header(run: Run) -> Iterator[Line]:
    yield heading(f"Replay of run {run.id}. Nothing is executed.")
    if run.header.keep is not Keep.FULL:
        yield aside(words.HOW_TO_KEEP_TEXT[run.header.keep])
