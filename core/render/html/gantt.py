"""The Gantt chart: a lane for the model, and for each busy tool and subagent.

Its clock stops between turns, so that idle hours take no room.
"""

from collections import defaultdict
from typing import NamedTuple

from ... import words
from ...model import Kind, Step
from ...usage.timing import covered, model_waits, moment, span
from ..timeline import Timeline
from .marks import Bar, Flag, Tick, bar, flags, percent, title

_LANES = 6  # of tools, and of subagents
_CELLS = 400  # a lane has at most one bar that starts in each
_ROUND_SECONDS = (0.2, 1, 2, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400)


class Work(NamedTuple):
    step: Step
    start: float
    seconds: float | None
    style: str


class Lane(NamedTuple):
    name: str
    total: str
    bars: list[Bar]


class Chart(NamedTuple):
    lanes: list[Lane]
    flags: list[Flag]
    ticks: list[Tick]
    turns: list[float]  # where each begins


def chart(timeline: Timeline) -> Chart | None:
    """None where the trace records no times."""
    clock: dict[int, float] = {}
    starts, length = [], 0.0
    for turn in timeline.turns.values():
        if times := span(turn.steps):
            timed = ((step.number, moment(step)) for step in turn.steps)
            clock.update((n, length + time - times[0]) for n, time in timed if time is not None)
            starts.append(length)
            length += times[1] - times[0]
    if not length:
        return None
    lanes = [_lane(name, work, length) for name, work in _work(timeline, clock) if work]
    if not lanes:
        return None
    return Chart(
        lanes,
        flags(timeline, lambda s: percent(clock[s.number], length) if s.number in clock else None),
        _ticks(length),
        sorted({round(percent(start, length) * 2) / 2 for start in starts} - {0}),
    )


def _work(timeline: Timeline, clock: dict[int, float]) -> list[tuple[str, list[Work]]]:
    waits = model_waits(timeline.run)
    model: list[Work] = []
    tools: dict[str, list[Work]] = defaultdict(list)
    subagents: dict[str, list[Work]] = defaultdict(list)
    for number, time in sorted(clock.items()):
        step = timeline.run.steps[number - 1]
        own = subagents[f"subagent {step.agent}"] if step.agent else None
        if wait := waits.get(number):
            (model if own is None else own).append(Work(step, time - wait, wait, "model"))
        if step.kind is Kind.CALL:
            work = Work(step, time, step.seconds, "failed" if step.failed else "tool")
            (tools[words.label(step)] if own is None else own).append(work)
        elif step.failed:  # such as a request that had to be tried again
            (model if own is None else own).append(Work(step, time, None, "failed"))
    return [("model", model), *_busiest(tools, "other tools"), *_busiest(subagents, "other agents")]


def _busiest(lanes: dict[str, list[Work]], others: str) -> list[tuple[str, list[Work]]]:
    """The lanes that took longest, in the order of their first use, then the rest as one."""
    kept = sorted(lanes, key=lambda name: -(_seconds(lanes[name]) or 0))[:_LANES]
    rest = [work for name in lanes if name not in kept for work in lanes[name]]
    return [*((name, lanes[name]) for name in lanes if name in kept), (others, rest)]


def _seconds(work: list[Work]) -> float | None:
    spans = [(each.start, each.start + each.seconds) for each in work if each.seconds is not None]
    return covered(spans) if spans else None


def _lane(name: str, work: list[Work], length: float) -> Lane:
    cells: dict[int, list[Work]] = defaultdict(list)
    for each in work:
        cells[int(percent(each.start, length) * _CELLS / 100)].append(each)
    bars = [_bar(cell, length) for _, cell in sorted(cells.items())]
    total = words.duration(_seconds(work))
    return Lane(name, total, sorted(bars, key=lambda drawn: drawn.style == "failed"))


def _bar(cell: list[Work], length: float) -> Bar:
    """One bar for all that starts in a cell. It leads to a failure, or else to the longest."""
    shown = max(cell, key=lambda work: (work.style == "failed", work.seconds or 0))
    end = max(work.start + (work.seconds or 0) for work in cell)
    took = "" if shown.seconds is None else words.duration(shown.seconds)
    drawn = bar(min(work.start for work in cell), end, length, shown.style)
    return drawn._replace(step=shown.step.number, title=title(shown.step, took))


def _ticks(length: float) -> list[Tick]:
    gap = next((gap for gap in _ROUND_SECONDS if length / gap < 6), length / 4)
    times = (gap * count for count in range(1, 6) if gap * count < length * 0.96)
    return [Tick(percent(time, length), words.duration(time).replace(".0 ", " ")) for time in times]
