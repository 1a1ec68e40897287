"""Tokens of known providers, found by Kingfisher. Only its offline scanner is ever used.

Its rules take 6 s to compile and 0.4 s to load, and few texts match any of them. So their patterns
are cached too, and the scanner sees only a text that one of those matches.
"""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import re2
from platformdirs import user_cache_path

from ..errors import RundebugError
from ..filesystem import write_private
from ..patterns import loosened
from .rules import compile_pattern, set_of
from .spans import Span

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# Many of its rules want a space or a quote after the token.
_BLANK_PUNCTUATION = bytes.maketrans(b".,()[]{}<>&", b" " * 11)
# Its rules find nothing in words, paths and small numbers.
_COULD_HOLD_A_TOKEN = compile_pattern(
    r"\d[A-Za-z][A-Za-z0-9]{4}|[A-Za-z0-9]{4}[A-Za-z]\d|\d[A-Za-z]+\d|\d{9}|[A-Za-z]{16}"
    r"|[a-z][A-Z][a-z]?[A-Z]|[A-Z]{2}[a-z]{1,2}[A-Z]|:\S*@"
)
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
    rules = Rules(cache_dir=_patterns_file().parent)
    if not _cached_patterns():
        found = (rules.detail(each["id"]) for each in rules.metadata() if each["visible"])
        patterns = msgspec.json.encode([each["detection_regex"] for each in found])
        with suppress(OSError, RundebugError):
            write_private(_patterns_file(), patterns.decode())
    # With no policy, it does not obey "ignore" comments in the text.
    return Scanner(rules, base64=False)


def is_compiled() -> bool:
    return _patterns_file().exists()


def compile_in_background() -> None:
    """An import's first pass does not need the rules, so the two can overlap."""
    if not is_compiled():
        threading.Thread(target=scanner, daemon=True).start()


def _patterns_file() -> Path:
    return user_cache_path("rundebug") / "rules" / f"{_version()}.json"


@cache
def _version() -> str:
    return version("kingfisher-secret-scanner")


def _cached_patterns() -> list[str]:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(_patterns_file().read_bytes(), type=list[str])
    return []


@cache
def _any_rule() -> Any:
    """A set that matches wherever a rule does. None where that cannot be had."""
    # RE2 lacks the flag for spaces and comments, which changes nothing in a pattern without any.
    plain = (p if {*p} & {*" \t\n#"} else p.removeprefix("(?x)") for p in _cached_patterns())
    with suppress(re2.error):
        if patterns := list(map(loosened, plain)):
            return set_of(patterns, as_bytes=True)
    return None


def _may_match(data: bytes) -> bool:
    if (patterns := _any_rule()) is None:
        return True
    matched = patterns.Match(data.replace(b"\v", b"\f"))  # RE2's `\s` lacks the vertical tab
    return len(matched or ()) != 1  # one pattern of a set always matches


def find(data: bytes) -> Iterator[Span]:
    if not _COULD_HOLD_A_TOKEN.search(data):
        return
    for view in {data: None, data.translate(_BLANK_PUNCTUATION): None}:
        for finding in scanner().scan(view) if _may_match(view) else ():
            if finding.visible:
                place = finding.location
                start, end = place["start_offset"], place["end_offset"]
                # Of a connection string it reports the whole, but the host is evidence.
                in_url = _URL_PASSWORD.match(data, start, end)
                yield Span(*(in_url.span(1) if in_url else (start, end)), "token")
