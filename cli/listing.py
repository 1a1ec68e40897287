"""`list`: the stored runs."""

import click

from ..core.render.terminal.history import render_runs
from ..workbench import Workbench
from .output import emit, json_option, program, show


@click.command("list")
@json_option
@click.pass_obj
def command(workbench: Workbench, as_json: bool) -> None:
    """List the stored runs, the most recently imported first."""
    runs = workbench.summaries()
    if as_json:
        for run in runs:
            emit(run)
    else:
        show(render_runs(runs, program()))
