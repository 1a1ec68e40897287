"""`check`: a gate for CI."""

import math
from contextlib import suppress
from functools import partial
from typing import Any

import click

from ..core.compare.gate import FAIL_ON, Gate, Scorecard, check
from ..core.filesystem import expanded, write_private
from ..core.model import Verdict
from ..core.render.scorecard import render_junit, render_scorecard
from .exits import REFUSED
from .output import emit, json_option, show
from .selecting import Selection, is_file, one_run, selects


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


@click.command("check")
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
@click.option("--like", metavar="RUN", help="Require the same tool plan as this good run.")
@click.option(
    "--junit", "junit_path", metavar="PATH", help="Also write JUnit XML; - prints only that."
)
@json_option
def command(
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
    gate = Gate(**limits, like=None if like is None else load(_good_run(selection, like)).run)
    cards = [check(each.run, each.diagnosis, gate) for each in map(load, run_ids)]
    if junit_path and junit_path != "-" and cards:
        write_private(expanded(junit_path), render_junit(cards))
    if junit_path == "-":
        click.echo(render_junit(cards).encode(), nl=False)
    else:
        _print(cards, as_json)
    if not all(card.passed for card in cards):
        click.get_current_context().exit(1)


def _print(cards: list[Scorecard], as_json: bool) -> None:
    for card in cards:
        if as_json:
            emit(card)
        else:
            show(render_scorecard(card))


def _good_run(selection: Selection, ref: str) -> str:
    good = Selection(selection.workbench, [ref], (), None, selection.keep, selection.subagents)
    run_id = one_run(good)
    if run_id is None:
        click.get_current_context().exit(REFUSED)
    return run_id
