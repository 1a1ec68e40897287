"""`export`: write a report, a replay or a trace that is safe to pass on."""

from pathlib import Path

import click

from ..core.render import export
from ..core.settings import require_lane
from .output import emit, json_option, program, say
from .selecting import Selection, one_run, selects


@click.command()
@selects("RUN")
@click.option("--out", metavar="PATH", help="A file, DIR/ for report and replay, or - to print.")
@click.option(
    "--as", "kind", type=click.Choice(list(export.KINDS)), help="The default follows the suffix."
)
@click.option("--names", is_flag=True, help="Also hide personal names (needs a spaCy model).")
@click.option("--with-prompts", is_flag=True, help="At --keep excerpts, include your own words.")
@click.option("--to", "url", metavar="URL", help="Post it to an OTLP collector (lane send).")
@json_option
def command(
    selection: Selection,
    out: str | None,
    kind: str | None,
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
    if not (run_id := one_run(selection)):
        return
    if out and out != "-":
        written = workbench.export(run_id, out, kind, names, with_prompts=with_prompts)
        report_written(run_id, written, as_json)
        return
    run = workbench.shareable(run_id, names, with_prompts)
    if not url:
        text = export.render(kind or ("json" if as_json else "md"), run)
        click.echo(text.encode(), nl=False)
        return
    from ..lanes.send import send

    said = send(export.render("otlp", run), url)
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
