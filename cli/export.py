"""`export`: write a report, a replay or a trace that is safe to pass on."""

import re
from pathlib import Path

import click

from ..core.model import Keep
from ..core.render import export
from ..core.settings import require_lane
from .output import emit, json_option, program, say
from .selecting import Selection, one_run, selects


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
def command(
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
    if not (run_id := one_run(selection)):
        return
    if out and out != "-":
        written = workbench.export(run_id, out, kind, names, with_prompts=with_prompts, turns=turns)
        report_written(run_id, written, as_json)
        return
    report = workbench.shareable(run_id, names, with_prompts, turns)
    if not url:
        text = export.render(kind or ("json" if as_json else "md"), report)
        click.echo(text.encode(), nl=False)
        return
    from ..lanes.send import send

    said = send(export.render("otlp", report), url)
    if as_json:
        emit({"run_id": run_id, "sent": said})
    else:
        say(said)


def report_written(run_id: str, paths: list[Path], as_json: bool) -> None:
    if as_json:
        emit({"run_id": run_id, "files": list(map(str, paths))})
    else:
        for path in paths:
            say(f"Wrote {path}")
