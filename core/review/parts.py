"""Splits a digest into the parts that fit a prompt, and leaves out what a model has read."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from ..model import Review, Run
from .digest import Row, digest

OVERLAP_TURNS = 2  # people often complain a turn or two late
_OVERLAP_SHARE = 4  # the overlap takes at most one part in so many


class Part(NamedTuple):
    number: int  # from 1. It stays the same while other parts are answered.
    total: int  # how many parts the run has
    first: int  # the steps from `first` to `last` are this part's own
    last: int
    rows: Sequence[Row]  # theirs, after some earlier ones


def parts(run: Run, characters: int, read: Sequence[Review] = ()) -> list[Part]:
    """The parts that have steps which none of `read` covers. Each step belongs to one part."""
    rows, overlap = digest(run), characters // _OVERLAP_SHARE
    groups = [rows] if _size(rows) <= characters else list(_packed(rows, characters - overlap))
    ends = [*(group[-1].step for group in groups[:-1]), len(run.steps)]
    found = []
    for number, (before, last) in enumerate(zip([0, *ends], ends, strict=False), 1):
        first = first_unread(before + 1, read)
        start, end = (bisect_left(rows, n, key=attrgetter("step")) for n in (first, last + 1))
        if start < end:
            shown = [*_overlap(rows[:start], rows[start].turn, overlap), *rows[start:end]]
            found.append(Part(number, len(groups), first, last, shown))
    return found


def first_unread(step: int, read: Sequence[Review]) -> int:
    """The first step from this one on that no review covers."""
    for review in sorted(read, key=attrgetter("first")):
        if review.first <= step <= review.last:
            step = review.last + 1
    return step


def _packed(rows: list[Row], room: int) -> Iterator[list[Row]]:
    """Whole turns. Only a turn that is too long by itself is split, between its steps."""
    group: list[Row] = []
    used = 0
    for turn in _grouped(rows, "turn"):
        for piece in [turn] if _size(turn) <= room else _grouped(turn, "step"):
            if group and used + _size(piece) > room:
                yield group
                group, used = [], 0
            group += piece
            used += _size(piece)
    yield group


def _overlap(earlier: list[Row], turn: int, room: int) -> list[Row]:
    """As much as fits of the turns before: the person's messages, then the latest rows."""
    recent = [row for row in earlier if row.turn >= turn - OVERLAP_TURNS]
    chosen = []
    for at in sorted(range(len(recent)), key=lambda at: (recent[at].speaker != "PERSON", -at)):
        room -= _size(recent[at : at + 1])
        if room < 0:
            break
        chosen.append(at)
    return [recent[at] for at in sorted(chosen)]


def _grouped(rows: list[Row], by: str) -> Iterator[list[Row]]:
    return (list(same) for _, same in groupby(rows, key=attrgetter(by)))


def _size(rows: Sequence[Row]) -> int:
    return sum(len(str(row)) + 1 for row in rows)
