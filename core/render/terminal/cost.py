"""The `cost` screen: the totals, then where they went, costliest first."""

from collections.abc import Iterator

from ... import words
from ...model import Run
from ...usage.breakdown import Cost
from .. import usage
from .layout import BLANK, Line, Screen, aside, field, fields, heading, more_in_json, table

_NAMES = 14
_LISTED = 3
_BARS = "▁▂▃▄▅▆▇█"
_CHART = 60


def render_cost(run: Run, cost: Cost) -> Screen:
    lines = [
        heading(words.overview(cost.run_id, cost.format, cost.totals)),
        BLANK,
        field("Tokens", words.tokens(cost.totals), _NAMES),
        *_listed("Time", usage.time(cost)),
        *_context(cost),
    ]
    for name, notes in usage.events(cost).items():
        lines += _listed(name, notes)
    lines += _tables(usage.splits(cost))
    lines += _tables([usage.slowest(run)])
    lines += _tables([usage.carried(run, cost)])
    return Screen([*lines, BLANK, *map(aside, usage.caveats(run, cost))], max_width=90)


def _context(cost: Cost) -> Iterator[Line]:
    sizes = [size for size in cost.context if size.agent == cost.context[0].agent]
    if len(sizes) < 2:
        return
    about = "~" if cost.from_sizes else ""
    peak = max(sizes, key=lambda size: size.tokens)
    first, most, last = (about + words.compact(s.tokens) for s in (sizes[0], peak, sizes[-1]))
    between = f", {most} at most (step {peak.step})" if most not in (first, last) else ""
    yield field("Context", f"{first} tokens at first{between}, {last} at the end", _NAMES)
    yield field("", _chart([size.tokens for size in sizes]), _NAMES, "blue", height=1)


def _chart(values: list[int]) -> str:
    cells = min(_CHART, len(values))
    edges = [len(values) * cell // cells for cell in range(cells + 1)]
    peaks = [max(values[edges[cell] : edges[cell + 1]]) for cell in range(cells)]
    return "".join(_BARS[round(peak / max(peaks) * (len(_BARS) - 1))] for peak in peaks)


def _listed(name: str, notes: list[str]) -> Iterator[Line]:
    yield from fields(name, notes[:_LISTED], _NAMES)
    if len(notes) > _LISTED:
        yield field("", f"and {len(notes) - _LISTED:,} more in --json", _NAMES, "dim")


def _tables(tables: list[usage.Table]) -> Iterator[Line]:
    every = [row for each in tables for row in each.rows]
    for names, rows, left_out in tables:
        if rows:
            yield from (BLANK, *table(names, rows, every))
        yield from more_in_json(left_out)
