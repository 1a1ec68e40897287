"""Where the money of many sessions went, and the changes that would have saved most."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import Struct
from msgspec.structs import asdict, astuple, replace

from .. import words
from ..store.derived import QUARTER
from ..usage.losses import OTHER, LossSource
from ..usage.prices import Amount, added
from .families import AMOUNT
from .queries import Filter, History
from .recurring import Evidence

_IN_WINDOW = "(:since is null or time >= :since) and (:until is null or time < :until)"
_USED = "time, model, input_tokens, output_tokens, cost_usd, cost_estimated, lower_bound"
_TOKENS = "sum(input_tokens) as input_tokens, sum(output_tokens) as output_tokens"
# Single requests are read only where runs share some, or the window ends within a quarter.
_SPENT = f"""
    , alone as (select session as run from chosen where session not in (select run from relatives))
    , cut as (
        select run from history_spend where coalesce(:since, :until) is not null and run in alone
        and (:since > time and :since < time + {QUARTER}
             or :until > time and :until < time + {QUARTER})
    )
    , spent as (
        select * from (
            select run as session, {_USED} from history_spend where run in alone and run not in cut
            union all select run, {_USED} from history_requests where run in cut
            union all select session, {_USED} from shared_requests where session in chosen
        ) where {_IN_WINDOW}
    )
"""
_PART = f"count(distinct session) as sessions, {_TOKENS}, {AMOUNT}"
_PARTS = f"""{_SPENT}
    , daily as (
        select session, date(time, 'unixepoch', 'localtime') as day, model, {_TOKENS},
               {AMOUNT.replace("round(sum(cost_usd), 6)", "sum(cost_usd)")}
        from spent group by 1, 2, 3
    )
    select *, iif(split = 'days', name, null) as day from (
        select 'total' as split, null as name, {_PART} from daily
        union all select 'days', day, {_PART} from daily group by day
        union all select 'models', shown(cast(model as blob)), {_PART} from daily group by model
        union all select 'projects', project_key, {_PART}
        from daily left join sessions on run = session group by project_key
    ) order by day desc, coalesce(cost_usd, 0) desc, input_tokens desc
"""
_SESSIONS = f"""{_SPENT}
    select run_id, project_key as project, title, turns, incident_count as incidents,
           iif(paid.session, paid.cost_usd, own.cost_usd) as cost_usd,
           coalesce(paid.cost_estimated, 0) as cost_estimated,
           coalesce(paid.lower_bound, 0) as lower_bound
    from counted_sessions as own
    left join (select session, {AMOUNT} from spent group by session) as paid using (session)
    where paid.session or coalesce(:since, :until) is null order by 6 desc, run desc
"""
# No session loses more to one source than it spent.
_LOSSES = f"""{_SPENT}
    , paid as (select session, sum(cost_usd) as most from spent group by session)
    , by_session as (
        select session, source, cause, count(*) as count, max(tokens) as tokens, {AMOUNT}
        from counted_losses where cause = '' or {_IN_WINDOW} group by 1, 2, 3
    )
    , capped as (
        select session, source, cause, count, tokens, cost_estimated, lower_bound,
               iif(source = 'large_results', project_key, null) as project,
               cost_usd * coalesce(
                   min(1, most / sum(cost_usd) over (partition by session, source)), 1
               ) as cost_usd
        from by_session join paid using (session) left join sessions on run = session
    )
    select source, cause, project, sum(count) as count, count(*) as sessions,
           max(tokens) as tokens, {AMOUNT}
    from capped group by 1, 2, 3 order by cost_usd desc
"""
_COSTLIEST = f"""
    select id as run_id, step from counted_losses join runs on runs.key = run
    left join sessions using (run)
    where source = :source and cause = :cause and (:project is null or project_key = :project)
    and {_IN_WINDOW}
    order by sum(cost_usd) over (partition by session) desc, cost_usd desc, step limit 1
"""
_LISTED = 3
_LARGE_LISTED = 50
# What the money went on, in the singular and the plural, and the change that would have saved it.
_CHANGES = {
    "pause": (
        "cache miss after a pause",
        "cache misses after a pause",
        "Compact before a break, or start a new session after one.",
    ),
    "model_changed": (
        "cache miss on a change of model",
        "cache misses on a change of model",
        "Change the model between sessions, not within one.",
    ),
    "change_of_task": (
        "committed task's context, carried into work on other files",
        "committed tasks' contexts, carried into work on other files",
        "Start a fresh session when the task changes.",
    ),
}


class Loss(Struct, frozen=True):
    source: LossSource
    cause: str  # an incident's kind, why the cache missed, or what gave a large result
    project: str | None  # this and the next are of a large result
    tokens: int | None
    count: int
    sessions: int
    cost: Amount

    @property
    def is_named_result(self) -> bool:
        return self.source is LossSource.LARGE_RESULTS and self.cause not in ("", OTHER)


class Saving(Loss, frozen=True):
    change: str
    what: str  # that the money went on
    run_id: str  # the run that lost most to it
    step: int


def _savings(history: History, wanted: Filter, losses: Sequence[Loss]) -> Iterator[Saving]:
    """Only where the record shows what to change. For incidents, that is a matter for lessons."""
    for stored in losses:
        loss = _shown(history, stored)
        if stored.is_named_result:
            what = f"carrying {words.plural(loss.count, 'large result')} of it"
            change = f"Have the agent read less of `{loss.cause}` at a time."
        elif stored.cause in _CHANGES:
            one, several, change = _CHANGES[stored.cause]
            what = words.plural(loss.count, one, several)
        else:
            continue
        if loss.cost.cost_usd:
            [worst] = history.counted(Evidence, _COSTLIEST, wanted, **asdict(stored))
            yield Saving(**asdict(loss), change=change, what=what, **asdict(worst))


def _shown(history: History, loss: Loss) -> Loss:
    return replace(
        loss,
        cause=history.shown(loss.cause) if history.shown else loss.cause,
        project=history.project_labels.get(loss.project),
        tokens=loss.tokens if loss.source is LossSource.LARGE_RESULTS else None,
    )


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
    lost: dict[LossSource, Amount]  # they can overlap: a cache miss during a repair is in two
    savings: tuple[Saving, ...]
    large: tuple[Loss, ...]  # the costliest files and commands
    days: tuple[Part, ...]  # latest first; the others are costliest first
    projects: tuple[Part, ...]
    models: tuple[Part, ...]
    sessions: tuple[SessionCost, ...]


def spending(history: History, wanted: Filter) -> Spending:
    """With `since` or `until`, only the requests between them count, and the losses begun there."""
    labels = history.project_labels
    sessions = history.counted(SessionCost, _SESSIONS, wanted)
    losses = history.counted(Loss, _LOSSES, wanted)
    large = (each for each in losses if each.is_named_result)
    parts = defaultdict(list)
    for each in history.counted(_SplitPart, _PARTS, wanted):
        parts[each.split].append(Part(*astuple(each)[:-1]))
    return Spending(
        total=replace(
            parts["total"][0], sessions=len(sessions), cost=added(s.cost for s in sessions)
        ),
        unpriced=sum(each.cost.cost_usd is None for each in sessions),
        lost={source: added(e.cost for e in losses if e.source is source) for source in LossSource},
        savings=tuple(islice(_savings(history, wanted, losses), _LISTED)),
        large=tuple(_shown(history, each) for each in islice(large, _LARGE_LISTED)),
        days=tuple(parts["days"]),
        projects=tuple(replace(each, name=labels.get(each.name)) for each in parts["projects"]),
        models=tuple(parts["models"]),
        sessions=tuple(replace(each, project=labels.get(each.project)) for each in sessions),
    )
