"""The `timeline` screen: a tree of turns, calls and subagents, as text or as a Gantt chart."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct
from rich.console import Console, ConsoleOptions

from ... import words
from ...model import Keep, Kind
from ...usage.breakdown import Spend
from ...usage.timing import model_waits, moment, span
from .. import details, usage
from ..report import Entry, Report
from .layout import BLANK, Line, Screen, Styled, aside, column, heading

_DEEPEST = 4  # deeper subagents are drawn at this depth
_STYLES = {Kind.PROMPT: "bold", Kind.NOTE: "dim", Kind.END: "dim", Kind.COMPACTION: "magenta"}

_LEGEND = "░ model  █ tool  (each turn has its own scale)"


class Columns:
    """The widths that make a list of entries line up."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        steps = [entry.step for entry in entries]
        self.number = max((len(str(step.number)) for step in steps), default=1)
        self.label = min(13, max((len(words.label(step)) for step in steps), default=1))
        self.time = max((len(details.seconds(entry.step)) for entry in entries), default=0)
        self.context = len("context") if any(map(_context, entries)) else 0

    def lead(self, entry: Entry) -> tuple[Styled, ...]:
        step = entry.step
        style = "red" if step.failed else _STYLES.get(step.kind, "blue" if step.tool else "")
        return (
            (
                "> " if entry.cited else "! " if entry.incidents else "? " if entry.risks else "  ",
                "bold yellow",
            ),
            (f"{step.number:>{self.number}} ", "cyan"),
            (_branch(entry.depth), "dim"),
            (column(words.label(step), self.label) + " ", style),
        )

    def figures(self, time: str, context: str) -> str:
        cells = ((time, self.time), (context, self.context))
        return " ".join(text.rjust(width) for text, width in cells if width)

    def margin(self, depth: int) -> Styled:
        return (" " * (self.number + 3) + _branch(depth), "dim")


def render_timeline(report: Report, entries: Sequence[Entry]) -> Screen:
    columns = Columns(entries)
    names = columns.figures("time", "context")
    return Screen(_tree(report, entries, columns, lambda entry: step_rows(entry, columns), names))


def _tree(
    report: Report,
    entries: Sequence[Entry],
    columns: Columns,
    draw: Callable[[Entry], Iterator[Line]],
    legend: str,
) -> Iterator[Line]:
    """Each entry as `draw` has it, under the headings of its turn and its subagent."""
    run, diagnosis = report.run, report.diagnosis
    yield heading(report.overview)
    cited = marks_legend(entries)
    if entries and (cited or legend):
        yield Line(cited, "dim", tail=((legend, "dim"),))
    turn, agents = 0, {0}
    for entry in entries:
        if entry.turn != turn:
            turn = entry.turn
            yield from (BLANK, _turn(report, turn))
            if incident := report.incident_in.get(turn):
                yield Line(incident.marked_title, "yellow", (("Went wrong  ", "bold yellow"),))
        if (agent := entry.step.agent) not in agents:
            agents.add(agent)
            lead = (columns.margin(entry.depth - 1), (f"┌ Subagent {agent}  ", "bold"))
            yield Line(usage.spent(report.agent_spend[agent]), "dim", lead, height=2)
        yield from draw(entry)
    yield BLANK
    if len(entries) < len(run.steps):
        yield aside(f"{len(entries):,} of {words.plural(len(run.steps), 'step')} match.")
    elif len(report.turns) > 1 and not run.header.scope:
        turns = words.plural(len(report.turns), "turn")
        yield Line(usage.spent(Spend(diagnosis.totals, False)), "dim", ((f"{turns}  ", "bold"),))
    if run.header.keep is not Keep.FULL:
        yield aside(words.HOW_TO_KEEP_TEXT[run.header.keep])


def marks_legend(entries: Sequence[Entry]) -> str:
    """What the marks before these entries mean."""
    return words.joined(
        "> cited by a hypothesis" if any(entry.cited for entry in entries) else None,
        "! cited by an incident" if any(e.incidents and not e.cited for e in entries) else None,
        "? cited by a risk"
        if any(e.risks and not (e.cited or e.incidents) for e in entries)
        else None,
    )


def step_rows(entry: Entry, columns: Columns) -> Iterator[Line]:
    """A step's line and, under it, its error or what the search found."""
    step = entry.step
    summary = details.brief(step)
    outcome = words.outcome(step)
    style = "red" if step.failed else "green" if step.facts.check else "dim"
    figures = columns.figures(details.seconds(step), _context(entry))
    tail = ((outcome and f"{outcome}  ", style), (figures, "dim"))
    lead = columns.lead(entry)
    if entry.relation:
        lead += ((entry.relation.ljust(9) + " ", "magenta"),)
    yield Line(
        summary, _STYLES.get(step.kind, ""), lead, tail if outcome or figures.strip() else ()
    )
    detail = words.one_line(entry.match or (step.failed and step.quote) or "")
    if detail not in words.summary(step) and detail != step.tool:
        indent = (columns.margin(entry.depth), (" " * (columns.label + 1), ""))
        margin = ("".join(text for text, _ in indent), "dim")
        text = detail if entry.match else details.short_paths(detail)
        yield Line(text, "yellow", indent, height=1 if entry.match else 3, margin=margin)


def _turn(report: Report, number: int) -> Line:
    times = span(report.turns[number].steps)
    began = words.local(times[0]) if times else ""
    text = words.joined(usage.spent(report.turn_spend[number]), began)
    return Line(text, "dim", ((f"Turn {number}  ", "bold"),), height=2)


def _branch(depth: int) -> str:
    return "│ " * min(depth, _DEEPEST)


def _context(entry: Entry) -> str:
    tokens = entry.request and entry.request.tokens.input
    return words.compact(tokens) if tokens else ""


class Gantt(Struct):
    """A rich renderable whose bars grow with the terminal."""

    report: Report
    entries: Sequence[Entry]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Screen]:
        yield _chart(self.report, self.entries, options.max_width)


def _chart(report: Report, entries: Sequence[Entry], width: int) -> Screen:
    spans = {number: span(turn.steps) for number, turn in report.turns.items()}
    if not any(spans.values()):
        return Screen([aside("This trace records no times, so there is nothing to chart.")])
    columns = Columns(entries)
    waits = model_waits(report.run)
    cells = max(10, min(width, 160) * 2 // 5 - 4)

    steps = (entry.step for entry in entries)
    spent = {step.number: waits.get(step.number, 0) + (step.seconds or 0) for step in steps}
    taken = {number: words.duration(time) if time else "" for number, time in spent.items()}
    room = 1 + max(map(len, taken.values()), default=0)

    def draw(entry: Entry) -> Iterator[Line]:
        step, turn = entry.step, spans[entry.turn]
        wait, seconds = waits.get(step.number, 0.0), step.seconds or 0.0
        bar: tuple[Styled, ...] = ((" " * cells, ""),)
        if turn and (began := moment(step)) is not None:
            marks = (began - wait, began, began + seconds)
            bar = _bar([_cell(mark, turn, cells) for mark in marks], cells, entry)
        tail = (("│", "dim"), *bar, ("│", "dim"), (taken[step.number].rjust(room), "dim"))
        yield Line(details.brief(step), lead=columns.lead(entry), tail=tail)

    return Screen(_tree(report, entries, columns, draw, _LEGEND))


def _cell(time: float, turn: tuple[float, float], cells: int) -> int:
    start, end = turn
    return round(cells * min(1.0, max(0.0, (time - start) / (end - start)))) if end > start else 0


def _bar(marks: list[int], cells: int, entry: Entry) -> tuple[Styled, ...]:
    asked, began, ended = marks
    work = "█" * (ended - began)
    if asked == ended:  # too short for a cell
        asked = began = min(asked, cells - 1)
        work = "▏"
    return (
        (" " * asked + "░" * (began - asked), "dim"),
        (work.ljust(cells - began), "red" if entry.step.failed else "blue"),
    )
