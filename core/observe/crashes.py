"""Finds a stack trace that a harness printed into a message, in place of recording an error."""

import re

from ..model import Excerpt

# The group is the line that names the exception: last in Python, first on the JVM and in Node.
_STACK = re.compile(
    r"^Traceback \(most recent call last\):\n(?:[ \t].*\n)*+(.+)"
    r"|^(\S.{0,300})\n[ \t]+at .{1,300}:\d+\)?$",
    re.MULTILINE,
)


def crash_in(text: str) -> Excerpt | None:
    """The exception. One in a code block is only being quoted."""
    match = _STACK.search(text)
    if not match or text.count("```", 0, match.start()) % 2:
        return None
    return Excerpt(text, *match.span(1 if match[1] else 2))
