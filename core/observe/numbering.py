"""Gives equal things the same small number within a run. Only their hashes are held."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import lru_cache

from .paths import name_of, parts_of

DEPTH = 8  # how many of a path's last parts can make up a relative path to the same file
_ENDING = re.compile(r"(?:(ie[ds])|ing|ion|ed|e|s)$")


def stem(word: str) -> str:
    """What "migrate", "migrated" and "migration" share, or "apply" and "applied"."""
    return _stem(word[:12])


@lru_cache(maxsize=4096)
def _stem(start: str) -> str:
    return _ENDING.sub(lambda ending: "y" if ending[1] else "", start.lower())[:6]


class Numbering:
    def __init__(self, first: int) -> None:
        self._first = first
        self._series: dict[str, dict[int, int]] = defaultdict(dict)
        self._files: dict[int, int] = {}
        self._endings: dict[int, int] = {}  # of absolute paths
        self._unrooted: dict[int, int] = {}  # relative paths that no absolute one has matched yet

    def of(self, series: str, value: Hashable) -> int:
        numbers = self._series[series]
        return numbers.setdefault(hash(value), self._first + len(numbers))

    def each(self, series: str, values: Iterable[Hashable]) -> tuple[int, ...]:
        return tuple(dict.fromkeys(self.of(series, value) for value in values))

    def known(self, series: str, values: Iterable[Hashable]) -> tuple[int, ...]:
        """The numbers of those values that already have one."""
        numbers = self._series[series]
        return tuple(sorted({numbers[key] for key in map(hash, values) if key in numbers}))

    def names(self, paths: Iterable[str]) -> tuple[int, ...]:
        return self.each("name", map(name_of, paths))

    def file(self, path: str) -> int:
        """A relative path is the same file as the first absolute one that ends in it."""
        parts = parts_of(path)
        key = hash(parts)
        if key not in self._files:
            rooted = parts[:1] == ("",)
            self._files[key] = self._absolute(parts) if rooted else self._relative(parts)
        return self._files[key]

    def _absolute(self, parts: tuple[str, ...]) -> int:
        endings = [hash(parts[-count:]) for count in range(min(DEPTH, len(parts) - 1), 0, -1)]
        match = next((ending for ending in endings if ending in self._unrooted), None)
        number = self.of("file", parts) if match is None else self._unrooted.pop(match)
        for ending in endings:
            self._endings.setdefault(ending, number)
        return number

    def _relative(self, parts: tuple[str, ...]) -> int:
        key = hash(parts)
        if key in self._endings:
            return self._endings[key]
        return self._unrooted.setdefault(key, self.of("file", parts))
