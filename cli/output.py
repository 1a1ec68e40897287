"""How commands print: data on standard output, everything else on standard error."""

import io
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Literal

import click
import msgspec
from rich.console import Console, RenderableType

from ..core.render.exports.player import printable

PIPED_WIDTH = 100
QUIET_SECONDS = 1.0  # work that is done sooner shows no progress

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, an object a line.")


def program() -> str:
    """What the user typed to get here: "rundebug" or "hermes run-debug"."""
    name = click.get_current_context().find_root().info_name or ""
    return name if name.startswith("hermes") else "rundebug"


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit 1, which means that a check failed


def emit(value: object) -> None:
    click.echo(json.dumps(msgspec.to_builtins(value)))


def show(renderable: RenderableType) -> None:
    _allow_any_text()
    # Output that is piped to a pager still has to fit the terminal.
    width = None if sys.stdout.isatty() or sys.stderr.isatty() else PIPED_WIDTH
    # Under NO_COLOR rich would still send bold and dim.
    colors: Literal["auto"] | None = None if os.environ.get("NO_COLOR") else "auto"
    console = _Console(width=width, color_system=colors, markup=False, emoji=False, highlight=False)
    console.print(renderable)


def say(text: str) -> None:
    """One line on standard output, as safe as a note."""
    _allow_any_text()
    click.echo(printable(text))


def note(text: str) -> None:
    """One line on standard error. It can hold a file's name, which can hold anything."""
    print(printable(text), file=sys.stderr)  # click.echo would write into a progress bar


def _allow_any_text() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # for a terminal that is not UTF-8


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share done: a bar in a terminal, a few lines in a log."""
    started, told = monotonic(), 0.0
    # Asked now: while a bar shows, rich stands in for standard error to keep notes above it.
    bar, in_terminal = None, sys.stderr.isatty()

    def advance(share: float) -> None:
        nonlocal bar, told
        if monotonic() - started < QUIET_SECONDS:
            return
        if in_terminal:
            if bar is None:
                from rich.progress import Progress

                bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
                bar.add_task(label, total=1.0)
                bar.start()
            bar.update(bar.task_ids[0], completed=share)
        elif share - told >= 0.25 and monotonic() - started > 5 * QUIET_SECONDS:
            note(f"{label}: {share:.0%}")
            told = share

    try:
        yield advance
    finally:
        if bar:
            bar.stop()
