"""Where a Codex thread's subagents have their rollouts, and where their own steps begin."""

from pathlib import Path

from ...core.model import Gap, Json
from ..shared.values import as_dict, as_str, as_text, dig
from ..source import Source

NOT_ASKED = Gap(
    "subagents",
    "Codex keeps each subagent's steps and usage in a rollout of its own, which was not read.",
    "Import the rollout again with --subagents.",
)
NOT_FOUND = Gap(
    "subagents",
    "A subagent's steps and usage are unknown: its rollout is not in this one's folder.",
    "Copy its rollout there, from the day on which it started, and import again.",
)
TURN_STARTS = ("task_started", "turn_started")
ID_LENGTH = 36


class Family:
    """A thread and those that descend from it. Each rollout is handed out once."""

    def __init__(self, source: Source) -> None:
        self.missing = NOT_FOUND if source.subagents else NOT_ASKED
        self._source = source
        self._turns: set[str] = set()
        folder = source.path.resolve().parent if source.subagents and source.path else None
        found = sorted(folder.glob("rollout-*.jsonl")) if folder else []
        self._unread = {path.stem[-ID_LENGTH:]: Path(path.name) for path in found}

    def take(self, thread: str | None) -> Source | None:
        path = self._unread.pop(thread or "", None)
        return self._source.part(path) if path else None

    def starts_new_turn(self, record: dict[str, Json]) -> bool:
        """A subagent's file can begin with a copy of its parent's turns, under their ids."""
        payload = as_dict(record.get("payload"))
        turn = as_text(payload.get("turn_id"))
        if payload.get("type") not in TURN_STARTS or (turn and turn in self._turns):
            return False
        self._turns.add(turn)
        return True


def spawned(event: dict[str, Json]) -> tuple[str | None, str] | None:
    """The call that started a subagent, and that one's thread, if this event names them."""
    told = as_dict(event.get("item")) or event
    thread = as_str(dig(told, "agent_thread_id")) if told.get("kind") == "started" else None
    return (as_str(told.get("event_id") or told.get("id")), thread) if thread else None
