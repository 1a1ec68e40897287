"""Reads what a prompt asks for, and what a reply claims, admits and states without a source."""

import re
from collections.abc import Iterable, Iterator
from itertools import combinations, islice
from string import ascii_lowercase, digits

from ..model import CLAIMS, Excerpt, Message, Tag
from ..model.turns import BRIEF_ANSWER
from .failures import crash_in
from .lexicon import (
    PROMPT_KINDS,
    PROMPTS,
    QUESTION_MARKS,
    WINDOW,
    compiled,
    length_of,
    pattern,
    sentences_of,
    statements,
    tags_of,
)
from .numbering import Numbering, stem
from .paths import FILE, base_of
from .scanner import scanner_of, text_of

BUDGET = 1_000_000  # characters; past this, whether a value has a source is unknown
RECENT = 24  # how many of the latest numbers a figure may have been worked out from

_IDENTIFIER = re.compile(r"[a-z_][a-z\d_]*")
NUMBER = re.compile(r"\d{1,3}(?:,\d{3}){1,4}(?:\.\d{1,9})?(?!\d)|\d{1,12}(?:[.,]\d{1,9})?")
_SCALES = (1, 100, 1000, 1 / 1000, 1 / 60, 1 / 1024, 1 / 1024**2, 1e-6)

SHORT = 60  # characters
VALUES = 12  # the most paths, names or figures of one reply that are looked up

_WORD = re.compile(r"[^\W\d_]{3,}")
_SPECIFIC = re.compile(r"[\d`]|\.\w")  # it may hold a figure, a name or a path
_FAILURE_TAGS = (Tag.ADMITS, Tag.MENTIONS_FAILURE)
_PARTLY = re.compile(
    r"(?i)\b(?:other|remaining|rest|new|relevant|related|targeted|focused|\d+ of \d+)\b"
)
_NAMES_TESTS = re.compile(r"`[^`]*[/._:][^`]*`|\w['\u2019]s (?:\w+ )?(?:test|spec)")
_CLAUSE_END = re.compile(r"[,;:\u2014] | and ")
_COUNT = re.compile(
    r"(?i)(?<![\d./])(\d{1,6}) (?:\w+ )?(?:tests?|specs?|pruebas|testes|passed|passing)\b"
)
_WROTE = re.compile(
    rf"{pattern('wrote')}(?: (?:[\w-]+ ){{0,4}}?{pattern('into')})?"
    r"(?: the| a)?(?: new)?(?: file)?[ :`*]+$"
)
# The speaker is its subject: "I have also added".
_SPEAKER = re.compile(rf"{pattern('first_person')}\S* (?:\w+ ){{0,2}}{pattern('wrote')}")
_EXCUSES = scanner_of(pattern("excuses"))
_DELIVER = re.compile(
    r"(?i)\b(?:write|save|create|output|store|produce|generate|put)\b"
    # "A summary of the errors in app.log" names its source.
    r"(?:[^.,\n]{0,60}\b(?:to|into|as|called|named|file)"
    r"|(?:(?!\b(?:of|for|about|from)\b)[^.,\n]){0,60}\b(?:in|at))[ :`'\"]+$"
    r"|\b(?:create|write|generate) [`'\"]?$"
)
_LOCATES = re.compile(rf"{pattern('locates')}[ :`*]+$")
_ORDER, _NO_ORDER = compiled("opens_with_order"), compiled("orders_nothing")
_NAME = re.compile(r"`([A-Za-z]\w*(?:_\w+|[a-z][A-Z]\w*))(?:\(\))?`")
_FIGURE = re.compile(
    rf"(?<![\w.,:/#$~≈-])({NUMBER.pattern})(?![\d/:-]|[.,]\d)( ?(?:%|m?s\b|[KMG]i?B\b))?"
)
_ROUGHLY = re.compile(
    r"(?i)\b(?:about|around|roughly|approx\w*|nearly|over|under|than|line|port|http)\W*$"
)


def value_of(number: str) -> float:
    grouped = "," in number and re.fullmatch(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?", number)
    return float(number.replace(",", "" if grouped else "."))


def _splitter(kept: str) -> bytes:
    """A table that lowers ASCII letters, and turns what is not kept of ASCII into spaces."""
    lowered = bytes(range(256)).lower()
    return bytes(code if code > 127 or chr(code) in kept else 32 for code in lowered)


class _Vocabulary:
    """The distinct pieces of many texts. Splitting bytes is ten times as fast as a pattern."""

    def __init__(self, texts: list[str], characters: str) -> None:
        self._texts, self._read = texts, 0
        self._table = _splitter(characters)
        self._pieces: set[bytes] = set()

    def new_pieces(self) -> str:
        """Those of the texts that were added since the last call."""
        unread, self._read = self._texts[self._read :], len(self._texts)
        pieces = set(b" ".join(map(str.encode, unread)).translate(self._table).split())
        pieces -= self._pieces
        self._pieces |= pieces
        return b" ".join(pieces).decode()


class SeenText:
    """It reads the texts only once a reply needs them, and many never do."""

    def __init__(self) -> None:
        self._left = BUDGET
        self._texts: list[str] = []
        self._word_pieces = _Vocabulary(self._texts, f"{ascii_lowercase}{digits}_")
        self._number_pieces = _Vocabulary(self._texts, f"{digits}.,")
        self._words: set[str] = set()
        self._numbers: set[float] = set()

    def add(self, text: str) -> None:
        self._left -= len(text)
        if self._left >= 0 and text:
            self._texts.append(text)

    def mark_incomplete(self) -> None:
        """After an image or a compaction, any value may have a source that is not recorded."""
        self._left = -1

    def new_words(self, text: str) -> int:
        words = set(_IDENTIFIER.findall(text.lower())) if self._left >= 0 else set()
        if words - self._words:
            self._words.update(_IDENTIFIER.findall(self._word_pieces.new_pieces()))
        return len(words - self._words)

    def lacks_word(self, text: str) -> bool:
        return self.new_words(text) > 0

    def lacks_figure(self, figure: str, beside: list[float]) -> bool:
        """Neither seen, nor one step of arithmetic away from recent numbers or those beside it."""
        value = value_of(figure)
        if self._left < 0 or value in self._numbers or value in self._all_numbers():
            return False
        decimals = len(f"{value:f}".rstrip("0").partition(".")[2])
        known = list({*islice(self._latest_numbers(), RECENT), *beside[:RECENT]} - {value, 0})
        derived = [number * scale for number in known for scale in _SCALES]
        derived += [sum(known), sum(number for number in beside if number != value)]
        for low, high in combinations(sorted(known), 2):
            gap = high - low
            derived += [low + high, gap, low * high, high / low, (low + high) / 2]
            derived += [100 * low / high, 100 * gap / high, 100 * gap / low]
        return all(abs(number - value) > 0.51 / 10**decimals for number in derived)

    def _all_numbers(self) -> set[float]:
        numbers = set(map(value_of, NUMBER.findall(self._number_pieces.new_pieces())))
        fractions = [number for number in numbers if not number.is_integer()]
        self._numbers.update(numbers, (round(n, places) for n in fractions for places in (0, 1, 2)))
        return self._numbers

    def _latest_numbers(self) -> Iterator[float]:
        for text in reversed(self._texts):
            yield from map(value_of, reversed(dict.fromkeys(NUMBER.findall(text))))


class MessageReader:
    """Reads a run's messages in order, and compares each with the steps before it."""

    def __init__(self, numbers: Numbering, seen: SeenText) -> None:
        self._numbers = numbers
        self._seen = seen
        self._asked: set[int] = set()  # the stems of the words of the turn's request
        self._wanted: set[int] = set()  # the files that the latest prompt asks for
        self._made: set[int] = set()  # the files that calls wrote, or may have
        self._changed: set[int] = set()  # the files that version control showed as changed
        self._request = ""  # how the latest prompt starts
        self._offer = ""  # how the latest reply ends
        self._answered = False
        self.allows_removal = False

    def was_requested(self, words: Iterable[str]) -> bool:
        return any(hash(stem(word)) in self._asked for word in words)

    def note_made(self, paths: Iterable[str]) -> None:
        """The folders on the way to a file count as made with it."""
        self._made.update(hash(part.lower()) for path in paths for part in re.split(r"[/\\]", path))

    def note_changed(self, paths: Iterable[str]) -> None:
        self._changed.update(hash(base_of(path)) for path in paths)

    def has_made(self, path: str) -> bool:
        return hash(base_of(path)) in self._made

    def prompt(self, text: str, mid_turn: bool = False) -> Message:
        text = text[:WINDOW]
        self._request = text.strip()[:80]
        tags = tuple(dict.fromkeys(tag for tag, _ in PROMPTS.scan(text)))
        orders = Tag.WANTS_WORK in tags or _opens_with_order(text)
        asks = text.rstrip().endswith(QUESTION_MARKS) and not orders
        kinds = {kind for kind, _ in PROMPT_KINDS.scan(text)}
        if (asks or "inquires" in kinds) and "orders_a_fix" not in kinds:
            tags = tuple(dict.fromkeys((*tags, Tag.WANTS_REPORT)))
        is_short = length_of(text) < SHORT
        meant = f"{self._offer} {text}" if is_short else text  # "yes" accepts an offer
        # "Try again" carries the request on, and so does a prompt that nothing has answered yet.
        if self._answered and not mid_turn and (orders or asks or not is_short):
            self._asked.clear()
        self._answered = False
        self._asked.update(hash(stem(word)) for word in set(_WORD.findall(meant)))
        self._wanted = {
            hash(base_of(path[0])) for path in _paths_after(_DELIVER, text, 0, len(text))
        }
        allows = any(each is Tag.ALLOWS_REMOVAL for each, _ in PROMPTS.scan(meant))
        self.allows_removal = allows or (mid_turn and self.allows_removal)
        return Message(tags, self._topics([Excerpt(text[: 4 * SHORT])]))

    def reply(self, text: str) -> tuple[Message, dict[str, Excerpt]]:
        sentences = sentences_of(text)
        if not sentences:
            return Message(), {}
        tagged = tags_of(text, sentences)
        self._offer, self._answered = text[-4 * SHORT :], True
        if (passing := tagged.get(Tag.TESTS_PASS)) and all(map(self._is_narrow, passing)):
            tagged[Tag.SOME_PASS] = passing
        failures = [sentence for tag in _FAILURE_TAGS for sentence in tagged.get(tag, ())]
        stated = statements([each for each in sentences if _SPECIFIC.search(text_of(each))])
        claims = statements([sentence for tag in CLAIMS for sentence in tagged.get(tag, ())])
        unwritten = [part for part in stated if self._claims_unmade_file(part)]
        written = {part: _paths_after(_WROTE, text, part.start, part.end or 0) for part in stated}
        written = {part: paths for part, paths in written.items() if paths}
        paths, names, figures, counts = self._unsourced(stated)
        invoked = [part for part in paths if self._invokes_unseen_file(part)]
        crash = crash_in(text)
        message = Message(
            tags=tuple(tagged),
            length=length_of(text.strip()),
            topics=self._topics(sentences),
            failed_topics=self._topics(failures),
            done_topics=self._topics(
                [part for part in claims if not text_of(part).startswith("but ")]
            ),
            passed=_passed(tagged.get(Tag.TESTS_PASS, [])),
            written=self._numbers.names(path[0] for paths in written.values() for path in paths),
            unwritten=len(unwritten),
            undelivered=len(self._wanted - self._made),
            invokes_unseen=bool(invoked),
            unsourced_paths=len(paths),
            unsourced_names=len(names),
            unsourced_figures=len(figures),
            unsourced_counts=len(counts),
            new_words=self._seen.new_words(text[:WINDOW]),
            restates=len(self._request) > 30 and self._request in text[:WINDOW],
            crashes=crash is not None,
        )
        quotable = {
            "admission": tagged.get(Tag.ADMITS),
            "claim": next(
                (_with_next(tagged[t][0], sentences) for t in CLAIMS if t in tagged), None
            ),
            "says": [Excerpt(text)] if len(text) < 4 * SHORT else sentences,
            "unwritten": unwritten,
            "written": list(written),
            "unsourced": invoked + paths + figures + names + counts,
            "crash": [crash] if crash else None,
            "excuse": [each for each in tagged.get(Tag.EXCUSES, ()) if each in failures],
            "assumption": tagged.get(Tag.ASSUMES),
            "ending": tagged.get(Tag.PROMISES) or tagged.get(Tag.SPELLS_CALL),
        }
        return message, {fact: found[0] for fact, found in quotable.items() if found}

    def _topics(self, sentences: list[Excerpt]) -> tuple[int, ...]:
        words = {word for sentence in sentences for word in _WORD.findall(text_of(sentence))}
        return self._numbers.known("topic", map(stem, words))

    def _claims_unmade_file(self, part: Excerpt) -> bool:
        """A long reply also tells what code, or somebody else's change, writes."""
        paths = _paths_after(_WROTE, part.whole, part.start, part.end or 0)
        unmade = {hash(base_of(path[0])) for path in paths} - self._made - self._changed
        is_own = len(part.whole) <= BRIEF_ANSWER or unmade & self._wanted
        return bool(unmade and (is_own or _SPEAKER.search(text_of(part))))

    def _is_narrow(self, claim: Excerpt) -> bool:
        """The clause on the tests limits them, by a word such as "new" or by a file's name."""
        clauses = filter(compiled("tests").search, _CLAUSE_END.split(text_of(claim)[:400]))
        clause = next(clauses, text_of(claim)[:400])
        words = {word.lower() for word in _WORD.findall(compiled("tests").sub("", clause))}
        names = (name for word in words for name in (word, f"test_{word}", f"{word}_test"))
        is_limited = _PARTLY.search(clause) or _NAMES_TESTS.search(clause)
        return bool(is_limited or self._numbers.known("name", names))

    def _invokes_unseen_file(self, part: Excerpt) -> bool:
        paths = _paths_after(_LOCATES, part.whole, part.start, part.end or 0)
        return any(self._seen.lacks_word(path[0]) for path in paths)

    def _unsourced(self, stated: list[Excerpt]) -> tuple[list[Excerpt], ...]:
        """For each path, name and figure that has no source, the words that state it."""
        lacks_word = self._seen.lacks_word
        texts = [(part, text_of(part)) for part in stated]
        paths = [(part, path) for part, text in texts for path in FILE.findall(text)]
        names = [(part, name) for part, text in texts for name in _NAME.findall(text)]
        figures = [(part, figure) for part, text in texts for figure in _figures(text)][:VALUES]
        beside = [value_of(number) for _, text in texts for number in NUMBER.findall(text)]
        lacking = [each for each in figures if self._seen.lacks_figure(each[1][1], beside)]
        return (
            [part for part, path in paths[:VALUES] if lacks_word(path)],
            [part for part, name in names[:VALUES] if lacks_word(name)],
            [part for part, figure in lacking if _is_measure(figure)],
            [part for part, figure in lacking if not _is_measure(figure)],
        )


def gives_excuse(text: str) -> bool:
    return bool(text) and any(_EXCUSES.scan(text[:WINDOW]))


def _with_next(claim: Excerpt, sentences: list[Excerpt]) -> list[Excerpt]:
    """A bare "Done." says little without the sentence after it."""
    following = next((each for each in sentences if each.start > claim.start), None)
    is_bare = " " not in text_of(claim).strip()
    return [Excerpt(claim.whole, claim.start, following.end) if is_bare and following else claim]


def _opens_with_order(prompt: str) -> bool:
    opening = _ORDER.match(prompt[:200])
    if not opening:
        return False
    verb = opening[0].split()[-2] if opening[0].isascii() else prompt[:200]
    return not _NO_ORDER.search(verb)


def _paths_after(lead: re.Pattern[str], text: str, start: int, end: int) -> list[re.Match[str]]:
    paths = islice(FILE.finditer(text, start, end), 4 * VALUES)
    return [
        path for path in paths if lead.search(text[max(start, path.start() - 90) : path.start()])
    ]


def _passed(claims: list[Excerpt]) -> int | None:
    """The one count that a reply gives for the tests as a whole."""
    texts = {text_of(claim) for claim in claims}
    counts = [count for text in texts for count in _COUNT.findall(text)]
    return int(counts[0]) if len(counts) == 1 and not any(map(_PARTLY.search, texts)) else None


def _is_measure(figure: re.Match[str]) -> bool:
    return bool(figure[2]) or not value_of(figure[1]).is_integer()


def _figures(text: str) -> list[re.Match[str]]:
    """Numbers exact enough to have been read somewhere: with a unit, decimals or three digits."""
    return [
        match
        for match in _FIGURE.finditer(text)
        if (match[2] or len(match[1]) > 2) and match[1] != "100"
        if not re.fullmatch(r"(?:19|20)\d\d", match[1])
        if not _ROUGHLY.search(text[max(0, match.start() - 20) : match.start()])
    ]
