"""A model's reply is untrusted: the JSON in it, and its text made safe to keep."""

import json
from collections.abc import Iterator
from itertools import islice

from ..model import Excerpt, JsonObject, Redacted
from ..redact import Redactor
from .digest import flat

LARGEST_REPLY = 2**20  # bytes
LONGEST_NAME = 60
_LONGEST_TEXT = 500
_OPENINGS = 200  # each one that is tried may read to the end of the text


def objects_in(text: str) -> Iterator[tuple[JsonObject, int]]:
    """The JSON objects in a reply, each with where it starts. Models put prose around them."""
    decoder, end = json.JSONDecoder(strict=False), 0
    openings = (at for at, letter in enumerate(text) if letter == "{" and at >= end)
    for start in islice(openings, _OPENINGS):
        try:
            found, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        yield found, start


def answer_in(text: str, key: str) -> JsonObject | None:
    """The last object with a list under `key`: a model that thinks aloud writes drafts first."""
    answers = [found for found, _ in objects_in(text) if isinstance(found.get(key), list)]
    return answers[-1] if answers else None


def safe(text: str, redactor: Redactor, length: int = _LONGEST_TEXT) -> Redacted:
    """One redacted line of at most `length` characters."""
    return redactor.excerpt(Excerpt(flat(redactor.raw_text(text))), length)
