"""RE2 patterns, which run in linear time: sets of our own rules, and the owner's patterns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeAlias
from unicodedata import normalize

import re2

from ..errors import RundebugError
from .cleaning import clean
from .spans import Span

Match: TypeAlias = Any  # re2 ships no types
Reader: TypeAlias = Callable[[Match], Iterable[Span]]

# Each match costs time and memory in Python. Only a hostile text comes near this many.
MOST_MATCHES = 100_000


class ScanError(Exception):
    """A text could not be searched to its end, so none of it may be kept."""


class Rule(NamedTuple):
    pattern: str  # RE2 syntax, matched against UTF-8
    read: Reader  # says what to hide at a match


def captured(kind: str, pattern: str, check: Callable[[bytes], object] = bool) -> Rule:
    """A rule that hides the pattern's first group, if that passes the check."""

    def read(match: Match) -> Iterator[Span]:
        if check(match[1]):
            yield Span(match.start(1), match.end(1), kind)

    return Rule(pattern, read)


def compile_pattern(pattern: str) -> Any:
    return re2.compile(pattern.encode(), _options())


def matches(compiled: Any, data: bytes) -> list[Match]:
    found = list(islice(compiled.finditer(data), MOST_MATCHES))
    if len(found) == MOST_MATCHES:
        raise ScanError
    return found


class RuleSet:
    """Each group of rules has an automaton. Those that interleave are much quicker apart."""

    def __init__(self, *groups: Sequence[Rule]) -> None:
        self._groups = [(rules, _set_of(rule.pattern for rule in rules)) for rules in groups]
        self._compiled: dict[str, Any] = {}  # on first use: most rules never match in a run

    def find(self, data: bytes, without: Rule | None = None) -> list[Span]:
        spans: list[Span] = []
        for rules, patterns in self._groups:
            if not (matched := patterns.Match(data)):
                raise ScanError
            for index in sorted(matched)[:-1]:
                if rules[index] is not without:
                    spans += self._read(rules[index], data)
        return spans

    def _read(self, rule: Rule, data: bytes) -> Iterator[Span]:
        if rule.pattern not in self._compiled:
            self._compiled[rule.pattern] = compile_pattern(rule.pattern)
        for match in matches(self._compiled[rule.pattern], data):
            yield from rule.read(match)


def _set_of(sources: Iterable[str]) -> Any:
    options = _options()
    options.max_mem = 10 << 20  # its cache of states grows to this over a long scan
    patterns = re2.Set.SearchSet(options)
    for source in sources:
        patterns.Add(source)
    # A set that runs out of memory reports no match. A pattern that always matches shows that.
    patterns.Add(r"\z")
    patterns.Compile()
    return patterns


def _options() -> Any:
    options = re2.Options()
    options.log_errors = False  # RE2 would print the pattern, which may be the owner's secret
    options.max_mem = 32 << 20
    return options


def check_pattern(pattern: str) -> None:
    """Raise RundebugError unless the pattern is valid for the redaction settings."""
    # The pattern may spell out a secret, so the message gives only RE2's reason.
    try:
        compiled = compile_pattern(pattern)
    except (re2.error, UnicodeError) as error:
        detail = error.args[0]
        reason = (detail.decode() if isinstance(detail, bytes) else detail).partition(":")[0]
        raise RundebugError(
            f"a redaction pattern is not valid ({reason}): "
            "use RE2 syntax, which has no look-around or back-references"
        ) from None
    if compiled.fullmatch(b""):
        raise RundebugError("a redaction pattern must not match the empty text")


class CustomPatterns:
    """The owner's literals, which match in any case, and patterns, which match as written."""

    def __init__(self, literals: Sequence[str], patterns: Sequence[str]) -> None:
        for pattern in patterns:
            check_pattern(pattern)
        spellings = {normalize(form, clean(each)) for each in literals for form in ("NFC", "NFD")}
        longest_first = sorted(filter(None, spellings), key=len, reverse=True)
        if longest_first:
            patterns = [*patterns, f"(?i){'|'.join(map(re2.escape, longest_first))}"]
        self._compiled = [compile_pattern(pattern) for pattern in patterns]

    def find(self, data: bytes) -> list[Span]:
        found = (match for compiled in self._compiled for match in matches(compiled, data))
        return [Span(match.start(), match.end(), "custom") for match in found if match[0]]
