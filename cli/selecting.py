"""The runs that a command is about, stored or imported first, and the model that it may ask."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..core.errors import RundebugError
from ..core.filesystem import expanded, require_writable
from ..core.model import Json, Keep
from ..core.settings import require_lane
from ..workbench import Imported, Workbench
from .exits import REFUSED, print_error
from .output import Command, Decorator, combined, note, program, progress, timeout_option

if TYPE_CHECKING:
    from ..lanes.model import Model

READERS = ("claude", "hermes", "openai")

import_options = combined(
    click.option("--file", "files", multiple=True, metavar="FILE", help="A trace file, or -."),
    click.option("--format", metavar="FORMAT", help="Read files as this, whatever they look like."),
    click.option(
        "--keep",
        type=click.Choice([keep.value for keep in Keep]),
        help="How much redacted text to store. The default is the setting `keep`.",
    ),
    click.option("--subagents", is_flag=True, help="Also read the session's own subagent files."),
)
run_option = click.option("--run", "ids", multiple=True, metavar="ID", help="A stored run.")
session_option = click.option(
    "--session", metavar="ID", help="Read this Hermes session, or `last` (lane live_read)."
)
model_options = combined(
    click.option("--model", "name", metavar="NAME", help="Another model than the configured one."),
    timeout_option(120, "For each request to the model."),
    click.option("--dry-run", is_flag=True, help="Print what would be sent, and send nothing."),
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

    def one_run(self) -> str:
        """If it is refused, the command ends here."""
        if self.count != 1:
            raise click.UsageError("Give one run: a trace file, an id or `last`.")
        if not (run_ids := self.run_ids()):
            raise click.exceptions.Exit(REFUSED)
        if len(run_ids) > 1:
            note(f"The file holds {len(run_ids)} runs. This is its last; `list` shows the others.")
        return run_ids[-1]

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

    @property
    def paths(self) -> list[str]:
        return [*filter(is_file, self.words), *self.files]

    def may_write(self, paths: Iterable[Path]) -> None:
        """Refuse an output before anything is imported, so that the store stays as it was."""
        for path in paths:
            require_writable(path)
            for source in map(expanded, self.paths):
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


def selects(metavar: str, *, stored: bool = True) -> Decorator:
    """Give a command the arguments that choose runs, and pass them on as `selection`."""

    def passing_selection(command: Command) -> Command:
        @wraps(command)
        def run(*args: Any, **given: Any) -> None:
            ctx = click.get_current_context()
            names = [each.name for each in fields(Selection) if each.name in given]
            selection = Selection(ctx.obj, **{name: given.pop(name) for name in names})
            try:
                command(*args, selection=selection, **given)
            except click.exceptions.Exit:
                if not selection.refused:
                    raise
            if selection.refused:
                ctx.exit(REFUSED)

        return run

    options = (run_option, import_options) if stored else (import_options,)
    return combined(*options, click.argument("words", nargs=-1, metavar=metavar), passing_selection)


def select_model(
    workbench: Workbench,
    name: str | None,
    seconds: float,
    dry_run: bool = False,
    reader: str | None = None,
) -> "Model":
    """The one of `READERS` that the user named, else the configured endpoint, else the host's."""
    require_lane(workbench.settings, "model", program())
    from ..lanes.model import ClaudeCode, Endpoint, Host

    settings = workbench.settings.model
    host = click.get_current_context().meta.get("host_llm")
    if reader == "claude":
        return ClaudeCode.installed(name, seconds)
    if reader == "hermes" and host is None:
        raise RundebugError("Hermes's model is there only under: hermes run-debug review")
    if reader == "hermes" or (host is not None and not (reader or settings.base_url)):
        return Host(host, name, seconds)
    endpoint = Endpoint(settings, name or settings.name, seconds)
    if not dry_run:
        endpoint.check(program())
    return endpoint


def show_request(model: "Model", request: dict[str, Json], as_json: bool) -> None:
    note(f"Nothing was sent. This would go to {model.destination}:")
    click.echo(json.dumps(request, indent=None if as_json else 2))
