"""Asks the user's own `git` about commits and the index, read-only and offline.

Nothing here makes git read a working file: that runs clean filters and rewrites the index.
"""

import codecs
import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ...core.errors import RundebugError

TIMEOUT = 120  # seconds

_SETTINGS = (
    *("core.fsmonitor=false", f"core.hooksPath={os.devnull}"),
    *("log.showSignature=false", "i18n.logOutputEncoding=UTF-8"),
)
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",  # for a git that is too old to know the variable above
    # The user's settings may send a trace of every command to a file or a socket.
    **dict.fromkeys(("GIT_TRACE2", "GIT_TRACE2_EVENT", "GIT_TRACE2_PERF"), "0"),
}
# A hook's other variables would point git at another repository or index.
_INHERITED = re.compile(r"(?!GIT_)|GIT_(?:CONFIG_(?:GLOBAL|SYSTEM|NOSYSTEM)|CEILING_DIRECTORIES)$")
_BLAMED = re.compile(r"([0-9a-f]{40,}) (\d+) (\d+) (\d+)\n((?:.*\n)*?)filename (.*)\n")
_INDEXED = re.compile(
    r"(?P<mode>\d+) (?P<blob>\w+) \d\t(?P<path>[^\0]*)\0.*\n +mtime: (?P<seconds>\d+):(?P<part>\d+)"
    r"\n.*\n.*\n +size: (?P<size>\d+)\tflags: (?P<flags>\w+)\n"
)
_SKIP_WORKTREE = 0x4000_0000


class GitError(RundebugError):
    """Git is missing, or has refused."""


class Version(NamedTuple):
    commit: str
    path: str


class Origin(NamedTuple):
    """The commit that gave a line its present form, apart from spacing."""

    version: Version
    line: int  # from 0, in that version
    time: float  # the committer's date
    previous: Version | None


class Indexed(NamedTuple):
    blob: str
    modified: tuple[int, int]  # in seconds and nanoseconds
    size: int
    is_checked_out: bool


class Repository:
    """Paths are from `root`, in forward slashes. Each `commit` is an id that git gave."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @classmethod
    def around(cls, folder: Path) -> "Repository":
        return cls(Path(cls(folder)._text("rev-parse", "--show-toplevel").removesuffix("\n")))

    @cached_property
    def head(self) -> str | None:
        """None before the first commit."""
        return self.commit("HEAD")

    @cached_property
    def branch(self) -> str | None:
        return self._answer("symbolic-ref", "-q", "HEAD").removeprefix("refs/heads/") or None

    def commit(self, ref: str) -> str | None:
        named = self._answer("rev-parse", "-q", "--verify", "--end-of-options", ref)
        if not re.fullmatch("[0-9a-f]+", named):
            return None
        return self._answer("rev-parse", "--verify", f"{named}^{{commit}}") or None

    def refs(self) -> dict[str, str]:
        """Each branch, local or remote, with the ref that it points at or follows, if any."""
        form = "--format=%(refname) %(symref)%(upstream)"
        listed = self._text("for-each-ref", form, "refs/heads", "refs/remotes").splitlines()
        return dict(line.partition(" ")[::2] for line in listed)

    def reflog(self, branch: str) -> list[tuple[str, str]]:
        """Each commit that a branch has been at, with git's reason. The oldest first."""
        listed = self._answer("log", "-g", "--format=%H %gs", f"refs/heads/{branch}", "--")
        return [(line.partition(" ")[::2]) for line in reversed(listed.splitlines())]

    def merge_base(self, first: str, *merged: str) -> str | None:
        """Of the first commit and a merge of the others."""
        return self._answer("merge-base", first, *merged) or None

    def time(self, commit: str) -> float:
        return float(self._text("rev-list", "-1", "--timestamp", commit, "--").split()[0])

    def first_written(self, base: str, head: str) -> float | None:
        """The earliest author's date of the commits in between, which a rebase keeps."""
        listed = self._text("rev-list", "--format=%at", f"{base}..{head}", "--").splitlines()
        return min(map(float, filter(str.isdigit, listed)), default=None)

    def content(self, version: Version, most: int) -> bytes | None:
        """As it is stored, without any filter. None if that commit lacks it, or it is larger."""
        name = f"{version.commit}:{version.path}"
        size = self._answer("cat-file", "-s", name)
        return self._run("cat-file", "blob", name) if size and int(size) <= most else None

    def origins(self, version: Version) -> dict[int, Origin]:
        """By line, from 0."""
        options = ("--incremental", "-w", "--no-textconv", "--no-ignore-revs-file")
        blamed = self._text("blame", *options, version.commit, "--", version.path)
        times: dict[str, float] = {}
        origins = {}
        for commit, first, final, count, header, path in _BLAMED.findall(blamed):
            fields = dict(line.partition(" ")[::2] for line in header.split("\n"))
            time = times.setdefault(commit, float(fields.get("committer-time", 0)))
            parent, _, old_path = fields.get("previous", "").partition(" ")
            previous = Version(parent, _unquoted(old_path)) if parent else None
            own = Version(commit, _unquoted(path))
            for at in range(-1, int(count) - 1):
                origins[int(final) + at] = Origin(own, int(first) + at, time, previous)
        return origins

    def changed(self, old: str, new: str) -> Iterator[tuple[str | None, str | None]]:
        """The path of each file that differs, in the old and in the new commit."""
        options = ("-r", "-z", "-M", "--raw", "--ignore-submodules")
        fields = iter(self._listed("diff-tree", *options, old, new, "--"))
        for status in (field.rpartition(" ")[2][0] for field in fields):
            path = next(fields)
            yield (
                None if status == "A" else path,
                None if status == "D" else next(fields) if status == "R" else path,
            )

    def files(self, commit: str) -> dict[str, str]:
        """The blob of each regular file."""
        heads = (row.partition("\t") for row in self._listed("ls-tree", "-r", "-z", commit))
        return {path: head.split()[2] for head, _, path in heads if head.startswith("100")}

    def index(self) -> dict[str, Indexed]:
        """The regular files, with what git last saw of each in the working tree."""
        return {
            entry["path"]: Indexed(
                entry["blob"],
                (int(entry["seconds"]), int(entry["part"])),
                int(entry["size"]),
                not int(entry["flags"], 16) & _SKIP_WORKTREE,
            )
            for entry in _INDEXED.finditer(self._text("ls-files", "-z", "--stage", "--debug"))
            if entry["mode"].startswith("100")
        }

    def untracked(self) -> list[str]:
        """Those that are not ignored."""
        return self._listed("ls-files", "-z", "--others", "--exclude-standard")

    def filtered(self, paths: Iterable[str]) -> set[str]:
        """Those that a filter such as LFS or git-crypt stores in another form."""
        given = b"".join(os.fsencode(path) + b"\0" for path in paths)
        fields = self._listed("check-attr", "-z", "--stdin", "filter", given=given)
        values = zip(fields[::3], fields[2::3], strict=True)
        return {path for path, value in values if value not in ("unspecified", "unset")}

    def _listed(self, *words: str, given: bytes = b"") -> list[str]:
        return os.fsdecode(self._run(*words, given=given)).split("\0")[:-1]

    def _answer(self, *words: str) -> str:
        """Empty where git says no."""
        with suppress(GitError):
            return self._text(*words).strip()
        return ""

    def _text(self, *words: str) -> str:
        return self._run(*words).decode(errors="surrogateescape")

    def _run(self, *words: str, given: bytes = b"") -> bytes:
        settings = (word for setting in _SETTINGS for word in ("-c", setting))
        inherited = {name: value for name, value in os.environ.items() if _INHERITED.match(name)}
        try:
            done = subprocess.run(
                ["git", "--no-pager", "-C", self.root, *settings, *words],
                input=given,
                env=inherited | _ENVIRONMENT,
                capture_output=True,
                timeout=TIMEOUT,
                check=False,
            )
        except OSError:
            raise GitError("git is not installed.") from None
        except subprocess.TimeoutExpired:
            raise GitError(f"git {words[0]} did not end within {TIMEOUT} s.") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise GitError(f"git says: {said.removeprefix('fatal: ')[:200]}")
        return done.stdout


def _unquoted(path: str) -> str:
    """Git puts an unusual path in quotes, with the escapes of C."""
    if not path.startswith('"'):
        return path
    return os.fsdecode(codecs.decode(os.fsencode(path[1:-1]), "unicode_escape").encode("latin-1"))
