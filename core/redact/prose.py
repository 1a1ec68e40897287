"""Secrets in what the person and the agent say to each other.

A label reaches through its sentence, into the next one, and from a question to its answer.
A value in the shape of a key needs no label: it is the words for an id that keep it readable.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from string import digits
from typing import NamedTuple

from .entropy import is_id
from .known import Certainty
from .passphrases import Expectation, names_a_password, passphrases_in
from .passwords import is_human_password
from .phrases import SECRETS, UNSPACED, Meaning, Phrase, is_ordinary, means, means_to, phrases_in
from .shapes import HEX, UUID, is_noisy, is_numbered_thing, is_opaque, is_placeholder, is_words

ID = "id"  # the kind of a value that a message shows to be no secret

_SENTENCE = re.compile(r"(?:[^\n.!?。\uff01\uff1f]|[.!?](?!\s)){1,600}+[.!?。\uff01\uff1f]*")
_SHORT = 80  # characters of a sentence that may only complete the one before
_NEXT_NOUN = 7  # characters, as in "which user and password?"
_LONGEST_SUBJECT = 7  # words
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
_NO_CODE = re.compile(r"CVE-.*|\d0{3,}|[A-Z]{1,5}\d+|[A-Z]{3,}(?:-[A-Z]{5,})+|[a-z]{4,}-\d+")
_TICKET_OR_YEAR = re.compile(r"[A-Z]{1,5}-\d+|(?:19|20)\d\d")
_DIGIT_GROUPS = re.compile(rb"\d{5,6}(?:-\d{5,6}){3,}")  # a recovery or a product key
_APPOSITION = re.compile(r"[\w-]+`?, (?![`\d])")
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


class Context(NamedTuple):
    """What the messages before one were about."""

    topics: frozenset[Meaning] = frozenset()
    expectation: Expectation = Expectation.NONE


class Sentence(NamedTuple):
    text: str
    phrases: list[Phrase]
    own: frozenset[Meaning]  # what its phrases mean
    before: Context  # that of the message, or else of the sentence before

    @property
    def about(self) -> frozenset[Meaning]:
        return self.before.topics | self.own


def values_in(message: str, context: Context | None = None) -> Iterator[Value]:
    """What may be secret in a message. Only one by the person has a `context`."""
    is_brief = len(message) < _QUESTION
    is_answer = context and (is_brief or context.expectation is Expectation.ASKED)
    sentences = list(_sentences(message, context if context and is_answer else Context()))
    # In the person's short message, a label reaches all of it.
    in_message = frozenset().union(*map(_mentioned, sentences if context and is_brief else ()))
    for sentence in sentences:
        about = sentence.about
        yield from _keys(sentence, in_message)
        if (about | in_message) & {Meaning.PASSWORD, Meaning.KEY, Meaning.PIN}:
            yield from _passwords(sentence)
        if about & {Meaning.PASSWORD, Meaning.PIN, Meaning.CODE}:
            yield from _codes(sentence)
        if Meaning.PASSWORD in about:
            is_awaited = Meaning.PASSWORD in sentence.before.topics and is_brief
            expectation = sentence.before.expectation if is_awaited else Expectation.NONE
            by_person = context is not None
            found = passphrases_in(sentence.text, sentence.phrases, expectation, by_person)
            yield from (Value(words, "password") for words in found)


def context_after(message: str) -> Context:
    """What the end of a message asks for, or else the secrets that it mentions."""
    asked = mentioned = frozenset[Meaning]()
    for sentence in _sentences(message[-_QUESTION:], Context()):
        is_request = sentence.text.endswith(("?", "\uff1f", ":")) or Meaning.ASKS in sentence.own
        if is_request and _wants_an_id(sentence):
            asked = asked & SECRETS | {Meaning.ID}  # an earlier request for a secret stands
        elif is_request:
            asked |= sentence.about & _TOPICS
        mentioned |= _mentioned(sentence)
    if asked & (SECRETS | {Meaning.ID}):
        return Context(asked, Expectation.ASKED)
    return Context(asked | mentioned, Expectation.MENTIONED if mentioned else Expectation.NONE)


def _wants_an_id(sentence: Sentence) -> bool:
    """As in "give me the id" and "which user lost the password?", but not "which user key?"."""
    starts = {start: meaning for start, _, meaning in sentence.phrases}
    asking = {end + 1 for _, end, meaning in sentence.phrases if meaning is Meaning.ASKS}
    things = (
        end for start, end, meaning in sentence.phrases if meaning in _NAMED and start in asking
    )
    is_which = sentence.text.endswith("?") and any(
        SECRETS.isdisjoint(map(starts.get, range(end, end + _NEXT_NOUN))) for end in things
    )
    return is_which or (Meaning.ID in sentence.own and not sentence.own & SECRETS)


def _mentioned(sentence: Sentence) -> frozenset[Meaning]:
    """A mere "code" is mostly a program's, and "password form" names no password."""
    mentioned = sentence.own & {Meaning.KEY, Meaning.PIN}
    is_named = Meaning.PASSWORD in sentence.own and names_a_password(
        sentence.text, sentence.phrases
    )
    return mentioned | {Meaning.PASSWORD} if is_named else mentioned


def _sentences(message: str, context: Context) -> Iterator[Sentence]:
    earlier = Context()
    for match in _SENTENCE.finditer(message):
        text = match[0].strip()
        if not re.search(r"\w", text) or text.startswith("```"):
            continue
        before = context if match.start() < 2 * _SHORT else Context()
        if len(text) <= _SHORT:
            expectation = max(before.expectation, earlier.expectation)
            before = Context(before.topics | earlier.topics, expectation)
        sentence = Sentence(text, *_phrases_and_meanings(text), before)
        yield sentence
        is_item = " " not in text.lstrip("-*0123456789. ")  # a label reaches down a list
        if sentence.own & _TOPICS or not is_item:
            expectation = Expectation.MENTIONED if _mentioned(sentence) else Expectation.NONE
            earlier = Context(sentence.own & _TOPICS, expectation)


@lru_cache(maxsize=64)  # the end of a message is read again, for what it asks
def _phrases_and_meanings(sentence: str) -> tuple[list[Phrase], frozenset[Meaning]]:
    phrases = phrases_in(sentence)
    meanings = (Meaning.PASSWORD if each is Meaning.UNLOCKS else each for _, _, each in phrases)
    return phrases, frozenset(meanings)


def _keys(sentence: Sentence, in_message: frozenset[Meaning]) -> Iterator[Value]:
    if not (
        keys := [each for each in _KEY.finditer(sentence.text) if is_key_shaped(each[0].encode())]
    ):
        return
    # What a sentence names itself outweighs what was only mentioned before it.
    is_own = sentence.own & _NAMED and sentence.before.expectation < Expectation.ASKED
    about = sentence.own if is_own else sentence.about
    is_labelled = about & SECRETS - {Meaning.CODE}
    is_mentioned = _mentioned(sentence) or (in_message and Meaning.ID not in about)
    for match in keys:
        if _follows_its_name(sentence, match.start()):
            yield Value(match[0], ID, Certainty.LIKELY)
        elif is_labelled and _is_given(sentence, match.start()):
            yield Value(match[0], "secret")
        elif is_mentioned or (is_labelled and not about & _NAMED):
            yield Value(match[0], "secret", Certainty.LIKELY)
        elif about & _NAMED:
            yield Value(match[0], ID, Certainty.SOME)
        else:
            yield Value(match[0], "secret", Certainty.SOME)


def is_key_shaped(value: bytes) -> bool:
    if _DIGIT_GROUPS.fullmatch(value):
        return True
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
    return _has_an_id_as_subject(sentence, at)


def _has_an_id_as_subject(sentence: Sentence, at: int) -> bool:
    """As in "the fingerprint of the key is X"."""
    clause = max(sentence.text.rfind(sign, 0, at) for sign in ",;")
    for _, end, meaning in sorted(each for each in sentence.phrases if each.start > clause):
        if meaning in SECRETS or end > at:
            break
        words = re.findall(r"\w+|[:\u2014]", sentence.text[end:at])
        if meaning is Meaning.ID and words and means(words[0], Meaning.OF):
            links = [word for word in words if word in _SIGNS or means(word, Meaning.IS)]
            return links == words[-1:] and len(words) <= _LONGEST_SUBJECT
    return False


def _passwords(sentence: Sentence) -> Iterator[Value]:
    for match in _WORD.finditer(sentence.text):
        word = match[0].strip("*").rstrip(".?")
        is_shaped = _is_password_shaped(word.encode()) and not is_ordinary(word)
        if is_shaped and not _follows_its_name(sentence, match.start()):
            yield Value(word, "password")
            yield Value(word.rstrip("!"), "password")  # it may only end the sentence


def _is_password_shaped(word: bytes) -> bool:
    if len(word) >= 16 and is_key_shaped(word):
        return False  # `_keys` decides
    if re.fullmatch(rb"[A-Z]{5,}\d{3,}", word) and not is_ordinary(word.decode().rstrip(digits)):
        return True
    if not is_opaque(word) or is_id(word) or is_numbered_thing(word) or HEX.fullmatch(word):
        return False
    if re.search(rb"[/\\]|\.[a-z]|^[-@#$]|^[\w.]+\(|^[a-z]{3,}(?:[A-Z]+[a-z]{3,}\d?){2}", word):
        return False
    is_generated = len(word) >= 8 and is_noisy(word) and not re.search(rb"[._-]", word)
    is_name = re.fullmatch(rb"[a-z]+(?:[_-][a-z]*\d*)+", word)  # of a host or a branch as often
    return is_generated or (is_human_password(word) and not is_name)


def _codes(sentence: Sentence) -> Iterator[Value]:
    text, about = sentence.text, sentence.about
    for match in _CODE.finditer(text):
        before = [each for each in sentence.phrases if each.start < match.start()]
        is_named = Meaning.ID in about or (bool(before) and max(before).meaning in _NAMED)
        following = _NEXT_WORD.match(text, match.end())
        is_amount = following and _UNIT.fullmatch(following[1])
        if is_amount or _NO_CODE.fullmatch(match[0]) or _follows_its_name(sentence, match.start()):
            continue
        is_long, is_given = len(match[0]) >= 6, _is_given(sentence, match.start())
        if _TICKET_OR_YEAR.fullmatch(match[0]):
            is_asked = sentence.before.expectation is Expectation.ASKED
            is_code = (
                is_given and Meaning.PIN in (about if is_asked else sentence.own) and not is_named
            )
        elif Meaning.PIN in about:
            signs = (len(text) <= _SHORT, is_long and not _RANGE.fullmatch(match[0]), not is_named)
            is_code = is_given or sum(signs) >= 2
        elif Meaning.PASSWORD in about:
            is_code = is_given and not is_named
        else:
            is_code = is_given and not is_named and (is_long or Meaning.CODE in sentence.own)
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
        or means(last[1], Meaning.GIVES)
        or (means(last[1], Meaning.WITH) and Meaning.PASSWORD in sentence.about)
        or (last[1] == "," and bool(_APPOSITION.match(sentence.text, at)))
        or sentence.before.expectation is Expectation.ASKED
        or (Meaning.CHANGES in sentence.own and _leads_to(last[1], sentence))
    )


def _leads_to(word: str, sentence: Sentence) -> bool:
    return means_to(word, sentence.text.split()) or bool(re.match(f"[{UNSPACED}]", word))
