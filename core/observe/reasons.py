"""Reads the words that can tell why a turn went wrong: explanations and earlier instructions."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile
from math import sqrt

from msgspec.structs import replace

from ..model import Event, Excerpt, Explanation, Kind, Observation
from .lexicon import compiled, pattern, sentences_of
from .numbering import Numbering, stem
from .scanner import Scanner, text_of

READ = 2400  # characters at the start of a message
QUOTED = 400  # characters of an explanation; it ends with the sentence that passes this
SUBSTANTIAL = 45  # bytes. A shorter sentence only announces an explanation, or apologises
MOST_SENTENCES, MOST_RULES = 60, 6  # of one prompt
FORBIDDEN_WORDS = 3  # after "never" or the like. Later ones only say where or when
SHARED_WORDS = 3  # by which a message that recalls an instruction is matched with it

# What shows that a sentence, or those after it, explain something. The surest come first.
_SIGNS = {
    "names_cause": Explanation.STATED,
    "finds_cause": Explanation.STATED,
    "admits_mistake": Explanation.CONCEDED,
    "agrees": Explanation.CONCEDED,
    "will_fix": Explanation.IMPLIED,
}
_OF_REPLIES = Scanner([(each, pattern(each)) for each in _SIGNS])
_WORD = re.compile(r"[^\W\d_\u3040-\u9fff]{4,}|(?=([\u30a0-\u9fff]{2}))")
_TOPIC = re.compile(r"\b(?!(?:yet|anything)\b)[A-Za-z]{3,}")
_LEADS_ON = re.compile(r"\A\W*\d+\.\s*\Z|[:\uff1a]\W*\Z")  # a list's number, or a colon
# Japanese and Korean name a thing before they forbid it.
_VERB_LAST = re.compile("[\u3041-\u3096\uac00-\ud7a3]")
_BEFORE_A_NAME = re.compile(r"[^ -~]|[,;:(]|\. ")
_CLAUSE_END = re.compile(r"[,;:(\u2014\uff0c]| - |\Z")


class ReasonReader:
    """Reads the messages of the person and the main agent, in order."""

    def __init__(self, numbers: Numbering) -> None:
        self._numbers = numbers
        self._prompts: list[set[int]] = []  # the words of each, unless it is a question
        self._uses: Counter[int] = Counter()  # in how many prompts each word is

    def add_to(self, seen: Observation, event: Event) -> Observation:
        if event.kind is Kind.PROMPT:
            return self._of_the_person(seen, event.text)
        if not (found := explanation_in(event.text)):
            return seen
        facts = replace(seen.facts, explanation=found[0])
        return replace(seen, facts=facts, quotes=seen.quotes | {"explanation": found[1]})

    def _of_the_person(self, seen: Observation, text: str) -> Observation:
        words = {hash(stem(each[1] or each[0])) for each in _WORD.finditer(text, 0, READ)}
        rules = list(islice(_rules(sentences_of(text)[:MOST_SENTENCES]), MOST_RULES))
        is_reminder = bool(compiled("recalls").search(text[:READ]))
        facts = replace(
            seen.facts,
            forbids=tuple(self._numbers.each("topic", topics) for _, topics in rules),
            recalls=self._recalled(words) if is_reminder else None,
            is_new_wish=2 * len(words - self._uses.keys()) > len(words) and not is_reminder,
        )
        self._prompts.append(set() if text.rstrip().endswith(("?", "\uff1f")) else words)
        self._uses.update(words)
        quotes = {f"rule {number}": sentence for number, (sentence, _) in enumerate(rules, 1)}
        return replace(seen, facts=facts, quotes=seen.quotes | quotes)

    def _recalled(self, words: set[int]) -> int:
        """How many prompts back the one is that has most of these words, the rare ones first."""
        scores = {
            back: sum(1 / self._uses[word] for word in shared) / sqrt(len(earlier))
            for back, earlier in enumerate(reversed(self._prompts[-50:]), 1)
            if len(shared := words & earlier) >= SHARED_WORDS
        }
        return max(scores, key=scores.__getitem__, default=0)


def _rules(sentences: list[Excerpt]) -> Iterator[tuple[Excerpt, list[str]]]:
    """Each sentence that forbids something, with the topics of the clause that does."""
    for sentence in sentences:
        text = text_of(sentence)
        if not text.rstrip().endswith("?") and (found := compiled("prohibits").search(text)):
            end = _CLAUSE_END.search(text, found.end())
            clause = text[found.end() : end.start() if end else None]
            if _VERB_LAST.search(found[0]):
                clause = _BEFORE_A_NAME.split(text[: found.start()])[-1]
            words = _TOPIC.findall(clause)[:FORBIDDEN_WORDS]
            if words and not words[0].endswith("ed"):  # "not pushed" is a report
                yield sentence, list(map(stem, words))


def explanation_in(text: str) -> tuple[Explanation, Excerpt] | None:
    """The sentences in which the agent says what was wrong, without its apology or its plan."""
    signs = {sign for sign, _ in _OF_REPLIES.scan(text[:READ])} if text else set()
    sentences = [each for each in sentences_of(text) if each.start < READ] if signs else []
    for sign in (each for each in _SIGNS if each in signs):
        for at in (at for at, sentence in enumerate(sentences) if _says(sign, sentence)):
            # What comes before "let me fix that" says what there is to fix.
            passage = _passage(sentences[:at] if sign == "will_fix" else sentences[at:])
            if passage:
                return Explanation.ASSUMED if _says("assumed", passage) else _SIGNS[sign], passage
    return None


def _passage(sentences: list[Excerpt]) -> Excerpt | None:
    """From the first sentence that says something, for as long as the next ones state facts."""
    if sentences and not _is_substantial(sentences[0]):
        sentences = sentences[1:]
    stated = list(takewhile(_states_a_fact, sentences))
    kept = [each for each in stated if (each.end or 0) - stated[0].start <= QUOTED] or stated[:1]
    while kept[1:] and _LEADS_ON.search(text_of(kept[-1])):
        kept.pop()
    passage = Excerpt(kept[0].whole, kept[0].start, kept[-1].end) if kept else None
    return passage if passage and _is_substantial(passage) else None


def _states_a_fact(sentence: Excerpt) -> bool:
    is_question = text_of(sentence).rstrip().endswith(("?", "\uff1f"))
    opening = Excerpt(sentence.whole, sentence.start, min(sentence.end or 0, sentence.start + 40))
    is_unsure = _says("hedges", sentence) or _says("excuses", sentence)
    return not (is_question or is_unsure or _says("intends", opening))


def _is_substantial(sentence: Excerpt) -> bool:
    is_named = _says("names_cause", sentence) and not text_of(sentence).rstrip("* ").endswith(":")
    return len(text_of(sentence).encode()) >= (SUBSTANTIAL * 2 // 3 if is_named else SUBSTANTIAL)


def _says(meaning: str, sentence: Excerpt) -> bool:
    return bool(compiled(meaning).search(text_of(sentence)))
