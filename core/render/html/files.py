"""The files that the page can be filtered by."""

from typing import NamedTuple

from ...model import Run
from ..touching import FileIndex


class File(NamedTuple):
    name: str
    relations: dict[int, str]  # by step, as `timeline --touching` has them
    changed: bool


def files(run: Run) -> dict[int, File]:
    """By number, in the order of their names."""
    index = FileIndex(run)
    changed = {number for step in run.steps for number in step.changed}
    return {
        number: File(name, dict(sorted(index.touching(name).items())), number in changed)
        for number, name in sorted(index.names.items(), key=lambda named: named[1].casefold())
    }
