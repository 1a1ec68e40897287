"""Tokens of known providers, found by Kingfisher. Only its offline scanner is ever used.

Its rules take 6 s to compile and 0.5 s to load. It sees every text all the same, because any
quicker test for what it could match would let some token through.
"""

import logging
import re
import threading
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from .spans import Span

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# Many of its rules want a space or a quote after the token.
_BLANK_PUNCTUATION = bytes.maketrans(b".,()[]{}<>&", b" " * 11)
_URL_PASSWORD = re.compile(rb"[\w:+.-]+://[^\s:/]*:(\S+)@")

_loading = threading.Lock()


def scanner() -> "Scanner":
    with _loading:
        return _load()


@cache
def _load() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    if not is_compiled():
        logging.getLogger(__name__).info("Compiling the rules for secrets, once: about 6 s.")
    # Kingfisher replaces its cache file atomically, and compiles afresh if it cannot use it.
    rules = Rules(cache_dir=_cache_folder())
    # With no policy, it does not obey "ignore" comments in the text.
    return Scanner(rules, base64=False)


def is_compiled() -> bool:
    return any(_cache_folder().glob("*.vscdb"))


def compile_in_background() -> None:
    """An import's first pass does not need the rules, so the two can overlap."""
    if not is_compiled():
        threading.Thread(target=scanner, daemon=True).start()


def _cache_folder() -> Path:
    return user_cache_path("rundebug") / "rules" / version("kingfisher-secret-scanner")


def find(data: bytes) -> Iterator[Span]:
    for view in {data: None, data.translate(_BLANK_PUNCTUATION): None}:
        for finding in scanner().scan(view):
            if finding.visible:
                place = finding.location
                start, end = place["start_offset"], place["end_offset"]
                # Of a connection string it reports the whole, but the host is evidence.
                in_url = _URL_PASSWORD.match(data, start, end)
                yield Span(*(in_url.span(1) if in_url else (start, end)), "token")
