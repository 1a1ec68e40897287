"""Reads what an argument's text embeds: a patch's edits, and the tool calls of a script."""

import re
from collections.abc import Iterator

from ...core.model import Action, Edit, Intent, Json

BEGIN = "*** Begin Patch"
END = "\n*** End Patch"
HEADER = re.compile(
    r"^\*\*\* (Add File|Update File|Delete File|Move File|Move to):(.*)\n?", re.MULTILINE
)
HUNK_START = re.compile(r"^@@.*\n?", re.MULTILINE)

CALL = re.compile(r"\btools\.(\w+)\(")
SCRIPT_COMMAND = re.compile(r"""\b(?:cmd|command)["']?\s*:\s*""")
SCRIPT_FOLDER = re.compile(r"""\bworkdir["']?\s*:\s*""")
SESSION = re.compile(r"""\bsession_id["']?\s*:\s*(\d+)""")
LITERAL = re.compile(r"""(["'`])((?:(?!\1)[^\\]|\\.)*+)\1""", re.DOTALL)
ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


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


def inner_calls(script: str) -> list[tuple[str, dict[str, Json]]]:
    """Each tool that a script calls, with those of its arguments that are written out."""
    _, *found = CALL.split(script)
    calls = [
        (tool, _written_arguments(rest)) for tool, rest in zip(found[::2], found[1::2], strict=True)
    ]
    # A patch is usually put in a variable first.
    if (start := script.find(BEGIN)) > 0 and "apply_patch" in found[::2]:
        calls.insert(0, ("apply_patch", {"input": _literal(script, start - 1)}))
    return calls


def _written_arguments(code: str) -> dict[str, Json]:
    if command := SCRIPT_COMMAND.search(code):
        folder = SCRIPT_FOLDER.search(code)
        return {
            "cmd": _literal(code, command.end()),
            "workdir": folder and _literal(code, folder.end()),
        }
    session = SESSION.search(code)
    return {"session_id": session[1]} if session else {}


def _literal(code: str, start: int) -> str | None:
    found = LITERAL.match(code, start)
    return ESCAPE.sub(_unescaped, found[2]) if found else None


def _unescaped(escape: re.Match[str]) -> str:
    name = escape[1]
    return chr(int(name[1:], 16)) if len(name) > 1 else ESCAPED.get(name, name)
