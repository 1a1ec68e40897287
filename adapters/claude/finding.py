"""Where Claude Code keeps its sessions: a folder for each working folder, and a file for each."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from ..compressed import plain_name
from ..records import Record
from ..search import File, Found, Search, SessionHead, harness_home
from ..shared.values import as_str, as_time, dig
from .copies import copies
from .transcript import CONVERSATION

SUBAGENT = "agent-*.jsonl"


def places() -> list[Path]:
    return [harness_home("CLAUDE_CONFIG_DIR", "~/.claude") / "projects"]


def find_sessions(search: Search) -> Iterator[Found]:
    sessions = [
        session
        for folder in search.project_folders(places()[0])
        for session in _in_folder(folder, search)
        if search.wants(session[1].folder)
    ]
    copied = copies({file: head for file, head, _ in sessions}, search)
    for file, head, subagents in sessions:
        found = search.found(file, head, subagents, copied[file].lines)
        yield replace(found, earlier_files=copied[file].earlier_files)


def _in_folder(folder: Path, search: Search) -> Iterator[tuple[File, SessionHead, list[File]]]:
    """Each session, with its subagents' files."""
    sessions: dict[File, SessionHead] = {}
    beside: dict[str | None, list[File]] = defaultdict(list)  # subagents of version 2.0
    for file in search.files(folder, "*.jsonl"):
        if file.path.match(f"{SUBAGENT}*"):
            beside[search.head(file, _subagent_head).parent].append(file)
        elif not (head := search.head(file, _head)).empty:
            sessions[file] = head
    # A damaged file does not say where it worked, but its neighbours do.
    usual = next((head.folder for head in sessions.values() if head.folder), None)
    own_folders = set(search.folders(folder))
    for file, head in sessions.items():
        own = plain_name(file.path).with_suffix("")
        below = search.files(own, SUBAGENT, below=True) if own in own_folders else ()
        parent = None if head.forked_from == own.name else head.forked_from
        named = replace(head, session=own.name, folder=head.folder or usual, forked_from=parent)
        yield file, named, [*beside[own.name], *below]


def _head(records: Iterator[Record]) -> SessionHead:
    began = None
    for record in records:
        value = record.value
        began = began or as_time(value.get("timestamp"))
        if value.get("type") in CONVERSATION and not value.get("isSidechain"):
            return SessionHead(
                folder=as_str(value.get("cwd")),
                began=began,
                first_record=as_str(value.get("uuid")),
                forked_from=as_str(dig(value, "forkedFrom", "sessionId") or value.get("sessionId")),
                continues=bool(value.get("isCompactSummary") or value.get("forkedFrom")),
            )
    return SessionHead(empty=True)


def _subagent_head(records: Iterator[Record]) -> SessionHead:
    sessions = (as_str(record.value.get("sessionId")) for record in records)
    return SessionHead(subagent=True, parent=next(filter(None, sessions), None))
