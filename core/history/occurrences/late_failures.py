"""Checks that the agent left out and that then failed, and the linter's rules that it broke."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from posixpath import basename
from typing import NamedTuple

from ...diagnose.index import before, between
from ...model import FailureClass, Feedback, Kind, Step, Tag, Turn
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
    r"(?m):\d+:? (?:\w+ )?([A-Z]{1,4}\d{3,4})\b|\b(?:clippy::|lint/\w+/|[CWE]: (?:\[\w+\] )?\w+/)(\w{3,30})\b"
    r"|:\d+.* [(\[]([a-z][a-z\d]{2,19}(?:-[a-z]{2,12})?)[)\]]$"
    r"|\d:\d+ .*  ((?:@?[a-z-]{2,20}/)?[a-z]{2,12}(?:-[a-z]{2,12}){1,3})$"
)


class _Check(NamedTuple):
    kind: str
    command: str
    failed: bool


def late_failures(reading: Reading) -> Iterator[Occurrence]:
    """A check is named only if it fails on the work as the agent left it, or was reported to."""
    steps, lists = list(reading.run.steps), StepLists(reading.run.steps)
    for turn in reading.run.turns:
        reports = ((step, kind) for step in turn.own if (kind := _reported(step, turn)) is not None)
        late, kind = next(reports, (turn.own[0], ""))
        edit = before(lists.checkable_edits, late)
        if not edit or turn.number - 1 in reading.run.dismissed:
            continue
        unedited = list(takewhile(lambda s: not s.facts.changes, between(turn.calls, late)))
        since = [edit, *between(steps, edit, late)]
        if any(s.facts.switches or _BRINGS_CODE.search(s.line or "") for s in since + unedited):
            continue
        ran, tried = _checks(reading, since), _checks(reading, unedited)
        cleared = {each.command for each in ran} | {e.command for e in tried if not e.failed}
        caught = [each for each in tried if each.failed and each.command not in cleared]
        is_left_out = (
            kind and all(e.kind != kind for e in ran) and all(e.kind != kind for e in tried)
        )
        if is_left_out and not caught:
            caught = [each for each in _checks(reading, lists.checks) if each.kind == kind]
        if caught or is_left_out:
            commands = dict.fromkeys(e.command for e in caught if is_advisable(e.command))
            remedies = tuple(Remedy("first", each) for each in commands if is_quotable(each))
            kind = caught[0].kind if caught else kind
            found = Occurrence(OccurrenceKind.LATE_FAILURE, kind, late.number, remedies=remedies)
            yield reading.costing(found, late.number, max(late.number, turn.last.number))


def _reported(step: Step, turn: Turn) -> str | None:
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
    """Of several in one line, the output tells which kind failed."""
    found = []
    for step in (each for each in steps if each.facts.check_kind):
        result, commands = step.facts.check, reading.commands(step)
        checks = [(e.kind, whole(c)) for c in commands for e in effect_of_command(c).checks]
        for kind, command in checks:
            failed = result and not result.ok and (result.kind == kind or len(checks) == 1)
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
