"""Terminus, Harbor's own agent, which types commands and is then shown one screen for them all."""

import re

from msgspec.structs import replace

from ...core.model import Event, Result
from ..shared.values import as_text, dig

HEADING = re.compile(
    r"(?:Current terminal state:\n)?(?:New Terminal Output|Current Terminal Screen):\n+"
)
DONE = re.compile(r'"task_complete": *true|<task_complete>true<')
ECHO = 60  # characters of a command that fit on the line of its prompt
MOST_COMMANDS = 100


def declares_done(reply: str) -> bool:
    return DONE.search(reply) is not None


def split_screen(result: Result, calls: list[Event]) -> list[Result]:
    """One result for each call: what stands between its echo and the next command's."""
    typed = [as_text(dig(call.arguments, "keystrokes")) for call in calls]
    heading = HEADING.match(result.text)
    screen = result.text[heading.end() :] if heading else result.text
    if not (heading or any(typed)) or len(calls) > MOST_COMMANDS:
        return [result]
    outputs, owner = [""] * len(calls), 0
    for index, keystrokes in enumerate(typed):
        echo = keystrokes.strip().partition("\n")[0][:ECHO]
        before, found, after = screen.partition(echo) if echo else ("", "", "")
        if found:
            outputs[owner] += before.rpartition("\n")[0]
            owner, screen = index, after.partition("\n")[2]
    outputs[owner] += screen
    return [replace(result, text=output) for output in outputs]
