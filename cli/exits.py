"""Error handling: one line on standard error, and an exit status other than `check`'s 1."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click
from click.exceptions import Abort, Exit, NoArgsIsHelpError

from ..core.errors import RundebugError
from ..core.render.exports.player import printable

HOOK_FAILED = 1  # in place of 2, at which a host sends its agent back, again and again
REFUSED = 2
BUG = 70  # EX_SOFTWARE
INTERRUPTED = 130  # what a shell reports for SIGINT
PIPE_CLOSED = 141  # and for SIGPIPE


def print_error(reason: object) -> None:
    click.echo(printable(f"Error: {reason}"), err=True)


@contextmanager
def exit_on_error() -> Iterator[None]:
    try:
        yield
    except (Exit, NoArgsIsHelpError):
        raise
    except (KeyboardInterrupt, Abort):
        raise Exit(INTERRUPTED) from None
    except BrokenPipeError:
        _drop_output()
        raise Exit(PIPE_CLOSED) from None
    except click.UsageError as error:
        said = " ".join(error.format_message().split())
        print_error(f"{said} See `{error.ctx.command_path} --help`." if error.ctx else said)
        raise Exit(REFUSED) from None
    except RundebugError as error:
        print_error(error)
        raise Exit(REFUSED) from None
    except OSError as error:  # such as a full disk behind `>`
        _drop_output()
        print_error(error.strerror or type(error).__name__)
        raise Exit(REFUSED) from None
    except Exception as error:
        # Where it happened helps a bug report. Its message could quote the trace.
        traceback.print_tb(error.__traceback__)
        print_error(f"rundebug failed with {type(error).__name__}. That is a bug in rundebug.")
        raise Exit(BUG) from None


def _drop_output() -> None:
    """Send standard output to the null device, or Python's flush at exit would fail again."""
    with suppress(OSError, ValueError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
