"""The program `rundebug`. It imports next to nothing until it is ready for Ctrl-C."""

import signal


def main() -> None:
    _die_on_interrupt()
    from . import cli

    try:
        cli.main()
    finally:
        _die_on_interrupt()


def _die_on_interrupt() -> None:
    """Before and after a command nothing needs cleaning up, and Python would print a traceback."""
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as in a shell's background job
        signal.signal(signal.SIGINT, signal.SIG_DFL)


if __name__ == "__main__":
    main()
