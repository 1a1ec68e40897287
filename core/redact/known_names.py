"""Names that a run has shown to be private, to be hidden wherever they stand as a word."""

import re
from functools import lru_cache
from typing import Any

import re2

from .ordinary_words import ORDINARY_WORDS
from .rules import compile_pattern, matches
from .spans import Span

_PART = re.compile(rb"[A-Za-z\x80-\xff]+|\d+")
_STAND_INS = re.compile(
    rb"\d+|.|(?:my|your|some|the)?(?:user|host|org|owner|repo|name|server)*|foo|ba[rz]|test(?:er|ing)?"
    rb"|example|dev|app|root|admin|origin|upstream|build|work(?:space)?|project|localhost|github"
    rb"|git|docker|worktree|postgre|container|with|without"
)
# A capital starts a new word, and so does the letter after an escape such as `\n` or `%2F`.
_INSIDE_A_WORD = re.compile(
    rb"(?<!\\[nt])(?<!%[0-9A-F]{2})(?:(?<=[A-Za-z])[a-z]|(?<=[A-Z])[A-Z](?![a-z])|(?<=\d)\d)"
)


def is_ordinary(name: bytes) -> bool:
    """Whether it is made only of words that any project has, such as `test-user` or `db1`."""
    return all(
        _STAND_INS.fullmatch(form) or form in ORDINARY_WORDS
        for part in _PART.findall(name.lower())
        for form in [part if part in ORDINARY_WORDS else part.removesuffix(b"s") or part]
    )


def find_names(names: frozenset[bytes], data: bytes, kind: str) -> list[Span]:
    """In any case. The words of a name may also be joined by `.`, `_`, `-` or nothing."""
    found = matches(_pattern(names), data) if names else ()
    return [
        Span(match.start(), match.end(), kind)
        for match in found
        if not any(_INSIDE_A_WORD.match(data, at) for at in (match.start(), match.end()))
    ]


@lru_cache(maxsize=8)
def _pattern(names: frozenset[bytes]) -> Any:
    longest_first = sorted(names, key=lambda name: (-len(name), name))
    spelled = (re2.escape(name.decode(errors="ignore")) for name in longest_first)
    return compile_pattern("(?i)" + "|".join(each.replace("\\ ", "[ ._-]?") for each in spelled))
