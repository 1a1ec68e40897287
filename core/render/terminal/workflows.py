"""The screens of `workflows`."""

from collections.abc import Iterator, Sequence

from ... import words
from ...history.workflows import Workflow
from ...history.workflows.mining import MIN_SESSIONS
from ...history.workflows.templates import Parameter, StepTemplate
from .layout import (
    BLANK,
    Line,
    Screen,
    aside,
    field,
    heading,
    more_with_limit,
    next_commands,
    ranked,
)

_CITED = 3  # sessions, in the list
_REASONS = {
    "varies": "such as",
    "redacted": "redacted:",
    "cut": "cut short:",
    "expanded": "the shell filled in",
}


def render_workflows(
    workflows: Sequence[Workflow], sessions: int, limit: int, compile_with: str
) -> Screen:
    searched = words.plural(sessions, "session")
    if not workflows:
        why = f"It takes the same commands, in order, in {MIN_SESSIONS} sessions of one project."
        return Screen([heading(f"No workflow found in {searched}."), aside(why)])
    lines = [heading(f"{words.plural(len(workflows), 'workflow')} in {searched}.")]
    for rank, workflow in enumerate(workflows[:limit], 1):
        lines += [BLANK, *_workflow(rank, workflow, _CITED)]
    lines += [BLANK, *more_with_limit(workflows, limit), *next_commands(compile_with)]
    return Screen(lines, max_width=110)


def render_workflow(rank: int, workflow: Workflow, compile_with: str) -> Screen:
    lines = [*_workflow(rank, workflow, workflow.found.sessions), BLANK]
    lines += map(_parameter, workflow.parameters)
    if workflow.parameters:
        lines.append(BLANK)
    return Screen([*lines, *next_commands(compile_with)], max_width=110)


def _workflow(rank: int, workflow: Workflow, cited: int) -> Iterator[Line]:
    found, indent = workflow.found, (" " * len(f"{rank}. "), "")
    times = f"{len(found.occurrences):,} times in {words.plural(found.sessions, 'session')}"
    saves = f"saves {words.plural(found.turns_saved, 'model turn')}"
    yield ranked(rank, words.one_line(words.joined(workflow.project, times)), saves)
    for step in workflow.steps:
        text = words.one_line(step.command())
        yield Line(text, lead=(indent, ("$ ", "dim")), tail=_remarks(step), height=3)
    first = dict(reversed(workflow.evidence))
    runs = list(dict.fromkeys(run_id for run_id, _ in workflow.evidence))
    places = [f"{run_id} step {first[run_id][0]}" for run_id in runs[:cited]]
    more = f"{len(runs) - cited:,} more" if len(runs) > cited else None
    yield Line(words.joined(*places, more), "cyan", (indent,), height=None)


def _remarks(step: StepTemplate) -> tuple[tuple[str, str], ...]:
    if step.shell_text:
        return (("to fill in", "yellow"),)
    return () if step.is_harmless else (("may make changes", "dim"),)


def _parameter(parameter: Parameter) -> Line:
    text = words.one_line(f"{_REASONS[parameter.reason]} {parameter.example}")
    return field(f"   {parameter.name} ", text, 20, height=1)
