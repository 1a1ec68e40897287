"""Names for parameters. Each is a Python identifier, whatever the trace holds."""

import keyword
import re
from collections.abc import Collection
from itertools import count

from ...observe.paths import FILE
from .invocations import STAGING

_TAKEN = frozenset({"run", "help", "allow_destructive"})  # the script's own options
_SHORT_OPTIONS = {"-m": "message", "-am": "message", "-o": "output"}
_OPERANDS = {
    "cd": "folder",
    STAGING: "file",
    **dict.fromkeys(
        (
            f"git {verb}"
            for verb in ["branch", "checkout", "fetch", "merge", "pull", "push", "rebase", "switch"]
        ),
        "branch",
    ),
}
_NAMED_BY_VALUE = re.compile(r"\[REDACTED:([a-z_]+)#\d+\]|\$\{?(\w+)\}?")
_NAMED_BY_LABEL = re.compile(r"-{1,2}([A-Za-z][\w-]{2,})=?|([A-Za-z_]\w*)=")
_VERSION = re.compile(r"v?\d+\.\d+[\w.+-]*")


def parameter_name(command: str, before: str, value: str, several: bool, options: bool) -> str:
    """`before` is the word or label that precedes the value."""
    label = _NAMED_BY_LABEL.fullmatch(before)
    program, *rest = command.split(" ")
    verb = rest[-1] if rest and not FILE.search(rest[-1]) else program.partition(".")[0]
    if options and command != STAGING:
        name = f"{verb}_options"
    elif _VERSION.fullmatch(value):
        name = "version"
    elif (own := _NAMED_BY_VALUE.fullmatch(value)) and not label:
        name = own[own.lastindex or 0]
    elif before in _SHORT_OPTIONS:
        name = _SHORT_OPTIONS[before]
    elif label and not several and command not in _OPERANDS:
        name = label[label.lastindex or 0]
    else:
        kind = "path" if "/" in value or FILE.fullmatch(value) else "argument"
        name = _OPERANDS.get(command, f"{verb}_{kind}")
        name += "s" if several and name != "branch" else ""
    name = re.sub(r"[^a-z0-9]+", "_", name.lower())[:30].lstrip("_0123456789").rstrip("_")
    return (
        f"{name}_value".lstrip("_")
        if not name or name in _TAKEN or keyword.iskeyword(name)
        else name
    )


def shared_name(value: str) -> str:
    """For a value that is only ever a part of a word."""
    return "version" if _VERSION.fullmatch(value) else "number" if value.isdigit() else "name"


def unique(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}_{number}" for number in count(2))
    return name if name not in taken else next(each for each in numbered if each not in taken)
