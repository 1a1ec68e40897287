"""What the charts are drawn with. Places and sizes are percentages of the plot."""

from collections.abc import Callable
from typing import NamedTuple

from ... import words
from ...model import Step
from .. import details
from ..timeline import Timeline

_THINNEST = 0.25
_DIGIT = 2.5  # the room that a digit of a label takes on a phone
_SAME = 0.4  # cited steps that are closer share one line


class Bar(NamedTuple):
    x: float
    width: float
    style: str
    height: float = 100
    step: int = 0  # that it leads to
    title: str = ""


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


def flags(timeline: Timeline, place: Callable[[Step], float | None]) -> list[Flag]:
    """The cited steps. Where labels would collide, a decisive step keeps its own."""
    cited = [entry for entry in timeline.entries if entry.cited]
    cited.sort(key=lambda entry: min((m.role != "decisive", m.rank) for m in entry.mentions))
    placed: list[Flag] = []
    apart = _DIGIT * (len(str(len(timeline.run.steps))) + 0.5)
    for entry in cited:
        x = place(entry.step)
        if x is not None and all(abs(x - flag.x) >= _SAME for flag in placed):
            free = all(abs(x - flag.x) >= apart for flag in placed if flag.labelled)
            placed.append(Flag(x, entry.step.number, free))
    return placed
