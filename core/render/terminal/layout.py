"""Lines of terminal output, laid out only once the width is known.

Text goes out as rich segments. So it is never read as markup, and long output is fast.
"""

import re
from collections.abc import Iterable, Iterator, Sequence, Sized

from msgspec import Struct
from rich.cells import cell_len, chop_cells, set_cell_size
from rich.console import Console, ConsoleOptions
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

Styled = tuple[str, str]  # some text and its style

_NARROWEST = 12  # the least width of a line's text, however narrow the terminal
# Stored text has none of these, but a file's name can.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Line(Struct, frozen=True):
    """Text that is wrapped or cut to fit between a fixed lead and a right-aligned tail."""

    text: str = ""
    style: str = ""
    lead: tuple[Styled, ...] = ()
    tail: tuple[Styled, ...] = ()
    height: int | None = 1  # the rows that the text may wrap over; None for as many as it needs
    margin: Styled = ("", "")  # what ends the indent of the wrapped rows
    break_words: bool = False  # for a program's output: split words before cutting any text off
    keep_end: bool = False  # for a person's message, whose point often comes last: cut the middle
    whole: bool = False  # for text to paste: only the terminal wraps it
    highlights: tuple[tuple[int, int], ...] = ()  # in order, in a text of one row


BLANK = Line()
INDENT = (("   ", ""),)  # as a lead, for the lines below a numbered one


class Screen:
    """A rich renderable made of lines."""

    def __init__(self, lines: Iterable[Line], max_width: int = 160) -> None:
        self.lines = list(lines)
        self.max_width = max_width

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        for row in self._rows(console, options.max_width):
            yield from (Segment(text, Style.parse(style)) for text, style in row if text)
            yield Segment.line()

    def plain(self, width: int = 100) -> str:
        """The same rows without colour."""
        rows = self._rows(Console(width=width), width)
        return "\n".join("".join(text for text, _ in row) for row in rows)

    def _rows(self, console: Console, width: int) -> Iterator[list[Styled]]:
        for line in self.lines:
            indent = _cells(line.lead)
            taken = indent + (_cells(line.tail) + 2 if line.tail else 0)
            room = max(_NARROWEST, min(width, self.max_width) - taken)
            if line.highlights:
                yield [*line.lead, *_highlighted(line, room)]
                continue
            first, *rest = _wrap(console, line, room)
            gap = " " * (room - cell_len(first) + 2) if line.tail else ""
            yield _trimmed([*line.lead, (first, line.style), (gap, ""), *line.tail])
            margin = (line.margin[0].rjust(indent), line.margin[1])
            yield from (_trimmed([margin, (text, line.style)]) for text in rest)


def heading(text: str) -> Line:
    return Line(text, "bold", height=None)


def aside(text: str) -> Line:
    """A dim remark."""
    return Line(text, "dim", height=None)


def more_in_json(count: int) -> list[Line]:
    return [aside(f"  and {count:,} more in --json")] if count else []


def more_with_limit(found: Sized, limit: int) -> list[Line]:
    rest = len(found) - limit
    return [aside(f"and {rest:,} more with --limit or --json")] if rest > 0 else []


def ranked(rank: int, title: str, figure: str) -> Line:
    """The first line of an entry in a ranking."""
    return Line(title, "bold", ((f"{rank}. ", "bold"),), ((figure, "bold"),))


def field(name: str, text: str, width: int, style: str = "", height: int | None = None) -> Line:
    """A value that wraps beside its name."""
    return Line(text, style, lead=((name.ljust(width), "bold"),), height=height)


def fields(name: str, texts: Iterable[str], width: int, height: int | None = None) -> list[Line]:
    """Several values, of which only the first has the name beside it."""
    return [field("" if at else name, text, width, height=height) for at, text in enumerate(texts)]


def next_commands(*commands: str) -> list[Line]:
    return fields("Next", commands, 7)


def table(
    names: Sequence[str], rows: Sequence[Sequence[str]], like: Sequence[Sequence[str]] = ()
) -> list[Line]:
    """A text and its figures on each line. A column with nothing in it is left out.

    The columns also have room for the rows in `like`, so that several tables line up.
    """
    every = [*rows, *like]
    used = [at for at in range(1, len(names)) if any(row[at] for row in every)]
    widths = {at: max(len(row[at]) for row in (names, *every)) for at in used}

    def figures(row: Sequence[str]) -> str:
        return "  ".join(row[at].rjust(width) for at, width in widths.items())

    return [
        Line(names[0], "bold", tail=((figures(names), "dim"),)),
        *(Line(row[0], lead=(("  ", ""),), tail=((figures(row), ""),)) for row in rows),
    ]


def cut(text: str, width: int) -> str:
    """Text of at most `width` terminal cells."""
    return text if cell_len(text) <= width else set_cell_size(text, width - 1).rstrip() + "…"


def column(text: str, width: int) -> str:
    """Text of exactly `width` terminal cells."""
    return set_cell_size(cut(text, width), width)


def _cells(spans: tuple[Styled, ...]) -> int:
    return sum(cell_len(text) for text, _ in spans)


def _wrap(console: Console, line: Line, width: int) -> list[str]:
    text, height = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], line.text), line.height
    if line.whole:
        return [text]
    if text.isprintable() and (height == 1 or cell_len(text) <= width):
        return [cut(text, width)]
    rows = [row.plain.rstrip() for row in Text(text).wrap(console, width, tab_size=4)] or [""]
    if line.break_words and height and len(rows) > height:
        rows = chop_cells(text, width)
    if height is None or len(rows) <= height:
        return rows
    if line.keep_end and height > 1:
        end = cut(text[::-1], width - 1)[::-1].removeprefix("…")
        return [*rows[: height - 1], f"… {end.partition(' ')[2] or end}"]
    return [*rows[: height - 1], cut(rows[height - 1] + " …", width)]


def _highlighted(line: Line, width: int) -> Iterator[Styled]:
    """Where the row is too short, what comes before the first highlight goes first."""
    text, at = line.text, 0
    first, end = line.highlights[0]
    while at < first and cell_len(text[at:end]) > width * 2 // 3 and cell_len(text[at:]) >= width:
        at += 1
    text = text[:at] + cut(text[at:], width - bool(at))
    yield "…" if at else "", line.style
    for start, end in line.highlights:
        yield from ((text[at:start], line.style), (text[max(at, start) : end], "bold yellow"))
        at = max(at, end)
    yield text[at:], line.style


def _trimmed(row: list[Styled]) -> list[Styled]:
    """A row without the spaces at its end."""
    while row and not row[-1][0].strip():
        row.pop()
    return [*row[:-1], (row[-1][0].rstrip(), row[-1][1])] if row else row
