"""`open`: the store in a browser."""

from contextlib import closing, nullcontext
from pathlib import Path

import click

from .history import guides
from .output import note, say
from .selecting import Selection, selects
from .sessions import catch_up


@click.command()
@selects("[RUN]")
@click.option(
    "--port", type=click.IntRange(0, 65_535), default=0, metavar="N", help="Not just any free one."
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(selection: Selection, port: int, no_browser: bool) -> None:
    """Look through your sessions, lessons and code in a browser, on this machine only."""
    from ..lanes.web.pages import Pages
    from ..lanes.web.server import Server, browser_at, until_interrupted

    workbench, server = selection.workbench, Server(port)
    with closing(server.socket):
        run_id = selection.one_run() if selection.count else None  # before a scan moves `last`
        catch_up(workbench)
        pages = Pages(workbench, Path.cwd(), lambda: catch_up(workbench), lambda: guides(None))
        if not run_id:
            pages.prepare()
        address = server.address + (f"session?id={run_id}" if run_id else "")
        with until_interrupted(), nullcontext() if no_browser else browser_at(address):
            say(address)
            note("Whoever has this address on this machine can read your sessions. Ctrl-C ends it.")
            server.run(pages)
