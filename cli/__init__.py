"""The command line. `rundebug` and `hermes run-debug` are this one click program."""

import atexit
import gc
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Any

import click

from ..core import __version__
from .exits import HOOK_FAILED, REFUSED, buffer_output, exit_on_error, raise_on_interrupt

# Each command is loaded when it is used, from `module:attribute`, by default `command`.
GROUPS = {
    "Every day": {
        "explain": "explain",
        "audit": "blame:audit",
        "blame": "blame:blame",
        "search": "history:search_command",
        "lessons": "history:lessons_command",
        "open": "open",
    },
    "One run": {
        "timeline": "views:timeline",
        "cost": "history:cost",
        "replay": "views:replay",
        "export": "views:export_command",
        "review": "review",
        "dismiss": "manage:dismiss",
    },
    "All runs": {
        "scan": "sessions:scan_command",
        "import": "importing",
        "list": "history:list_command",
        "triage": "history:triage_command",
        "workflows": "workflows",
    },
    "Inside an agent": {
        "guard": "guard",
        "mcp": "mcp_server",
    },
    "Experiments": {
        "diff": "experiments:diff",
        "check": "experiments:check_command",
        "bisect": "experiments:bisect",
        "rerun": "experiments:rerun",
    },
    "The store": {
        "status": "manage:status_command",
        "config": "manage:config",
        "delete": "manage:delete",
    },
}
MODULES = {name: module for group in GROUPS.values() for name, module in group.items()}


class LazyGroup(click.Group):
    """Loads a command only when it is named."""

    def __init__(self, *args: Any, modules: Mapping[str, str], **extra: Any) -> None:
        super().__init__(*args, **extra)
        self._modules = modules

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._modules:
            return None
        module, _, name = self._modules[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f".{module}", __name__), name or "command")
        command.name = cmd_name
        return command


class Commands(LazyGroup):
    def main(self, args: Sequence[str] | None = None, *rest: Any, **extra: Any) -> Any:
        buffer_output()
        try:
            return super().main(args, *rest, **extra)
        except SystemExit as exit:
            if exit.code == REFUSED and _is_hook(sys.argv[1:] if args is None else args):
                sys.exit(HOOK_FAILED)
            raise

    def make_context(self, *args: Any, host_llm: Any = None, **extra: Any) -> click.Context:
        with exit_on_error():
            ctx = super().make_context(*args, **extra)
        ctx.meta["host_llm"] = host_llm
        return ctx

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, MODULES))
        for title, names in GROUPS.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            rows = [(name.ljust(width), c.get_short_help_str(200)) for name, c in commands if c]
            with formatter.section(title):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> object:
        with exit_on_error():
            return super().invoke(ctx)


@click.group(
    cls=Commands, modules=MODULES, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, prog_name="rundebug")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Find out what your coding agent got wrong, why, and what still stands.

    Start with `explain`, in your project. A RUN is a trace file, an id, a unique prefix of one, or
    `last`.
    """
    if ctx.obj is None:
        gc.set_threshold(50_000)  # it finds few cycles here, and took a tenth of the time
        atexit.register(gc.freeze)  # the collection at exit would walk every loaded library
    if ctx.invoked_subcommand != "guard":  # which has no use for the store, and must start quickly
        from ..workbench import Workbench
        from .output import note

        ctx.obj = ctx.obj or Workbench()
        ctx.obj.warn = cache(lambda text: note(f"Warning: {text}"))  # each only once
    raise_on_interrupt()


def _is_hook(words: Sequence[str]) -> bool:
    """Whether this may be `guard` as a host runs it, however wrong the rest of the line is."""
    from .guard import SUBCOMMANDS

    named = next((word for word in words if word in MODULES), None)
    return named == "guard" and set(words).isdisjoint(SUBCOMMANDS)
