"""`delete`: remove runs from the store."""

import re
import time

import click

from ..core import words
from ..core.errors import RundebugError
from ..core.store import Store
from ..workbench import Workbench
from .output import emit, json_option

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "": 86_400, "w": 604_800}


def _age(text: str) -> float:
    if match := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)([smhdw]?)", text):
        return float(match[1]) * _SECONDS[match[2]]
    raise click.BadParameter("give an age such as 30d, 12h or 2w.")


@click.command("delete")
@click.argument("refs", metavar="[RUN]...", nargs=-1)
@click.option("--run", "named", metavar="ID", multiple=True, help="The same as RUN.")
@click.option("--older-than", type=_age, metavar="AGE", help="Stored longer ago than 30d, 12h, ...")
@click.option("--keep-last", type=click.IntRange(min=0), metavar="N", help="All but the last N.")
@click.option("--all", "everything", is_flag=True, help="Every run.")
@click.option("--dry-run", is_flag=True, help="Only say which runs would go.")
@json_option
@click.pass_obj
def command(
    workbench: Workbench,
    refs: tuple[str, ...],
    named: tuple[str, ...],
    older_than: float | None,
    keep_last: int | None,
    everything: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Delete stored runs. Their source files are never touched, and `scan` leaves them out.

    RUN is an id, a unique prefix or `last`. With both --older-than and --keep-last, a run goes
    only if both say so.
    """
    store, refs = workbench.store, refs + named
    if bool(refs) + everything + (older_than is not None or keep_last is not None) != 1:
        raise RundebugError(
            "Name the runs to delete, or else give --older-than or --keep-last, or else --all."
        )
    run_ids = list(dict.fromkeys(map(store.resolve, refs))) or _old(store, older_than, keep_last)
    if not dry_run:
        store.delete(run_ids)
    if as_json:
        for run_id in run_ids:
            emit({"run_id": run_id, "deleted": not dry_run})
    elif run_ids:
        done = "Would delete" if dry_run else "Deleted"
        click.echo(f"{done} {words.plural(len(run_ids), 'run')}: {' '.join(run_ids)}")
    else:
        click.echo("No run to delete.")


def _old(store: Store, older_than: float | None, keep_last: int | None) -> list[str]:
    oldest_first = sorted(store.entries(), key=lambda entry: entry.active_at)
    candidates = oldest_first[: -keep_last if keep_last else None]
    now = time.time()
    return [e.id for e in candidates if older_than is None or now - e.stored_at > older_than]
