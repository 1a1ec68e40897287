"""`list`: the stored runs."""

import click

from ..core.history.filters import ORDERS, ordered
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
    stored = workbench.summaries()
    runs = filters.apply(stored)
    if as_json:
        for run in ordered(runs, sort) if sort else runs:
            emit(run.as_json())
    else:
        show(render_runs(ordered(runs, sort or "when"), len(stored), program()))
