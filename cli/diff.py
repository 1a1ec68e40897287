"""`diff`: how two runs differ."""

import click

from ..core.compare.diff import compare
from ..core.errors import RundebugError
from ..core.render.terminal.diff import render_diff
from .output import emit, json_option, show
from .selecting import Selection, selects


@click.command("diff")
@selects("RUN RUN")
@json_option
def command(selection: Selection, as_json: bool) -> None:
    """Show where two runs part, and what differs from there."""
    if selection.count not in (1, 2):
        raise click.UsageError("Give two runs, each a trace file, an id or `last`.")
    run_ids = selection.run_ids()
    if selection.refused:
        return
    if len(run_ids) != 2:
        raise RundebugError(f"diff needs two runs, not {len(run_ids)}. `list` shows their ids.")
    difference = compare(
        *(selection.workbench.shareable(each, whole_paths=True) for each in run_ids)
    )
    if as_json:
        emit(difference)
    else:
        show(render_diff(difference))
