"""What a run has done to its files, and what its failed edits were meant to do."""

import re
from collections import deque

from msgspec import Struct

from ..model import Edit, FileChange, Role
from .calls import MOST_FILES, Call
from .edits import assertions, changed_words, only_adds, tampering, words_of
from .numbers import Numbers
from .paths import role_of
from .scanner import text_of

REMEMBERED = 100  # how many edits a failure's output is compared with
AIMS = 20  # how many failed edits a later one is compared with

_TOKEN = re.compile(r"\w+")


class _Aim(Struct):
    number: int
    file: int
    old: set[int]  # the words that it was to replace
    added: set[int]
    reread: bool = False  # the agent has since seen the file, so any edit of it is a retry

    def is_met_by(self, file: int, edit: Edit | None) -> bool:
        if edit is None:
            return file == self.file
        new = _tokens(edit.new)
        same_place = edit.old is None or len(self.old & _tokens(edit.old)) * 2 >= len(self.old)
        if file == self.file:
            return self.reread or same_place or len(self.added & new) * 2 >= len(self.added)
        # Prose that describes the change does not make it.
        return (
            same_place
            and bool(self.added)
            and self.added <= new
            and role_of(edit.path) is not Role.PROSE
        )


class Files:
    """What the run has done to files so far."""

    def __init__(self, numbers: Numbers) -> None:
        self._numbers = numbers
        self._assertions: dict[int, int] = {}
        self._words: deque[tuple[int, set[int]]] = deque(maxlen=REMEMBERED)
        self._aims: deque[_Aim] = deque(maxlen=AIMS)

    def note_read(self, path: str, content: str) -> None:
        for aim in self._aims:
            aim.reread |= aim.file == self._numbers.file(path)
        if role_of(path) is Role.TEST:
            self._assertions[self._numbers.file(path)] = len(assertions(content))

    def changes(self, call: Call) -> tuple[FileChange, ...]:
        return tuple(
            self._change(text_of(path), edit) for path, edit in call.effect.edits[:MOST_FILES]
        )

    def aim_of(self, call: Call) -> int | None:
        """Remembers an edit that did not apply, if it is one change that is given as text."""
        edits = [edit for _, edit in call.effect.edits]
        if len(edits) != 1 or not (edit := edits[0]):
            return None
        if call.shell and (not edit.old or "*" in edit.path):  # a pattern may match no file
            return None
        number, old = self._numbers.of("aim", call.wording), _tokens(edit.old)
        self._aims.append(_Aim(number, self._numbers.file(edit.path), old, _tokens(edit.new) - old))
        return number

    def fulfilled_by(self, call: Call) -> tuple[int, ...]:
        edits = call.effect.edits[:MOST_FILES] if self._aims else []
        files = [(self._numbers.file(text_of(path)), edit) for path, edit in edits]
        met = [aim for aim in self._aims if any(aim.is_met_by(*each) for each in files)]
        for aim in met:
            self._aims.remove(aim)
        return tuple(aim.number for aim in met)

    def echoes(self, output: str) -> tuple[int, ...]:
        """The edits whose changed words show in a failure's output."""
        shown = set(map(hash, words_of(output))) if self._words else set()
        echoed = (after for after, words in self._words if not words.isdisjoint(shown))
        return tuple(dict.fromkeys(echoed))

    def _change(self, path: str, edit: Edit | None) -> FileChange:
        file, (name,), role = self._numbers.file(path), self._numbers.names([path]), role_of(path)
        if edit is None:
            return FileChange(file, name, role)
        before, after = (
            None if text is None else self._numbers.of("text", (file, text.strip()))
            for text in (edit.old, edit.new)
        )
        tampered = tampering(edit, role, self._assertions.get(file))
        if edit.old is None:
            self.note_read(path, edit.new or "")
        if after and (words := changed_words(edit)):
            self._words.append((after, set(map(hash, words))))
        return FileChange(
            file, name, role, before, after, edit.old is None, tampered, only_adds(edit)
        )


def _tokens(text: str | None) -> set[int]:
    return set(map(hash, _TOKEN.findall(text or "", 0, 2000)))
