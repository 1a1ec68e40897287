"""`guard`: the hook that an agent meets when it is about to stop, and its installation."""

import json
import os
import sys
from pathlib import Path

import click

from ...core.errors import InputError
from .hook import fault_in, in_time, respond

SUBCOMMANDS = ("install", "uninstall", "status")


class Subcommands(click.Group):
    """Loads them only when one is named, since the hook has to start quickly."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        from . import commands

        return getattr(commands, cmd_name) if cmd_name in SUBCOMMANDS else None


@click.group("guard", cls=Subcommands, invoke_without_command=True)
@click.pass_context
def command(ctx: click.Context) -> None:
    """Send the agent back when the record contradicts its answer.

    With no command, this is a Stop hook for Claude Code and Codex, and reads their JSON on
    standard input. It stores nothing. If anything goes wrong, the agent may stop.
    """
    if ctx.invoked_subcommand:
        return
    if sys.stdin and sys.stdin.isatty():
        click.echo(ctx.get_help())
    else:
        _run_hook(ctx.obj and ctx.obj.home)


def _run_hook(home: Path | None) -> None:
    try:
        output = in_time(lambda: respond(sys.stdin.buffer.read(), home))
    except InputError as error:  # a host shows this only in its log
        click.echo(fault_in(error), err=True)
    except BaseException as error:
        click.echo(json.dumps({"systemMessage": fault_in(error)}))
        if isinstance(error, TimeoutError | KeyboardInterrupt):
            os._exit(0)  # an orderly exit could wait for the thread that is still at work
    else:
        if output:
            click.echo(json.dumps(output))
