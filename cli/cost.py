"""`cost`: where tokens, money and time went."""

import click

from ..core.render.paths import with_relative_paths
from ..core.render.terminal.cost import render_cost
from ..core.usage.breakdown import breakdown
from ..workbench import Workbench
from .output import emit, json_option, show
from .selecting import takes_run


@click.command("cost")
@takes_run
@json_option
@click.pass_obj
def command(workbench: Workbench, run_id: str, as_json: bool) -> None:
    """Show where tokens, money and time went."""
    run = workbench.load(run_id)
    cost = breakdown(run)
    if as_json:
        emit(cost)
    else:
        show(render_cost(with_relative_paths(run), cost))
