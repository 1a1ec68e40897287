"""Follows a run's edits: what they change, and which undo an earlier or redo a failed one."""

import re
from collections import Counter, defaultdict, deque

from msgspec import Struct
from msgspec.structs import replace

from ..model import ChangedLines, Edit, FileChange, Result, Role, Status
from ..normalize import lines_of
from .calls import ParsedCall
from .lines import LineTracker
from .numbering import Numbering
from .paths import TEMPORARY, base_of, role_of
from .reach import folders_of, language_of
from .tampering import WINDOW, assertions, is_checker_settings, marks_added, tampering

MAX_EDITS = 100  # how many edits a failure's output is compared with
MAX_FAILED_EDITS = 20  # how many failed edits a later one is compared with

_TOKEN = re.compile(r"\w+")
_PIECE = re.compile(r"\w+|\S")
# What a shell says when it cannot enter a folder or write a file.
_REFUSED_WRITE = re.compile(
    r"(?im)^(?:\S{0,40}sh|\(eval\)|tee|sed)(?::(?: line)? ?\d+)?: ?(?:(cd):)?"
    r"(?=.{0,300}?(?:no such file|permission denied|read-only|is a directory|nonexistent))"
    r"(?:(?:no such file|permission|read-only|is a dir|can)[^:\n]{0,30}?(?:: |create |read ))?"
    r"([^:\n]*)"
)
_INERT = re.compile(
    r"(?i)(?:ignore|attributes|editorconfig|codeowners|\.(?:txt|csv|svg|png|tex|lock|sum|example))$"
    r"|(?:^|/)\.(?:git|vscode|idea)/"
)
_COMMENT = re.compile(r"(?m)(?:^|[ \t])(?:#(?: |$)|//(?!go:)|/\*).*|^[ \t]*+\*(?:[ /].*|$)")
_WORD = re.compile(r"\w[\w.]{2,60}\w")


class _FailedEdit(Struct):
    number: int
    file: int
    old: set[int]  # the words that it was to replace
    added: set[int]
    reread: bool = False  # the agent has since seen the file, so any edit of it is a retry

    def is_redone_by(self, file: int, edit: Edit | None) -> bool:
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


class EditTracker:
    """Turns edits into file changes, and remembers enough to relate later steps to them."""

    def __init__(self, numbers: Numbering) -> None:
        self._numbers = numbers
        self._lines = LineTracker()
        self._swaps: dict[int, int] = {}  # each change, by a hash of its file and its words
        self._latest: dict[int, int] = {}  # the last change of each file
        self._assertions: dict[int, int] = {}
        self._words: deque[tuple[int, set[int]]] = deque(maxlen=MAX_EDITS)
        self._failed: deque[_FailedEdit] = deque(maxlen=MAX_FAILED_EDITS)
        self.folders: dict[str, None] = {}  # that hold a changed file, in order

    def note_read(self, path: str, content: str) -> None:
        self._lines.note_read(self._numbers.file(path), content)
        self._note_seen(path, content)

    def _note_seen(self, path: str, content: str) -> None:
        for failed in self._failed:
            failed.reread |= failed.file == self._numbers.file(path)
        if role_of(path) is Role.TEST:
            self._assertions[self._numbers.file(path)] = len(assertions(content))

    def changes(
        self, call: ParsedCall, result: Result
    ) -> tuple[tuple[FileChange, ...], tuple[ChangedLines, ...]]:
        """A call's changes, and the lines of those where they are known."""
        changes = [self._change(file.name, edit) for file, edit in call.edits]
        by_file: dict[str, dict[int, Edit | None]] = defaultdict(dict)
        for change, (file, edit) in zip(changes, call.edits, strict=True):
            by_file[file.name][change.number] = edit if _applied(call, file.name, result) else None
        lines = {
            each.number: each
            for path, edits in by_file.items()
            for each in self._lines.changes(
                self._numbers.file(path), edits, call.recorded.get(path, ())
            )
        }
        counted = (_counted(change, lines.get(change.number)) for change in changes)
        command = [call.request] if call.shell else []  # around a here-document, it may be a label
        found = [replace(each, sources=(*command, *each.sources)) for each in lines.values()]
        if call.effect.script_text and result.status is Status.OK:
            unknown = [change.number for change in changes if change.number not in lines][:1]
            text = call.effect.script_text
            found += [
                ChangedLines(n, lines_of(text), [], False, (), (*command, text)) for n in unknown
            ]
        return tuple(counted), tuple(found)

    def note_failed(self, call: ParsedCall) -> int | None:
        """Remembers an edit that did not apply, if it is one change that is given as text."""
        edits = [edit for _, edit in call.edits]
        if len(edits) != 1 or not (edit := edits[0]):
            return None
        if call.shell and (not edit.old or "*" in edit.path):  # a pattern may match no file
            return None
        number, old = self._numbers.of("failed_edit", call.request), _tokens(edit.old)
        self._failed.append(
            _FailedEdit(number, self._numbers.file(edit.path), old, _tokens(edit.new) - old)
        )
        return number

    def redone_by(self, call: ParsedCall) -> tuple[int, ...]:
        files = [(self._numbers.file(file.name), edit) for file, edit in call.edits]
        redone = [
            failed for failed in self._failed if any(failed.is_redone_by(*each) for each in files)
        ]
        for failed in redone:
            self._failed.remove(failed)
        return tuple(failed.number for failed in redone)

    def edits_shown_in(self, output: str) -> tuple[int, ...]:
        """The edits whose changed words show in a failure's output."""
        shown = set(map(hash, words_of(output))) if self._words else set()
        echoed = (after for after, words in self._words if not words.isdisjoint(shown))
        return tuple(dict.fromkeys(echoed))

    def _change(self, path: str, edit: Edit | None) -> FileChange:
        file, (name,), role = self._numbers.file(path), self._numbers.names([path]), role_of(path)
        if edit and path.endswith(".mdx") and _imports(edit.old) != _imports(edit.new):
            role = Role.CODE
        number = self._numbers.next("change")
        self.folders |= dict.fromkeys(folders := folders_of(path))
        places = self._numbers.each("place", [*folders, path])
        change = FileChange(
            file, name, role, number=number, language=language_of(path), places=places
        )
        change = replace(
            change,
            is_cosmetic=bool(_INERT.search(path)),
            is_temporary=bool(TEMPORARY.match(path)),
            of_checker=is_checker_settings(path),
        )
        if edit is None:
            return change
        before, after = (
            None if text is None else self._numbers.of("text", (file, text.strip()))
            for text in (edit.old, edit.new)
        )
        tampered = tampering(edit, role, self._assertions.get(file))
        if edit.old is None:
            self._note_seen(path, edit.new or "")
        elif role is Role.TEST:  # where the file was never seen whole, it has at least these
            had, has = (len(assertions(text or "")) for text in (edit.old, edit.new))
            self._assertions[file] = self._assertions.get(file, had) + has - had
        if after and (words := changed_words(edit)):
            self._words.append((after, set(map(hash, words))))
        change = replace(change, before=before, after=after, whole=edit.old is None)
        change = replace(change, tampering=tampered, adds=only_adds(edit))
        old, new = (edit.old or "")[:WINDOW], (edit.new or "")[:WINDOW]
        silencers, stubs = marks_added(path, edit)
        return replace(
            change,
            undoes=self._undone_by(change, edit),
            silencers=silencers,
            stubs=stubs,
            is_cosmetic=change.is_cosmetic or (bool(old) and _code_of(old) == _code_of(new)),
        )

    def _undone_by(self, change: FileChange, edit: Edit) -> int | None:
        """The text around two edits may differ. A rewrite undoes by bringing an older text back."""
        file, latest = change.file, self._latest.get(change.file)
        self._latest[file] = change.number
        if change.whole:
            first = self._swaps.setdefault(hash((file, change.after)), change.number)
            return latest if first < change.number else None
        old, new = (Counter(_PIECE.findall(text or "", 0, 2000)) for text in (edit.old, edit.new))
        gone, added = (frozenset(each.items()) for each in (old - new, new - old))
        swap = (gone, added) if gone or added else (change.before, change.after)
        undone = self._swaps.get(hash((file, *swap[::-1])))
        self._swaps[hash((file, *swap))] = change.number
        return undone


def _code_of(text: str) -> list[str]:
    """Its words and signs, without comments. A line that tells a compiler something is code."""
    return _PIECE.findall(_COMMENT.sub("", text))


def _applied(call: ParsedCall, path: str, result: Result) -> bool:
    """A command line can go on after its write has failed, or end before it."""
    if result.status is Status.MISSING:
        return False
    refusals = _REFUSED_WRITE.findall(result.text, 0, WINDOW) if call.shell else ()
    return not any(cd or base_of(name) == base_of(path) for cd, name in refusals)


def _counted(change: FileChange, lines: ChangedLines | None) -> FileChange:
    if not lines:
        return change
    removed = len(lines.removed) if lines.is_complete else None
    return replace(change, added=len(lines.added), removed=removed, rewrites=lines.rewrites)


def _imports(page: str | None) -> list[str]:
    """A page that imports components is built, and can break, as code is."""
    return re.findall(r"(?m)^import .* from .*", (page or "")[:WINDOW].partition("```")[0])


def _tokens(text: str | None) -> set[int]:
    return set(map(hash, _TOKEN.findall(text or "", 0, 2000)))


def only_adds(edit: Edit) -> bool:
    if edit.old is None or edit.new is None:
        return False
    return set(edit.old[:WINDOW].splitlines()) <= set(edit.new[:WINDOW].splitlines())


def changed_words(edit: Edit) -> set[str]:
    """The words that a replacement takes out or puts in."""
    if not edit.old or edit.new is None:
        return set()
    return words_of(edit.old[:2000]) ^ words_of(edit.new[:2000])


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text))
