"""Checks that the agent left out and that then failed, and the linter's rules that it broke."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import takewhile
from posixpath import basename
from typing import NamedTuple

from ...diagnose.index import before, between
from ...model import FailureClass, Feedback, Kind, Step, Tag
from ...model.turns import StepLists
from ...observe.commands import effect_of_command
from ...observe.lexicon import compiled
from ...observe.reports import read_report
from ..summary import Occurrence, OccurrenceKind, Remedy
from .reading import Reading, is_advisable, is_quotable, whole

BRIEF_CLAUSE = 60  # characters; a longer one discusses a check rather than reports it
_KINDS = {"lint": "lint", "formatting": "lint", "tests": "test", "build": "build"}  # by phrase
_ASKS_CI = re.compile(r"\b(?:gh (?:pr checks|run watch|run view)|glab ci status)\b")
_HAS_HOOKS = re.compile(r"\bgit (?:commit|push)\b")
_BRINGS_CODE = re.compile(r"\bgit (?:merge|rebase|pull|cherry-pick|stash pop)\b")
_OF_CODE = (FailureClass.ASSERTION, FailureClass.SYNTAX, FailureClass.OTHER)
_REPORTED = {Feedback.REPORTS_FAILURE, Feedback.PASTES_FAILED_CHECK}
# A rule's name, where linters put it. It is too short to say anything else.
_RULE = re.compile(
    r"(?m):\d+:? (?:\w+ )?([A-Z]{1,4}\d{3,4})\b"
    r"|\b(?:clippy::|lint/\w+/|[CWE]: (?:\[\w+\] )?\w+/)(\w{3,30})\b"
    r"|:\d+.* [(\[]([a-z][a-z\d]{2,19}(?:-[a-z]{2,12})?)[)\]]$"
    r"|\d:\d+ .*  ((?:@?[a-z-]{2,20}/)?[a-z]{2,12}(?:-[a-z]{2,12}){1,3})$"
)


class _Check(NamedTuple):
    kind: str
    command: str
    failed: bool


def late_failures(reading: Reading) -> Iterator[Occurrence]:
    """A check counts only if it fails on the work as the agent left it, or was reported to."""
    steps, lists = list(reading.run.steps), StepLists(reading.run.steps)
    turns = reading.run.turns
    for turn in turns:
        reports = ((step, kind) for step in turn.own if (kind := _reported(step)) is not None)
        late, kind = next(reports, (turn.own[0], ""))
        edit = before(lists.checkable_edits, late)
        if not edit or turn.number - 1 in reading.run.dismissed:
            continue
        since, rest = [edit, *between(steps, edit, late)], between(turn.calls, late)
        unedited = list(takewhile(lambda step: not step.facts.changes, rest))
        if any(s.facts.switches or _BRINGS_CODE.search(s.line or "") for s in since + unedited):
            continue
        work = turns[bisect_left(turns, edit.number, key=lambda each: each.last.number)]
        if not kind and any(_BRINGS_CODE.search(each.line or "") for each in work.calls):
            continue  # the edits resolved a merge, so the code that fails may be someone else's
        ran, tried = _checks(reading, since), _checks(reading, unedited)
        caught = [e for e in tried if e.failed and all(e.command != each.command for each in ran)]
        if caught or (kind and all(each.kind != kind for each in ran + tried)):
            kind = caught[0].kind if caught else kind
            later = [each for each in _checks(reading, rest) if each.kind == kind]
            shown = [each for each in caught + later if each.failed and each.kind == kind] or later
            commands = filter(is_quotable, dict.fromkeys(each.command for each in shown))
            remedies = tuple(Remedy("first", e) for e in commands if is_advisable(e))
            found = Occurrence(OccurrenceKind.LATE_FAILURE, kind, late.number, remedies=remedies)
            mended = (s for s in rest if s.facts.check_kind == kind and s.succeeded)
            yield reading.costing(found, late.number, next(mended, late).number)


def _reported(step: Step) -> str | None:
    """The kind of check that the person, CI or a hook says has failed; "" if they do not say."""
    line, quote = step.line or "", step.quotes.get("failure", "")
    if step.kind is Kind.PROMPT:
        text = step.excerpt or ""
        is_remark = Tag.NAMES_A_FAULT in step.message.tags and len(text) <= BRIEF_CLAUSE
        is_report = is_remark or _REPORTED.intersection(step.facts.feedback)
        return _kind_named(text) or None if is_report else None
    if step.facts.shell and _ASKS_CI.search(line) and (step.failed or "--log-failed" in line):
        return _kind_named(quote)
    by_hook = _HAS_HOOKS.search(line) and not step.facts.check_commands
    return _kind_named(quote) or None if by_hook and step.failure_class in _OF_CODE else None


def _kind_named(text: str) -> str:
    if (report := read_report(text)) and not report.ok:
        return report.kind
    for clause in re.split(r"[.,;:!?]\s|\n|\shttps?://", text):
        tells = len(clause) <= BRIEF_CLAUSE and not compiled("wants_a_failure").search(clause)
        if tells and (compiled("reports_failure").search(clause) or "\tfail" in clause):
            clause = compiled("ci").sub("", clause)  # it runs every kind
            return next((k for words, k in _KINDS.items() if compiled(words).search(clause)), "")
    return ""


def _checks(reading: Reading, steps: Sequence[Step]) -> list[_Check]:
    """Not those of single tests. Of several in a line, the output tells which kind failed."""
    found = []
    for step in (each for each in steps if each.facts.check_kind):
        result, commands = step.facts.check, reading.commands(step)
        runs = ((each, check) for each in commands for check in effect_of_command(each).checks)
        checks = [(check.kind, whole(each)) for each, check in runs if not check.filters]
        for kind, command in checks:
            failed = result and not result.ok and (result.kind == kind or len(commands) == 1)
            found.append(_Check(kind, command, bool(failed) and step.failure_class in _OF_CODE))
    return found


def lint_rules(reading: Reading) -> Iterator[Occurrence]:
    """Those that a linter found broken in a file which the agent had edited."""
    edited: set[str] = set()
    for step in reading.run.steps:
        edited.update(map(basename, step.changed_paths))
        check, quote = step.facts.check, step.quotes.get("failure", "")
        if check and check.kind == "lint" and (named := _RULE.search(quote)):
            rule = named[named.lastindex or 0]
            if rule != "typecheck" and edited.intersection(re.findall(r"[\w.-]+", quote)):
                found = Occurrence(OccurrenceKind.LINT_RULE, rule, step.number, rule)
                yield reading.costing(found, step.number, step.number)
