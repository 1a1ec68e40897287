"""`explain`: what happened, at which step, and how sure that is."""

import click

from ..core.model import JsonObject
from ..core.render.terminal.explain import explain_screen
from ..workbench import Imported
from .output import count_option, emit, json_option, program, say, show
from .selecting import Selection, model_options, select_model, selects, session_option, show_request


@click.command()
@selects("[RUN]...")
@session_option
@click.option("--wrong", is_flag=True, help="The result was wrong: name places to look anyway.")
@click.option("--turn", type=int, metavar="N", help="Go into one turn of a session.")
@click.option("--narrate", is_flag=True, help="Also ask a model what rules miss (lane model).")
@model_options
@count_option("--max-chars", 40_000, "How much of the run the model is shown.", least=2000)
@json_option
def command(
    selection: Selection,
    session: str | None,
    wrong: bool,
    turn: int | None,
    narrate: bool,
    name: str | None,
    seconds: float,
    dry_run: bool,
    max_chars: int,
    as_json: bool,
) -> None:
    """Say what went wrong in a run, with the evidence.

    With no RUN, in the newest session of the project that you stand in.
    """
    if (name or dry_run) and not narrate:
        raise click.UsageError("--model and --dry-run go with --narrate.")
    if narrate and turn is not None:
        raise click.UsageError("--narrate reads the whole run, so it takes no --turn.")
    workbench = selection.workbench
    model = select_model(workbench, name, seconds, dry_run) if narrate else None
    live = selection.import_session(session) if session else []
    runs = [*live, *selection.runs()] if session or selection.count else [selection.newest()]
    for index, selected in enumerate(runs):
        run_id = selected.run_id if isinstance(selected, Imported) else selected
        narration = None
        if model:
            from .reviewing import Narrator, narration_record

            with selection.continue_on_error():  # the diagnosis does not depend on the model
                narrator = Narrator(workbench, run_id, model, max_chars)
                if dry_run:
                    show_request(model, narrator.request(), as_json)
                    continue
                narration = narrator.narrate()
        with selection.continue_on_error():  # another run may have the turn
            seen = workbench.seen_before(run_id) if turn is None else []
            review = narration.review if narration and narration.is_usable else None
            report = workbench.report(selected, wrong, whole_paths=as_json, unstored=review)
            if as_json:
                more: JsonObject = {"seen_before": seen} if seen else {}
                if narrate:
                    more["narration"] = narration and narration_record(narration, report)
                emit((report if turn is None else report.of_turn(turn)).diagnosis.as_json() | more)
                continue
            screen = explain_screen(report, program(), wrong, turn, seen)
            if index:
                click.echo()
            if len(runs) > 1 and report.diagnosis.source:
                say(report.diagnosis.source)
            show(screen)
