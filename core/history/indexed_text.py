"""What is indexed of a run for `search`: a line for each message, command, path and error."""

import re
import sqlite3
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import IntEnum
from struct import Struct

from ..model import Kind, Run, Step
from ..normalize import MARKER
from ..store.derived import Row

# Thai, Lao, Burmese, Khmer, Japanese, Chinese, Korean and emoji: no space marks where a word ends.
_UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    r"\uf900-\ufaff\uff66-\uff9f\U0001f000-\U0003ffff"
)
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_BREAK = "\u200b"  # It makes each such character a word of the index. No stored text holds one.
LETTER = rf"[^\W_{_UNSPACED}]"
HUMP = "(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"
_CAMEL_CASE = re.compile("(?<![A-Za-z0-9])(?=[A-Za-z0-9]{1,80}?[A-Z])[A-Za-z0-9]{2,80}")
PLACE = Struct("<IIB")  # a line's turn, step and origin


class Origin(IntEnum):
    """What a line of the indexed text is."""

    TITLE = 0
    PERSON = 1
    AGENT = 2
    CALL = 3
    ERROR = 4


_COLUMNS = {
    "asked": (Origin.PERSON, Origin.TITLE),
    "said": (Origin.AGENT,),
    "done": (Origin.CALL, Origin.ERROR),
}


def indexed_text(run: Run, messages: Mapping[int, str]) -> Row:
    """A line for each distinct text. `messages` are the whole ones that are kept, by step."""
    lines: dict[Origin, dict[str, bytes]] = {origin: {} for origin in Origin}
    texts = [(0, 0, Origin.TITLE, run.session.title)] + [
        (turn.number, step.number, origin, text)
        for turn in run.turns
        for step in turn.steps
        for origin, text in _texts(step, messages.get(step.number))
    ]
    for turn, step, origin, text in texts:
        if line := as_line(text or ""):
            lines[origin].setdefault(line, PLACE.pack(turn, step, origin))
    row: Row = {"places": b""}
    for name, origins in _COLUMNS.items():
        row[name] = with_breaks("".join(f"{line}\n" for each in origins for line in lines[each]))
        row["places"] += b"".join(place for each in origins for place in lines[each].values())
    names = {name for column in _COLUMNS for name in _CAMEL_CASE.findall(row[column])}
    return row | {"parts": " ".join(sorted({part for name in names for part in _parts(name)}))}


def unpacked(data: bytes | None, places: object) -> tuple[str, bytes]:
    """A stored text and its places. `DerivedTables` derives them again if they are damaged."""
    if data is not None and isinstance(places, bytes):
        origins = places[PLACE.size - 1 :: PLACE.size]
        if data.count(b"\n") == len(origins) and max(origins, default=0) < len(Origin):
            with suppress(UnicodeError):
                return data.decode(), places
    raise sqlite3.DatabaseError


def _texts(step: Step, whole: str | None) -> Iterator[tuple[Origin, str | None]]:
    is_typed = step.kind is Kind.PROMPT and not step.agent
    if step.facts.message and not step.excerpt:
        yield from ((Origin.AGENT, quote) for quote in step.quotes.values())
    yield Origin.PERSON if is_typed else Origin.AGENT, step.excerpt and (whole or step.excerpt)
    yield Origin.CALL, step.line
    yield from ((Origin.CALL, path) for path in step.paths if path not in (step.line or ""))
    if step.failed:
        yield from ((Origin.ERROR, step.quotes.get(fact)) for fact in ("failure", "check"))


def as_line(text: str) -> str:
    """Without the markers' words, which nobody wrote. No stored text holds a carriage return."""
    return unicodedata.normalize("NFC", MARKER.sub("[…]", text)).strip().replace("\n", "\r")


def text_of(line: str) -> str:
    return line.replace(_BREAK, "").replace("\r", "\n")


def with_breaks(text: str) -> str:
    return _UNSPACED_RUN.sub(lambda found: _BREAK.join(["", *found[0], ""]), text)


def _parts(name: str) -> list[str]:
    """`get`, `User`, `UserName` and `Name`. A word is found by its start, so that covers all."""
    pieces = re.split(HUMP, name)
    return pieces + ["".join(pieces[at:]) for at in range(1, len(pieces))] if pieces[1:] else []
