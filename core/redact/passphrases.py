"""A password made of words, told from the words of the sentence around it by where it stands."""

import re
from collections.abc import Iterator
from enum import IntEnum
from itertools import takewhile
from typing import NamedTuple

from .labels import Label, label_of
from .phrases import UNSPACED, Meaning, Phrase, is_ordinary, language_of, means, means_to
from .shapes import HEX, is_numbered_thing, is_placeholder

_QUOTED = r""""[^"]+"|`[^`]+`|(?<!\w)'[^']+'(?!\w)|[“„«「][^“”»」]+[“”»」]|\*\*[^*]+\*\*"""
_WORD = rf"[^\W{UNSPACED}]+(?:[-.!@#$%&+][^\W{UNSPACED}]+|['\u2019](?!s\b)\w+|(?<=it)'s)*"
_TOKEN = re.compile(rf"{_QUOTED}|{_WORD}|'s|입니다|이[야에]|です|改成|->|\S")
_JOINED = re.compile(r"\W*[^\W\d_]{3,}\d*(?:[ .-](?:[^\W\d_]+\d*|\d{1,4})){2,}\W*")
_SIGNS = frozenset({":", "=", "\uff1a", "—", "\u2013", "-", "->", "→"})
_NAME = re.compile(
    r"20\d\d-\d\d-|.*[/\\(]|[\w.-]+\.[a-z]{1,4}\Z|[A-Z_\d]+\Z|-|[a-z]+(?:[A-Z][a-z]+)+\Z"
)
_NO_CONTENT = (Meaning.GRAMMAR, Meaning.IS, Meaning.GIVES)
_LONGEST = 24  # words, as in a wallet's seed
_SHORTEST = 5  # characters


class Expectation(IntEnum):
    """How surely a secret is about to be given."""

    NONE = 0
    MENTIONED = 1
    ASKED_EARLIER = 2
    ASKED = 3  # by the message just before


class Position(NamedTuple):
    """Where in a sentence's tokens a password may stand."""

    start: int
    fewest: int  # words. The less sure the place, the more it takes


def names_a_password(sentence: str, phrases: list[Phrase]) -> bool:
    tokens = list(_TOKEN.finditer(sentence))
    words = [token[0] for token in tokens]
    return any(_is_subject(words, label) for label in _labels(tokens, phrases))


def passphrases_in(
    sentence: str, phrases: list[Phrase], expectation: Expectation, by_person: bool
) -> Iterator[str]:
    tokens = list(_TOKEN.finditer(sentence))
    words = [token[0] for token in tokens]
    changes = any(phrase.meaning is Meaning.CHANGES for phrase in phrases)
    labels = _labels(tokens, phrases)
    places = [place for label in labels for place in _around(words, label, changes)]
    is_due = expectation > Expectation.MENTIONED or any(_is_subject(words, at) for at in labels)
    places += _handed_over(words, 1 if by_person and is_due else 3, expectation)
    if expectation:
        places.append(_at_the_start(words, expectation, by_person))
    for start, fewest in places:
        if _is_quoted(first := _word(words, start)):
            if _is_quoted_password(text := first[1:-1].strip("*` "), fewest):
                yield text
        elif size := _size_of_password(words, start, fewest):
            yield sentence[tokens[start].start() : tokens[start + size - 1].end()]


def _labels(tokens: list[re.Match[str]], phrases: list[Phrase]) -> list[int]:
    """A label within a longer name, such as `hash_password()`, is only spoken of."""
    ends = {end for _, end, meaning in phrases if meaning is Meaning.PASSWORD}
    return [
        at for at, each in enumerate(tokens) if each.start() + len(each[0].rstrip("*`")) in ends
    ]


def _is_subject(words: list[str], label: int) -> bool:
    """As it is not in "password form"."""
    following = _word(words, label + 1)
    return not _is_content(following) or means(following, Meaning.STATE, language_of(words))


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
    return is_word and not any(means(word, meaning) for meaning in _NO_CONTENT)


def _around(words: list[str], label: int, changes: bool) -> Iterator[Position]:
    is_subject = not _is_content(_word(words, label + 1))
    if not any(map(is_ordinary, words[label + 1 : label + 5])):
        yield Position(label + 1, 4)
    for at in range(label + 1, len(words)):
        if _is_link(words[at]) or (changes and means_to(words[at], words)):
            start = at + 2 if means(_word(words, at + 1), Meaning.NOW) else at + 1
            yield Position(start, 1 if is_subject else 4)
    for at in range(max(1, label - 4), label) if is_subject else ():
        if (is_as := means(words[at], Meaning.AS)) or _is_link(words[at]):
            size = len(list(takewhile(_is_content, reversed(words[:at]))))
            yield Position(at - max(size, 1), 1 if is_as else 3)


def _handed_over(words: list[str], fewest: int, expectation: Expectation) -> Iterator[Position]:
    """Anywhere in the sentence: after "try" or "with", or words that are joined or quoted."""
    for at, word in enumerate(words):
        if means(word, Meaning.GIVES):
            start = at + 2 if _word(words, at + 1).lower() == "me" else at + 1
            is_a_tool = any(
                means(_word(words, start + 1), each) for each in (Meaning.TO, Meaning.OF)
            )
            yield Position(start, 3 if is_a_tool else fewest)  # "use X to store it"
        elif means(word, Meaning.WITH):
            yield Position(at + 1, fewest if expectation is Expectation.ASKED else 3)
        elif _JOINED.fullmatch(word) and not any(map(is_ordinary, re.findall(r"\w+", word))):
            yield Position(at, 3)


def _at_the_start(words: list[str], expectation: Expectation, by_person: bool) -> Position:
    first = next((at for at, word in enumerate(words) if _is_content(word) or _is_quoted(word)), 0)
    if by_person and words[-1] != "?" and any(map(_is_link, words[max(0, first - 2) : first])):
        return Position(first, 1)
    if expectation is Expectation.ASKED:
        return Position(first, 1 if first == 0 else 3)
    return Position(first, 4)


def _is_quoted_password(text: str, fewest: int) -> bool:
    parts = re.split("[ _-]", text)
    is_long = len(text) >= _SHORTEST and len(parts) >= min(fewest, 3)
    return is_long and sum(map(is_ordinary, parts)) <= len(parts) // 2 and not _is_name(text)


def _size_of_password(words: list[str], start: int, fewest: int) -> int:
    """How many tokens from `start` on are a password."""
    first = _word(words, start)
    longest = 1 if re.search(r"[\d-]", first) else _LONGEST
    run = list(takewhile(_is_content, words[start : start + longest]))
    run = list(takewhile(lambda word: _is_cyrillic(word) == _is_cyrillic(first), run))
    parts = [part for word in run for part in re.split(r"[-_.]", word)]
    if len(parts) < fewest or len("".join(parts)) < _SHORTEST or any(map(_is_name, run)):
        return 0
    language = language_of(words)
    ordinary = sum(is_ordinary(part, language) for part in parts)
    if len(parts) < 3:
        following = _word(words, start + len(run))
        goes_on = re.match(rf"[{UNSPACED}(/]", following) and not means(following, Meaning.GRAMMAR)
        return 0 if ordinary or goes_on else len(run)
    is_a_state = len(run) == 3 and means(first, Meaning.STATE, language)
    return 0 if ordinary > len(parts) // 2 or is_a_state else len(run)


def _is_name(text: str) -> bool:
    """Whether this is a path, a variable or a placeholder, and so only points to a password."""
    data = text.encode()
    is_label = label_of(data) not in (None, Label.KEY) and not re.search(r"\d", text)
    is_stand_in = text.isascii() and is_placeholder(data)
    if len(data) >= 16 and HEX.fullmatch(data.replace(b"-", b"")):
        return True  # a key or an id, which its sentence tells apart
    return bool(is_label or _NAME.match(text) or is_stand_in or is_numbered_thing(data))
