"""The calls inside the JavaScript that Codex's `exec` tool takes. It is read, never run."""

import re

from ...core.model import Json
from .patches import BEGIN

CALL = re.compile(r"\btools\.(\w+)\(")
COMMAND = re.compile(r"""\b(?:cmd|command)["']?\s*:\s*""")
SESSION = re.compile(r"""\bsession_id["']?\s*:\s*(\d+)""")
LITERAL = re.compile(r"""(["'`])((?:(?!\1)[^\\]|\\.)*+)\1""", re.DOTALL)
ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


def inner_calls(script: str) -> list[tuple[str, dict[str, Json]]]:
    """Each tool that a script calls, with those of its arguments that are written out."""
    _, *found = CALL.split(script)
    calls = [(tool, _arguments(rest)) for tool, rest in zip(found[::2], found[1::2], strict=True)]
    # A patch is usually put in a variable first.
    if (start := script.find(BEGIN)) > 0 and "apply_patch" in found[::2]:
        calls.insert(0, ("apply_patch", {"input": _literal(script, start - 1)}))
    return calls


def _arguments(code: str) -> dict[str, Json]:
    if command := COMMAND.search(code):
        return {"cmd": _literal(code, command.end())}
    session = SESSION.search(code)
    return {"session_id": session[1]} if session else {}


def _literal(code: str, start: int) -> str | None:
    found = LITERAL.match(code, start)
    return ESCAPE.sub(_unescaped, found[2]) if found else None


def _unescaped(escape: re.Match[str]) -> str:
    name = escape[1]
    return chr(int(name[1:], 16)) if len(name) > 1 else ESCAPED.get(name, name)
