"""Occurrences that repeat across a project's sessions: how often, since when and at what cost."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct

from ..model import sum_known
from ..usage.amounts import Amount, added
from .filters import ordered
from .occurrence import Occurrence, OccurrenceKind, Remedy
from .summary import Summary

Trend = Literal["rising", "falling", "steady"]

_CHANGE = 2  # how many times as common something must become to have a trend


class Seen(NamedTuple):
    run: Summary
    occurrence: Occurrence


class Evidence(Struct, frozen=True):
    run_id: str
    step: int


class Recurrence(Struct, frozen=True):
    sessions: int
    times: int
    first_seen: float | None
    last_seen: float | None
    trend: Trend
    calls: int  # this and the next two are what was lost
    seconds: float | None
    cost: Amount
    evidence: tuple[Evidence, ...]  # a step of each session, the latest session first

    @property
    def loss(self) -> tuple[float, int, int]:
        """To rank by."""
        return self.cost.cost_usd or 0.0, self.calls, self.sessions


class History:
    """Sessions in the order of their times."""

    def __init__(self, runs: Iterable[Summary]) -> None:
        self.runs = ordered(runs, "when")  # the latest first
        self.project = self.runs[0].project if self.runs else None
        self._newer = {run.run_id for run in self.runs[: len(self.runs) // 2]}

    @cached_property
    def _alike(self) -> dict[OccurrenceKind, dict[str, list[Seen]]]:
        alike: dict[OccurrenceKind, dict[str, list[Seen]]] = defaultdict(lambda: defaultdict(list))
        for run in self.runs:
            for each in run.occurrences:
                alike[each.kind][each.signature].append(Seen(run, each))
        return alike

    def alike(self, kind: OccurrenceKind) -> dict[str, list[Seen]]:
        """The occurrences of a kind by signature, the latest session's first."""
        return self._alike[kind]

    def recurrence(self, seen: Sequence[Seen]) -> Recurrence:
        runs, found = ordered(runs_of(seen), "when"), [each.occurrence for each in seen]
        steps = {each.run.run_id: each.occurrence.step for each in reversed(seen)}
        first, last = span(runs)
        return Recurrence(
            sessions=len(runs),
            times=len(seen),
            first_seen=first,
            last_seen=last,
            trend=self.trend(runs),
            calls=sum(each.calls for each in found),
            seconds=sum_known(each.seconds for each in found),
            cost=added(each.cost for each in found),
            evidence=tuple(Evidence(run.run_id, steps[run.run_id]) for run in runs),
        )

    def trend(self, runs: Sequence[Summary]) -> Trend:
        """The newer half of the sessions against the older half. One session makes no trend."""
        newer = sum(run.run_id in self._newer for run in runs)
        older = len(runs) - newer
        if abs(newer - older) < 2 or max(newer, older) < _CHANGE * min(newer, older):
            return "steady"
        return "rising" if newer > older else "falling"


def by_project(runs: Iterable[Summary], as_one: bool = False) -> list[History]:
    """Runs that name no project count as one. So do two clones that the user asked for by name."""
    projects = defaultdict(list)
    for run in runs:
        projects[None if as_one else run.project_key].append(run)
    return [History(each) for each in projects.values()]


def runs_of(seen: Iterable[Seen]) -> list[Summary]:
    return list({each.run.run_id: each.run for each in seen}.values())


def commonest_subject(seen: Iterable[Seen]) -> str:
    return Counter(each.occurrence.subject for each in seen).most_common(1)[0][0]


def commonest_remedy(seen: Iterable[Seen], least: int) -> tuple[Remedy, list[Seen]] | None:
    """The one that most sessions share, with its occurrences. Among equals, the first listed."""
    sharing = defaultdict(list)
    for each in seen:
        for remedy in each.occurrence.remedies:
            sharing[remedy].append(each)
    best = max(sharing.items(), key=lambda pair: len(runs_of(pair[1])), default=None)
    return best if best and len(runs_of(best[1])) >= least else None


def span(runs: Sequence[Summary]) -> tuple[float | None, float | None]:
    """From the start of the first to the end of the last."""
    return (
        min((run.started_at for run in runs if run.started_at is not None), default=None),
        max((run.ended_at for run in runs if run.ended_at is not None), default=None),
    )
