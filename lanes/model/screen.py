"""A fork in the terminal."""

from ...core import words
from ...core.render.terminal.layout import BLANK, Screen, field, heading
from .fork import Forked


def render_fork(forked: Forked) -> Screen:
    parent = f"step {forked.from_step} of run {forked.forked_from} (A)"
    lines = [
        heading(f"Run {forked.run_id} (B) goes on from {parent}."),
        field("Stopped", forked.statement, 10),
    ]
    if forked.answered_by:
        lines.append(field("Answers", f"from A's {words.steps(forked.answered_by)}", 10))
    if forked.last_words:
        lines.append(field("It said", f'"{words.one_line(forked.last_words)}"', 10, height=4))
    return Screen([*lines, BLANK], max_width=110)
