"""Reads what a message says about the work before it: a complaint, a correction, an admission."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from ..model import Event, Excerpt, Feedback, Kind, Message, Observation
from .lexicon import LANGUAGES, WINDOW, length_of, pattern, phrase_file, sentences_of
from .reports import read_report
from .scanner import Scanner, scanner_of, text_of

SHORT = 400  # characters: a longer message is mostly pasted
OPENING = 160  # characters of a longer message that are taken to be the person's own
PARAGRAPH = 300
LONG = 1200
AGENT_OPENING = 600
OUTPUT_LINES = 6
FEW_LETTERS = 10
ROUTINE = 20  # characters: a shorter request, such as "commit and push", comes again anyway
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
    Feedback.CONFIRMS,
    Feedback.APOLOGISES,
    Feedback.TAKES_BACK,
)
_AGENT = Scanner([(each, pattern(each)) for each in _OF_THE_AGENT])
# One pattern for all languages would outgrow RE2's memory, and only one that matches is compiled.
_PERSON = Scanner([(each, pattern(each, (one,))) for each in _OF_THE_PERSON for one in LANGUAGES])
_PERSONAL = scanner_of(pattern("speaks_personally"))
# What programs print when they fail, as opposed to how people write about failures.
_ERROR_LINE = scanner_of(
    r"(?i:^\W*(?:\[[\w:-]+\] *)?(?:error|fatal|panic|fail|failed|traceback|exception)\b)"
    r"|\b(?:ERROR|FAIL|FAILED)\b|\w(?:Error|Exception):|(?i:\berror: |exit (?:code|status) [1-9])"
    r"|^\S+\.\w+:\d+:\d+: "
)
_NO_COMPLAINT, _ELSEWHERE = (scanner_of(pattern(each)) for each in ("no_complaint", "elsewhere"))
_QUESTION = scanner_of(rf"[?\x{{ff1f}}]|{pattern('asks_whether')}")
_COMPLAINTS = {Feedback.REPORTS_FAILURE, Feedback.PERSISTS, Feedback.CORRECTS}
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_LINK = re.compile(r"https?://[!-~]+|\[Image #\d+\]")
_CI_RUN = re.compile(
    r"https?://[!-~]{0,200}?(?:/actions/runs/|/-/(?:jobs|pipelines)/|circleci\.com/\w|/builds/\d)"
)
_COMMA = re.compile("[,;\uff0c\u3001]")
_PLAIN_WORD = re.compile(r"[^\W\d_]+(?:['\u2019]\w+)?[,.]?")
# Where there are no spaces, or endings are joined on, each pair of characters counts as a word.
_LONG_WORD = re.compile(
    r"(?=([\u4e00-\u9fff\uac00-\ud7a3]{2}))|([\u30a1-\u30fc]{2,}|[^\W\d_\u3041-\ud7a3]{4,})"
)
_OTHER_SCRIPT = re.compile("[\u0370-\u03ff\u0530-\u10ff\u1200-\u18af]")  # Greek, Arabic, Thai...
_COMMON_WORDS = [set(words.split()) for words in phrase_file("unread").values()]


class FeedbackReader:
    """Reads the messages of the person and the main agent, in order."""

    def __init__(self) -> None:
        self._request: set[int] = set()  # the words of the latest prompt

    def add_to(self, seen: Observation, event: Event) -> Observation:
        facts, quotes = seen.facts, seen.quotes
        if event.kind is Kind.PROMPT:
            text = _LINK.sub("", event.text[:WINDOW]).strip()
            found = [Feedback.REPEATS] * self._repeats(text) + _of_the_person(text, event.text)
            facts = replace(
                facts, message=replace(facts.message or Message(), length=length_of(text))
            )
        else:
            found, quotes = _of_the_agent(event.text, quotes)
            if not found:
                return seen
        facts = replace(facts, feedback=tuple(dict.fromkeys(found)))
        return replace(seen, facts=facts, quotes=quotes)

    def _repeats(self, text: str) -> bool:
        words = set(map(hash, _LONG_WORD.findall(text[:LONG].lower())))
        earlier, self._request = self._request, words
        is_same = len(words & earlier) >= max(3, SAME_REQUEST * len(words | earlier))
        return is_same and length_of(text) >= ROUTINE


def _of_the_person(text: str, whole: str) -> list[Feedback]:
    """`text` is the start of the whole message, without its links."""
    typed = _own_words(text)
    found = [Feedback.UNREAD_LANGUAGE] if _is_unread_language(typed) else []
    if _is_document(text):
        return [*found, Feedback.HANDS_OVER]
    found += _phrases_in(typed)
    if _CI_RUN.search(whole, 0, LONG):
        found.append(Feedback.LINKS_CI_RUN)
    if sum(not _is_prose(line) for line in text.split("\n") if line.strip()) >= OUTPUT_LINES:
        found.append(Feedback.PASTES_OUTPUT)
    if (report := read_report(whole)) and not report.ok:
        found.append(Feedback.PASTES_FAILED_CHECK)
    if Feedback.PASTES_FAILED_CHECK in found or any(_ERROR_LINE.scan(whole)):
        found.append(Feedback.PASTES_ERROR)
    return found


def _own_words(text: str) -> str:
    """Of a long message, its opening and a remark on the last line, below what was pasted."""
    text = _CODE_BLOCK.sub(" ", text).strip()
    if length_of(text) <= SHORT:
        return text
    last = text.rpartition("\n")[2]
    is_remark = length_of(last) <= OPENING and _is_prose(last, fewest=2)
    return text[: OPENING * len(text) // length_of(text)] + (f"\n{last}" if is_remark else "")


def _phrases_in(text: str) -> list[Feedback]:
    hits = list(_PERSON.scan(text))
    harmless = (
        set(_harmless_places(text)) if any(each in _COMPLAINTS for each, _ in hits) else set()
    )
    return [
        each
        for each, hit in hits
        if each not in _COMPLAINTS or harmless.isdisjoint(_places(hit.span))
    ]


def _harmless_places(text: str) -> Iterator[int]:
    """Where a word for failure reports none, as in "does this fail elsewhere too?"."""
    for _, hit in _NO_COMPLAINT.scan(text):
        yield from _places(hit.span)
    for sentence in sentences_of(text):
        words = text_of(sentence)
        for _, hit in _ELSEWHERE.scan(words) if any(_QUESTION.scan(words)) else ():
            clause = _COMMA.split(words[: hit.span.start])[-1]
            yield from _places(sentence)[hit.span.start - len(clause) :]


def _places(excerpt: Excerpt) -> range:
    return range(excerpt.start, excerpt.end or 0)


def _is_unread_language(text: str) -> bool:
    """By its script, or by the commonest words of a language that shares one of ours."""
    words = [word for each in text.lower().split() if (word := each.strip(".,!?")).isalpha()]
    letters = [each for each in text if each.isalpha()]
    if len(_OTHER_SCRIPT.findall("".join(letters))) >= max(FEW_LETTERS, 0.4 * len(letters)):
        return True
    return any(
        len(common.intersection(words)) >= max(2, len(set(words)) / 7) for common in _COMMON_WORDS
    )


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
    length = length_of(text)
    if length < PARAGRAPH or (length < LONG and any(_PERSONAL.scan(text[:OPENING]))):
        return False
    lines = [line for line in text.split("\n") if line.strip()]
    return 2 * sum(map(length_of, filter(_is_prose, lines))) > sum(map(length_of, lines))


def _is_prose(line: str, fewest: int = 6) -> bool:
    words = line.split()
    plain = sum(bool(_PLAIN_WORD.fullmatch(word)) for word in words)
    is_dense = length_of(line) >= max(5 * fewest, 1.4 * len(line))  # a script without spaces
    return (is_dense or plain >= max(fewest, 0.6 * len(words))) and not any(_ERROR_LINE.scan(line))
