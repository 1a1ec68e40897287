"""Secrets in what the person and the agent say to each other.

A label reaches through its sentence, into the next one, and from a question to its answer.
A value in the shape of a key needs no label: it is the words for an id that keep it readable.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .entropy import is_id
from .harmless import Certainty
from .passphrases import passphrases_in
from .passwords import is_human_password
from .phrases import SECRETS, UNSPACED, Meaning, Phrase, means, phrases_in
from .shapes import HEX, UUID, is_noisy, is_numbered_thing, is_opaque, is_placeholder, is_words

_SENTENCE = re.compile(r"(?:[^\n.!?。\uff01\uff1f]|[.!?](?!\s)){1,600}+[.!?。\uff01\uff1f]*")
_SHORT = 80  # characters of a sentence that may only complete the one before
_QUESTION = 600  # characters at the end of a message
_KEY = re.compile(r"(?<![\w/\\.@+-])[A-Za-z0-9][\w-]{15,199}+(?![/\\@]|\.\w)", re.ASCII)
_WORD = re.compile(r"""(?:(?![`'"()<>\[\]{},;|=:])[!-~]){6,200}+""")
_CODE = re.compile(
    r"""(?x) (?<![\w./#$€£@=+-]) (?<!\d,) (?<![\d.]\w:) (?<!\.\w\w:) (?<!\.\w{3}:) (?<!`:)
    (?: \d{3,4}(?:[ -]\d{3,4}){1,3} | \d{4,12} | \d(?:[ -]\d){3,7} | \d\d(?:\ \d\d){2,3}
      | [A-Z0-9]{3,5}(?:-[A-Z0-9]{3,6}){1,5} | (?=[a-z-]*\d)[a-z0-9]{4,6}(?:-[a-z0-9]{4,6}){1,5}
      | (?=[A-Z]*\d)[A-Z0-9]{6,10}
    ) (?![\w%/-]|[.,:]\d)""",
    re.ASCII,
)
_NO_CODE = re.compile(
    r"(?:19|20)\d\d|\d0{3,}|[A-Z]{1,5}-?\d+|[A-Z]{3,}(?:-[A-Z]{5,})+|[a-z]{4,}-\d+"
)
_RANGE = re.compile(r"\d+-\d+")
_LAST_WORD = re.compile(rf"""([^\W{UNSPACED}]+(?:'s)?|[^\s"'`*])[\s"'`*]*\Z""")
_NEXT_WORD = re.compile(r" ?([a-z]+)")
_UNIT = re.compile(r"ms|s|min|[kmg]i?b|px|[a-z]{3,}(?<!expire)(?<!work)[^su]s")
# Between a name and its value: punctuation, one short word, or earlier values of a list.
_ADJACENT = re.compile(r"s?\W*(?:[\w-]{16,}\W+(?:\w{1,3}\W+)?)*")
_LINKED = re.compile(rf"\w*\W*(?:\w{{1,6}}\W+)?(?:[{UNSPACED}]{{1,2}}\W*)?{_ADJACENT.pattern}")
_NAMED = frozenset({Meaning.ID, Meaning.THING})
_TOPICS = SECRETS | _NAMED
_SIGNS = ":=\uff1a\u2014\u2013>→は是为為는은"


class Value(NamedTuple):
    text: str
    kind: str
    certainty: Certainty = Certainty.SURE


class Sentence(NamedTuple):
    text: str
    phrases: list[Phrase]
    carried: frozenset[Meaning]  # what the question, or the sentence before, was about
    is_answer: bool  # to a request for a secret

    @property
    def about(self) -> frozenset[Meaning]:
        return self.carried | {phrase.meaning for phrase in self.phrases}


def values_in(message: str, asked: frozenset[Meaning] = frozenset()) -> Iterator[Value]:
    """What may be secret in a message. `asked` is what the message before it asks for."""
    for sentence in _sentences(message, asked):
        about = sentence.about
        yield from _keys(sentence)
        if about & {Meaning.PASSWORD, Meaning.KEY, Meaning.PIN}:
            yield from _passwords(sentence)
        if about & {Meaning.PASSWORD, Meaning.PIN, Meaning.CODE}:
            yield from _codes(sentence)
        if Meaning.PASSWORD in about:
            is_awaited = Meaning.PASSWORD in sentence.carried and len(message) < _QUESTION
            found = passphrases_in(sentence.text, sentence.phrases, is_awaited, sentence.is_answer)
            yield from (Value(words, "password") for words in found)


def asked_for(message: str) -> frozenset[Meaning]:
    """What the questions and requests at the end of a message are about."""
    asked: set[Meaning] = set()
    for sentence in _sentences(message[-_QUESTION:], frozenset()):
        is_question = sentence.text.endswith(("?", "\uff1f", ":"))
        if is_question or Meaning.ASKS in sentence.about:
            asked |= sentence.about
    return frozenset(asked)


def _sentences(message: str, asked: frozenset[Meaning]) -> Iterator[Sentence]:
    before: frozenset[Meaning] = frozenset()
    for match in _SENTENCE.finditer(message):
        text = match[0].strip()
        if not re.search(r"\w", text) or text.startswith("```"):
            continue
        answers = asked if match.start() < 2 * _SHORT else frozenset()
        carried = (before & _TOPICS or answers) if len(text) <= _SHORT else answers
        phrases = phrases_in(text)
        yield Sentence(text, phrases, carried, Meaning.ASKS in carried)
        own = frozenset(phrase.meaning for phrase in phrases)
        is_item = " " not in text.lstrip("-*0123456789. ")  # a label reaches down a list
        before = own if own & _TOPICS or not is_item else before


def _keys(sentence: Sentence) -> Iterator[Value]:
    is_labelled = bool(sentence.about & SECRETS - {Meaning.CODE})
    for match in _KEY.finditer(sentence.text):
        if not is_key_shaped(match[0].encode()) or _follows_its_name(sentence, match.start()):
            continue
        if is_labelled:
            is_given = _is_given(sentence, match.start())
            yield Value(match[0], "secret", Certainty.SURE if is_given else Certainty.LIKELY)
        elif not sentence.about & _NAMED:
            yield Value(match[0], "secret", Certainty.SOME)


def is_key_shaped(value: bytes) -> bool:
    if value.isdigit() or len(set(value)) < 8 or is_id(value) or is_placeholder(value):
        return False
    if HEX.fullmatch(value) or UUID.fullmatch(value):
        return True
    parts = re.split(rb"[_-]", value)
    has_words = sum(len(part) >= 4 and part.isalpha() and is_words(part) for part in parts) > 0
    return is_noisy(value) and not has_words and bool(re.search(rb"[A-Za-z]\d+[A-Za-z]", value))


def _follows_its_name(sentence: Sentence, at: int) -> bool:
    """As in "commit X", "the id is X" and "cache key X", but not "the key of my account is X"."""
    for _, end, meaning in sentence.phrases:
        if meaning not in _NAMED or not 0 <= at - end < 200:
            continue
        gap = sentence.text[end:at]
        if (_LINKED if meaning is Meaning.ID else _ADJACENT).fullmatch(gap):
            return meaning is Meaning.ID or ":" not in gap or not sentence.about & SECRETS
    return False


def _passwords(sentence: Sentence) -> Iterator[Value]:
    for match in _WORD.finditer(sentence.text):
        word = match[0].strip("*").rstrip(".?")
        if _is_password_shaped(word.encode()) and not _follows_its_name(sentence, match.start()):
            yield Value(word, "password")
            yield Value(word.rstrip("!"), "password")  # it may only end the sentence


def _is_password_shaped(word: bytes) -> bool:
    if len(word) >= 16 and is_key_shaped(word):
        return False  # `_keys` decides
    if not is_opaque(word) or is_id(word) or is_numbered_thing(word) or HEX.fullmatch(word):
        return False
    if re.search(rb"[/\\]|\.[a-z]|^[-@#$]|^[\w.]+\(", word):
        return False
    is_generated = len(word) >= 8 and is_noisy(word) and not re.search(rb"[._-]", word)
    is_name = re.fullmatch(rb"[a-z]+(?:[_-][a-z]*\d*)+", word)  # of a host or a branch as often
    return is_generated or (is_human_password(word) and not is_name)


def _codes(sentence: Sentence) -> Iterator[Value]:
    text, about = sentence.text, sentence.about
    for match in _CODE.finditer(text):
        following = _NEXT_WORD.match(text, match.end())
        is_amount = following and _UNIT.fullmatch(following[1])
        if is_amount or _NO_CODE.fullmatch(match[0]) or _follows_its_name(sentence, match.start()):
            continue
        is_long, is_given = len(match[0]) >= 6, _is_given(sentence, match.start())
        if Meaning.PIN in about:
            is_plain = len(text) <= _SHORT and not about & _NAMED
            is_code = is_given or is_plain or (is_long and not _RANGE.fullmatch(match[0]))
        elif Meaning.PASSWORD in about:
            is_code = is_given and not about & _NAMED
        else:
            is_code = is_given and is_long and not about & _NAMED
        if is_code:
            yield Value(match[0], "pin")


def _is_given(sentence: Sentence, at: int) -> bool:
    """Whether a value stands where one is handed over: first, or after its label or an "is"."""
    last = _LAST_WORD.search(sentence.text, max(0, at - 40), at)
    if not last or last[1] in _SIGNS or last[1].endswith("'s"):
        return True
    is_label = any(end == last.end(1) for _, end, meaning in sentence.phrases if meaning in SECRETS)
    return (
        is_label
        or means(last[1], Meaning.IS)
        or sentence.is_answer
        or Meaning.CHANGES in sentence.about
    )
