"""From a path that the user gave to the items in it."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ..core.errors import InputError
from ..core.filesystem import expanded
from ..core.model import About, Event, Gap, Item, Json, NewRun, Omitted
from ..core.model.events import Lazy
from . import limits
from .projects import with_projects
from .registry import Adapter, choose
from .search import Found
from .shared.chat import with_notes_apart
from .source import Source, piped, plain_name
from .unread import Unread

SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj")

HELD_BYTES = 64 * limits.MB  # up to here, holding the items is better than parsing them again
HELD_BYTES_IN_A_SCAN = 32 * limits.MB  # whose process has grown with the sessions before

MISFITS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)

Progress = Callable[[float], None]  # it is told the share done


class Trace(NamedTuple):
    """An input that is open, and whose format is known."""

    format: str
    items: Callable[[], Iterable[Item]]  # it gives the same items for each pass
    digest: Callable[[], str]  # of the input; asking can take a pass of its own
    size: int  # in bytes, without subagent files


def open_file(
    path: str | Path,
    format: str | None,
    subagents: bool,
    progress: Progress | None = None,
    own_turns: bool = False,
) -> Trace:
    source = open_source(path, subagents, own_turns)
    name, adapter = choose(source, format)
    items = ItemPasses(source, name, adapter, 3 if subagents else 2, progress)

    def digest() -> str:
        if subagents and not items.is_read:  # their files belong in it, and only reading finds them
            deque(items, maxlen=0)
        return f"{source.digest()} {subagents}"

    return Trace(name, lambda: items, digest, source.size)


def open_found(found: Found, progress: Progress | None = None) -> Trace:
    source = found.source()
    name, adapter = choose(source, found.format)
    fits = source.size + size_of(*found.subagent_files) <= HELD_BYTES_IN_A_SCAN
    passes = ItemPasses(source, name, adapter, 2, progress, may_hold=fits)

    def items() -> Iterator[Item]:
        for item in passes:
            yield item
            if isinstance(item, About | NewRun):  # the search knows better than a record
                yield About(folder=found.folder, project=found.project)

    return Trace(name, items, source.digest, source.size)


def size_of(*paths: Path) -> int:
    """Roughly what there is to read. Traces compress to about a tenth."""
    total = 0
    for path in paths:
        with suppress(OSError):
            total += path.stat().st_size * (1 if plain_name(path) == path else 10)
    return total


def open_source(path: str | Path, subagents: bool, own_turns: bool = False) -> Source:
    if not path:
        raise InputError("its name is empty")
    if path == "-":
        return Source(piped(sys.stdin.buffer))
    file = expanded(path)
    if file.is_dir():
        raise InputError("it is a folder: give a trace file, or `import` the folder")
    if file.is_file():
        return Source(file, subagents=subagents, own_turns=own_turns)
    with file.open("rb") as stream:  # such as the shell's <(...), which can be read only once
        return Source(piped(stream))


def items_in(source: Source, format: str, adapter: Adapter) -> Iterator[Item]:
    """The adapter's items. Skipped or cut-off text becomes a gap in each run.

    Whatever the adapter did not read comes last, as `Omitted`, so that no adapter can forget it.
    """
    has_events, unread = False, Unread()
    gaps: set[Gap] = set()  # of this run; an adapter may give one for every record
    try:
        for item in with_projects(adapter.read(source)):
            has_events |= isinstance(item, Event)
            unread.note(item)
            if isinstance(item, NewRun):
                gaps.clear()
                yield from source.gaps()
            elif isinstance(item, Gap):
                if item in gaps:
                    continue
                gaps.add(item)
            # An export's steps keep their numbers.
            yield from [item] if format == "v1" else with_notes_apart(item)
    except MISFITS as error:
        # The message of such an error can quote the trace.
        raise InputError(f"it does not fit the {format} format ({type(error).__name__})") from error
    if source.cut_off and not has_events:
        raise InputError("it is cut off before its first whole message")
    if not has_events and any(gap.kind == "unknown_records" for gap in gaps):
        raise InputError("it has no message of a type that this version of rundebug knows")
    yield from source.gaps()
    yield Omitted(Lazy(lambda: _omitted(source, format, adapter, unread)))


def _omitted(source: Source, format: str, adapter: Adapter, read: Unread) -> Iterator[Item | Json]:
    unread = Unread(read.seen)
    for raw in source.raw_values():
        yield from unread.values_in(raw)
    for path in source.earlier_files or ():
        with suppress(InputError, OSError):  # a fork is still read when its parent cannot be
            yield from items_in(Source(path), format, adapter)


@contextmanager
def errors_named(path: str | Path) -> Iterator[None]:
    """Make whatever goes wrong with a file one line that starts with its name."""
    name = "standard input" if path == "-" else path or "a file"
    try:
        yield
    except (InputError, OSError, MemoryError) as error:
        raise InputError(f"{name}: {fault_in(error)}") from None


def fault_in(error: InputError | OSError | MemoryError) -> str:
    if isinstance(error, OSError):
        return (error.strerror or "it cannot be read").lower()
    return str(error) if isinstance(error, InputError) else "there is not enough memory to read it"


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
    parts = _parts_among(files) if subagents else set()
    return sorted(set(files) - parts, key=lambda path: (path.stat().st_mtime, path))


def _parts_among(files: list[Path]) -> set[Path]:
    from . import cline, cursor, droid, qwen
    from .codex.finding import read_by_parent

    tests = (cline.is_part, cursor.is_part, droid.is_part, qwen.is_part)
    return read_by_parent(files) | {path for path in files if any(test(path) for test in tests)}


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
        progress: Progress | None,
        may_hold: bool = False,
    ) -> None:
        self._source, self._format, self._adapter = source, format, adapter
        self._progress, self._done, self._total = progress, 0.0, passes * source.size
        self._held: list[Item] = []
        self.is_read = False  # to its end, at least once
        # Subagent files are of unknown size until they are read.
        self._fits = source.size <= HELD_BYTES and (may_hold or not source.subagents)
        source.on_progress = self._advance

    def __iter__(self) -> Iterator[Item]:
        if self._held:
            for item in self._held:
                self._advance(self._source.size / len(self._held))
                yield item
            return
        held = []
        for item in items_in(self._source, self._format, self._adapter):
            if self._fits:
                held.append(item)
            yield item
        self._held, self.is_read = held, True

    def _advance(self, count: float) -> None:
        self._done += count
        if self._progress:
            self._progress(min(1.0, self._done / self._total))
