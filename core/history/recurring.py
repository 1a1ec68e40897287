"""Occurrences that repeat across a project's sessions: how often, since when and at what cost."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct

from ..diagnose.incidents import TITLES
from ..diagnose.wording import failure_reason
from ..model import sum_known
from ..usage.prices import Amount, added
from .filters import ordered
from .summary import ANY_CHECK, FILE, PROGRAM, Occurrence, OccurrenceKind, Remedy, Summary, sessions

Trend = Literal["rising", "falling", "steady"]

_CHANGE = 2  # how many times as common something must become to have a trend
CHECKS = {"test": "tests", "lint": "linter", "build": "build", ANY_CHECK: "checks"}
# An incident's kind is too broad to be the same thing twice, and a large file is no trouble.
_PARTICULAR = (OccurrenceKind.OBSTACLE, OccurrenceKind.CORRECTION, OccurrenceKind.LATE_FAILURE)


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


def seen_before(run_id: str, runs: Iterable[Summary]) -> list[SeenBefore]:
    """The commonest first. `runs` has the run itself, and no other run of its session."""
    history, found = History(sessions(runs)), []
    for kind in _PARTICULAR:
        for seen in history.alike(kind).values():
            own = next((each.occurrence for each in seen if each.run.run_id == run_id), None)
            if own and (count := len(runs_of(seen))) > 1:
                found.append(SeenBefore(kind, title(seen), own.step, count))
    return sorted(found, key=lambda each: (-each.sessions, each.step))
