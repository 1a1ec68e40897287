"""What an adapter uses to find its harness's sessions, opening as little as it can."""

import hashlib
import os
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Protocol

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ..core.errors import InputError
from ..core.filesystem import expanded
from .compressed import plain_name
from .projects import Project
from .records import Record
from .source import Lines, Source, first_records


class File(Struct, frozen=True):
    path: Path
    stamp: str  # changes when the file does
    modified: float
    created: float  # where the system does not tell, the same as `modified`


class SessionHead(Struct, frozen=True, omit_defaults=True):
    """What the first records of a file say. It holds no text of the conversation."""

    session: str | None = None
    folder: str | None = None
    subagent: bool = False
    parent: str | None = None  # a subagent's parent session
    empty: bool = False  # the file holds no conversation
    began: float | None = None
    # For a harness whose forks copy their parent's records without saying so:
    first_record: str | None = None  # its id
    continues: bool = False  # it begins in the middle of a conversation


class Found(Struct, frozen=True):
    """A session on this machine."""

    path: Path
    session: str  # stays the same when the file is moved or compressed
    folder: str | None
    modified: float  # of the newest of its files
    stamp: str  # changes when importing it would give another run
    subagent_files: tuple[Path, ...] = ()
    copied: Lines = ()
    format: str = ""  # also the name of its harness
    project: str | None = None
    export: Callable[[], bytes] | None = None  # for rows in a database. It must be picklable
    earlier_files: tuple[Path, ...] = ()  # read only for the secrets that they label

    def source(self) -> Source:
        """The session with its subagents, less what another session already counts."""
        return Source(
            self.export() if self.export else self.path,
            subagents=True,
            subagent_files=self.subagent_files,
            copied=self.copied,
            own_turns=True,
            earlier_files=self.earlier_files,
        )


class _Note(Struct, omit_defaults=True):
    """What is remembered of a file from one search to the next."""

    stamp: str = ""
    head: SessionHead = SessionHead()
    copied: dict[str, Lines] | None = None  # by the session that they were copied from


class Notes(Protocol):
    """A text for each path, such as a dict holds."""

    def __getitem__(self, path: str, /) -> str: ...

    def __setitem__(self, path: str, text: str, /) -> None: ...


class Search:
    def __init__(self, project: Project | None, known: Notes, imported: Container[str]) -> None:
        self.project = project  # None when every project is wanted
        self.imported = imported  # the sessions that are stored
        self._known = known

    def wants(self, folder: str | None) -> bool:
        return self.project is None or self.project.holds(folder)

    def folders(self, folder: Path) -> list[Path]:
        """The folders in a folder, but for links."""
        return [Path(each) for each in _entries(folder) if each.is_dir(follow_symlinks=False)]

    def project_folders(self, folder: Path) -> list[Path]:
        """Of folders that are named after working folders, those that may be the project's."""
        project = self.project
        return [each for each in self.folders(folder) if not project or project.may_hold(each.name)]

    def files(self, folder: Path, pattern: str, below: bool = False) -> Iterator[File]:
        """The files with such a name, compressed or not. Links are passed over."""
        for entry in _entries(folder):
            path = Path(entry)
            with suppress(OSError):  # the harness may remove it meanwhile
                if entry.is_file(follow_symlinks=False):
                    if fnmatchcase(plain_name(path).name, pattern):
                        yield _file(path, entry.stat())
                elif below and entry.is_dir(follow_symlinks=False):
                    yield from self.files(path, pattern, below)

    def head(self, file: File, parse: Callable[[Iterator[Record]], SessionHead]) -> SessionHead:
        """What `parse` makes of a file's records. It is asked again only if the file changes."""
        note = self._note(file)
        if note.stamp != file.stamp:
            try:
                note = replace(note, stamp=file.stamp, head=parse(first_records(file.path)))
            except InputError:  # importing it will say what is wrong
                note = replace(note, stamp=file.stamp, head=SessionHead())
            except OSError:  # it can become readable without changing
                return note.head
            self._remember(file, note)
        return note.head

    def copies(self, file: File) -> dict[str, Lines] | None:
        """The lines that a file shares with earlier ones. None if that is not yet settled."""
        return self._note(file).copied

    def settle_copies(self, file: File, copied: dict[str, Lines]) -> None:
        self._remember(file, replace(self._note(file), copied=copied))

    def found(
        self, file: File, head: SessionHead, subagents: Iterable[File] = (), copied: Lines = ()
    ) -> Found:
        files = [file, *sorted(subagents, key=lambda each: each.path)]
        state = repr(([each.stamp for each in files], copied))
        return Found(
            file.path,
            head.session or plain_name(file.path).stem,
            head.folder,
            max(each.modified for each in files),
            hashlib.sha256(state.encode()).hexdigest()[:32],
            tuple(each.path for each in files[1:]),
            copied,
        )

    def _note(self, file: File) -> _Note:
        try:
            return msgspec.json.decode(self._known[str(file.path)], type=_Note)
        except (KeyError, msgspec.DecodeError):
            return _Note()

    def _remember(self, file: File, note: _Note) -> None:
        with suppress(UnicodeError):  # a name that is not text is looked at again next time
            self._known[str(file.path)] = msgspec.json.encode(note).decode()


def harness_home(variable: str, default: str) -> Path:
    """`~` is the user's profile folder on Windows, so one default serves every system."""
    return expanded(os.environ.get(variable) or default).absolute()


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []


def _file(path: Path, stat: os.stat_result) -> File:
    created = getattr(stat, "st_birthtime", stat.st_mtime)
    return File(path, f"{stat.st_size} {stat.st_mtime_ns}", stat.st_mtime, created)
