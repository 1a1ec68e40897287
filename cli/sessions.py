"""`scan`, and this project's sessions for commands that take no path. Agent tools get none."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import click

from ..adapters import discovery, registry
from ..adapters.files import errors_named
from ..adapters.projects import Project, projects_around
from ..bulk import scan
from ..bulk.pool import LocalWorkers
from ..bulk.scan import Outcome, Session, State
from ..core import words
from ..core.errors import InputError, RundebugError
from ..core.history.queries import Filter
from ..core.history.summary import overview
from ..core.model import JsonObject, Keep
from ..core.render.terminal.history import render_overview
from ..core.settings import require_lane
from ..core.store import Store
from ..lanes.live_read import active_profile, has_sessions, hermes_sessions
from ..policy import Policy
from ..workbench import Imported, Workbench
from .filtering import DATE, all_option
from .output import emit, json_option, note, program, progress, say, show, workers_option

HERMES = "hermes"


@click.command()
@all_option
@click.option("--since", type=DATE, help="Only those active since 2026-03-01, 7d, ...")
@click.option("--harness", metavar="NAME", help="Only those of one, such as claude or opencode.")
@click.option(
    "--restore", multiple=True, metavar="ID", help="Import this deleted run again, or `all`."
)
@workers_option
@json_option
@click.pass_obj
def scan_command(
    workbench: Workbench,
    everywhere: bool,
    since: float | None,
    harness: str | None,
    restore: tuple[str, ...],
    workers: int | None,
    as_json: bool,
) -> None:
    """Find and import this project's sessions. Run it again to stay current."""
    folder = None if everywhere else Path.cwd()
    found = find(workbench, folder, harness, since)
    _restore(workbench.store, found, restore)
    outcomes = update(workbench, found, workers=workers)
    kept = [each.run_id for each in outcomes if each.run_id and each.state is not State.DELETED]
    with workbench.history(kept) as history:
        summary = overview(history.sessions(Filter(kept)))
    counts = Counter(each.state for each in outcomes)
    if not found:
        note(_none_found(workbench, folder, harness, since))
    elif hint := _unread_hermes(workbench, harness):
        note(hint)
    if as_json:
        states = {state.value: counts[state] for state in State}
        emit(summary.as_json() | states | {"found": list(map(_record, outcomes))})
    elif found:
        told = ", ".join(f"{counts[state]:,} {state}" for state in State if counts[state])
        say(f"Found {words.plural(len(found), 'session')}: {told}.")
        if kept:
            click.echo()
            show(render_overview(summary, program()))


def _restore(store: Store, found: Sequence[Session], refs: Sequence[str]) -> None:
    if not refs:
        return
    known = store.scanned.known()
    scanned = [(each.identity, known[each.identity]) for each in found if each.identity in known]
    deleted = {identity: each.run_id for identity, each in scanned if each.deleted}
    if set(refs) - {"all", *deleted.values()}:
        raise RundebugError(
            "No session that was found is a deleted run with that id. "
            "Give the whole id, and --all if it is another project's."
        )
    store.scanned.restore(key for key, run_id in deleted.items() if {run_id, "all"} & set(refs))


def _record(outcome: Outcome) -> JsonObject:
    return {
        "run_id": outcome.run_id,
        "source": outcome.session.source,
        "format": outcome.session.format,
        "state": outcome.state,
        "fault": outcome.fault,
    }


def newest_session(workbench: Workbench, keep: str | None = None) -> Imported:
    """Import the newest session that can be read, say which it is, and make it `last`."""
    folder = Path.cwd()
    for session in (sessions := find(workbench, folder)):
        [outcome] = update(workbench, [session], keep)
        if outcome.state is State.DELETED:
            raise RundebugError(
                f"This project's newest session, run {outcome.run_id}, was deleted. "
                f"To get it back: {program()} scan --restore {outcome.run_id}"
            )
        if outcome.run_id:
            workbench.store.make_last(outcome.run_id)
            note(f"Newest session: {session.job.name}")
            return Imported(
                _with_no_more_text(workbench, outcome, keep), session.source, session.format
            )
    raise RundebugError(
        f"No session of this project can be read. Give a trace file: {program()} explain FILE"
        if sessions
        else f"{_none_found(workbench, folder)} Or give a trace file: {program()} explain FILE"
    )


def _with_no_more_text(workbench: Workbench, outcome: Outcome, keep: str | None) -> str:
    """A session's run never loses its messages for one look, so that gets a run of its own."""
    run_id, job = outcome.run_id or "", outcome.session.job
    if not (keep and Keep.EXCERPTS.exceeds(Keep(keep))):
        return run_id
    if not workbench.store.load(run_id).header.keep.exceeds(Keep(keep)):
        return run_id
    with errors_named(job.name):
        trace = job.open(None)
        return workbench.add(trace.items, trace.format, keep, trace.digest())[0]


def sessions_since(
    workbench: Workbench, since: float | None, keep: str | None = None
) -> list[Imported]:
    outcomes = update(workbench, find(workbench, Path.cwd(), since=since), keep)
    return [
        Imported(each.run_id, each.session.source, each.session.format)
        for each in outcomes
        if each.run_id and each.state is not State.DELETED
    ]


def catch_up(workbench: Workbench, since: float | None = None) -> None:
    """Import this project's sessions that are new or have grown. Only `scan` mends damaged runs."""
    update(workbench, find(workbench, Path.cwd(), since=since), verify=False)


def find(
    workbench: Workbench,
    folder: Path | None,
    harness: str | None = None,
    since: float | None = None,
) -> list[Session]:
    """The sessions of the project that a folder is in, or with None all of them. Newest first."""
    if harness == HERMES:
        require_lane(workbench.settings, "live_read", program())
    elif harness and registry.ALIASES.get(harness, harness) not in discovery.harnesses():
        named = ", ".join([*discovery.harnesses(), HERMES])
        raise RundebugError(f"There is no such harness. The harnesses are {named}.")
    found = [] if harness == HERMES else scan.find(workbench.store, folder, harness)
    if harness in (None, HERMES) and workbench.settings.lanes.live_read:
        found = _with_hermes(found, folder)
    wanted = (each for each in found if since is None or each.modified >= since)
    return sorted(wanted, key=lambda each: -each.modified)


def _with_hermes(files: list[Session], folder: Path | None) -> list[Session]:
    """Outside git, the project is the nearest folder in which any harness has worked."""
    projects: Sequence[Project | None] = projects_around(folder) if folder else [None]
    try:
        for project in projects:
            own = [each for each in files if project is None or each.project == project.root]
            if found := [*own, *hermes_sessions(active_profile(), project)]:
                return found
    except InputError as error:
        note(f"Skipped Hermes. {error}")
    return files


def update(
    workbench: Workbench,
    sessions: Sequence[Session],
    keep: str | None = None,
    workers: int | None = None,
    verify: bool = True,
) -> list[Outcome]:
    """Bring the sessions' runs up to date, and name those that cannot be read. Newest first."""
    settings, outcomes = workbench.settings, {}
    policy = Policy(settings.scan_keep, settings.redact, settings.prices)
    asked = Keep(keep) if keep else None
    label = f"Reading {words.plural(len(sessions), 'session')}"
    with closing(LocalWorkers(workers)) as pool, progress(label) as advance:
        for each in scan.update(workbench.store, sessions, policy, pool, advance, asked, verify):
            outcomes[each.session.identity] = each
            if each.fault:
                earlier = f". Run {each.run_id} has what it held before" if each.run_id else ""
                note(f"Skipped {each.session.job.name}: {each.fault}{earlier}")
    return [outcomes[session.identity] for session in sessions]


def _none_found(
    workbench: Workbench,
    folder: Path | None,
    harness: str | None = None,
    since: float | None = None,
) -> str:
    """Where the search looked."""
    places = [] if harness == HERMES else discovery.places(harness)
    if harness in (None, HERMES) and workbench.settings.lanes.live_read:
        places.append(active_profile())
    places = list(filter(os.path.isdir, places)) or places  # most people use few of the harnesses
    whose = f" of {discovery.project_of(folder)}" if folder else ""
    when = "" if since is None else f" since {words.local(since)}"
    said = f"Found no session{whose}{when} in {', '.join(map(str, places))}."
    return " ".join(filter(None, [said, _unread_hermes(workbench, harness)]))


def _unread_hermes(workbench: Workbench, harness: str | None) -> str | None:
    if harness or workbench.settings.lanes.live_read or not has_sessions(active_profile()):
        return None
    return f"To read Hermes's sessions too, run `{program()} config set lanes.live_read true`."
