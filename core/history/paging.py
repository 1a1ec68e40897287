"""One page of the sessions, each with the steps at which its incidents and risks are."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ..diagnose.incidents import TITLES
from ..diagnose.risks import KINDS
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


class Row(NamedTuple):
    run: Summary
    troubles: list[Trouble]
    matches: tuple[Match, ...]


class _Count(Struct):
    name: str
    count: int


def page_of(
    history: History, wanted: Filter, words: str, sort: str, reverse: bool, limit: int, skip: int
) -> list[Row]:
    """Without `sort`, the best match for the words comes first, or else the latest session."""
    by_rank, matches = bool(words and not sort), {}
    if words:
        hits = search(history, words, wanted, *((limit, skip) if by_rank else ()))
        matches = {hit.run.session: hit.matches for hit in hits}
        wanted = replace(wanted, run_ids=[hit.run.run_id for hit in hits])
    order = f"{SORTS[sort or 'when']}, run desc"
    order = order.replace(" desc", " nulls last") if reverse else order
    query = f"select * from counted_sessions order by {order} limit :limit offset :skip"
    found = history.counted(Summary, query, wanted, limit=limit, skip=0 if by_rank else skip)
    if by_rank:
        found.sort(key=lambda run: list(matches).index(run.session))
    troubles = history.counted(Trouble, _TROUBLES, Filter([run.run_id for run in found]))
    return [
        Row(run, [t for t in troubles if t.session == run.session], matches.get(run.session, ()))
        for run in history.redacted(found)
    ]


def sessions_by_file(history: History, wanted: Filter) -> dict[str, int]:
    return {each.name: each.count for each in history.counted(_Count, _CHANGED, wanted)}


def sessions_by_format(history: History, wanted: Filter) -> dict[str, int]:
    return {each.name: each.count for each in history.counted(_Count, _FORMATS, wanted)}
