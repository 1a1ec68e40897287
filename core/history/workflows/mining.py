"""Finds the sequences of commands that recur in the stretches of one project."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain, pairwise

from msgspec import Struct
from msgspec.structs import replace

from .invocations import Invocation
from .stretches import Stretch, Use

MIN_SESSIONS = 3
MAX_STEPS = 20
_SHIP = ("git", "gh", "glab")  # with the checks, they take a change on its way

Place = tuple[int, int]  # a stretch, and a position in it
Likeness = Callable[[Invocation], Hashable]

# The ways in which two invocations of one name can be the same command, the strictest first.
_LOOSE: tuple[Likeness, ...] = (lambda each: each.task, lambda each: each.options, lambda _: None)
_LIKENESSES: tuple[Likeness, ...] = (
    lambda each: (each.options, each.task, each.target, each.folder),
    lambda each: (each.options, each.task, each.target),
    lambda each: (each.options, each.task),
    *_LOOSE,
)


class Candidate(Struct, frozen=True):
    """A sequence of commands that recurs."""

    kinds: tuple[int, ...]  # equal for the same command
    occurrences: list[Sequence[Use]]  # no two overlap
    sessions: int
    turns_saved: int

    @property
    def example(self) -> list[Invocation]:
        return [use.invocation for use in self.occurrences[0]]


def candidates(stretches: Sequence[Stretch]) -> Iterator[Candidate]:
    """Every sequence of two or more commands that ran in enough sessions."""
    kinds = _kinds(stretches)
    tried = defaultdict(set)
    for use in chain.from_iterable(stretches):
        tried[use.invocation.name].add(use.run_id)
    usual = {name for name, sessions in tried.items() if len(sessions) >= MIN_SESSIONS}
    confirmed = {
        kinds[u.invocation]
        for u in chain.from_iterable(stretches)
        if u.confirmed and u.invocation in kinds
    }
    kept = [part for stretch in stretches for part in _parts(stretch, kinds, usual)]
    rows = [[kinds[use.invocation] for use in stretch] for stretch in kept]
    related = _related(kept, rows)
    groups = [[(row, start) for row, uses in enumerate(kept) for start in range(len(uses))]]
    for length in range(1, MAX_STEPS + 1):  # a sequence recurs only if its start does
        longer = defaultdict(list)
        for number, places in enumerate(groups):
            for row, start in places:
                pair = tuple(rows[row][start : start + length][-2:])
                if start + length <= len(rows[row]) and (length == 1 or pair in related):
                    longer[number, rows[row][start + length - 1]].append((row, start))
        groups = [
            places
            for places in longer.values()
            if len({kept[row][0].run_id for row, _ in places}) >= MIN_SESSIONS
        ]
        for places in groups if length > 1 else ():
            if not _ends_in_a_series(rows, places, length):
                row, start = places[0]
                found: list[Sequence[Use]] = [
                    kept[row][at : at + length] for row, at in _apart(places, length)
                ]
                sequence = tuple(rows[row][start : start + length])
                yield _candidate(sequence, _faithful(found, sequence, confirmed))


def _related(stretches: list[Stretch], rows: list[list[int]]) -> set[tuple[int, ...]]:
    """The pairs that have to do with one another. Two common commands also meet by chance."""
    uses = Counter(chain.from_iterable(rows))
    pairs = Counter(pair for row in rows for pair in pairwise(row))
    return {
        (a, b)
        for stretch, row in zip(stretches, rows, strict=True)
        for (first, a), (then, b) in pairwise(zip(stretch, row, strict=True))
        if pairs[a, b] * 2 > min(uses[a], uses[b])
        or first.invocation.program == then.invocation.program
        or all(each.invocation.check or each.invocation.program in _SHIP for each in (first, then))
    }


def _parts(stretch: Stretch, kinds: dict[Invocation, int], usual: set[str]) -> list[Stretch]:
    """Keeps the commands that recur and worked.

    The others are passed over, but for two that end a part: an edit, and the failure of a usual
    command that was not made good, since a script would have stopped there.
    """
    last_worked = {use.invocation.name: at for at, use in enumerate(stretch) if use.worked}
    parts: list[Stretch] = [[]]
    for at, use in enumerate(stretch):
        name = use.invocation.name
        if use.worked and use.invocation in kinds:
            parts[-1].append(use)
        elif use.invocation.edits or (name in usual and last_worked.get(name, -1) < at):
            parts.append([])
    return parts


def _faithful(
    occurrences: list[Sequence[Use]], kinds: tuple[int, ...], confirmed: set[int]
) -> list[Sequence[Use]]:
    """A step is left to a shell if a script would drop its condition, or it never provably worked.

    If enough sessions ran the sequence with no other condition, the script is of those alone.
    """
    whole = [uses for uses in occurrences if all(_has_conditions(use, uses) for use in uses)]
    is_enough = len({uses[0].run_id for uses in whole}) >= MIN_SESSIONS
    return [
        [
            use if kind in confirmed and _has_conditions(use, uses) else _as_written(use)
            for use, kind in zip(uses, kinds, strict=True)
        ]
        for uses in (whole if is_enough else occurrences)
    ]


def _has_conditions(use: Use, uses: Sequence[Use]) -> bool:
    """Whether all that decided if it ran is among the steps, which stop at a failure."""
    return use.part.conditions <= {each.part.position for each in uses if each.step == use.step}


def _as_written(use: Use) -> Use:
    text = use.part.written or use.invocation.shell_text
    return replace(use, invocation=replace(use.invocation, shell_text=text))


def _candidate(kinds: tuple[int, ...], occurrences: list[Sequence[Use]]) -> Candidate:
    requests = sum(len({use.request for use in uses}) for uses in occurrences)
    saved = requests - len(occurrences)  # running the script takes one request too
    return Candidate(kinds, occurrences, len({uses[0].run_id for uses in occurrences}), saved)


def _ends_in_a_series(rows: list[list[int]], places: list[Place], length: int) -> bool:
    """Whether its last command is mostly followed by another of its kind."""
    ends = (rows[row][start + length - 1 : start + length + 1] for row, start in places)
    return sum(len(end) == 2 and end[0] == end[1] for end in ends) * 2 > len(places)


def _kinds(stretches: Sequence[Stretch]) -> dict[Invocation, int]:
    """Numbers the invocations by the strictest likeness under which each recurs, if any."""
    sessions = defaultdict(set)
    for use in chain.from_iterable(stretches):
        if use.worked:
            sessions[use.invocation].add(use.run_id)
    kinds: dict[Invocation, int] = {}
    for likeness in _LIKENESSES:
        # Where a check has a usual form, its other forms are the model's search for a fault.
        settled = {each.name for each in kinds if each.check} if likeness in _LOOSE else ()
        alike = defaultdict(list)
        for each in sessions:
            if each not in kinds and each.name not in settled:
                alike[each.name, not each.shell_text, likeness(each)].append(each)
        for group in alike.values():
            if len(set().union(*(sessions[each] for each in group))) >= MIN_SESSIONS:
                kinds |= dict.fromkeys(group, len(kinds))
    return kinds


def _apart(places: list[Place], length: int) -> Iterator[Place]:
    free = (0, 0)
    for row, start in places:
        if (row, start) >= free:
            free = (row, start + length)
            yield row, start
