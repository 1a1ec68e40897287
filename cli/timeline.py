"""`timeline`: what happened, in order."""

import click

from ..core.render.details import timeline_record
from ..core.render.filters import KINDS, kinds_named
from ..core.render.terminal.steps import render_step
from ..core.render.terminal.timeline import Gantt, render_timeline
from ..workbench import Workbench
from .output import emit, json_option, show
from .selecting import takes_run


@click.command("timeline")
@takes_run
@click.option("--step", "number", type=int, metavar="N", help="Show one step in full.")
@click.option(
    "--only",
    callback=lambda _context, _option, words: kinds_named(words),
    multiple=True,
    metavar="KIND",
    help=f"Only steps of this kind, or of several with commas: {', '.join(KINDS)}.",
)
@click.option("--touching", metavar="PATH", help="Only what used this file or depended on it.")
@click.option("--grep", metavar="TEXT", help="Only steps whose kept text holds this, in any case.")
@click.option("--gantt", "as_gantt", is_flag=True, help="Draw the time that each step took.")
@json_option
@click.pass_obj
def command(
    workbench: Workbench,
    run_id: str,
    number: int | None,
    only: list[str],
    touching: str | None,
    grep: str | None,
    as_gantt: bool,
    as_json: bool,
) -> None:
    """Show what happened, in order."""
    if number is not None and (only or touching or grep or as_gantt):
        raise click.UsageError("--step shows one step, so it takes no filter and no --gantt.")
    report = workbench.report(run_id, text=True, whole_paths=as_json)
    entries = (
        report.matching(only, grep, touching) if number is None else report.between(number, number)
    )
    if as_json:
        emit(timeline_record(report, entries, text=number is not None))
    elif number is not None:
        show(render_step(report, entries[0]))
    else:
        show(Gantt(report, entries) if as_gantt else render_timeline(report, entries))
