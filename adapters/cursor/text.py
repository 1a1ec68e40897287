"""The older transcript in plain text. Each part begins with a marker at the start of a line."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

OPENING = re.compile(r"\s*user:\r?\n\s*<\w+>")
MARKER = re.compile(r"(user|assistant):$|\[(Thinking|Tool call|Tool result)\] ?(.*)")
ARGUMENT = re.compile(r"^  (\w+): ?", re.MULTILINE)


class Section(NamedTuple):
    marker: str
    line: int
    lines: list[str]  # the first is what follows the marker


def recognise_text(opening: str) -> bool:
    return bool(OPENING.match(opening))


def sections(lines: Iterable[str]) -> Iterator[Section]:
    section = None
    for number, line in enumerate((each.rstrip("\r\n") for each in lines), 1):
        if marker := MARKER.match(line):
            yield from [section] if section else []
            section = Section(marker[1] or marker[2], number, [marker[3] or ""])
        elif section:
            # What the model says after a result has no marker, and unlike the result no indent.
            if section.marker == "Tool result" and line[:1].strip():
                section = Section("assistant", number, [])
            section.lines.append(line)
    yield from [section] if section else []


def arguments_of(call: Section) -> dict[str, str]:
    _, *found = ARGUMENT.split("\n".join(call.lines[1:]))
    return {name: value.rstrip() for name, value in zip(found[::2], found[1::2], strict=True)}
