"""`config`: show and change the owner's settings."""

import sys

import click
import msgspec

from ..core.model import Json
from ..core.redact import clean
from ..core.settings import Settings, displayed, save, with_item, with_value, without
from ..workbench import Workbench
from .output import emit, json_option, prepare_scanner

# A value, such as a pattern, may begin with a hyphen.
_ANY_VALUE = {"ignore_unknown_options": True}


@click.group("config", invoke_without_command=True)
@json_option
@click.pass_obj
def command(workbench: Workbench, as_json: bool) -> None:
    """Show or change the settings."""
    if click.get_current_context().invoked_subcommand:
        return
    shown = displayed(workbench.settings)
    if as_json:
        emit(shown)
    else:
        click.echo("\n".join(_line(key, value) for key, value in shown.items()))


@command.command("set", context_settings=_ANY_VALUE)
@click.argument("key")
@click.argument("value")
@click.pass_obj
def set_(workbench: Workbench, key: str, value: str) -> None:
    """Set KEY. A list takes one value or a JSON list; `-` reads VALUE from standard input."""
    settings = with_value(workbench.settings, key, _given(value))
    if key in ("lanes.capture", "guard.hermes") and displayed(settings)[key]:
        prepare_scanner()
    _save(workbench, settings, key)


@command.command("add", context_settings=_ANY_VALUE)
@click.argument("key")
@click.argument("value")
@click.pass_obj
def add(workbench: Workbench, key: str, value: str) -> None:
    """Add VALUE to the list KEY; `-` reads it from standard input."""
    _save(workbench, with_item(workbench.settings, key, _given(value)), key)


@command.command("unset", context_settings=_ANY_VALUE)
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
