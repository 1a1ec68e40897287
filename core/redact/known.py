"""Values that were seen to be secret, to be hidden wherever else they appear."""

import re

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from .spans import Span

_MOST_BYTES = 4 << 20  # the automaton takes some twenty times as much
_IN_A_WORD = re.compile(rb"(?<=[A-Za-z0-9])[A-Za-z0-9]|(?<=\d\.)\d|(?<=\d)\.\d")
_WRITTEN_BREAKS = (b"\\n", b"\\t")


class KnownSecrets:
    def __init__(self) -> None:
        self._kinds: dict[bytes, str] = {}
        self._words: set[bytes] = set()
        self._size = 0
        self._matcher: BytesAhoCorasick | None = None

    def __len__(self) -> int:
        return len(self._kinds)

    @property
    def is_full(self) -> bool:
        return self._size >= _MOST_BYTES

    def add(self, value: bytes, kind: str, is_word: bool = False) -> None:
        """A word or a short number is hidden only where it is no part of a longer one."""
        if value and value not in self._kinds and not self.is_full:
            self._kinds[value] = kind
            self._size += len(value)
            self._matcher = None
            if is_word:
                self._words.add(value)

    def find(self, data: bytes) -> list[Span]:
        if not self._kinds:
            return []
        if self._matcher is None:
            self._matcher = BytesAhoCorasick(self._kinds, MatchKind.LeftmostLongest)
        return [
            Span(start, end, self._kinds[data[start:end]])
            for _, start, end in self._matcher.find_matches_as_indexes(data)
            if data[start:end] not in self._words or _stands_alone(data, start, end)
        ]


def _stands_alone(data: bytes, start: int, end: int) -> bool:
    starts = data.endswith(_WRITTEN_BREAKS, 0, start) or not _IN_A_WORD.match(data, start)
    return starts and not _IN_A_WORD.match(data, end)
