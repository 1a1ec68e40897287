"""`triage --by`: how often turns go wrong and what they cost, in groups side by side.

The turns of a session go wrong together, so every interval rests on how much sessions differ.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from math import exp, sqrt
from statistics import NormalDist
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ..usage.prices import Amount, added
from .families import AMOUNT
from .queries import Filter, History

# What a turn's group is, in SQL. A week is named after its Monday.
GROUPINGS = {
    "model": "shown(cast(model as blob))",
    "version": "format || ' ' || shown(cast(version as blob))",
    "harness": "format",
    "project": "project_key",
    "week": "date(started_at, 'unixepoch', 'localtime', '-6 days', 'weekday 1')",
}
FEWEST_SESSIONS, FEWEST_TURNS = 5, 30

_ERROR = 0.05  # the chance that an interval misses, or that a difference is named wrongly
_ROUNDING = 1.001  # equal costs can differ by less than this factor
_SAMPLES = f"""
    , described as (
        select run, format, version, project_key from history_runs left join sessions using (run)
    )
    , marks as (
        select session, run, turn, 1 as incidents, 0 as risks from counted_incidents
        union all select session, run, turn, 0, 1 from counted_risks
    )
    , marked as (
        select session, {{0}} as name, sum(marks.incidents) as incidents, sum(risks) as risks
        from marks join history_turns using (run, turn) join described using (run) group by 1, 2
    )
    select spent.*, coalesce(incidents, 0) as incidents, coalesce(risks, 0) as risks from (
        select session, {{0}} as name, count(*) as turns, count(cost_usd) as priced, {AMOUNT}
        from counted_turns join described using (run) group by 1, 2
    ) as spent left join marked on marked.session = spent.session and marked.name is spent.name
"""


class _Sample(Struct, frozen=True):
    """What one session adds to a group."""

    name: str | None
    turns: int
    incidents: int
    risks: int
    priced: int  # turns
    cost: Amount


class Rate(Struct, frozen=True):
    value: float
    low: float | None = None  # this and the next are its 95% interval
    high: float | None = None
    differs: Literal["higher", "lower"] | None = None  # from all other groups together


class Rates(Struct, frozen=True):
    by: str
    name: str | None
    sessions: int
    turns: int
    incidents: int
    risks: int
    cost: Amount
    incidents_per_100_turns: Rate
    risks_per_100_turns: Rate
    cost_per_turn: Rate | None  # of the turns whose cost is known
    too_small: bool  # to tell anything from


class _Sums(NamedTuple):
    """Over sessions, each with an amount `y` in `t` turns. A part's sums can be taken away."""

    sessions: float
    y: float
    t: float
    yy: float
    yt: float
    tt: float

    @classmethod
    def of(cls, pairs: Sequence[tuple[float, int]]) -> "_Sums":
        terms = [(1, y, t, y * y, y * t, t * t) for y, t in pairs if t]
        return cls(*map(sum, zip((0,) * len(cls._fields), *terms, strict=True)))

    def without(self, part: "_Sums") -> "_Sums":
        return _Sums(*(whole - own for whole, own in zip(self, part, strict=True)))

    @property
    def is_enough(self) -> bool:
        return self.sessions >= FEWEST_SESSIONS and self.t >= FEWEST_TURNS

    def interval(self, is_count: bool, error: float) -> tuple[float, float]:
        """Of the amount for a turn: a count's score interval, or one on a scale of logarithms."""
        rate, freedom = self.y / self.t, max(1, self.sessions - 1)
        residuals = max(0, self.yy - 2 * rate * self.yt + rate**2 * self.tt)
        variance = residuals * self.sessions / freedom  # of `y`
        z = NormalDist().inv_cdf(1 - error / 2)
        z += (z**3 + z) / (4 * freedom)  # towards Student's t
        if is_count:
            spread = z**2 * max(1, variance / self.y if self.y else 1)  # never below Poisson's
            centre, half = self.y + spread / 2, sqrt(spread * self.y + spread**2 / 4)
            return max(0, centre - half) / self.t, (centre + half) / self.t
        factor = exp(z * sqrt(variance) / self.y) if self.y > 0 else 1
        return rate / factor, rate * factor


class _Measures(NamedTuple):
    incidents: _Sums
    risks: _Sums
    cost: _Sums

    @classmethod
    def of(cls, samples: Sequence[_Sample]) -> "_Measures":
        return cls(
            _Sums.of([(each.incidents, each.turns) for each in samples]),
            _Sums.of([(each.risks, each.turns) for each in samples]),
            _Sums.of([(each.cost.cost_usd or 0, each.priced) for each in samples]),
        )


def rates(history: History, wanted: Filter, by: str) -> list[Rates]:
    """The latest week first. Of the others, the large enough: the latest version, or most turns."""
    samples = history.counted(_Sample, _SAMPLES.format(GROUPINGS[by]), wanted)
    groups = defaultdict(list)
    for each in samples:
        groups[history.project_labels.get(each.name) if by == "project" else each.name].append(each)
    every = _Measures.of(samples)
    error = _ERROR / max(1, len(groups) - 1)  # among many groups, some differ by chance
    found = [_group(by, name, own, every, error) for name, own in groups.items()]
    if by in ("week", "version"):
        found.sort(key=lambda each: _padded(each.name or ""), reverse=True)
    else:
        found.sort(key=lambda each: (-each.turns, each.name or ""))
    return found if by == "week" else sorted(found, key=lambda each: each.too_small)


def _padded(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(9), name)


def _group(
    by: str, name: str | None, samples: Sequence[_Sample], every: _Measures, error: float
) -> Rates:
    own = _Measures.of(samples)
    return Rates(
        by=by,
        name=name,
        sessions=len(samples),
        turns=int(own.incidents.t),
        incidents=int(own.incidents.y),
        risks=int(own.risks.y),
        cost=added(each.cost for each in samples),
        incidents_per_100_turns=_rate(own.incidents, every.incidents, error, is_count=True),
        risks_per_100_turns=_rate(own.risks, every.risks, error, is_count=True),
        cost_per_turn=_rate(own.cost, every.cost, error, is_count=False) if own.cost.t else None,
        too_small=not own.incidents.is_enough,
    )


def _rate(own: _Sums, every: _Sums, error: float, is_count: bool) -> Rate:
    """It differs if its interval and that of all the others have nothing in common."""
    scale, others = 100 if is_count else 1, every.without(own)
    rate = Rate(round(scale * own.y / own.t, 6))
    if is_count or own.sessions >= FEWEST_SESSIONS:
        low, high = own.interval(is_count, _ERROR)
        rate = replace(rate, low=round(scale * low, 6), high=round(scale * high, 6))
    if own.is_enough and others.is_enough:
        (low, high), (least, most) = (each.interval(is_count, error) for each in (own, others))
        if low > most * _ROUNDING or high * _ROUNDING < least:
            return replace(rate, differs="higher" if low > most else "lower")
    return rate
