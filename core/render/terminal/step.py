"""One step with everything that is kept of it, alone or as a frame of a replay."""

from collections.abc import Iterator

from ... import words
from ...model import Keep, Run
from .. import details
from ..timeline import Entry, Timeline
from .layout import BLANK, Line, Sheet, aside, field
from .timeline import Columns, rows

_NAMES = 11  # the width of the column of names
_BAR = ("│ ", "dim")  # sets trace text apart, so that it cannot pass for a line of ours
_NEIGHBOURS = 2


def render(timeline: Timeline, entry: Entry) -> Sheet:
    """A step in full, then the steps around it."""
    run, at = timeline.run, timeline.entries.index(entry)
    around = timeline.entries[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1]
    columns = Columns(around)
    lines = [*in_full(timeline, entry), BLANK]
    lines += [next(rows(neighbour, columns)) for neighbour in around]
    if run.header.keep is not Keep.FULL:
        lines += [BLANK, aside(words.HOW_TO_KEEP_TEXT[run.header.keep])]
    return Sheet(lines)


def in_full(timeline: Timeline, entry: Entry) -> Iterator[Line]:
    yield _title(timeline.run, entry)
    yield from (field(name, text, _NAMES) for name, text in details.fields(entry))
    yield from _mentions(entry)
    for name, text in details.texts(entry.step):
        if name:
            yield BLANK
        yield from _text(name, text.splitlines(), height=None)


def frame(timeline: Timeline, entry: Entry, most: int = 8, wrap: int = 3) -> Iterator[Line]:
    """A step as a replay plays it: of each text, `most` lines from its start and its end."""
    yield _title(timeline.run, entry)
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
    for cited in entry.mentions:
        yield field("Cited", details.mention(cited), _NAMES, "yellow")
    for finding in entry.findings:
        name = "Recovered" if finding.recovered else "Finding"
        yield field(name, words.one_line(finding.statement), _NAMES)


def _text(name: str, lines: list[str], height: int | None) -> Iterator[Line]:
    for index, line in enumerate(lines):
        lead = ((("" if index else name).ljust(_NAMES - 2), "bold"), _BAR)
        yield Line(line, lead=lead, height=height, margin=_BAR)
