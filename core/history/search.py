"""The sessions that match some words, with snippets.

The index only finds and ranks runs. Whether one matches is decided on its text as it would be
shown, so punctuation counts, and what a later hide rule covers is not found.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ..errors import RundebugError
from ..model import JsonObject
from .indexed_text import HUMP, LETTER, PLACE, Origin, as_line, text_of, unpacked, with_breaks
from .queries import Filter, History
from .summary import Summary

MATCHES = 3  # of a session, unless it takes more to show every word
_SNIPPET, _BEFORE = 160, 40  # characters in all, and before the first match
_SHORTEST_PREFIX = 4  # letters. "go" must not find "good"
_MOST_TERMS = 32

_TYPED = re.compile(r'(?<!\S)["\u201c] ?([^"\u201d]*[^"\u201d ]) ?["\u201d](?!\S)|(\S+)')
_AROUND = re.compile(r"""^["'`]+|(?:["'`.,:;?!]|\(\))+$""")
_ALIKE = {" ": "[ *`]+", "/": r"[/\\]", "\\": r"[/\\]"}  # Markdown marks up words in a phrase

# `limit` keeps SQLite from checking the text of runs that rank below the page.
_PAGE = """
    select run_id, session from (
        select run, run_id, session from ranked cross join chosen using (run)
        order by min(score) over (partition by session), superseded_by is not null, score,
                 coalesce(ended_at, stored_at) desc limit -1 offset 0
    ) as best
    where (select matches(session, run, cast(asked || said || done as blob), places)
           from history_texts where run = best.run)
    limit :limit offset :skip
"""


class _Term(NamedTuple):
    """A typed word, or a phrase in quotes."""

    phrase: str  # in the index's syntax; empty if it has no letter or digit
    needle: str  # that any line with the term holds, once folded
    pattern: re.Pattern[str]


def _term(text: str, is_quoted: bool) -> _Term:
    tokens = re.findall(r"[^\W_]+", text)
    is_prefix = not is_quoted and len("".join(tokens)) >= _SHORTEST_PREFIX
    pattern = "(?i:" + "".join(_ALIKE.get(each) or re.escape(each) for each in text) + ")"
    if re.match(LETTER, text):
        pattern = f"(?:(?<!{LETTER})|{HUMP}){pattern}"
    if re.match(LETTER, text[-1]) and not is_prefix:
        pattern += f"(?:(?!{LETTER})|{HUMP})"
    star = "*" if is_prefix else ""
    phrase = f'"{with_breaks(" ".join(tokens))}"{star}' if tokens else ""
    needle = max(re.split(r"[ /\\]", text), key=len)
    return _Term(phrase, with_breaks(needle).casefold(), re.compile(pattern))


def _terms(typed: str) -> list[_Term]:
    """A word is taken without the punctuation that a sentence would put around it."""
    found = dict.fromkeys(_TYPED.findall(typed))
    if not 0 < len(found) <= _MOST_TERMS:
        raise RundebugError(f"Give from 1 to {_MOST_TERMS} words, or a phrase in quotes.")
    return [_term(phrase or _AROUND.sub("", word) or word, not word) for phrase, word in found]


def _expression(terms: Sequence[_Term]) -> str | None:
    """Every term. Those that stand close together, or in the typed order, count again."""
    phrases = [term.phrase for term in terms if term.phrase]
    every = " ".join(phrases)
    if phrases[1:]:
        return f"({every}) OR NEAR({every}, 20) OR ({' + '.join(phrases)})"
    return every or None


class Match(Struct, frozen=True):
    turn: int | None  # this and the next are None in a title
    step: int | None
    origin: str  # "title", "person", "agent", "call" or "error"
    snippet: str
    highlights: tuple[tuple[int, int], ...]  # where each found word starts and ends in it


class Hit(Struct, frozen=True):
    run: Summary
    matches: tuple[Match, ...]  # the best first

    def as_json(self) -> JsonObject:
        return self.run.as_json() | {"matches": self.matches}


class _Found(Struct):
    run_id: str
    session: int


def search(
    history: History, typed: str, wanted: Filter, limit: int = -1, skip: int = 0
) -> list[Hit]:
    """A page of the sessions that have all the words, the best first."""
    typed = _flat(typed.encode(errors="replace").decode())
    terms = _terms(typed)
    found: dict[int, tuple[int, list[Match]]] = {}  # by session: the first of its runs to match

    def matches(session: int, run: int, data: bytes | None, places: object) -> bool:
        if session not in found:
            if not (own := _matches(typed, terms, *unpacked(data, places), history.shown)):
                return False
            found[session] = run, own
        return found[session][0] == run

    history.define("matches", matches)
    page = history.ranked(_Found, _PAGE, wanted, _expression(terms), limit=limit, skip=skip)
    runs = history.runs(replace(wanted, run_ids=[each.run_id for each in page]))
    by_id = {run.run_id: run for run in runs}
    return [Hit(by_id[each.run_id], tuple(found[each.session][1])) for each in page]


def _matches(
    typed: str, terms: Sequence[_Term], text: str, places: bytes, shown: Callable[[str], str] | None
) -> list[Match]:
    """The lines that have most of the terms, or none unless every term is in some line."""
    lines, folded = text.split("\n"), text.casefold().split("\n")
    needles = [term.needle for term in terms] + ([typed.casefold()] if len(terms) > 1 else [])
    # A line's count is too high where a needle stands inside another word, until it is checked.
    counts = Counter(at for needle in needles for at, line in enumerate(folded) if needle in line)
    waiting = sorted((-count, at) for at, count in counts.items())
    missing, found = set(range(len(terms))), list[Match]()
    while waiting and (missing or len(found) < MATCHES):
        rank, at = heappop(waiting)
        is_full = len(found) >= MATCHES
        if is_full and not any(needles[each] in folded[at] for each in missing):
            continue
        spans = _spans(terms, line := _flat(text_of(lines[at])))
        if spans and shown:
            spans = _spans(terms, line := _flat(shown(text_of(lines[at]))))
        if spans and len(spans) < min(-rank, len(terms)):
            heappush(waiting, (-len(spans), at))
        elif spans and not (is_full and missing.isdisjoint(spans)):
            missing.difference_update(spans)
            turn, step, origin = PLACE.unpack_from(places, at * PLACE.size)
            name = Origin(origin).name.lower()
            found.append(Match(turn or None, step or None, name, *_snippet(line, spans)))
    return [] if missing else found


def _flat(text: str) -> str:
    return " ".join(as_line(text).split())


def _spans(terms: Sequence[_Term], line: str) -> dict[int, list[tuple[int, int]]]:
    """By the position of each term that the line has."""
    found = ([match.span() for match in term.pattern.finditer(line)] for term in terms)
    return {at: spans for at, spans in enumerate(found) if spans}


def _snippet(
    line: str, spans: Mapping[int, list[tuple[int, int]]]
) -> tuple[str, tuple[tuple[int, int], ...]]:
    """The stretch in which the terms stand closest together, and where they are in it."""
    every = sorted((span, term) for term, own in spans.items() for span in own)
    latest: dict[int, int] = {}
    stretches = []
    for (begins, ends), term in every:
        latest[term] = begins
        near = [each for each in latest.values() if ends - each <= _SNIPPET - _BEFORE] or [begins]
        stretches.append((-len(near), ends - min(near), min(near), ends))
    *_, first, last = min(stretches)
    start = max(0, first - _BEFORE)
    start = start and (line.find(" ", start, first) + 1 or start)
    end = max(last, start + _SNIPPET)
    shift = start - bool(start)
    snippet = ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
    inside = (span for span, _ in every if start <= span[0] and span[1] <= end)
    return snippet, tuple((begins - shift, ends - shift) for begins, ends in inside)
