"""Reads how a call ended: whether it failed, and what its check found."""

import re

from ..model import FAILED, Action, Cause, Check, Excerpt, Result, Status
from .calls import ParsedCall, files_in
from .failures import ParsedFailure, ends_with_error, looks_failed, read_failure
from .numbering import Numbering
from .reports import Report, read_report
from .scanner import lines_with, text_of

MAX_TESTS = 20

_EVERYTHING = frozenset({"test", "tests", "spec", "src", "t"})
_NEVER_STARTED = frozenset({Cause.MISSING_PROGRAM, Cause.BAD_ARGUMENTS, Cause.NOT_FOUND})
_RAISED = re.compile(r"\w*(?:Syntax|Indentation|Decode|Parse|YAML)Error\b")
_IMPORT = re.compile(
    r"^[ \t\d|→]{0,16}(?:from|import|use|using|require\w*|#include|mod|(?:const|let|var) .{1,80}"
    r"require)\b(.{1,200})",
    re.MULTILINE,
)
# Rust, C++, Perl and Java can use a module without importing it: `key::trim`, `Dates.show(`.
_QUALIFIER = re.compile(r"\b(?:\w{2,40}+(?=::)|[A-Z]\w{1,40}+(?=\.\w{1,40}\())")
_QUALIFIES = re.compile(r"::|\.\w{1,40}+\(")
_HINT = re.compile(r"\b(?:test_(\w{3,40})|(\w{3,40}?)(?:_?(?:[Tt]ests?|[Ss]pec)\b|\())")
_MAY_HINT = re.compile(r"est|pec|\(")
_SKIPS_TESTS = re.compile(r"-DskipTests|-Dmaven\.test\.skip| -x test\b|--no-run\b")
_UNCOMMITTED = re.compile(r"^(?: ?M{1,2} +|\?\? |\tmodified: +)(\S{1,300})$", re.MULTILINE)


def runs_code(call: ParsedCall) -> bool:
    """Only then can its output show a failure. What `cat` or `grep` prints is just text."""
    return call.shell and call.action in (Action.RUN, Action.CHECK)


def report_of(call: ParsedCall, result: Result) -> Report | None:
    finished = result.status not in (Status.RUNNING, Status.MISSING, Status.DENIED)
    quotes = not call.effect.checks and all(
        program.startswith(("git:", "gh:", "curl", "docker:logs", "kubectl:logs"))
        for program in call.effect.programs
    )
    return read_report(result.text) if runs_code(call) and finished and not quotes else None


def failure_of(call: ParsedCall, result: Result, report: Report | None) -> ParsedFailure | None:
    text = result.text
    # The exit code counts even under status ok: some harnesses pass every exit 1 of git.
    probes = call.effect.probes or _is_silent_no(call, result)
    exited = bool(result.exit_code) and runs_code(call) and not probes
    if result.status in FAILED or exited or (report and not report.ok):
        parsed = read_failure(text, result.exit_code, report)
        answers_no = probes and result.status is Status.ERROR and not report
        harmless = answers_no and result.exit_code in (1, None) and parsed.cause is Cause.OTHER
        already_gone = call.effect.removes and parsed.cause is Cause.NOT_FOUND and not report
        return None if (harmless or already_gone) and not looks_failed(text) else parsed
    unflagged = result.status is None or (result.status is Status.OK and call.effect.masked)
    ran = runs_code(call) and not report and result.status is not Status.RUNNING
    if ran and ((unflagged and looks_failed(text)) or ends_with_error(text)):
        return read_failure(text, None)
    if call.action is Action.EDIT and _RAISED.match(text):  # it applied, and broke the file
        return ParsedFailure(
            Cause.SYNTAX, text[:200], Excerpt(text, 0, len(text.partition("\n")[0]))
        )
    return None


def check_of(
    call: ParsedCall,
    result: Result,
    report: Report | None,
    failure: ParsedFailure | None,
    numbers: Numbering,
) -> Check | None:
    """None where the output and the exit code leave the outcome open."""
    named = [each for each in call.effect.checks if not report or each.kind == report.kind]
    named = named or call.effect.checks
    if report and report.runner == "make" and not report.diagnosed:
        report = None  # make says only that its target failed, whatever that target does
    if report is None:
        if not named or not _exit_code_tells(call, result, failure):
            return None
        scope = _scope(named[-1].scope, numbers)
        number = numbers.of("check", (named[-1].runner, named[-1].kind, scope))
        return Check(number, failure is None, kind=named[-1].kind, scope=scope)
    if report.ran_nothing:
        return None
    given = named[-1].scope if named else call.effect.programs
    scope = _scope(tuple(given), numbers)
    failing = [text_of(test)[:300] for test in report.failing[:MAX_TESTS]]
    return Check(
        number=numbers.of("check", (report.runner, report.kind, scope)),
        ok=report.ok,
        passed=report.passed,
        failed=report.failed,
        kind=report.kind,
        runner=numbers.of("runner", report.runner),
        scope=scope,
        failing=numbers.each("test", failing),
        failing_in=numbers.names(part for test in failing for part in _parts(test))[
            : 2 * MAX_TESTS
        ],
    )


def ran_nothing(call: ParsedCall, report: Report | None) -> bool:
    return bool(report and (report.ran_nothing or _SKIPS_TESTS.search(call.request[:2000])))


def imports(content: str) -> list[str]:
    """The modules that the top of a source file draws on."""
    lines = _IMPORT.findall(content, 0, 3000)
    imported = [word for line in lines for word in re.findall(r"\w[\w-]+", line)]
    qualifiers = _QUALIFIER.findall(lines_with(_QUALIFIES, content[:3000]))
    return list(dict.fromkeys(imported + qualifiers))[:40]


def cited_files(output: str) -> list[str]:
    return files_in(ends_of(output))


def hinted_modules(output: str) -> set[str]:
    """Files tend to be named after a function in them, and tests after the file that they test."""
    words = " ".join(filter(_MAY_HINT.search, set(ends_of(output).split())))
    return {match[match.lastindex or 0].lower() for match in _HINT.finditer(words)}


def ends_of(output: str) -> str:
    return output if len(output) < 6000 else f"{output[:3000]}\n{output[-3000:]}"


def uncommitted(call: ParsedCall, output: str) -> list[str]:
    return _UNCOMMITTED.findall(output, 0, 4000) if "git:status" in call.effect.operands else []


def _is_silent_no(call: ParsedCall, result: Result) -> bool:
    """Exit 1 with no output means "no", since an installed program that fails says why."""
    effect = call.effect
    own_or_muted = effect.checks or effect.reads or ">" in call.request
    return runs_code(call) and result.exit_code == 1 and not (result.text.strip() or own_or_muted)


def _exit_code_tells(call: ParsedCall, result: Result, failure: ParsedFailure | None) -> bool:
    effect = call.effect
    if failure:
        alone = len(effect.programs) == len(effect.checks)
        ended = result.status in (Status.ERROR, Status.OK, None)
        return alone and ended and failure.cause not in _NEVER_STARTED
    silent = not result.text.strip() and effect.checks[-1].kind != "test"
    return result.status is Status.OK and (silent or not effect.masked)


def _scope(words: tuple[str, ...], numbers: Numbering) -> tuple[int, ...]:
    narrowest = (_parts(word)[-1:] for word in words if word not in _EVERYTHING)
    return tuple(sorted(numbers.names(part for parts in narrowest for part in parts)))


def _parts(test: str) -> list[str]:
    """`tests`, `test_tax`, `test_nl` of `tests/test_tax.py::test_nl`."""
    bare = re.sub(r"\.(?:(?:test|spec)\.)?(?:py|[cm]?[jt]sx?|rb|go|rs|java|php|t|c|cs)\b", "", test)
    return re.findall(r"\w[\w-]*", bare)[:8]
