"""Which runs a command is about: stored ones by id, or trace files, imported first."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import Any

import click

from ..core.errors import RundebugError
from ..core.filesystem import expanded, require_writable
from ..core.model import Keep
from ..core.settings import require_lane
from ..workbench import Imported, Workbench
from .exits import REFUSED, print_error
from .output import Command, note, program, progress

IMPORT_OPTIONS = (
    click.option("--file", "files", multiple=True, metavar="FILE", help="A trace file, or -."),
    click.option("--format", metavar="FORMAT", help="Read files as this, whatever they look like."),
    click.option(
        "--keep",
        type=click.Choice([keep.value for keep in Keep]),
        help="How much redacted text to store. The default is the setting `keep`.",
    ),
    click.option("--subagents", is_flag=True, help="Also read the session's own subagent files."),
)
RUN = click.option("--run", "ids", multiple=True, metavar="ID", help="A stored run.")
session_option = click.option(
    "--session", metavar="ID", help="Read this Hermes session, or `last` (lane live_read)."
)
workers_option = click.option(
    "--workers",
    type=click.IntRange(1, 61),  # Windows allows no more
    metavar="N",
    help="Redact on this many processes. The default is one a core, for a large import.",
)


@dataclass
class Selection:
    """What was asked for. One refusal does not keep the other runs from being processed."""

    workbench: Workbench
    words: Sequence[str]
    files: Sequence[str]
    format: str | None
    keep: str | None
    subagents: bool
    ids: Sequence[str] = ()
    refused: bool = field(default=False, init=False)

    def runs(self) -> Iterator[str | Imported]:
        asked = [(word, is_file(word)) for word in self.words]
        asked += [(ref, False) for ref in self.ids] + [(path, True) for path in self.files]
        stored: dict[str, list[str]] = {word: [] for word, file in asked if not file}
        for word, found in stored.items():  # before any import, which would move `last`
            with self.continue_on_error():
                found.append(self.workbench.store.resolve(word))
        for word, file in asked:
            with self.continue_on_error():
                yield from self.import_file(word) if file else stored[word]

    def run_ids(self) -> list[str]:
        return [run if isinstance(run, str) else run.run_id for run in self.runs()]

    def import_file(self, path: str | Path) -> list[Imported]:
        with progress("Importing") as advance:
            return self.workbench.import_file(path, self.format, self.keep, self.subagents, advance)

    def import_session(self, session: str) -> list[Imported]:
        from ..lanes.live_read import import_session

        require_lane(self.workbench.settings, "live_read", program())
        return import_session(self.workbench, session, Keep(self.keep) if self.keep else None)

    def newest(self) -> Imported:
        """This project's newest session, imported. It becomes `last`."""
        from .sessions import newest_session

        self._refuse_format()
        return newest_session(self.workbench, self.keep)

    def since(self, since: float | None) -> list[Imported]:
        """This project's sessions that were active since then, imported. Newest first."""
        from .sessions import sessions_since

        self._refuse_format()
        return sessions_since(self.workbench, since, self.keep)

    def _refuse_format(self) -> None:
        if self.format:
            raise click.UsageError("--format goes with a trace file.")

    def may_write(self, paths: Iterable[Path]) -> None:
        """Refuse an output before anything is imported, so that the store stays as it was."""
        read = [expanded(word) for word in (*filter(is_file, self.words), *self.files)]
        for path in paths:
            require_writable(path)
            for source in read:
                with suppress(OSError):
                    if path.samefile(source):
                        raise RundebugError(f"cannot write {path}: it is the trace being read")

    @property
    def count(self) -> int:
        return len(self.words) + len(self.files) + len(self.ids)

    @contextmanager
    def continue_on_error(self) -> Iterator[None]:
        try:
            yield
        except RundebugError as error:
            print_error(error)
            self.refused = True


def is_file(word: str) -> bool:
    """No id holds a dot or a slash, so such a word is a file even when there is none."""
    if re.fullmatch("[0-9a-f]{1,64}", word):  # a folder of exports may well be named after its run
        return Path(word).is_file()
    return word != "last" and (not word.isalnum() or os.path.lexists(word))


def selects(metavar: str, *, stored: bool = True) -> Callable[[Command], Command]:
    """Give a command the arguments that choose runs, and pass them on as `selection`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(*args: Any, **given: Any) -> None:
            ctx = click.get_current_context()
            names = ("words", "files", "format", "keep", "subagents", *["ids"] * stored)
            selection = Selection(ctx.obj, **{name: given.pop(name) for name in names})
            try:
                command(*args, selection=selection, **given)
            except (click.exceptions.Exit, SystemExit):
                if not selection.refused:
                    raise
            if selection.refused:
                ctx.exit(REFUSED)

        decorated: Command = click.argument("words", nargs=-1, metavar=metavar)(run)
        for option in reversed((RUN, *IMPORT_OPTIONS) if stored else IMPORT_OPTIONS):
            decorated = option(decorated)
        return decorated

    return decorate


def takes_run(command: Command) -> Command:
    """Pass a command the one run that the user chose, as `run_id`."""

    @selects("RUN")
    @wraps(command)
    def run(*args: Any, selection: Selection, **given: Any) -> None:
        if run_id := one_run(selection):
            command(*args, run_id=run_id, **given)

    return run


def one_run(selection: Selection) -> str | None:
    if selection.count != 1:
        raise click.UsageError("Give one run: a trace file, an id or `last`.")
    run_ids = selection.run_ids()
    if len(run_ids) > 1:
        note(f"The file holds {len(run_ids)} runs. This is its last; `list` shows the others.")
    return run_ids[-1] if run_ids else None
