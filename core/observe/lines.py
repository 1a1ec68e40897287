"""Which lines each edit added and removed, and which earlier edit had written those."""

import re
from collections import Counter, defaultdict

from msgspec import Struct

from ..model import Edit
from ..shell.programs import word_set

SHORTEST = 6  # a shorter line does not show who wrote it

_WORD = re.compile(r"\w+")
_KEYWORDS = word_set(
    "if else elif then fi do done end try catch except finally return break continue pass default"
    " err error e ok nil null none undefined true false self this div span li 0 1"
)


class ChangedLines(Struct):
    """What one change did. None stands for unknown."""

    added: list[str] | None = None
    removed: list[str] | None = None
    rewrites: tuple[int, ...] = ()


class LineTracker:
    def __init__(self) -> None:
        self._writers: dict[int, dict[str, int]] = defaultdict(dict)

    def change(self, file: int, number: int, edit: Edit | None) -> ChangedLines:
        if edit is None:
            return ChangedLines()
        writers = self._writers[file]
        old = list(writers) if edit.old is None else _lines(edit.old)
        new = _lines(edit.new or "")
        added, removed = _without(new, old), _without(old, new)
        taken = [(writers.pop(line), line) for line in removed if line in writers]
        shown = {writer for writer, line in taken if _is_distinctive(line)}
        counts = Counter(writer for writer, _ in taken if writer in shown)
        rewrites = tuple(sorted(counts, key=lambda writer: (-counts[writer], -writer)))
        writers.update(dict.fromkeys(added, number))
        return ChangedLines(added, removed if edit.old is not None or old else None, rewrites)


def _lines(text: str) -> list[str]:
    return [" ".join(words) for line in text.split("\n") if (words := line.split())]


def _without(lines: list[str], others: list[str]) -> list[str]:
    """The lines, in order, that are left when each of the others has cancelled one like it."""
    spare, left = Counter(line.replace(" ", "") for line in others), []
    for line in lines:
        key = line.replace(" ", "")
        spare[key] -= 1
        if spare[key] < 0:
            left.append(line)
    return left


def _is_distinctive(line: str) -> bool:
    return len(line) >= SHORTEST and not _KEYWORDS.issuperset(_WORD.findall(line.lower()))
