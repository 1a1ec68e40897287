"""The options that commands share, and how they print: only data goes to standard output."""

import io
import json
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from time import monotonic
from typing import Literal

import click
import msgspec
from rich.console import Console, RenderableType

from ..core.render.exports.player import printable

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

PIPED_WIDTH = 100
QUIET_SECONDS = 1.0  # work that is done sooner shows no progress

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, an object a line.")
workers_option = click.option(
    "--workers",
    type=click.IntRange(1, 61),  # Windows allows no more
    metavar="N",
    help="Redact on this many processes. The default is one a core, for a large import.",
)


def count_option(name: str, default: int, help: str, least: int = 1) -> Decorator:
    counts = click.IntRange(min=least)
    return click.option(
        name, type=counts, default=default, metavar="N", show_default=True, help=help
    )


def timeout_option(default: int, help: str) -> Decorator:
    seconds = click.FloatRange(0, 86_400, min_open=True)
    return click.option(
        "--timeout",
        "seconds",
        type=seconds,
        default=default,
        metavar="SECONDS",
        show_default=True,
        help=help,
    )


def combined(*options: Decorator) -> Decorator:
    """Several options as one decorator."""
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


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


def present(as_json: bool, records: Iterable[object], screen: Callable[[], RenderableType]) -> None:
    """A command's result: its records with `--json`, and else its screen."""
    if as_json:
        for record in records:
            emit(record)
    else:
        show(screen())


def confirm(as_json: bool, record: object, *lines: str) -> None:
    """What a command has done: its record with `--json`, and else plain lines."""
    if as_json:
        emit(record)
    else:
        for line in lines:
            say(line)


def say(text: str) -> None:
    """One line on standard output, with control characters escaped."""
    _allow_any_text()
    click.echo(printable(text))


def print_document(text: str) -> None:
    """As its file would hold it: the same bytes in any locale."""
    click.echo(text.encode(), nl=False)


def note(text: str) -> None:
    """One line on standard error, with control characters escaped: a file name can hold any."""
    print(printable(text), file=sys.stderr)  # click.echo would write into a progress bar


def prepare_scanner() -> None:
    """Before a hook is turned on, since a hook that compiled the rules would hold up the agent."""
    from ..core.redact.providers import scanner

    note("Preparing the secret scanner, which takes some seconds the first time.")
    scanner()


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
