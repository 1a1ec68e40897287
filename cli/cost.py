"""`cost`: where tokens, money and time went, in one run or across the stored sessions."""

import click

from ..core.history.spending import spending
from ..core.relative_paths import with_relative_paths
from ..core.render.terminal.cost import render_cost
from ..core.render.terminal.history import render_spending
from ..core.usage.breakdown import breakdown
from ..workbench import Workbench
from .filtering import Filters, filters_runs, here_unless
from .output import emit, json_option, program, show
from .selecting import Selection, one_run, selects


@click.command("cost")
@selects("[RUN]")
@filters_runs
@click.option("--all", "everywhere", is_flag=True, help="With no RUN: every project's sessions.")
@json_option
def command(selection: Selection, filters: Filters, everywhere: bool, as_json: bool) -> None:
    """Show where tokens, money and time went: in a run, or with none in all stored sessions."""
    if not selection.count:
        _across_runs(selection.workbench, filters, everywhere, as_json)
    elif filters.given or everywhere:
        raise click.UsageError("Give a run or options that choose among the stored ones, not both.")
    elif run_id := one_run(selection):
        run = selection.workbench.load(run_id)
        cost = breakdown(run)
        if as_json:
            emit(cost)
        else:
            show(render_cost(with_relative_paths(run), cost))


def _across_runs(workbench: Workbench, filters: Filters, everywhere: bool, as_json: bool) -> None:
    with workbench.history() as history:
        spent = spending(history, here_unless(everywhere, filters, history))
        has_runs = bool(history.runs(limit=1))
    if as_json:
        emit(spent)
    else:
        show(render_spending(spent, has_runs, program()))
