"""Compressed files, known by their first bytes. Each library is loaded when a file needs it."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, cast

from ..core.errors import InputError

ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
MAGIC_BYTES = 10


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
