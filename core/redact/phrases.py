"""The words of `phrases.toml`, and those that are too common in software to be hidden."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum, auto
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

from .literals import Literals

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
def _stems() -> tuple[Literals, dict[bytes, list[tuple[str, Meaning]]]]:
    stems = defaultdict(list)
    for meaning in sorted(_OF_SENTENCES):
        for entry in (entry for words in entries()[meaning].values() for entry in words):
            stems[entry.strip("*").replace("_", " ").encode()].append((entry, meaning))
    return Literals(stems), stems


def phrases_in(text: str) -> list[Phrase]:
    """The names of secrets and of other things, also within `DB_PASSWORD` or `orderId`."""
    found = [
        Phrase(start, _end_of_word(text, end), meaning)
        for start, end, fitting in _stems_in(text)
        for entry, meaning in fitting
        if (entry[0] == "*" or _is_boundary(text, start))
        and (entry[-1] == "*" or _is_boundary(text, end))
    ]
    if len(found) < 2:
        return found
    # The key in "primary key" is no secret, and the device in "device code" no thing.
    inside = {(start, at) for start, end, _ in found for at in range(start, end)}
    inside |= {(at + 1, end) for start, end, _ in found for at in range(start, end)}
    return [each for each in found if each[:2] not in inside]


def _stems_in(text: str) -> Iterator[tuple[int, int, list[tuple[str, Meaning]]]]:
    matcher, stems = _stems()
    data = text.replace("İ", "i").lower().encode()  # the one letter that would become two
    for start, end in sorted(matcher.find_overlapping(data), key=lambda span: span[::-1]):
        yield len(data[:start].decode()), len(data[:end].decode()), stems[data[start:end]]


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


@lru_cache(maxsize=4096)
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


_ORDINARY = b"""
    about access account action active add ai air all alpha alt analyst android api archive arm
    art asset assets audio audit auth author auto back backend backup bank bar base bash basic
    batch bench best beta big bill bin bit black block blog blue board body book boot boss bot
    box branch bridge browser bucket bug bundle cache call camera card cart case cat cc cd
    center chain change channel chart chat check chip chrome ci city class clean cli client
    clock cloud cluster cmd code coder color common compute conf config console contact content
    control copy core count cron cs css csv current custom customer dark data database date day
    db de debug demo design desk desktop device diff dir disk dist doc docs domain done down
    download draft drive driver edge edit editor email empty en end engine engineer entity entry
    env error es etc event events export face factory fast feat feature feed field file files
    filter final first fix flow folder font form fr frame free front frontend fs ftp full func
    game games gateway general global go gold good gpu grace grafana grant graph green grid
    group guide hadoop hash head header health hello help helper hero hidden history home hook
    hooks host hot html http hub icon icons id image images img import in inbox info infra init
    input install internal io issue it item items java job jobs js json just kafka kernel key
    keys kit lab label last latest layout lead learn left lib library light line link linux list
    live load local lock log login logs long mac machine mail main maint manager map mark market
    master max md media member menu message meta min mini ml mobile mock mode model models
    module mongo mongodb monitor music my mysql nas net network new news next nginx no note
    notes npm null of office old on one open operator ops opt oracle order os other out output
    owner pack package page pages panel parent parser part patch path pc people person phone
    photo photos pi pip pkg plan play player plugin pool port portal post power pr preview print
    private pro prod product profile proxy pub py python qa query queue ray rb react read reader
    real red redis ref release remote render repo report research review right robot role route
    router rs ruby rule run rust safe sales sample save scan schema school scratch screen script
    scripts search secret secure server service session setup sh share shell shop sign simple
    site skill skills sky slack small so source space spark spec sql src ssh stack stage staging
    star start state static stats status step storage store stream student studio style sub sudo
    super support swift sync sys system tab table tag target task tasks teacher team tech temp
    template text theme time tmp to todo token tool tools top trace track train tree trial ts
    type types ui unit unknown up update upload us users usr util utils ux value var vendor
    version video view views vim vm watch web wheel white wiki will win window windows wip word
    world writer yaml yarn zero zip
"""
ORDINARY_WORDS = frozenset(_ORDINARY.split())
# The passwords that examples and services come with, and the tools that handle passwords.
_DEFAULTS = frozenset(
    b"""admin administrator anonymous django docker dummy fake foobar guest jenkins keycloak mariadb
    minioadmin my pass password passwd postgres postgresql rabbitmq root secret test ubuntu vagrant
    wordpress 1password lastpass bitwarden dotenv getpass keepass
    keychain keyring openssl passlib sshpass vault""".split()
)


def is_ordinary(word: str, language: str = "en") -> bool:
    data = word.lower().encode()
    is_listed = data in _DEFAULTS or not ORDINARY_WORDS.isdisjoint({data, data.removesuffix(b"s")})
    return is_listed or means(word, Meaning.STATE, language) or means(word, Meaning.GRAMMAR)
