"""Where a Claude Code session keeps its subagents, and which call started each."""

from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path

from ...core.model import Json
from ..records import Record
from ..shared.content import text_of
from ..shared.values import as_dict, as_str, as_text, dig
from ..source import Source


class Files:
    """The session's subagent files, by agent id. Each is handed out once."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._unread: dict[str, Source] = {}
        self._taken: set[str] = set()
        self._by_goal: dict[str, deque[str]] = defaultdict(deque)
        for _, path, part, goal in sorted(_own_folder(source), key=lambda found: found[:2]):
            agent = path.stem.removeprefix("agent-")
            self._unread[agent] = part
            self._by_goal[goal].append(agent)

    def asked(self, goal: str) -> str | None:
        """The earliest agent that was given this goal and has not been asked for."""
        waiting = self._by_goal.get(goal)
        return waiting.popleft() if waiting else None

    def take(self, agent: str) -> Source | None:
        if agent in self._taken:
            return None
        # Version 2.0 keeps the files of all sessions side by side, so we open only those named.
        part = self._unread.pop(agent, None) or self._source.part(Path(f"agent-{agent}.jsonl"))
        if part:
            self._taken.add(agent)
        return part

    def was_taken(self, agent: str) -> bool:
        return agent in self._taken

    def unread(self) -> list[str]:
        return list(self._unread)


class Sidechains:
    """Subagents in the session's own file. Only the chain of parents says whose a record is."""

    def __init__(self) -> None:
        self._calls: dict[str, deque[str | None]] = defaultdict(deque)
        self._owners: dict[str | None, tuple[str, str | None]] = {}
        self._latest: tuple[str, str | None] | None = None

    def expect(self, goal: str, call_id: str | None) -> None:
        self._calls[goal].append(call_id)

    def owner(self, value: dict[str, Json]) -> tuple[str, str | None]:
        """A record's agent, and the call that started it."""
        uuid, parent = as_text(value.get("uuid")), as_str(value.get("parentUuid"))
        owner = self._owners.get(parent or as_str(value.get("logicalParentUuid")))
        if owner is None and parent:  # a child can precede its parent
            owner = self._latest
        if owner is None:
            calls = self._calls.get(goal_of(value))
            owner = as_str(value.get("agentId")) or uuid, calls.pop() if calls else None
        self._owners[uuid] = self._latest = owner
        return owner


def goal_of(value: dict[str, Json]) -> str:
    return text_of(dig(value, "message", "content"))


def mirrored(record: Record) -> Record:
    """The subagent's record that a progress record of its parent repeats."""
    value = as_dict(dig(record.value, "data", "message"))
    return Record(value, record.line, f"{record.pointer}/data/message", record.part)


def _own_folder(source: Source) -> Iterator[tuple[str, Path, Source, str]]:
    """When each subagent started, its file, and its goal."""
    if not (source.subagents and source.path):
        return
    session = source.path.resolve()
    for path in sorted((session.parent / session.stem / "subagents").rglob("agent-*.jsonl")):
        if part := source.part(path):
            first = next((each.value for each in part.records() if "message" in each.value), {})
            yield as_text(first.get("timestamp")), path, part, goal_of(first)
