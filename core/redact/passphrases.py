"""A password made of words, told from the words of the sentence around it by where it stands."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from .labels import label_of
from .ordinary_words import is_ordinary
from .phrases import UNSPACED, Meaning, Phrase, means
from .shapes import is_numbered_thing, is_placeholder

_QUOTED = r""""[^"]+"|`[^`]+`|(?<!\w)'[^']+'(?!\w)|[“„«「][^“”»」]+[“”»」]|\*\*[^*]+\*\*"""
_WORD = rf"[^\W{UNSPACED}]+(?:[-.!@#$%&+][^\W{UNSPACED}]+|['\u2019](?!s\b)\w+|(?<=it)'s)*"
_TOKEN = re.compile(rf"{_QUOTED}|{_WORD}|'s|입니다|이[야에]|です|改成|->|\S")
_SIGNS = frozenset({":", "=", "\uff1a", "—", "\u2013", "-", "->", "→"})
_NAME = re.compile(r".*[/\\(]|[\w.-]+\.[a-z]{1,4}\Z|[A-Z_\d]+\Z|-|[a-z]+(?:[A-Z][a-z]+)+\Z")
_LONGEST = 24  # words, as in a wallet's seed
_SHORTEST = 6  # characters


class Place(NamedTuple):
    """Where in a sentence's tokens a password may stand."""

    start: int
    fewest: int  # words. The less sure the place, the more it takes


def passphrases_in(
    sentence: str, phrases: list[Phrase], is_awaited: bool, is_answer: bool
) -> Iterator[str]:
    """`is_awaited` if an earlier sentence spoke of a password, and `is_answer` if it asked."""
    tokens = list(_TOKEN.finditer(sentence))
    words = [token[0] for token in tokens]
    changes = any(phrase.meaning is Meaning.CHANGES for phrase in phrases)
    ends = {end for _, end, meaning in phrases if meaning is Meaning.PASSWORD}
    labels = (at for at, token in enumerate(tokens) if _ends_a_label(token, ends))
    places = [place for label in labels for place in _around(words, label, changes)]
    for start, fewest in [*places, _at_the_start(words, is_answer)] if is_awaited else places:
        if _is_quoted(first := _word(words, start)):
            if _is_quoted_password(text := first[1:-1].strip("*` "), fewest):
                yield text
        elif size := _size_of_password(words, start, fewest):
            yield sentence[tokens[start].start() : tokens[start + size - 1].end()]


def _ends_a_label(token: re.Match[str], ends: set[int]) -> bool:
    """A label within a longer name, such as `hash_password()`, is only spoken of."""
    return token.start() + len(token[0].rstrip("*`")) in ends


def _word(words: list[str], at: int) -> str:
    return words[at] if 0 <= at < len(words) else ""


def _is_link(word: str) -> bool:
    return word in _SIGNS or means(word, Meaning.IS)


def _is_quoted(word: str) -> bool:
    return len(word) > 2 and not word[0].isalnum()


def _is_cyrillic(word: str) -> bool:
    return "\u0400" <= word[:1] <= "\u04ff"


def _is_content(word: str) -> bool:
    is_word = bool(re.match(rf"[^\W{UNSPACED}]", word))
    return is_word and not means(word, Meaning.GRAMMAR) and not means(word, Meaning.IS)


def _around(words: list[str], label: int, changes: bool) -> Iterator[Place]:
    is_subject = not _is_content(_word(words, label + 1))  # as it is not in "password form"
    if not any(map(is_ordinary, words[label + 1 : label + 5])):
        yield Place(label + 1, 4)
    for at in range(label + 1, len(words)):
        if _is_link(words[at]) or (changes and means(words[at], Meaning.TO)):
            start = at + 2 if means(_word(words, at + 1), Meaning.NOW) else at + 1
            yield Place(start, 1 if is_subject else 4)
    for at in range(max(1, label - 4), label) if is_subject else ():
        if (is_as := means(words[at], Meaning.AS)) or _is_link(words[at]):
            size = len(list(takewhile(_is_content, reversed(words[:at]))))
            yield Place(at - max(size, 1), 1 if is_as else 3)


def _at_the_start(words: list[str], is_answer: bool) -> Place:
    first = next((at for at, word in enumerate(words) if _is_content(word) or _is_quoted(word)), 0)
    if not is_answer:
        return Place(first, 4)
    return Place(first, 1 if first == 0 or _is_link(words[first - 1]) else 3)


def _is_quoted_password(text: str, fewest: int) -> bool:
    parts = re.split("[ -]", text)
    is_long = len(text) >= _SHORTEST and len(parts) >= min(fewest, 3)
    return is_long and not all(map(is_ordinary, parts)) and not _is_name(text)


def _size_of_password(words: list[str], start: int, fewest: int) -> int:
    """How many tokens from `start` on are a password."""
    first = _word(words, start)
    longest = 1 if re.search(r"[\d-]", first) else _LONGEST
    run = list(takewhile(_is_content, words[start : start + longest]))
    run = list(takewhile(lambda word: _is_cyrillic(word) == _is_cyrillic(first), run))
    parts = [part for word in run for part in re.split(r"[-_.]", word)]
    if len(parts) < fewest or len("".join(parts)) < _SHORTEST or any(map(_is_name, run)):
        return 0
    ordinary = sum(map(is_ordinary, parts))
    if len(parts) < 3:
        following = _word(words, start + len(run))
        goes_on = re.match(rf"[{UNSPACED}(/]", following) and not means(following, Meaning.GRAMMAR)
        return 0 if ordinary or goes_on else len(run)
    is_a_state = len(run) == 3 and means(first, Meaning.STATE)
    return 0 if ordinary > len(parts) // 2 or is_a_state else len(run)


def _is_name(text: str) -> bool:
    """Whether this is a path, a variable or a placeholder, and so only points to a password."""
    data = text.encode()
    is_label = label_of(data) and not re.search(r"\d", text)
    return bool(is_label or _NAME.match(text) or is_placeholder(data) or is_numbered_thing(data))
