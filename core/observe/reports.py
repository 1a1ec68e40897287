"""Reads a check's outcome from its output alone, since a pipe hides the exit code."""

import re
from collections import Counter
from typing import NamedTuple, get_args

from msgspec import Struct

from ..model import CheckKind, Excerpt, sum_known
from .runners import PROBLEMS, SUMMARIES, TASK_LABEL, Runner
from .scanner import Hit, Scanner, text_of

MAX_NAMES = 20

_SUMMARIES, _PROBLEMS = (
    Scanner([(runner, f"^{TASK_LABEL}{line[1:]}") for runner, line in table])
    for table in (SUMMARIES, PROBLEMS)
)
_NUMBER_FIRST = re.compile(r"\b(?P<n>\d{1,9}) (?:tests? (?=[fsc]))?(?P<word>[A-Za-z]+)")
_WORD_FIRST = re.compile(r"\b(?P<word>(?:expected |out )?[A-Za-z]+)[:= ] *(?P<n>\d{1,9})")
_ROLES = {
    word: role
    for role, words in {
        "passed": "pass passed passing succeeded successful",
        "failed": "fail failed failing failure failures error errors cancelled timed"
        " issues offense offenses remaining",
        "excused": "xfailed xpassed",
        "skipped": "skipped skips pending incomplete excluded",
        "total": "total test tests example examples spec specs ran run runs completed",
    }.items()
    for word in words.split()
}


class Report(Struct, frozen=True):
    runner: str
    kind: CheckKind
    ok: bool  # nothing failed, which is also so when nothing ran
    quote: Excerpt
    passed: int | None = None
    failed: int | None = None
    failing: tuple[Excerpt, ...] = ()
    ran_nothing: bool = False
    diagnosed: bool = False  # the quote is one error or failing test, not the closing line


class _Summary(NamedTuple):
    runner: Runner
    hit: Hit
    passed: int | None
    failed: int | None

    @property
    def ok(self) -> bool:
        return not self.failed and "bad" not in self.hit.groups


def read_report(output: str) -> Report | None:
    return next(iter(read_reports(output)), None)


def read_reports(output: str) -> list[Report]:
    """One for each kind of check: failing ones first, and tests before the rest."""
    summaries = [_summary(runner, hit) for runner, hit in _SUMMARIES.scan(output)]
    if any(s.runner.kind == "test" and s.runner.name != "tap" for s in summaries):
        summaries = [summary for summary in summaries if summary.runner.name != "tap"]
    summaries.sort(key=lambda summary: summary.hit.span.start)
    problems = sorted(_PROBLEMS.scan(output), key=lambda problem: problem[1].span.start)
    if not (summaries or problems):
        return []
    reports = [_report(kind, summaries, problems) for kind in get_args(CheckKind)]
    return sorted(filter(None, reports), key=lambda report: report.ok)


def _report(
    kind: CheckKind, summaries: list[_Summary], problems: list[tuple[Runner, Hit]]
) -> Report | None:
    own = _last_runs([summary for summary in summaries if summary.runner.kind == kind])
    problems = [(runner, hit) for runner, hit in problems if runner.kind == kind]
    bad = [summary for summary in own if not summary.ok]
    if not bad:
        # A passing suite may log anything, so only what follows its summary counts.
        closed = [s.hit.span.start for s in summaries if s.runner.kind in (kind, "test")]
        after = max(closed, default=-1)
        problems = [(runner, hit) for runner, hit in problems if hit.span.start > after]
    passed, failed = sum_known(s.passed for s in own), sum_known(s.failed for s in own)
    if bad or problems:
        runner = bad[0].runner if bad else problems[0][0]
        quote = problems[0][1].line if problems else max(bad, key=lambda s: s.failed or 0).hit.line
        names, count = _names(problems), failed or None
        return Report(
            runner.name, kind, False, quote, passed, count, names, diagnosed=bool(problems)
        )
    if not own:
        return None
    largest = max(reversed(own), key=lambda s: 0.5 if s.passed is None else s.passed)
    nothing = kind == "test" and largest.passed == 0
    passed = None if passed == 0 and not nothing else passed
    return Report(largest.runner.name, kind, True, largest.hit.line, passed, failed, (), nothing)


def _summary(runner: Runner, hit: Hit) -> _Summary:
    if runner.name == "tap":
        failed = int("bad" in hit.groups)
        return _Summary(runner, hit, 1 - failed, failed)
    if "counts" not in hit.groups:
        return _Summary(runner, hit, None, None)
    text = text_of(hit.groups["counts"])[:400]
    tally: Counter[str] = Counter()
    for match in (_NUMBER_FIRST if text[0].isdigit() else _WORD_FIRST).finditer(text):
        tally[_ROLES.get(match["word"].lower(), "other")] += int(match["n"])
    if runner.kind != "test":
        corrected = re.search(r"(\d{1,9}) offenses? corrected", text)
        # Each corrected offence was counted twice: as detected and as corrected.
        failed = tally["failed"] - 2 * int(corrected[1] if corrected else 0)
        return _Summary(runner, hit, None, max(0, failed))
    if out_of := re.search(r"out of (\d{1,9})", text):
        tally["total"] = int(out_of[1])
    rest = max(0, tally["total"] - tally["failed"] - tally["skipped"])
    passed = tally.get("passed", None if tally["excused"] else rest)
    return _Summary(runner, hit, passed, tally["failed"])


def _last_runs(summaries: list[_Summary]) -> list[_Summary]:
    """Where one runner ran the same number of tests again, the later run is the state."""
    last: dict[object, _Summary] = {}
    for summary in summaries:
        size = (summary.passed or 0) + (summary.failed or 0)
        repeatable = summary.passed is not None and not summary.runner.in_parts
        last[(summary.runner, size) if repeatable else summary.hit.span.start] = summary
    return list(last.values())


def _names(problems: list[tuple[Runner, Hit]]) -> tuple[Excerpt, ...]:
    names = (hit.groups["name"] for _, hit in problems if "name" in hit.groups)
    return tuple({text_of(name): name for name in names}.values())[:MAX_NAMES]
