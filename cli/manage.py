"""`status`, `delete`, `dismiss` and `config`: the store and the settings."""

import re
import sys
import time

import click
import msgspec

from ..core import words
from ..core.errors import RundebugError
from ..core.model import Json
from ..core.redact import clean
from ..core.settings import Settings, displayed, save, with_item, with_value, without
from ..core.store import Store
from ..workbench import Workbench
from .output import confirm, emit, json_option, prepare_scanner, present
from .selecting import Selection, selects

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "": 86_400, "w": 604_800}

# A value, such as a pattern, may begin with a hyphen.
_ANY_VALUE = {"ignore_unknown_options": True}


@click.command()
@click.option(
    "--verify", is_flag=True, help="Check each run against its digest; exit 1 if one fails."
)
@json_option
@click.pass_obj
def status_command(workbench: Workbench, verify: bool, as_json: bool) -> None:
    """Show the version, the store and which lanes are on."""
    from ..core.render.terminal.history import render_status

    state = workbench.status(verify)
    present(as_json, [state], lambda: render_status(state))
    if state.altered:
        click.get_current_context().exit(1)


def _age(text: str) -> float:
    if match := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)([smhdw]?)", text):
        return float(match[1]) * _SECONDS[match[2]]
    raise click.BadParameter("give an age such as 30d, 12h or 2w.")


@click.command()
@click.argument("refs", metavar="[RUN]...", nargs=-1)
@click.option("--run", "named", metavar="ID", multiple=True, help="The same as RUN.")
@click.option("--older-than", type=_age, metavar="AGE", help="Stored longer ago than 30d, 12h, ...")
@click.option("--keep-last", type=click.IntRange(min=0), metavar="N", help="All but the last N.")
@click.option("--all", "everything", is_flag=True, help="Every run.")
@click.option("--dry-run", is_flag=True, help="Only say which runs would go.")
@json_option
@click.pass_obj
def delete(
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


@click.group(invoke_without_command=True)
@json_option
@click.pass_obj
def config(workbench: Workbench, as_json: bool) -> None:
    """Show or change the settings."""
    if click.get_current_context().invoked_subcommand:
        return
    shown = displayed(workbench.settings)
    if as_json:
        emit(shown)
    else:
        click.echo("\n".join(_line(key, value) for key, value in shown.items()))


@config.command("set", context_settings=_ANY_VALUE)
@click.argument("key")
@click.argument("value")
@click.pass_obj
def set_(workbench: Workbench, key: str, value: str) -> None:
    """Set KEY. A list takes one value or a JSON list; `-` reads VALUE from standard input."""
    settings = with_value(workbench.settings, key, _given(value))
    if key in ("lanes.capture", "guard.hermes") and displayed(settings)[key]:
        prepare_scanner()
    _save(workbench, settings, key)


@config.command("add", context_settings=_ANY_VALUE)
@click.argument("key")
@click.argument("value")
@click.pass_obj
def add(workbench: Workbench, key: str, value: str) -> None:
    """Add VALUE to the list KEY; `-` reads it from standard input."""
    _save(workbench, with_item(workbench.settings, key, _given(value)), key)


@config.command("unset", context_settings=_ANY_VALUE)
@click.argument("key")
@click.argument("value", required=False)
@click.pass_obj
def unset(workbench: Workbench, key: str, value: str | None) -> None:
    """Return KEY to its default, or take VALUE out of a list."""
    _save(workbench, without(workbench.settings, key, value and _given(value)), key)


def _given(value: str) -> str:
    """Standard input keeps a literal to hide out of the shell's history."""
    if value != "-":
        return value
    return sys.stdin.buffer.read().decode(errors="surrogateescape").rstrip("\r\n")


def _save(workbench: Workbench, settings: Settings, key: str) -> None:
    save(workbench.home, settings)
    click.echo(_line(key, displayed(settings).get(key)))


def _line(key: str, value: Json) -> str:
    return clean(f"{key} = {msgspec.json.encode(value).decode()}")


@click.command()
@selects("RUN")
@click.option("--turn", "number", type=int, metavar="N", help="The turn of the incident.")
@click.option("--risk", "kind", metavar="KIND", help="The risk's kind, such as failing_check.")
@click.option("--step", type=int, metavar="N", help="A step that the risk cites.")
@click.option("--undo", is_flag=True, help="Count it again.")
@json_option
def dismiss(
    selection: Selection,
    number: int | None,
    kind: str | None,
    step: int | None,
    undo: bool,
    as_json: bool,
) -> None:
    """Say that an incident or a risk is none. It then leaves every count, lesson and export."""
    if (number is None) == (kind is None) or (kind is None) != (step is None):
        raise click.UsageError("Give --turn N, or --risk KIND with --step N.")
    workbench, run_id = selection.workbench, selection.one_run()
    if number is None:
        workbench.dismiss_risk(run_id, kind or "", step or 0, undo)
        record, what = {"risk": kind, "step": step}, f"the risk at step {step}"
    else:
        workbench.dismiss_incident(run_id, number, undo)
        record, what = {"turn": number}, f"the incident in turn {number}"
    said = f"{'Restored' if undo else 'Dismissed'} {what} of run {run_id}."
    confirm(as_json, {"run_id": run_id, **record, "dismissed": not undo}, said)
