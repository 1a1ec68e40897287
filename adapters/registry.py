"""The table of formats, and the choice of one for a file."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import islice
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Protocol, cast

from ..core.errors import EmptyInputError, InputError
from ..core.model import Item
from . import cursor, replay
from .records import NOT_UTF8, UNDECODED
from .shared.values import Record
from .source import Source

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINTS = "rundebug.adapters"
HEAD = 50  # records
OPENING = 4096  # characters

# Each format's name and adapter, in the order in which they are asked.
FORMATS = {
    "replay": "replay",
    "v1": "v1",
    "agent-run-debugger": "neutral",
    "hermes": "hermes.sessions",
    "hermes-trace": "hermes.trace:adapter",
    "sharegpt": "hermes.sharegpt:adapter",
    "qwen": "qwen",  # its records look like Claude Code's
    "claude": "claude",
    "claude-stream": "claude.stream",
    "codex": "codex",
    "codex-exec": "codex.exec_json",
    "gemini": "gemini",
    "opencode": "opencode",
    "copilot": "copilot",
    "copilot-chat": "copilot_chat",
    "pi": "pi",
    "cursor": "cursor",
    "cline": "cline",
    "droid": "droid",
    "otel": "otel",
    "langfuse": "langfuse",
    "atif": "atif:adapter",
    "swe-agent": "swe_agent:adapter",
    "mini-swe-agent": "mini_swe:adapter",
    "openhands": "openhands",
    "anthropic": "messages:anthropic",
    "openai": "messages:openai",
}
# Other names that people know a format by.
ALIASES = {
    "auto": None,
    "claude-code": "claude",
    "copilot-cli": "copilot",
    "gemini-cli": "gemini",
    "otlp": "otel",
    "qwen-code": "qwen",
    "vscode": "copilot-chat",
    "py": "replay",
}
# Many formats hold a list of chat messages, so these come after all others, installed ones too.
PLAIN_LISTS = ("anthropic", "openai")
MARKED = [name for name in FORMATS if name not in PLAIN_LISTS]


class Adapter(Protocol):
    """A module or an object that reads one format."""

    def recognise(self, head: Sequence[Record]) -> bool:
        """Whether a file that begins with these records, 1 to 50 of them, is in this format."""

    def read(self, source: Source) -> Iterator[Item]:
        """What happened, in order. It is called twice, and must yield the same both times."""


def names() -> list[str]:
    return [*FORMATS, *_entry_points()]


def choose(source: Source, format: str | None = None) -> tuple[str, Adapter]:
    """The name and adapter of the format that was asked for, or else of the one recognised."""
    format = ALIASES.get(format or "", format)
    asked = (format, named(format)) if format else None
    with source.text() as stream:
        opening = stream.read(OPENING)
    if format == "replay" or (not format and replay.recognise_text(opening)):
        return "replay", replay
    if format in (None, "cursor") and cursor.recognise_text(opening):
        return "cursor", cursor
    records = source.records()
    head = list(islice(records, 1))
    if not head:
        raise _no_records(source, opening)
    if format == "v1" and named("agent-run-debugger").recognise(head):
        return "agent-run-debugger", named("agent-run-debugger")  # it, too, is called v1
    # One record can be a whole run, so read on only if the first does not tell.
    if found := asked or _recognised(MARKED, head):
        return found
    head += islice(records, HEAD - 1)
    if found := _recognised(MARKED, head) or _recognised([*_entry_points(), *PLAIN_LISTS], head):
        return found
    raise _unrecognised(f"{_shape(head)}, cut off" if source.cut_off else _shape(head))


def _entry_points() -> "dict[str, EntryPoint]":
    from importlib.metadata import entry_points  # slow, and most files never need it

    found = sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name)
    return {entry.name: entry for entry in found if entry.name not in FORMATS}


def named(name: str) -> Adapter:
    if name in FORMATS:
        return cast(Adapter, resolve_name(f"{__package__}.{FORMATS[name]}"))
    if not (entry := _entry_points().get(name)):
        raise InputError(f"there is no such format. The formats are {', '.join(names())}")
    try:
        return cast(Adapter, entry.load())
    except Exception as error:
        raise InputError(f"the adapter {name} does not load ({type(error).__name__})") from None


def _recognised(among: Iterable[str], head: Sequence[Record]) -> tuple[str, Adapter] | None:
    for name in among:
        with tolerating(name):
            if (adapter := named(name)).recognise(head):
                return name, adapter
    return None


def tolerating(name: str) -> AbstractContextManager[None]:
    """A broken installed adapter must not stand in the way of the others."""
    return nullcontext() if name in FORMATS else suppress(Exception)


def _no_records(source: Source, start: str) -> InputError:
    if start.startswith("SQLite format 3"):
        return InputError("it is a database: export a session from it, or use `rundebug scan`")
    if "\x00" in start or UNDECODED.search(start):
        return InputError(NOT_UTF8)
    text = start.lstrip()
    line = start.count("\n", 0, len(start) - len(text)) + 1
    if not source.gaps():
        return EmptyInputError("it is empty")
    if not text:
        return InputError("it is cut off before its first record")
    if not text.startswith(("{", "[{", "[\n", "[\r", "[ ")):
        return _unrecognised("text with no JSON object in it")
    damage = "is cut off" if source.cut_off else "is not a valid JSON object"
    return InputError(f"the record at line {line} {damage}, and no whole record follows")


def _shape(head: Sequence[Record]) -> str:
    """What the file looks like. Its keys are not named, since a key can be a secret."""
    if head[0].pointer:
        return "a JSON array of objects"
    return "one JSON object" if len(head) == 1 else "lines of JSON objects"


def _unrecognised(shape: str) -> InputError:
    return InputError(
        f"its format is not recognised: it looks like {shape}. The formats are {', '.join(names())}"
    )
