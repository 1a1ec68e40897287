"""`list`: the stored runs."""

import click

from ..core.history.queries import ORDERS
from ..core.render.terminal.history import render_runs
from ..workbench import Workbench
from .filtering import Filters, filters_runs
from .output import emit, json_option, program, show


@click.command("list")
@filters_runs
@click.option("--sort", type=click.Choice(list(ORDERS)), help="What comes first: the most of this.")
@json_option
@click.pass_obj
def command(workbench: Workbench, filters: Filters, sort: str | None, as_json: bool) -> None:
    """List the stored runs, the latest first."""
    with workbench.history() as history:
        runs = history.runs(filters.resolved(history), sort if as_json else sort or "when")
        has_runs = bool(runs or history.runs(limit=1))
    if as_json:
        for run in runs:
            emit(run.as_json())
    else:
        show(render_runs(runs, has_runs, program()))
