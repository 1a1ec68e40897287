"""Checks that failed only once the work was handed over: in a hook, in CI or for the person."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ...diagnose.index import after, before, between
from ...model import Feedback, Kind, Status, Step, Turn
from ...model.turns import StepLists
from ...observe.checks import check_run_by
from ...observe.lexicon import compiled
from ...observe.reports import read_report
from ..occurrence import ANY_CHECK, Occurrence, OccurrenceKind, Remedy
from .commands import is_advisable, whole
from .reading import Reading

BRIEF_CLAUSE = 60  # characters; a longer one discusses a check rather than reports it
_KINDS = {"lint": "lint", ANY_CHECK: "ci", "test": "tests", "build": "build"}  # and their phrases
_ASKS_CI = re.compile(r"\b(?:gh (?:pr checks|run watch)|glab ci status)\b")
_REPORTED = (Feedback.REPORTS_FAILURE, Feedback.PASTES_FAILED_CHECK)


class _Check(NamedTuple):
    """One that the agent ran."""

    step: int
    kind: str
    command: str
    failed: bool


def late_failures(reading: Reading) -> Iterator[Occurrence]:
    edits = StepLists(reading.run.steps).checkable_edits
    checks = cache(lambda: list(_checks(reading)))
    for turn in reading.run.turns:
        late = ((step, kind) for step in turn.own if (kind := _failed_kind(step, turn)))
        step, kind = next(late, (turn.last, None))
        if kind and (edit := before(edits, step)):
            remedies = _skipped(checks(), edit, step, kind, turn)
            found = Occurrence(OccurrenceKind.LATE_FAILURE, kind, step.number, remedies=remedies)
            end = _went_through(step, turn) or turn.last
            yield reading.costing(found, step.number, max(step.number, end.number))


def _failed_kind(step: Step, turn: Turn) -> str | None:
    facts = step.facts
    if step.kind is Kind.PROMPT:
        return _kind_named(step.excerpt or "") if set(_REPORTED) & set(facts.feedback) else None
    if not facts.failure or step.status in (Status.DENIED, Status.CANCELLED):
        return None
    if facts.commits and not facts.check_commands:
        # A hook stopped it if the commit went through only once the code was changed.
        edit, again = after(turn.checkable_edits, step), _went_through(step, turn)
        by_hook = edit and again and edit.number <= again.number
        return (_kind_named(step.quote or "") or ANY_CHECK) if by_hook else None
    asks_ci = _ASKS_CI.search(step.line or "") and "fail" in (step.quote or "").lower()
    return ANY_CHECK if asks_ci else None


def _kind_named(text: str) -> str | None:
    if (report := read_report(text)) and not report.ok:
        return report.kind
    clauses = (each for each in re.split(r"[.,;:!?]\s|\n", text) if len(each) <= BRIEF_CLAUSE)
    reports = " ".join(filter(compiled("reports_failure").search, clauses))
    return next((kind for kind, words in _KINDS.items() if compiled(words).search(reports)), None)


def _checks(reading: Reading) -> Iterator[_Check]:
    for step in reading.run.steps:
        for command in reading.commands(step) if step.facts.check_kind else ():
            if (check := check_run_by(command)) and is_advisable(whole(command)):
                yield _Check(step.number, check.kind, whole(command), step.failed)


def _skipped(
    checks: Sequence[_Check], edit: Step, late: Step, kind: str, turn: Turn
) -> tuple[Remedy, ...]:
    """The session's own commands for that check, but for those that had run since the edit.

    If the kind is not known, the person's words or the agent's search for the failure show it.
    """
    ran = {each.command for each in checks if edit.number <= each.step < late.number}
    fitting = [each for each in checks if each.kind == kind]
    if kind == ANY_CHECK:
        sought = [each for each in checks if late.number < each.step <= turn.last.number]
        named = [each for each in checks if _names(late, each.command)]
        fitting = named or [each for each in sought if each.failed] or sought
    commands = dict.fromkeys(each.command for each in fitting if each.command not in ran)
    return tuple(Remedy("first", command) for command in commands)


def _names(message: Step, command: str) -> bool:
    return bool(re.search(rf"{re.escape(command)}(?![\w:-])", message.excerpt or ""))


def _went_through(failed: Step, turn: Turn) -> Step | None:
    """The turn's next call that runs the same program with success."""
    programs = set(failed.facts.programs[-1:])
    later = (step for step in between(turn.calls, failed) if step.succeeded)
    return next((step for step in later if programs.intersection(step.facts.programs)), None)
