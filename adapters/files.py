"""From a path that the user gave to the items in it."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import InputError
from ..core.filesystem import expanded
from ..core.model import Event, Item, NewRun
from . import limits
from .codex.finding import read_by_parent
from .compressed import plain_name
from .registry import Adapter
from .source import Source, piped

SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj")

HELD_BYTES = 64 * limits.MB  # up to here, holding the items is better than parsing them again


def open_source(path: str | Path, subagents: bool) -> Source:
    if not path:
        raise InputError("its name is empty")
    if path == "-":
        return Source(piped(sys.stdin.buffer))
    file = expanded(path)
    if file.is_dir():
        raise InputError("it is a folder: give a trace file, or `import` the folder")
    if file.is_file():
        return Source(file, subagents=subagents)
    with file.open("rb") as stream:  # such as the shell's <(...), which can be read only once
        return Source(piped(stream))


def items_in(source: Source, format: str, adapter: Adapter) -> Iterator[Item]:
    """The adapter's items. Skipped or cut-off text becomes a gap in each run."""
    has_events = False
    try:
        for item in adapter.read(source):
            has_events |= isinstance(item, Event)
            if isinstance(item, NewRun):
                yield from source.gaps()
            yield item
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        # The message of such an error can quote the trace.
        raise InputError(f"it does not fit the {format} format ({type(error).__name__})") from error
    if source.cut_off and not has_events:
        raise InputError("it is cut off before its first whole message")
    yield from source.gaps()


@contextmanager
def errors_named(path: str | Path) -> Iterator[None]:
    """Make whatever goes wrong with a file one line that starts with its name."""
    name = "standard input" if path == "-" else path or "a file"
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except OSError as error:
        raise InputError(f"{name}: {(error.strerror or 'it cannot be read').lower()}") from None
    except MemoryError:
        raise InputError(f"{name}: there is not enough memory to read it") from None


def traces_in(folder: Path, subagents: bool = True) -> list[Path]:
    """The files below a folder that may be traces, oldest first. Links are not followed.

    With `subagents`, those that are imported as part of another are left out.
    """
    found = [
        Path(parent, name)
        for parent, _, names in os.walk(folder)
        for name in names
        if plain_name(Path(name)).name.endswith(SUFFIXES) and not _is_subagent_file(name)
    ]
    files = [path for path in found if path.is_file() and not path.is_symlink()]
    parts = read_by_parent(files) if subagents else set()
    return sorted(set(files) - parts, key=lambda path: (path.stat().st_mtime, path))


def _is_subagent_file(name: str) -> bool:
    """Claude Code's `agent-<hex id>` files are parts of a session, which `--subagents` reads."""
    stem = name.partition(".")[0]
    return stem.startswith("agent-") and len(stem) > 12 and not stem[6:].strip("0123456789abcdef")


class ItemPasses:
    """A source's items, once per iteration. `progress` gets the share done of all `passes`."""

    def __init__(
        self,
        source: Source,
        format: str,
        adapter: Adapter,
        passes: int,
        progress: Callable[[float], None] | None,
    ) -> None:
        self._source, self._format, self._adapter = source, format, adapter
        self._progress, self._done, self._total = progress, 0.0, passes * source.size
        self._held: list[Item] = []
        source.on_progress = self._advance

    def __iter__(self) -> Iterator[Item]:
        if self._held:
            for item in self._held:
                self._advance(self._source.size / len(self._held))
                yield item
            return
        # Subagent files are of unknown size until they are read.
        fits = self._source.size <= HELD_BYTES and not self._source.subagents
        held = []
        for item in items_in(self._source, self._format, self._adapter):
            if fits:
                held.append(item)
            yield item
        self._held = held

    def _advance(self, count: float) -> None:
        self._done += count
        if self._progress:
            self._progress(min(1.0, self._done / self._total))
