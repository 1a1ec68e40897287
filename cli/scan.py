"""`scan`: find sessions, import those that have changed, and sum them up."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from ..bulk.scan import Outcome, Session, State
from ..core import words
from ..core.errors import RundebugError
from ..core.history.queries import Filter
from ..core.history.summary import overview
from ..core.model import JsonObject
from ..core.render.terminal.history import render_overview
from ..core.store import Store
from ..workbench import Workbench
from . import sessions
from .filtering import DATE
from .output import emit, json_option, note, program, say, show
from .selecting import workers_option


@click.command()
@click.option("--all", "everywhere", is_flag=True, help="Every project's sessions.")
@click.option(
    "--since", type=DATE, metavar="DATE", help="Only those active since 2026-03-01, 7d, ..."
)
@click.option("--harness", metavar="NAME", help="Only those of one, such as claude or opencode.")
@click.option(
    "--restore", multiple=True, metavar="ID", help="Import this deleted run again, or `all`."
)
@workers_option
@json_option
@click.pass_obj
def command(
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
    found = sessions.find(workbench, folder, harness, since)
    _restore(workbench.store, found, restore)
    outcomes = sessions.update(workbench, found, workers=workers)
    kept = [each.run_id for each in outcomes if each.run_id and each.state is not State.DELETED]
    with workbench.history(kept) as history:
        summary = overview(history.sessions(Filter(kept)))
    counts = Counter(each.state for each in outcomes)
    if not found:
        note(sessions.none_found(workbench, folder, harness, since))
    elif hint := sessions.unread_hermes(workbench, harness):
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
