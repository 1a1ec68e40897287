"""Finds a model's quote in a step's text, though its spacing and quote marks may differ."""

import re
import unicodedata
from collections.abc import Iterable

from ..redact import clean
from .digest import flat, unescaped

_LONGEST_QUOTE = 2000
_MOST_PIECES = 6
_CUT = re.compile(r"\[?(?:…|\.{3})\]?")
# The number in a redaction marker changes when a grown session is redacted again.
_MARKER_NUMBER = re.compile(r"(\[REDACTED:[a-z_]+)#\d+")
_ROW_START = re.compile(r"\A\s*(?:\d+ )?(?:subagent \d+ )?(?:AGENT|CALL|RESULT|HARNESS|TASK):")
_IGNORED = frozenset("\"'`*\\\u2018\u2019\u201c\u201d\u201e\u00ab\u00bb")
_ALIKE = {"\u2192": "->", "\u2212": "-", **dict.fromkeys(map(chr, range(0x2010, 0x2016)), "-")}


def quoted(quote: str, texts: Iterable[str], shortest: int) -> str | None:
    """The words of the first text that holds the quote. Pieces around an ellipsis keep their order.

    One piece must have `shortest` letters and digits, unless the quote is the whole text.
    """
    typed = _CUT.split(_ROW_START.sub("", as_recorded(clean(quote[:_LONGEST_QUOTE]))))
    pieces = [piece for each in typed if (piece := _compared(each)[0])]
    # A model may close its quote with a full stop of its own.
    pieces[-1:] = filter(None, (piece.rstrip(".,;:") for piece in pieces[-1:]))
    if not 0 < len(pieces) <= _MOST_PIECES:
        return None
    longest = max(map(_letters, pieces))
    for text in map(as_recorded, texts):
        is_telling = longest >= shortest or 0 < longest == _letters(text)
        if is_telling and (found := _found(pieces, text)):
            return found
    return None


def as_recorded(text: str) -> str:
    """Without the prompt's escapes, which a model may copy, and with all markers numbered 0."""
    return _MARKER_NUMBER.sub(r"\1#0", unescaped(text))


def _found(pieces: list[str], text: str) -> str | None:
    compared, places = _compared(text)
    found, end = [], 0
    for piece in pieces:
        start = compared.find(piece, end)
        if start < 0:
            return None
        end = start + len(piece)
        found.append(flat(text[places[start] : places[end - 1] + 1]))
    return " … ".join(found)


def _compared(text: str) -> tuple[str, list[int]]:
    """A text without spacing, quote marks and emphasis, and where each character came from."""
    letters, places = [], []
    for place, character in enumerate(text):
        if not (character.isspace() or character in _IGNORED):
            form = _ALIKE.get(character) or unicodedata.normalize("NFKD", character)
            letters.append(form)
            places += [place] * len(form)
    return "".join(letters), places


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))
