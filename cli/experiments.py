"""`bisect` tries a run's edits on a copy, and `rerun` lets a model go on from one of its steps."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from msgspec.structs import asdict

from ..core.errors import RundebugError
from ..core.model import Keep
from ..core.settings import require_lane
from .models import model_options, select_model, show_request
from .output import emit, json_option, note, program, show, timeout_option
from .selecting import Selection, is_file, one_run, selects

COMMAND = "bisect.command"

COUNT = click.IntRange(min=1)


class WithCommand(click.Command):
    """Sets aside the words after `--`, which click would add to the runs."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        ctx.meta[COMMAND] = args[split + 1 :]
        return super().parse_args(ctx, args[:split])


@click.command(cls=WithCommand)
@selects("RUN --workspace DIR -- COMMAND...")
@click.option(
    "--workspace",
    required=True,
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The project as it was before the run. It is never changed.",
)
@click.option("--root", metavar="PATH", help="Where the project was in the run, if unclear.")
@click.option(
    "--allow",
    "allowed",
    multiple=True,
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    help="Something else that COMMAND may read.",
)
@timeout_option(300, "For each trial.")
@click.option(
    "--memory",
    "megabytes",
    type=click.IntRange(16, 2**24),
    default=4096,
    show_default=True,
    metavar="MB",
    help="For each process.",
)
@json_option
def bisect(selection: Selection, root: str | None, as_json: bool, **limits: Any) -> None:
    """Find the edit from which COMMAND fails (lane sandbox).

    The run's edits are made in a throw-away copy of DIR, and COMMAND runs there under
    bubblewrap. The run's own commands are never run. RUN is a trace file or a run kept in full.
    """
    workbench = selection.workbench
    require_lane(workbench.settings, "sandbox", program())
    words: Sequence[str] = click.get_current_context().meta[COMMAND]
    if not words:
        raise click.UsageError("Give the command to try after --, as in `-- pytest -q`.")
    from ..adapters import files, registry
    from ..lanes.bisect import render_bisection, run_bisection, sandbox, trial_line

    sandbox.bubblewrap()
    path = next(iter([*filter(is_file, selection.words), *selection.files]), None)
    if path and (path == "-" or Path(path).is_fifo()):
        raise RundebugError("bisect reads the trace twice, so it needs a file and not a pipe.")
    if not (run_id := one_run(selection)):
        return
    trace = None
    if path:
        with files.errors_named(path):
            source = files.open_source(path, selection.subagents)
            trace = files.items_in(source, *registry.choose(source, selection.format))
    box = sandbox.Sandbox(words, **limits)
    result = run_bisection(
        workbench, run_id, trace, box, root, lambda trial: note(trial_line(trial))
    )
    if as_json:
        emit(result)
    else:
        show(render_bisection(workbench.load(run_id), result, program()))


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
def rerun(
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
