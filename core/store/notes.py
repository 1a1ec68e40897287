"""Notes on files, each of which can be found and read only with the file's whole path.

A note names a session and its folder. Stored like this, it gives away nothing of a run that was
deleted, of a project that was never imported, or of what the owner hides.
"""

import hmac
import os
from collections.abc import Iterator, Mapping
from hashlib import shake_256

_SALT = 16  # bytes


class FileNotes:
    """A note for each path. The paths themselves are not held, so they cannot be listed."""

    def __init__(self, stored: Mapping[bytes, bytes]) -> None:
        self._stored = stored
        self._changed: dict[bytes, bytes] = {}

    def __getitem__(self, path: str) -> str:
        key = _key(path)
        held = self._changed.get(key) or self._stored[key]
        salt, note = held[:_SALT], _masked(held[_SALT:], path, held[:_SALT])
        if salt != _salt(path, note):  # it is damaged
            raise KeyError(path)
        return note.decode()

    def __setitem__(self, path: str, text: str) -> None:
        note = text.encode()
        salt = _salt(path, note)
        self._changed[_key(path)] = salt + _masked(note, path, salt)

    def changes(self) -> Iterator[tuple[bytes, bytes]]:
        return (row for row in self._changed.items() if row[1] != self._stored.get(row[0]))


def _key(path: str) -> bytes:
    return _salt(path, b"")


def _salt(path: str, note: bytes) -> bytes:
    return hmac.digest(os.fsencode(path), note, "sha256")[:_SALT]


def _masked(data: bytes, path: str, salt: bytes) -> bytes:
    """Masking twice gives the data back."""
    mask = shake_256(salt + os.fsencode(path)).digest(len(data))
    return (int.from_bytes(data) ^ int.from_bytes(mask)).to_bytes(len(data))
