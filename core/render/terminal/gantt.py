"""The timeline as bars of time. Each turn has its own scale, so idle hours take no room."""

from collections.abc import Iterator

from rich.console import Console, ConsoleOptions

from ... import words
from ...usage.timing import model_waits, moment, span
from .. import details
from ..timeline import Entry, Timeline
from .layout import Line, Sheet, Span, aside
from .timeline import Columns, tree

_LEGEND = "░ model  █ tool  (each turn has its own scale)"


class Gantt:
    """A rich renderable whose bars grow with the terminal."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Sheet]:
        yield _chart(self.timeline, options.max_width)


def _chart(timeline: Timeline, width: int) -> Sheet:
    spans = {number: span(turn.steps) for number, turn in timeline.turns.items()}
    if not any(spans.values()):
        return Sheet([aside("This trace records no times, so there is nothing to chart.")])
    columns = Columns(timeline.entries)
    waits = model_waits(timeline.run)
    cells = max(10, min(width, 160) * 2 // 5 - 4)

    steps = (entry.step for entry in timeline.entries)
    spent = {step.number: waits.get(step.number, 0) + (step.seconds or 0) for step in steps}
    taken = {number: words.duration(time) if time else "" for number, time in spent.items()}
    room = 1 + max(map(len, taken.values()), default=0)

    def draw(entry: Entry) -> Iterator[Line]:
        step, turn = entry.step, spans[entry.turn]
        wait, seconds = waits.get(step.number, 0.0), step.seconds or 0.0
        bar: tuple[Span, ...] = ((" " * cells, ""),)
        if turn and (began := moment(step)) is not None:
            marks = (began - wait, began, began + seconds)
            bar = _bar([_cell(mark, turn, cells) for mark in marks], cells, entry)
        tail = (("│", "dim"), *bar, ("│", "dim"), (taken[step.number].rjust(room), "dim"))
        yield Line(details.brief(step), lead=columns.lead(entry), tail=tail)

    return Sheet(tree(timeline, columns, draw, _LEGEND))


def _cell(time: float, turn: tuple[float, float], cells: int) -> int:
    start, end = turn
    return round(cells * min(1.0, max(0.0, (time - start) / (end - start)))) if end > start else 0


def _bar(marks: list[int], cells: int, entry: Entry) -> tuple[Span, ...]:
    asked, began, ended = marks
    work = "█" * (ended - began)
    if asked == ended:  # too short for a cell
        asked = began = min(asked, cells - 1)
        work = "▏"
    return (
        (" " * asked + "░" * (began - asked), "dim"),
        (work.ljust(cells - began), "red" if entry.step.failed else "blue"),
    )
