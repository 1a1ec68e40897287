"""`timeline`, `replay` and `export`: look into one run, and pass it on. Nothing is executed."""

import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from ..core.model import Keep
from ..core.render import export
from ..core.render.details import timeline_record
from ..core.render.filters import KINDS, kinds_named
from ..core.render.report import Entry, Report
from ..core.render.terminal.interactive import Cursor, opening, redrawn, response
from ..core.render.terminal.steps import render_replay, render_step
from ..core.render.terminal.timeline import Gantt, render_timeline
from ..core.settings import require_lane
from .output import confirm, emit, json_option, print_document, program, show
from .selecting import Selection, selects

_KEY = re.compile(r"\x1b\[[0-9;]*.|[/?0-9][^\r\n]*[\r\n]?|.", re.DOTALL)
_RIGHT, _LEFT = "\x1b[C", "\x1b[D"
_MOVES = {"\r": "n", "\n": "n", " ": "n", _RIGHT: "n", _LEFT: "b"}


@click.command()
@selects("RUN")
@click.option("--step", "number", type=int, metavar="N", help="Show one step in full.")
@click.option(
    "--only",
    callback=lambda _context, _option, words: kinds_named(words),
    multiple=True,
    metavar="KIND",
    help=f"Only steps of this kind, or of several with commas: {', '.join(KINDS)}.",
)
@click.option("--touching", metavar="PATH", help="Only what used this file or depended on it.")
@click.option("--grep", metavar="TEXT", help="Only steps whose kept text holds this, in any case.")
@click.option("--gantt", "as_gantt", is_flag=True, help="Draw the time that each step took.")
@json_option
def timeline(
    selection: Selection,
    number: int | None,
    only: list[str],
    touching: str | None,
    grep: str | None,
    as_gantt: bool,
    as_json: bool,
) -> None:
    """Show what happened, in order."""
    if number is not None and (only or touching or grep or as_gantt):
        raise click.UsageError("--step shows one step, so it takes no filter and no --gantt.")
    report = selection.workbench.report(selection.one_run(), text=True, whole_paths=as_json)
    entries = (
        report.matching(only, grep, touching) if number is None else report.between(number, number)
    )
    if as_json:
        emit(timeline_record(report, entries, text=number is not None))
    elif number is not None:
        show(render_step(report, entries[0]))
    else:
        show(Gantt(report, entries) if as_gantt else render_timeline(report, entries))


@click.command()
@selects("RUN")
@click.option("--interactive", is_flag=True, help="Step through it, with the state at each step.")
@click.option("--from", "first", type=int, metavar="N", help="Start at this step.")
@click.option("--to", "last", type=int, metavar="N", help="Stop after this step.")
@click.option("--out", metavar="PATH", help="Write it as a Python file instead; - prints that.")
@json_option
def replay(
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
    workbench, run_id = selection.workbench, selection.one_run()
    if out == "-":
        part = export.of_steps(workbench.shareable(run_id), first, last)
        print_document(export.render("py", part))
        return
    if out:
        written = workbench.export(run_id, out, "py", first=first, last=last)
        _confirm_written(run_id, written, as_json)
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
        show(opening(report.run))
    typed, refusal = "n", None
    while typed != "q":
        if live:
            screen = redrawn(report, cursor.entry, typed, refusal, *shutil.get_terminal_size())
            click.clear()
        else:
            screen = response(report, cursor.entry, typed, refusal)
        show(screen)
        typed = next(commands, "q")
        refusal = None if typed in ("s", "v", "q") else cursor.move(typed)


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


def _turns(text: str) -> range:
    found = re.fullmatch(r"([0-9]{1,9})(?:(?:-|\.\.|:)([0-9]{1,9}))?", text)
    if not (found and (turns := range(int(found[1]), int(found[2] or found[1]) + 1))):
        raise click.BadParameter("give a turn such as 4, or a range such as 4-6")
    return turns


@click.command()
@selects("RUN")
@click.option("--out", metavar="PATH", help="A file, DIR/ for report and replay, or - to print.")
@click.option(
    "--as", "kind", type=click.Choice(list(export.KINDS)), help="The default follows the suffix."
)
@click.option("--turn", "turns", type=_turns, metavar="N[-M]", help="Only these turns.")
@click.option("--names", is_flag=True, help="Also hide personal names (needs a spaCy model).")
@click.option("--with-prompts", is_flag=True, help="Include your words, and the agent's.")
@click.option("--to", "url", metavar="URL", help="Post it to an OTLP collector (lane send).")
@json_option
def export_command(
    selection: Selection,
    out: str | None,
    kind: str | None,
    turns: range | None,
    names: bool,
    with_prompts: bool,
    url: str | None,
    as_json: bool,
) -> None:
    """Write a run's report, replay or trace, redacted a second time."""
    workbench = selection.workbench
    if url:
        require_lane(workbench.settings, "send", program())
    if bool(out) == bool(url):
        raise click.UsageError("Give either --out PATH (- prints) or --to URL.")
    if out and out != "-":
        selection.may_write(export.targets(out, kind).values())
    if with_prompts and not selection.keep and workbench.keep(None) is Keep.EVIDENCE:
        selection.keep = Keep.EXCERPTS  # else a file would be imported without its prompts
    run_id = selection.one_run()
    if out and out != "-":
        written = workbench.export(run_id, out, kind, names, with_prompts=with_prompts, turns=turns)
        _confirm_written(run_id, written, as_json)
        return
    report = workbench.shareable(run_id, names, with_prompts, turns)
    if not url:
        print_document(export.render(kind or ("json" if as_json else "md"), report))
        return
    from ..lanes.send import send

    said = send(export.render("otlp", report), url)
    confirm(as_json, {"run_id": run_id, "sent": said}, said)


def _confirm_written(run_id: str, paths: list[Path], as_json: bool) -> None:
    files = list(map(str, paths))
    confirm(as_json, {"run_id": run_id, "files": files}, *(f"Wrote {file}" for file in files))
