"""`diff`, `check`, `bisect` and `rerun`: compare, gate and test runs."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
from msgspec.structs import asdict

from ..core.compare.diff import compare
from ..core.compare.gate import FAIL_ON, Gate, check
from ..core.errors import RundebugError
from ..core.filesystem import expanded, write_private
from ..core.model import Keep, Verdict
from ..core.render.scorecard import render_junit, render_scorecard
from ..core.render.terminal.diff import render_diff
from ..core.settings import require_lane
from .output import (
    count_option,
    emit,
    json_option,
    note,
    present,
    print_document,
    program,
    show,
    timeout_option,
)
from .selecting import Selection, is_file, model_options, select_model, selects, show_request

COMMAND = "bisect.command"


@click.command()
@selects("RUN RUN")
@json_option
def diff(selection: Selection, as_json: bool) -> None:
    """Show where two runs part, and what differs from there."""
    if selection.count not in (1, 2):
        raise click.UsageError("Give two runs, each a trace file, an id or `last`.")
    run_ids = selection.run_ids()
    if selection.refused:
        return
    if len(run_ids) != 2:
        raise RundebugError(f"diff needs two runs, not {len(run_ids)}. `list` shows their ids.")
    difference = compare(*(selection.workbench.shareable(run, whole_paths=True) for run in run_ids))
    present(as_json, [difference], lambda: render_diff(difference))


def _verdicts(ctx: click.Context, option: click.Parameter, given: list[str]) -> frozenset[Verdict]:
    names = {name.strip() for text in given for name in text.split(",")}
    if not names <= {*Verdict, "none"}:
        raise click.BadParameter(f"choose from {', '.join(Verdict)}, or none.")
    return frozenset(map(Verdict, names - {"none"})) if given else FAIL_ON


def _amount(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:  # also refuses NaN, which nothing would exceed
            return float(text)
    raise ValueError("give a number from 0 up, with no unit.")


@click.command()
@selects("RUN...")
@click.option(
    "--fail-on",
    multiple=True,
    metavar="VERDICTS",
    callback=_verdicts,
    help="With commas, or `none`. The default is failed,stalled,unfinished.",
)
@click.option("--max-cost", type=_amount, metavar="USD", help="A budget in US dollars.")
@click.option("--max-tokens", type=click.IntRange(0), metavar="N", help="Input plus output.")
@click.option(
    "--max-seconds", "--max-time", type=_amount, metavar="S", help="From first step to last."
)
@click.option("--max-steps", type=click.IntRange(0), metavar="N", help="As `timeline` counts.")
@click.option(
    "--judge-known", is_flag=True, help="Pass a figure that is only a lower bound, if it is within."
)
@click.option("--require-check", is_flag=True, help="Require a passing check after the last edit.")
@click.option("--no-risks", is_flag=True, help="Fail if the rules find a risk that stands.")
@click.option("--like", metavar="RUN", help="Require the same tool plan as this good run.")
@click.option(
    "--junit", "junit_path", metavar="PATH", help="Also write JUnit XML; - prints only that."
)
@json_option
def check_command(
    selection: Selection, like: str | None, junit_path: str | None, as_json: bool, **limits: Any
) -> None:
    """Exit 1 unless every run passes. A budget that the record cannot show does not pass."""
    if not selection.count:
        raise click.UsageError("Give a run: a trace file, an id or `last`.")
    if junit_path and junit_path != "-":
        selection.may_write([expanded(junit_path)])
    workbench = selection.workbench
    # An import moves `last`, so ids are resolved before files are read.
    like = like if like is None or is_file(like) else workbench.store.resolve(like)
    run_ids = selection.run_ids()
    # A scorecard ends up in CI's log, so it is redacted as an export is.
    load = partial(workbench.shareable, whole_paths=True)
    good = replace(selection, words=[like or ""], files=(), ids=(), format=None)
    gate = Gate(**limits, like=None if like is None else load(good.one_run()).run)
    cards = [check(each.run, each.diagnosis, gate) for each in map(load, run_ids)]
    if junit_path and junit_path != "-" and cards:
        write_private(expanded(junit_path), render_junit(cards))
    if junit_path == "-":
        print_document(render_junit(cards))
    else:
        for card in cards:
            present(as_json, [card], partial(render_scorecard, card))
    if not all(card.passed for card in cards):
        click.get_current_context().exit(1)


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
    from ..lanes.bisect import run_bisection, sandbox
    from ..lanes.bisect.screen import render_bisection, trial_line

    sandbox.bubblewrap()
    path = next(iter(selection.paths), None)
    if path and (path == "-" or Path(path).is_fifo()):
        raise RundebugError("bisect reads the trace twice, so it needs a file and not a pipe.")
    run_id = selection.one_run()
    trace = None
    if path:
        with files.errors_named(path):
            source = files.open_source(path, selection.subagents)
            trace = files.items_in(source, *registry.choose(source, selection.format))
    box = sandbox.Sandbox(words, **limits)
    result = run_bisection(
        workbench, run_id, trace, box, root, lambda trial: note(trial_line(trial))
    )
    present(as_json, [result], lambda: render_bisection(workbench.load(run_id), result, program()))


@click.command()
@selects("RUN")
@click.option(
    "--from",
    "last",
    type=click.IntRange(min=1),
    required=True,
    metavar="N",
    help="The last step to keep.",
)
@click.option("--note", "hint", metavar="TEXT", help="A hint, added as a message from the user.")
@count_option("--max-calls", 20, "Tool calls.")
@count_option("--max-tokens", 500_000, "Sent and received, over all requests.")
@model_options
@json_option
def rerun(
    selection: Selection,
    last: int,
    hint: str | None,
    name: str | None,
    seconds: float,
    dry_run: bool,
    as_json: bool,
    **limits: int,
) -> None:
    """Let a model go on after step N, and compare (lane model).

    Its calls are answered from the recording, and nothing is executed. RUN is a run kept in
    full, or a file such as an edited replay.py, which is then imported in full.
    """
    workbench = selection.workbench
    model = select_model(workbench, name, seconds, dry_run)
    from ..lanes.model.fork import Fork, StopReason, render_fork

    selection.keep = selection.keep or Keep.FULL
    run_id = selection.one_run()
    fork = Fork(workbench, run_id, last, hint, model, **limits)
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
