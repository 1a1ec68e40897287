"""Tokens of known providers, found by Kingfisher. Only its offline scanner is ever used."""

import logging
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from kingfisher_sdk import Rules, Scanner
from platformdirs import user_cache_path

from .rules import compile_pattern
from .spans import Span

# Many of its rules want a space or a quote after the token.
_BLANK_PUNCTUATION = bytes.maketrans(b".,()[]{}<>&", b" " * 11)
# Its rules take half a second to load, and find nothing in words, paths and small numbers.
_COULD_HOLD_A_TOKEN = compile_pattern(
    r"\d[A-Za-z][A-Za-z0-9]{4}|[A-Za-z0-9]{4}[A-Za-z]\d|\d[A-Za-z]+\d|\d{9}|[A-Za-z]{16}"
    r"|[a-z][A-Z][a-z]?[A-Z]|[A-Z]{2}[a-z]{1,2}[A-Z]|:\S*@"
)


_loading = threading.Lock()


def scanner() -> Scanner:
    with _loading:
        return _load()


@cache
def _load() -> Scanner:
    if not is_compiled():
        logging.getLogger(__name__).info("Compiling the rules for secrets, once: about 6 s.")
    # Kingfisher replaces its cache file atomically, and compiles afresh if it cannot use it.
    # With no policy, it does not obey "ignore" comments in the text.
    return Scanner(Rules(cache_dir=_cache_folder()), base64=False)


def is_compiled() -> bool:
    return any(_cache_folder().glob("*.vscdb"))


def compile_in_background() -> None:
    """An import's first pass does not need the rules, so the two can overlap."""
    if not is_compiled():
        threading.Thread(target=scanner, daemon=True).start()


def _cache_folder() -> Path:
    return user_cache_path("rundebug") / "rules"


def find(data: bytes) -> Iterator[Span]:
    if not _COULD_HOLD_A_TOKEN.search(data):
        return
    for view in {data: None, data.translate(_BLANK_PUNCTUATION): None}:
        for finding in scanner().scan(view):
            if finding.visible:
                place = finding.location
                yield Span(place["start_offset"], place["end_offset"], "token")
