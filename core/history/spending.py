"""Where the money of many sessions went, and what would have saved most."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from ..model import sum_known
from ..usage.amounts import Amount, added
from .filters import ordered
from .savings import Saving, savings
from .summary import Source, Spent, Summary


class Part(Struct, frozen=True):
    """The share of one day, project or model."""

    name: str | None
    sessions: int
    input_tokens: int | None
    output_tokens: int | None
    cost: Amount


class SessionCost(Struct, frozen=True):
    run_id: str
    project: str | None
    title: str | None
    turns: int
    incidents: int
    cost: Amount


class Spending(Struct, frozen=True):
    total: Part
    unpriced: int  # the sessions whose cost is unknown
    lost: dict[Source, Amount]  # they can overlap: a cache miss during a repair is in two
    savings: tuple[Saving, ...]
    days: tuple[Part, ...]  # latest first; the others are costliest first
    projects: tuple[Part, ...]
    models: tuple[Part, ...]
    sessions: tuple[SessionCost, ...]


def spending(runs: Sequence[Summary]) -> Spending:
    """`runs` has each session once."""
    days = _parts(runs, lambda _, spent: (spent.day, None))
    return Spending(
        total=_part(None, [(run.run_id, spent) for run in runs for spent in run.spent]),
        unpriced=sum(run.totals.cost_usd is None for run in runs),
        lost={source: added(run.lost_on(source) for run in runs) for source in Source},
        savings=savings(runs),
        days=tuple(sorted(days, key=lambda day: day.name or "", reverse=True)),
        projects=_costliest(_parts(runs, lambda run, _: (run.project, run.project_key))),
        models=_costliest(_parts(runs, lambda _, spent: (spent.model, None))),
        sessions=tuple(map(_session, ordered(runs, "cost"))),
    )


def _parts(
    runs: Sequence[Summary], key: Callable[[Summary, Spent], tuple[str | None, str | None]]
) -> Iterator[Part]:
    """`key` gives a part's name, and what tells two of one name apart."""
    alike = defaultdict(list)
    for run in runs:
        for spent in run.spent:
            alike[key(run, spent)].append((run.run_id, spent))
    return (_part(name, shares) for (name, _), shares in alike.items())


def _part(name: str | None, shares: Sequence[tuple[str, Spent]]) -> Part:
    return Part(
        name,
        len({run_id for run_id, _ in shares}),
        sum_known(spent.input_tokens for _, spent in shares),
        sum_known(spent.output_tokens for _, spent in shares),
        added(spent.amount for _, spent in shares),
    )


def _costliest(parts: Iterator[Part]) -> tuple[Part, ...]:
    return tuple(sorted(parts, key=lambda p: (-(p.cost.cost_usd or 0), -(p.input_tokens or 0))))


def _session(run: Summary) -> SessionCost:
    cost = added([run.totals])
    return SessionCost(run.run_id, run.project, run.title, run.turns, run.incident_count, cost)
