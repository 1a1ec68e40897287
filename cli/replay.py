"""`replay`: inert playback, straight through or step by step."""

import re
import shutil
import sys
from collections.abc import Iterator, Sequence

import click

from ..core.render import export
from ..core.render.details import timeline_record
from ..core.render.report import Entry, Report
from ..core.render.terminal.layout import BLANK, Line, Screen, aside
from ..core.render.terminal.steps import (
    Cursor,
    render_replay,
    replay_header,
    screenful,
    state_at,
    state_lines,
    step_frame,
    step_in_full,
)
from .export import report_written
from .output import emit, json_option, show
from .selecting import Selection, one_run, selects

_HELP = (
    "n next · b back · f F next, previous failure · c C cited step · /text ?text\n"
    "a number goes to that step · v view in full · s state · q quit"
)
_KEY = re.compile(r"\x1b\[[0-9;]*.|[/?0-9][^\r\n]*[\r\n]?|.", re.DOTALL)
_RIGHT, _LEFT = "\x1b[C", "\x1b[D"
_MOVES = {"\r": "n", "\n": "n", " ": "n", _RIGHT: "n", _LEFT: "b"}


@click.command("replay")
@selects("RUN")
@click.option("--interactive", is_flag=True, help="Step through it, with the state at each step.")
@click.option("--from", "first", type=int, metavar="N", help="Start at this step.")
@click.option("--to", "last", type=int, metavar="N", help="Stop after this step.")
@click.option("--out", metavar="PATH", help="Write it as a Python file instead; - prints that.")
@json_option
def command(
    selection: Selection,
    interactive: bool,
    first: int | None,
    last: int | None,
    out: str | None,
    as_json: bool,
) -> None:
    """Play a run back. Nothing in it is executed."""
    if interactive and (out or as_json):
        raise click.UsageError("--interactive goes with neither --out nor --json.")
    if out and out != "-":
        selection.may_write(export.targets(out, "py").values())
    if not (run_id := one_run(selection)):
        return
    workbench = selection.workbench
    if out == "-":
        part = export.of_steps(workbench.shareable(run_id), first, last)
        click.echo(export.render("py", part).encode(), nl=False)
        return
    if out:
        report_written(run_id, workbench.export(run_id, out, "py", first=first, last=last), as_json)
        return
    report = workbench.report(run_id, text=True, whole_paths=as_json)
    entries = report.between(first, last)
    if as_json:
        emit(timeline_record(report, entries, text=True))
    elif interactive and entries:
        _step_through(report, entries)
    else:
        show(render_replay(report, entries))


def _step_through(report: Report, entries: Sequence[Entry]) -> None:
    """In a terminal, one key redraws the screen. Otherwise each line of input is a command."""
    cursor, live = Cursor(entries), sys.stdin.isatty() and sys.stdout.isatty()
    commands = _keys() if live else (line.strip() for line in sys.stdin)
    if not live:
        show(Screen([*replay_header(report.run), aside(_HELP)]))
    typed, refusal = "n", None
    while typed != "q":
        (_redraw if live else _answer)(report, cursor.entry, typed, refusal)
        typed = next(commands, "q")
        refusal = None if typed in ("s", "v", "q") else cursor.move(typed)


def _redraw(report: Report, entry: Entry, typed: str, refusal: str | None) -> None:
    above = [*replay_header(report.run), BLANK]
    below = [Line(refusal or "", "yellow"), aside(_HELP)]
    if typed == "v":
        lines = list(step_in_full(report, entry))
    else:
        width, height = shutil.get_terminal_size()
        taken = Screen([*above, *below]).plain(width).count("\n") + 2  # with the cursor's row
        now = state_at(report.run, entry.step.number)
        lines = screenful(report, entry, now, width, height - taken)
    click.clear()
    show(Screen([*above, *lines, *below]))


def _answer(report: Report, entry: Entry, typed: str, refusal: str | None) -> None:
    if refusal:
        show(Screen([Line(refusal, "yellow")]))
    elif typed == "s":
        show(Screen([BLANK, *state_lines(report.run, state_at(report.run, entry.step.number))]))
    else:
        show(Screen([BLANK, *(step_in_full if typed == "v" else step_frame)(report, entry)]))


def _keys() -> Iterator[str]:
    try:
        while True:
            for key in _KEY.findall(click.getchar()):  # a paste or a held key brings several
                if key[0] in "/?0123456789":
                    yield key.strip() if key[-1] in "\r\n" else key + input(key).strip()
                else:
                    yield _MOVES.get(key, key)
    except (EOFError, KeyboardInterrupt):
        return
