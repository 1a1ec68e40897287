"""Reads how a call ended: whether it failed, and what its check found."""

import re
from itertools import islice

from msgspec.structs import replace

from ..model import FAILED, LOOKS, Action, Check, CiOutcome, Excerpt, FailureClass, Result, Status
from .calls import ParsedCall, files_in
from .checks import CheckCommand
from .failures import ParsedFailure, ends_with_error, looks_failed, read_failure
from .numbering import Numbering
from .paths import FileNames, Spelling
from .reports import TASK, Report, read_reports
from .scanner import Hit, Scanner, lines_with, scanner_of, text_of

MAX_TESTS = 20

_EVERYTHING = frozenset({"test", "tests", "spec", "src", "t"})
_NEVER_STARTED = frozenset(
    {FailureClass.MISSING_PROGRAM, FailureClass.BAD_ARGUMENTS, FailureClass.NOT_FOUND}
)
_STOPPED = (130, 143)  # by Ctrl-C or `kill`
# What these print of a check is a log or a commit message, but for the output of hooks.
_SHOW_LOGS = ("git:", "gh:", "curl", "docker:logs", "kubectl:logs", "rundebug")
_RUN_HOOKS = frozenset({"git:commit", "git:push"})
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
_CHANGED = scanner_of(
    r"^(?:\+\+\+ b/|[AM?]{1,2}[ \t]+| M |\t(?:new file|modified): +)(?P<path>\S+)"
    r"|^ (?P<counted>\S+) +\| +\d"
)
_CI_JOBS = Scanner(
    [
        (CiOutcome.FAILED, r"^(?P<job>[^\t\n]+)\t(?:fail\t|.*##\[error\])"),
        (CiOutcome.FAILED, r"^X (?P<job>.+) in \w+ \(ID \d+\)"),
        (CiOutcome.OPEN, r"^(?P<job>[^\t\n]+)\tpending\t"),
        (CiOutcome.OPEN, r"^(?P<job>no checks) reported on "),
        (CiOutcome.PASSED, r"^(?P<job>[^\t\n]+)\tpass\t"),
        (CiOutcome.PASSED, r"^✓ (?P<job>.+) in \w+ \(ID \d+\)"),
    ]
)
_TASKS_PASSED = re.compile(r"Tasks: +([1-9]\d*) successful, \1 total|NX +Successfully ran target")
_CI_LOG = re.compile(r"\t\W?\d{4}-\d\d-\d\dT[\d:.]+Z ")


def runs_code(call: ParsedCall) -> bool:
    """Only then can its output show a failure. What `cat` or `grep` prints is just text."""
    return call.shell and call.action in (Action.RUN, Action.CHECK)


def reports_of(call: ParsedCall, result: Result) -> tuple[Report | None, list[Report]]:
    """The report on the call itself, and the others that passed."""
    if not runs_code(call) or result.status in (Status.RUNNING, Status.MISSING, Status.DENIED):
        return None, []
    programs = call.effect.programs
    own = bool(call.effect.checks) or not all(each.startswith(_SHOW_LOGS) for each in programs)
    reports = read_reports(result.text) if own or _RUN_HOOKS.intersection(programs) else []
    if result.status is Status.OK and not (result.exit_code or call.effect.checks):
        # A program that shows lint messages and exits with 0 offers them as advice.
        reports = [each for each in reports if each.ok or each.kind != "lint" or call.effect.masked]
    report = reports.pop(0) if own and reports else None
    return report, [each for each in reports if each.ok and not each.ran_nothing]


def failure_of(call: ParsedCall, result: Result, report: Report | None) -> ParsedFailure | None:
    text = result.text
    if call.action is Action.ASK and result.status is Status.DENIED:  # "no" is an answer
        return None
    # The exit code counts even under status ok: some harnesses pass every exit 1 of git.
    probes = call.effect.probes or _is_silent_no(call, result)
    exited = bool(result.exit_code) and runs_code(call) and not probes
    if result.status in FAILED or exited or (report and not report.ok):
        parsed = read_failure(text, result.exit_code, report)
        if result.status is Status.DENIED:  # the reason comes first, then advice to the model
            return replace(parsed, quote=Excerpt(text))
        answers_no = probes and result.status is Status.ERROR and not report
        harmless = (
            answers_no
            and result.exit_code in ((1, None) if text.strip() else (1, 2, None))
            and parsed.failure_class is FailureClass.OTHER
        )
        already_gone = (
            call.effect.removes and parsed.failure_class is FailureClass.NOT_FOUND and not report
        )
        stopped = result.exit_code in _STOPPED and result.status is Status.ERROR and not report
        harmless |= stopped and parsed.failure_class is FailureClass.OTHER
        return None if (harmless or already_gone) and not looks_failed(text) else parsed
    unflagged = result.status is None or (result.status is Status.OK and call.effect.masked)
    ran = runs_code(call) and not report and result.status is not Status.RUNNING
    if ran and ((unflagged and looks_failed(text)) or ends_with_error(text)):
        return read_failure(text, None)
    if call.action is Action.EDIT and _RAISED.match(text):  # it applied, and broke the file
        return ParsedFailure(
            FailureClass.SYNTAX, text[:200], Excerpt(text, 0, len(text.partition("\n")[0]))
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
    checks = call.effect.checks
    if report and report.runner == TASK:
        checks = [each for each in checks if each.kind == report.kind] or checks
    if report and report.runner in ("make", TASK) and not report.diagnosed:
        report = None  # it says only that its target failed, whatever that target does
    tells = bool(call.effect.checks) and _exit_code_tells(call, result, failure)
    # One part of a wrapper can pass before another fails without a report.
    overruled = report and report.ok and failure and tells and not call.effect.masked
    if report and report.ran_nothing:
        return None
    if report and not overruled:
        return reported_check(call, report, numbers)
    if not tells:
        return None
    named = checks[-1]
    scope = _scope(named.scope, numbers)
    number = numbers.of("check", (named.runner, named.kind, scope))
    commands = _commands(named, numbers)
    check = Check(number, failure is None, kind=named.kind, scope=scope, commands=commands)
    return replace(check, suites=numbers.each("suite", named.suites))


def reported_check(call: ParsedCall, report: Report, numbers: Numbering) -> Check:
    named = max(
        reversed(call.effect.checks),
        key=lambda each: (each.runner == report.runner, each.kind == report.kind),
        default=None,
    )
    unnamed = [each for each in call.effect.programs if not each.startswith(_SHOW_LOGS)]
    scope = _scope(named.scope if named else tuple(unnamed), numbers)
    failing = [text_of(test)[:300] for test in report.failing[:MAX_TESTS]]
    parts = numbers.names(part for test in failing for part in _parts(test))
    return Check(
        number=numbers.of("check", (report.runner, report.kind, scope)),
        ok=report.ok,
        passed=report.passed,
        failed=report.failed,
        kind=report.kind,
        runner=numbers.of("runner", report.runner),
        scope=scope,
        failing=numbers.each("test", failing),
        failing_in=parts[: 2 * MAX_TESTS],
        commands=_commands(named, numbers) if named else (),
        suites=numbers.each("suite", named.suites if named else ()),
    )


def check_commands(call: ParsedCall, numbers: Numbering) -> tuple[int, ...]:
    return tuple(_commands(check, numbers)[0] for check in call.effect.checks)


def _commands(check: CheckCommand, numbers: Numbering) -> tuple[int, ...]:
    wider = tuple(word for word in check.scope if word not in check.filters)
    return numbers.each("command", ((check.runner, check.kind, s) for s in (check.scope, wider)))


def ran_nothing(call: ParsedCall, report: Report | None) -> bool:
    return bool(report and (report.ran_nothing or _SKIPS_TESTS.search(call.request[:2000])))


def ci_outcome(call: ParsedCall, result: Result) -> CiOutcome | None:
    """What a look at one run of CI, or at a pull request's checks, shows last."""
    if not call.effect.looks_at_ci or "run list" in call.request:
        return None
    jobs = {text_of(hit.groups["job"]): state for state, hit in _in_order(result.text)}
    if "--log-failed" in call.request and _CI_LOG.search(result.text, 0, 4000):
        return CiOutcome.FAILED
    return next((each for each in CiOutcome if each in jobs.values()), None)


def ci_failure(output: str) -> Excerpt:
    failed = (hit.line for state, hit in _CI_JOBS.scan(output) if state is CiOutcome.FAILED)
    return next(failed, None) or read_failure(output, None).quote


def _in_order(output: str) -> list[tuple[CiOutcome, Hit]]:
    return sorted(_CI_JOBS.scan(output), key=lambda job: job[1].span.start)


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


def uncommitted(call: ParsedCall, output: str, names: FileNames) -> list[str]:
    """The files that `git status` lists as changed."""
    if (moves := call.effect.status_in) is None:
        return []
    listed = map(Spelling.of, _UNCOMMITTED.findall(output, 0, 4000))
    folder = None if "--porcelain" in call.request else call.folder  # it lists from the root
    return [names.of(path._replace(moves=moves), folder).name for path in listed]


def changed_files(output: str) -> list[str]:
    """The files that a diff, its summary or a status lists."""
    hits = islice(_CHANGED.scan(output), 200)
    return [text_of(path) for _, hit in hits for path in hit.groups.values()]


def _is_silent_no(call: ParsedCall, result: Result) -> bool:
    """Exit 1 with no output means "no", since an installed program that fails says why."""
    effect = call.effect
    if call.action in LOOKS:  # `cat x 2>/dev/null` asks whether the file is there
        return "2>/dev/null" in call.request and not result.text.strip()
    own_or_muted = effect.checks or call.files or ">" in call.request
    return runs_code(call) and result.exit_code == 1 and not (result.text.strip() or own_or_muted)


def _exit_code_tells(call: ParsedCall, result: Result, failure: ParsedFailure | None) -> bool:
    effect = call.effect
    if failure:
        alone = len(effect.programs) == len(effect.checks)
        ended = result.status in (Status.ERROR, Status.OK, None)
        # A wrapper that refuses its command names itself.
        refused = not set(effect.wrappers).isdisjoint(re.findall(r"[\w.-]+", result.text[:300]))
        return alone and ended and not refused and failure.failure_class not in _NEVER_STARTED
    silent = not (result.text.strip() or effect.filters) and effect.checks[-1].kind != "test"
    is_told = silent or (len(effect.checks) == 1 and _TASKS_PASSED.search(ends_of(result.text)))
    return result.status is Status.OK and bool(is_told or not (effect.masked or effect.pipes_check))


def _scope(words: tuple[str, ...], numbers: Numbering) -> tuple[int, ...]:
    narrowest = (_parts(word)[-1:] for word in words if word not in _EVERYTHING)
    return tuple(sorted(numbers.names(part for parts in narrowest for part in parts)))


def _parts(test: str) -> list[str]:
    """`tests`, `test_tax`, `test_nl` of `tests/test_tax.py::test_nl`."""
    bare = re.sub(r"\.(?:(?:test|spec)\.)?(?:py|[cm]?[jt]sx?|rb|go|rs|java|php|t|c|cs)\b", "", test)
    return re.findall(r"\w[\w-]*", bare)[:8]
