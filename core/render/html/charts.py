"""The page's charts: a Gantt chart, and context size and cost by step.

Positions and sizes are percentages of the plot. The Gantt chart leaves out the time between turns.
In a long run, several steps share a column.
"""

from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise
from math import ceil
from operator import itemgetter, sub
from typing import NamedTuple

from ... import words
from ...model import Kind, Run, Step
from ...usage import context
from ...usage.timing import covered, model_waits, moment, span
from .. import details, filters, usage
from ..report import Report

_THINNEST = 0.25
_DIGIT = 2.5  # the room that a digit of a label takes on a phone
_SAME = 0.4  # cited steps that are closer share one line

_LANES = 6  # of tools, and of subagents
_ROWS = 6  # of a lane, for what ran at once
_CELLS = 400  # what is shorter than one shares a bar with the rest that starts in it
_ROUND_SECONDS = (0.2, 1, 2, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400)

_COLUMNS = 160


class Bar(NamedTuple):
    x: float
    width: float
    style: str
    height: float = 100
    step: int = 0  # the step that it links to
    title: str = ""
    label: str = ""  # of a turn, where there is room


class Flag(NamedTuple):
    """A cited step."""

    x: float
    step: int
    labelled: bool


class Tick(NamedTuple):
    x: float
    label: str


def percent(part: float, whole: float) -> float:
    return round(min(100.0, max(0.0, 100 * part / whole)), 2)


def bar(start: float, end: float, whole: float, style: str) -> Bar:
    """A bar that can be seen however short it is."""
    x = min(percent(start, whole), 100 - _THINNEST)
    return Bar(x, round(max(_THINNEST, percent(end, whole) - x), 2), style)


def title(step: Step, figure: str) -> str:
    what = words.one_line(details.brief(step), 80)
    return words.joined(f"Step {step.number}", words.label(step), figure, what)


def flags(report: Report, place: Callable[[Step], float | None]) -> list[Flag]:
    """The cited steps. Where labels would collide, a decisive step keeps its own."""
    cited = [entry for entry in report.entries if entry.cited]
    cited.sort(key=lambda entry: min((m.role != "decisive", m.rank) for m in entry.hypotheses))
    placed: list[Flag] = []
    apart = _DIGIT * (len(str(len(report.run.steps))) + 0.5)
    for entry in cited:
        x = place(entry.step)
        if x is not None and all(abs(x - flag.x) >= _SAME for flag in placed):
            free = all(abs(x - flag.x) >= apart for flag in placed if flag.labelled)
            placed.append(Flag(x, entry.step.number, free))
    return placed


def turn_bands(report: Report, starts: dict[int, float]) -> list[Bar]:
    """A band for each turn that is wide enough to see or went wrong, given where each starts."""
    if len(starts) < 2:
        return []
    spans = dict(zip(starts, pairwise([*starts.values(), 100.0]), strict=True))
    apart = _DIGIT * (len(str(max(starts))) + 0.5)
    bands: list[Bar] = []
    labelled: list[float] = []
    costliest = usage.costliest_turn(report.turn_spend)
    # Of colliding labels, the costliest turn wins, then one that went wrong, then the widest.
    ranks = {n: (n != costliest, n not in report.incident_in, sub(*spans[n])) for n in spans}
    for number in sorted(spans, key=ranks.__getitem__):
        (start, end), went_wrong = spans[number], number in report.incident_in
        if not (went_wrong or number == costliest) and end - start < _SAME:
            continue
        middle = (start + end) / 2
        is_free = all(abs(middle - other) >= apart for other in labelled)
        if is_free:
            labelled.append(middle)
        spent = usage.spent(report.turn_spend[number])
        drawn = bar(start, end, 100, "cited" if went_wrong else "")
        first = report.turns[number].steps[0].number
        said = words.joined(f"Turn {number}", "went wrong" if went_wrong else None, spent)
        label = str(number) if is_free else ""
        bands.append(drawn._replace(step=first, title=said, label=label))
    return sorted(bands)


class Work(NamedTuple):
    step: Step
    start: float
    seconds: float | None
    style: str

    @property
    def end(self) -> float:
        return self.start + (self.seconds or 0)


class Lane(NamedTuple):
    name: str
    total: str
    rows: list[list[Bar]]


class GanttChart(NamedTuple):
    lanes: list[Lane]
    flags: list[Flag]
    ticks: list[Tick]
    turns: list[Bar]


class _Clock:
    """It runs only within the given stretches of time."""

    def __init__(self, stretches: Iterable[tuple[float, float]]) -> None:
        self._marks: list[tuple[float, float, float]] = []  # from, to, and the reading at `from`
        self.length, reached = 0.0, float("-inf")
        for start, end in sorted(stretches):
            if end > (new := max(start, reached)):
                self._marks.append((new, end, self.length))
                self.length, reached = self.length + end - new, end

    def at(self, time: float) -> float:
        start, end, before = self._marks[max(0, bisect(self._marks, time, key=itemgetter(0)) - 1)]
        return before + max(0.0, min(time, end) - start)


def gantt_chart(report: Report) -> GanttChart | None:
    """None where the trace records no times."""
    timed = ((step.number, moment(step)) for step in report.run.steps)
    times = {number: time for number, time in timed if time is not None}
    turns = {n: taken for n, turn in report.turns.items() if (taken := span(turn.own))}
    named = [(name, work) for name, work in _work(report, times) if work]
    # A subagent can work on after its turn, and a later turn can use it again.
    delegated = ((e.start, e.end) for _, work in named for e in work if e.step.agent)
    clock = _Clock([*turns.values(), *delegated])
    if not (clock.length and named):
        return None

    def place(time: float) -> float:
        return percent(clock.at(time), clock.length)

    return GanttChart(
        [_lane(name, work, clock) for name, work in named],
        flags(report, lambda step: place(times[step.number]) if step.number in times else None),
        _time_ticks(clock.length),
        turn_bands(report, {number: place(start) for number, (start, _) in turns.items()}),
    )


def _work(report: Report, times: dict[int, float]) -> list[tuple[str, list[Work]]]:
    waits = model_waits(report.run)
    model: list[Work] = []
    tools: dict[str, list[Work]] = defaultdict(list)
    subagents: dict[str, list[Work]] = defaultdict(list)
    for number, time in sorted(times.items()):
        step = report.run.step(number)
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
    spans = [(each.start, each.end) for each in work if each.seconds is not None]
    return covered(spans) if spans else None


def _lane(name: str, work: list[Work], clock: _Clock) -> Lane:
    """The longest are placed first, each in the first row where it covers no other."""
    cell = clock.length / _CELLS
    taken: list[list[tuple[float, float]]] = [[] for _ in range(_ROWS)]
    rows: list[dict[object, list[Work]]] = [defaultdict(list) for _ in range(_ROWS)]
    for each in sorted(work, key=lambda each: -(each.seconds or 0)):
        start, end = clock.at(each.start), clock.at(each.end)
        is_long = end - start >= cell
        # Consecutive calls can overlap a little, where a harness records their times late.
        middle = (start + cell / 4, end - cell / 4) if is_long else (start, start)
        row = next((at for at, spans in enumerate(taken) if _is_free(spans, *middle)), None)
        if row is not None and is_long:
            insort(taken[row], middle)
            rows[row][each.step.number, each.style].append(each)
        else:
            rows[-1 if row is None else row][int(start / cell)].append(each)
    drawn = ([_shared_bar(shared, clock) for shared in row.values()] for row in rows if row)
    ordered = [sorted(bars, key=lambda each: (each.style == "failed", each.x)) for bars in drawn]
    return Lane(name, words.duration(_seconds(work)), ordered)


def _is_free(spans: list[tuple[float, float]], start: float, end: float) -> bool:
    at = bisect(spans, (end, end))
    return not at or spans[at - 1][1] <= start


def _shared_bar(work: list[Work], clock: _Clock) -> Bar:
    """It links to a failed step, or else the longest."""
    shown = max(work, key=lambda each: (each.style == "failed", each.seconds or 0))
    start, end = min(each.start for each in work), max(each.end for each in work)
    took = "" if shown.seconds is None else words.duration(shown.seconds)
    drawn = bar(clock.at(start), clock.at(end), clock.length, shown.style)
    return drawn._replace(step=shown.step.number, title=title(shown.step, took))


def _time_ticks(length: float) -> list[Tick]:
    gap = next((gap for gap in _ROUND_SECONDS if length / gap < 6), length / 4)
    times = (gap * count for count in range(1, 6) if gap * count < length * 0.96)
    return [Tick(percent(time, length), words.duration(time).replace(".0 ", " ")) for time in times]


class Plot(NamedTuple):
    top: str  # the value of its highest bar
    bars: list[Bar]


class StepCharts(NamedTuple):
    context: Plot | None
    cost: Plot | None
    cost_in_part: bool  # the columns do not hold all that was paid
    steps_a_column: int
    flags: list[Flag]
    ticks: list[Tick]
    turns: list[Bar]


def step_charts(report: Report) -> StepCharts:
    run = report.run
    count, about = len(run.steps), "~" if context.from_sizes(run) else ""
    stride = max(1, ceil(count / _COLUMNS))
    sent: dict[int, float] = {}
    paid: dict[int, float] = defaultdict(float)
    rough = ""
    for charge in context.all_requests(run) if count else ():
        number = min(charge.step, run.steps[-1].number)  # the last request may have written nothing
        if charge.tokens.input and charge.purpose is None:
            sent[number] = charge.tokens.input
        if charge.cost_usd:
            paid[number] += charge.cost_usd
            rough = "~" if charge.estimated else rough
    totals = report.diagnosis.totals
    firsts = {turn.number: run.position(turn.steps[0].number) for turn in run.turns}
    return StepCharts(
        _plot(report, _held(run, sent), stride, max, lambda n: about + words.compact(round(n))),
        _plot(report, paid, stride, sum, lambda usd: rough + words.money(usd)),
        totals.lower_bound or sum(paid.values()) < 0.95 * (totals.cost_usd or 0),
        stride,
        flags(report, lambda step: percent(run.position(step.number) + 0.5, count)),
        _step_ticks(run),
        turn_bands(report, {turn: percent(first, count) for turn, first in firsts.items()}),
    )


def _held(run: Run, sent: dict[int, float]) -> dict[int, float]:
    """For each step, the context that its agent last sent."""
    latest: dict[int, float] = {}
    held = {}
    for step in run.steps:
        if size := sent.get(step.number) or latest.get(step.agent):
            held[step.number] = latest[step.agent] = size
    return held


def _plot(
    report: Report,
    values: dict[int, float],
    stride: int,
    combine: Callable[[list[float]], float],
    say: Callable[[float], str],
) -> Plot | None:
    run, cited = report.run, filters.cited(report.diagnosis)
    columns: dict[int, list[Step]] = defaultdict(list)
    for number in sorted(values):
        columns[run.position(number) // stride].append(run.step(number))
    heights = {at: combine([values[s.number] for s in steps]) for at, steps in columns.items()}
    top, count = max(heights.values(), default=0), len(run.steps)
    if top <= 0:
        return None
    bars = []
    for at, steps in columns.items():
        step = max(steps, key=lambda step: (step.number in cited, values[step.number]))
        x, width = percent((at + 0.08) * stride, count), percent(0.84 * stride, count)
        style = "cited" if step.number in cited else "subagent" if step.agent else "tool"
        height = max(1, percent(heights[at], top))
        said = title(step, say(values[step.number]))
        bars.append(Bar(x, min(width, round(100 - x, 2)), style, height, step.number, said))
    return Plot(say(top), bars)


def _step_ticks(run: Run) -> list[Tick]:
    count = len(run.steps)
    round_numbers = (digit * 10**power for power in range(10) for digit in (1, 2, 5))
    gap = next(gap for gap in round_numbers if count / gap < 7)
    marked = [(at, step.number) for at, step in enumerate(run.steps) if step.number % gap == 0]
    return [Tick(percent(at + 0.5, count), f"{number:,}") for at, number in marked]
