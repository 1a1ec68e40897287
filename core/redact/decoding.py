"""Finds secrets that escapes, encodings or line wrapping have disguised."""

import binascii
import html
import re
import unicodedata
from base64 import b64decode
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

from .cleaning import clean
from .rules import ScanError, compile_pattern
from .shapes import HEX, is_words
from .spans import Span
from .values import LINE

_COLOUR = r"(?:\\u001[bB]|\\x1[bB]|\\033|\\e|\^\[)\[[0-9;]*[mK]"  # as a log writes it out
_ESCAPES = (
    rf"""{_COLOUR}|\\["'\\/nrt]|\\u[0-9a-fA-F]{{4}}|\\x[0-9a-fA-F]{{2}}|%[0-9a-fA-F]{{2}}"""
    r"|&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|amp|quot|apos|lt|gt);"
)
# Where a value was split: "ab" + "cd", or a line that ends in a backslash.
_CONCATENATION = rf"""["'](?: ?(?:\+|\.\.?|&|\|\|) ?|[ +.\\]*{LINE}[ \t+.]*| )["']|\\{LINE}[ \t]*"""
# What has a plainer spelling: full-width ASCII, the no-break space, and a decomposed letter or
# syllable. RE2 reads characters, and `re` reads their bytes.
_WIDE = r"[\x{ff1d}\x{ff21}-\x{ff5a}\x{300}-\x{36f}\x{3099}\x{309a}\x{1161}-\x{1175}]|[:=]\x{a0}"
_WIDE_BYTES = (
    r"\xef[\xbc\xbd].|\xc2\xa0|(?:[A-Za-z]|[\xc3-\xd4].|\xe3..)(?:[\xcc\xcd].|\xe3\x82[\x99\x9a])+"
    r"|(?:\xe1[\x84-\x87].)+"
)
_ANY_ESCAPE = compile_pattern(rf"{_ESCAPES}|[\w=-](?:{_CONCATENATION})\w|{_WIDE}")
_ESCAPE = re.compile(
    rf"""((?=[\\%&^"'\xc2-\xef]|.[\xcc\xcd])"""
    rf"""(?:{_ESCAPES}|(?<=[\w=-])(?:{_CONCATENATION})(?=\w)|{_WIDE_BYTES}))""".encode()
)
_MOST_PIECES = 2_000_000
_CONTEXT = 120  # bytes around an escape, out to the ends of their lines, that may hold its label
_WHITESPACE = {b"\\n": b"\n", b"\\r": b"\n", b"\\t": b"\t"}

_BREAK = rf" ?(?:[\\=]|│)?{LINE}(?:[ \t>|#]|│){{0,60}}"
_NEXT = re.compile(rf"{_BREAK}([\w+/-]++=*+)(?![\w:=(])(.?)".encode())
_PREVIOUS = re.compile(rf"(?<![\w+/-])([\w+/-]{{6,}}+){_BREAK}\Z".encode())
_KINDS = ("token", "secret", "key", "password", "random", "cookie", "encoded")


class Unescaped:
    """The lines of a text that have backslash, percent or HTML escapes, with one level undone."""

    def __init__(self, data: bytes) -> None:
        # Pieces alternate: one that was replaced (an escape, or lines left out), one that is plain.
        self._sizes: list[int] = []
        self._pieces: list[bytes] = []
        position = 0
        for start, end in _escaped_lines(data):
            pieces = _ESCAPE.split(data[start:end], _MOST_PIECES // 2)
            self._sizes += [start - position, *map(len, pieces)]
            if len(self._sizes) > _MOST_PIECES:
                raise ScanError
            pieces[1::2] = map(_unescape, pieces[1::2])
            self._pieces += [b"\n\0\n" if position else b"", *pieces]
            position = end
        self.data = b"".join(self._pieces)

    def locate(self, spans: list[Span]) -> list[Span]:
        """Map spans of the unescaped text back to the original."""
        old = list(accumulate(self._sizes, initial=0))
        new = list(accumulate(map(len, self._pieces), initial=0))

        def source(position: int) -> tuple[int, int]:
            index = bisect_right(new, position) - 1
            plain = old[index] + position - new[index]
            return (plain, plain + 1) if index % 2 else (old[index], old[index + 1])

        return [Span(source(start)[0], source(end - 1)[1], kind) for start, end, kind in spans]


def _escaped_lines(data: bytes) -> Iterator[tuple[int, int]]:
    escape, end = _ANY_ESCAPE.search(data), 0
    while escape:
        start = data.rfind(b"\n", end, max(0, escape.start() - _CONTEXT)) + 1 or end
        end = escape.start()
        while escape and escape.start() <= end + 2 * _CONTEXT:
            end = data.find(b"\n", escape.end() + _CONTEXT) + 1 or len(data)
            escape = _ANY_ESCAPE.search(data, end - 3) if end < len(data) else None
        yield start, end


@lru_cache(maxsize=4096)
def _unescape(escape: bytes) -> bytes:
    if b"[" in escape or b"\n" in escape or escape[:1] in b"\"'":
        return b""  # a colour code or a concatenation
    if not escape.isascii():
        return unicodedata.normalize("NFKC", escape.decode(errors="replace")).encode()
    if escape.startswith((b"%", b"\\x")):
        byte = bytes.fromhex(escape[-2:].decode())
        return byte if byte >= b" " else b"\n"
    if escape.startswith(b"&"):
        return clean(html.unescape(escape.decode())).encode()
    if escape.startswith(b"\\u"):
        return clean(chr(int(escape[-4:], 16))).encode()
    return _WHITESPACE.get(escape, escape[1:])


def unpack(run: bytes) -> bytes | None:
    """The text that a run of base64 or hexadecimal stands for, if it is text."""
    try:
        if re.fullmatch(rb"[0-9a-fA-F :]+", run):
            text = binascii.unhexlify(run.translate(None, b" :"))
        else:
            text = b64decode(run + b"==", b"-_")
    except binascii.Error:
        return None
    is_text = re.fullmatch(rb"[\t\n\r -~]{8,}", text) and re.search(rb"[A-Za-z0-9]{6}", text)
    return text if is_text else None


def continuations(data: bytes, spans: list[Span]) -> Iterator[Span]:
    """The rest of each secret that a terminal or an editor wrapped over lines."""
    starts, ends = {span.start for span in spans}, {span.end for span in spans}
    for start, end, kind in spans:
        if kind not in _KINDS or end - start < 8:
            continue
        before = _PREVIOUS.search(data, max(0, start - 80), start)
        if before and before.end(1) not in ends and not is_words(before[1]):
            yield Span(*before.span(1), kind)
        while (rest := _NEXT.match(data, end)) and rest.start(1) not in starts:
            is_hex = HEX.fullmatch(rest[1]) and HEX.fullmatch(data[end - 8 : end])
            starts_a_sentence = len(rest[1]) < 8 and rest[2].isspace()
            if starts_a_sentence or (is_words(rest[1]) and not is_hex):
                break
            starts.add(rest.start(1))
            yield Span(*rest.span(1), kind)
            end = rest.end(1)
