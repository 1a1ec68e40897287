"""`workflows`: the routines that recur across sessions, and a script for one of them."""

import shlex
from collections.abc import Sequence

import click

from ..core.errors import RundebugError
from ..core.filesystem import expanded, write_private
from ..core.history.queries import EVERYTHING, History
from ..core.history.recurring import by_project
from ..core.history.summary import Summary
from ..core.history.workflows import Workflow, redacted, workflows_of
from ..core.history.workflows.stretches import Stretch, stretches_of
from ..core.model import Keep, Run
from ..core.render.exports.workflow import render
from ..core.render.terminal.workflows import render_workflow, render_workflows
from ..core.words import HOW_TO_KEEP_TEXT, plural
from ..workbench import Workbench
from .filtering import Filters, all_option, filters_runs, here_unless
from .output import confirm, emit, json_option, note, print_document, program, progress, show


@click.command("workflows")
@click.argument("rank", metavar="[N]", type=click.IntRange(min=1), required=False)
@click.option("--out", metavar="FILE", help="Write workflow N as a Python script. - prints it.")
@filters_runs
@all_option
@click.option("--limit", type=click.IntRange(min=1), default=5, help="How many to print.")
@json_option
@click.pass_obj
def command(
    workbench: Workbench,
    rank: int | None,
    out: str | None,
    filters: Filters,
    everywhere: bool,
    limit: int,
    as_json: bool,
) -> None:
    """List the sequences of commands that a script would save most on, or compile number N."""
    if out is not None and rank is None:
        raise click.UsageError("Say which workflow to write: workflows N --out FILE.")
    with workbench.history() as history:
        runs = _with_commands(history.sessions(here_unless(everywhere, filters, history)))
        found = find_workflows(workbench, history, runs, as_one=filters.project is not None)
    hint = _how_to_compile(rank or 1, filters, everywhere)
    if rank is not None and rank > len(found):
        raise RundebugError(f"there is no workflow {rank}: found {plural(len(found), 'workflow')}")
    if rank and out is not None:
        _write(render(redacted(found[rank - 1], workbench.redactor())), out, rank, as_json)
    elif as_json:
        for number, workflow in enumerate(found, 1):
            if rank in (None, number):
                emit(workflow.as_json(number))
    elif rank:
        show(render_workflow(rank, found[rank - 1], hint))
    else:
        show(render_workflows(found, len(runs), limit, hint))


def _with_commands(runs: Sequence[Summary]) -> list[Summary]:
    if bare := sum(run.keep is Keep.METADATA for run in runs):
        note(f"{plural(bare, 'session')} left out. {HOW_TO_KEEP_TEXT[Keep.METADATA]}")
    # A rerun repeats the steps of its original.
    return [run for run in runs if run.keep is not Keep.METADATA and not run.forked_from]


def find_workflows(
    workbench: Workbench, history: History, runs: Sequence[Summary], as_one: bool = False
) -> list[Workflow]:
    """Each project is mined alone. `as_one` is for the clones of a project that was named."""
    found, done = [], 0
    with progress("Reading sessions") as advance:
        for own in (project.runs for project in by_project(runs, as_one)):
            stretches: list[Stretch] = []
            for summary in own:
                run = workbench.load(summary.run_id, text=summary.keep is Keep.FULL)
                counted = history.own_steps(summary)
                for stretch in stretches_of(run, _whole_lines(run)):
                    if counted is None or stretch[0].step in counted:
                        stretches.append(stretch)
                advance((done := done + 1) / len(runs))
            found += workflows_of(own[0].project, stretches)
    return sorted(found, key=lambda workflow: -workflow.found.turns_saved)


def _whole_lines(run: Run) -> dict[int, str]:
    """The command lines of a run that kept its calls' arguments."""
    from ..adapters.tools import describe

    lines = {
        step.number: describe(step.tool or "", step.body.arguments).command
        for step in run.steps
        if step.facts.shell and step.body and step.body.arguments
    }
    return {number: line for number, line in lines.items() if line}


def _how_to_compile(rank: int, filters: Filters, everywhere: bool) -> str:
    """A number means the same workflow only among the same sessions."""
    scope = ["--project", filters.project] if filters.project else ["--all"] if everywhere else []
    others = ", with the same filters" if filters.others != EVERYTHING else ""
    words = shlex.join(["workflows", str(rank), *scope, "--out", "workflow.py"])
    return f"{program()} {words}{others}"


def _write(script: str, out: str, rank: int, as_json: bool) -> None:
    if out == "-":
        print_document(script)
        return
    write_private(path := expanded(out), script)
    said = f"Wrote {path}. `python {path}` prints its plan, and runs it only with --run."
    confirm(as_json, {"rank": rank, "files": [str(path)]}, said)
