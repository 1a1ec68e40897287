"""Reads why something failed, and whether output with no status shows a failure."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from msgspec import Struct

from ..model import Excerpt, FailureClass
from ..normalize import signature_of
from .failure_classes import MESSAGES
from .reports import Report, read_report
from .runners import TASK_LABEL
from .scanner import Hit, Scanner, scanner_of, text_of

ENDING = 4_000  # how far from the end a crash is looked for
EDGE = 300
SIGNATURE = 600  # the most characters that a signature is made from

_MESSAGES = Scanner(MESSAGES)
_EXIT_CODES = {
    124: FailureClass.TIMEOUT,
    126: FailureClass.PERMISSION,
    127: FailureClass.MISSING_PROGRAM,
}
_TRACEBACK = r"^Traceback \(most recent call last\):\n(?:[ \t].*\n)+(?P<message>[A-Za-z_].*)"
_TRACEBACKS = scanner_of(_TRACEBACK)
# Test names and logs can mention any error, so only these count as a failed check's class.
_STOPS_A_CHECK = {
    FailureClass.MISSING_MODULE,
    FailureClass.MISSING_PROGRAM,
    FailureClass.SYNTAX,
    FailureClass.ASSERTION,
    FailureClass.NETWORK,
    FailureClass.DISK,
    FailureClass.MEMORY,
    FailureClass.LOCKED,
}
# Lines that state an error of no known class, the most specific first.
_RAISED = Scanner(
    [
        (None, r"^E   +\S"),
        (None, r"^[ \t]*(?:Exception in thread .* )?[\w.$]*(?:Error|Exception)(?: \[\w+\])?: "),
        (None, r"\bpanicked at .*\n.|^panic: "),
    ]
)
_ERROR_LINES = Scanner(
    [
        (None, r"(?i)^[^\w\n]*(?:fatal|error)\b.*\w|\b(?:fatal|error): "),
        (None, rf"^{TASK_LABEL} *(?:[×✖✗] \w|[\w./-]+\.[a-z]+:\d+:\d+:? \S)"),  # noqa: RUF001
        (None, r"(?i)\b(?:failed|refused|cannot|can't|could not|unable to|invalid|unknown)\b"),
        (None, r"\b(?:ERROR|error|fail)\b"),
    ]
)
_USAGE = re.compile(r"(?im)^(?:\w+: )?usage(?: of \S+)?:")
# Lines that say only that something failed: headings, counts and a wrapper's last word.
_NO_REASON = re.compile(
    rf"(?i){TASK_LABEL}(?:(?:\w+: )?usage\b.*|\W*(?:errors?|failures?|fail(?:ed)?)?\W*"
    r"|(?:found )?\d+ (?:issue|error|problem)s?\W*|\W*exit(?:ed with)? (?:code|status):? \d+\W*"
    r"|.*\b(?:task|script|command)\b.*\b(?:failed|exited)(?: with (?:exit )?code \d+)?\.?"
    r"|g?make\S*: \*\*\* \[.*\] Error \d+|.*\bfor (?:more information|details)\.?|Finished in .*)"
)
_DETAIL = re.compile(r"(?<=:)[ \t]*\n\s{0,80}\S.{0,300}|\n(?:\t| {2})[ \t]{0,80}\S.{0,300}")
# True for an exception or a panic, which no program gives as an answer.
_CRASHES = Scanner(
    [
        (raised, rf"(?:{pattern})\s*\z")
        for raised, patterns in {
            True: (
                _TRACEBACK,
                r"^(?:Syntax|Indentation)Error: .*",
                r"^(?:.*\d )?(?:Segmentation fault|Aborted +\(core dumped\)).*",
                r"^thread '.*' (?:\(\d+\) )?panicked at .*\n(?:.*\n)*note: run with `RUST_BACK.*",
                r"^panic: .*\n(?:.*\n)*goroutine \d+ .*\n(?:.*\n)*(?:\t.*|exit status 2)",
                r"^Exception in thread .*(?:\n(?:\t|Caused by: ).*)+",
                r"^\S+\.rb:\d+:in .* \([\w:]+\)(?:\n\tfrom .*)*",
                r"^Node\.js v\d+\.\d+\.\d+",
            ),
            False: (
                r"^\S*(?:sh|eval\))(?::.*)?: (?:command not found(?:: \S+)?|not found"
                r"|Permission denied)",
                r"^\S*python[\d.]*: (?:No module named|can't open file) .*",
                r"^(?:fatal: |curl: \(\d+\) |npm (?:error|ERR!) "
                r"|error: failed to push ).*(?:\nhint:.*)*",
            ),
        }.items()
        for pattern in patterns
    ]
)
# An error in the short output of a server, or of a program that exits with 0 anyway.
_CLOSING_ERROR = re.compile(
    r'(?:\A|\n)(?:ERROR|[Ee]rror|FATAL|FAILED):[^\n]*\s*\Z|\A\s*\{\s*"error": *["{]'
    r"|\AHTTP/[\d.]+ (?:5\d\d|40[13]|429)\b"
)
# The group is the line that names the exception: last in Python, first on the JVM and in Node.
_STACK = re.compile(
    r"^Traceback \(most recent call last\):\n(?:[ \t].*\n)*+(.+)"
    r"|^(\S.{0,300})\n[ \t]+at .{1,300}:\d+\)?$",
    re.MULTILINE,
)


class ParsedFailure(Struct, frozen=True):
    failure_class: FailureClass
    signature: str  # the message without what varies between two tries
    quote: Excerpt
    subject: Excerpt | None = None  # the missing program, module or file


def read_failure(text: str, exit_code: int | None, report: Report | None = None) -> ParsedFailure:
    """Reads a result or a provider's error that is known to have failed."""
    report = report or read_report(text)
    if report and not report.ok:
        return _failed_check(text, report)
    # Whatever came before a program's last exception, that is what stopped it.
    raised = _last_exception(text)
    if found := list(_MESSAGES.scan(text, raised.start if raised else 0)):
        failure_class, hit = min(found, key=lambda message: _is_mid_output(message[1]))
        return _parsed(failure_class, _reason(text, hit.line), hit.groups.get("subject"))
    return _parsed(_EXIT_CODES.get(exit_code or 0, FailureClass.OTHER), raised or _reason(text))


def check_quote(report: Report, failure: ParsedFailure) -> Excerpt:
    """The first failing test or error, unless the runner names none or cuts its message short."""
    whole = report.diagnosed and not text_of(report.quote).endswith("...")
    return _with_detail(report.quote) if whole else failure.quote


def looks_failed(text: str) -> bool:
    """Whether a command's output ends as only a failed command's does."""
    return any(_CRASHES.scan(text, max(0, len(text) - ENDING)))


def ends_in_exception(text: str) -> bool:
    return any(raised for raised, _ in _CRASHES.scan(text, max(0, len(text) - ENDING)))


def ends_with_error(text: str) -> bool:
    """One line of error that closes the output. Several are more likely a log being shown."""
    return (
        len(text) < ENDING and text.lower().count("error") < 3 and bool(_CLOSING_ERROR.search(text))
    )


def crash_in(text: str) -> Excerpt | None:
    """The exception of a stack trace in a message. One in a code block is only being quoted."""
    match = _STACK.search(text)
    if not match or text.count("```", 0, match.start()) % 2:
        return None
    return Excerpt(text, *match.span(1 if match[1] else 2))


def _failed_check(text: str, report: Report) -> ParsedFailure:
    # Two tests that fail with like words are two failures.
    tests = " ".join(sorted(map(text_of, report.failing)))[:SIGNATURE]
    for failure_class, hit in _MESSAGES.scan(text):
        if failure_class in _STOPS_A_CHECK:
            return _parsed(failure_class, hit.line, hit.groups.get("subject"), tests)
    if report.kind == "test":
        return _parsed(
            FailureClass.ASSERTION, next(_lines(_RAISED, text), report.quote), None, tests
        )
    if report.diagnosed:
        return _parsed(
            FailureClass.SYNTAX if report.kind == "build" else FailureClass.OTHER, report.quote
        )
    return _parsed(FailureClass.OTHER, _reason(text))


def _is_mid_output(hit: Hit) -> bool:
    """Far from both ends, where it is more likely part of what the command printed."""
    return EDGE < hit.span.start < len(hit.span.whole) - 4 * EDGE


def _last_exception(text: str) -> Excerpt | None:
    hits = [hit for _, hit in _TRACEBACKS.scan(text)]
    return hits[-1].groups["message"] if hits else None


def _reason(text: str, *known: Excerpt) -> Excerpt:
    """The first likely line that says more than that something failed."""
    usage = _USAGE.search(text, 0, ENDING)
    # A program states its complaint before or after its help, whose lines are indented.
    stated = chain(known, _lines(_RAISED, text), _lines(_ERROR_LINES, text))
    lines = chain(stated, _last_lines(text, usage.start() if usage else len(text)))
    telling = (line for line in lines if _tells(line, unindented=bool(usage)))
    return _with_detail(next(chain(telling, known), Excerpt(text, 0, len(text.rstrip()))))


def _tells(line: Excerpt, unindented: bool) -> bool:
    indented = line.whole[line.start - 1 : line.start] in (" ", "\t")
    return not (unindented and indented) and not _NO_REASON.fullmatch(text_of(line)[:EDGE])


def _with_detail(line: Excerpt) -> Excerpt:
    """A line with the next one, where a colon or an indent leads on to that."""
    flush = line.whole[line.start - 1 : line.start] in ("", "\n") or text_of(line).endswith(":")
    detail = _DETAIL.match(line.whole, line.end or 0) if flush else None
    return Excerpt(line.whole, line.start, detail.end()) if detail else line


def _lines(scanner: Scanner[None], text: str) -> Iterator[Excerpt]:
    return (hit.line for _, hit in scanner.scan(text))


def _last_lines(text: str, end: int) -> Iterable[Excerpt]:
    found = list(re.compile(r"\S.*").finditer(text, max(0, end - ENDING), end))
    return (Hit(Excerpt(text, *line.span()), {}).line for line in islice(reversed(found), 40))


def _parsed(
    failure_class: FailureClass, quote: Excerpt, subject: Excerpt | None = None, tests: str = ""
) -> ParsedFailure:
    message = signature_of(text_of(quote)[:SIGNATURE])
    return ParsedFailure(
        failure_class, " ".join([*message.split(), *tests.split()]), quote, subject
    )
