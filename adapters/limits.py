"""The limits on input, far above real use, and what is said past each."""

from collections.abc import Iterable, Iterator
from gc import get_referents

from ..core.errors import InputError
from ..core.model import Json

MB = 1_000_000
FILE_BYTES = 2_000 * MB
RECORD_BYTES = 256 * MB
PIPED_BYTES = 256 * MB  # a pipe is held in memory, because it is read twice
REPLAY_BYTES = 32 * MB  # Python's parser needs many times the size of its input
DEPTH = 200
EXPANSION = 200  # for compressed data, once it has given more than SMALL_BYTES
SMALL_BYTES = 32 * MB
# Time grows with the number of records, however little they hold.
USELESS_RECORDS = 50_000  # past these, one record in ten must be of use
SHORTEST_RECORD = 20  # characters. No format says anything in less
VALUES_PER_BYTE = 12  # of compressed data, once it has given more than FEW_VALUES
FEW_VALUES = 200_000


def file_too_large() -> InputError:
    return InputError(f"it is larger than the limit of {FILE_BYTES // MB // 1000} GB")


def record_too_large() -> InputError:
    return InputError(f"one record is larger than the limit of {RECORD_BYTES // MB} MB")


def too_deep(line: int) -> InputError:
    return InputError(f"the record at line {line} nests deeper than the limit of {DEPTH} levels")


def check_records(useless: int, others: int) -> None:
    if useless > max(USELESS_RECORDS, 10 * others):
        raise InputError("nearly all of its records are empty, broken or of an unknown type")


def checked(chunks: Iterable[bytes], size_on_disk: int) -> Iterator[bytes]:
    """Pass on a file's chunks, and refuse one that is past a limit before it is parsed."""
    size = record_start = values = 0
    for chunk in chunks:
        opening = chunk.rfind(b"\n{")
        opening = max(opening, chunk.rfind(b"\n[", max(0, opening)))
        record_start = size + opening if opening >= 0 else record_start
        size += len(chunk)
        if size > FILE_BYTES:
            raise file_too_large()
        if size - record_start > RECORD_BYTES:
            raise record_too_large()
        if size > max(SMALL_BYTES, size_on_disk * EXPANSION):
            raise InputError(f"its compressed data expands past the limit of {EXPANSION} times")
        if size > size_on_disk:
            values += chunk.count(b"{") + chunk.count(b",")
            if values > max(FEW_VALUES, size_on_disk * VALUES_PER_BYTE):
                raise InputError(
                    f"its compressed data holds more than {VALUES_PER_BYTE} values for each byte"
                )
        yield chunk


def nests_too_deep(value: Json) -> bool:
    level = [value]
    for _ in range(DEPTH):
        if not (level := get_referents(*level)):  # what they hold, without a loop in Python
            return False
    return any(isinstance(each, dict | list) for each in level)
