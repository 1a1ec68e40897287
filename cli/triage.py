"""`triage`: the causes that recur across the stored runs."""

from pathlib import Path

import click

from ..core.filesystem import expanded, require_writable, write_private
from ..core.history.lessons import REFUSALS
from ..core.history.queries import EVERYTHING
from ..core.history.recurring import Sessions, by_project
from ..core.history.summary import Occurrence, OccurrenceKind
from ..core.history.triage import RECURRING, recurring, triage
from ..core.render.terminal.recurring import render_triage
from ..workbench import Workbench
from .filtering import Filters, filters_runs
from .output import emit, json_option, program, say, show


@click.command("triage")
@filters_runs
@click.option("--limit", type=click.IntRange(min=1), default=10, help="How many groups to print.")
@click.option("--out", metavar="FILE", help="Write the history as one HTML page.")
@click.option("--with-prompts", is_flag=True, help="With --out: keep titles and your own words.")
@json_option
@click.pass_obj
def command(
    workbench: Workbench,
    filters: Filters,
    limit: int,
    out: str | None,
    with_prompts: bool,
    as_json: bool,
) -> None:
    """Group the stored runs by what went wrong, worst first."""
    if out is None and with_prompts:
        raise click.UsageError("--with-prompts goes with --out.")
    with workbench.history() as history:
        kinds = RECURRING if out is None else list(OccurrenceKind)
        runs = history.sessions(filters.resolved(history), kinds=kinds)
        refusals = [] if out is None else history.occurrences(EVERYTHING, REFUSALS)
    projects = by_project(runs, as_one=filters.project is not None)
    if out is not None:
        path = _write_page(workbench, projects, refusals, expanded(out), with_prompts)
        emit({"path": str(path)}) if as_json else say(str(path))
        return
    groups = [*triage(runs), *recurring(projects)]
    if as_json:
        for group in groups:
            emit(group.as_json())
    else:
        show(render_triage(groups, len(runs), limit, program()))


def _write_page(
    workbench: Workbench,
    projects: list[Sessions],
    refusals: list[Occurrence],
    path: Path,
    with_prompts: bool,
) -> Path:
    from ..adapters.allow_rules import allow_rule
    from ..core.render.html.history import render

    require_writable(path)
    redactor_for = workbench.export_redactor
    write_private(path, render(projects, refusals, allow_rule, redactor_for, with_prompts))
    return path
