"""Many sessions in a few figures, and the ones most worth opening."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from ..model import JsonObject, Verdict, plain
from ..usage.prices import Amount, added
from .summary import Source, Summary, sessions

_WORTH_OPENING = 3


class Overview(Struct, frozen=True):
    sessions: int
    turns: int
    incidents: dict[str, int]  # by kind, the commonest first
    cost: Amount
    incident_cost: Amount
    worth_opening: tuple[Summary, ...]

    def as_json(self) -> JsonObject:
        return plain(self) | {"worth_opening": [run.as_json() for run in self.worth_opening]}


def overview(summaries: Iterable[Summary]) -> Overview:
    runs = sessions(summaries)
    kinds: Counter[str] = Counter()
    for run in runs:
        kinds.update(run.incidents)
    troubled = [run for run in runs if run.incidents or run.verdict is not Verdict.NO_FINDINGS]
    return Overview(
        sessions=len(runs),
        turns=sum(run.turns for run in runs),
        incidents=dict(kinds.most_common()),
        cost=added(run.totals for run in runs),
        incident_cost=added(run.lost_on(Source.INCIDENTS) for run in runs),
        worth_opening=tuple(sorted(troubled, key=_harm, reverse=True)[:_WORTH_OPENING]),
    )


def _harm(run: Summary) -> tuple[int, float, float]:
    """A bad end counts as one more incident, since nothing has mended it."""
    ended_badly = run.verdict in (Verdict.FAILED, Verdict.STALLED)
    lost = run.lost_on(Source.INCIDENTS).cost_usd
    return run.incident_count + ended_badly, lost or 0.0, run.totals.cost_usd or 0.0
