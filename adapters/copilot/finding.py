"""Where Copilot CLI keeps its sessions: a folder for each or, formerly, a file."""

from collections.abc import Iterator
from pathlib import Path

from ..records import Record
from ..search import Found, Search, SessionHead, harness_home
from ..shared.values import as_str, dig

EVENTS, WORKSPACE = "events.jsonl", "workspace.yaml"


def places() -> list[Path]:
    return [harness_home("COPILOT_HOME", "~/.copilot") / "session-state"]


def find_sessions(search: Search) -> Iterator[Found]:
    for file in search.files(places()[0], "*.jsonl"):
        if not (head := search.head(file, _head)).empty:
            yield search.found(file, head)
    for folder in search.folders(places()[0]):
        for file in search.files(folder, EVENTS):
            if not (head := search.head(file, _head)).empty:
                named = SessionHead(folder.name, head.folder)
                yield search.found(file, named, search.files(folder, WORKSPACE))


def _head(records: Iterator[Record]) -> SessionHead:
    folder = None
    for record in records:
        folder = folder or as_str(dig(record.value, "data", "context", "cwd"))
        if record.value.get("type") == "user.message":
            return SessionHead(folder=folder)
    return SessionHead(empty=True)
