"""Trace text in pieces that the page styles: plain, quoted, removed, added or left out."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel

from ... import words

_CONTEXT = 3  # unchanged lines on each side of a change
_MOST_PAIRS = 4_000_000  # of lines; aligning takes time in proportion


class Piece(NamedTuple):
    text: str
    role: Literal["plain", "quote", "removed", "added", "gap"] = "plain"
    anchor: str = ""  # of a quote


def shortened(piece: Piece, limit: int) -> list[Piece]:
    """The start and the end of a long piece, cut between lines where it has some."""
    text, half = piece.text, limit // 2
    if len(text) <= limit * 1.1:
        return [piece]
    head = text[: text.rfind("\n", half // 2, half) + 1 or half]
    tail = text[text.find("\n", -half, -half // 2) + 1 or -half :]
    gap = f"{words.plural(len(text) - len(head) - len(tail), 'character')} left out"
    return [piece._replace(text=head), Piece(gap, "gap"), piece._replace(text=tail)]


def diff(old: str, new: str) -> Iterator[Piece]:
    """The lines that go and those that come, among a few that stay."""
    before, after = old.splitlines(), new.splitlines()
    # The last, empty block of a match stands at the end of both.
    blocks = [(len(before), len(after), 0)]
    if len(before) * len(after) <= _MOST_PAIRS:
        blocks = [(b.a, b.b, b.size) for b in Indel.editops(before, after).as_matching_blocks()]
    was = now = 0
    for old_start, new_start, size in blocks:
        if removed := before[was:old_start]:
            yield Piece(_signed("-", removed), "removed")
        if added := after[now:new_start]:
            yield Piece(_signed("+", added), "added")
        yield from _unchanged(before[old_start : old_start + size])
        was, now = old_start + size, new_start + size


def _unchanged(lines: list[str]) -> Iterator[Piece]:
    if len(lines) > 2 * _CONTEXT + 1:
        yield Piece(_signed(" ", lines[:_CONTEXT]))
        yield Piece(words.plural(len(lines) - 2 * _CONTEXT, "unchanged line"), "gap")
        lines = lines[-_CONTEXT:]
    if lines:
        yield Piece(_signed(" ", lines))


def _signed(sign: str, lines: list[str]) -> str:
    return "".join(f"{sign} {line}\n" for line in lines)
