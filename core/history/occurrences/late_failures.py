"""Checks that failed only once the work was handed over: in a hook, in CI or for the person."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ...diagnose.index import after, before, between
from ...model import FailureClass, Feedback, Kind, Status, Step, Tag, Turn
from ...model.turns import StepLists
from ...observe.checks import check_run_by
from ...observe.commands import effect_of_command
from ...observe.lexicon import compiled
from ...observe.reports import read_report
from ..summary import ANY_CHECK, Occurrence, OccurrenceKind, Remedy
from .reading import Reading, is_advisable, is_quotable, whole

BRIEF_CLAUSE = 60  # characters; a longer one discusses a check rather than reports it
# The kind of check that each phrase names.
_KINDS = {"lint": "lint", "formatting": "lint", "ci": ANY_CHECK, "tests": "test", "build": "build"}
_ASKS_CI = re.compile(r"\b(?:gh (?:pr checks|run watch)|glab ci status)\b")
_SHOWS_CI_FAILURE = re.compile(r"\bgh run view .*--log-failed")
_SENDS = re.compile(r"\bgit push\b")
_OF_CHECKS = (FailureClass.ASSERTION, FailureClass.SYNTAX)
_REPORTED = (Feedback.REPORTS_FAILURE, Feedback.PASTES_FAILED_CHECK)


class _Check(NamedTuple):
    """One that the agent ran."""

    step: int
    kind: str
    command: str
    failed: bool


def late_failures(reading: Reading) -> Iterator[Occurrence]:
    lists = StepLists(reading.run.steps)
    checks = cache(lambda: list(_checks(reading)))
    turns = (turn for turn in reading.run.turns if turn.number in reading.run.dismissed)
    dismissed = {step.number for turn in turns for step in turn.steps}
    for turn in reading.run.turns:
        late = ((step, kind) for step in turn.own if (kind := _failed_kind(step, turn)))
        step, kind = next(late, (turn.last, None))
        edit = before(lists.checkable_edits, step)
        if (
            kind
            and edit
            and edit.number not in dismissed
            and not _was_expected(reading, step, edit, turn)
        ):
            remedies = _skipped(checks(), edit, step, kind, turn)
            found = Occurrence(OccurrenceKind.LATE_FAILURE, kind, step.number, remedies=remedies)
            end = _went_through(step, turn) or turn.last
            yield reading.costing(found, step.number, max(step.number, end.number))


def _was_expected(reading: Reading, late: Step, edit: Step, turn: Turn) -> bool:
    """In test-first work the person asks for a test that fails."""
    if late is not turn.own[0] or turn.number == 1:
        return False
    earlier = reading.run.turns[turn.number - 2]
    checks = [step for step in between(earlier.calls, edit) if step.facts.check]
    return bool(checks and checks[-1].failed and earlier.asked(Tag.WANTS_REPORT))


def _failed_kind(step: Step, turn: Turn) -> str | None:
    facts, line, quote = step.facts, step.line or "", step.quote or ""
    if step.kind is Kind.PROMPT:
        return _kind_reported(step, turn)
    if facts.shell and _SHOWS_CI_FAILURE.search(line):
        return ANY_CHECK if after(turn.checkable_edits, step) else None
    if not facts.failure or step.status in (Status.DENIED, Status.CANCELLED):
        return None
    has_hook = facts.commits or (_SENDS.search(line) and step.failure_class in _OF_CHECKS)
    if has_hook and not facts.check_commands:
        # A hook stopped it if it went through only once the code was changed.
        edit, again = after(turn.checkable_edits, step), _went_through(step, turn)
        by_hook = edit and again and edit.number <= again.number
        return (_kind_named(quote) or ANY_CHECK) if by_hook else None
    return ANY_CHECK if _ASKS_CI.search(line) and "fail" in quote.lower() else None


def _kind_reported(prompt: Step, turn: Turn) -> str | None:
    """Where the words are unclear or not kept, a check that then fails unedited bears them out."""
    text, is_report = prompt.excerpt, not set(_REPORTED).isdisjoint(prompt.facts.feedback)
    if text and is_report:
        return _kind_named(text)
    work = (step for step in between(turn.calls, prompt) if step.facts.check or step.facts.changes)
    check = next((step.facts.check for step in work), None)
    failing = check.kind if check and not check.ok else None
    if not text:
        pasted = ANY_CHECK if Feedback.PASTES_FAILED_CHECK in prompt.facts.feedback else None
        return (failing or pasted) if is_report else None
    is_remark = len(text) <= BRIEF_CLAUSE and not compiled("wants_work").match(text)
    names_a_fault = Tag.NAMES_A_FAULT in prompt.message.tags
    return _kind_in(text) if failing and is_remark and names_a_fault else None


def _kind_named(text: str) -> str | None:
    if (report := read_report(text)) and not report.ok:
        return report.kind
    clauses = (each for each in re.split(r"[.,;:!?]\s|\n", text) if len(each) <= BRIEF_CLAUSE)
    told = (each for each in clauses if not compiled("wants_a_failure").search(each))
    return _kind_in(" ".join(filter(compiled("reports_failure").search, told)))


def _kind_in(text: str) -> str | None:
    return next((kind for words, kind in _KINDS.items() if compiled(words).search(text)), None)


def _checks(reading: Reading) -> Iterator[_Check]:
    for step in reading.run.steps:
        for command in reading.commands(step) if step.facts.check_kind or step.facts.setup else ():
            check = check_run_by(command)
            kind = "format" if effect_of_command(command).formats else None
            kind = check.kind if check else kind
            if kind and is_quotable(whole(command)) and is_advisable(command):
                yield _Check(step.number, kind, whole(command), step.failed)


def _skipped(
    checks: Sequence[_Check], edit: Step, late: Step, kind: str, turn: Turn
) -> tuple[Remedy, ...]:
    """The session's own commands for that check, but for those that had run since the edit.

    If the kind is not known, the person's words or the agent's search for the failure show it.
    """
    ran = {each.command for each in checks if edit.number <= each.step < late.number}
    fitting = [each for each in checks if each.kind == kind]
    formatting = [each for each in checks if each.kind == "format" and each.step > late.number]
    checks = [each for each in checks if each.kind != "format"]
    sought = [each for each in checks if late.number < each.step <= turn.last.number]
    fitting = fitting or [each for each in sought if each.failed]  # a type check has two kinds
    if kind == ANY_CHECK:
        named = [each for each in checks if _names(late, each.command)]
        fitting = named or [each for each in sought if each.failed] or sought
    if not fitting and kind in ("lint", ANY_CHECK):  # a formatter alone mended it
        fitting = [each for each in formatting if each.step <= turn.last.number]
    commands = dict.fromkeys(each.command for each in fitting if each.command not in ran)
    return tuple(Remedy("first", command) for command in commands)


def _names(message: Step, command: str) -> bool:
    return bool(re.search(rf"{re.escape(command)}(?![\w:-])", message.excerpt or ""))


def _went_through(failed: Step, turn: Turn) -> Step | None:
    """The turn's next call that runs the same program with success."""
    programs = set(failed.facts.programs[-1:])
    later = (step for step in between(turn.calls, failed) if step.succeeded)
    return next((step for step in later if programs.intersection(step.facts.programs)), None)
