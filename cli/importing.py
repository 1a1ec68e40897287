"""`import`: redact traces and store them."""

import os
from collections.abc import Iterator
from pathlib import Path

import click

from ..adapters.files import traces_in
from ..core.errors import InputError
from ..core.filesystem import expanded
from ..core.history.listing import summaries
from ..workbench import Imported
from .output import emit, json_option, note, program, progress, say
from .selecting import Selection, selects, session_option


@click.command()
@selects("FILE...", stored=False)
@session_option
@json_option
def command(selection: Selection, session: str | None, as_json: bool) -> None:
    """Redact and store trace files, or every trace below a folder."""
    if not (selection.count or session):
        raise click.UsageError("Give a trace file, a folder, or - for standard input.")
    run = None
    for run in _imports(selection, session):
        if as_json:
            emit(run)
        else:
            say(f"{run.run_id}  {run.format}  {run.source or ''}".rstrip())
    if run and not as_json:
        note(f"Next: {program()} explain {run.run_id}")


def _imports(selection: Selection, session: str | None) -> Iterator[Imported]:
    if session:
        yield from selection.import_session(session)
    for word in (*selection.words, *selection.files):
        folder = expanded(word)
        with selection.continue_on_error():
            if word not in ("", "-") and os.path.isdir(folder):  # noqa: PTH112 (Path's can raise)
                yield from _import_folder(selection, folder)
            else:
                yield from selection.import_file(word)


def _import_folder(selection: Selection, folder: Path) -> list[Imported]:
    """A folder also holds files that are no traces, so one that is refused is only noted."""
    workbench, paths = selection.workbench, traces_in(folder)
    options = (selection.format, selection.keep, selection.subagents)
    runs: list[Imported] = []
    with progress(f"Importing {len(paths)} files") as advance:
        for done, path in enumerate(paths, 1):
            try:
                found = workbench.import_file(path, *options)
            except InputError as error:
                note(f"Skipped {error}")
            else:
                runs += found
                # Diagnose under this progress bar, so that `list` and `triage` answer at once.
                summaries(workbench.store, [run.run_id for run in found])
            advance(done / len(paths))
    if not runs:
        raise InputError(f"{folder}: there is no trace in this folder")
    return runs
