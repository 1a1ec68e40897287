"""What a run has shown of a value: that it is a secret, or a commit, an id or a file's name."""

import re
from enum import IntEnum

from .entropy import follows_id_label
from .literals import Literals
from .rules import compile_pattern, matches
from .spans import Span

_MOST_BYTES = 4 << 20
_IN_A_WORD = re.compile(rb"(?<=[A-Za-z0-9])[A-Za-z0-9]|(?<=\d\.)\d|(?<=\d)\.\d")
_WRITTEN_BREAKS = (b"\\n", b"\\t")


class KnownSecrets:
    def __init__(self) -> None:
        self._kinds: dict[bytes, str] = {}
        self._words: set[bytes] = set()
        self._size = 0
        self._matcher: Literals | None = None

    def __len__(self) -> int:
        return len(self._kinds)

    @property
    def is_full(self) -> bool:
        return self._size >= _MOST_BYTES

    def add(self, value: bytes, kind: str, is_word: bool = False) -> None:
        """A word or a short number is hidden only where it is no part of a longer one."""
        if value and value not in self._kinds and not self.is_full:
            self._kinds[value] = kind
            self._size += len(value)
            self._matcher = None
            if is_word:
                self._words.add(value)

    def find(self, data: bytes) -> list[Span]:
        if not self._kinds:
            return []
        if self._matcher is None:
            self._matcher = Literals(self._kinds)
        return [
            Span(start, end, self._kinds[data[start:end]])
            for start, end in self._matcher.find(data)
            if data[start:end] not in self._words or _stands_alone(data, start, end)
        ]


def _stands_alone(data: bytes, start: int, end: int) -> bool:
    starts = data.endswith(_WRITTEN_BREAKS, 0, start) or not _IN_A_WORD.match(data, start)
    return starts and not _IN_A_WORD.match(data, end)


_HEX = compile_pattern(r"\b[0-9a-fA-F]{8}[0-9a-fA-F-]{8,}\b")
_GIT = re.compile(r"\bgit ")
_COMMIT = compile_pattern(r"(?m)(?:^[*| +-]*|\bcommit |\bgit [a-z-]+(?: -\S+)* )([0-9a-f]{7,40})\b")
_SHORT_COMMIT = 7
_PATH = re.compile(r"(?:[A-Za-z]:)?[/\\][^\n]{1,300}")
_HOME = re.compile(r".*?[/\\](?:home|Users)[/\\]([^/\\]+)")


class Certainty(IntEnum):
    """How surely a value is a secret, or how surely it is none."""

    NONE = 0
    SOME = 1  # it has a key's shape; or a tool was the first to show it
    LIKELY = 2  # its sentence speaks of a secret; or a tool calls it an id
    SURE = 3  # it is given as a secret; or it is a commit


class Harmless:
    def __init__(self) -> None:
        self._ids: dict[bytes, Certainty] = {}
        self._commits: set[bytes] = set()
        self._folder = ""
        self._paths: set[str] = set()
        self._names: set[str] | None = None

    def note_said(self, value: bytes) -> None:
        """A tool that shows this later only repeats it."""
        self._ids.setdefault(value, Certainty.NONE)

    def note_id(self, value: bytes, certainty: Certainty) -> None:
        """What the first message to hold a value calls it."""
        self._ids.setdefault(value, certainty)

    def note_call(self, arguments: str, data: bytes) -> None:
        """`data` is an argument of the call, or its result."""
        for match in matches(_HEX, data):
            start = match.start()
            if follows_id_label(data, start):
                self._ids[match[0]] = Certainty.LIKELY
            elif not self._ids.setdefault(match[0], Certainty.SOME) and data[start - 1] in b"/\\":
                self._ids[match[0]] = Certainty.SOME
        if _GIT.search(arguments):
            self._commits.update(match[1][:_SHORT_COMMIT] for match in matches(_COMMIT, data))

    def note_path(self, text: str) -> None:
        if _PATH.fullmatch(text):
            self._paths.add(text)
            self._names = None

    def note_folder(self, folder: str) -> None:
        self._folder, self._names = folder, None

    def as_id(self, value: bytes) -> Certainty:
        if len(value) <= 40 and value[:_SHORT_COMMIT] in self._commits:
            return Certainty.SURE
        return self._ids.get(value, Certainty.NONE)

    def is_name(self, word: bytes) -> bool:
        """Whether the project, or a file or folder in it, has this name."""
        if self._names is None:
            self._names = _names(self._folder, self._paths)
        return word.decode(errors="replace").lower() in self._names


def _names(folder: str, paths: set[str]) -> set[str]:
    """The account that the run works in counts only if the project has just that name."""
    home = _HOME.match(folder)
    own = folder[home.end() :] if home else folder
    inside = (path.removeprefix(folder) for path in paths if folder and path.startswith(folder))
    names = {name for path in (own, *inside) for name in re.split(r"[/\\._ -]", path.lower())}
    return names - {home[1].lower() if home else ""} | {re.split(r"[/\\]", own.lower())[-1]}
