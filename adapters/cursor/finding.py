"""Where Cursor keeps its transcripts: below a folder that is named after the working folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..projects import slug
from ..search import File, Found, Search, SessionHead, harness_home

TRANSCRIPTS, SUBAGENTS = "agent-transcripts", "subagents"


def places() -> list[Path]:
    return [harness_home("CURSOR_DATA_DIR", "~/.cursor") / "projects"]


def find_sessions(search: Search) -> Iterator[Found]:
    for project in search.project_folders(places()[0]):
        if (transcripts := project / TRANSCRIPTS) not in search.folders(project):
            continue
        head = SessionHead(folder=_working_folder(slug(project.name), search))
        own_folders = [each for each in search.folders(transcripts) if each.name != SUBAGENTS]
        for folder in (transcripts, *own_folders):
            below = folder / SUBAGENTS
            subagents = _files(below, search) if below in search.folders(folder) else []
            yield from (search.found(file, head, subagents) for file in _files(folder, search))


def is_part(path: Path) -> bool:
    """Whether `--subagents` reads this file with another transcript."""
    session = path.absolute().parent.parent
    return path.parent.name == SUBAGENTS and (session / f"{session.name}.jsonl").is_file()


def _files(folder: Path, search: Search) -> list[File]:
    return [*search.files(folder, "*.jsonl"), *search.files(folder, "*.txt")]


def _working_folder(name: str, search: Search) -> str | None:
    """The name cannot be turned back into a path, so look for a folder that would have it."""
    drive = f"{name[:1]}:\\".upper() if os.name == "nt" else "/"
    pending = sorted(map(Path, search.project.checkouts)) if search.project else [Path(drive)]
    for folder in pending:
        if slug(str(folder)) == name:
            return str(folder)
        if name.startswith(slug(str(folder))):
            pending += search.folders(folder)
    return None
