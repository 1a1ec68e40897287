"""Typed reads of untrusted JSON: a value of the wrong type counts as absent."""

import json
from datetime import UTC, datetime

from ...core.model import Json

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
    number = as_float(value)
    return int(number) if number is not None and number.is_integer() else None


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
    """Epoch seconds, from epoch seconds or ISO 8601. A time without a zone is taken as UTC."""
    if isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            return None
        value = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    seconds = as_float(value)
    return seconds if seconds is not None and 0 < seconds < YEAR_3000 else None


def as_time_ms(value: Json) -> float | None:
    """As `as_time`, and also from epoch milliseconds."""
    return as_time(value) or as_time((as_float(value) or 0) / 1000)


def dig(value: Json, *keys: str) -> Json:
    """The value under a path of keys, or None."""
    for key in keys:
        value = as_dict(value).get(key)
    return value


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
