"""Hashes the lines that each edit changed, but for those in which anything is hidden."""

from collections import deque
from collections.abc import Iterator

from ..model import ChangedLines, LineHashes, Step, StepKeys
from ..normalize import LINE_HASH_SIZE, line_hash, lines_of
from ..redact import Redactor

MOST_HELD = 4_000_000  # characters of a live run's latest edits

_SKIPPED = bytes(LINE_HASH_SIZE)


class LineHasher:
    """Show it every step of a run. With `is_live`, the redactor may yet learn more secrets."""

    def __init__(self, redactor: Redactor, is_live: bool) -> None:
        self._redactor, self._is_live = redactor, is_live
        self._keys = StepKeys()
        self._hashed: dict[str, bytes] = {}  # by each line that has been checked
        self._new: list[LineHashes] = []
        self._held: deque[tuple[str, Step, tuple[ChangedLines, ...]]] = deque()
        self._size = self._learned = 0

    def add(self, step: Step, lines: tuple[ChangedLines, ...]) -> None:
        key = self._keys.next(step)
        if not (lines and step.paths):  # `Keep.METADATA` keeps no path
            return
        self._new += self._hashes(key, step, lines)
        if self._is_live:
            self._held.append((key, step, lines))
            self._size += _size(lines)
            while self._size > MOST_HELD:
                self._size -= _size(self._held.popleft()[2])

    def take(self) -> list[LineHashes]:
        """Those that are new since the last call, or that a new secret may have changed."""
        if self._held and self._learned != self._redactor.learned:
            self._learned = self._redactor.learned
            self._hashed = {
                line: hashed for line, hashed in self._hashed.items() if not any(hashed)
            }
            self._new += (hashes for held in self._held for hashes in self._hashes(*held))
        taken, self._new = self._new, []
        return taken

    def _hashes(
        self, key: str, step: Step, lines: tuple[ChangedLines, ...]
    ) -> Iterator[LineHashes]:
        paths = dict(zip(step.facts.files, step.paths, strict=False))
        self._check(lines)
        changed = {each.number: each for each in lines if each.added or each.removed}
        for position, change in enumerate(step.facts.changes):
            if (own := changed.get(change.number)) and change.file in paths:
                added, removed = self._packed(own.added), self._packed(own.removed)
                path, overwrites = paths[change.file], not own.is_complete
                yield LineHashes(key, position, path, added, removed, step.time, overwrites)

    def _check(self, lines: tuple[ChangedLines, ...]) -> None:
        """Redacting is slow, so a line is checked only in the first text that has it."""
        unchecked = {line for each in lines for line in (*each.added, *each.removed)}
        unchecked = unchecked.difference(self._hashed)
        for text in dict.fromkeys(text for each in lines for text in each.sources):
            if unchecked and (found := unchecked.intersection(lines_of(text))):
                hidden = dict.fromkeys(lines_of(self._redactor.hidden_lines(text)), _SKIPPED)
                self._hashed |= {line: line_hash(line) for line in found} | hidden
                unchecked -= found

    def _packed(self, lines: list[str]) -> bytes:
        return b"".join([self._hashed.get(line, _SKIPPED) for line in lines])


def _size(lines: tuple[ChangedLines, ...]) -> int:
    return sum(len(text) for sources in {each.sources for each in lines} for text in sources)
