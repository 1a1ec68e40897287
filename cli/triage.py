"""`triage`: the causes that recur across the stored runs."""

import click

from ..core.history.summary import sessions
from ..core.history.triage import triage
from ..core.render.terminal.history import render_triage
from ..workbench import Workbench
from .filtering import Filters, filters_runs
from .output import emit, json_option, program, show


@click.command("triage")
@filters_runs
@click.option("--limit", type=click.IntRange(min=1), default=10, help="How many groups to print.")
@json_option
@click.pass_obj
def command(workbench: Workbench, filters: Filters, limit: int, as_json: bool) -> None:
    """Group the stored runs by what went wrong, worst first."""
    runs = filters.apply(sessions(workbench.summaries()))
    groups = triage(runs, workbench.redactor())
    if as_json:
        for group in groups:
            emit(group)
    else:
        show(render_triage(groups, len(runs), limit, program()))
