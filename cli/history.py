"""`list`, `search`, `cost`, `triage` and `lessons`: what the stored runs show together."""

from contextlib import suppress

import click

from ..adapters.projects import projects_around
from ..core.filesystem import expanded, require_writable, write_private
from ..core.history.lessons import REFUSALS, Guide, lessons
from ..core.history.queries import EVERYTHING, ORDERS
from ..core.history.rates import GROUPINGS, rates
from ..core.history.recurring import by_project
from ..core.history.search import search
from ..core.history.spending import spending
from ..core.history.summary import OccurrenceKind
from ..core.history.triage import RECURRING, recurring, triage
from ..core.normalize import private_key
from ..core.relative_paths import with_relative_paths
from ..core.render.terminal.cost import render_cost
from ..core.render.terminal.history import render_hits, render_rates, render_runs
from ..core.render.terminal.recurring import render_lessons, render_triage
from ..core.render.terminal.spending import render_spending
from ..core.usage.breakdown import breakdown
from ..workbench import Workbench
from .filtering import DATE, Filters, all_option, filters_runs, here_unless, project_option
from .output import confirm, json_option, present, program
from .selecting import Selection, selects

_GUIDES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
_GUIDE_BYTES = 200_000
_HITS = 10


@click.command()
@filters_runs
@click.option("--sort", type=click.Choice(list(ORDERS)), help="What comes first: the most of this.")
@json_option
@click.pass_obj
def list_command(workbench: Workbench, filters: Filters, sort: str | None, as_json: bool) -> None:
    """List the stored runs, the latest first."""
    with workbench.history() as history:
        runs = history.runs(filters.resolved(history), sort if as_json else sort or "when")
        has_runs = bool(runs or history.runs(limit=1))
    records = (run.as_json() for run in runs)
    present(as_json, records, lambda: render_runs(runs, has_runs, program()))


@click.command(context_settings={"ignore_unknown_options": True})  # so that --force is a word
@click.argument("words", nargs=-1, required=True)
@filters_runs
@all_option
@click.option("--limit", type=click.IntRange(1, 10**9), help="How many: 10, or with --json all.")
@json_option
@click.pass_obj
def search_command(
    workbench: Workbench,
    words: tuple[str, ...],
    filters: Filters,
    everywhere: bool,
    limit: int | None,
    as_json: bool,
) -> None:
    """Find the sessions whose messages, commands, paths or errors have these words.

    For an exact phrase, quote it twice: '"rate limit"'.
    """
    from .sessions import catch_up

    with suppress(FileNotFoundError):  # the working folder may be gone
        catch_up(workbench)
    shown = limit or _HITS
    with workbench.history() as history:
        wanted = here_unless(everywhere, filters, history)
        hits = search(history, " ".join(words), wanted, (limit or -1) if as_json else shown + 1)
        has_runs = bool(hits or history.runs(limit=1))
    records = (hit.as_json() for hit in hits)
    present(as_json, records, lambda: render_hits(hits, shown, has_runs, program()))


@click.command()
@selects("[RUN]")
@filters_runs
@click.option("--all", "everywhere", is_flag=True, help="With no RUN: every project's sessions.")
@json_option
def cost(selection: Selection, filters: Filters, everywhere: bool, as_json: bool) -> None:
    """Show where tokens, money and time went: in a run, or with none in all stored sessions."""
    workbench = selection.workbench
    if not selection.count:
        with workbench.history() as history:
            spent = spending(history, here_unless(everywhere, filters, history))
            has_runs = bool(spent.sessions or history.runs(limit=1))
        present(as_json, [spent], lambda: render_spending(spent, has_runs, program()))
    elif filters.given or everywhere:
        raise click.UsageError("Give a run or options that choose among the stored ones, not both.")
    else:
        run = workbench.load(selection.one_run())
        used = breakdown(run)
        present(as_json, [used], lambda: render_cost(with_relative_paths(run), used))


@click.command()
@filters_runs
@click.option("--by", type=click.Choice(list(GROUPINGS)), help="Compare rates across these.")
@click.option("--limit", type=click.IntRange(min=1), default=10, help="How many groups to print.")
@click.option("--out", metavar="FILE", help="Write the history as one HTML page.")
@click.option("--with-prompts", is_flag=True, help="With --out: keep titles and your own words.")
@json_option
@click.pass_obj
def triage_command(
    workbench: Workbench,
    filters: Filters,
    by: str | None,
    limit: int,
    out: str | None,
    with_prompts: bool,
    as_json: bool,
) -> None:
    """Group the stored runs by what went wrong, worst first, or compare how often it does."""
    if out is None and with_prompts:
        raise click.UsageError("--with-prompts goes with --out.")
    if by and out is not None:
        raise click.UsageError("Give --by or --out, not both.")
    if by:
        with workbench.history() as history:
            found = rates(history, filters.resolved(history), by)
            has_runs = bool(found or history.runs(limit=1))
        present(as_json, found, lambda: render_rates(found, limit, has_runs, program()))
        return
    with workbench.history() as history:
        kinds = RECURRING if out is None else list(OccurrenceKind)
        runs = history.sessions(filters.resolved(history), kinds=kinds)
        refusals = [] if out is None else history.occurrences(EVERYTHING, REFUSALS)
    projects = by_project(runs, as_one=filters.project is not None)
    if out is None:
        groups = [*triage(runs), *recurring(projects)]
        records = (group.as_json() for group in groups)
        present(as_json, records, lambda: render_triage(groups, len(runs), limit, program()))
        return
    from ..adapters.allow_rules import allow_rule
    from ..core.render.html.history import render

    require_writable(path := expanded(out))
    page = render(
        projects,
        refusals,
        allow_rule,
        workbench.load,
        workbench.export_redactor,
        with_prompts,
        filters.described(with_prompts),
    )
    write_private(path, page)
    confirm(as_json, {"path": str(path)}, str(path))


@click.command()
@project_option
@all_option
@click.option("--since", type=DATE, help="Give each lesson's rate before and after this date.")
@click.option("--limit", type=click.IntRange(min=1), default=5, help="How many to print.")
@json_option
@click.pass_obj
def lessons_command(
    workbench: Workbench,
    project: str | None,
    everywhere: bool,
    since: float | None,
    limit: int,
    as_json: bool,
) -> None:
    """Say what to tell the agent, so that the same things stop going wrong."""
    from ..adapters.allow_rules import allow_rule

    with workbench.history() as history:
        wanted = here_unless(everywhere, Filters(project), history)
        runs = history.sessions(wanted, kinds=list(OccurrenceKind))
        refusals = history.occurrences(EVERYTHING, REFUSALS)
    projects = by_project(runs, as_one=project is not None)
    found = lessons(projects, allow_rule, since, refusals, guides(project))
    records = (lesson.as_json() for lesson in found)
    present(as_json, records, lambda: render_lessons(found, runs, limit, program()))


def guides(project: str | None) -> dict[str | None, list[Guide]]:
    """By project, for the folder that the user names or stands in. Never for one in a trace."""
    found: dict[str | None, list[Guide]] = {}
    with suppress(OSError):  # the working folder may be gone
        folder = expanded(project if project and expanded(project).is_dir() else ".")
        for around in projects_around(folder):
            root, own = expanded(around.root), found.setdefault(private_key(around.root), [])
            for name in _GUIDES:
                path = (root / name).resolve()
                if path.is_file() and path.is_relative_to(root.resolve()):
                    with suppress(OSError), path.open("rb") as file:
                        text = file.read(_GUIDE_BYTES).decode("utf-8-sig", errors="replace")
                        own.append(Guide(name, text, path.stat().st_mtime))
    return found
