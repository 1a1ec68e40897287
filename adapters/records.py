"""The JSON records in a text, however it was saved or damaged."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import TextIO

import msgspec
from msgspec import Struct

from ..core.errors import InputError
from ..core.model import Json
from . import limits
from .shared.values import Record

CHUNK = 1 << 20
BLANK = re.compile(r"[\s\x00\ufeff]+")  # a crash leaves NULs; joined files leave BOMs
NEXT_ELEMENT = re.compile(r"[ \t\r]*,?[ \t\r]*\n\s*")
NEXT_RECORD = re.compile(r"\n(?=[\x00\ufeff]*[{\[])")
UNDECODED = re.compile("[\udc80-\udcff]")
NOT_UTF8 = "it is not UTF-8 text: it is binary, or in another encoding and must be saved as UTF-8"
_decode = json.JSONDecoder().raw_decode
_decode_line = msgspec.json.Decoder(dict).decode

TOKEN = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[\[\]{}]', re.DOTALL)
CLOSING = {"[": "]", "{": "}"}


class Reader:
    """Streams records, and notes in `skipped` the first line of whatever it has to pass over.

    The buffer always ends at the end of a line. No JSON string holds a line break, so a record
    that merely goes on beyond the buffer fails exactly at the buffer's end.
    """

    def __init__(self, stream: TextIO, part: str | None = None) -> None:
        self.skipped: list[int] = []
        self.cut_off = False  # the text ends inside a record
        self._stream, self._part = stream, part
        self._text, self._at, self._line = "", 0, 1
        self._useless = self._others = 0

    def __iter__(self) -> Iterator[Record]:
        yield from self._whole_lines()
        while self._find_value():
            try:
                value, end = _decode(self._text, self._at)
            except RecursionError:
                raise limits.too_deep(self._line) from None
            except ValueError as error:
                broken_at = getattr(error, "pos", self._at)
                if broken_at < len(self._text) or not self._read_more():
                    yield from self._salvage(broken_at)
            else:
                yield from self._take(value, end)

    def _whole_lines(self) -> Iterator[Record]:
        """Most files are an object a line, which reads three times as fast as the general case."""
        raw = self._stream.buffer  # nothing has been decoded yet, so both stand at the same place
        line = raw.readline().removeprefix(codecs.BOM_UTF8)
        while line:
            try:
                value = _decode_line(line)
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                self._text = line.decode(errors="surrogateescape")
                return
            self._count(len(line))
            yield Record(value, self._line, "", self._part)
            self._line += 1
            line = raw.readline()

    def _find_value(self) -> bool:
        while True:
            if blank := BLANK.match(self._text, self._at):
                self._move(blank.end())
            if self._at < len(self._text):
                return True
            if not self._read_more():
                return False

    def _read_more(self) -> bool:
        """Double what is buffered, which keeps the parsing of a long record linear."""
        held = len(self._text) - self._at
        if held > limits.RECORD_BYTES:
            raise limits.record_too_large()
        more = self._stream.read(max(CHUNK, held)) + self._stream.readline()
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _take(self, value: Json, end: int) -> Iterator[Record]:
        # Valid JSON with undecodable bytes is not damaged, but in another encoding.
        if not self._text.isascii() and UNDECODED.search(self._text, self._at, end):
            raise InputError(f"{NOT_UTF8} (line {self._line})")
        if isinstance(value, dict):
            self._count(end - self._at)
            yield Record(value, self._line, "", self._part)
        elif isinstance(value, list) and any(isinstance(each, dict) for each in value):
            for index, each in enumerate(value):
                if isinstance(each, dict):
                    self._count((end - self._at) // len(value))
                    yield Record(each, self._line, f"/{index}", self._part)
        elif value != []:
            self._skip()
        else:
            self._count(0)
        self._move(end)

    def _salvage(self, broken_at: int) -> Iterator[Record]:
        """Pass over a broken record, keeping the elements of an array that start their lines."""
        start, is_json = self._at + 1, self._text[self._at] in "{["
        if self._text[self._at] == "[":
            while space := NEXT_ELEMENT.match(self._text, start):
                self._move(space.end())
                try:
                    value, start = _decode(self._text, self._at)
                except ValueError:
                    break
                yield from self._take(value, start)
        self._skip()
        # A line that was cut short can swallow the next one, so look again from there, but no
        # further back: that keeps the work linear.
        last_break = max(0, self._text.rfind("\n", 0, broken_at))
        resume = max(self._at, self._text.rfind("\n", 0, last_break))
        while not (found := NEXT_RECORD.search(self._text, resume)):
            self._move(max(self._at, len(self._text) - 1))
            if not self._read_more():
                self._move(len(self._text))
                ends_early = not self._text.endswith("\n") or broken_at == len(self._text)
                self.cut_off = is_json and ends_early
                return
            resume = 0
        self._move(found.end())

    def _count(self, size: int) -> None:
        if size < limits.SHORTEST_RECORD:
            self._useless += 1
            limits.check_records(self._useless, self._others)
        else:
            self._others += 1

    def _skip(self) -> None:
        self._count(0)
        if self.skipped[-1:] != [self._line]:
            self.skipped.append(self._line)


class _OpenBracket(Struct):
    closing: str
    whole_to: int = 0  # where the last whole object or list inside it ends


def repair_truncated(text: str) -> str:
    """A cut-off record up to its last whole entry, with its brackets closed. Empty if none.

    In many formats, that one record is the whole run.
    """
    levels: list[_OpenBracket] = []
    for token in TOKEN.finditer(text):
        if (mark := text[token.start()]) in CLOSING:
            if len(levels) > limits.DEPTH:
                return ""
            levels.append(_OpenBracket(CLOSING[mark]))
        elif levels and mark == levels[-1].closing:
            levels.pop()
            if levels:
                levels[-1].whole_to = token.end()
    begun = [depth for depth, level in enumerate(levels) if level.whole_to]
    if not begun:
        return ""
    # Cut in the outermost list, since half a message could pass for a reply with no call.
    depth = next((depth for depth in begun if levels[depth].closing == "]"), begun[-1])
    return text[: levels[depth].whole_to] + "".join(level.closing for level in levels[depth::-1])
