"""A bisection in the terminal."""

from collections.abc import Iterator

from ...core import words
from ...core.model import Run
from ...core.render.terminal.layout import BLANK, Line, Screen, aside, field, heading
from . import Bisection, Outcome, Trial


def render(run: Run, result: Bisection, program: str) -> Screen:
    title = (f"{result.outcome.replace('_', ' ').upper()}  ", "bold")
    counts = words.plural(len(result.edits), "edit"), words.plural(len(result.trials), "trial")
    lines = [
        Line(result.statement, lead=(title,), height=None),
        aside(words.joined(f"run {run.id}", *counts, words.one_line(result.command, 200))),
    ]
    if cited := dict.fromkeys(filter(None, (result.first_bad, result.cause))):
        lines.append(BLANK)
    for citation in cited:
        step = run.steps[citation.step - 1]
        lead = ((f"   step {step.number}  ", "cyan"), (f"{words.label(step)}  ", ""))
        where = words.place(citation.part, citation.line, citation.pointer)
        lines.append(Line(words.summary(step), lead=lead, tail=((where, "dim"),)))
    lines += [*_output(result), BLANK, *_advice(result)]
    lines.append(field("Next", f"{program} explain {run.id}", 7))
    return Screen(lines, max_width=110)


def progress(trial: Trial) -> str:
    """`through step 12: fails (exit 1)`."""
    edits = f"through step {trial.through}" if trial.through else "before any edit"
    if trial.without:
        edits = f"without {words.steps(trial.without)}"
    if trial.exit_code is None:
        return f"{edits}: out of time"
    return f"{edits}: " + ("passes" if trial.passed else f"fails (exit {trial.exit_code})")


def _output(result: Bisection) -> Iterator[Line]:
    if result.output and not result.trials[0].passed:
        yield from (BLANK, heading("With all the edits"))
        yield from (Line(line, "yellow", (("   ", ""),)) for line in result.output.split("\n"))


def _advice(result: Bisection) -> Iterator[Line]:
    if result.outside:
        yield aside(f"Refused, as edits outside the project: {words.steps(result.outside)}.")
    if result.outcome is Outcome.NEVER_PASSES:
        yield aside("If it passes outside the sandbox, it may need a folder: see --allow.")
