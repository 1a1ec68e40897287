"""Finds the edit that wrote each line of a file, by the lines' digests.

Lines that say something are matched first. Short and common ones then go with their neighbours.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

from ...normalize import is_common_line, lines_of
from ...redact import clean
from ...relative_paths import is_same_file
from ...store.lines import Change, ChangedLine, StoredLines

SLACK = 2  # seconds by which an edit may seem to follow its commit, whose time is rounded
MOST_COPIES = 20  # of a line in one file, before it counts as common
NEAR = 3  # lines on each side that show which copy of a line an edit wrote
# A block from a file of another name needs this many characters in lines that few files have.
LEAST_MOVED = 100
MOST_FILES = 2
MOST_PAIRED = 5  # lines of an edit that are taken to replace as many, one for one
MOST_WRAPPED = 12  # lines that a formatter makes of one

_BREAK = re.compile(r"[(\[{,:=>]|&&|\|\||(?=[)\]}.<?+|&])")  # where a formatter may break a line


class Source(NamedTuple):
    """A file's text, and what version control knows of it."""

    path: str  # from the project's root
    lines: Sequence[str]
    committed: Sequence[float | None] = ()  # the time of each line's commit, where it has one
    earlier_paths: frozenset[str] = frozenset()


class Match(NamedTuple):
    change: Change
    position: (
        int | None
    )  # among the lines that it added; None for one that goes with its neighbours


class _Candidate(NamedTuple):
    at: int  # among the lines that are not blank
    added: ChangedLine
    support: int  # how many of the edit's nearby lines are near it


def match(source: Source, stored: StoredLines) -> list[Match | None]:
    """One for each line. None where no stored edit wrote it."""
    return Matcher(source, stored).matches()


class Matcher:
    def __init__(self, source: Source, stored: StoredLines) -> None:
        self._source, self._stored = source, stored
        plain = ["".join(lines_of(clean(line))) for line in source.lines]
        self._numbers = [number for number, text in enumerate(plain) if text]
        self._texts = [plain[number] for number in self._numbers]
        self._digests = list(map(stored.digest, self._texts))
        times = source.committed or [None] * len(plain)
        self._latest = [(times[number] or inf) + SLACK for number in self._numbers]
        self._copies: dict[int, list[int]] = defaultdict(list)
        for at, digest in enumerate(self._digests):
            self._copies[digest].append(at)
        self._is_common = [
            is_common_line(text) or len(self._copies[digest]) > MOST_COPIES
            for text, digest in zip(self._texts, self._digests, strict=True)
        ]
        self._found: list[Match | None] = [None] * len(self._texts)
        self._taken: set[Match] = set()  # a line that an edit added stands in one place at most
        self._added: dict[int, dict[int, int]] = defaultdict(dict)  # by change and position
        paths = {source.path, *source.earlier_paths}
        named = stored.of_files(set(map(posixpath.basename, paths)))
        changes = {line.change for line in named}
        own = {each.key for each in changes if any(is_same_file(each.path, p) for p in paths)}
        self.history = [line for line in named if line.change.key in own]  # of this file

    def matches(self) -> list[Match | None]:
        added = self._noted(_without_rewritten(self.history))
        self._match_own(added)
        self._match_rewrapped(added)
        self._match_moved()
        for at, found in enumerate(self._found):
            if found and found.position is not None:
                self._extend(at, found.change, found.position)
        self._fill_repeated(added)
        self._fill_common()
        return self._with_blanks()

    def removers(self, lines: Sequence[str], since: float) -> set[Change]:
        """For each of these lines, the last edit since a time that took it out of this file."""
        texts = [text for text in lines_of(clean("\n".join(lines))) if not is_common_line(text)]
        wanted = set(map(self._stored.digest, texts))
        removed = (each for each in self.history if each.digest in wanted and not each.is_added)
        last = {
            each.digest: each.change for each in sorted(removed, key=lambda e: _order(e.change))
        }
        return {change for change in last.values() if (change.time or 0) >= since}

    def replacements(self, change: Change, lines: Iterable[int]) -> list[Change]:
        """The later edits of the same run that took out one of these lines, the first first."""
        digests = dict(zip(self._numbers, self._digests, strict=True))
        wanted = set(map(digests.get, lines))
        removed = {e.change for e in self.history if e.digest in wanted and not e.is_added}
        own = (each for each in removed if each.run_id == change.run_id)
        return sorted((each for each in own if _order(each) > _order(change)), key=_order)

    def _noted(self, added: list[ChangedLine]) -> list[ChangedLine]:
        for line in added:
            self._added[line.change.key][line.position] = line.digest
        return added

    def _may_have_written(self, change: Change, at: int) -> bool:
        return not self._found[at] and (change.time or 0) <= self._latest[at]

    def _take(self, at: int, change: Change, position: int) -> bool:
        found = Match(change, position)
        if found in self._taken or not self._may_have_written(change, at):
            return False
        self._found[at] = found
        self._taken.add(found)
        return True

    def _candidates(self, added: list[ChangedLine]) -> Iterator[_Candidate]:
        for line in added:
            copies = self._copies.get(line.digest, ())
            if copies and self._is_common[copies[0]] and not self._is_whole_edit(line):
                continue
            for at in copies:
                if self._may_have_written(line.change, at):
                    yield _Candidate(at, line, self._support(at, line) if copies[1:] else 0)

    def _is_whole_edit(self, line: ChangedLine) -> bool:
        """`n = 2` is short, but it is known if it stands once, and was all that its edit added."""
        return len(self._copies[line.digest]) == len(self._added[line.change.key]) == 1

    def _support(self, at: int, line: ChangedLine) -> int:
        own = self._added[line.change.key]
        before = self._digests[max(0, at - 2 * NEAR) : at]
        after = self._digests[at + 1 : at + 1 + 2 * NEAR]
        found = [
            digest
            for offset in range(1, NEAR + 1)
            for side, position in ((before, -offset), (after, offset))
            if (digest := own.get(line.position + position)) in side
        ]
        return sum(not self._is_common[self._copies[digest][0]] for digest in found if digest)

    def _match_own(self, added: list[ChangedLine]) -> None:
        """The latest edit of this file wins. Of a line's copies, it gets the one amid its lines."""
        candidates = sorted(
            self._candidates(added),
            key=lambda each: (_order(each.added.change), -self._latest[each.at], each.support),
            reverse=True,
        )
        unsure: dict[tuple[str, int], list[_Candidate]] = defaultdict(list)
        for each in candidates:
            if each.support or not self._copies[each.added.digest][1:]:
                self._take(each.at, each.added.change, each.added.position)
            else:
                unsure[each.added.change.run_id, each.added.digest].append(each)
        for alike in unsure.values():
            self._match_copies(alike)

    def _match_copies(self, alike: list[_Candidate]) -> None:
        """Copies that nothing tells apart: only if a run added enough for all that a commit has."""
        free = sorted({each.at for each in alike if not self._found[each.at]})
        for latest in sorted({self._latest[at] for at in free}):
            copies = [at for at in free if self._latest[at] == latest]
            added = (Match(e.added.change, e.added.position) for e in alike if e.at == copies[0])
            spare = sorted(set(added) - self._taken)
            if len(copies) <= len(spare):
                for at, (change, position) in zip(copies, spare[-len(copies) :], strict=True):
                    self._take(at, change, position or 0)
            if spare:
                return

    def _match_rewrapped(self, added: list[ChangedLine]) -> None:
        """Lines that a formatter has split or joined."""
        lost = {
            line.digest: line
            for line in sorted(added, key=lambda line: _order(line.change))
            if Match(line.change, line.position) not in self._taken
        }
        first = min((line.change.time or 0 for line in lost.values()), default=inf)
        for at, latest in enumerate(self._latest):
            if not self._found[at] and first <= latest:
                self._match_split(at, lost)
            if not (self._found[at] or self._is_common[at]) and first <= latest:
                self._match_joined(at, lost)

    def _match_split(self, start: int, lost: dict[int, ChangedLine]) -> None:
        text = self._texts[start]
        for at in range(start + 1, min(start + MOST_WRAPPED, len(self._texts))):
            text += self._texts[at]
            if self._found[at]:
                return
            if (line := lost.get(self._stored.digest(text))) and not is_common_line(text):
                if self._take(start, line.change, line.position):
                    self._found[start + 1 : at + 1] = [Match(line.change, None)] * (at - start)
                return

    def _match_joined(self, at: int, lost: dict[int, ChangedLine]) -> None:
        text = self._texts[at]
        cuts = sorted({each.end() for each in _BREAK.finditer(text, 0, 200)} - {0, len(text)})
        for cut in cuts:
            first = lost.get(self._stored.digest(text[:cut]))
            if first and self._continues(first, text, cut, [*cuts, len(text)]):
                self._take(at, first.change, first.position)
                return

    def _continues(self, first: ChangedLine, text: str, start: int, cuts: list[int]) -> bool:
        """Whether the edit's next lines make up the rest of a text."""
        own, position = self._added[first.change.key], first.position + 1
        for end in cuts:
            if end > start and self._stored.digest(text[start:end]) == own.get(position):
                start, position = end + (text[end : end + 1] == ","), position + 1
        return not text[start:].strip(")]};,")  # an edit does not add the brackets that were there

    def _match_moved(self) -> None:
        """Blocks that an edit wrote in a file of another name."""
        wanted = {
            digest
            for at, digest in enumerate(self._digests)
            if not (self._found[at] or self._is_common[at])
        }
        own = {line.change for line in self.history}
        added = [line for line in self._stored.added(wanted) if line.change not in own]
        files = Counter(digest for digest, _ in {(e.digest, e.change.path) for e in added})
        blocks: dict[tuple[Change, int], list[int]] = defaultdict(list)
        for line in added:
            for at in self._copies[line.digest]:
                if self._may_have_written(line.change, at):
                    blocks[line.change, at - line.position].append(at)

        def size(block: list[int]) -> int:
            rare = [at for at in block if files[self._digests[at]] <= MOST_FILES]
            return sum(len(self._texts[at]) for at in rare) if rare[1:] else 0

        large = [(key, block) for key, block in blocks.items() if size(block) >= LEAST_MOVED]
        large.sort(key=lambda each: (len(each[1]), _order(each[0][0])), reverse=True)
        for (change, offset), block in large:
            for at in block:
                self._take(at, change, at - offset)

    def _extend(self, anchor: int, change: Change, position: int) -> None:
        """To the lines next to a match that the edit also added, or whose digests were not kept."""
        own = self._added[change.key]
        for step in (1, -1):
            at, hidden = anchor + step, list[int]()
            while 0 <= at < len(self._digests):
                digest = own.get(offset := position + at - anchor)
                if digest is None and own and len(hidden) < NEAR:
                    hidden.append(at)
                elif digest != self._digests[at]:
                    break
                else:
                    for each in hidden:
                        self._take(each, change, position + each - anchor)
                    hidden = []
                    if not self._take(at, change, offset):
                        break
                at += step

    def _fill_repeated(self, added: list[ChangedLine]) -> None:
        """A diff cannot tell a line's copies apart, so one goes with a neighbour in its commit.

        That neighbour's session must have added such a line to the file.
        """
        written = {(line.change.run_id, line.digest) for line in added}
        positions = range(len(self._found))
        for order in (positions, positions[::-1]):
            for near, at in pairwise(order):
                own, digest = self._found[near], self._digests[at]
                is_alike = self._copies[digest][1:] and self._latest[at] == self._latest[near] < inf
                if own and is_alike and (own.change.run_id, digest) in written:
                    self._found[at] = self._found[at] or Match(own.change, None)

    def _fill_common(self) -> None:
        """Those between two matches take the earlier of their edits that can have written them."""
        for start, end in _gaps(self._found):
            around = [*self._found[max(0, start - 1) : start], *self._found[end : end + 1]]
            if all(self._is_common[start:end]):
                changes = sorted((each.change for each in around if each), key=_order)
                for at in range(start, end):
                    change = next((c for c in changes if self._may_have_written(c, at)), None)
                    self._found[at] = change and Match(change, None)

    def _with_blanks(self) -> list[Match | None]:
        """A blank line goes with the line before it, unless the next is from no stored edit."""
        found: list[Match | None] = [None] * len(self._source.lines)
        ends = [*self._numbers[1:], len(found)]
        for at, (number, end) in enumerate(zip(self._numbers, ends, strict=False)):
            if own := self._found[at]:
                found[number] = own
                if all(self._found[at + 1 : at + 2]):
                    found[number + 1 : end] = [Match(own.change, None)] * (end - number - 1)
        return found


def _order(change: Change) -> tuple[float, int]:
    return change.time or 0, change.key


def _without_rewritten(history: list[ChangedLine]) -> list[ChangedLine]:
    """The added lines, but for those that a whole-file write only wrote again."""
    standing: Counter[int] = Counter()
    by_change: dict[Change, list[ChangedLine]] = defaultdict(list)
    for line in history:
        by_change[line.change].append(line)
    kept = []
    for change in sorted(by_change, key=_order):
        before, standing = (standing, Counter()) if change.overwrites else (Counter(), standing)
        for line in by_change[change]:
            standing[line.digest] = max(0, standing[line.digest] + (1 if line.is_added else -1))
            if line.is_added and standing[line.digest] > before[line.digest]:
                kept.append(line)
    return kept


def _gaps(found: list[Match | None]) -> Iterator[tuple[int, int]]:
    """The start and end of each stretch without a match."""
    marks = "".join("x" if each else " " for each in found)
    return (gap.span() for gap in re.finditer(" +", marks))


def earlier_changes(found: Match, history: list[ChangedLine]) -> Iterator[Change]:
    """The edits that wrote a line before, or the one that it replaced. The latest first."""
    change, position = found
    while position is not None:
        own = [line for line in history if line.change == change]
        added, removed = ({e.position: e.digest for e in own if e.is_added == a} for a in (1, 0))
        is_paired = len(added) == len(removed) <= MOST_PAIRED
        digest = (removed if is_paired else added).get(position)
        before = (line for line in history if _order(line.change) < _order(change))
        same = sorted((e for e in before if e.digest == digest), key=lambda e: _order(e.change))
        # Unless something removed the line in between, an earlier edit wrote another copy of it.
        was_removed = is_paired or (same and not same[-1].is_added)
        earlier = [line for line in same if line.is_added]
        if not (was_removed and earlier):
            return
        change, position = earlier[-1].change, earlier[-1].position
        yield change
