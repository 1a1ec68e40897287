"""`lessons`: the changes that would have saved most in a project, ready to paste."""

import click

from ..adapters.allow_rules import allow_rule
from ..core.history.lessons import REFUSALS, lessons
from ..core.history.queries import EVERYTHING
from ..core.history.recurring import by_project
from ..core.history.summary import OccurrenceKind
from ..core.render.terminal.recurring import render_lessons
from ..workbench import Workbench
from .filtering import DATE, Filters, all_option, here_unless, project_option
from .output import emit, json_option, program, show


@click.command("lessons")
@project_option
@all_option
@click.option("--since", type=DATE, help="Give each lesson's rate before and after this date.")
@click.option("--limit", type=click.IntRange(min=1), default=5, help="How many to print.")
@json_option
@click.pass_obj
def command(
    workbench: Workbench,
    project: str | None,
    everywhere: bool,
    since: float | None,
    limit: int,
    as_json: bool,
) -> None:
    """Say what to tell the agent, so that the same things stop going wrong."""
    with workbench.history() as history:
        wanted = here_unless(everywhere, Filters(project), history)
        runs = history.sessions(wanted, kinds=list(OccurrenceKind))
        refusals = history.occurrences(EVERYTHING, REFUSALS)
    found = lessons(by_project(runs, as_one=project is not None), allow_rule, since, refusals)
    if as_json:
        for lesson in found:
            emit(lesson.as_json())
    else:
        show(render_lessons(found, runs, limit, program()))
