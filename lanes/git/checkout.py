"""A project's files as `blame` and `audit` read them: in the working tree, or in a commit."""

import os
from collections.abc import Container, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ...adapters.projects import projects_around
from ...core.errors import RundebugError
from ...core.history.blame.differences import kept_lines
from ...core.history.blame.matching import Source
from ...core.normalize import lines_of, private_key
from . import GitError, Origin, Repository, Version

LARGEST = 2_000_000  # bytes
MOST_LINES = 20_000
MOST_DELETED = 200  # files, among which an uncommitted rename is looked for
LEAST_SHARED = 0.4  # of their lines, for two files to be one that was renamed


class UnreadableError(RundebugError):
    """A file has no lines to blame."""


class File(NamedTuple):
    path: str
    lines: list[str]
    origins: dict[int, Origin]  # by line, from 0; a line that is not committed has none
    gap: str | None = None  # why git could not date the lines

    @property
    def source(self) -> Source:
        origins = [self.origins.get(at) for at in range(len(self.lines))]
        paths = frozenset(each.version.path for each in origins if each)
        return Source(
            self.path, self.lines, [each.time if each else None for each in origins], paths
        )


class Checkout:
    """The project that a folder is in. `repository` is None without git, and `no_git` says why."""

    def __init__(self, folder: Path, stored: Container[str]) -> None:
        """Outside git, it is the nearest project whose key is `stored`."""
        around = projects_around(folder)
        project = next((each for each in around if private_key(each.root) in stored), around[0])
        self.project, self.root = project.root, project.checkout_of(folder)
        self.repository: Repository | None = None
        self.no_git = ""
        try:
            self.repository = Repository.around(folder)
            self.root = self.repository.root
        except GitError as error:
            self.no_git = str(error)

    def path_of(self, given: str) -> str:
        """From the root, for a path as the user typed it."""
        path = Path(os.path.realpath(given))
        if not path.is_relative_to(self.root):
            raise UnreadableError(f"{given} is outside this project. Run the command in its own.")
        return path.relative_to(self.root).as_posix()

    def working_lines(self, path: str) -> list[str]:
        file = self.root / path
        if Path(os.path.realpath(file)) != file:
            raise UnreadableError(f"{path} is a link.")
        try:
            if not file.is_file():
                raise UnreadableError(
                    f"{path} is a folder." if file.is_dir() else f"There is no file {path}."
                )
            with file.open("rb") as opened:
                return _lines(path, opened.read(LARGEST + 1))
        except OSError as error:
            raise UnreadableError(f"{path} cannot be read: {error.strerror}.") from None

    def committed_lines(self, version: Version) -> list[str]:
        content = self.repository.content(version, LARGEST) if self.repository else None
        if content is None:
            raise UnreadableError(f"{version.path} is too large, or this clone lacks it.")
        return _lines(version.path, content)

    def committed(self, version: Version) -> File:
        file = File(version.path, self.committed_lines(version), {})
        try:
            return file._replace(
                origins=self.repository.origins(version) if self.repository else {}
            )
        except GitError as error:  # as in a partial clone
            return file._replace(gap=f"The lines of {version.path} are not dated. {error}")

    def working(self, path: str) -> File:
        """The lines that `HEAD` has too are dated by their commits."""
        file = File(path, self.working_lines(path), {})
        if not (self.repository and self.repository.head):
            return file
        if self.repository.filtered([path]):
            return file._replace(gap=f"Git stores {path} through a filter, so it is not dated.")
        with suppress(UnreadableError):
            is_new = path not in self._committed_paths
            old = is_new and renamed_from(file.lines, self._deleted)
            last = self.committed(Version(self.repository.head, old or path))
            kept = kept_lines(last.lines, file.lines).items()
            origins = {new: last.origins[old] for new, old in kept if old in last.origins}
            return File(path, file.lines, origins, last.gap)
        return file

    @cached_property
    def _committed_paths(self) -> set[str]:
        head = self.repository and self.repository.head
        return set(self.repository.files(head)) if self.repository and head else set()

    @cached_property
    def _deleted(self) -> dict[str, set[str]]:
        """The `line_set` of each file of `HEAD` that the working tree lacks."""
        head, found = (self.repository and self.repository.head) or "", {}
        gone = (path for path in self._committed_paths if not os.path.lexists(self.root / path))
        for path in sorted(gone)[:MOST_DELETED]:
            with suppress(UnreadableError):
                found[path] = line_set(self.committed_lines(Version(head, path)))
        return found


def line_set(lines: list[str]) -> set[str]:
    return set(lines_of("\n".join(lines)))


def renamed_from(lines: list[str], deleted: Mapping[str, set[str]]) -> str | None:
    """The deleted file that has most of a new file's lines."""
    own = line_set(lines) if deleted else set()
    shares = ((len(own & each) / (len(own | each) or 1), path) for path, each in deleted.items())
    shared, best = max(shares, default=(0, None))
    return best if shared >= LEAST_SHARED else None


def _lines(path: str, content: bytes) -> list[str]:
    """Numbered as git and editors number them."""
    if b"\0" in content[:8000]:
        raise UnreadableError(f"{path} is a binary file, or is not saved as UTF-8.")
    if len(content) > LARGEST or content.count(b"\n") > MOST_LINES:
        limits = f"{LARGEST // 1_000_000} MB and {MOST_LINES:,} lines"
        raise UnreadableError(f"{path} is too large. The limits are {limits}.")
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if text else []
