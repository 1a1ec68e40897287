"""Occurrences that repeat across a project's sessions: how often, since when and at what cost."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from ..diagnose.incidents import TITLES
from ..diagnose.risks import KINDS
from ..diagnose.wording import failure_reason, listed
from ..model import sum_known
from ..usage.prices import Amount, added, at_most
from .summary import FILE, PROGRAM, SANDBOX, STRAYED, Occurrence, OccurrenceKind, Summary

Trend = Literal["rising", "falling", "steady"]

_CHANGE = 2  # how many times as common something must become to have a trend
MOST_NAMED = 3
# For each kind of remedy, what was done and the advice to do it.
REMEDIES = {
    "instead": (", then `{text}`", "run `{text}`"),
    "through": (", then `{text} {replaces}`", "run {commands}"),
    "without": (", and worked without `{text}`", "run the command without `{text}`"),
    "with": (", and worked with `{text}`", "add `{text}`"),
    "in": (", and worked in `{text}`", "run it in `{text}`"),
    "at": (", then `{text}`", "the file is `{text}`"),
    "among": (", except in `{text}`", "such files are in `{text}`"),
    "first": (", then `{text}`", "run `{text}` first"),
    "back": ("", "run commands from the project's root"),
    "outside": ("", "ask for approval to run it outside, from the start"),
    "removing": (", until `{text}` was removed", "look for stray files such as `{text}`"),
}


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


def commonest(texts: Iterable[str]) -> list[str]:
    return [text for text, _ in Counter(texts).most_common(MOST_NAMED)]


def spans(texts: Iterable[str]) -> str:
    return listed([f"`{text}`" for text in texts])


def title(seen: Sequence[Seen]) -> str:
    found = seen[0].occurrence
    if found.kind is OccurrenceKind.INCIDENT:
        return TITLES.get(found.signature, found.signature)
    if found.kind is OccurrenceKind.RISK:
        return KINDS.get(found.signature, found.signature)
    remedies = {(run.run_id, remedy) for run, each in seen for remedy in each.remedies[:1]}
    shared = [(n, each) for each, n in Counter(each for _, each in remedies).items() if n > 1]
    if not shared:
        return failure(seen)
    _, remedy = max(shared)
    return failure(seen) + REMEDIES[remedy.how][0].format(**asdict(remedy))


def failure(seen: Sequence[Seen]) -> str:
    """From what its commands have in common and from its class, without a word of its output."""
    found, alike = [each.occurrence for each in seen], defaultdict(list)
    for each in found:
        words = each.subject.split()
        alike[*words[: 2 if words[1:] and words[1].isalpha() else 1]].append(words)
    largest = sorted(alike.values(), key=len, reverse=True)[:MOST_NAMED]
    shared = (takewhile(lambda at: len({*at}) == 1, zip(*each, strict=False)) for each in largest)
    names = spans(" ".join(word for word, *_ in each) for each in shared)
    if found[0].signature == STRAYED:
        return "Paths fail after a `cd`"
    if found[0].is_about(FILE):
        return f"There is no {names.replace('` and `', '` or `')}"
    if all(each.signature == f"{PROGRAM} {each.subject}" for each in found):
        return f"{names} {'are' if largest[1:] else 'is'} not on the path"
    missing, *others = {each.signature.removeprefix(f"{PROGRAM} ") for each in found}
    # Output can name any program, so only a known checker is repeated.
    if found[0].is_about(PROGRAM) and not others and _is_checker(missing):
        return f"{names} cannot find `{missing}`"
    cause, *causes = {each.cause for each in found}
    reason = failure_reason(cause) if cause and not causes else ""
    reason = "in the sandbox" if found[0].is_about(SANDBOX) else reason
    return f"{names} {'fail' if largest[1:] else 'fails'} {reason}".strip()


def _is_checker(program: str) -> bool:
    from ..observe.commands import effect_of  # slow to load, and `list` does without it

    return bool(effect_of(program).checks)
