"""Finds the words of `phrases.toml` in a message."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum, auto
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick

UNSPACED = "\u3040-\u9fff\uac00-\ud7af"  # Chinese, Japanese, and Korean with its particles
_ENDING = 12  # letters that a word may go on for
_STEM = 4  # letters that a word has besides a prefix or a suffix: "stone" is no participle
_LETTER = re.compile(rf"[^\W_{UNSPACED}]")


class Meaning(StrEnum):
    PASSWORD = auto()
    KEY = auto()
    PIN = auto()
    CODE = auto()
    UNLOCKS = auto()
    ID = auto()
    THING = auto()
    IS = auto()
    GIVES = auto()
    CHANGES = auto()
    TO = auto()
    WITH = auto()
    OF = auto()
    AS = auto()
    NOW = auto()
    ASKS = auto()
    GRAMMAR = auto()
    STATE = auto()


class Phrase(NamedTuple):
    start: int
    end: int
    meaning: Meaning


SECRETS = frozenset({Meaning.PASSWORD, Meaning.KEY, Meaning.PIN, Meaning.CODE})
_OF_SENTENCES = SECRETS | {
    Meaning.UNLOCKS,
    Meaning.ID,
    Meaning.THING,
    Meaning.CHANGES,
    Meaning.ASKS,
}


@cache
def entries() -> dict[Meaning, dict[str, list[str]]]:
    """By meaning, then by language."""
    table = tomllib.loads((files(__package__) / "phrases.toml").read_text("utf-8"))
    return {
        Meaning(meaning): {name: text.split() for name, text in languages.items()}
        for meaning, languages in table.items()
    }


@cache
def _stems() -> tuple[AhoCorasick, list[list[tuple[str, Meaning]]]]:
    stems = defaultdict(list)
    for meaning in sorted(_OF_SENTENCES):
        for entry in (entry for words in entries()[meaning].values() for entry in words):
            stems[entry.strip("*").replace("_", " ")].append((entry, meaning))
    return AhoCorasick(stems), list(stems.values())


def phrases_in(text: str) -> list[Phrase]:
    """The names of secrets and of other things, also within `DB_PASSWORD` or `orderId`."""
    matcher, stems = _stems()
    lowered = text.replace("İ", "i").lower()  # the one letter that would become two
    found = [
        Phrase(start, _end_of_word(text, end), meaning)
        for index, start, end in matcher.find_matches_as_indexes(lowered, overlapping=True)
        for entry, meaning in stems[index]
        if (entry[0] == "*" or _is_boundary(text, start))
        and (entry[-1] == "*" or _is_boundary(text, end))
    ]
    # The key in "primary key" is no secret, and the device in "device code" no thing.
    inside = {(start, at) for start, end, _ in found for at in range(start, end)}
    inside |= {(at + 1, end) for start, end, _ in found for at in range(start, end)}
    return [each for each in found if each[:2] not in inside]


def _end_of_word(text: str, at: int) -> int:
    return next((end for end in range(at, at + _ENDING) if _is_boundary(text, end)), at)


def _is_boundary(text: str, at: int) -> bool:
    if not (at and _LETTER.match(text, at - 1) and _LETTER.match(text, at)):
        return True
    return text[at - 1].islower() and text[at].isupper()


@cache
def _words(meaning: Meaning) -> frozenset[str]:
    return frozenset(entry for each in entries()[meaning].values() for entry in each)


@cache
def _affixes(meaning: Meaning, language: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    words = entries()[meaning].get(language, ())
    starts = tuple(word[:-1] for word in words if word.endswith("*"))
    return starts, tuple(word[1:] for word in words if word.startswith("*"))


def means(word: str, meaning: Meaning, language: str = "en") -> bool:
    """Whole words count in any language. The endings of all would match most words."""
    starts, ends = _affixes(meaning, language)
    word = word.lower().replace("\u2019", "'")
    return (
        word in _words(meaning) or word[:-_STEM].startswith(starts) or word[_STEM:].endswith(ends)
    )


def means_to(word: str, sentence: Iterable[str]) -> bool:
    """Such a short word means something else in the next language."""
    return word.lower() in entries()[Meaning.TO].get(language_of(sentence), ())


def language_of(words: Iterable[str]) -> str:
    """The one with the most of these words of grammar and labels, and English in a tie."""
    used = {word.lower() for word in words}
    return max(_common_words(), key=lambda language: len(used & _common_words()[language]))


@cache
def _common_words() -> dict[str, set[str]]:
    tables = [entries()[each] for each in (Meaning.GRAMMAR, Meaning.IS, Meaning.PASSWORD)]
    return {
        language: {word.strip("*") for table in tables for word in table[language]}
        for language in tables[0]
    }
