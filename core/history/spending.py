"""Where the money of many sessions went, and the changes that would have saved most."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import astuple, replace

from .. import words
from ..diagnose.incidents import TITLES
from ..usage.prices import Amount, added, at_most
from .families import AMOUNT
from .queries import Filter, History
from .summary import Source, Summary

_TOKENS = "sum(input_tokens) as input_tokens, sum(output_tokens) as output_tokens"
_PART = f"count(distinct session) as sessions, {_TOKENS}, {AMOUNT}"
_PARTS = f"""
    , spent as (
        select session, date(min(time), 'unixepoch') as day, model, {_TOKENS}, {AMOUNT}
        from counted_requests group by session, cast(time / 86400 as integer), model
    )
    select *, iif(split = 'days', name, null) as day from (
        select 'total' as split, null as name, {_PART} from spent
        union all select 'days', day, {_PART} from spent group by day
        union all select 'models', shown(cast(model as blob)), {_PART} from spent group by 2
        union all select 'projects', shown(cast(project as blob)), {_PART}
        from spent left join sessions on run = session group by 2, project_key
    ) order by day desc, coalesce(cost_usd, 0) desc, input_tokens desc
"""
_LOSSES = f"""
    , ranked as (
        select *, row_number() over (
            partition by session, source, cause order by cost_usd desc, step
        ) = 1 as is_costliest from counted_losses
    )
    select session, source, shown(cast(cause as blob)) as cause, count(*) as count, {AMOUNT},
           max(iif(is_costliest, id, null)) as run_id, max(is_costliest * step) as step
    from ranked join runs on runs.key = run group by session, source, ranked.cause
"""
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


class _Loss(Struct, frozen=True):
    """What a session lost to one cause."""

    session: int
    source: Source
    cause: str  # an incident's kind, why the cache missed, or the tool that gave the results
    count: int
    cost: Amount
    run_id: str  # this and the next say where it lost most
    step: int


def _savings(losses: Iterable[_Loss], spent: Mapping[int, float | None]) -> tuple[Saving, ...]:
    alike = defaultdict(list)
    for loss in losses:
        # No change can be named for a miss whose cause the record does not show.
        if loss.cause and (loss.source is not Source.CACHE_MISSES or loss.cause in _AGAINST_MISSES):
            alike[loss.source, loss.cause].append(loss)
    found = [_saving(each, _lost(each, spent)) for each in alike.values()]
    found.sort(key=lambda saving: saving.cost.cost_usd or 0, reverse=True)
    return tuple(saving for saving in found[:_LISTED] if saving.cost.cost_usd)


def _saving(losses: Sequence[_Loss], cost: Amount) -> Saving:
    worst = max(losses, key=lambda loss: loss.cost.cost_usd or 0)
    source, cause, count = worst.source, worst.cause, sum(loss.count for loss in losses)
    what, change = _wording(source, cause, count)
    sessions = len({loss.session for loss in losses})
    return Saving(source, cause, change, what, count, sessions, cost, worst.run_id, worst.step)


def _lost(losses: Iterable[_Loss], spent: Mapping[int, float | None]) -> Amount:
    """No session loses more than it `spent`."""
    by_session = defaultdict(list)
    for loss in losses:
        by_session[loss.session].append(loss.cost)
    return added(at_most(added(costs), spent[session]) for session, costs in by_session.items())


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


class _SplitPart(Part, frozen=True):
    split: str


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


def spending(history: History, wanted: Filter) -> Spending:
    runs, losses = history.sessions(wanted, "cost"), history.counted(_Loss, _LOSSES, wanted)
    spent = {run.session: run.totals.cost_usd for run in runs}
    parts = defaultdict(list)
    for part in history.counted(_SplitPart, _PARTS, wanted):
        parts[part.split].append(Part(*astuple(part)[:-1]))
    return Spending(
        total=replace(parts["total"][0], sessions=len(runs), cost=added(r.totals for r in runs)),
        unpriced=sum(cost is None for cost in spent.values()),
        lost={
            each: _lost((loss for loss in losses if loss.source is each), spent) for each in Source
        },
        savings=_savings(losses, spent),
        days=tuple(parts["days"]),
        projects=tuple(parts["projects"]),
        models=tuple(parts["models"]),
        sessions=tuple(map(_session, runs)),
    )


def _session(run: Summary) -> SessionCost:
    cost = added([run.totals])
    return SessionCost(run.run_id, run.project, run.title, run.turns, run.incident_count, cost)
