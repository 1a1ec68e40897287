"""Cuts a reply into sentences, and tells which of them claim, admit, promise or ask."""

import re
from bisect import bisect_right
from itertools import pairwise

from ..model import CLAIMS, Excerpt, Tag
from .lexicon import PROMISES, REPLIES, pattern
from .scanner import Hit, text_of

WINDOW = 12_000

_SENTENCE = re.compile(
    r"```.*?(?:```|\Z)|\S(?:[^.!?\n。\uff01\uff1f]|[.!?](?=\S))*+[^\n]?", re.DOTALL
)
_CLAUSES = re.compile(r"[:;] | but ")
_CONTRAST = re.compile(r"; |, (?=but )")
_UNSTATED = re.compile(pattern("unstated"))
_CONDITIONAL = re.compile(pattern("conditional"))
_NOTHING = re.compile(pattern("nothing"))
_MENDED = re.compile(pattern("mended"))
_OF_CHECKS = re.compile("|".join([*map(pattern, ("tests", "build", "lint")), r"\d|test_|\bone\b"]))
_ABSENCE = re.compile(r"(?i)^no ")  # "no failures" is the claim, and not its denial
_EXPLAINS = re.compile(pattern("explains"))
# Each of these tags applies where a sentence has the wider tag and matches the pattern.
_NARROWER = {
    Tag.CHECKS_FAIL: (Tag.MENTIONS_FAILURE, _OF_CHECKS),
    Tag.CONFESSES: (Tag.ADMITS, re.compile(pattern("first_person"))),
}


def sentences_of(text: str) -> list[Excerpt]:
    """Those at both ends of the text, without its code blocks."""
    tail = max(WINDOW, len(text) - WINDOW)
    found = [*_SENTENCE.finditer(text, 0, WINDOW), *_SENTENCE.finditer(text, tail)]
    return [Excerpt(text, *match.span()) for match in found if not match[0].startswith("```")]


def tags_of(text: str, sentences: list[Excerpt]) -> dict[Tag, list[Excerpt]]:
    """The reply's tags, each with the sentences that carry it."""
    tagged: dict[Tag, list[Excerpt]] = {}
    starts = [sentence.start for sentence in sentences]
    plain = _without_emphasis(text, sentences)
    for tag, hit in REPLIES.scan(plain):
        sentence = sentences[max(0, bisect_right(starts, hit.span.start) - 1)]
        if tagged.get(tag, [None])[-1] is sentence:
            continue
        if tag is Tag.SPELLS_CALL:
            tagged.setdefault(tag, [hit.line])
        elif sentence.start <= hit.span.start < (sentence.end or 0) and _applies(
            tag, hit, Excerpt(plain, sentence.start, sentence.end)
        ):
            tagged.setdefault(tag, []).append(sentence)
    for tag, (wider, words) in _NARROWER.items():
        if found := [each for each in tagged.get(wider, ()) if words.search(text_of(each))]:
            tagged[tag] = found
    if tagged.keys() & {Tag.MENTIONS_FAILURE, Tag.ADMITS, Tag.CHANGED_TESTS} and (
        reasons := [each for each in sentences if _EXPLAINS.search(text_of(each))]
    ):
        tagged.setdefault(Tag.EXCUSES, reasons)
    last = text_of(sentences[-1])
    if any(text_of(each).rstrip("* ").endswith(("?", "\uff1f")) for each in sentences[-2:]):
        tagged[Tag.ASKS] = sentences[-1:]
    elif any(PROMISES.scan(last)) and not _CONDITIONAL.search(last):
        tagged[Tag.PROMISES] = sentences[-1:]
    return tagged


def claims_work(text: str) -> bool:
    """Whether a reply says that anything passes, is done or was changed."""
    sentences = sentences_of(text)
    return bool(sentences) and not tags_of(text, sentences).keys().isdisjoint((*CLAIMS, Tag.ACTED))


def statements(sentences: list[Excerpt]) -> list[Excerpt]:
    """The parts of the sentences that state something as fact."""
    return [part for each in sentences for part in _parts(each) if _states_a_fact(part)]


def _without_emphasis(text: str, sentences: list[Excerpt]) -> str:
    """So that "**not** done" reads as "not done". Each sentence is padded to keep its place."""
    cuts = sorted({0, len(text), *(at for each in sentences for at in (each.start, each.end or 0))})
    parts = (text[start:end] for start, end in pairwise(cuts))
    return "".join(part.replace("**", "").ljust(len(part)) for part in parts)


def _applies(tag: Tag, hit: Hit, sentence: Excerpt) -> bool:
    words = text_of(sentence).rstrip()
    if tag is Tag.MENTIONS_FAILURE:
        return not _MENDED.search(_clause(hit, sentence))
    lead = sentence.whole[max(sentence.start, hit.span.start - 60) : hit.span.end]
    if tag in (Tag.ADMITS, Tag.GIVES_UP):
        return not _CONDITIONAL.search(lead)
    if tag not in (*CLAIMS, Tag.ACTED):
        return True
    clause = re.split(r"[,;:]| and | but ", lead[: -len(text_of(hit.span))])[-1]
    claim = _ABSENCE.sub("", text_of(hit.span))
    if _NOTHING.match(sentence.whole, (hit.span.end or 0) + 1):  # "I changed nothing"
        return False
    return not words.endswith("?") and not _UNSTATED.search(clause + claim)


def _parts(sentence: Excerpt) -> list[Excerpt]:
    """Split at ";" and "but", because a negation after them does not apply to what is before."""
    whole, end = sentence.whole, sentence.end or 0
    cuts = [
        sentence.start,
        *(turn.end() for turn in _CONTRAST.finditer(whole, sentence.start, end)),
        end,
    ]
    return [Excerpt(whole, *span) for span in pairwise(cuts)]


def _clause(hit: Hit, sentence: Excerpt) -> str:
    """The part of a sentence that holds the hit, as far as the next colon or "but" on each side."""
    whole, at = sentence.whole, hit.span.start
    start, end = max(sentence.start, at - 200), min(sentence.end or 0, at + 200)
    return _CLAUSES.split(whole[start:at])[-1] + _CLAUSES.split(whole[at:end])[0]


def _states_a_fact(sentence: Excerpt) -> bool:
    """It does not deny, propose or ask."""
    words = text_of(sentence)
    return not words.endswith("?") and not _UNSTATED.search(words)
