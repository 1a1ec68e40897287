"""The edits in an apply_patch envelope (also called V4A), as Codex and Hermes take it."""

import re
from collections.abc import Iterator

from ...core.model import Action, Edit, Intent

BEGIN = "*** Begin Patch"
END = "\n*** End Patch"
HEADER = re.compile(
    r"^\*\*\* (Add File|Update File|Delete File|Move File|Move to):(.*)\n?", re.MULTILINE
)
HUNK_START = re.compile(r"^@@.*\n?", re.MULTILINE)


def describe_patch(text: str) -> Intent:
    """A move is no change of text, so its destination is among the paths but has no edit."""
    _, *sections = HEADER.split(text.partition(END)[0].replace("\r\n", "\n"))
    paths: list[str] = []
    edits: list[Edit] = []
    for verb, name, body in zip(sections[::3], sections[1::3], sections[2::3], strict=True):
        path = name.strip()
        if verb == "Add File":
            edits.append(Edit(path, None, _side(body, "+")))
        elif verb == "Delete File":
            edits.append(Edit(path, None, None))
        elif verb == "Update File":
            edits += _hunks(path, body)
        elif verb == "Move to" and paths:
            edits += _hunks(paths[-1], body)
        paths += path.split(" -> ") if verb == "Move File" else [path]
    return Intent(Action.EDIT, paths=tuple(dict.fromkeys(paths)), edits=tuple(edits))


def _hunks(path: str, body: str) -> Iterator[Edit]:
    for hunk in HUNK_START.split(body):
        old, new = _side(hunk, "-"), _side(hunk, "+")
        if old != new:
            yield Edit(path, old, new)


def _side(hunk: str, sign: str) -> str:
    """A hunk's text before or after: its context and the lines with that sign."""
    lines = hunk.rstrip("\n").split("\n") if hunk else []
    return "".join(f"{line[1:]}\n" for line in lines if line[:1] in (sign, " ", ""))
