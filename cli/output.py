"""How commands print: data on standard output, everything else on standard error."""

import io
import json
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from time import monotonic
from typing import Literal

import click
import msgspec
from rich.console import Console, RenderableType

from ..core.render.exports.player import printable

Command = Callable[..., None]

PIPED_WIDTH = 100
QUIET_SECONDS = 1.0  # work that is done sooner shows no progress

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, an object a line.")


def timeout_option(default: int, help: str) -> Callable[[Command], Command]:
    return click.option(
        "--timeout",
        "seconds",
        type=click.FloatRange(0, 86_400, min_open=True),
        default=default,
        show_default=True,
        metavar="SECONDS",
        help=help,
    )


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
    console.print(renderable, crop=False)  # a `Screen` fits itself, but for lines to paste


def say(text: str) -> None:
    """One line on standard output, with control characters escaped."""
    _allow_any_text()
    click.echo(printable(text))


def note(text: str) -> None:
    """One line on standard error, with control characters escaped: a file name can hold any."""
    print(printable(text), file=sys.stderr)  # click.echo would write into a progress bar


def prepare_scanner() -> None:
    """Before a hook is turned on, since a hook that compiled the rules would hold up the agent."""
    from ..core.redact.providers import scanner

    note("Preparing the secret scanner, which takes some seconds the first time.")
    scanner()


def warn_once() -> Callable[[str], None]:
    """Gives a function that prints each warning once, however often a run is loaded."""
    return cache(lambda text: note(f"Warning: {text}"))


def _allow_any_text() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # for a terminal that is not UTF-8


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share done: a bar in a terminal, a few lines in a log."""
    started, reported = monotonic(), 0.0
    # Check for a terminal now, because rich replaces standard error while a bar shows.
    bar, in_terminal = None, sys.stderr.isatty()

    def advance(share: float) -> None:
        nonlocal bar, reported
        if monotonic() - started < QUIET_SECONDS:
            return
        if in_terminal:
            if bar is None:
                from rich.progress import Progress

                bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
                bar.add_task(label, total=1.0)
                bar.start()
            bar.update(bar.task_ids[0], completed=share)
        elif share - reported >= 0.25 and monotonic() - started > 5 * QUIET_SECONDS:
            note(f"{label}: {share:.0%}")
            reported = share

    waits, handler = logging.getLogger(__name__.rsplit(".", 2)[0]), _Notes()
    if in_terminal:  # what an import is waiting for
        waits.setLevel(logging.INFO)
        waits.addHandler(handler)
    try:
        yield advance
    finally:
        waits.removeHandler(handler)
        if bar:
            bar.stop()
