"""Paths as the user types them, and files that only their owner can read, whatever the umask."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from .errors import RundebugError


def expanded(path: str | Path) -> Path:
    """With `~` filled in. As in a shell, a `~name` that is nobody's stays as it is."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        return Path(path)


def make_folder(folder: Path) -> None:
    """Create what is missing of `folder`. One that is already there keeps its mode."""
    missing = list(takewhile(lambda path: not path.exists(), [folder, *folder.parents]))
    for path in reversed(missing):
        with suppress(FileExistsError):
            path.mkdir(0o700)
            path.chmod(0o700)


def make_file(path: Path) -> None:
    """Create an empty file, unless there is one."""
    make_folder(path.parent)
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
        path.chmod(0o600)


def replace_file(path: Path, content: bytes) -> None:
    """Write a file so that a crash leaves either all of the old or all of the new."""
    make_folder(path.parent)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".rundebug-")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(handle)
        draft.chmod(0o600)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def require_writable(path: Path) -> None:
    """Refuse, without creating anything, a place that plainly cannot take the file."""
    with _writing(path):
        if path.exists() and not path.is_file():
            raise RundebugError(f"cannot write {path}: it is not a regular file")
        tempfile.TemporaryFile(dir=next(filter(Path.exists, path.absolute().parents))).close()


def write_private(path: Path, text: str) -> None:
    """Write a file that only its owner can read, whole or not at all."""
    require_writable(path)
    with _writing(path):
        replace_file(path, text.encode())


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RundebugError(f"cannot write {path}: {error.strerror}") from None
