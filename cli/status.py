"""`status`: the state of the store and the lanes."""

import click

from ..core.history.summary import status
from ..core.render.terminal.history import render_status
from ..workbench import Workbench
from .output import emit, json_option, show


@click.command("status")
@click.option(
    "--verify", is_flag=True, help="Check each run against its digest; exit 1 if one fails."
)
@json_option
@click.pass_obj
def command(workbench: Workbench, verify: bool, as_json: bool) -> None:
    """Show the version, the store and which lanes are on."""
    state = status(workbench.store, workbench.settings, verify)
    if as_json:
        emit(state)
    else:
        show(render_status(state))
    if state.altered:
        click.get_current_context().exit(1)
