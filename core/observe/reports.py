"""Reads a check's outcome from its output alone, since a pipe hides the exit code.

The tables hold what runners print, as RE2 patterns. In a summary, the group `counts` holds numbers
with their words, in either order, and the group `bad` marks a failure that has no count. A runner
that translates its words has the groups `passed` and `failed` instead. A problem is one
failing test (`name`) or one error.
"""

import re
from collections import Counter
from typing import NamedTuple, get_args

from msgspec import Struct

from ..model import CheckKind, Excerpt, sum_known
from .scanner import Hit, Scanner, text_of

# What a task runner puts before each line of a task: "[lint] ", "web:test: " or "apps/web test: ".
TASK_LABEL = r"(?:\[[a-z][\w:@/.-]*\] |(?:[\w@/-]+:|[\w-]+/[\w/-]+ )[a-z][\w:-]*: )?"
TASK = "task"  # in place of a runner's name, where only a task runner says that a check failed

MAX_NAMES = 20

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


class Runner(NamedTuple):
    name: str
    kind: CheckKind = "test"
    in_parts: bool = False  # one run prints a summary for each binary, package or module


_LIST = r"(?P<counts>\d+ [a-z][a-z ]*(?:(?:, | \| )\d+ [a-z][a-z ]*)*)"
_LABEL = r"[^\d\n]{2,40}[:\x{ff1a}] *"  # of a count, in any language
_PYTEST = r"\d+ (?:passed|failed|errors?|skipped|deselected|xfailed|xpassed)"

SUMMARIES = [
    (
        Runner("pytest"),
        rf"^(?:=+ )?(?P<counts>no tests ran|{_PYTEST}(?:, \d+ [a-z ]+)*) in [\d.]+ ?s",
    ),
    (
        Runner("unittest"),
        r"^(?P<counts>Ran \d+ tests? in [\d.]+s\s+"
        r"(?:OK|(?P<bad>FAILED)|NO TESTS RAN)(?: \(.*\))?)",
    ),
    (Runner("unittest"), r"^(?P<bad>FAILED) \((?:failures|errors)=\d+.*\)$"),
    (Runner("pytest"), r"^(?P<bad>FAIL) Required test coverage of .* not reached"),
    (Runner("jest"), r"^Jest: .* threshold for \w+ .*(?P<bad>not met)"),
    (Runner("vitest"), r"^(?P<bad>ERROR): Coverage for .* does not meet"),
    (Runner("tox"), r"^ +(?:congratulations :\)|(?P<bad>evaluation failed) :\()"),
    (Runner("jest"), r"^Tests: +(?P<counts>(?:\d+ [a-z]+, )*\d+ total)"),
    (Runner("jest"), r"^Test Suites: +(?P<bad>\d+ failed)"),
    (Runner("jest"), r"^(?P<counts>No tests found), exiting with code"),
    (Runner("vitest"), rf"^ *Tests  (?:{_LIST} \(\d+\)|no tests)"),
    (Runner("vitest"), r"^ *(?:Test Files  (?P<bad>\d+ failed).*\(\d+\))"),
    (Runner("vitest"), r"^ +Errors  (?P<bad>\d+ errors?)$"),
    (Runner("vitest"), r"^(?P<counts>No test files found), exiting with code"),
    (Runner("mocha"), r"^ *(?P<counts>\d+ passing \(\d+m?s?\)(?:\s+\d+ (?:pending|failing))*)"),
    (Runner("node"), r"^[#ℹ] (?P<counts>pass +\d+(?:\n[#ℹ] (?:fail|cancelled) +\d+)+)"),  # noqa: RUF001
    (Runner("bun"), r"^ *(?P<counts>\d+ pass(?:\n *\d+ (?:skip|todo|fail|errors?))+)$"),
    (Runner("deno"), r"^(?:ok|FAILED) \| (?P<counts>\d+ passed.* \| \d+ failed)"),
    (Runner("jasmine"), r"^(?P<counts>\d+ specs?, \d+ failures?(?:, \d+ pending)?)"),
    (Runner("playwright", in_parts=True), r"^  (?P<counts>\d+ passed) \([\d.]+m?[smh]\)$"),
    (Runner("playwright", in_parts=True), r"^  (?P<counts>\d+ failed)\n    \S"),
    (Runner("go"), r"^ok\s+\S+\s+(?:[\d.]+s|\(cached\))(?: \[(?P<counts>no tests) to run\])?"),
    (Runner("go"), r"^\?\s+\S+\s+\[(?P<counts>no test) files\]"),
    (Runner("go"), r"^(?P<bad>FAIL)[ \t]+\S+[ \t]+[\d.]+s$"),
    (Runner("cargo", in_parts=True), r"^test result: \w+\. (?P<counts>\d+ passed; \d+ failed)"),
    (Runner("cargo"), r"^error: (?P<bad>(?:doc)?test failed), to rerun"),
    (Runner("nextest"), r"^ *Summary \[ *[\d.]+s\] [\d/]+ tests? run: (?P<counts>\d+ passed.*)"),
    (
        Runner("maven", in_parts=True),
        r"^(?:\[\w+\] )?Tests (?P<counts>run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+)"
        r"(?:, Flakes: \d+)?$",
    ),
    (Runner("gradle", in_parts=True), r"^(?P<counts>\d+ tests? completed, \d+ failed.*)"),
    (Runner("junit"), r"^\[ +(?P<counts>\d+ tests successful +\]\n\[ +\d+ tests failed)"),
    (Runner("junit"), r"^Tests (?P<counts>run: \d+,  Failures: \d+)$"),
    (Runner("junit"), r"^OK \((?P<counts>\d+ tests?)(?:, \d+ assertions?)?\)"),
    (Runner("rspec"), r"^(?P<counts>\d+ examples?, \d+ failures?.*)"),
    (Runner("minitest"), r"^(?P<counts>\d+ (?:runs|tests), \d+ assertions, \d+ failures.*)"),
    (Runner("dotnet"), r"^Test summary: (?P<counts>total: \d+, failed: \d+.*)"),
    (Runner("dotnet"), r"^Total (?P<counts>tests: \d+(?:\n +(?:Passed|Failed|Skipped): \d+)+)"),
    (Runner("dotnet"), r"^Test run summary: .*\s+(?P<counts>total: \d+(?:\s+[a-z]+: \d+)+)"),
    # In any language, it gives the failed, the passed, the skipped and all tests in this order.
    (
        Runner("dotnet", in_parts=True),
        rf"^[^\d\n]{{1,30}}[!\x{{ff01}}]{_LABEL}(?P<failed>\d+){_LABEL}(?P<passed>\d+)"
        rf"(?:{_LABEL}\d+){{2}}",
    ),
    (Runner("pester"), r"^Tests (?P<counts>Passed: \d+, Failed: \d+)"),
    (Runner("phpunit"), r"^(?P<counts>Tests: \d+, Assertions: \d+.*)"),
    (Runner("ctest"), r"^\d+% tests passed, (?P<counts>\d+ tests failed out of \d+)"),
    (Runner("ctest"), r"^(?P<counts>No tests) were found!!!"),
    (Runner("gtest", in_parts=True), r"^\[  PASSED  \] (?P<counts>\d+ tests?)\."),
    (Runner("gtest", in_parts=True), r"^ ?(?P<counts>\d+ FAILED) TESTS?$"),
    # ExUnit and bats print the same line.
    (Runner("exunit"), r"^(?:\d+ (?:doctests?|propert\w+), )*(?P<counts>\d+ tests?, \d+ failu.*)"),
    (Runner("swift"), r"^\s*Executed (?P<counts>\d+ tests?, with .*\d+ failures?)"),
    (
        Runner("swift", in_parts=True),
        r"^\S+ +Test run with \d+ tests? .*(?:passed|(?P<bad>failed))",
    ),
    (Runner("dart"), r"^\d+:\d\d \+(?P<passed>\d+)(?: ~\d+)?: All tests passed!"),
    (Runner("dart"), r"^\d+:\d\d \+(?P<passed>\d+)(?: ~\d+)? -(?P<failed>\d+): Some tests failed"),
    (Runner("prove"), r"^Files=\d+, (?P<counts>Tests=\d+),.*\nResult: (?:PASS|NOTESTS)"),
    (Runner("prove"), r"^Result: (?P<bad>FAIL)$"),
    # Bare TAP has no summary, so each test's line stands for one. "# TODO" excuses a failure.
    (Runner("tap", in_parts=True), r"^(?:ok|(?P<bad>not ok)) \d+(?: [^#\n]*)?$"),
    (Runner("cargo", "build"), r"^ +Finished .* target\(s\) in "),
    (Runner("cargo", "build"), r"^error: (?P<bad>could not compile|aborting due to) "),
    (Runner("go", "build"), r"^FAIL[ \t]+\S+ \[(?P<bad>build|setup) failed\]"),
    (Runner("maven", "build"), r"^\[INFO\] BUILD (?:SUCCESS|(?P<bad>FAILURE))"),
    (Runner("gradle", "build"), r"^BUILD (?:SUCCESSFUL|(?P<bad>FAILED)) in \d"),
    (Runner("msbuild", "build"), r"^Build (?:succeeded|(?P<bad>FAILED|failed))(?:\.$| in | with )"),
    # In any language: the warnings, the errors and the time.
    (
        Runner("msbuild", "build"),
        r"^ +\d+ [^\d\n]+\n +(?P<failed>\d+) [^\d\n]+\n\n[^\d\n]+\d\d:\d\d:\d\d\.\d\d",
    ),
    (Runner("make", "build"), r"^g?make(?:\[\d+\])?: \*\*\* \[.*\] (?P<bad>\D+\d*)$"),
    (Runner("xcodebuild"), r"^\*\* TEST (?:SUCCEEDED|(?P<bad>FAILED)) \*\*"),
    (Runner("xcodebuild", "build"), r"^\*\* BUILD (?:SUCCEEDED|(?P<bad>FAILED)) \*\*"),
    (Runner("swift", "build"), r"^Build (?:of .* )?complete! \("),
    (Runner("ninja", "build"), r"^ninja: (?P<bad>build stopped)"),
    (Runner("tsc", "build"), r"^Found (?P<counts>\d+ errors?) in (?:\d+ files\.$|the same|\S+:\d)"),
    (Runner("vite", "build"), r"^(?:✓ built in \d|(?P<bad>error during build):)"),
    (
        Runner("next", "build"),
        r"^ ?(?:✓ Compiled successfully|(?P<bad>Failed to compile\.|> Build error occurred))",
    ),
    (Runner("webpack", "build"), r"^webpack .*compiled (?:successfully|with (?P<bad>\d+ error))"),
    (Runner("ruff", "lint"), r"^(?:All checks passed!|Found (?P<counts>\d+ errors?)\.$)"),
    (Runner("ruff", "lint"), r"^Found \d+ errors? \(\d+ fixed, (?P<counts>\d+ remaining)\)"),
    (
        Runner("biome", "lint"),
        r"^Checked \d+ files? in \d+.?s\. (?:No fixes|Fixed).*(?:\nFound (?P<bad>\d+ error))?",
    ),
    (Runner("format", "lint"), r"^(?P<bad>\d+ files? would be reformatted)"),
    (Runner("prettier", "lint"), r"^(?:All matched files use Prettier|.warn. (?P<bad>Code style))"),
    (Runner("mypy", "lint"), r"^Success: no issues found in \d+ source file"),
    (Runner("mypy", "lint"), r"^Found (?P<counts>\d+ errors?) in \d+ files? \("),
    (
        Runner("pyright", "lint"),
        r"^(?P<counts>\d+ errors?), \d+ warnings?, \d+ (?:information|note)",
    ),
    (Runner("eslint", "lint"), r"^✖ \d+ problems? \((?P<counts>\d+ errors?), \d+ warnings?\)"),
    (Runner("rubocop", "lint"), r"^\d+ files? inspected, (?P<counts>\w+ offenses? detected.*)"),
    (Runner("golangci-lint", "lint"), r"^(?P<counts>\d+ issues)[.:]$"),
    (Runner("biome", "lint"), r"^\w+ ━+\n\n +\S (?P<bad>Some errors) were emitted"),
    (Runner("dart", "lint"), r"^No issues found!"),
    (Runner("swiftlint", "lint"), r"^Done linting! Found \d+ \w+, (?P<failed>\d+) serious"),
    (Runner("pre-commit", "lint"), r"^\S.*\.\.\.(?:Passed|(?P<bad>Failed))$"),
]

PROBLEMS = [
    (Runner("pytest"), r"^(?:FAILED|ERROR) (?P<name>\S+\.py(?:::\S+)?)(?: |$)"),
    (Runner("pytest"), r"^(?P<name>\S+\.py::\S+) (?:FAILED|ERROR)\b"),
    (Runner("unittest"), r"^(?:FAIL|ERROR): (?P<name>\w+) \([\w.]+\)"),
    (Runner("jest"), r"^  ● (?P<name>.+ › .+|Test suite failed to run)$"),  # noqa: RUF001
    (Runner("jest"), r"^  ● (?P<name>.+)\n\n    [^c\s]"),  # not "● Console" with its console.log
    (Runner("mocha"), r"^  \d+\) .+\n(?: {7,}.+\n)*? {7,}(?P<name>\S.*):$"),
    (Runner("vitest"), r"^ FAIL  (?P<name>.+ > .+)$"),
    (Runner("bun"), r"^\(fail\) (?P<name>[^\[\n]*[^\[\s])"),
    (Runner("deno"), r"^(?P<name>.+) \.\.\. FAILED \(\d+m?s\)$"),
    (Runner("node"), r"^ *✖ (?P<name>.+) \([\d.]+ms\)$"),
    (Runner("playwright"), r"^  \d+\) (?P<name>.+ › [^─\n]*[^─\s])"),  # noqa: RUF001
    (Runner("tap"), r"^ *not ok \d+ (?:- )?(?P<name>[^#\n]+)$"),
    (Runner("go"), r"^ *--- FAIL: (?P<name>\S+)"),
    (Runner("cargo"), r"^test (?P<name>.+) \.\.\. FAILED$"),
    (Runner("cargo"), r"^---- (?P<name>.+) stdout ----$"),
    (Runner("nextest"), r"^ +FAIL \[ *[\d.]+s\] (?:\(.*\) )?(?P<name>.+)$"),
    (Runner("maven"), r"^\[ERROR\] (?P<name>[\w.$]+)\S* +(?:-- )?Time elapsed.*<<< "),
    (Runner("gradle"), r"^(?P<name>\S+ > .+) FAILED$"),
    (Runner("rspec"), r"^rspec (?P<name>\./\S+) # "),
    (Runner("minitest"), r"^ *(?:\d+\) )?(?:Failure|Error):\n(?P<name>[\w:]+#\w+)"),
    (Runner("dotnet"), r"^ +Failed (?P<name>\S.*) \[(?:< )?\d+ m?s\]$"),
    (Runner("pester"), r"^ *\[-\] (?P<name>.+) [\d.]+m?s \([\d.]+m?s\|"),
    (Runner("phpunit"), r"^\d+\) (?P<name>[\w\\]+Test::\w+)"),
    (Runner("ctest"), r"^\s+\d+ - (?P<name>\S+) \((?:Failed|SEGFAULT|Timeout|Subprocess aborted)"),
    (Runner("gtest"), r"^\[  FAILED  \] (?P<name>\w[\w/]*\.[\w/]+)"),
    (Runner("exunit"), r"^ +\d+\) (?:doc)?test (?P<name>.+) \([\w.]+\)$"),
    (Runner("swift"), r"^Test [Cc]ase '(?P<name>.+)' failed "),
    (Runner("prove"), r"^#   Failed test '(?P<name>.+)'$"),
    (Runner("rustc", "build"), r"^error(?:\[E\d+\]: .+|: .+\n +--> \S+\.rs:\d+)"),
    (Runner("tsc", "build"), r"^(?:\S.*(?:\(\d+,\d+\):|:\d+:\d+ -) )?error TS\d+: "),
    (
        Runner("cc", "build"),
        r"^\S+\.(?:[ch](?:pp|xx)?|cc|mm?|swift):\d+(?::\d+)?: (?:fatal )?error: [^-]",
    ),
    (Runner("cc", "build"), r"^(?:\S+ )?\S+: undefined reference to |^collect2: error: "),
    (Runner("javac", "build"), r"^\S+\.java:\d+: error: |^\[ERROR\] \S+\.java:\[\d+,\d+\] "),
    (Runner("kotlinc", "build"), r"^e: \S+\.kts?:"),
    (Runner("go", "build"), r"^# \S+(?: \[\S+\])?\n(?:vet: )?\S+\.go:\d+:\d+: "),
    (Runner("msbuild", "build"), r"^.*: error (?:CS|FS|BC|MSB|NU|NETSDK)\d+: "),
    (Runner("mypy", "lint"), r"^\S+\.pyi?:\d+(?::\d+)?: error: "),
    (Runner("pyright", "lint"), r"^ +\S+\.pyi?:\d+:\d+ - error: "),
    (Runner("ty", "lint"), r"^error\[[a-z]+(?:-[a-z]+)+\]: "),
    (Runner("flake8", "lint"), r"^\S+\.pyi?:\d+:\d+: [A-Z]+\d+:? "),
    (Runner("ruff", "lint"), r"^[A-Z]+\d+ .+\n +--> \S+\.pyi?:\d+"),
    (Runner("dart", "lint"), r"^ *error [•-] .*\.dart:\d+"),
    (Runner("eslint", "lint"), r"^ +\d+:\d+ +error  +\S"),
    (Runner("golangci-lint", "lint"), r"^\S+\.go:\d+(?::\d+)?: .+ \([a-z]+\)$"),
]

# How turbo, bun, npm, pnpm, nx, just, task and mise name a task that failed.
_FAILED_TASK = (
    r'^(?:Failed: +\S+#{0}|error: script "{0}" exited with code \d\d?$'
    r"|npm (?:error|ERR!) Lifecycle script `{0}` failed|.*_RUN_FIRST_FAIL\W+\S+ {0}:"
    r"| *NX +Running target {0} .*failed|error: Recipe `{0}` failed"
    r'|task: Failed to run task "{0}"|\[{0}\] ERROR task failed)'
)
_TASKS: dict[CheckKind, str] = {
    "test": "test|e2e|verify|check",
    "build": "build|type-?check|check[:-]types|tsc",
    "lint": "lint",
}
_LINE_BREAK = re.compile(r"(\\.|\[(?:\\.|[^\]])+\])")  # one inside a set breaks no line


def _labelled(line: str) -> str:
    """Each of its lines may start with a task's label."""
    parts = _LINE_BREAK.split(line[1:])
    return f"^{TASK_LABEL}" + "".join(part + TASK_LABEL * (part == r"\n") for part in parts)


_SUMMARIES, _PROBLEMS = (
    Scanner([(runner, _labelled(line)) for runner, line in table])
    for table in (SUMMARIES, PROBLEMS)
)
_FAILED_TASKS = Scanner(
    [
        (Runner(TASK, kind), _labelled(_FAILED_TASK.format(rf"(?:{names})(?::[\w:-]+)?")))
        for kind, names in _TASKS.items()
    ]
)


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
        return not self.failed and "bad" not in self.hit.groups and self.runner.name != TASK


def read_report(output: str) -> Report | None:
    return next(iter(read_reports(output)), None)


def read_reports(output: str) -> list[Report]:
    """One for each kind of check: failing ones first, and tests before the rest."""
    summaries = [_summary(runner, hit) for runner, hit in _SUMMARIES.scan(output)]
    if any(s.runner.kind == "test" and s.runner.name != "tap" for s in summaries):
        summaries = [summary for summary in summaries if summary.runner.name != "tap"]
    summaries.sort(key=lambda summary: summary.hit.span.start)
    problems = sorted(_PROBLEMS.scan(output), key=lambda problem: problem[1].span.start)
    reports = _reports(summaries, problems)
    if all(report.ok for report in reports) and (tasks := list(_FAILED_TASKS.scan(output))):
        innermost = min(tasks, key=lambda task: task[1].span.start)
        return _reports([*summaries, _summary(*innermost)], problems)
    return reports


def _reports(summaries: list[_Summary], problems: list[tuple[Runner, Hit]]) -> list[Report]:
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
        runner = own[0].runner if runner.name == TASK else runner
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
        counts = (hit.groups.get(each) for each in ("passed", "failed"))
        return _Summary(runner, hit, *(int(text_of(each)[:9]) if each else None for each in counts))
    text = re.sub(rf"\n{TASK_LABEL}", "\n", text_of(hit.groups["counts"])[:600])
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
    """Where one runner ran as many tests again for the same task, the later run is the state."""
    last: dict[object, _Summary] = {}
    for summary in summaries:
        size = (summary.passed or 0) + (summary.failed or 0)
        repeatable = summary.passed is not None and not summary.runner.in_parts
        label = re.findall(TASK_LABEL, text_of(summary.hit.span)[:200])[0]
        last[(summary.runner, label, size) if repeatable else summary.hit.span.start] = summary
    return list(last.values())


def _names(problems: list[tuple[Runner, Hit]]) -> tuple[Excerpt, ...]:
    names = (hit.groups["name"] for _, hit in problems if "name" in hit.groups)
    return tuple({text_of(name): name for name in names}.values())[:MAX_NAMES]
