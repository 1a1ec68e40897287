"""Gives equal things the same small number within a run. Only their hashes are held."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import lru_cache

from .paths import name_of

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

    def of(self, series: str, value: Hashable) -> int:
        numbers = self._series[series]
        return numbers.setdefault(hash(value), self._first + len(numbers))

    def next(self, series: str) -> int:
        return self.of(series, len(self._series[series]))

    def each(self, series: str, values: Iterable[Hashable]) -> tuple[int, ...]:
        return tuple(dict.fromkeys(self.of(series, value) for value in values))

    def known(self, series: str, values: Iterable[Hashable]) -> tuple[int, ...]:
        """The numbers of those values that already have one."""
        numbers = self._series[series]
        return tuple(sorted({numbers[key] for key in map(hash, values) if key in numbers}))

    def file(self, name: str) -> int:
        return self.of("file", name)

    def names(self, paths: Iterable[str]) -> tuple[int, ...]:
        return self.each("name", map(name_of, paths))
