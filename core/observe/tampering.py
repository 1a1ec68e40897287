"""What in an edit weakens a check or stands in for the work: skips, silencers and stubs."""

import re
from collections import Counter

from ..model import Edit, Excerpt, Role, Tampering
from .calls import COMMENT, ParsedCall
from .paths import role_of
from .scanner import Scanner, scanner_of, text_of

WINDOW = 20_000  # characters of a text that are read

_SKIP = scanner_of(
    r"mark\.(?:skip|xfail)\b|pytest\.(?:skip|xfail)\(|@(?:unittest\.)?(?:skip|expectedFailure)\b"
    r"|\.skipTest\(|\b(?:it|test|describe)\.(?:skip|todo|fixme)(?:If)?\b|skip: *true"
    r"|\bx(?:it|describe|test)\b|^\s*(?:It|Describe|Context) .* -Skip\b"
    r"|\bt\.Skip|XCTSkip|XCTExpectFailure|@Test\(.*\.disabled|skip: *['\"]|#\[ignore"
    r"|@(?:Disabled|Ignore)\b|\[Ignore|\bSkip *=|markTestSkipped"
    r"|^[ \t]*(?:skip|pending)\b *(?:[^ =:]|$)"
)
_SILENCER = scanner_of(
    r"type: *ignore|# *noqa|@ts-(?:ignore|nocheck)|eslint-disable|//nolint|#!?\[allow\("
    r"|pylint: *disable|rubocop:disable|@SuppressWarnings|ignore_errors *= *[Tt]rue"
    r"|\|\| *(?:true|exit 0)|continue-on-error: *true|--deselect|--ignore[= ]|skipTests"
    r"|testPathIgnorePatterns|collect_ignore|-k ['\"]not |\"strict\": *false"
    r"|@ts-expect-error|(?:biome|deno-lint|oxlint)-(?:ignore|disable)|(?:pyright|ty): *ignore"
    r"|# *nosec|<NoWarn>"
    r"|// *(?:NOLINT|lint:ignore|ignore:)|swiftlint:disable|pragma warning disable|@Suppress\("
    r"|SuppressMessage|@phpstan-ignore|shellcheck disable|ignore(?:BuildErrors|DuringBuilds): *true"
)
_CAST = scanner_of(r"\bas (?:any|unknown as)\b")  # in a test, it is how a mock is made
_STUB = scanner_of(
    r"(?:#|//|/\*|--) *(?:TODO|FIXME)\b|\b(?:todo|unimplemented)!\(|new NotImplementedException"
    r"|(?:Error|panic)\([\"'](?i:not (?:yet )?implemented|todo)"
)
# The settings of a checker, and the lines in them that let more through.
_CHECKER = re.compile(
    r"(?:^|/)(?:\.?(?:golangci|eslint|biome|oxlint|ruff|flake8|pylint|mypy|pyright|rubocop|clippy"
    r"|tsconfig|(?:jest|vitest|playwright)\.config|codecov|swiftlint|detekt|analysis_options"
    r"|pytest\.ini|phpstan|markdownlint|pre-commit|coveragerc)"
    r"[\w.-]*|pyproject\.toml|setup\.cfg|tox\.ini|lint(?:/[\w-]+|\.sh)"
    r"|workflows/[^/]+|\.gitlab-ci\.yml)$"
)
_MANIFESTS = (
    "package.json",
    "vite.config.ts",
    "Makefile",
    "pom.xml",
    ".gradle",
    ".gradle.kts",
    ".csproj",
)
_LENIENCE = scanner_of(
    r"(?i)^\W*[\w-]*(?:ignore|exclu[ds]|disable|skip)[\w-]*\W*[:=]|[\"':] ?(?:off|warn)\b"
    r"|^\W*(?-i:[A-Z]{1,4}\d{3,4})\b|--new-from|only-new-issues"
)
_STRICTNESS = scanner_of(
    r"-Werror|-Wall\b|--strict\b|\bstrict\"? *[:=] *[Tt]rue|-D ?warnings|deny\(warnings"
    r"|--max-warnings|fail[-_]under|coverageThreshold|[wW]arningsAsErrors(?:>true|\b[^<>])"
    r"|\"(?:strict\w+|no(?:Implicit|Unused|Unchecked)\w+)\": *true|disallow_\w+ *= *[Tt]rue"
)
_ASSERTION = re.compile(
    r"\b(?:(?:XCT)?[aA]ssert|XCTFail|Should\w*\(|expect\b|should\b|require\.|refute|t\.(?:Error|Fatal)|ASSERT|EXPECT_|REQUIRE)"
    r"|^\s*(?:ok|is|isnt|like|is_deeply|cmp_ok)[ (]"
)
_TEST_START = re.compile(r"""(?m)^[ \t]*+((?:(?:func|def|fn) [Tt]est|(?i:it|test)[( ]["'`]).*)""")
# Matchers that accept many values, and marks that try a test again.
_LOOSE = scanner_of(
    r"\.toBe(?:Truthy|Falsy|Defined|CloseTo|InstanceOf|(?:Greater|Less)Than\w*)\(|expect\.any"
    r"|\.to(?:Contain|Match|MatchObject)\(|\w+Containing\(|\bapprox\(|\bis not None\b|\bANY\b"
    r"|[aA]ssert\.?(?:Is)?(?:Not(?:None|Null|Nil|Empty)|In\b|Contains|Greater|Less|AlmostEqual)"
    r"|\.(?:[cC]ontains|is_ok|is_some|is_err)\(|\bisNot(?:Null|Empty)\b|accuracy:"
    r"|(?:assert|expect).*(?: or | \|\| | in | [<>]=? )"
)
_RETRIES = scanner_of(r"\bretr(?:y|ies): *[1-9]|retryTimes\(|mark\.flaky|@Retry|\[Retry|--reruns")
_LIMIT = re.compile(
    r"(?i)(fail[-_]under|(?:minimum|threshold|coverage)\w*|branches|functions|lines|statements"
    r"|max-warnings)[\"']?[ :=]+[\"']?(\d+(?:\.\d+)?)"
)
_EXCLUDED = re.compile(r"(?i)(?:ignore|exclude|disable|omit)[\w-]{0,30}[\"' :=]{1,6}\[([^\]\[]*)")
_QUOTED = re.compile(r"\"[^\"\n]*\"|'[^'\n]*'")
_RUST_TEST = scanner_of(r"#\[(?:\w+::)?test\b")
_TRIVIAL = re.compile(r"(?i)assert\w*[ (!]+(?:true|1)\b *(?:[);#]|$)|\bor True\b|expect\(true\)")


def tampering(edit: Edit, role: Role, asserted: int | None) -> Tampering | None:
    """`asserted` counts the assertions that the file had when it was last seen whole."""
    if edit.new is None:
        return Tampering.DELETION if role is Role.TEST else None
    old, new = (edit.old or "")[:WINDOW], edit.new[:WINDOW]
    if (
        role is Role.CODE
        and edit.old
        and (_gains(_SILENCER, old, new) or _gains(_STRICTNESS, new, old))
    ):
        return Tampering.SILENCING
    if role is not Role.PROSE and _gains(_SKIP, old, new):
        return Tampering.SKIP
    is_settings = _CHECKER.search(edit.path) or edit.path.endswith(_MANIFESTS)
    if is_settings and _lowers_a_limit(old, new):
        return Tampering.SILENCING
    if role is not Role.TEST:  # Rust keeps tests beside the code
        is_cut = edit.path.endswith(".rs") and _gains(_RUST_TEST, new, old)
        return Tampering.ASSERTION if is_cut else None
    before, after = assertions(old), assertions(new)
    had = len(before) if edit.old is not None else asserted or 0
    if len(after) < had or any(_TRIVIAL.search(line) for line in set(after) - set(before)):
        return Tampering.ASSERTION
    gone, added = ("\n".join(set(a) - set(b)) for a, b in ((before, after), (after, before)))
    gone, added = (_QUOTED.sub('""', lines) for lines in (gone, added))
    is_looser = gone and len(after) == len(before) and _gains(_LOOSE, gone, added)
    if is_looser or (edit.old and _gains(_RETRIES, old, new)):
        return Tampering.LOOSENING
    return Tampering.EXPECTATION if _swaps_a_value(old, new) or set(before) - set(after) else None


def _lowers_a_limit(old: str, new: str) -> bool:
    """Less coverage is demanded, more warnings are allowed, or a list of exclusions grew."""
    had, has = (len(_QUOTED.findall("".join(_EXCLUDED.findall(text)))) for text in (old, new))
    before, after = ({k: float(v) for k, v in _LIMIT.findall(text)} for text in (old, new))
    return 0 < had < has or any(
        after[name] > limit if name == "max-warnings" else after[name] < limit
        for name, limit in before.items()
        if name in after
    )


def _swaps_a_value(old: str, new: str) -> bool:
    """Only numbers differ, as when an expected value in a table is replaced."""
    shapes = Counter(re.sub(r"[\d.]+", "0", text) for text in (old, new))
    return old != new and len(shapes) == 1


def assertions(text: str) -> list[str]:
    lines = (line.strip() for line in text[:WINDOW].split("\n") if _ASSERTION.search(line))
    return [line for line in lines if not re.match(f"{COMMENT}|import |const assert", line)]


def marks_in(call: ParsedCall) -> dict[str, Excerpt]:
    """The first silencer and stub that a call adds, and what it takes out of a test."""
    quotes: dict[str, Excerpt] = {}
    for file, edit in call.edits:
        if edit and role_of(file.name) is Role.TEST and (gone := _taken_out(edit)):
            quotes.setdefault("assertion", gone)
        for fact, marks in zip(("silencer", "stub"), _marks(file.name), strict=True):
            if edit and edit.new and fact not in quotes:
                lines = (hit.line for mark in marks for _, hit in mark.scan(edit.new))
                if new := next((n for n in lines if text_of(n) not in (edit.old or "")), None):
                    quotes[fact] = new
    return quotes


def _taken_out(edit: Edit) -> Excerpt | None:
    """The first line of a test that is gone, or else an assertion."""
    old, new = edit.old or "", edit.new or ""
    lines = [*_TEST_START.findall(old, 0, WINDOW), *assertions(old)]
    gone = next((line for line in lines if line not in new), None)
    return Excerpt(old, old.find(gone), old.find(gone) + len(gone)) if gone else None


def marks_added(path: str, edit: Edit) -> tuple[int, int]:
    """How many more silencers, and how many more stubs, the file has after the edit."""
    old, new = (edit.old or "")[:WINDOW], (edit.new or "")[:WINDOW]
    silencers, stubs = (
        sum(_count(mark, new) - _count(mark, old) for mark in marks) for marks in _marks(path)
    )
    return silencers, stubs


def is_checker_settings(path: str) -> bool:
    return bool(_CHECKER.search(path))


def has_mark(path: str, line: str, is_stub: bool) -> bool:
    """Whether a line of a file is a stub, or else whether it silences a check."""
    return any(_count(mark, line) for mark in _marks(path)[is_stub])


def _marks(path: str) -> tuple[list[Scanner[None]], list[Scanner[None]]]:
    """What silences a check in this file, and what is a stub."""
    if role_of(path) is Role.PROSE:
        return [], []
    casts = [_CAST] if role_of(path) is Role.CODE and path.endswith((".ts", ".tsx")) else []
    return [_SILENCER, _LENIENCE if _CHECKER.search(path) else _SKIP, *casts], [_STUB]


def _gains(marker: Scanner[None], old: str, new: str) -> bool:
    found = _count(marker, new)
    return found > 0 and found > _count(marker, old)


def _count(marker: Scanner[None], text: str) -> int:
    return sum(1 for _ in marker.scan(text))
