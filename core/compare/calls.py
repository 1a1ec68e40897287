"""What two runs did, in terms that hold across runs and harnesses, and how that lines up."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import zip_longest

from msgspec import Struct
from rapidfuzz.distance import Indel, Levenshtein

from ..model import Action, Keep, Kind, Run, Step
from ..normalize import plain_path, without_variation, workspaces
from ..shell import split_cd

# Harnesses differ in whether they have these at all, and none of them changes anything.
_BOOKKEEPING = frozenset({Action.PLAN, Action.WAIT, Action.FINISH})
_BY_FILE = frozenset({Action.READ, Action.EDIT})
_WORDING = frozenset({Action.DELEGATE, Action.ASK})
_SHORTENING = re.compile(r" 2>&1| ?\| ?(?:head|tail)(?: -[nc]? ?\d+)?$")
_COMPARED = 120  # characters of a line; stored lines are cut at 200, after prefixes of any length
_LARGEST_TABLE = 10**9  # bits that the exact alignment may use


class Call(Struct, frozen=True):
    """A call without what depends on its harness or its checkout."""

    step: Step
    ending: Step  # the step with its outcome: itself, or a result that came later
    action: Action
    tool: str  # only where the action does not say what the tool is
    target: str  # its files or its command, without the workspace; "" where text is not compared
    folder: str  # the workspace

    @property
    def key(self) -> tuple[Action, str, str]:
        return self.action, self.tool, self.target[:_COMPARED]

    @property
    def changed(self) -> list[str]:
        """The paths that it writes or deletes."""
        return [_relative(path, self.folder) for path in self.step.changed_paths]


def have_text(*runs: Run) -> bool:
    return all(run.header.keep is not Keep.METADATA for run in runs)


def calls_of_both(a: Run, b: Run) -> tuple[list[Call], list[Call]]:
    """The calls of both runs, described only as far as both records allow."""
    text = have_text(a, b)
    folder_a, folder_b = workspaces(_paths(a), _paths(b))
    return list(_calls(a, folder_a, text)), list(_calls(b, folder_b, text))


def align(a: Sequence[Hashable], b: Sequence[Hashable]) -> Iterator[tuple[int | None, int | None]]:
    """Pairs of indexes of equal items, and the others each with None, in order."""
    numbers: dict[Hashable, int] = {}
    left, right = ([numbers.setdefault(key, len(numbers)) for key in keys] for keys in (a, b))
    # Indel finds the most matches. Levenshtein finds nearly as many, in linear memory.
    exact = len(a) * len(b) <= _LARGEST_TABLE
    opcodes = Indel.opcodes(left, right) if exact else Levenshtein.opcodes(left, right)
    i = j = 0
    for block in opcodes.as_matching_blocks():  # the last one is empty, at both ends
        yield from zip_longest(range(i, block.a), ())
        yield from zip_longest((), range(j, block.b))
        i, j = block.a + block.size, block.b + block.size
        yield from zip(range(block.a, i), range(block.b, j), strict=True)


def in_workspace(text: str, folder: str) -> str:
    """Text as it would read in any copy of the project."""
    text = without_variation(text)
    if len(folder) > 1:
        text = text.replace(folder, "").replace(folder[:-1], ".")
    return text


def _paths(run: Run) -> set[str]:
    return set(map(plain_path, {path for step in run.steps for path in step.paths}))


def _relative(path: str, folder: str) -> str:
    plain = plain_path(path)
    return "." if f"{plain}/" == folder else plain.removeprefix(folder)


def _calls(run: Run, folder: str, text: bool) -> Iterator[Call]:
    late = {step.parent: step for step in run.steps if step.kind is Kind.RESULT}
    for step in run.steps:
        action = step.facts.action or Action.OTHER
        if step.kind is Kind.CALL and action not in _BOOKKEEPING:
            tool = without_variation(step.tool or "") if action is Action.OTHER else ""
            target = _target(step, action, folder) if text else ""
            yield Call(step, late.get(step.number, step), action, tool, target, folder)


def _target(step: Step, action: Action, folder: str) -> str:
    if action in _WORDING:
        return ""
    if action in _BY_FILE and step.paths:  # `cat a.py` is what another harness's read tool does
        return " ".join(sorted({_relative(path, folder) for path in step.paths}))
    line = in_workspace(step.line or "", folder)
    entered, rest = split_cd(line)
    # A `cd` into a subfolder is part of what the command does. One to the workspace is not.
    is_noise = entered is not None and (entered in ("", ".") or entered.startswith(("/", "~")))
    return _SHORTENING.sub("", rest if is_noise else line)
