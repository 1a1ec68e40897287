"""Which project a folder belongs to. Git's files are read, and git itself is never started."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import takewhile
from pathlib import Path
from unicodedata import normalize

from msgspec.structs import replace

from ..core.model import About, Item

WORKTREE_FOLDERS = (".worktrees", ".claude/worktrees")
WORKTREE_TAIL = re.compile(
    f"/(?:{'|'.join(map(re.escape, WORKTREE_FOLDERS))})/.*".replace("/", r"[/\\]")
)
# Conductor keeps a repository's worktrees in one folder, and removes each when its work is done.
_WORKSPACE = re.compile(r"(/conductor/workspaces/[^/]+)/.*")
_REMOTE = re.compile(r'^\s*\[remote "(.*)"\][^\[]*?^\s*url\s*=\s*"?([^"\s]+)', re.MULTILINE)
# Before the host and the path: a scheme and an account. Between them, a port.
_REMOTE_URL = re.compile(r"(?:\w[\w+]*://)?(?:[^/]*@)?([^/:]*)(?::\d+/|[/:])/?(.+?)(?:\.git)?/?")
POINTER_BYTES = 8192
LONGEST_URL = 500
LONGEST_NAME = 200  # Claude Code cuts a longer folder name, and adds a hash


def project_of(folder: Path | str) -> str:
    """The main checkout of the repository that holds a folder, or else the folder itself."""
    path = _local(folder)
    if path and (checkout := _checkout(path)):
        shared = _shared_git_folder(checkout)
        if shared == _git_folder(checkout):
            return str(checkout)
        return str(shared.parent if shared.name in (".git", ".bare") else shared)
    return _WORKSPACE.sub(r"\1", WORKTREE_TAIL.sub("", str(path or folder)))


def repository(url: str | None) -> str | None:
    """`host/team/app`, from any form of a remote's address."""
    parts = _REMOTE_URL.fullmatch(url.lower()) if url and len(url) < LONGEST_URL else None
    return f"{parts[1]}/{parts[2]}" if parts else None


def is_stray(folder: str | None) -> bool:
    """Whether a folder is in no repository, as is that of a removed worktree."""
    return not (folder and (path := _local(folder)) and _checkout(path))


def with_projects(items: Iterable[Item]) -> Iterator[Item]:
    """The items, with the project of each folder that they name."""
    for item in items:
        if isinstance(item, About) and item.folder and not item.project:
            # A trace must not make us look at a Windows share, which would connect to its host.
            is_share = re.match(r"[/\\]{2}", item.folder)
            item = replace(item, project=item.folder if is_share else project_of(item.folder))
        yield item


class Project:
    """The project that a folder belongs to, and the folders in which its sessions start."""

    def __init__(self, folder: Path | str) -> None:
        self.root = project_of(folder)
        path = _local(folder)
        checkout = _checkout(path) if path else None
        self.in_git = checkout is not None
        self.checkouts = {self.root, *([str(checkout), *_worktrees(checkout)] if checkout else [])}
        self.folders = {*self.checkouts, str(path or folder)}  # those known without a search
        self._project_of = cache(project_of)

        self.remotes = _remotes(checkout) if checkout else set()

    def holds(self, folder: str | None, remote: str | None = None) -> bool:
        """`remote` is the `repository` that a session recorded. Another clone keeps its own."""
        if remote in self.remotes and is_stray(folder):
            return True
        return folder is not None and self._project_of(folder) in self.checkouts

    def checkout_of(self, path: Path) -> Path:
        """The innermost one that holds a path of this project."""
        return max(filter(path.is_relative_to, map(Path, self.checkouts)), default=path)

    def marks(self) -> list[str]:
        """A folder that this project holds has one of these among its `project_marks`."""
        kinds = ("at", "below") if self.in_git else ("at",)
        marks = [f"{kind} {checkout}" for kind in kinds for checkout in self.checkouts]
        return marks + [f"remote {each}" for each in self.remotes]

    def may_hold(self, name: str) -> bool:
        """A folder's name is a lossy form of the path, so it can only rule a project out."""
        own = [form for each in self.checkouts for form in slugs(each)]
        if len(name) > LONGEST_NAME:
            start = slug(name[:LONGEST_NAME]).rstrip("-")
            if any(each.startswith(start) for each in own):
                return True
        below = ("",) if self.in_git else WORKTREE_FOLDERS
        starts = tuple(each + slug(tail) for each in own for tail in below)
        return slug(name) in slugs(self.root) or slug(name).startswith(starts)


def project_marks(folder: str, remote: str | None) -> list[str]:
    """A folder's project, and those that it can come to belong to, as by `git init`."""
    path = _local(folder)
    above = [f"below {each}" for each in _with_parents(path)] if path else []
    return [f"at {project_of(folder)}", f"at {path or folder}", *above, f"remote {remote}"]


def slug(path: str) -> str:
    """What is the same in a path and in every harness's folder name for it: `home-me-app-`."""
    return re.sub("[^a-z0-9]+", "-", path.lower() + "-").lstrip("-")


def slugs(path: str) -> tuple[str, ...]:
    """A harness may compose a path's accents, or take them apart: `caf-` or `cafe-`."""
    return slug(path), slug(normalize("NFC", path)), slug(normalize("NFD", path))


def projects_around(folder: Path) -> list[Project]:
    """What someone who stands in a folder may mean, nearest first. In git there is one answer."""
    project = Project(folder.absolute())
    above = [] if project.in_git else _with_parents(Path(project.root))[1:]
    return [project, *map(Project, above)]


def _local(folder: Path | str) -> Path | None:
    """None for a path in another system's form. A `Path` may be relative; a recorded one is not."""
    with suppress(OSError, ValueError):
        if Path(folder).is_absolute() or (isinstance(folder, Path) and folder.exists()):
            return Path(os.path.realpath(_as_on_disk(Path(folder))))
    return None


def _as_on_disk(path: Path) -> Path:
    """With each name's accents composed or apart, as its folder lists it. macOS takes either."""
    found = Path()
    for name in path.parts:
        if normalize("NFC", name) != normalize("NFD", name):
            with suppress(OSError):
                names = sorted(each.name for each in found.iterdir())
                alike = [each for each in names if normalize("NFC", each) == normalize("NFC", name)]
                name = alike[0] if alike and name not in alike else name
        found /= name
    return found


def _with_parents(path: Path) -> list[Path]:
    """The home folder and those above it hold everything, so they are nobody's parents here."""
    home = Path(os.path.realpath(Path.home()))
    parents = takewhile(lambda each: not home.is_relative_to(each), path.parents[:-1])
    return [path, *parents]


def _checkout(path: Path) -> Path | None:
    return next((each for each in _with_parents(path) if os.path.lexists(each / ".git")), None)


def _git_folder(checkout: Path) -> Path:
    return _pointed_at(checkout / ".git", "gitdir:") or checkout / ".git"


def _shared_git_folder(checkout: Path) -> Path:
    """A linked worktree's git folder names the main one. A submodule's does not."""
    own = _git_folder(checkout)
    if own.parent.name == "worktrees" and own.name != ".git":  # also once it has been pruned
        return _pointed_at(own / "commondir") or own.parent.parent
    return own


def _worktrees(checkout: Path) -> list[str]:
    with suppress(OSError):
        entries = (_shared_git_folder(checkout) / "worktrees").iterdir()
        return [str(file.parent) for each in entries if (file := _pointed_at(each / "gitdir"))]
    return []


def _remotes(checkout: Path) -> set[str]:
    """That of `origin`, which is what harnesses record, or without one all of them."""
    config = _shared_git_folder(checkout) / "config"
    with suppress(OSError):
        urls = dict(_REMOTE.findall(os.fsdecode(config.read_bytes()))) if config.is_file() else {}
        own = [urls["origin"]] if "origin" in urls else urls.values()
        return set(filter(None, map(repository, own)))
    return set()


def _pointed_at(file: Path, label: str = "") -> Path | None:
    """The path that one of git's one-line files holds."""
    with suppress(OSError, ValueError):
        if file.is_file() and file.stat().st_size < POINTER_BYTES:
            line = os.fsdecode(file.read_bytes()).strip()
            if line and line.startswith(label):
                return Path(os.path.realpath(file.parent / line.removeprefix(label).strip()))
    return None
