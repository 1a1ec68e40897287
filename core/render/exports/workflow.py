"""Writes a workflow as a Python script. Trace text only ever goes through `repr`."""

from collections import defaultdict
from collections.abc import Iterable
from importlib.resources import files
from string import Template as TextTemplate

from ... import words
from ...history.workflows import Workflow
from ...history.workflows.templates import Parameter, StepTemplate, Template

INDENT = "    "
WIDTH = 100
MAX_SOURCES = 50  # runs

_HELP = {
    "varies": "It varied. For example: {}",
    "redacted": "It was redacted: {}",
    "cut": "It was cut short in the record: {}",
    "expanded": "The shell filled it in: {}",
}


def render(workflow: Workflow) -> str:
    steps = defaultdict(list)
    for run_id, numbers in workflow.evidence:
        steps[run_id].append(numbers[0])
    sources = [f"{run_id}  from {words.steps(first)}" for run_id, first in steps.items()]
    if len(sources) > MAX_SOURCES:
        sources[MAX_SOURCES:] = [f"and {len(sources) - MAX_SOURCES:,} more"]
    template = files(__package__).joinpath("workflow.py.template").read_text("utf-8")
    return TextTemplate(template).substitute(
        times=f"{len(workflow.evidence):,} times in {words.plural(len(steps), 'session')}",
        sources="\n".join(INDENT + source for source in sources),
        parameters=_listed("[", map(_parameter, workflow.parameters), "]", 0),
        steps=_listed("[", map(_step, workflow.steps), "]", 1, spread=True),
    )


def _parameter(parameter: Parameter) -> str:
    described = _HELP[parameter.reason].format(words.one_line(parameter.example, 50))
    if parameter.options:
        described += " (give it as one argument, after =)"
    flags = {
        "several=True": parameter.several,
        "quoted=True": parameter.options,
        "required=False": not parameter.required,
        "secret=True": parameter.reason == "redacted",
    }
    given = [repr(parameter.name), repr(described), *(f for f, holds in flags.items() if holds)]
    return _listed("Parameter(", given, ")", 1)


def _step(step: StepTemplate) -> str:
    given = [_listed("[", map(_word, step.words), "]", 3)]
    if step.folder:
        given.append(f"folder={_word(step.folder)}")
    if step.is_harmless:
        given.append("harmless=True")
    if step.after:
        given.append("activated=True")
    if notes := _notes(step):
        given.append(f"note={' '.join(notes)!r}")
    fill_in = f"# FILL IN: a list of arguments that does what the note says.\n{INDENT * 2}"
    return ("" if step.words else fill_in) + _listed("Step(", given, ")", 2)


def _notes(step: StepTemplate) -> list[str]:
    notes = [f"The sessions ran: {step.shell_text}"] if step.shell_text else []
    notes += [f"It ran after `{step.after}`, so do that first."] if step.after else []
    return (
        [*notes, "The record is cut short: more arguments may have followed."]
        if step.cut
        else notes
    )


def _word(word: Template) -> str:
    return " + ".join(
        repr(piece)
        if isinstance(piece, str)
        else f"{'*' if piece.several else ''}given.{piece.name}"
        for piece in word
    )


def _listed(
    opening: str, items: Iterable[str], closing: str, depth: int, spread: bool = False
) -> str:
    """On one line if it fits, else an item a line."""
    entries = list(items)
    flat = f"{opening}{', '.join(entries)}{closing}"
    if not spread and "\n" not in flat and len(flat) + len(INDENT) * (depth + 1) <= WIDTH:
        return flat
    inside = "".join(f"{INDENT * (depth + 1)}{entry},\n" for entry in entries)
    return f"{opening}\n{inside}{INDENT * depth}{closing}"
