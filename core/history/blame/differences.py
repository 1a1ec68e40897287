"""How two texts of one file differ, line by line and whatever their spacing."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from rapidfuzz.distance import LCSseq

LEAST_SIMILAR = 0.6  # for a line to be an earlier form of another
MOST_COMPARED = 200  # lines, in the search for that form


def kept_lines(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """The old position of each new line that was there before."""
    numbers: dict[str, int] = {}
    before, after = (
        [numbers.setdefault("".join(line.split()), len(numbers)) for line in lines]
        for lines in (old, new)
    )
    blocks = LCSseq.opcodes(before, after).as_matching_blocks()
    kept, last_old, last_new = {}, -1, -1
    for was, now in ((b.a + at, b.b + at) for b in blocks for at in range(b.size)):
        # As in git, an insertion starts as late as it can: after the brace of the old function.
        if was == last_old + 1 and after[last_new + 1] == before[was]:
            now = last_new + 1
        kept[now], last_old, last_new = was, was, now
    return kept


def added_lines(old: Sequence[str], new: Sequence[str]) -> list[int]:
    kept = kept_lines(old, new)
    return [at for at in range(len(new)) if at not in kept]


def earlier_form(old: Sequence[str], new: Sequence[str], line: int) -> int | None:
    """The old line that a new one replaced: the one most like it among those that went."""
    kept = kept_lines(old, new)
    if line in kept:
        return kept[line]
    start = max((was for at, was in kept.items() if at < line), default=-1) + 1
    end = min((was for at, was in kept.items() if at > line), default=len(old))
    wanted = new[line].strip()[:500]
    alike = (
        (SequenceMatcher(None, old[at].strip()[:500], wanted).ratio(), at)
        for at in range(start, end)[:MOST_COMPARED]
    )
    similarity, best = max(alike, default=(0.0, 0))
    is_only = end - start == 1 and all(
        at in kept or not 0 <= at < len(new) for at in (line - 1, line + 1)
    )
    return best if similarity >= LEAST_SIMILAR or is_only else None


def spans(lines: Iterable[int]) -> list[range]:
    """Rising numbers as stretches without a gap."""
    found: list[range] = []
    for line in lines:
        start = found.pop().start if found and found[-1].stop == line else line
        found.append(range(start, line + 1))
    return found
