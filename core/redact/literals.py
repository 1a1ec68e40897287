"""Searches for many fixed strings at once."""

from collections.abc import Iterable, Iterator
from typing import Any

import re2

from .rules import MOST_MATCHES, ScanError

_PATTERN_BYTES = 20_000  # each can take RE2 a kilobyte
_SHORTEST_START = 4
_MOST_HITS = 10 * MOST_MATCHES  # a short name is inside many words of an ordinary text


class Literals:
    """RE2 finds where one may start. Of very many it knows only the first bytes."""

    def __init__(self, literals: Iterable[bytes]) -> None:
        self._literals = set(literals)
        self._lengths = sorted(set(map(len, self._literals)), reverse=True)
        self._compared = max(_SHORTEST_START, _PATTERN_BYTES // len(self._literals))
        starts = sorted({literal[: self._compared] for literal in self._literals})
        self._starts = longest_of(map(re2.escape, starts))

    def find(self, data: bytes) -> Iterator[tuple[int, int]]:
        """From left to right, the longest at each place that is not inside the one before."""
        at = 0
        for _ in range(_MOST_HITS):
            if not (match := self._starts.search(data, at)):
                return
            start, end = match.span()
            if end - start == self._compared:
                end = next(self._ends(data, start, len(data)), start)
            if end > start:
                yield start, end
            at = max(end, start + 1)
        raise ScanError

    def find_overlapping(self, data: bytes) -> Iterator[tuple[int, int]]:
        at = 0
        while match := self._starts.search(data, at):
            start, end = match.span()
            limit = len(data) if end - start == self._compared else end
            yield from ((start, end) for end in self._ends(data, start, limit))
            at = start + 1

    def _ends(self, data: bytes, start: int, limit: int) -> Iterator[int]:
        ends = (start + length for length in self._lengths if start + length <= limit)
        return (end for end in ends if data[start:end] in self._literals)


def longest_of(patterns: Iterable[bytes]) -> Any:
    """Matches the longest of these patterns, in which a character stands for one byte."""
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.longest_match, options.log_errors, options.max_mem = True, False, 64 << 20
    compiled = re2.compile(b"|".join(patterns), options)
    re2.purge()  # its cache would keep the secrets of the last hundred runs
    return compiled
