"""What the person typed about how to work, as opposed to the task at hand."""

import re
from collections.abc import Iterator

from ...model import Feedback, Step
from ...observe.lexicon import compiled, pattern
from ...observe.numbering import stem
from ..occurrence import Occurrence, OccurrenceKind
from .reading import Reading

LONGEST = 160  # characters of a sentence
LONGEST_CHORE = 5  # words that count; an order with more describes a task
_PASTED = {Feedback.HANDS_OVER, Feedback.PASTES_ERROR}
# What a front end wraps in tags, code, and quoted lines were not typed by the person.
_NOT_TYPED = re.compile(
    r"(?ms)<([\w-]+)>.*?(?:</\1>|\Z)|\A.*</[\w-]+>|```.*?(?:```|\Z)|^[> \t].*?$"
)
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n+")
_AFTERTHOUGHT = re.compile(r",\s+(?=(?:and|but)\s)")
_POLITE = re.compile(rf"\A(?:[\s*-]*{pattern('polite')}[\s,]+)*[\s*-]*")
_WORD = re.compile(r"\w[\w:./'-]*\w|\w")


def instructions(reading: Reading) -> Iterator[Occurrence]:
    follows_work = False
    for turn in reading.run.turns:
        for prompt in turn.prompts:
            for text in _instructions_in(prompt, follows_work):
                found = Occurrence(OccurrenceKind.INSTRUCTION, _gist(text), prompt.number, text)
                # The request that it sets off is one that a standing rule would save.
                yield reading.costing(
                    found, prompt.number, min(prompt.number + 1, turn.last.number)
                )
        follows_work |= bool(turn.edits)


def _instructions_in(prompt: Step, follows_work: bool) -> Iterator[str]:
    if not prompt.excerpt or _PASTED.intersection(prompt.facts.feedback):
        return
    sentences = filter(None, _SENTENCE_END.split(_NOT_TYPED.sub("\n", prompt.excerpt).strip()))
    for position, sentence in enumerate(sentences):
        afterthoughts = _AFTERTHOUGHT.split(sentence)[1:][-1:]
        found = _instruction(sentence, is_extra=follows_work or position > 0)
        yield from filter(None, [found] if found else map(_instruction, afterthoughts))


def _instruction(sentence: str, is_extra: bool = True) -> str | None:
    """A chore counts only beside or after a task. Alone, it is the task."""
    text = _POLITE.sub("", sentence)
    if len(text) > LONGEST or re.search(r"…|\[REDACTED|:\Z", text):
        return None
    words = _words(text)
    is_a_reply = all(compiled("of_the_moment").fullmatch(word) for word in words)
    if len(words) < 2 or is_a_reply or compiled("points_back").search(text):
        return None
    is_chore = compiled("orders_a_chore").match(text) and not compiled("one_off").search(text)
    is_extra &= len(words) <= LONGEST_CHORE
    is_rule = compiled("sets_a_rule").match(text) and "?" not in text
    return text.rstrip(".!?;, ") if is_rule or (is_extra and is_chore) else None


def _words(text: str) -> list[str]:
    """Without politeness, emphasis and articles, and with one word for every negation."""
    text = compiled("negates").sub("not", compiled("emphasis").sub("", text.lower()))
    return [word for word in _WORD.findall(text) if not compiled("filler").fullmatch(word)]


def _gist(text: str) -> str:
    """Equal for two wordings of one instruction. Their order tells `a, not b` from `b, not a`."""
    return " ".join(stem(word) if word.isalpha() else word for word in _words(text))
