"""Error handling: one line on standard error, and an exit status other than `check`'s 1."""

import _thread
import io
import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

import click
from click.exceptions import Abort, Exit, NoArgsIsHelpError

from ..core.errors import RundebugError, raise_if_interrupted
from ..core.render.exports.player import printable

HOOK_FAILED = 1  # in place of 2, at which a host sends its agent back, again and again
REFUSED = 2
BUG = 70  # EX_SOFTWARE
INTERRUPTED = 130  # what a shell reports for SIGINT
PIPE_CLOSED = 141  # and for SIGPIPE


def print_error(reason: object) -> None:
    try:
        click.echo(printable(f"Error: {reason}"), err=True)
    except OSError:  # with `2>&1` it is on the same full disk, and only the status can tell
        _drop(sys.stderr)


def buffer_output() -> None:
    """Under PYTHONUNBUFFERED, Python takes a short write for a whole one. A buffer goes on."""
    out = sys.stdout
    if out is None:  # closed with `>&-`. Writing then fails, as it would on that descriptor.
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    elif isinstance(getattr(out, "buffer", None), io.FileIO):
        buffer = io.BufferedWriter(io.FileIO(out.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffer, out.encoding, out.errors, line_buffering=True)


def raise_on_interrupt() -> None:
    """Take over from `__main__`, since a command may have files and workers to clean up."""
    if signal.getsignal(signal.SIGINT) == signal.SIG_DFL:
        sys.unraisablehook = _interrupt_again
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _interrupt_again(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a callback, of which every import has some."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        _thread.start_new_thread(_thread.interrupt_main, ())  # so that it lands after this hook
    else:
        sys.__unraisablehook__(unraisable)


@contextmanager
def exit_on_error() -> Iterator[None]:
    try:
        try:
            yield
        except (ImportError, RuntimeError) as error:
            raise_if_interrupted(error)
            raise
    except (Exit, NoArgsIsHelpError):
        raise
    except (KeyboardInterrupt, Abort):
        raise Exit(INTERRUPTED) from None
    except BrokenPipeError:
        _drop(sys.stdout)
        raise Exit(PIPE_CLOSED) from None
    except click.UsageError as error:
        said = " ".join(error.format_message().split())
        print_error(f"{said} See `{error.ctx.command_path} --help`." if error.ctx else said)
        raise Exit(REFUSED) from None
    except RundebugError as error:
        print_error(error)
        raise Exit(REFUSED) from None
    except OSError as error:  # such as a full disk behind `>`
        _drop(sys.stdout)
        print_error(error.strerror or type(error).__name__)
        raise Exit(REFUSED) from None
    except Exception as error:
        # Where it happened helps a bug report. Its message could quote the trace.
        traceback.print_tb(error.__traceback__)
        print_error(f"rundebug failed with {type(error).__name__}. That is a bug in rundebug.")
        raise Exit(BUG) from None


def _drop(stream: TextIO) -> None:
    """Send a stream to the null device, or Python's flush at exit would fail again."""
    with suppress(OSError, ValueError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
