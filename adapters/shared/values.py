"""Records, and typed reads of untrusted JSON: a value of the wrong type counts as absent."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec import Struct

from ...core.model import Event, Json, Kind, Place, Result, Status

LARGEST = 2**53  # beyond this a count is damage, not data
YEAR_3000 = 32_503_680_000


def as_dict(value: Json) -> dict[str, Json]:
    return value if isinstance(value, dict) else {}


def as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []


def as_str(value: Json) -> str | None:
    return value if isinstance(value, str) else None


def as_int(value: Json) -> int | None:
    """Tools with one type of number, such as pandas and protobuf's Struct, write 7 as 7.0."""
    is_whole = type(value) is int or (type(value) is float and value.is_integer())
    return int(value) if is_whole and abs(value) < LARGEST else None


def as_float(value: Json) -> float | None:
    return float(value) if type(value) in (int, float) and abs(value) < LARGEST else None


def added(*counts: int | None) -> int | None:
    """The sum of the counts that are given. One below zero is damage, and leaves it unknown."""
    given = [count for count in counts if count is not None]
    return sum(given) if given and min(given) >= 0 else None


def as_text(value: Json) -> str:
    """A string as it is, nothing as "", and anything else as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def as_time(value: Json) -> float | None:
    """Epoch seconds, from those, milliseconds or ISO 8601. A time without a zone is UTC."""
    if isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            return None
        value = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    elif (as_float(value) or 0) >= YEAR_3000:
        value /= 1000
    seconds = as_float(value)
    return seconds if seconds is not None and 0 < seconds < YEAR_3000 else None


def dig(value: Json, *keys: str) -> Json:
    """The value under a path of keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def first_of(owner: Json, *keys: str) -> Json:
    """The value under the first of these keys that has one."""
    return next((found for key in keys if (found := dig(owner, key)) is not None), None)


def joined(texts: Iterable[str | None], separator: str = "\n") -> str:
    return separator.join(filter(None, texts))


def decoded(value: Json) -> Json:
    """What a string of JSON holds. Anything else is returned as it is."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def as_arguments(value: Json) -> dict[str, Json]:
    """A call's arguments as an object. Free text, and JSON that is broken, go under "input"."""
    found = decoded(value)
    if isinstance(found, dict):
        return found
    return {"input": value} if value else {}


class Record(Struct, frozen=True, gc=False):
    """A JSON object of a trace, with where it stands. Each `keys` is a path into it."""

    value: dict[str, Json]
    line: int
    pointer: str = ""  # "/3" for an element of an array
    part: str | None = None
    time: float | None = None  # for the events that are made of it, or of an object inside it

    def at(self, *keys: str | int) -> Place:
        """The place of the value under `keys`. Give only keys that the format fixes."""
        return Place(self.line, self._pointer_to(keys), self.part)

    def has(self, name: str, *others: str) -> bool:
        return name in self.value and (not others or all(map(self.value.__contains__, others)))

    def get(self, key: str, *keys: str) -> Json:
        return dig(self.value.get(key), *keys) if keys else self.value.get(key)

    def text(self, key: str, *keys: str) -> str:
        return as_text(dig(self.value.get(key), *keys) if keys else self.value.get(key))

    def string(self, key: str, *keys: str) -> str | None:
        value = dig(self.value.get(key), *keys) if keys else self.value.get(key)
        return value if isinstance(value, str) else None

    def integer(self, *keys: str) -> int | None:
        return as_int(dig(self.value, *keys))

    def number(self, *keys: str) -> float | None:
        return as_float(dig(self.value, *keys))

    def array(self, *keys: str) -> list[Json]:
        return as_list(dig(self.value, *keys))

    def child(self, *keys: str) -> "Record":
        value = as_dict(dig(self.value, *keys))
        return Record(value, self.line, self._pointer_to(keys), self.part, self.time)

    def children(self, *keys: str) -> "list[Record]":
        """The objects in a list. Anything else in it is passed over."""
        pointer = self._pointer_to(keys)
        return [
            Record(each, self.line, f"{pointer}/{index}", self.part, self.time)
            for index, each in enumerate(self.array(*keys))
            if isinstance(each, dict)
        ]

    def holding(self, value: Json, *keys: str | int) -> "Record":
        """A record of another value, which stands here or under `keys`."""
        return Record(as_dict(value), self.line, self._pointer_to(keys), self.part, self.time)

    def timed(self, *keys: str) -> "Record":
        """The same record, with the time that it has under `keys`."""
        time = as_time(dig(self.value, *keys))
        return Record(self.value, self.line, self.pointer, self.part, time)

    def event(self, kind: Kind, text: str = "", **fields: Json) -> Event:
        return Event(kind, self.at(), text, time=self.time, **fields)

    def result(self, text: str = "", status: Status | None = None, **fields: Json) -> Result:
        return Result(self.at(), text, status, time=self.time, **fields)

    def _pointer_to(self, keys: tuple[str | int, ...]) -> str:
        pointer = self.pointer
        for key in keys:
            pointer = f"{pointer}/{key}"
        return pointer


NO_RECORD = Record({}, 0)
