"""What `bisect` prints."""

from ...core import words
from ...core.model import Run
from ...core.render.terminal.layout import (
    BLANK,
    INDENT,
    Line,
    Screen,
    aside,
    heading,
    next_commands,
)
from . import Bisection
from .search import Outcome, Trial


def render_bisection(run: Run, result: Bisection, program: str) -> Screen:
    title = (f"{result.outcome.replace('_', ' ').upper()}  ", "bold")
    counts = words.plural(len(result.edits), "edit"), words.plural(len(result.trials), "trial")
    lines = [
        Line(result.statement, lead=(title,), height=None),
        aside(words.joined(f"run {run.id}", *counts, words.one_line(result.command, 200))),
    ]
    if cited := dict.fromkeys(filter(None, (result.first_bad, result.cause))):
        lines.append(BLANK)
    for citation in cited:
        step = run.step(citation.step)
        lead = ((f"   step {step.number}  ", "cyan"), (f"{words.label(step)}  ", ""))
        where = words.place(citation.part, citation.line, citation.pointer)
        lines.append(Line(words.summary(step), lead=lead, tail=((where, "dim"),)))
    if result.output and not result.trials[0].passed:
        lines += [BLANK, heading("With all the edits")]
        lines += [Line(line, "yellow", INDENT) for line in result.output.split("\n")]
    lines.append(BLANK)
    if result.outside:
        outside = words.steps(result.outside)
        lines.append(aside(f"Refused, as edits outside the project: {outside}."))
    if result.outcome is Outcome.NEVER_PASSES:
        lines.append(aside("If it passes outside the sandbox, it may need a folder: see --allow."))
    lines += next_commands(f"{program} explain {run.id}")
    return Screen(lines, max_width=110)


def trial_line(trial: Trial) -> str:
    """`through step 12: fails (exit 1)`."""
    edits = f"through step {trial.through}" if trial.through else "before any edit"
    if trial.without:
        edits = f"without {words.steps(trial.without)}"
    if trial.exit_code is None:
        return f"{edits}: out of time"
    return f"{edits}: " + ("passes" if trial.passed else f"fails (exit {trial.exit_code})")
