"""A throw-away copy of the project, and the edits made in it.

Every trial gets a new copy, and is edited before its command runs. So nothing that a command
leaves behind, such as a link or a stale cache, can reach an edit or another trial.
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
from .changes import Change
from .matching import MismatchError, edited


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


def apply(changes: Iterable[Change], copy: Path) -> list[int]:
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


def _apply(change: Change, copy: Path) -> None:
    for name in change.paths:
        _inside(copy / name, copy)
    try:
        texts = _texts(change.edits, copy)
    except MismatchError:
        if not change.reported:
            raise
        texts = _texts(change.reported, copy)  # the tool matched more loosely than we dare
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
