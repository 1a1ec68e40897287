"""The errors that are shown to the user."""

import shlex
import sys


class RundebugError(Exception):
    """A refusal in one plain line that names its cause and quotes no trace text."""


class InputError(RundebugError):
    """A trace cannot be read."""


class EmptyInputError(InputError):
    """A trace holds no conversation, as when a session was opened and left."""


class StoreError(RundebugError):
    """The store cannot be used, or does not hold the run that was asked for."""


def missing_extra(name: str, *requirements: str) -> RundebugError:
    """The command lists the extra's libraries, since this package is not on PyPI."""
    install = shlex.join([sys.executable, "-m", "pip", "install", *requirements])
    return RundebugError(f"This needs the extra `{name}`. Install it with: {install}")
