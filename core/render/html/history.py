"""The history as one HTML file: incidents and cost over time, the lessons and the sessions.

It names the projects, and has the person's words, only on request.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import cache
from math import ceil
from typing import NamedTuple

from msgspec.structs import replace

from ... import words
from ...history.lessons import AllowRule, lessons
from ...history.paging import Day
from ...history.recurring import Evidence, Sessions
from ...history.summary import Occurrence, OccurrenceKind, Summary, overview
from ...history.triage import recurring
from ...ingest.withheld import without_prompts
from ...model import Kind, Run, Step
from ...redact import Redactor
from ...relative_paths import without_folder
from ...usage.prices import Amount, added
from ..terminal.recurring import lost, when
from . import document
from .passages import prose

MOST_COLUMNS = 90
MOST_SESSIONS = 1_000
MOST_LESSONS = 5
MOST_GROUPS = 20
MOST_LINKS = 6  # to the sessions of one lesson or group
MOST_QUOTED = 3  # of those, for a lesson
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
    load: Callable[[str], Run],
    redactor_for: Callable[[Iterable[str]], Redactor],
    with_prompts: bool,
    filters: Sequence[str],
) -> str:
    largest_first = sorted(projects, key=lambda history: -len(history.runs))
    numbered = (
        largest_first
        if with_prompts
        else [
            Sessions(
                replace(run, project=f"project {n}" if projects[1:] else None) for run in each.runs
            )
            for n, each in enumerate(largest_first, 1)
        ]
    )
    runs = [run for each in numbered for run in each.runs]
    runs.sort(key=lambda run: run.stored_at if run.ended_at is None else run.ended_at, reverse=True)
    found = lessons(numbered, allow_rule, elsewhere=refusals)
    shown = [each for each in found if with_prompts or each.kind is not OccurrenceKind.INSTRUCTION]
    groups = recurring(numbered)
    cited = [
        *(each.seen for each in shown[:MOST_LESSONS]),
        *(g.seen for g in groups[:MOST_GROUPS]),
    ]
    sources = {each.run_id for seen in cited if seen for each in seen.evidence[:MOST_LINKS]}
    if with_prompts:
        sources.update(run.run_id for run in runs[:MOST_SESSIONS] if run.title)
    redacted = redactor_for(sorted(sources)).text
    return document(
        "history.html",
        _STYLES,
        (),
        words=words,
        lost=lost,
        when=when,
        prose=prose,
        redacted=redacted,
        with_prompts=with_prompts,
        filters=filters,
        projects=list(dict.fromkeys(each.project for each in numbered if each.project)),
        quoted=_Quoter(projects, load, redacted, with_prompts).quoted,
        overview=overview(runs),
        periods=periods(list(map(_as_day, runs))),
        lessons=shown,
        withheld=len(found) - len(shown),
        groups=groups,
        most_lessons=MOST_LESSONS,
        most_groups=MOST_GROUPS,
        most_links=MOST_LINKS,
        most_quoted=MOST_QUOTED,
        runs=runs[:MOST_SESSIONS],
        listed={run.run_id for run in runs[:MOST_SESSIONS]},
    )


class _Quoter:
    """The words of the steps that a lesson cites, as far as the page may have them."""

    def __init__(
        self,
        projects: Sequence[Sessions],
        load: Callable[[str], Run],
        redacted: Callable[[str], str],
        with_prompts: bool,
    ) -> None:
        self._load, self._redacted, self._with_prompts = cache(load), redacted, with_prompts
        self._paragraphs = {
            (each.run_id, each.step): each.message
            for project in projects
            for run in project.runs
            for each in run.occurrences
            if each.kind is OccurrenceKind.INSTRUCTION
        }

    def quoted(self, cited: Evidence) -> tuple[Step, str, str]:
        """The step, its command or path, and what came of it or was said."""
        run = self._load(cited.run_id)
        shared = without_folder(run if self._with_prompts else without_prompts(run))
        step, line = shared.step(cited.step), None
        said: str | None = None
        if step.kind in (Kind.CALL, Kind.RESULT):
            line, said = step.line, step.quotes.get("failure") or step.quotes.get("check")
        elif self._with_prompts:
            said = self._paragraphs.get((cited.run_id, cited.step)) or step.excerpt or step.quote
        texts = [self._redacted(text or "") for text in (line, said)]
        if (name := run.session.project) and not self._with_prompts:
            texts = [re.sub(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", "<project>", t) for t in texts]
        return step, texts[0], texts[1]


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
