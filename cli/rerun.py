"""`rerun`: let a model go on from a step of a run, and see what it does differently."""

import click
from msgspec.structs import asdict

from ..core.errors import RundebugError
from ..core.model import Keep
from .models import model_options, select_model, show_request
from .output import emit, json_option, show
from .selecting import Selection, one_run, selects

COUNT = click.IntRange(min=1)


@click.command()
@selects("RUN")
@click.option(
    "--from", "last", type=COUNT, required=True, metavar="N", help="The last step to keep."
)
@click.option("--note", "hint", metavar="TEXT", help="A hint, added as a message from the user.")
@click.option(
    "--max-calls", type=COUNT, default=20, show_default=True, metavar="N", help="Tool calls."
)
@click.option(
    "--max-tokens",
    type=COUNT,
    default=500_000,
    show_default=True,
    metavar="N",
    help="Sent and received, over all requests.",
)
@model_options
@json_option
def command(
    selection: Selection,
    last: int,
    hint: str | None,
    max_calls: int,
    max_tokens: int,
    name: str | None,
    seconds: float,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Let a model go on after step N, and compare (lane model).

    Its calls are answered from the recording, and nothing is executed. RUN is a run kept in
    full, or a file such as an edited replay.py, which is then imported in full.
    """
    workbench = selection.workbench
    model = select_model(workbench, name, seconds, dry_run)
    from ..core.compare.diff import compare
    from ..core.render.terminal.diff import render_diff
    from ..lanes.model.fork import Fork, Limits, StopReason, render_fork

    selection.keep = selection.keep or Keep.FULL
    if not (run_id := one_run(selection)):
        return
    fork = Fork(workbench, run_id, last, hint, model, Limits(max_calls, max_tokens))
    if dry_run:
        show_request(model, fork.request(), as_json)
        return
    forked = fork.play()
    difference = compare(
        *(workbench.shareable(each, whole_paths=True) for each in (run_id, forked.run_id))
    )
    if as_json:
        emit({**asdict(forked), "diff": difference})
    else:
        show(render_fork(forked))
        show(render_diff(difference))
    if forked.stopped is StopReason.ERROR:
        raise RundebugError(forked.statement)
