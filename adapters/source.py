"""A trace that the user selected: bytes that read the same on every pass."""

import hashlib
import io
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, cast

from ..core.errors import InputError
from ..core.model import Gap, Json
from . import limits
from .records import CHUNK, Reader, repair_truncated
from .shared.values import NO_RECORD, Record, decoded
from .unread import fields_in

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

READ_BYTES = 1 << 18  # the default of 8 kB makes a call into Python for every few lines
LINES_NAMED = 5

Lines = tuple[tuple[int, int], ...]  # the first and last line of each span

ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
MAGIC_BYTES = 10


class Source:
    """What an adapter reads. `records()` may be called any number of times."""

    def __init__(
        self,
        origin: Path | bytes,
        *,
        subagents: bool = False,
        part: str | None = None,
        subagent_files: Sequence[Path] = (),
        copied: Lines = (),
        own_turns: bool = False,
        earlier_files: Sequence[Path] | None = None,
    ) -> None:
        self.path = origin if isinstance(origin, Path) else None  # None for standard input
        self.subagents = subagents  # the user asked for the run's subagent files too
        # They hold the turns that this session goes on from. A search or the adapter finds them.
        self.earlier_files = earlier_files
        # Only a search knows these two, so they are empty for a file that is imported by itself.
        self.subagent_files = subagent_files
        self.copied = copied  # what another session counts
        self.own_turns = own_turns  # its parent is read too, so a fork leaves the copy of it out
        self.on_progress: Callable[[int], None] | None = None  # given each count of bytes read
        self.size = 0
        self.cut_off = False
        self._origin, self._part = origin, part
        self._codec = codec_of(origin)
        self._parts: dict[Path, Source] = {}
        self._subagents_read = 0
        self._skipped: list[int] = []
        self._depth_checked = False
        self._digest = self._survey()

    def records(self) -> Iterator[Record]:
        for record in self._read():
            if not self._depth_checked and limits.nests_too_deep(record.value):
                raise limits.too_deep(record.line)
            yield record
        self._depth_checked = True

    def text(self) -> io.TextIOWrapper:
        first = _FirstBytes(open_bytes(self._origin, self._codec), self.size, self.on_progress)
        return _decoded(io.BufferedReader(first, READ_BYTES))

    def first(self, wanted: Callable[[Record], object] | None = None) -> Record:
        return first_record(filter(wanted, self.records()))

    def part(self, path: Path, within: Sequence[Path] = (), name: str = "") -> "Source | None":
        """A subagent's file, if the user asked for those and it lies in the trace's own folder.

        `within` are other folders that the harness's layout allows. Never take them from a trace.
        `name` is for a file that is no subagent's, such as the session's settings.
        """
        if not (self.subagents and self.path):
            return None
        try:
            folder = self.path.resolve().parent
            real = (folder / path).resolve()
            inside = any(real.is_relative_to(each) for each in (folder, *within))
            if real == self.path.resolve() or not (inside and real.is_file()):
                return None
            if real not in self._parts:
                self._subagents_read += not name
                self._parts[real] = Source(real, part=name or f"subagent-{self._subagents_read}")
        except (InputError, OSError, RuntimeError, ValueError):
            return None
        return self._parts[real]

    def sidecar(self, file_name: str, name: str) -> Record:
        """The object in a file beside the trace. It is empty wherever `part` gives None."""
        with suppress(InputError, OSError):
            if part := self.part(Path(file_name), name=name):
                return part.first()
        return NO_RECORD

    def raw_values(self) -> Iterator[Json]:
        """Every record, and what is left of each damaged line, here and in the parts read."""
        again = copy(self)  # reading that changes nothing here
        again.on_progress = None
        with suppress(InputError):  # a format need not be JSON
            yield from (record.value for record in again._read())
        if again._skipped or self.cut_off:
            with again.text() as stream:
                lines = islice(stream, 0 if self.cut_off else again._skipped[0] - 1, None)
                yield from (
                    fields_in(line) for line in lines if not isinstance(decoded(line), dict)
                )
        for part in self._parts.values():
            yield from part.raw_values()

    def digest(self) -> str:
        """Of all the bytes read so far, parts included. It is private to the store."""
        return " ".join([self._digest, *(part.digest() for part in self._parts.values())])

    def gaps(self) -> list[Gap]:
        """What a complete pass over the records had to leave out."""
        gaps = [gap for part in self._parts.values() for gap in part.gaps()]
        where = f" of {self._part}" if self._part else ""
        if self._skipped:
            lines = ", ".join(map(str, self._skipped[:LINES_NAMED]))
            if more := len(self._skipped[LINES_NAMED:]):
                lines += f" and {more} more"
            noun = "line" if len(self._skipped) == 1 else "lines"
            said = f"Text that is not a whole JSON record was skipped at {noun} {lines}{where}."
            gaps.append(Gap("skipped_lines", said, "Look there in the file, or export it again."))
        if self.cut_off:
            said = f"The file{where} is cut off, so the run may go on beyond it."
            gaps.append(Gap("cut_off", said, "Import it again once it is completely written."))
        return gaps

    def _read(self) -> Iterator[Record]:
        found = False
        with self.text() as stream:
            reader = Reader(stream, self._part)
            for record in reader:
                found = True
                yield record
        self._skipped = reader.skipped
        self.cut_off |= reader.cut_off
        if reader.cut_off and not found and self.size <= limits.RECORD_BYTES:
            with self.text() as stream:
                whole = repair_truncated(stream.read()).encode(errors="surrogateescape")
            if whole:
                reader = Reader(_decoded(io.BytesIO(whole)), self._part)
                yield from reader
                self._skipped = reader.skipped

    def _survey(self) -> str:
        """Check the limits and fix the size, since the file may still be growing."""
        on_disk = len(self._origin) if isinstance(self._origin, bytes) else _size(self._origin)
        digest, held = hashlib.sha256(), []
        # Each pass would decompress it again. Parts are not held, since a run can have hundreds.
        room = limits.SMALL_BYTES if self._codec and not self._part else -1
        for chunk in limits.checked(self._chunks(), on_disk):
            digest.update(chunk)
            self.size += len(chunk)
            if self.size <= room:
                held.append(chunk)
        if self.size <= room:
            self._origin, self._codec = b"".join(held), None
        cut, own = " cut" if self.cut_off else "", " own" if self.own_turns else ""
        return digest.hexdigest() + cut + "".join(map(str, self.copied)) + own

    def _chunks(self) -> Iterator[bytes]:
        try:
            with damage_named(self._codec), open_bytes(self._origin, self._codec) as stream:
                while chunk := stream.read1(CHUNK):
                    yield chunk
        except EOFError:
            self.cut_off = True


def first_records(path: Path) -> Iterator[Record]:
    """A file's records for a reader that stops early. A `Source` would read all of it first."""
    codec, found = codec_of(path), False
    first = _FirstBytes(open_bytes(path, codec), limits.SMALL_BYTES, None)
    with damage_named(codec), _decoded(io.BufferedReader(first)) as stream:
        reader = Reader(stream)
        try:
            for record in reader:
                found = True
                yield record
        except EOFError:
            raise InputError("it is cut off") from None
    if reader.skipped and not found:
        raise InputError("it does not begin with a record")


def first_record(records: Iterable[Record]) -> Record:
    """It is empty if there is none."""
    return next(iter(records), NO_RECORD)


def header_in(path: Path) -> Record:
    """A file's first record, which is empty if the file cannot be read."""
    with suppress(InputError, OSError):
        return first_record(first_records(path))
    return NO_RECORD


def piped(stream: BinaryIO) -> bytes:
    """All of a pipe, in memory: raw text never goes to a temporary file."""
    data = stream.read(limits.PIPED_BYTES + 1)
    if len(data) > limits.PIPED_BYTES:
        most = limits.PIPED_BYTES // limits.MB
        raise InputError(f"it is larger than the limit of {most} MB for a pipe: give it as a file")
    return data


def _decoded(stream: BinaryIO) -> io.TextIOWrapper:
    return io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", "\n")


def _size(path: Path) -> int:
    if (size := path.stat().st_size) > limits.FILE_BYTES:
        raise limits.file_too_large()
    return size


class _FirstBytes(io.RawIOBase):
    """The first `size` bytes of a stream."""

    def __init__(
        self, stream: io.BufferedIOBase, size: int, report: Callable[[int], None] | None
    ) -> None:
        self._stream, self._left, self._report = stream, size, report

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        count = self._stream.readinto1(memoryview(buffer)[: self._left]) if self._left else 0
        self._left -= count
        if self._report:
            self._report(count)
        return count

    def close(self) -> None:
        self._stream.close()
        super().close()


class Codec(NamedTuple):
    name: str
    suffix: str
    magic: bytes  # a pattern
    module: str


CODECS = (
    Codec("gzip", ".gz", rb"\x1f\x8b", "gzip"),
    Codec("zstd", ".zst", rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", ZSTD),
    Codec("xz", ".xz", rb"\xfd7zXZ\x00", "lzma"),
    Codec("bzip2", ".bz2", rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)", "bz2"),
)
SUFFIXES = tuple(codec.suffix for codec in CODECS)


def plain_name(path: Path) -> Path:
    """The path that a file had before it was compressed."""
    return path.with_suffix("") if path.suffix in SUFFIXES else path


def codec_of(origin: Path | bytes) -> Codec | None:
    with open_bytes(origin, None) as stream:
        start = stream.read(MAGIC_BYTES)
    return next((codec for codec in CODECS if re.match(codec.magic, start)), None)


def open_bytes(origin: Path | bytes, codec: Codec | None) -> io.BufferedIOBase:
    """The uncompressed content, as a stream. It raises EOFError where it is cut off."""
    if codec is None:
        return io.BytesIO(origin) if isinstance(origin, bytes) else origin.open("rb")
    try:
        library = import_module(codec.module)
    except ImportError:
        raise InputError(f"this Python cannot read {codec.name}: decompress it first") from None
    file = io.BytesIO(origin) if isinstance(origin, bytes) else origin
    return cast(io.BufferedIOBase, library.open(file, "rb"))


@contextmanager
def damage_named(codec: Codec | None) -> Iterator[None]:
    """Each library has errors of its own for bad data. Only the system's have an `errno`."""
    try:
        yield
    except (EOFError, InputError, MemoryError):
        raise
    except Exception as error:
        if codec is None or getattr(error, "errno", None):
            raise
        raise InputError(f"its {codec.name} data is damaged") from None
