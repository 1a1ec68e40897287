"""`blame` and `audit`: the sessions behind the code in this project."""

import os
import re
from pathlib import Path

import click

from ..core.filesystem import expanded, require_writable, write_private
from ..core.history.blame import Blamed
from ..core.render.terminal.blame import render_blame, render_fix, render_story
from ..core.words import one_line, plural
from ..lanes.git.blame import Blamer, open_blamer
from ..lanes.git.checkout import Checkout, File, UnreadableError
from ..workbench import Workbench
from .exits import REFUSED
from .output import json_option, note, present, program, show
from .sessions import catch_up

_LINES = re.compile(r"(?s)(?P<path>.+?):(?P<first>\d{1,9})(?:[-,](?P<last>\d{1,9})|:\d+)?:?")


@click.command()
@click.argument("places", nargs=-1, metavar="FILE[:LINE[-LINE]]...")
@click.option("--fix", metavar="COMMIT", help="The lines that this commit removed or replaced.")
@json_option
@click.pass_obj
def blame(workbench: Workbench, places: tuple[str, ...], fix: str | None, as_json: bool) -> None:
    """Show which turn wrote a line, what was asked, and what ran after it."""
    if bool(places) == (fix is not None):
        raise click.UsageError("Give files, or --fix with a commit.")
    catch_up(workbench)
    with open_blamer(workbench, Checkout(Path.cwd(), workbench.store.project_keys())) as blamer:
        if fix is None:
            found = _blame_places(blamer, places, as_json)
        else:
            found = list(blamer.replaced_by(fix, lambda why: note(f"Skipped: {why}")))
            records = (record for each in found for record in each.records())
            present(as_json, records, lambda: render_fix(one_line(fix, 40), found, program()))
        project = blamer.checkout.project
        empty = None if blamer.stored.run_ids else f"No session of {project} is stored."
        for gap in filter(None, [*(each.gap for each in found), blamer.unsearched(), empty]):
            note(gap)
    if len(found) < len(places):
        raise SystemExit(REFUSED)


def _blame_places(blamer: Blamer, places: tuple[str, ...], as_json: bool) -> list[Blamed]:
    """One that cannot be read is named, and the others are still shown."""
    found = []
    for place in places:
        try:
            file, lines = _place(blamer, place)
            found.append(blamer.lines(file, lines))
        except UnreadableError as error:
            note(f"Error: {error}")
    if found and len(places) == len(lines) == 1 and not as_json:
        show(render_story(found[0], blamer.story(file, lines[0]), program()))
    elif found:
        records = (record for each in found for record in each.records())
        present(as_json, records, lambda: render_blame(found, program()))
    return found


def _place(blamer: Blamer, place: str) -> tuple[File, range]:
    """A name that ends like `:12` is a file if there is one."""
    given = None if os.path.lexists(place) else _LINES.fullmatch(place)
    file = blamer.checkout.working(blamer.checkout.path_of(given["path"] if given else place))
    count = len(file.lines)
    if not given:
        return file, range(count)
    first, last = sorted((int(given["first"]), int(given["last"] or given["first"])))
    if not 1 <= first <= count:
        raise UnreadableError(f"{file.path} has {plural(count, 'line')}, and no line {first}.")
    return file, range(first - 1, min(last, count))


@click.command()
@click.option("--base", metavar="REF", help="Compare with this, and not with the default branch.")
@click.option("--out", metavar="FILE", help="Write a redacted Markdown note for a pull request.")
@click.option(
    "--check", is_flag=True, help="Exit 1 if a risk stands, and 2 if nothing was audited."
)
@json_option
@click.pass_obj
def audit(
    workbench: Workbench, base: str | None, out: str | None, check: bool, as_json: bool
) -> None:
    """Show what the agent left unchecked, skipped or overstated on this branch."""
    from ..core.render.exports.audit import render
    from ..core.render.terminal.audit import render_audit
    from ..lanes.git.audit import LONG_LEAD, Changes

    if out is not None:
        require_writable(expanded(out))
    changes = Changes(Path.cwd(), base)
    if changes.files:
        catch_up(workbench, changes.base.since)
    found = changes.audited(workbench)
    if changes.files and not found.has_writers:
        catch_up(workbench, changes.base.since - LONG_LEAD)
        found = changes.audited(workbench)
    present(as_json, [found.as_json()], lambda: render_audit(found, program()))
    if out is not None:
        write_private(expanded(out), render(changes.shareable(workbench, found.run_ids)))
        note(f"Wrote {out}")
    if check and found.files and (found.risks or not found.run_ids):
        raise SystemExit(1 if found.risks else REFUSED)
