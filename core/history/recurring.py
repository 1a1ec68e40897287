"""Occurrences that repeat across a project's sessions: how often, since when and at what cost."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct

from ..diagnose.incidents import TITLES
from ..diagnose.wording import failure_reason
from ..model import sum_known
from ..usage.prices import Amount, added, at_most
from .queries import Filter, History
from .summary import ANY_CHECK, FILE, PROGRAM, Occurrence, OccurrenceKind, Remedy, Summary

Trend = Literal["rising", "falling", "steady"]

_CHANGE = 2  # how many times as common something must become to have a trend
CHECKS = {"test": "tests", "lint": "linter", "build": "build", ANY_CHECK: "checks"}
# An incident's kind is too broad to be the same thing twice, and a large file is no trouble.
_PARTICULAR = (OccurrenceKind.OBSTACLE, OccurrenceKind.CORRECTION, OccurrenceKind.LATE_FAILURE)
# A run's own occurrences, then those like them in other sessions, but for the very same ones.
_WITH_THEIR_LIKE = """
    , own as (
        select history_occurrences.*, coalesce(session, run) as session, family
        from history_occurrences left join relatives using (run)
        where run = (select key from runs where id = :run_id)
        and kind in (select value from json_each(:kinds))
    )
    select * from own union all
    select * from counted_occurrences as other
    where (kind, signature) in (select kind, signature from own) and not exists (
        select 1 from own where session = other.session
        or (key = other.key and family = (select family from relatives where run = other.run))
    )
"""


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


class Sessions:
    """Some sessions, such as those of a project."""

    def __init__(self, runs: Iterable[Summary]) -> None:
        self.runs = list(runs)  # the latest first
        self.project = self.runs[0].project if self.runs else None
        self._places = {run.run_id: place for place, run in enumerate(self.runs)}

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
        runs = sorted(runs_of(seen), key=lambda run: self._places[run.run_id])
        found = [each.occurrence for each in seen]
        cited = {run.run_id: Evidence(each.run_id, each.step) for run, each in reversed(seen)}
        return Recurrence(
            sessions=len(runs),
            times=len(seen),
            first_seen=min((r.started_at for r in runs if r.started_at is not None), default=None),
            last_seen=max((r.ended_at for r in runs if r.ended_at is not None), default=None),
            trend=self.trend(runs),
            calls=sum(each.calls for each in found),
            seconds=sum_known(each.seconds for each in found),
            cost=at_most(
                added(each.cost for each in found), added(r.totals for r in runs).cost_usd
            ),
            evidence=tuple(cited[run.run_id] for run in runs),
        )

    def trend(self, runs: Sequence[Summary]) -> Trend:
        """The newer half of the sessions against the older half. One session makes no trend."""
        newer = sum(self._places[run.run_id] < len(self.runs) // 2 for run in runs)
        older = len(runs) - newer
        if abs(newer - older) < 2 or max(newer, older) < _CHANGE * min(newer, older):
            return "steady"
        return "rising" if newer > older else "falling"


def by_project(runs: Iterable[Summary], as_one: bool = False) -> list[Sessions]:
    """Runs that name no project count as one. So do two clones that the user asked for by name."""
    projects = defaultdict(list)
    for run in runs:
        projects[None if as_one else run.project_key].append(run)
    return [Sessions(each) for each in projects.values()]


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


def title(seen: Sequence[Seen]) -> str:
    found, subject = seen[0].occurrence, commonest_subject(seen)
    if found.kind is OccurrenceKind.INCIDENT:
        return TITLES.get(found.signature, found.signature)
    if found.kind is OccurrenceKind.LATE_FAILURE:
        return f"The {CHECKS[found.signature]} failed after the work was handed over"
    if found.kind is OccurrenceKind.CORRECTION:
        return f"You stopped `{subject}`" if subject else "You corrected edits made on a question"
    shared = commonest_remedy(seen, least=2)
    return failure(seen) + (f", then `{shared[0].text}`" if shared else "")


def failure(seen: Sequence[Seen], command: str = "") -> str:
    """From its command and its class, without a word of its output."""
    obstacle, subject = seen[0].occurrence, commonest_subject(seen)
    if obstacle.is_about(FILE):
        return f"There is no `{subject}`"
    if obstacle.is_about(PROGRAM):
        return f"`{subject}` is not on the path"
    cause, *others = {each.occurrence.cause for each in seen}
    reason = failure_reason(cause) if cause and not others else ""
    return f"`{command or subject}` fails {reason}".strip()


class SeenBefore(Struct, frozen=True):
    kind: OccurrenceKind
    title: str
    step: int  # in this run
    sessions: int  # with this one


def seen_before(history: History, run_id: str, others: Collection[str]) -> list[SeenBefore]:
    """What a run has in common with some other runs' sessions, the commonest first."""
    wanted = Filter(run_ids=others)
    found = history.counted(Occurrence, _WITH_THEIR_LIKE, wanted, run_id=run_id, kinds=_PARTICULAR)
    runs = [*history.sessions(wanted), *history.runs(Filter(run_ids=[run_id]))] if found else []
    by_session, alike = {run.session: run for run in runs}, defaultdict(list)
    for each in history.redacted(found):
        alike[each.kind, each.signature].append(Seen(by_session[each.session], each))
    repeated = (
        SeenBefore(kind, title(seen), seen[0].occurrence.step, count)
        for (kind, _), seen in alike.items()
        if (count := len(runs_of(seen))) > 1
    )
    return sorted(repeated, key=lambda each: (-each.sessions, each.step))
