"""From the paths in a trace to paths within the project."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PurePosixPath, PureWindowsPath

from msgspec.structs import replace

from ...core.errors import RundebugError
from ...core.model import Edit
from ...core.redact.spans import markers_in
from .changes import StepEdits

_LONGEST_PATH = 4096


def find_root(paths: Iterable[str], workspace: Path) -> PurePosixPath | None:
    """Where the project was during the run: the folder under which most paths fit `workspace`."""
    files: Counter[PurePosixPath] = Counter()  # by root: the paths that the workspace has
    folders: Counter[PurePosixPath] = Counter()  # and those whose folder it has
    for path in {parsed(path) for path in paths if len(path) <= _LONGEST_PATH}:
        if not path.is_absolute() or ".." in path.parts:
            continue
        for root in path.parents:
            here = workspace / path.relative_to(root)
            # Unlike Path's, these tests take a name that no file could have.
            files[root] += os.path.isfile(here)  # noqa: PTH113
            folders[root] += here.parent != workspace and os.path.isdir(here.parent)  # noqa: PTH112

    def fit(root: PurePosixPath) -> tuple[bool, int, int, bool]:
        same_place, same_name = root.parts == workspace.parts, root.name == workspace.name
        return same_place, files[root], folders[root], same_name

    fitting = [root for root in files if any(fit(root))]
    return max(fitting, key=lambda root: (fit(root), -len(root.parts), root), default=None)


def parsed(path: str) -> PurePosixPath:
    """A path that starts at a drive or at ~ is absolute too."""
    if PureWindowsPath(path).drive:
        return PurePosixPath("/", PureWindowsPath(path).as_posix())
    return PurePosixPath("/", path) if path.startswith("~/") else PurePosixPath(path)


def in_project(change: StepEdits, root: PurePosixPath | None) -> StepEdits | None:
    """The change with relative paths, or None if all of it is somewhere else."""
    paths = {path: inner for path in change.paths if (inner := _relative(path, root, change))}
    if change.paths and not paths:
        return None
    if any(path not in paths for move in change.moves for path in move):
        return StepEdits(change.step, (), obstacle="moved a file into or out of the project")

    def relative(edits: Iterable[Edit]) -> tuple[Edit, ...]:
        return tuple(replace(edit, path=paths[edit.path]) for edit in edits if edit.path in paths)

    edits, reported = relative(change.edits), relative(change.reported)
    if _redacted(edits) or any(map(_has_marker, paths.values())):
        return StepEdits(
            change.step, (), obstacle="was redacted, so only the trace file has its text"
        )
    return replace(
        change,
        paths=tuple(paths.values()),
        edits=edits,
        moves=tuple((paths[source], paths[target]) for source, target in change.moves),
        reported=() if _redacted(reported) else reported,
    )


def _relative(path: str, root: PurePosixPath | None, change: StepEdits) -> str | None:
    given = parsed(path)
    if not given.is_absolute():
        return str(given)
    if root is None and not change.obstacle:
        raise RundebugError(
            f"The edit at step {change.step} is refused: its path fits nothing in the workspace. "
            "If it belongs there, name the folder that the run worked in with --root."
        )
    return str(given.relative_to(root)) if root and given.is_relative_to(root) else None


def _redacted(edits: Iterable[Edit]) -> bool:
    return any(_has_marker(text or "") for edit in edits for text in (edit.old, edit.new))


def _has_marker(text: str) -> bool:
    return bool(markers_in(text.encode(errors="replace")))
