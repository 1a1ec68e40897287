"""Which lines each edit added and removed, and which earlier edit had written those.

Lines are compared without their spacing, and in any order, so one that moves is not changed.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from ..model import ChangedLines, Edit
from ..normalize import is_common_line, lines_of

LONGEST = 1_000_000  # characters of one text. The lines of a longer one are unknown
MOST_HELD = 16_000_000  # characters of all files' texts
# A run's lines are unknown once its edits have gone through this many characters of held texts,
# or have compared this many, where a changed line counts for `_PER_LINE` more.
MOST_SEARCHED = 1_000_000_000
MOST_COMPARED = 60_000_000
_PER_LINE = 100
MOST_PARTS = 8  # of one file
MOST_PUT_OFF = 30  # reads and edits of one file
AROUND = 200  # characters on each side of a completed line, where a secret's label may stand

_NUMBERED = re.compile(r"^ *\d+(?:[→\t|]|[:.](?: |$))(.*)", re.MULTILINE)


class _Texts(NamedTuple):
    """Whole lines of a file before and after an edit."""

    old: str
    new: str
    is_complete: bool = True  # `old` has every line that was removed


class _File:
    """What the run has shown of one file."""

    def __init__(self) -> None:
        self.text: str | None = None  # all of it, if the run wrote it and can follow it since
        self.parts: deque[str] = deque(maxlen=MOST_PARTS)  # that reads and edits have shown
        self._later: list[str | Edit] = []  # reads, as printed, and edits; most are never needed
        self.writers: dict[str, tuple[int, ...]] = {}  # the change that added each copy of a line

    @property
    def size(self) -> int:
        later = ([each] if isinstance(each, str) else [each.old, each.new] for each in self._later)
        return sum(map(len, filter(None, chain([self.text], self.parts, *later))))

    def note(self, shown: str | Edit) -> None:
        """A read's output, or an edit whose lines the harness has recorded."""
        self._later.append(shown)
        if len(self._later) > MOST_PUT_OFF:
            self._catch_up()

    def _catch_up(self) -> None:
        later, self._later = self._later, []
        for each in later:
            if isinstance(each, str):
                self.parts.append(_without_numbers(each))
            else:
                self.follow(each)

    def follow(self, edit: Edit | None, is_recorded: bool = False) -> _Texts | None:
        """None if the edit's lines are unknown."""
        if is_recorded and edit and edit.old:
            self.note(edit)
            return _as_given(edit)
        self._catch_up()
        if edit is None or max(len(edit.old or ""), len(edit.new or "")) > LONGEST:
            self._lose_text()
            return None
        if edit.old is None:
            return self._overwrite(edit.new or "")
        if edit.old:
            return self._replace(edit.old, edit.new or "", edit.everywhere)
        appended = edit.new or ""
        if self.text is not None and len(self.text) < LONGEST:
            self.text += appended
        else:
            self._lose_text()
            self.parts.append(appended)
        return _Texts("", appended)

    def _lose_text(self) -> None:
        """The file has changed in a way that the run does not show."""
        self.parts += filter(None, [self.text])
        self.text = None

    def _overwrite(self, new: str) -> _Texts:
        old, is_complete = self.text or "", self.text is not None
        for part in self.parts:  # they overlap, and one may not be the file's text at all
            unseen = Counter(lines_of(part)) - Counter(lines_of(old))
            lines = [line for line in part.split("\n") if _take(unseen, "".join(lines_of(line)))]
            old, is_complete = "\n".join([old, *lines]), is_complete and not lines
        self.text = new
        self.parts.clear()
        return _Texts(old, new, is_complete)

    def _replace(self, old: str, new: str, everywhere: bool) -> _Texts | None:
        found: _Texts | None = None  # in the whole text, or else in the latest part

        def replaced(text: str) -> str:
            nonlocal found
            count = text.count(old) if everywhere else int(old in text)
            if not count or len(text) + count * (len(new) - len(old)) > LONGEST:
                return text
            after = text.replace(old, new, count)
            found = _Texts(text, after) if everywhere else _completed(text, old, new)
            return after

        if old not in (self.text or ""):
            self._lose_text()
        self.parts = deque(map(replaced, self.parts), MOST_PARTS)
        self.text = self.text and replaced(self.text)
        if not found:
            self.parts.append(new)
        return found or (None if everywhere else _Texts(old, new))

    def difference(self, texts: list[_Texts]) -> tuple[list[str], list[str], bool]:
        """The added and the removed lines, and whether no other was removed."""
        old = lines_of("\n".join(each.old for each in texts))
        new = lines_of("\n".join(each.new for each in texts))
        is_complete = all(each.is_complete for each in texts)
        if not is_complete:  # the parts that showed these may have been dropped
            old += _without(list(self.writers), old)
        return *_difference(old, new), is_complete

    def rewritten(self, removed: Iterable[str]) -> tuple[int, ...]:
        """Forget who wrote these lines, and name those changes, the one with the most first."""
        counts, shown = Counter[int](), set()
        for line in removed:
            if writers := self.writers.pop(line, None):
                counts[writers[-1]] += 1
                if len(set(writers)) == 1 and not is_common_line(line):
                    shown.add(writers[-1])
                if writers[1:]:
                    self.writers[line] = writers[:-1]
        return tuple(sorted(shown, key=lambda number: (-counts[number], -number)))

    def note_added(self, number: int, added: Iterable[str]) -> None:
        for line in added:
            self.writers[line] = (*self.writers.get(line, ())[-MOST_PARTS:], number)


class LineTracker:
    """Follows the files of one run."""

    def __init__(self) -> None:
        self._files: dict[int, _File] = {}
        self._sizes: dict[int, int] = {}  # of each file's texts, the least recently used first
        self._held = self._searched = self._compared = 0

    def note_read(self, file: int, output: str) -> None:
        if len(output) <= LONGEST:
            self._file(file).note(output)
            self._limit(file)

    def changes(
        self, file: int, edits: dict[int, Edit | None], recorded: Sequence[Edit]
    ) -> Iterator[ChangedLines]:
        """What one call's edits, by their numbers, did to a file. The harness's record leads."""
        known = self._file(file)
        self._searched += len(edits) * self._sizes.get(file, 0)
        if self._compared > MOST_COMPARED or self._searched > MOST_SEARCHED:
            return
        hunks = [_as_given(each) for each in recorded if each.old is not None]
        hunks = hunks if sum(len(each.old) + len(each.new) for each in hunks) <= 2 * LONGEST else []
        whole = next((each for each in recorded if each.old is None), None)
        own = {number: known.follow(edit or whole, bool(hunks)) for number, edit in edits.items()}
        self._limit(file)
        texts = {number: each for number, each in own.items() if each}
        if not (hunks or texts):
            return
        added, removed, is_complete = known.difference(hunks or [*texts.values()])
        pairs = (*map(_as_given, filter(None, edits.values())), *texts.values(), *hunks)
        sources = tuple(dict.fromkeys(text for each in pairs for text in (each.new, each.old)))
        self._compared += sum(map(len, sources)) + _PER_LINE * (len(added) + len(removed))
        put, taken = _by_edit(added, removed, list(own if hunks else texts), texts)
        rewrites = {number: known.rewritten(lines) for number, lines in taken.items()}
        for number, lines in put.items():
            known.note_added(number, lines)
            yield ChangedLines(number, lines, taken[number], is_complete, rewrites[number], sources)

    def _file(self, file: int) -> _File:
        return self._files.get(file) or self._files.setdefault(file, _File())

    def _limit(self, file: int) -> None:
        """Drop the texts of the files that were used longest ago."""
        size = self._files[file].size
        self._held += size - self._sizes.pop(file, 0)
        self._sizes[file] = size
        while self._held > MOST_HELD:
            oldest = next(iter(self._sizes))
            self._held -= self._sizes.pop(oldest)
            writers = self._files.pop(oldest).writers
            self._file(oldest).writers = writers


def _as_given(edit: Edit) -> _Texts:
    return _Texts(edit.old or "", edit.new or "")


def _without_numbers(output: str) -> str:
    """A file's lines, from a listing that may number them and have other text around them."""
    numbered = _NUMBERED.findall(output)
    return "\n".join(numbered) + "\n" if 2 * len(numbered) > output.count("\n") else output


def _completed(text: str, old: str, new: str) -> _Texts:
    """A replacement that may start or end within a line, with the rest of those lines."""
    start = text.index(old)
    end = start + len(old)
    if not text[start - 1 : start].strip("\n") and not text[end : end + 1].strip("\n"):
        return _Texts(old, new)
    before = text[text.rfind("\n", 0, max(0, start - AROUND)) + 1 : start]
    after = text[end : text.find("\n", end + AROUND) + 1 or len(text)]
    return _Texts(before + old + after, before + new + after)


def _difference(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """The added and the removed lines, each in order."""
    start, end, most = 0, 0, min(len(old), len(new))
    while start < most and old[start] == new[start]:
        start += 1
    while start + end < most and old[-1 - end] == new[-1 - end]:
        end += 1
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    return _without(new, old), _without(old, new)


def _without(lines: list[str], others: list[str]) -> list[str]:
    """The lines that are left when each of the others has cancelled one like it."""
    if not (lines and others):
        return lines
    spare = Counter(others)
    return [line for line in lines if line not in spare or not _take(spare, line)]


def _take(counts: Counter[str], line: str) -> bool:
    counts[line] -= 1
    return counts[line] >= 0


def _by_edit(
    added: list[str], removed: list[str], numbers: list[int], texts: dict[int, _Texts]
) -> Iterator[dict[int, list[str]]]:
    """A call's added lines, then its removed ones: by the edit that has them, or else the first."""
    several = texts.items() if numbers[1:] else ()
    own = [(number, _difference(lines_of(old), lines_of(new))) for number, (old, new, _) in several]
    for side, lines in enumerate((added, removed)):
        owners = defaultdict(list)
        for number, sides in reversed(own):
            for line in sides[side]:
                owners[line].append(number)
        shares: dict[int, list[str]] = {number: [] for number in numbers}
        for line in lines:
            shares[owners[line].pop() if owners.get(line) else numbers[0]].append(line)
        yield shares
