"""What an adapter uses to find its harness's sessions, opening as little as it can."""

import hashlib
import os
import struct
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import cache, partial
from pathlib import Path
from time import time
from typing import NamedTuple

from msgspec import Struct

from ..core.errors import InputError
from ..core.filesystem import expanded
from ..core.normalize import private_key
from ..core.store.notes import Note, Notes
from .projects import Project, project_marks
from .shared.values import Record
from .source import Lines, Source, first_records, plain_name


class File(Struct, frozen=True):
    path: Path
    stamp: str  # changes when the file does
    modified: float


class SessionHead(Struct, frozen=True):
    """What the first records of a file say. It holds no text of the conversation."""

    session: str | None = None
    folder: str | None = None
    subagent: bool = False
    parent: str | None = None  # a subagent's parent session
    empty: bool = False  # the file holds no conversation
    began: float | None = None
    thread: str | None = None  # what subagents call it, where several sessions have that name
    # For a harness whose forks copy their parent's records without saying so:
    first_record: str | None = None  # its id
    first_time: float | None = None
    forked_from: str | None = None  # where they do say so
    continues: bool = False  # it begins in the middle of a conversation
    remote: str | None = None  # see `repository`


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
    own_turns: bool = True
    remote: str | None = None

    def source(self) -> Source:
        """The session with its subagents, less what another session already counts."""
        return Source(
            self.export() if self.export else self.path,
            subagents=True,
            subagent_files=self.subagent_files,
            copied=self.copied,
            own_turns=self.own_turns,
            earlier_files=self.earlier_files,
        )


class Fork(NamedTuple):
    original: str | None  # None once only the store has it
    lines: Lines  # those that are a copy


Parse = Callable[[Iterator[Record]], SessionHead]


class Search:
    def __init__(
        self, project: Project | None, notes: Notes, stored: Collection[str], format: str
    ) -> None:
        self.project = project  # None when every project is wanted
        self.unreadable: dict[Path, InputError | OSError] = {}
        self._notes, self._stored, self._format = notes, stored, format
        self._wanted = set(map(notes.digest, project.marks() if project else ()))
        self._marks_of = cache(project_marks)

    def wants(self, folder: str | None, remote: str | None = None) -> bool:
        return self.project is None or self.project.holds(folder, remote)

    def folders(self, folder: Path) -> list[Path]:
        """The folders in a folder, but for links."""
        return [Path(each) for each in self._entries(folder) if each.is_dir(follow_symlinks=False)]

    def project_folders(self, folder: Path) -> list[Path]:
        """Of folders that are named after working folders, those that may be the project's."""
        project = self.project
        return [each for each in self.folders(folder) if not project or project.may_hold(each.name)]

    def files(self, folder: Path, pattern: str, below: bool = False) -> Iterator[File]:
        """The files with such a name, compressed or not. Links are passed over."""
        for entry in self._entries(folder):
            path = Path(entry)
            with self._reading(path):
                if entry.is_file(follow_symlinks=False):
                    if fnmatchcase(plain_name(path).name, pattern):
                        yield _file(path, entry.stat())
                elif below and entry.is_dir(follow_symlinks=False):
                    yield from self.files(path, pattern, below)

    def head(self, file: File, parse: Parse) -> SessionHead:
        """What `parse` makes of a file's records.

        An unchanged file of another project is not opened again, and is given as `empty`.
        """
        noted = self._noted(file)
        if self._is_unwanted(noted):
            return SessionHead(empty=True)
        head = SessionHead()
        with self._reading(file.path):
            head = parse(first_records(file.path))
        if not noted and (head.folder or head.empty):
            marks = self._marks_of(head.folder, head.remote) if head.folder else []
            threads = (f"thread {each}" for each in (head.parent, head.thread) if each)
            self._notes.put(str(file.path), [file.stamp, *marks, *threads])
        return head

    def sessions(
        self, files: Iterable[File], parse: Parse
    ) -> Iterator[tuple[File, SessionHead, list[File]]]:
        """Each session among the files, with those of its subagents and of theirs."""
        heads = self._heads(list(files), parse)
        children = _children(heads)
        for file, head in heads.items():
            if not (head.subagent or head.empty):
                tree = [file]
                for member in tree:
                    tree += children.pop(member, [])
                yield file, head, tree[1:]

    def found_among(self, files: Iterable[File], parse: Parse) -> Iterator[Found]:
        return (self.found(*session) for session in self.sessions(files, parse))

    def is_stored(self, session: str) -> bool:
        return self._identity(session) in self._stored

    def is_settled(self, session: str) -> bool:
        """Whether it has been decided if the session begins with a copy of another."""
        return self._notes.get(self._identity(session)) is not None

    def settle(self, session: str, original: str | None = None, copied: Lines = ()) -> None:
        originals = [self._identity(original)] if original else []
        self._notes.put(self._identity(session), originals, copied)

    def forks(self, sessions: Collection[str]) -> dict[str, Fork]:
        """Those of these sessions whose original is among them too, or is stored."""
        originals: dict[bytes, str | None] = dict.fromkeys(map(self._notes.digest, self._stored))
        originals |= {self._notes.digest(self._identity(each)): each for each in sessions}
        return {
            session: Fork(originals[digest], note.lines)
            for session in sessions
            if (note := self._notes.get(self._identity(session)))
            for digest in note.digests
            if digest in originals
        }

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
            remote=head.remote,
        )

    def _entries(self, folder: Path) -> list[os.DirEntry[str]]:
        with self._reading(folder), os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
        return []

    @contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, NotADirectoryError):  # the harness may remove it meanwhile
            pass
        except (InputError, OSError) as error:
            self.unreadable[path] = error

    def _identity(self, session: str) -> str:
        return private_key(self._format, session)

    def _noted(self, file: File) -> frozenset[bytes]:
        """What an earlier search noted of the file, if it has not changed since."""
        digests = (self._notes.get(str(file.path)) or Note()).digests
        return digests if self._notes.digest(file.stamp) in digests else frozenset()

    def _is_unwanted(self, noted: frozenset[bytes]) -> bool:
        return bool(self.project and noted) and self._wanted.isdisjoint(noted)

    def _heads(self, files: list[File], parse: Parse) -> dict[File, SessionHead]:
        """A subagent can work in another project, so each head may call for further files."""
        heads: dict[File, SessionHead] = {}
        while new := [
            each for each in files if not (each in heads or self._is_unwanted(self._noted(each)))
        ]:
            for file in new:
                head = heads[file] = self.head(file, parse)
                if head.subagent or self.wants(head.folder, head.remote):
                    self._wanted.add(self._notes.digest(f"thread {head.thread or head.session}"))
        return heads


def harness_home(variable: str, default: str) -> Path:
    """`~` is the user's profile folder on Windows, so one default serves every system."""
    return expanded(os.environ.get(variable) or default).absolute()


def unreadable(path: Path, folder: str | None, error: InputError | OSError) -> Found:
    """It stands for the sessions that a path may hold, as the newest, and fails to import."""
    return Found(path, str(path), folder, time(), str(error), export=partial(_fail, error))


def _fail(error: Exception) -> bytes:
    raise error


def _file(path: Path, stat: os.stat_result) -> File:
    return File(path, f"{stat.st_size} {stat.st_mtime_ns}", stat.st_mtime)


def _children(heads: dict[File, SessionHead]) -> dict[File, list[File]]:
    """Where a thread has several files, a subagent belongs to the last that began before it."""
    by_thread: dict[str | None, list[File]] = defaultdict(list)
    for file in sorted(heads, key=lambda each: (heads[each].began or 0, each.modified)):
        by_thread[heads[file].thread or heads[file].session].append(file)
    children: dict[File, list[File]] = defaultdict(list)
    for file, head in heads.items():
        if head.parent and (files := by_thread[head.parent]):
            before = [each for each in files if (heads[each].began or 0) <= (head.began or 0)]
            children[(before or files)[-1]].append(file)
    return children


def creation_time(path: Path) -> float | None:
    """None where the system does not tell. On Linux, `os.stat` leaves it out."""
    with suppress(AttributeError, OSError):
        if sys.platform != "linux":
            return path.stat().st_birthtime
        import ctypes

        # See statx(2). The time stays 0 if the call fails, or the file system has none.
        answer, at_cwd, statx_btime, offset = ctypes.create_string_buffer(256), -100, 0x800, 80
        ctypes.CDLL(None).statx(at_cwd, os.fsencode(path), 0, statx_btime, answer)
        seconds, nanoseconds = struct.unpack_from("qI", answer, offset)
        return float(seconds + nanoseconds / 1e9) or None
    return None
