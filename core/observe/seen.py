"""Remembers which words and numbers a run has seen, to tell when a reply brings up new ones."""

import re
from collections import deque
from itertools import combinations

BUDGET = 1_000_000  # characters; past this, whether a value has a source is unknown
RECENT = 24  # how many of the latest numbers a figure may have been worked out from

_WORD = re.compile(r"[a-z_][a-z\d_]*")
NUMBER = re.compile(r"\d{1,3}(?:,\d{3}){1,4}(?:\.\d{1,9})?(?!\d)|\d{1,12}(?:[.,]\d{1,9})?")
_SCALES = (1, 100, 1000, 1 / 1000, 1 / 60, 1 / 1024, 1 / 1024**2, 1e-6)


def value_of(number: str) -> float:
    grouped = "," in number and re.fullmatch(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?", number)
    return float(number.replace(",", "" if grouped else "."))


class SeenText:
    def __init__(self) -> None:
        self._left = BUDGET
        self._words: set[int] = set()
        self._numbers: set[float] = set()
        self._recent: deque[float] = deque(maxlen=RECENT)

    def add(self, text: str) -> None:
        self._left -= len(text)
        if self._left < 0:
            return
        self._words.update(map(hash, set(_WORD.findall(text.lower()))))
        numbers = [value_of(number) for number in dict.fromkeys(NUMBER.findall(text))]
        fractions = [number for number in numbers if not number.is_integer()]
        self._numbers.update(numbers, (round(n, digits) for n in fractions for digits in (0, 1, 2)))
        self._recent.extend(numbers)

    def mark_incomplete(self) -> None:
        """After an image or a compaction, any value may have a source that is not recorded."""
        self._left = -1

    def new_words(self, text: str) -> int:
        words = set(_WORD.findall(text.lower())) if self._left >= 0 else ()
        return sum(hash(word) not in self._words for word in words)

    def lacks_word(self, text: str) -> bool:
        words = _WORD.findall(text.lower())
        return self._left >= 0 and any(hash(word) not in self._words for word in words)

    def lacks_figure(self, figure: str, beside: list[float]) -> bool:
        """Neither seen, nor one step of arithmetic away from recent numbers or those beside it."""
        value = value_of(figure)
        if self._left < 0 or value in self._numbers:
            return False
        decimals = len(f"{value:f}".rstrip("0").partition(".")[2])
        known = list({*self._recent, *beside[:RECENT]} - {value, 0})
        derived = [number * scale for number in known for scale in _SCALES]
        derived += [sum(known), sum(number for number in beside if number != value)]
        for low, high in combinations(sorted(known), 2):
            gap = high - low
            derived += [low + high, gap, low * high, high / low, (low + high) / 2]
            derived += [100 * low / high, 100 * gap / high, 100 * gap / low]
        return all(abs(number - value) > 0.51 / 10**decimals for number in derived)
