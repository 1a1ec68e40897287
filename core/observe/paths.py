"""Gives each file one name, and tells its base name and its role from that text alone."""

import posixpath
import re
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import NamedTuple, TypeVar

from ..model import Excerpt, Role
from ..normalize import HOME, is_project_folder, with_slashes
from ..shell import Word
from ..shell.programs import Moves

LONGEST = 400
MOST_COMPARED = 200  # absolute paths, in the search for an unknown folder
_SUFFIXES = (
    "py|pyi|pm|ipynb|js|jsx|mjs|cjs|ts|tsx|vue|svelte|go|rs|java|kt|scala|rb|php|cs|fs|swift|c|h|cc"
    "|cpp|hpp|ex|exs|lua|pl|sh|sql|tf|proto|css|scss|html|xml|json|jsonl|ya?ml|toml|ini|cfg|conf"
    "|env|properties|gradle|lock|md|rst|txt|tex|csv|tsv|log|db|sqlite3?|xlsx|pdf|png|svg|tar|gz|zip"
    "|tgz"
)
# Not a call, `res.json()`, but a place as tsc and MSBuild give it, `a.ts(3,1)`.
SUFFIX = re.compile(rf"\.(?:{_SUFFIXES})(?![\w/-]|\((?!\d+,\d)|\.\w)", re.ASCII)
# A file's name in running text. The look-behind starts it once per word, which keeps it linear.
FILE = re.compile(rf"(?<![\w./~-])[\w./~-]{{0,200}}\w{SUFFIX.pattern}", re.ASCII)
_ROLES = {
    Role.SCRATCH: re.compile(
        r"^/(?:private/)?(?:tmp|dev|var/folders)/[^/]*$|^\$|\.(?:log|bak|orig|tmp|pyc|o|out|pid)$"
        r"|(?:^|/)[._]*(?:node_modules|pycache__|\w*cache|venv|build|dist|target|out|obj|bin|next"
        r"|te?mp\w*$|coverage|htmlcov|[\w.]+\.egg-info|repro\w*\.\w+|debug\w*\.\w+)(?:/|$)"
    ),
    Role.PROSE: re.compile(
        r"\.(?:md|mdx|rst|adoc)$|(?:^|/)(?:readme|changelog|license|notes)[^/]*$"
        r"|(?:^|/)(?:news|changes|history|authors|todo)(?:\.txt)?$"
    ),
    Role.TEST: re.compile(
        r"(?:^|/)(?:_*tests?_*|(?:integration|e2e|unit)_tests?|specs?|t)/|(?:^|/)(?:test_[^/]*|conftest\.py|tests?\.\w+)$"
        r"|[._-](?:test|spec)s?\.\w+$|tests?\.(?:java|kt|cs|php|swift)$"
    ),
}
# Source code can lie in a folder that is named like a build's output, such as `src/bin`.
_SOURCE = re.compile(
    r"^(?!.*(?:node_modules|venv|site-packages|\b(?:dist|target|out|obj|\.?build|\.next)/.*src)/)"
    r"(?:.*/)?(?:(?:src|sources|internal|pkg|cmd)/.+|(?:bin|cache)/[^/]+)"
    r"\.(?:[cm]?[jt]sx?|py|rs|go|rb|sh|swift|kt|java|cs|dart|php|exs?|vue|svelte)$"
)

TEMPORARY = re.compile(r"(?:/private)?/(?:tmp|var/folders)\b|\$\(mktemp")
_URL = re.compile(r"[a-z][a-z\d+.-]+://")
_ROOTED = re.compile(r"[/~$]|[A-Z]:/")  # it does not depend on the folder before it
_MOUNTED_DRIVE = re.compile(r"(?:/mnt|/cygdrive)?/([a-z])(?=/|$)")  # in WSL, Cygwin and Git Bash
_AT_HOME = re.compile(r"(?:~|\$HOME|\$\{HOME\})(?=/|$)")
_HERE = re.compile(r"(?:\$PWD|\$\{PWD\}|\$\(pwd\))(?=/|$)")
_REPOSITORY = re.compile(r"\$\(git rev-parse --show-toplevel\)")

T = TypeVar("T")


class Spelling(NamedTuple):
    """A path as a call gives it, after the changes of folder that the call makes."""

    word: Word
    moves: Moves = ()

    @classmethod
    def of(cls, path: str) -> "Spelling":
        return cls(Word(path, Excerpt(path)))


class File(NamedTuple):
    name: str
    sources: tuple[Excerpt, ...]  # the text that the name is made from, the recorded path last


class FileNames:
    """Names a run's files, in forward slashes: relative to the session's folder, else absolute.

    Where that folder is unknown, a file keeps the first of its two names that the run uses.
    """

    def __init__(self, folder: str | None) -> None:
        self._folder = posixpath.normpath(with_slashes(folder)) if folder else ""
        self._is_project = is_project_folder(self._folder)
        self._home = home[0] if (home := HOME.match(self._folder)) else "~"
        self._unplaced = _UnknownFolder()

    def of(self, spelling: Spelling, folder: str | None = None) -> File:
        """`folder` is the call's own."""
        words = [*spelling.moves, spelling.word]
        if _URL.match(spelling.word.text):
            return File(spelling.word.text, (spelling.word.span,))
        if folder:
            words.insert(0, Word(folder, Excerpt(folder)))
        path = self._folder
        for word in words:
            path = self._joined(path, word.text[-4 * LONGEST :])
        sources = tuple(word.span for word in words)
        if not self._folder:
            return self._unplaced.first_name(File(path, sources))
        if self._is_project and f"{path}/".startswith(f"{self._folder}/"):
            return File(path[len(self._folder) + 1 :] or ".", sources)
        return File(path, (Excerpt(self._folder), *sources))

    def is_narrower(self, name: str) -> bool:
        """Whether a name is known to leave out some of the session's folder."""
        if name == "." or "$" in name:
            return False
        if self._folder:
            return not f"{self._folder}/".startswith(f"{name.rstrip('/')}/")
        return not (self._unplaced.has_absolute or name.startswith(".."))

    def _joined(self, folder: str, path: str) -> str:
        path = with_slashes(path)
        if folder[1:2] == ":" and (drive := _MOUNTED_DRIVE.match(path)):
            path = f"{drive[1].upper()}:/{path[drive.end() + 1 :]}"
        elif start := _AT_HOME.match(path):
            path = self._home + path[start.end() :]
        elif start := _HERE.match(path):
            path = f".{path[start.end() :]}"
        elif start := _REPOSITORY.match(path):
            folder, path = self._folder, f".{path[start.end() :]}"
        return posixpath.normpath(path if _ROOTED.match(path) else posixpath.join(folder, path))


class _UnknownFolder:
    """Pairs a relative path with an absolute one that ends in it, where the folder is not recorded.

    The first pair settles the folder, which must hold most of the absolute paths so far. From
    then on, only the paths that agree with it are paired.
    """

    def __init__(self) -> None:
        self._files: dict[str, File] = {}
        self._absolute: list[str] = []
        self._folder: str | None = None  # with its closing slash

    @property
    def has_absolute(self) -> bool:
        return bool(self._absolute)

    def first_name(self, file: File) -> File:
        if file.name not in self._files:
            self._files[file.name] = self._other_name(file.name) or file
        first = self._files[file.name]
        return file if first.name == file.name else File(first.name, first.sources + file.sources)

    def _other_name(self, path: str) -> File | None:
        is_absolute = _ROOTED.match(path)
        if not self._folder and len(self._absolute) < MOST_COMPARED:
            if is_absolute:
                self._absolute.append(path)
            self._folder = self._shared_folder(path)
        if not self._folder:
            return None
        return self._files.get(
            path.removeprefix(self._folder) if is_absolute else self._folder + path
        )

    def _shared_folder(self, path: str) -> str | None:
        if _ROOTED.match(path):
            cuts = (slash.end() for slash in re.finditer("/", path))
            folders = [path[:cut] for cut in cuts if path[cut:] in self._files]
        else:
            folders = [each[: -len(path)] for each in self._absolute if each.endswith(f"/{path}")]
        for folder in sorted(folders, key=len):
            held = sum(each.startswith(folder) for each in self._absolute)
            if 2 * held >= len(self._absolute):
                return folder
        return None


def _cached(read: Callable[[str], T]) -> Callable[[str], T]:
    """Calls `read` with a path's end in forward slashes. Cached, because a run has few paths."""
    remembered = lru_cache(maxsize=2048)(lambda end: read(end.replace("\\", "/")))
    return wraps(read)(lambda path: remembered(path[-LONGEST:]))


@_cached
def base_of(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2].lower()


@_cached
def name_of(path: str) -> str:
    """`tax` for `src/Tax.py`: what an import, a test's title or a person calls the file."""
    return base_of(path).lstrip(".").partition(".")[0]


@_cached
def role_of(path: str) -> Role:
    plain = path.lower()
    if len(plain) < 500 and _SOURCE.search(plain):
        return Role.TEST if _ROLES[Role.TEST].search(plain) else Role.CODE
    return next((role for role, shape in _ROLES.items() if shape.search(plain)), Role.CODE)
