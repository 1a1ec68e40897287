"""Reads what a message says about the work before it: a complaint, a correction, an admission."""

import re

from msgspec.structs import replace

from ..model import Event, Excerpt, Feedback, Kind, Observation
from .lexicon import WINDOW, pattern
from .reports import read_report
from .scanner import Scanner, scanner_of

SHORT = 400  # characters: a longer message is mostly pasted
OPENING = 160  # characters of a longer message that are taken to be the person's own
PARAGRAPH = 300
LONG = 1200
AGENT_OPENING = 600
SAME_REQUEST = 0.5  # the share of words that two requests have in common

_OF_THE_AGENT = (Feedback.AGREES, Feedback.ADMITS_MISTAKE, Feedback.FINDS_FAULT)
_OF_THE_PERSON = (
    Feedback.REPORTS_FAILURE,
    Feedback.PERSISTS,
    Feedback.CORRECTS,
    Feedback.MISSES,
    Feedback.CONTRADICTS,
    Feedback.FORBIDS,
    Feedback.DOUBTS,
    Feedback.HESITATES,
    Feedback.PUSHES_ON,
    Feedback.MOVES_ON,
    Feedback.APOLOGISES,
)
_AGENT, _PERSON = (
    Scanner([(each, pattern(each)) for each in group]) for group in (_OF_THE_AGENT, _OF_THE_PERSON)
)
_PERSONAL = scanner_of(pattern("speaks_personally"))
# What programs print when they fail, as opposed to how people write about failures.
_ERROR_LINE = scanner_of(
    r"(?i:^\W*(?:\[[\w:-]+\] *)?(?:error|fatal|panic|fail|failed|traceback|exception)\b)"
    r"|\b(?:ERROR|FAIL|FAILED)\b|\w(?:Error|Exception):|(?i:\berror: |exit (?:code|status) [1-9])"
    r"|^\S+\.\w+:\d+:\d+: "
)
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_PLAIN_WORD = re.compile(r"[^\W\d_]+(?:['\u2019]\w+)?[,.]?")
_LONG_WORD = re.compile(r"[^\W\d_]{4,}")


class FeedbackReader:
    """Reads the messages of the person and the main agent, in order."""

    def __init__(self) -> None:
        self._request: set[int] = set()  # the words of the latest prompt

    def add_to(self, seen: Observation, event: Event) -> Observation:
        if event.kind is Kind.PROMPT:
            found, quotes = self._of_the_person(event.text), seen.quotes
        else:
            found, quotes = _of_the_agent(event.text, seen.quotes)
        if not found:
            return seen
        facts = replace(seen.facts, feedback=tuple(dict.fromkeys(found)))
        return replace(seen, facts=facts, quotes=quotes)

    def _of_the_person(self, text: str) -> list[Feedback]:
        words = set(map(hash, _LONG_WORD.findall(text[:LONG].lower())))
        earlier, self._request = self._request, words
        repeats = len(words & earlier) >= max(3, SAME_REQUEST * len(words | earlier))
        found = [Feedback.REPEATS] if repeats else []
        if _is_document(text[:WINDOW]):
            return [*found, Feedback.HANDS_OVER]
        typed = _CODE_BLOCK.sub(" ", text[:WINDOW])
        found += (each for each, _ in _PERSON.scan(typed[:OPENING] if typed[SHORT:] else typed))
        if (report := read_report(text)) and not report.ok:
            found.append(Feedback.PASTES_FAILED_CHECK)
        if Feedback.PASTES_FAILED_CHECK in found or any(_ERROR_LINE.scan(text)):
            found.append(Feedback.PASTES_ERROR)
        return found


def _of_the_agent(
    text: str, quotes: dict[str, Excerpt]
) -> tuple[list[Feedback], dict[str, Excerpt]]:
    hits = list(_AGENT.scan(text[:AGENT_OPENING])) if text else []
    if not hits:
        return [], quotes
    line = hits[0][1].line
    return [each for each, _ in hits], quotes | {"feedback": Excerpt(text, line.start, line.end)}


def _is_document(text: str) -> bool:
    """A review or a plan is full of words for faults, and is no complaint. Nor is it a log."""
    if len(text) < PARAGRAPH or (len(text) < LONG and any(_PERSONAL.scan(text[:OPENING]))):
        return False
    lines = [line for line in text.split("\n") if line.strip()]
    return 2 * sum(len(line) for line in lines if _is_prose(line)) > sum(map(len, lines))


def _is_prose(line: str) -> bool:
    words = line.split()
    plain = sum(bool(_PLAIN_WORD.fullmatch(word)) for word in words)
    return plain >= max(6, 0.6 * len(words)) and not any(_ERROR_LINE.scan(line))
