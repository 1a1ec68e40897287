"""Where the money of many sessions went, and the changes that would have saved most."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct
from msgspec.structs import asdict, astuple, replace

from .. import words
from ..diagnose.incidents import TITLES
from ..usage.prices import Amount, added
from .families import AMOUNT
from .queries import Filter, History
from .recurring import Evidence
from .summary import Source, Summary

_TOKENS = "sum(input_tokens) as input_tokens, sum(output_tokens) as output_tokens"
_PART = f"count(distinct session) as sessions, {_TOKENS}, {AMOUNT}"
_PARTS = f"""
    , spent as (
        select session, date(min(time), 'unixepoch', 'localtime') as day, model, {_TOKENS}, {AMOUNT}
        from counted_requests group by session, cast(time / 900 as integer), model
    )
    select *, iif(split = 'days', name, null) as day from (
        select 'total' as split, null as name, {_PART} from spent
        union all select 'days', day, {_PART} from spent group by day
        union all select 'models', shown(cast(model as blob)), {_PART} from spent group by 2
        union all select 'projects', shown(cast(project as blob)), {_PART}
        from spent left join sessions on run = session group by 2, project_key
    ) order by day desc, coalesce(cost_usd, 0) desc, input_tokens desc
"""
# By source, and `by_cause` by that too. No session loses more than it spent.
_LOSSES = f"""
    , by_session as (
        select session, source, iif(:by_cause, shown(cast(cause as blob)), '') as cause,
               count(*) as count, {AMOUNT}
        from counted_losses where cause != '' or not :by_cause group by 1, 2, 3
    )
    select source, cause, sum(count) as count, count(*) as sessions, {AMOUNT} from (
        select source, cause, count, cost_estimated, lower_bound,
               iif(cost_usd, min(cost_usd, coalesce(
                   (select cost_usd from shared_runs where run = session),
                   (select cost_usd from history_runs where run = session)
               )), cost_usd) as cost_usd
        from by_session
    ) group by source, cause order by cost_usd desc
"""
_COSTLIEST = """
    select id as run_id, step from counted_losses join runs on runs.key = run
    where source = :source and cause != '' and shown(cast(cause as blob)) = :cause
    order by sum(cost_usd) over (partition by session) desc, cost_usd desc, step limit 1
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


class Loss(Struct, frozen=True):
    source: Source
    cause: str  # an incident's kind, why the cache missed, or the tool that gave the results
    count: int
    sessions: int
    cost: Amount


class Saving(Loss, frozen=True):
    change: str
    what: str  # that the money went on
    run_id: str  # the run that lost most to it
    step: int


def _savings(history: History, wanted: Filter) -> Iterator[Saving]:
    for loss in history.counted(Loss, _LOSSES, wanted, by_cause=True):
        source, cause = loss.source, loss.cause
        # No change can be named for a miss whose cause the record does not show.
        if loss.cost.cost_usd and (source is not Source.CACHE_MISSES or cause in _AGAINST_MISSES):
            [worst] = history.counted(Evidence, _COSTLIEST, wanted, source=source, cause=cause)
            what, change = _wording(source, cause, loss.count)
            yield Saving(**asdict(loss), change=change, what=what, **asdict(worst))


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
    runs = history.sessions(wanted, "cost")
    lost = {
        each.source: each.cost for each in history.counted(Loss, _LOSSES, wanted, by_cause=False)
    }
    parts = defaultdict(list)
    for part in history.counted(_SplitPart, _PARTS, wanted):
        parts[part.split].append(Part(*astuple(part)[:-1]))
    return Spending(
        total=replace(parts["total"][0], sessions=len(runs), cost=added(r.totals for r in runs)),
        unpriced=sum(run.totals.cost_usd is None for run in runs),
        lost={source: lost.get(source, Amount(0.0)) for source in Source},
        savings=tuple(islice(_savings(history, wanted), _LISTED)),
        days=tuple(parts["days"]),
        projects=tuple(parts["projects"]),
        models=tuple(parts["models"]),
        sessions=tuple(map(_session, runs)),
    )


def _session(run: Summary) -> SessionCost:
    cost = added([run.totals])
    return SessionCost(run.run_id, run.project, run.title, run.turns, run.incident_count, cost)
