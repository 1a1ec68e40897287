"""Many patterns over a text of any size, in one bounded pass."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar, cast

from ..model import Excerpt

# Programs say what went wrong at the start or at the end, so the middle is not read.
HEAD, TAIL = 16_000, 48_000
MATCHES = 200  # for one pattern at each end
_COUNT = re.compile(r"(?<!\\)(?<!\\x)\{(\d+)(?:,(\d*))?\}")
_MOST_COUNTED = 12  # the longest counted repeat that a set of patterns keeps
_OUTSIDE_ASCII = re.compile(r"[^\x00-\x7f](?<=[\w\s])")
_LETTER = r"[^\W\x00-\x7f]"
# In a pattern: a set of such letters, or a run of them up to one that is repeated.
_OTHER_LETTERS = re.compile(
    rf"(\[{_LETTER}+\]|{_LETTER}+?(?={_LETTER}[?*{{])|{_LETTER}+)|\\.|\[(?:\\.|[^\]])+\]"
)
LEAD, MARGIN = 160, 300  # how much of a long line is quoted before and after a match

Meaning = TypeVar("Meaning")


class Hit(NamedTuple):
    span: Excerpt
    groups: dict[str, Excerpt]  # the named groups that took part

    @property
    def line(self) -> Excerpt:
        """The lines that the match touches, without the space around them."""
        whole, start, end = self.span.whole, self.span.start, self.span.end or 0
        first, last = max(0, start - LEAD), min(len(whole), end + MARGIN)
        word = whole.find(" ", first, start) + 1 if first else 0
        first = whole.rfind("\n", first, start) + 1 or word or first
        newline = whole.find("\n", end, last)
        line = whole[first : last if newline < 0 else newline]
        return Excerpt(whole, first + len(line) - len(line.lstrip()), first + len(line.rstrip()))


def text_of(excerpt: Excerpt) -> str:
    return excerpt.whole[excerpt.start : excerpt.end]


def lines_with(mark: re.Pattern[str], text: str) -> str:
    """The lines that match a quick pattern, so that a slow one has less to search."""
    return "\n".join(filter(mark.search, text.split("\n")))


class Scanner(Generic[Meaning]):
    """A table of RE2 patterns, each with a meaning. `^` and `$` match at every line."""

    def __init__(self, table: Sequence[tuple[Meaning, str]]) -> None:
        self._meanings = [meaning for meaning, _ in table]
        self.sources = ["(?m)" + pattern for _, pattern in table]
        self._is_ascii = all(map(str.isascii, self.sources))

    def scan(self, text: str, start: int = 0) -> Iterator[tuple[Meaning, Hit]]:
        """The matches from `start` on, in the order of the table and then of the text."""
        found = []
        for first, last in _windows(text, start):
            window = text[first:last]
            is_plain = self._is_ascii or _is_plain(window)
            for row in _pattern_set(self, is_plain).Match(window) or ():
                found.append((row, first, window, is_plain))
        for row, offset, window, is_plain in sorted(found):
            for match in islice(_pattern(self.sources[row], is_plain).finditer(window), MATCHES):
                yield self._meanings[row], _hit(match, text, offset)


class Regex:
    """A pattern of many alternatives, for a short text.

    RE2 is many times quicker. It knows only the letters of ASCII, so `re` reads text with others,
    and text with a final line break, before which its `$` matches too.
    """

    def __init__(self, pattern: str) -> None:
        self._source = pattern

    def search(self, text: str) -> re.Match[str] | None:
        return self._for(text).search(text)

    def match(self, text: str, start: int = 0) -> re.Match[str] | None:
        return self._for(text).match(text, start)

    def fullmatch(self, text: str) -> re.Match[str] | None:
        return self._for(text).fullmatch(text)

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        return self._for(text).finditer(text)

    def sub(self, replacement: str, text: str) -> str:
        return self._for(text).sub(replacement, text)

    def _for(self, text: str) -> re.Pattern[str]:
        is_plain = _is_plain(text) and not text.endswith("\n")
        return (is_plain and _if_supported(self._source)) or self._by_re

    @cached_property
    def _by_re(self) -> re.Pattern[str]:
        return re.compile(self._source)


def forget_patterns() -> None:
    """Free the memory of all that RE2 has compiled here, which grows with the text searched."""
    import re2

    for compiled in (_pattern_set, _pattern, _if_supported):
        compiled.cache_clear()
    re2.purge()


@cache
def _pattern_set(scanner: Scanner[Any], is_plain: bool) -> Any:
    import re2

    patterns = re2.Set.SearchSet(_options(6 if is_plain else 12))
    for source in scanner.sources:
        patterns.Add(loosened(_for_plain_text(source) if is_plain else source))
    patterns.Compile()
    return patterns


@cache
def _pattern(source: str, is_plain: bool) -> re.Pattern[str]:
    import re2

    source = _for_plain_text(source) if is_plain else source
    return cast(re.Pattern[str], re2.compile(source, _options(3 if is_plain else 6)))


@cache
def _if_supported(source: str) -> re.Pattern[str] | None:
    import re2

    try:
        return _pattern(source, is_plain=True)
    except re2.error:  # it has no look-around
        return None


def _options(mebibytes: int) -> Any:
    """RE2 keeps the states that it has met until they fill this much, and then starts again."""
    import re2

    options = re2.Options()
    options.log_errors, options.max_mem = False, mebibytes << 20
    return options


def _is_plain(text: str) -> bool:
    """Whether all its letters, digits and spaces are ASCII."""
    return text.isascii() or not _OUTSIDE_ASCII.search(text)


def _for_plain_text(pattern: str) -> str:
    """With other letters made to match nothing. RE2 drops their branches, and takes a third of
    the time."""
    return _OTHER_LETTERS.sub(lambda found: r"[^\s\S]" if found[1] else found[0], pattern)


def scanner_of(pattern: str) -> Scanner[None]:
    """For one pattern of many alternatives, which RE2 rules out far sooner than `re` does."""
    return Scanner([(None, pattern)])


def loosened(pattern: str) -> str:
    """A pattern that matches wherever this one does. Long counts multiply a set's states."""

    def loosen(count: re.Match[str]) -> str:
        least, most = int(count[1]), int(count[2] or count[1])
        return count[0] if most < _MOST_COUNTED else f"{{{min(least, _MOST_COUNTED)},}}"

    return _COUNT.sub(loosen, pattern)


def _windows(text: str, start: int) -> list[tuple[int, int]]:
    """The head and the tail, cut between lines where there are any."""
    size = len(text)
    if size - start <= HEAD + TAIL:
        return [(start, size)]
    head_end = text.rfind("\n", start + HEAD // 2, start + HEAD) + 1
    tail_start = text.find("\n", size - TAIL, size - TAIL // 2) + 1
    return [(start, head_end or start + HEAD), (tail_start or size - TAIL, size)]


def _hit(match: re.Match[str], whole: str, offset: int) -> Hit:
    def excerpt(group: int) -> Excerpt:
        return Excerpt(whole, offset + match.start(group), offset + match.end(group))

    named = match.re.groupindex.items()
    return Hit(excerpt(0), {name: excerpt(n) for name, n in named if match.start(n) >= 0})
