"""The sessions that harnesses keep on this machine. Nothing is written there."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Protocol, runtime_checkable

from msgspec.structs import replace

from ..core.errors import InputError
from ..core.store.notes import Notes
from . import registry
from .projects import Project, is_stray, project_of, projects_around
from .search import Found, Search, unreadable

__all__ = ["HARNESSES", "Found", "find_sessions", "harnesses", "places", "project_of"]

# The built-in formats that are `Finder`s.
HARNESSES = (
    *("claude", "codex", "gemini", "opencode", "copilot", "copilot-chat"),
    *("pi", "cursor", "cline", "droid", "qwen"),
)


@runtime_checkable
class Finder(Protocol):
    """The optional part of an adapter."""

    def places(self) -> list[Path]:
        """The folders in which the harness keeps sessions, whether or not they exist."""

    def find_sessions(self, search: Search) -> Iterator[Found]:
        """At least the sessions that `search` wants, and no subagent's file."""


def harnesses() -> list[str]:
    """`HARNESSES`, and the installed adapters that find sessions."""
    return list(_finders(None))


def places(harness: str | None = None) -> list[Path]:
    found = []
    for name, finder in _finders(harness).items():
        with registry.tolerating(name):
            found += finder.places()
    return found


def find_sessions(
    project: Path | None,
    harness: str | None = None,
    since: float | None = None,
    notes: Notes | None = None,
    stored: Collection[str] = (),
) -> list[Found]:
    """The sessions of the project that a folder is in, or with None all of them. Newest first.

    `notes` are read and updated. Keep them for the next search, which then opens no unchanged
    file of another project. `stored` has the identity of each session that has or had a run.
    """
    notes, finders = notes or Notes(), _finders(harness)
    found: list[Found] = []
    failing: dict[Path, Found] = {}
    for each in projects_around(project) if project else [None]:
        for name, finder in finders.items():
            with registry.tolerating(name):
                search = Search(each, notes, stored, name)
                found += _sessions(name, finder, search)
                failing |= _unreadable(name, finder, search)
        if found:
            break
    for session in found:  # importing these will name them
        failing.pop(session.path, None)
    found = found if project else _with_strays_placed(found)
    recent = (session for session in _once(found) if since is None or session.modified >= since)
    return [*failing.values(), *recent]


def _sessions(name: str, finder: Finder, search: Search) -> Iterator[Found]:
    root_of = cache(project_of)
    for found in finder.find_sessions(search):
        if search.project is None:
            yield replace(found, format=name, project=found.folder and root_of(found.folder))
        elif search.project.holds(found.folder, found.remote):
            yield replace(found, format=name, project=search.project.root)


def _with_strays_placed(sessions: list[Found]) -> list[Found]:
    """A removed worktree's session joins the clone of its remote in which most others ran."""
    roots = Counter(each.project for each in sessions if each.project)
    by_use = sorted(roots, key=lambda root: (roots[root], root))
    clones = {remote: root for root in by_use for remote in Project(root).remotes}
    return [
        replace(each, project=clones[each.remote])
        if each.remote in clones and is_stray(each.folder)
        else each
        for each in sessions
    ]


def _unreadable(name: str, finder: Finder, search: Search) -> dict[Path, Found]:
    root = search.project.root if search.project else None
    return {
        path: replace(unreadable(path, root, error), format=name, project=root)
        for path, error in search.unreadable.items()
        if any(map(path.is_relative_to, finder.places()))
    }


def _once(sessions: Iterable[Found]) -> list[Found]:
    """A harness that moves, converts or compresses a session can leave the old file behind."""
    newest: dict[tuple[str, str], Found] = {}
    for found in sorted(sessions, key=lambda each: (-each.modified, not each.folder, each.path)):
        newest.setdefault((found.format, found.session), found)
    return list(newest.values())


def _finders(harness: str | None) -> dict[str, Finder]:
    wanted = registry.ALIASES.get(harness or "", harness)
    installed = [name for name in registry.names() if name not in registry.FORMATS]
    finders: dict[str, Finder] = {}
    for name in (*HARNESSES, *installed):
        with registry.tolerating(name):
            if wanted in (None, name) and isinstance(adapter := registry.named(name), Finder):
                finders[name] = adapter
    if not finders:
        raise InputError(f"There is no such harness. The harnesses are {', '.join(harnesses())}.")
    return finders
