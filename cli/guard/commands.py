"""`guard install`, `guard uninstall` and `guard status`."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import click
from msgspec import Struct

from ...core import settings
from ...core.errors import RundebugError
from ..output import emit, json_option, note, program, say
from .hosts import HOSTS, HookFile, hook_command

scope_option = click.option(
    "--user/--project", help="For all your projects, or for the folder you stand in (the default)."
)


class Entry(Struct, frozen=True):
    """The guard in one settings file, or a file that cannot be read."""

    host: str
    scope: str
    file: str
    problem: str | None = None


@click.command()
@click.argument("host", type=click.Choice(list(HOSTS)))
@scope_option
def install(host: str, user: bool) -> None:
    """Add the guard to a host's hooks."""
    from ...core.redact.providers import scanner

    path = HOSTS[host].files(user)[0]
    added = HookFile(path).add(hook_command())
    say(f"Added the guard to {path}." if added else f"The guard is already in {path}.")
    if not user:
        say("That file names a path on this computer, so keep it out of version control.")
    for other in _entries(host):
        if other.file != str(path) and not other.problem:
            say(f"It is also in {other.file}. One of the two is enough.")
    say(HOSTS[host].next_step)
    note("Preparing the secret scanner, which takes some seconds the first time.")
    scanner()


@click.command()
@click.argument("host", type=click.Choice(list(HOSTS)), required=False)
@scope_option
def uninstall(host: str | None, user: bool) -> None:
    """Take the guard out of a host's hooks, or with no HOST out of both."""
    hosts = [host] if host else list(HOSTS)
    paths = [path for name in hosts for path in HOSTS[name].files(user)]
    removed = False
    for path in paths:
        if HookFile(path).remove():
            removed = True
            say(f"Removed the guard from {path}.")
    if not removed:
        say(f"The guard is not installed for {'the user' if user else 'this project'}.")
    for left in (entry for name in hosts for entry in _entries(name) if not entry.problem):
        say(f"It is still in {left.file}. To remove that, give --{left.scope}.")


@click.command()
@json_option
@click.pass_context
def status(ctx: click.Context, as_json: bool) -> None:
    """Show where the guard is installed, and what it does."""
    guard = settings.load(ctx.obj.home if ctx.obj else settings.home_folder()).guard
    entries = {host: list(_entries(host)) for host in HOSTS}
    if as_json:
        found = [entry for each in entries.values() for entry in each]
        emit({"entries": found, "send_back": guard.send_back, "hermes": guard.hermes})
        return
    for name, host in HOSTS.items():
        for entry in entries[name]:
            say(f"{host.title}: {entry.problem or f'installed in {entry.file}'}")
        if not entries[name]:
            say(f"{host.title}: not installed, unless by the plugin")
    if program() != "rundebug":  # Hermes has settings of its own
        say(f"Hermes: {'on' if guard.hermes else 'off'} (guard.hermes)")
    if entries["codex"]:
        say("Codex runs the hook only once you have trusted it.")
    does = "sends the agent back" if guard.send_back else "only tells you"
    say(f"On a false claim, the guard {does} (guard.send_back).")


def _entries(host: str) -> Iterator[Entry]:
    scopes: dict[Path, str] = dict.fromkeys(HOSTS[host].files(user=False), "project")
    scopes |= dict.fromkeys(HOSTS[host].files(user=True), "user")
    for path, scope in scopes.items():
        try:
            programs = HookFile(path).programs()
        except RundebugError as error:
            yield Entry(host, scope, str(path), str(error))
            continue
        if programs:
            lost = f"{path} names a rundebug that is not found. Install the guard again."
            yield Entry(host, scope, str(path), None if all(map(shutil.which, programs)) else lost)
