"""`explain`: what happened, at which step, and how sure that is."""

from typing import TYPE_CHECKING

import click

from ..core.model import Diagnosis, Run
from ..core.render.terminal.explain import render_explain
from .models import model_options, select_model, show_request
from .output import emit, json_option, program, say, show
from .selecting import Selection, selects, session_option

if TYPE_CHECKING:
    from ..lanes.model.narration import Narration


@click.command()
@selects("RUN...")
@session_option
@click.option("--wrong", is_flag=True, help="The result was wrong: name places to look anyway.")
@click.option("--narrate", is_flag=True, help="Also ask a model what rules miss (lane model).")
@model_options
@click.option(
    "--max-chars",
    type=click.IntRange(min=2000),
    default=40_000,
    show_default=True,
    metavar="N",
    help="How much of the run the model is shown.",
)
@json_option
def command(
    selection: Selection,
    session: str | None,
    wrong: bool,
    narrate: bool,
    name: str | None,
    seconds: float,
    dry_run: bool,
    max_chars: int,
    as_json: bool,
) -> None:
    """Say what went wrong in a run, with the evidence."""
    if not (selection.count or session):
        raise click.UsageError("Give a run: a trace file, an id or `last`.")
    if (name or dry_run) and not narrate:
        raise click.UsageError("--model and --dry-run go with --narrate.")
    model = select_model(selection.workbench, name, seconds, dry_run) if narrate else None
    live = selection.import_session(session) if session else []
    runs = [*live, *selection.runs()]
    for index, selected in enumerate(runs):
        run, diagnosis = selection.workbench.load_diagnosed(selected, wrong)
        narration = None
        if model:
            from ..lanes.model.narration import Narrator

            with selection.continue_on_error():  # the diagnosis does not depend on the model
                narrator = Narrator(selection.workbench, run.id, model, max_chars)
                if dry_run:
                    show_request(model, narrator.request(), as_json)
                    continue
                narration = narrator.narrate()
        if as_json:
            emit(diagnosis.as_json() | ({"narration": narration} if narrate else {}))
            continue
        if index:
            click.echo()
        if diagnosis.source and len(runs) > 1:
            say(diagnosis.source)
        _show(run, diagnosis, narration)


def _show(run: Run, diagnosis: Diagnosis, narration: "Narration | None") -> None:
    show(render_explain(run, diagnosis, program()))
    if narration:
        from ..lanes.model.screen import render_narration

        show(render_narration(run, narration))
