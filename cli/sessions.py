"""This project's sessions, for the commands that take no path. The agent tools get none of it."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from ..adapters import discovery, registry
from ..adapters.files import errors_named
from ..adapters.projects import Project, projects_around
from ..bulk import scan
from ..bulk.pool import local_workers
from ..bulk.scan import Outcome, Session, State
from ..core import words
from ..core.errors import InputError, RundebugError
from ..core.model import Keep
from ..core.settings import require_lane
from ..lanes.live_read import active_profile, has_sessions, hermes_sessions
from ..policy import Policy
from ..workbench import Imported, Workbench
from .output import note, program, progress

HERMES = "hermes"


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
            return _imported(session, _with_no_more_text(workbench, outcome, keep))
    raise RundebugError(
        f"No session of this project can be read. Give a trace file: {program()} explain FILE"
        if sessions
        else f"{none_found(workbench, folder)} Or give a trace file: {program()} explain FILE"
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
        _imported(each.session, each.run_id)
        for each in outcomes
        if each.run_id and each.state is not State.DELETED
    ]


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
) -> list[Outcome]:
    """Bring the sessions' runs up to date, and name those that cannot be read. Newest first."""
    settings, outcomes = workbench.settings, {}
    policy = Policy(settings.scan_keep, settings.redact, settings.prices)
    asked = Keep(keep) if keep else None
    label = f"Reading {words.plural(len(sessions), 'session')}"
    with closing(local_workers(workers)) as pool, progress(label) as advance:
        for each in scan.update(workbench.store, sessions, policy, pool, advance, asked):
            outcomes[each.session.identity] = each
            if each.fault:
                earlier = f". Run {each.run_id} has what it held before" if each.run_id else ""
                note(f"Skipped {each.session.job.name}: {each.fault}{earlier}")
    return [outcomes[session.identity] for session in sessions]


def none_found(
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
    when = "" if since is None else f" since {words.utc(since)}"
    said = f"Found no session{whose}{when} in {', '.join(map(str, places))}."
    return " ".join(filter(None, [said, unread_hermes(workbench, harness)]))


def unread_hermes(workbench: Workbench, harness: str | None) -> str | None:
    if harness or workbench.settings.lanes.live_read or not has_sessions(active_profile()):
        return None
    return f"To read Hermes's sessions too, run `{program()} config set lanes.live_read true`."


def _imported(session: Session, run_id: str) -> Imported:
    return Imported(run_id, session.source, session.format)
