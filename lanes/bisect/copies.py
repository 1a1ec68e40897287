"""A throw-away copy of the project, and the edits made in it.

Every trial gets a new copy, and is edited before its command runs. So nothing that a command
leaves behind, such as a link or a stale cache, can reach an edit or another trial. Edits match text
as the harnesses do, and one whose position is ambiguous is refused.
"""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ...core.errors import RundebugError
from ...core.model import Edit
from .changes import StepEdits

# Harnesses take typographic punctuation in a file for the plain kind in an edit.
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013\u2014\u00a0", "''\"\"---- ")


class _EscapeError(Exception):
    """A path leads out of the copy."""


@contextmanager
def copy_of(workspace: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="rundebug-") as folder:
        copy = Path(folder).resolve() / "copy"
        try:
            _copy(workspace, copy)
            yield copy
        finally:
            _unlock(Path(folder))


def apply(changes: Iterable[StepEdits], copy: Path) -> list[int]:
    """Make each change, and return the steps of those that do not apply."""
    missed = []
    for change in changes:
        try:
            _apply(change, copy)
        except _EscapeError:
            raise RundebugError(
                f"The edit at step {change.step} is refused: its path leads out of the copy."
            ) from None
        except (MismatchError, OSError, ValueError):  # ValueError: no file can hold that text
            missed.append(change.step)
    return missed


def _copy(workspace: Path, copy: Path) -> None:
    def regular(source: str, target: str) -> None:
        if Path(source).is_file():  # not a socket, a pipe or a device
            shutil.copy2(source, target)

    try:
        shutil.copytree(workspace, copy, symlinks=True, copy_function=regular)
    except OSError:
        raise RundebugError(
            "The workspace cannot be copied: part of it is unreadable, or the disk is full."
        ) from None
    _unlock(copy)


def _unlock(folder: Path) -> None:
    """Make real folders writable. Python's own clean-up would do that through links too."""
    for parent, names, _ in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if not path.is_symlink():
                path.chmod(path.stat().st_mode | stat.S_IRWXU)


def _inside(path: Path, copy: Path) -> Path:
    """Asked before every use of a path, since deleting a link changes where another one leads."""
    # Deleting or moving a link works on its folder, and editing it on what it points to.
    if not all(_real(each).is_relative_to(copy) for each in (path, path.parent)):
        raise _EscapeError
    return path


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # unlike `resolve`, it takes a loop of links


def _apply(change: StepEdits, copy: Path) -> None:
    for name in change.paths:
        _inside(copy / name, copy)
    try:
        texts = _texts(change.edits, copy)
    except MismatchError:
        if not change.reported:
            raise
        texts = _texts(change.reported, copy)  # the tool matched more loosely than `edited` does
    if not all(_can_move(copy / source, copy / target) for source, target in change.moves):
        raise MismatchError
    for path, text in texts.items():
        if text is None:
            _inside(path, copy).unlink()
        else:
            _make_parent(_inside(path, copy)).write_bytes(text.encode(errors="surrogateescape"))
    for source, target in change.moves:
        _inside(copy / source, copy).rename(_make_parent(_inside(copy / target, copy)))


def _can_move(source: Path, target: Path) -> bool:
    """Only a plain file: a link, or a folder with one, could point outside from its new place."""
    return source.is_file() and not source.is_symlink() and not target.exists()


def _make_parent(path: Path) -> Path:
    _real(path.parent).mkdir(parents=True, exist_ok=True)
    return path


def _texts(edits: Sequence[Edit], copy: Path) -> dict[Path, str | None]:
    """What each file is to hold. Nothing is written until all of a step's edits fit."""
    texts: dict[Path, str | None] = {}
    ends: dict[Path, int] = {}
    for edit in edits:
        path = copy / edit.path
        text = texts[path] if path in texts else _read(path)
        texts[path], ends[path] = edited(text, edit, ends.get(path, 0))
    return texts


def _read(path: Path) -> str | None:
    return path.read_bytes().decode(errors="surrogateescape") if path.exists() else None


class MismatchError(Exception):
    """The file is not as the edit expects."""


def edited(text: str | None, edit: Edit, after: int = 0) -> tuple[str | None, int]:
    """The new text (None for no file), and where in it the edit ends.

    `after` is where the same call's previous edit ended, since a patch's hunks come in order.
    """
    if edit.old is None and edit.new is not None:
        return edit.new, 0
    if text is None:
        raise MismatchError
    if edit.old is None or edit.new is None:
        return None, 0
    old, new = edit.old, edit.new
    if "\r\n" in text and "\r" not in old + new:  # models write \n, and so does the store
        old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
    if not old:
        return text + ("\n" if text and not text.endswith("\n") else "") + new, after
    if edit.everywhere and old in text:
        return text.replace(old, new), after
    start, end = _exactly(text, old, after) if old in text else _by_lines(text, old, after)
    return text[:start] + new + text[end:], start + len(new)


def _exactly(text: str, old: str, after: int) -> tuple[int, int]:
    """Text that occurs more than once can still be a patch's hunk, which begins a line."""
    start = text.index(old) if text.count(old) == 1 else _only(f"\n{text}", f"\n{old}", after)
    return start, start + len(old)


def _by_lines(text: str, old: str, after: int) -> tuple[int, int]:
    """Whole lines that differ only in punctuation, or in the white space at their ends."""
    lines, wanted = text.split("\n"), old.removesuffix("\n").split("\n")
    plain = _plain(lines)
    skipped = len(_plain(lines[: text.count("\n", 0, after)])) - 1
    first = plain.count("\n", 0, _only(plain, _plain(wanted), skipped))
    start = sum(len(line) + 1 for line in lines[:first])
    found = "\n".join(lines[first : first + len(wanted)])
    return start, start + (len(found) + 1 if old.endswith("\n") else len(found.rstrip("\r")))


def _plain(lines: list[str]) -> str:
    return "\n" + "".join(f"{line.translate(_PLAIN).rstrip()}\n" for line in lines)


def _only(text: str, part: str, after: int) -> int:
    """Where `part` is: its one place in the text, or else its one place from `after` on."""
    last = text.rfind(part)
    if last < 0 or last not in (text.find(part), text.find(part, after)):
        raise MismatchError
    return last
