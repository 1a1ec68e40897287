"""The charts of context size and of cost, by step. In a long run, steps share a column."""

from collections import defaultdict
from collections.abc import Callable
from math import ceil
from typing import NamedTuple

from ... import words
from ...model import Run, Step
from ...usage import context
from .. import filters
from ..timeline import Timeline
from .marks import Bar, Flag, Tick, flags, percent, title

_COLUMNS = 160


class Plot(NamedTuple):
    top: str  # the value of its highest bar
    bars: list[Bar]


class Charts(NamedTuple):
    context: Plot | None
    cost: Plot | None
    cost_in_part: bool  # the columns do not hold all that was paid
    steps_a_column: int
    flags: list[Flag]
    ticks: list[Tick]


def charts(timeline: Timeline) -> Charts:
    run = timeline.run
    count, about = len(run.steps), "~" * context.from_sizes(run)
    stride = max(1, ceil(count / _COLUMNS))
    sent: dict[int, float] = {}
    paid: dict[int, float] = defaultdict(float)
    estimated = False
    for charge in context.requests(run) if count else ():
        number = min(charge.step, count)  # the last request may have written nothing
        if charge.tokens.input:
            sent[number] = charge.tokens.input
        if charge.cost_usd:
            paid[number] += charge.cost_usd
            estimated |= charge.estimated
    totals = timeline.diagnosis.totals
    return Charts(
        _plot(timeline, _held(run, sent), stride, max, lambda n: about + words.compact(round(n))),
        _plot(timeline, paid, stride, sum, lambda usd: "~" * estimated + words.money(usd)),
        totals.lower_bound or sum(paid.values()) < 0.95 * (totals.cost_usd or 0),
        stride,
        flags(timeline, lambda step: percent(step.number - 0.5, count)),
        _ticks(count),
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
    timeline: Timeline,
    values: dict[int, float],
    stride: int,
    combine: Callable[[list[float]], float],
    say: Callable[[float], str],
) -> Plot | None:
    run, cited = timeline.run, filters.cited(timeline.diagnosis)
    columns: dict[int, list[Step]] = defaultdict(list)
    for number in sorted(values):
        columns[(number - 1) // stride].append(run.steps[number - 1])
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


def _ticks(count: int) -> list[Tick]:
    round_numbers = (digit * 10**power for power in range(10) for digit in (1, 2, 5))
    gap = next(gap for gap in round_numbers if count / gap < 7)
    return [Tick(percent(n - 0.5, count), f"{n:,}") for n in range(gap, count + 1, gap)]
