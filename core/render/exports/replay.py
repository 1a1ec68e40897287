"""Write replay.py: the run as Python literals, above a small player."""

from importlib.resources import files

from ...model import Json
from ..report import Report
from .player import is_played
from .v1 import records

FIRST_LINE = "# rundebug replay"
INDENT = "    "
WIDTH = 100

TEMPLATE = '''\
{first_line}
"""A recorded agent run, as data. Running this file prints the run and executes none of it.

Edit STEPS to ask "what if", then give this file to `rundebug explain` or `rundebug diff`.
A change of wording counts only in a run that was imported with `--keep full`.
"""

{imports}

RUN = {run}

STEPS = {steps}

{player}

if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")
    play(RUN, STEPS)
'''


def render(report: Report) -> str:
    head, events = records(report)
    _, imports, player = (
        files(__package__).joinpath("player.py").read_text("utf-8").split("\n\n", 2)
    )
    steps = [_spread(event, 1) if is_played(event) else repr(event) for event in events]
    return TEMPLATE.format(
        first_line=FIRST_LINE,
        imports=f"import sys\n{imports}",
        run=_spread(head, 0),
        steps=_block("[", steps, "]", 0),
        player=player,
    )


def _spread(record: dict[str, Json], depth: int) -> str:
    """An entry a line, so that an edit shows as a small diff. Facts are not for editing."""
    entries = [
        f"{key!r}: {repr(value) if key == 'facts' else _literal(value, depth + 1)}"
        for key, value in record.items()
    ]
    return _block("{", entries, "}", depth)


def _literal(value: Json, depth: int) -> str:
    """Trace text only ever goes through `repr`, so it cannot become code."""
    flat = repr(value)
    if isinstance(value, str) and "\n" in value.rstrip("\n"):
        *lines, rest = value.split("\n")
        pieces = [repr(f"{line}\n") for line in lines] + ([repr(rest)] if rest else [])
        return _block("(", pieces, ")", depth, comma="")
    if len(flat) + depth * len(INDENT) <= WIDTH:
        return flat
    if isinstance(value, dict):
        return _spread(value, depth)
    if isinstance(value, list):
        return _block("[", [_literal(each, depth + 1) for each in value], "]", depth)
    return flat


def _block(opening: str, entries: list[str], closing: str, depth: int, comma: str = ",") -> str:
    inside = "".join(f"{INDENT * (depth + 1)}{entry}{comma}\n" for entry in entries)
    return f"{opening}\n{inside}{INDENT * depth}{closing}"
