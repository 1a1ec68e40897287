"""The history as one HTML file: incidents and cost over time, the lessons and the sessions.

Like any export it names no project, and has the person's words only on request.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from math import ceil
from typing import NamedTuple

from msgspec.structs import replace

from ... import words
from ...history.lessons import AllowRule, lessons
from ...history.paging import Day
from ...history.recurring import Sessions
from ...history.summary import Occurrence, OccurrenceKind, Summary, overview
from ...history.triage import recurring
from ...redact import Redactor
from ...usage.prices import Amount, added
from ..terminal.recurring import lost, when
from . import document
from .passages import prose

MOST_COLUMNS = 90
MOST_SESSIONS = 1_000
MOST_LESSONS = 5
MOST_GROUPS = 20
MOST_LINKS = 6  # to the sessions of one lesson or group
_STYLES = ("base.css", "answer.css", "charts.css", "history.css", "print.css")


class Period(NamedTuple):
    name: str
    sessions: int
    incidents: int
    cost: Amount


def render(
    projects: Sequence[Sessions],
    refusals: Sequence[Occurrence],
    allow_rule: AllowRule,
    redactor_for: Callable[[Iterable[str]], Redactor],
    with_prompts: bool,
) -> str:
    largest_first = sorted(projects, key=lambda history: -len(history.runs))
    numbered = [
        Sessions(
            replace(run, project=f"project {n}" if projects[1:] else None) for run in each.runs
        )
        for n, each in enumerate(largest_first, 1)
    ]
    runs = [run for each in numbered for run in each.runs]
    runs.sort(key=lambda run: run.stored_at if run.ended_at is None else run.ended_at, reverse=True)
    found = lessons(numbered, allow_rule, elsewhere=refusals)
    shown = [each for each in found if with_prompts or each.kind is not OccurrenceKind.INSTRUCTION]
    groups = recurring(numbered)
    quoted = [
        *(each.seen for each in shown[:MOST_LESSONS]),
        *(g.seen for g in groups[:MOST_GROUPS]),
    ]
    sources = {each.run_id for seen in quoted if seen for each in seen.evidence[:MOST_LINKS]}
    if with_prompts:
        sources.update(run.run_id for run in runs[:MOST_SESSIONS] if run.title)
    return document(
        "history.html",
        _STYLES,
        (),
        words=words,
        lost=lost,
        when=when,
        prose=prose,
        redacted=redactor_for(sorted(sources)).text,
        with_prompts=with_prompts,
        overview=overview(runs),
        periods=periods(list(map(_as_day, runs))),
        lessons=shown,
        withheld=len(found) - len(shown),
        groups=groups,
        most_lessons=MOST_LESSONS,
        most_groups=MOST_GROUPS,
        most_links=MOST_LINKS,
        runs=runs[:MOST_SESSIONS],
        listed={run.run_id for run in runs[:MOST_SESSIONS]},
    )


def _as_day(run: Summary) -> Day:
    return Day(run.ended_at, 1, run.turns, run.incident_count, run.risk_count, added([run.totals]))


def periods(days: Sequence[Day]) -> list[Period]:
    """Equal stretches of whole local days, the empty ones too. A session counts where it ended."""
    timed = [(date.fromtimestamp(e.ended_at).toordinal(), e) for e in days if e.ended_at]
    if not timed:
        return []
    first, last = min(day for day, _ in timed), max(day for day, _ in timed)
    length = ceil((last - first + 1) / MOST_COLUMNS)
    within = defaultdict(list)
    for day, each in timed:
        within[day - (day - first) % length].append(each)
    return [_period(start, length, within[start]) for start in range(first, last + 1, length)]


def _period(start: int, length: int, days: Sequence[Day]) -> Period:
    ends = dict.fromkeys((start, start + length - 1))
    name = " to ".join(str(date.fromordinal(day)) for day in ends)
    sessions, incidents = sum(day.sessions for day in days), sum(day.incidents for day in days)
    return Period(name, sessions, incidents, added(day.cost for day in days))
