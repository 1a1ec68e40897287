"""The owner's settings: one private JSON file beside the store."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from ..errors import RundebugError
from ..model import Keep
from ..private import replace_file

FILE_NAME = "rundebug-settings.json"

Texts = tuple[Annotated[str, Meta(min_length=1)], ...]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key is refused: ignoring it could drop a rule that hides something."""


class Redaction(Section, frozen=True):
    hide_literals: Texts = ()
    hide_patterns: Texts = ()
    keep_literals: Texts = ()
    keep_patterns: Texts = ()

    @property
    def hides_more(self) -> bool:
        return bool(self.hide_literals or self.hide_patterns)


class Lanes(Section, frozen=True):
    live_read: bool = False
    capture: bool = False
    sandbox: bool = False
    model: bool = False
    send: bool = False


class Model(Section, frozen=True):
    base_url: str | None = None
    name: str | None = None
    api_key_env: str | None = None  # the name of a variable; the key itself is never stored


class Settings(Section, frozen=True):
    keep: Keep = Keep.EVIDENCE
    allowed_folders: Texts = ()  # where the agent tools may read; empty for their default
    redact: Redaction = Redaction()
    lanes: Lanes = Lanes()
    model: Model = Model()


def load(home: Path) -> Settings:
    """The settings in `home`. A damaged file is refused, since the defaults would hide less."""
    path = home / FILE_NAME
    try:
        return msgspec.json.decode(path.read_bytes(), type=Settings)
    except FileNotFoundError:
        return Settings()
    except OSError as error:
        raise RundebugError(f"Cannot read the settings in {path}: {error.strerror}.") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise RundebugError(
            f"The settings in {path} are damaged ({_fault(error)}). Mend or remove that file."
        ) from None


def _fault(error: Exception) -> str:
    """Where the file is wrong, without the value, which may be one to hide."""
    if not isinstance(error, msgspec.ValidationError):
        return "not JSON"
    _, found, where = str(error).rpartition(" - at `$.")
    fault = "an unknown key" if "unknown field" in str(error) else "a wrong value"
    return f"{fault} in {where.rstrip('`')}" if found else fault


def save(home: Path, settings: Settings) -> None:
    path = home / FILE_NAME
    try:
        replace_file(path, msgspec.json.format(msgspec.json.encode(settings)) + b"\n")
    except OSError as error:
        raise RundebugError(f"Cannot write the settings to {path}: {error.strerror}.") from None


def require_lane(settings: Settings, name: str, program: str) -> None:
    """Refuse, with the command that turns it on, unless the owner has turned this lane on."""
    if not getattr(settings.lanes, name):
        raise RundebugError(
            f"The {name} lane is off. Turn it on with: {program} config set lanes.{name} true"
        )
