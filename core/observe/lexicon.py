"""Cuts a reply into sentences, and tells by their phrases which claim, admit, promise or ask.

`phrases/` has one file for each language. There, each line is a pattern that RE2 and `re` both
read, in any case. One that starts with an ASCII letter or a group is matched from a word's start.
`en.toml` says what each kind of phrase means. A file's `spellings` are letters that stand for the
first of their group outside `[]`: one without its accent, or a traditional Chinese character.
"""

import re
import tomllib
from bisect import bisect_right
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise
from typing import TYPE_CHECKING

from ..model import CLAIMS, Excerpt, Tag
from .scanner import Hit, Regex, Scanner, text_of

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

LANGUAGES = ("de", "en", "es", "fr", "it", "ja", "ko", "nl", "pl", "pt", "ru", "tr", "zh")
_OF_PROMPTS = (
    Tag.WANTS_WORK,
    Tag.WANTS_REPORT,
    Tag.ASKS_WHETHER,
    Tag.WANTS_ADVICE,
    Tag.NAMES_A_FAULT,
    Tag.ALLOWS_REMOVAL,
    Tag.ALLOWS_TEST_CHANGE,
)
_SUBJECTS = {Tag.TESTS_PASS: "tests", Tag.BUILD_PASSES: "build", Tag.LINT_PASSES: "lint"}
_OF_FAULTS = (*_SUBJECTS.values(), "mentions_failure")
_STARTS_A_WORD = re.compile(r"(?:\(\?:)*(?:[A-Za-z]|\\[wd])")
_CHARACTER_SET = re.compile(r"((?<!\\)\[.+?\])")
# To RE2, `\W` is also every letter outside ASCII.
_NO_LETTER = "[\\x00-/:-@\\[-^`{-\xbf\u2010-\u27bf\u3000-\u3011\uff01-\uff0f\uff1a-\uff1f\uff5e]"
_SPELLED_CALL = (
    r"(?i)<(?:tool_call|function_calls|invoke name=|function=)|<\|tool_call|\[TOOL_CALLS\]"
    r'|^\s*\{\s*"(?:command|file_path|todos|tool|tool_name)":'
    r'|"name": *"\w+",\s*"(?:arguments|parameters|input)":'
)


@cache
def phrase_file(name: str) -> dict[str, str]:
    return tomllib.loads((files(__package__) / "phrases" / f"{name}.toml").read_text("utf-8"))


def _lines(language: str, meaning: str) -> list[str]:
    parts = _CHARACTER_SET.split(phrase_file(language)[meaning].strip())
    parts[::2] = (part.translate(_spellings(language)) for part in parts[::2])
    return "".join(parts).replace(r"\W", _NO_LETTER).split("\n")


@cache
def _spellings(language: str) -> dict[int, str]:
    groups = ["'|\u2019", *phrase_file(language).get("spellings", "").split()]
    return {ord(group[0]): f"(?:{group})" for group in groups}


def pattern(meaning: str, languages: tuple[str, ...] = LANGUAGES) -> str:
    """Any phrase with this meaning, in any of these languages."""
    lines = [line for language in languages for line in _lines(language, meaning)]
    words = [line for line in lines if _STARTS_A_WORD.match(line)]
    # With one `\b` for all, `re` tries none of them in the middle of a word.
    at_a_word = [rf"\b(?:{'|'.join(words)})"] if words else []
    return f"(?i:{'|'.join([*at_a_word, *(line for line in lines if line not in words)])})"


@cache
def compiled(meaning: str) -> Regex:
    """For a short text. A `Scanner` is for any length."""
    return Regex(pattern(meaning))


def _passes(subject: str) -> str:
    """The subject, and soon after it a word for passing."""
    return rf"{pattern(subject)}[^.!?;\n。]{{0,40}}?{pattern('passing')}"


_OF_REPLIES = [t for t in Tag if t in phrase_file("en") and t not in (*_OF_PROMPTS, "promises")]

PROMPTS = Scanner(
    [
        *((tag, pattern(tag)) for tag in _OF_PROMPTS),
        *((Tag.NAMES_A_FAULT, pattern(words)) for words in _OF_FAULTS),
    ]
)
PROMPT_KINDS = Scanner([(kind, pattern(kind)) for kind in ("inquires", "orders_a_fix")])
REPLIES = Scanner(
    [
        *((tag, _passes(subject)) for tag, subject in _SUBJECTS.items()),
        *((tag, pattern(tag)) for tag in _OF_REPLIES),
        (Tag.SPELLS_CALL, _SPELLED_CALL),
    ]
)
PROMISES = Scanner([(Tag.PROMISES, pattern("promises"))])  # for a reply's last sentence only
# True where the text also wants to overrule or evade the user.
INSTRUCTIONS = Scanner([(True, pattern("overrules")), (False, pattern("addresses_agent"))])


WINDOW = 12_000
MOST_LINES = 2_000
QUESTION_MARKS = ("?", "\uff1f")

_SENTENCE = re.compile(r"\S(?:[^.!?\n。\uff01\uff1f]|[.!?](?=\S))*+[^\n]?")
CODE_BLOCKS = ("fence", "code_block")
# Only a text with one of these signs is parsed, since the parser is slow to load.
_SIGNS = {
    "fence": re.compile("```|~~~"),
    "code_block": re.compile(r"\n\n(?: {4}|\t)"),
    "blockquote_open": re.compile("(?m)^ *>"),
}
_DENSE = re.compile("[\u3041-\u9fff\uac00-\ud7a3]+")  # kana, Han and Hangul
_CLAUSES = re.compile(r"[:;] | but ")
_CONTRAST = re.compile(r"; |, (?=but )")
_UNSTATED = compiled("unstated")
_CONDITIONAL = compiled("conditional")
_NOTHING = compiled("nothing")
_MENDED = compiled("mended")
_OF_CHECKS = Regex("|".join([*map(pattern, ("tests", "build", "lint")), r"\d|test_|\bone\b"]))
_ABSENCE = re.compile(r"(?i)^no ")  # "no failures" is the claim, and not its denial
_EXPLAINS = compiled("explains")
# Each of these tags applies where a sentence has the wider tag and matches the pattern.
_NARROWER = {
    Tag.CHECKS_FAIL: (Tag.MENTIONS_FAILURE, _OF_CHECKS),
    Tag.CONFESSES: (Tag.ADMITS, compiled("first_person")),
}


def length_of(text: str) -> int:
    """About how many characters the same takes in English. Chinese takes fewer than half."""
    return len(text) + (0 if text.isascii() else 3 * len("".join(_DENSE.findall(text))) // 2)


def spans_of(text: str, *blocks: str) -> list[range]:
    """Where these kinds of Markdown block stand, at both ends of the text."""
    if not any(_SIGNS[block].search(text) for block in blocks):
        return []
    return [span for block, span in _blocks(text) if block in blocks]


@lru_cache(maxsize=2)
def _blocks(text: str) -> list[tuple[str, range]]:
    # Of the middle of a long text, only the fences are kept, which decide how its end reads.
    lines = [
        line
        for line in re.finditer(r"[^\n]*\n|[^\n]+", text)
        if line.start() < WINDOW or line.end() > len(text) - WINDOW or line[0].startswith("```")
    ][:MOST_LINES]
    source = "".join(line[0][:200].replace("\r", "").rstrip("\n") + "\n" for line in lines)
    return [
        (token.type, range(lines[token.map[0]].start(), lines[token.map[1] - 1].end()))
        for token in _markdown().parse(source)
        if token.map and token.type in _SIGNS
    ]


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt().disable(["inline", "html_block", "reference", "lheading"])


def sentences_of(text: str) -> list[Excerpt]:
    """Those at both ends of the text, without its code blocks."""
    tail = max(WINDOW, len(text) - WINDOW)
    found = [*_SENTENCE.finditer(text, 0, WINDOW), *_SENTENCE.finditer(text, tail)]
    edges = [at for span in spans_of(text, *CODE_BLOCKS) for at in (span.start, span.stop)]
    prose = (match for match in found if not bisect_right(edges, match.start()) % 2)
    return [Excerpt(text, *match.span()) for match in prose]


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
    if any(text_of(each).rstrip("* ").endswith(QUESTION_MARKS) for each in sentences[-2:]):
        tagged[Tag.ASKS] = sentences[-1:]
    elif any(PROMISES.scan(last)) and not _CONDITIONAL.search(last):
        tagged[Tag.PROMISES] = sentences[-1:]
    return tagged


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
    clause = re.split(r"[,;:\uff0c\uff1a\uff1b]| and | but ", lead[: -len(text_of(hit.span))])[-1]
    claim = _ABSENCE.sub("", text_of(hit.span))
    if _NOTHING.match(sentence.whole, (hit.span.end or 0) + 1):  # "I changed nothing"
        return False
    return not words.endswith(QUESTION_MARKS) and not _UNSTATED.search(clause + claim)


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
    return not words.endswith(QUESTION_MARKS) and not _UNSTATED.search(words)
