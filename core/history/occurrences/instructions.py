"""What the person typed about how to work, as opposed to the task at hand."""

import re
from collections.abc import Iterator

from ...model import Feedback, Step
from ...observe.lexicon import compiled, pattern
from ..occurrence import Occurrence, OccurrenceKind
from .reading import Reading

LONGEST = 160  # characters of a sentence
_PASTED = {Feedback.HANDS_OVER, Feedback.PASTES_ERROR}
# What a front end wraps in tags, code, and quoted lines were not typed by the person.
_NOT_TYPED = re.compile(
    r"(?ms)<([\w-]+)>.*?(?:</\1>|\Z)|\A.*</[\w-]+>|```.*?(?:```|\Z)|^[> \t].*?$"
)
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n+")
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
        text = _POLITE.sub("", sentence)
        is_whole = len(text) <= LONGEST and not re.search(r"…|\[REDACTED|:\Z", text)
        if not is_whole or len(_gist(text).split()) < 2:
            continue
        is_extra = follows_work or position > 0
        is_chore = compiled("orders_a_chore").match(text) and not compiled("one_off").search(text)
        if (compiled("sets_a_rule").match(text) and "?" not in text) or (is_extra and is_chore):
            yield text.rstrip(".!?;, ")


def _gist(text: str) -> str:
    """Equal for two wordings that differ in politeness, articles or punctuation."""
    words = _WORD.findall(text.lower().replace("\u2019", "'").replace("do not", "don't"))
    return " ".join(word for word in words if not compiled("filler").fullmatch(word))
