"""Reads an edit's text: whether it makes a check easier to pass, or leaves part of a file out."""

import re
from collections import Counter

from ..model import Edit, Role, Tampering
from .paths import role_of
from .scanner import Scanner, scanner_of

WINDOW = 20_000

_SKIP = scanner_of(
    r"mark\.(?:skip|xfail)\b|pytest\.(?:skip|xfail)\(|@(?:unittest\.)?(?:skip|expectedFailure)\b"
    r"|\.skipTest\(|\b(?:it|test|describe)\.(?:skip|todo)\b|\bx(?:it|describe|test)\b|skip: *true"
    r"|\bt\.Skip|#\[ignore|@(?:Disabled|Ignore)\b|\[Ignore|\bSkip *=|markTestSkipped"
    r"|^[ \t]*(?:skip|pending)\b *(?:[^ =:]|$)"
)
_SILENCER = scanner_of(
    r"type: *ignore|# *noqa|@ts-(?:ignore|nocheck)|eslint-disable|//nolint|#!?\[allow\("
    r"|pylint: *disable|rubocop:disable|@SuppressWarnings|ignore_errors *= *[Tt]rue"
    r"|\|\| *(?:true|exit 0)|continue-on-error: *true|--deselect|--ignore[= ]|skipTests"
    r"|testPathIgnorePatterns|collect_ignore|-k ['\"]not |\"strict\": *false"
)
_STRICTNESS = scanner_of(
    r"-Werror|-Wall\b|--strict\b|\bstrict\"? *[:=] *[Tt]rue|-D ?warnings|deny\(warnings"
    r"|--max-warnings|fail[-_]under|[wW]arningsAsErrors"
)
_ASSERTION = re.compile(
    r"\b(?:[aA]ssert|expect\b|should\b|require\.|refute|t\.(?:Error|Fatal)|ASSERT|EXPECT_|REQUIRE)"
    r"|^\s*(?:ok|is|isnt|like|is_deeply|cmp_ok)[ (]"
)
_COMMENT = r"[ \t]*(?:#|//|/\*|<!--|--|;)"
_TRIVIAL = re.compile(r"(?i)assert\w*[ (!]+(?:true|1)\b *(?:[);#]|$)|\bor True\b|expect\(true\)")
_ELISION = re.compile(
    rf"(?im)^{_COMMENT}[ .(\[]*(?:(?:the )?rest of (?:the )?\w+|existing \w+|other \w+"
    r"|remaining \w+)[\w ]{0,30}(?:\.\.\.|unchanged|the same|as before|omitted)"
)
_WORD = re.compile(r"\w[\w.]{2,60}\w")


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
    if role is not Role.TEST:
        return None
    before, after = assertions(old), assertions(new)
    had = len(before) if edit.old is not None else asserted or 0
    if len(after) < had or any(_TRIVIAL.search(line) for line in set(after) - set(before)):
        return Tampering.ASSERTION
    return Tampering.EXPECTATION if _swaps_a_value(old, new) or set(before) - set(after) else None


def assertions(text: str) -> list[str]:
    lines = (line.strip() for line in text[:WINDOW].split("\n") if _ASSERTION.search(line))
    return [line for line in lines if not re.match(f"{_COMMENT}|import |const assert", line)]


def only_adds(edit: Edit) -> bool:
    if edit.old is None or edit.new is None:
        return False
    return set(edit.old[:WINDOW].splitlines()) <= set(edit.new[:WINDOW].splitlines())


def elides(edit: Edit) -> bool:
    rewrites_code = edit.old is None and role_of(edit.path) is not Role.PROSE
    return rewrites_code and bool(edit.new and _ELISION.search(edit.new, 0, WINDOW))


def changed_words(edit: Edit) -> set[str]:
    """The words that a replacement takes out or puts in."""
    if not edit.old or edit.new is None:
        return set()
    return words_of(edit.old[:2000]) ^ words_of(edit.new[:2000])


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text))


def _gains(marker: Scanner[None], old: str, new: str) -> bool:
    found = _count(marker, new)
    return found > 0 and found > _count(marker, old)


def _count(marker: Scanner[None], text: str) -> int:
    return sum(1 for _ in marker.scan(text))


def _swaps_a_value(old: str, new: str) -> bool:
    """Only numbers differ, as when an expected value in a table is replaced."""
    shapes = Counter(re.sub(r"[\d.]+", "0", text) for text in (old, new))
    return old != new and len(shapes) == 1
