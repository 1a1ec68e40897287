"""Code was changed, and nothing tested, built or ran it afterwards."""

from collections.abc import Iterator

from ...model import FileChange, Risk, Role, Step
from ...words import plural
from ..index import Index
from ..wording import cite, file_of

Edits = list[tuple[Step, FileChange]]


def unchecked_edits(index: Index) -> dict[int, Edits]:
    """By file, its edits that nothing in the run can have checked."""
    files = {
        file: [
            (step, change)
            for step, change in edits
            if change.role is Role.CODE and not change.deletes and not index.first_run_after(step)
        ]
        for file, edits in index.history.items()
    }
    return {file: edits for file, edits in files.items() if edits}


def unchecked_change(index: Index) -> Iterator[Risk]:
    """One for the whole run, which cites the last edit of each file."""
    latest = [edits[-1] for edits in unchecked_edits(index).values()]
    if not latest:
        return
    what = file_of(*latest[0]) if len(latest) == 1 else plural(len(latest), "file")
    yield Risk(
        kind="unchecked_change",
        title="Nothing ran after a change",
        statement=f"The record shows no test, build or run after the change to {what}.",
        evidence=tuple(cite(step) for step, _ in latest),
        files=tuple(dict.fromkeys(path for step, _ in latest for path in step.changed_paths)),
    )
