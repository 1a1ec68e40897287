"""Reading and changing the settings by dotted key. No message here repeats a value."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import asdict, replace

from ..errors import RundebugError
from ..model import Json, Keep
from ..redact import check_pattern
from . import Section, Settings

SECRET_KEY = "redact.hide_literals"

_SWITCHES = {"true": True, "on": True, "false": False, "off": False}


def values(section: Section, prefix: str = "") -> Iterator[tuple[str, Json]]:
    """Every setting under its dotted key."""
    for name, value in asdict(section).items():
        if isinstance(value, Section):
            yield from values(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def shown(settings: Settings) -> dict[str, Json]:
    """The settings as they may be printed."""
    hidden = ["(hidden)"] * len(settings.redact.hide_literals)
    return {**dict(values(settings)), SECRET_KEY: hidden}


def assign(settings: Settings, key: str, text: str) -> Settings:
    default = _value(Settings(), key)
    if isinstance(default, tuple):
        return _with(settings, key, _items(key, text))
    return _with(settings, key, _switch(key, text) if default is False else _checked(key, text))


def add(settings: Settings, key: str, text: str) -> Settings:
    return _with(settings, key, tuple(dict.fromkeys(_list(settings, key) + _items(key, text))))


def unset(settings: Settings, key: str, text: str | None = None) -> Settings:
    """Back to the default or, given `text`, without that item of a list."""
    if text is None:
        return _with(settings, key, _value(Settings(), key))
    held = _list(settings, key)
    unwanted = {text, _folder(text)} if key == "allowed_folders" else {text}
    if unwanted.isdisjoint(held):
        raise RundebugError(f"That value is not in {key}.")
    return _with(settings, key, tuple(item for item in held if item not in unwanted))


def _value(settings: Settings, key: str) -> Json:
    known = dict(values(settings))
    if key not in known:
        raise RundebugError(f"There is no such setting. The keys are {', '.join(known)}.")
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
    if key == "keep" and text not in list(Keep):
        raise RundebugError(f"keep must be one of {', '.join(Keep)}.")
    if key == "model.base_url" and not _is_plain_url(text):
        raise RundebugError(f"{key} must be an http or https URL with no password or query.")
    if key == "model.api_key_env" and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", text):
        raise RundebugError(f"{key} takes the name of an environment variable, not the key.")
    if key.endswith("_patterns"):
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
