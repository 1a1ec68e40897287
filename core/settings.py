"""The owner's settings: one private JSON file beside the store, changed by dotted key.

No error message here repeats a value, since that may be a secret.
"""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import asdict, replace

from .errors import RundebugError
from .filesystem import expanded, replace_file
from .model import Json, Keep, Price

FILE_NAME = "rundebug-settings.json"

Texts = tuple[Annotated[str, Meta(min_length=1)], ...]

SECRET_KEY = "redact.hide_literals"

PRICES = "prices."  # and then a model's name, which can have dots of its own
PRICE_FORM = ",".join(f"{name}=USD" for name in Price.__struct_fields__)

_SWITCHES = {"true": True, "on": True, "false": False, "off": False}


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
    cluster: bool = False


class Scan(Section, frozen=True):
    keep: Keep | None = None


class Guard(Section, frozen=True):
    send_back: bool = True  # else it tells the person
    hermes: bool = False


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
    scan: Scan = Scan()
    guard: Guard = Guard()
    prices: dict[str, Price] = field(default_factory=dict)  # by model

    @property
    def scan_keep(self) -> Keep:
        """How much is kept of the sessions that rundebug finds itself."""
        return self.scan.keep or (Keep.METADATA if self.keep is Keep.METADATA else Keep.EXCERPTS)


def home_folder() -> Path:
    """Where the store and the settings are, unless a host has a place for them."""
    if chosen := os.environ.get("RUNDEBUG_HOME"):
        return expanded(chosen)
    import platformdirs

    return platformdirs.user_data_path("rundebug")


def load(home: Path) -> Settings:
    """The settings in `home`. A damaged file is refused, since the defaults would hide less."""
    path = home / FILE_NAME
    try:
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content))
        settings = msgspec.json.decode(text, type=Settings)
        json.loads(text, object_pairs_hook=unique_keys)
    except FileNotFoundError:
        return Settings()
    except OSError as error:
        raise RundebugError(f"Cannot read the settings in {path}: {error.strerror}.") from None
    except (msgspec.DecodeError, UnicodeError, RepeatedKeyError) as error:
        raise RundebugError(
            f"The settings in {path} are damaged ({_fault(error)}). Mend or remove that file."
        ) from None
    return settings


class RepeatedKeyError(Exception):
    """A JSON object has a key twice. A parser would keep only the last value."""


def unique_keys(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    """An `object_pairs_hook` for `json.loads`."""
    if len(found := dict(pairs)) < len(pairs):
        raise RepeatedKeyError
    return found


def _fault(error: Exception) -> str:
    """Where the file is wrong, without the value, which may be one to hide."""
    if isinstance(error, RepeatedKeyError):
        return "a repeated key"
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


def _flattened(section: Section, prefix: str = "") -> Iterator[tuple[str, Json]]:
    """Every setting under its dotted key."""
    for name, value in asdict(section).items():
        if isinstance(value, Section):
            yield from _flattened(value, f"{prefix}{name}.")
        elif isinstance(value, dict):
            yield from ((f"{name}.{model}", asdict(price)) for model, price in value.items())
        else:
            yield prefix + name, value


def displayed(settings: Settings) -> dict[str, Json]:
    """The settings as they may be printed."""
    hidden = ["(hidden)"] * len(settings.redact.hide_literals)
    return {**dict(_flattened(settings)), SECRET_KEY: hidden, "scan.keep": settings.scan_keep}


def with_value(settings: Settings, key: str, text: str) -> Settings:
    if key.startswith(PRICES):
        model = _checked("The model's name", key.removeprefix(PRICES))
        return replace(settings, prices={**settings.prices, model: _price(text)})
    default = _value(Settings(), key)
    if isinstance(default, tuple):
        return _with(settings, key, _items(key, text))
    parse = _switch if isinstance(default, bool) else _checked
    return _with(settings, key, parse(key, text))


def with_item(settings: Settings, key: str, text: str) -> Settings:
    return _with(settings, key, tuple(dict.fromkeys(_list(settings, key) + _items(key, text))))


def without(settings: Settings, key: str, text: str | None = None) -> Settings:
    """Back to the default or, given `text`, without that item of a list."""
    if text is None and key.startswith(PRICES):
        _value(settings, key)
        others = {name: each for name, each in settings.prices.items() if PRICES + name != key}
        return replace(settings, prices=others)
    if text is None:
        return _with(settings, key, _value(Settings(), key))
    held = _list(settings, key)
    unwanted = {text, _folder(text)} if key == "allowed_folders" else {text}
    if unwanted.isdisjoint(held):
        raise RundebugError(f"That value is not in {key}.")
    return _with(settings, key, tuple(item for item in held if item not in unwanted))


def _value(settings: Settings, key: str) -> Json:
    known = dict(_flattened(settings))
    if key not in known:
        keys = ", ".join([*dict(_flattened(Settings())), f"{PRICES}MODEL"])
        raise RundebugError(f"There is no such setting. The keys are {keys}.")
    return known[key]


def _list(settings: Settings, key: str) -> tuple[str, ...]:
    held = _value(settings, key)
    if not isinstance(held, tuple):
        raise RundebugError(f"{key} is not a list. Use config set, or config unset with no value.")
    return held


def _with(settings: Settings, key: str, value: Json) -> Settings:
    section, _, name = key.rpartition(".")
    if section:
        name, value = section, replace(getattr(settings, section), **{name: value})
    return replace(settings, **{name: value})


def _switch(key: str, text: str) -> bool:
    if text.lower() not in _SWITCHES:
        raise RundebugError(f"{key} must be true or false.")
    return _SWITCHES[text.lower()]


def _price(text: str) -> Price:
    """From `input=4,output=20,...`, or from the JSON object that `config` shows."""
    try:
        if text.lstrip().startswith("{"):
            return msgspec.json.decode(text, type=Price)
        pairs = (part.split("=") for part in text.split(","))
        return msgspec.convert({name.strip(): float(usd) for name, usd in pairs}, Price)
    except (ValueError, msgspec.DecodeError):
        raise RundebugError(f"A price is {PRICE_FORM}, each for a million tokens.") from None


def _items(key: str, text: str) -> tuple[str, ...]:
    """A JSON list, or else one value. A pattern may well begin with a bracket."""
    if not re.match(r'\s*\[\s*(?:"|\]\s*$)', text):
        return (_checked(key, text),)
    try:
        items = msgspec.json.decode(text, type=list[str])
    except (msgspec.DecodeError, UnicodeError):
        raise RundebugError(f'{key} takes one value, or a JSON list such as ["a", "b"].') from None
    return tuple(dict.fromkeys(_checked(key, item) for item in items))


def _checked(key: str, text: str) -> str:
    if not text.strip():
        raise RundebugError(f"{key} cannot be empty. Use config unset to clear it.")
    if re.search(r"[\x00\ud800-\udfff]", text):
        raise RundebugError(f"{key} must be valid text.")
    if key in ("keep", "scan.keep") and text not in list(Keep):
        raise RundebugError(f"{key} must be one of {', '.join(Keep)}.")
    if key == "model.base_url" and not _is_plain_url(text):
        raise RundebugError(f"{key} must be an http or https URL with no password or query.")
    if key == "model.api_key_env" and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", text):
        raise RundebugError(f"{key} takes the name of an environment variable, not the key.")
    if key.endswith("_patterns"):
        from .redact.rules import check_pattern  # every command loads the settings; few need RE2

        check_pattern(text)
    if key == "allowed_folders" and not Path(_folder(text)).is_dir():
        raise RundebugError("allowed_folders takes folders that exist.")
    return _folder(text) if key == "allowed_folders" else text


def _folder(text: str) -> str:
    """Absolute, since the agent tools run in another working folder."""
    try:
        return str(Path(text).expanduser().resolve())
    except (OSError, RuntimeError):
        raise RundebugError("That folder's path cannot be resolved.") from None


def _is_plain_url(text: str) -> bool:
    try:
        url = urlsplit(text)
    except ValueError:
        return False
    credentials = "@" in url.netloc or url.query
    return url.scheme in ("http", "https") and bool(url.hostname) and not credentials
