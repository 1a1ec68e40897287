"""Remembers which words and numbers a run has seen, to tell when a reply brings up new ones."""

import re
from collections.abc import Iterator
from itertools import combinations, islice
from string import ascii_lowercase, digits

BUDGET = 1_000_000  # characters; past this, whether a value has a source is unknown
RECENT = 24  # how many of the latest numbers a figure may have been worked out from

_WORD = re.compile(r"[a-z_][a-z\d_]*")
NUMBER = re.compile(r"\d{1,3}(?:,\d{3}){1,4}(?:\.\d{1,9})?(?!\d)|\d{1,12}(?:[.,]\d{1,9})?")
_SCALES = (1, 100, 1000, 1 / 1000, 1 / 60, 1 / 1024, 1 / 1024**2, 1e-6)


def value_of(number: str) -> float:
    grouped = "," in number and re.fullmatch(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?", number)
    return float(number.replace(",", "" if grouped else "."))


def _splitter(kept: str) -> bytes:
    """A table that lowers ASCII letters, and turns what is not kept of ASCII into spaces."""
    lowered = bytes(range(256)).lower()
    return bytes(code if code > 127 or chr(code) in kept else 32 for code in lowered)


class _Vocabulary:
    """The distinct pieces of many texts. Splitting bytes is ten times as fast as a pattern."""

    def __init__(self, texts: list[str], characters: str) -> None:
        self._texts, self._read = texts, 0
        self._table = _splitter(characters)
        self._pieces: set[bytes] = set()

    def new_pieces(self) -> str:
        """Those of the texts that were added since the last call."""
        unread, self._read = self._texts[self._read :], len(self._texts)
        pieces = set(b" ".join(map(str.encode, unread)).translate(self._table).split())
        pieces -= self._pieces
        self._pieces |= pieces
        return b" ".join(pieces).decode()


class SeenText:
    """It reads the texts only once a reply needs them, and many never do."""

    def __init__(self) -> None:
        self._left = BUDGET
        self._texts: list[str] = []
        self._word_pieces = _Vocabulary(self._texts, f"{ascii_lowercase}{digits}_")
        self._number_pieces = _Vocabulary(self._texts, f"{digits}.,")
        self._words: set[str] = set()
        self._numbers: set[float] = set()

    def add(self, text: str) -> None:
        self._left -= len(text)
        if self._left >= 0 and text:
            self._texts.append(text)

    def mark_incomplete(self) -> None:
        """After an image or a compaction, any value may have a source that is not recorded."""
        self._left = -1

    def new_words(self, text: str) -> int:
        words = set(_WORD.findall(text.lower())) if self._left >= 0 else set()
        if words - self._words:
            self._words.update(_WORD.findall(self._word_pieces.new_pieces()))
        return len(words - self._words)

    def lacks_word(self, text: str) -> bool:
        return self.new_words(text) > 0

    def lacks_figure(self, figure: str, beside: list[float]) -> bool:
        """Neither seen, nor one step of arithmetic away from recent numbers or those beside it."""
        value = value_of(figure)
        if self._left < 0 or value in self._numbers or value in self._all_numbers():
            return False
        decimals = len(f"{value:f}".rstrip("0").partition(".")[2])
        known = list({*islice(self._latest_numbers(), RECENT), *beside[:RECENT]} - {value, 0})
        derived = [number * scale for number in known for scale in _SCALES]
        derived += [sum(known), sum(number for number in beside if number != value)]
        for low, high in combinations(sorted(known), 2):
            gap = high - low
            derived += [low + high, gap, low * high, high / low, (low + high) / 2]
            derived += [100 * low / high, 100 * gap / high, 100 * gap / low]
        return all(abs(number - value) > 0.51 / 10**decimals for number in derived)

    def _all_numbers(self) -> set[float]:
        numbers = set(map(value_of, NUMBER.findall(self._number_pieces.new_pieces())))
        fractions = [number for number in numbers if not number.is_integer()]
        self._numbers.update(numbers, (round(n, places) for n in fractions for places in (0, 1, 2)))
        return self._numbers

    def _latest_numbers(self) -> Iterator[float]:
        for text in reversed(self._texts):
            yield from map(value_of, reversed(dict.fromkeys(NUMBER.findall(text))))
