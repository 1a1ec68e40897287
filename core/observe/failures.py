"""Reads why something failed, and whether output with no status shows a failure."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from msgspec import Struct

from ..model import Excerpt, FailureClass
from ..normalize import signature_of
from .lexicon import spans_of
from .reports import TASK, TASK_LABEL, Report, read_report
from .scanner import Hit, Scanner, scanner_of, text_of

_SHORTHANDS = {
    "<QUOTED>": r"['\"`](?P<subject>[^'\"`\n]+)['\"`]",
    "<NAME>": r"['\"`]?(?P<subject>[^\s:;'\"`]+)['\"`]?",
    "<STATUS>": r"\b(?:HTTP(?:/[\d.]+)?|status(?:[ _]code)?|error|code)\"?:? ?",
}

# The messages that tell a failure's class, the most specific first. Each line is one RE2 pattern,
# in any case. The group `subject` is what is missing or refused.
_TABLE = {
    FailureClass.EDIT_MISMATCH: r"""
        string to replace not found|found \d+ matches (?:of|for)\b|\b0 occurrences found
        old_str(?:ing)?\b.*(?:not found|did not appear|not unique)|multiple occurrences of old_
        could not find (?:a match for|the string to replace|old_?string|the exact text)
        failed to find (?:expected lines|context)|patch does not apply|no replacement was performed
        hunk #?\d+.* (?:failed|not found)|search(?:/replace)? block.*(?:not match|failed to)
    """,
    FailureClass.UNREAD_FILE: r"""
        file has not been read|must read (?:the )?file
        modified since (?:it was |you )?(?:last )?read|file has been unexpectedly modified
    """,
    FailureClass.UNKNOWN_TOOL: r"""
        no such tool|unknown tool|unsupported (?:custom tool )?call|is not a valid tool
        \btool ['"`]?[\w.:-]+['"`]? (?:does not exist|not found|is not available)
    """,
    FailureClass.CONTEXT_OVERFLOW: r"""
        context[ _]?(?:length|window|size)[ _]?(?:exceeded|limit)|maximum context length
        (?:prompt|input) is too long|input token count.* exceeds|ran out of room in the model
        exceeds? (?:the )?(?:model's |available )?context
    """,
    FailureClass.MISSING_MODULE: r"""
        (?:no module named|cannot load such file --|ClassNotFoundException:) <NAME>
        (?:cannot find (?:module|package)|can't resolve) '(?P<subject>[^./'][^'\n]*)'
        can't locate <NAME> in @INC
        fatal error: <NAME>(?:: no such file| file not found)
        (?:error while loading shared libraries:|there is no package called) <NAME>
        \bpackage <NAME> does not exist
        (?:no required module provides package|no matching package named) <NAME>
        (?:can't find crate for|could not find gem|unable to locate package) <NAME>
        no matching distribution found for <NAME>
    """,
    FailureClass.ASSERTION: r"""
        ^E +assert\b|\bAssertion(?:Failed)?Error\b|\bassertion (?:.* )?failed|^ *expect\(received\)
    """,
    FailureClass.MISSING_PROGRAM: r"""
        command not found: <NAME>
        <NAME>: command not found
        sh: (?:line )?\d+: (?:exec: )?<NAME>: not found
        <QUOTED>(?: is not recognized as|: executable file not found)
        \b(?:env|make(?:\[\d+\])?): \W?(?P<subject>[\w.+-]+)\W?: no such file
        \bspawn(?:Sync)? <NAME> ENOENT
        (?:failed to spawn:|no such command:|\bposix_spawn) <QUOTED>
    """,
    FailureClass.DISK: r"no space left on device|disk quota exceeded|\bENOSPC\b|disk is full",
    FailureClass.MEMORY: r"""
        out of memory|\b(?:OutOf)?MemoryError\b|bad_alloc|OOMKilled
        cannot allocate memory|memory allocation of \d+ bytes failed
    """,
    FailureClass.QUOTA: r"""
        rate[ _-]?limit(?:ed|_?error|[ _]exceeded| reached)|too many requests|RESOURCE_EXHAUSTED
        insufficient[ _](?:quota|credits?|balance|funds)|credit balance
        quota (?:exceeded|exhausted)|exceeded your.* (?:quota|limit)|out of (?:extra usage|credits)
        (?:usage|spend(?:ing)?|session|weekly|hit your) limit|<STATUS>4(?:29|02)\b
    """,
    FailureClass.AUTHENTICATION: r"""
        \bunauthori[sz]ed\b|authentication[ _]?(?:failed|error|required)|bad credentials
        (?:invalid|incorrect|missing|expired)[ _](?:x-)?(?:api[ _-]?key|credentials|access token)
        token (?:has |is )?(?:expired|been revoked)|not (?:logged in|authenticated)|run /login
        permission denied \(publickey|could not read username|unable to locate credentials
        <STATUS>401\b
    """,
    FailureClass.BLOCKED: r"""
        ^[^\w\n"]*blocked\b|\bblocked by\b|was blocked\.|hook (?:error|declined|blocked|denied)
        \bcaptcha\b|content[ _](?:filter|policy)|usage policy|externally-managed-environment
        (?:denied|rejected) by (?:the )?(?:user|policy|sandbox)|tool use was (?:rejected|denied)
        requires approval|permission to use .* denied|requested permissions to|user doesn't want to
    """,
    FailureClass.LOCKED: r"""
        (?:database|table|file) is locked|\.lock': file exists|lock (?:is )?held by|locked by
        \bholds? (?:the )?\S*lock\b
        (?:could not|unable to|failed to) (?:get|acquire|obtain) (?:\w+ )*lock|deadlock detected
        address already in use|EADDRINUSE|is already (?:allocated|in use)|resource busy
    """,
    FailureClass.CONFLICT: r"""
        ^CONFLICT \(|have unmerged (?:paths|files)|would be overwritten by|divergent branches
        \((?:non-fast-forward|fetch first)\)|\bERESOLVE\b|ResolutionImpossible
    """,
    FailureClass.PERMISSION: r"""
        permission denied[:,] (?:\w+ )?<QUOTED>
        <NAME>: permission denied
        permission denied|operation not permitted|access (?:is )?denied|\bE(?:ACCES|PERM)\b
        read-only file system|^sudo:|403:? (?:client error: )?forbidden|<STATUS>403\b
    """,
    FailureClass.OVERLOADED: r"""
        \boverloaded(?:_error)?(?:$|["'.,])|internal server error|\bserver_error\b
        bad gateway|service unavailable|gateway time-?out|<STATUS>5(?:0[0-4]|2\d)\b
    """,
    FailureClass.NETWORK: r"""
        connection (?:refused|reset|error|closed|aborted|timed out)|socket hang up|fetch failed
        (?:could not|couldn't|cannot|failed to|unable to) (?:connect|resolve host)|no such host
        name or service not known|failure in name resolution|network is unreachable|no route to host
        \bE(?:CONNREFUSED|CONNRESET|NOTFOUND|NETUNREACH|AI_AGAIN|TIMEDOUT)\b
        certificate[ _]verify[ _]failed
        Connect(?:ion)?(?:Error|Exception)\b|stream disconnected
    """,
    FailureClass.TIMEOUT: r"""
        \btimed out\b|Timeout(?:Error|Exception|Expired)\b
        deadline exceeded|timeout (?:of )?\d+ ?m?s exceeded
    """,
    FailureClass.SYNTAX: r"""
        \b(?:syntax ?|parse |Indentation|Tab|JSONDecode)error\b|unexpected EOF while
    """,
    FailureClass.BAD_ARGUMENTS: r"""
        InputValidationError|failed to parse function arg|missing (?:\d+ )?required|\bEISDIR\b
        (?:invalid|unrecognized|unknown|unexpected) (?:tool )?(?:argument|option|parameter|flag)
        (?:invalid|unrecognized|unknown|no such) subcommand
        (?:argument|parameter|property|field)s?\b.* (?:is|are) (?:required|missing)
        (?:argument|parameter)s?\b.* (?:must|expected to) be one of
        invalid choice|illegal option|(?:^|: )usage:
    """,
    FailureClass.NOT_FOUND: r"""
        (?:no such file or directory[:,](?: \w+)?|cannot find module|can't open file) <QUOTED>
        <NAME>: no such file or directory
        (?:file|directory|path) (?:not found|does not exist): <NAME>
        no such (?:file|table|column)|\bnot found\b|does not exist|\bENOENT\b|<STATUS>404\b
        not a git repository|unknown revision|did not match any file
        no rule to make target|missing script
    """,
}

ENDING = 4_000  # how far from the end a crash is looked for
EDGE = 300
SIGNATURE = 600  # the most characters that a signature is made from

_MESSAGES = Scanner(
    [
        (kind, "(?i)" + re.sub("<[A-Z]+>", lambda name: _SHORTHANDS[name[0]], line.strip()))
        for kind, lines in _TABLE.items()
        for line in lines.strip().split("\n")
    ]
)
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
_OBSTACLES = {
    FailureClass.MISSING_PROGRAM,
    FailureClass.PERMISSION,
    FailureClass.AUTHENTICATION,
    FailureClass.NETWORK,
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
    r"|g?make\S*: \*\*\* \[.*\] Error \d+|.*\bfor (?:more information|details)\.?|Finished in .*"
    r"|\W*(?:npm )?warn(?:ing)?\b.*)"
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
                r"^\W*ELIFECYCLE\W.*|^error Command failed with exit code \d\d?\.(?:\ninfo .*)?",
                r"^\S*python[\d.]*: (?:No module named|can't open file) .*",
                # An argument parser's complaint, then its usage and its pointer to the help.
                r"^(?:\S+: )?[Ee]rror: un\w+ (?:sub)?command .*(?:\n.*)*--help['\"`].{0,20}",
                r"^(?:fatal: |curl: \(\d+\) |npm (?:error|ERR!) "
                r"|error: failed to push ).*(?:\nhint:.*|\s+Please make sure you have .*\n.*)*",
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
    if report and not report.ok and report.runner != TASK:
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


def shows_obstacle(text: str) -> bool:
    return any(failure_class in _OBSTACLES for failure_class, _ in _MESSAGES.scan(text))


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
    if not match or any(match.start() in span for span in spans_of(text, "fence")):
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
