"""What a scan remembers of files and sessions, which need not be stored.

A note holds keyed digests. They tell whether something known was noted, but cannot be read.
"""

import hmac
import os
from collections.abc import Iterable, Iterator

from msgspec import DecodeError, Struct, msgpack

DIGEST_BYTES = 12

Row = tuple[bytes, bytes]


class Note(Struct, frozen=True, array_like=True):
    digests: frozenset[bytes] = frozenset()
    lines: tuple[tuple[int, int], ...] = ()  # where a fork's copy begins and ends


class Notes:
    """A note for each subject, such as a path. The subjects cannot be listed either."""

    def __init__(self, secret: bytes | None = None, rows: Iterable[Row] = ()) -> None:
        self._secret, self._rows = secret or os.urandom(32), dict(rows)
        self._new: dict[str, tuple[list[str], tuple[tuple[int, int], ...]]] = {}

    def digest(self, text: str) -> bytes:
        data = text.encode(errors="surrogatepass")
        return hmac.digest(self._secret, data, "sha256")[:DIGEST_BYTES]

    def get(self, subject: str) -> Note | None:
        try:
            return msgpack.decode(self._rows[self.digest(subject)], type=Note)
        except (KeyError, DecodeError):
            return None

    def put(
        self, subject: str, facts: Iterable[str], lines: tuple[tuple[int, int], ...] = ()
    ) -> None:
        facts = list(facts)
        if (note := Note(frozenset(map(self.digest, facts)), lines)) != self.get(subject):
            self._rows[self.digest(subject)] = msgpack.encode(note)
            self._new[subject] = facts, lines

    @property
    def has_changed(self) -> bool:
        return bool(self._new)

    def changes(self, secret: bytes | None) -> Iterator[Row]:
        """The rows to write. A store that is made only now has another secret."""
        keyed = Notes(secret)
        for subject, (facts, lines) in self._new.items():
            keyed.put(subject, facts, lines)
        yield from keyed._rows.items()
