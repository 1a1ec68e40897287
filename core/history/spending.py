"""Where the money of many sessions went, and the changes that would have saved most."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct

from .. import words
from ..diagnose.incidents import TITLES
from ..model import sum_known
from ..usage.prices import Amount, added
from .filters import ordered
from .summary import Loss, Source, Spent, Summary

_LISTED = 3
_AGAINST_MISSES = {
    "pause": ("after a pause", "Compact before a break, or start a new session after one."),
    "model_changed": ("on a change of model", "Change the model between sessions, not within one."),
}
_AGAINST_INCIDENTS = {
    "not_working": "Have the agent run the changed code before it reports the work done.",
    "misread": "Ask for a short plan before the agent edits.",
    "overreach": "Say in the agent's instructions what it must ask before doing.",
    "incomplete": "Have the agent go through each part of the request before it stops.",
    "false_statement": "Have the agent show the output that each claim rests on.",
    "destroyed_work": "Commit before each task, and require approval for commands that delete.",
    "thrash": "Tell the agent to stop and ask when the same thing has failed twice.",
    "left_failing": "Have the agent mend or report a failing check before it stops.",
    "harness": "Check the provider's limits and the harness's budgets.",
}


class Saving(Struct, frozen=True):
    source: Source
    cause: str
    change: str
    what: str  # that the money went on
    count: int
    sessions: int
    cost: Amount
    run_id: str  # the run that lost most to it
    step: int


def savings(runs: Iterable[Summary]) -> tuple[Saving, ...]:
    alike = defaultdict(list)
    for run in runs:
        for source, losses in run.losses.items():
            for loss in losses or ():
                # No change can be named for a miss whose cause the record does not show.
                if source is not Source.CACHE_MISSES or loss.cause in _AGAINST_MISSES:
                    alike[source, loss.cause].append((run.run_id, loss))
    found = [_saving(source, cause, losses) for (source, cause), losses in alike.items()]
    found.sort(key=lambda saving: saving.cost.cost_usd or 0, reverse=True)
    return tuple(saving for saving in found[:_LISTED] if saving.cost.cost_usd)


def _saving(source: Source, cause: str, losses: Sequence[tuple[str, Loss]]) -> Saving:
    run_id, worst = max(losses, key=lambda pair: pair[1].amount.cost_usd or 0)
    count = sum(loss.count for _, loss in losses)
    what, change = _wording(source, cause, count)
    cost = added(loss.amount for _, loss in losses)
    return Saving(source, cause, change, what, count, len(losses), cost, run_id, worst.step)


def _wording(source: Source, cause: str, count: int) -> tuple[str, str]:
    if source is Source.CACHE_MISSES:
        when, change = _AGAINST_MISSES[cause]
        return f"{words.plural(count, 'cache miss', 'cache misses')} {when}", change
    if source is Source.LARGE_RESULTS:
        what = f"carrying {words.plural(count, 'large result')} of {cause}"
        return what, f"Ask {cause} for less at a time, or leave such reading to a subagent."
    what = f'mending {words.plural(count, "incident")} of "{TITLES.get(cause, cause)}"'
    return what, _AGAINST_INCIDENTS.get(cause, "Say in the agent's instructions how to avoid this.")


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
