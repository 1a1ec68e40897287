"""Queries whose results stay small however many runs are stored: a page of sessions, and sums."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ..diagnose.incidents import TITLES
from ..diagnose.risks import KINDS
from ..usage.prices import Amount
from .families import AMOUNT
from .queries import ORDERS, Filter, History
from .search import Match, search
from .summary import Summary

SORTS = ORDERS | {"risks": "risk_count desc, cost_usd desc", "turns": "turns desc"}

_TROUBLES = """
    select session, id as run_id, step, turn, kind, found_by, is_risk from (
        select session, run, step, turn, kind, found_by, 0 as is_risk from counted_incidents
        union all
        select session, run, step, turn, kind, found_by, 1 from counted_risks
    ) join runs on runs.key = run order by step
"""
_DAYS = f"""
    select max(ended_at) as ended_at, count(*) as sessions, sum(turns) as turns,
           sum(incident_count) as incidents, sum(risk_count) as risks, {AMOUNT}
    from counted_sessions group by date(ended_at, 'unixepoch', 'localtime')
"""
_CHANGED = (
    "select path as name, count(*) as count from history_files where run in chosen group by 1"
)
_FORMATS = "select format as name, count(*) as count from counted_sessions group by 1"


class Trouble(Struct, frozen=True):
    """An incident or a risk."""

    session: int
    run_id: str
    step: int
    turn: int
    kind: str
    found_by: str
    is_risk: bool

    @property
    def title(self) -> str:
        title = (KINDS if self.is_risk else TITLES).get(self.kind, self.kind)
        return f"{title} (by a model)" if self.found_by == "model" else title


class ListedSession(NamedTuple):
    run: Summary
    troubles: list[Trouble]
    matches: tuple[Match, ...]


class Day(Struct, frozen=True):
    """The sessions that ended on one local day, or at no known time."""

    ended_at: float | None
    sessions: int
    turns: int
    incidents: int
    risks: int
    cost: Amount


class _Id(Struct):
    run_id: str


class _Count(Struct):
    name: str
    count: int


def page_of(
    history: History,
    wanted: Filter,
    limit: int,
    skip: int = 0,
    sort: str = "",
    reverse: bool = False,
    words: str = "",
) -> list[ListedSession]:
    """Without `sort`, the best match for the words comes first, or else the latest session."""
    is_ranked = bool(words and not sort)
    hits = search(history, words, wanted, *((limit, skip) if is_ranked else ())) if words else []
    run_ids = [hit.run.run_id for hit in hits]
    if not is_ranked:
        wanted = replace(wanted, run_ids=run_ids) if words else wanted
        run_ids = sorted_ids(history, wanted, limit, skip, sort, reverse)
    matches = {hit.run.session: hit.matches for hit in hits}
    found = history.sessions(Filter(run_ids))
    ranks: Sequence[object] = list(matches) if is_ranked else run_ids
    found.sort(key=lambda run: ranks.index(run.session if is_ranked else run.run_id))
    troubles = history.counted(Trouble, _TROUBLES, Filter(run_ids))
    return [
        ListedSession(
            run, [t for t in troubles if t.session == run.session], matches.get(run.session, ())
        )
        for run in found
    ]


def sorted_ids(
    history: History,
    wanted: Filter,
    limit: int,
    skip: int = 0,
    sort: str = "",
    reverse: bool = False,
) -> list[str]:
    """Sorting whole rows would decode the title of every session."""
    order = f"{SORTS[sort or 'when']}, run desc".replace(
        " desc", " nulls last" if reverse else " desc"
    )
    query = f"select run_id from counted_sessions order by {order} limit :limit offset :skip"
    return [each.run_id for each in history.counted(_Id, query, wanted, limit=limit, skip=skip)]


def days(history: History, wanted: Filter) -> list[Day]:
    return history.counted(Day, _DAYS, wanted)


def sessions_by_file(history: History, wanted: Filter) -> dict[str, int]:
    return {each.name: each.count for each in history.counted(_Count, _CHANGED, wanted)}


def sessions_by_format(history: History, wanted: Filter) -> dict[str, int]:
    return {each.name: each.count for each in history.counted(_Count, _FORMATS, wanted)}
