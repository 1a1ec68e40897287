"""The errors that are shown to the user."""

import re
import shlex
import sys

HOW_TO_REPAIR = "Import or scan its trace again as before, or delete the run."


class RundebugError(Exception):
    """A refusal in one plain line that names its cause and quotes no trace text."""


class InputError(RundebugError):
    """A trace cannot be read."""


class EmptyInputError(InputError):
    """A trace holds no conversation, as when a session was opened and left."""


class StoreError(RundebugError):
    """The store cannot be used, or does not hold the run that was asked for."""


class DamagedRunError(StoreError):
    """One stored run cannot be read. The others may well be."""

    def __init__(self, run_id: str) -> None:
        super().__init__(f"Run {run_id} is damaged in the store. {HOW_TO_REPAIR}")


def raise_if_interrupted(error: Exception) -> None:
    """Ctrl-C during a lazy import can come out as an `ImportError` or a `RuntimeError`."""
    if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
        raise KeyboardInterrupt from None


def command_line(words: list[str]) -> str:
    """For the user to paste. cmd.exe knows only double quotes, and redirects at a bare `>=`."""
    if sys.platform != "win32":
        return shlex.join(words)
    words = [word.replace('"', "'") for word in words]  # as a requirement's marker can have them
    return " ".join(word if re.fullmatch(r"[\w.:/\\-]+", word) else f'"{word}"' for word in words)


def missing_extra(name: str, *requirements: str) -> RundebugError:
    """The command lists the extra's libraries, since this package is not on PyPI."""
    install = command_line([sys.executable, "-m", "pip", "install", *requirements])
    return RundebugError(f"This needs the extra `{name}`. Install it with: {install}")
