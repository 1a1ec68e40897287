"""Which session a Claude Code file is, where it worked, and its title."""

from pathlib import Path

from ...core.model import About, Json
from ..compressed import plain_name
from ..shared.values import as_str
from .transcript import CONVERSATION


class Description:
    """Feed it every record of the file."""

    def __init__(self) -> None:
        self._sessions: set[str | None] = set()
        self._latest: str | None = None
        self._folder: str | None = None
        self._version: str | None = None
        self._agent: str | None = None
        self._titles: dict[str, str] = {}
        self._summaries: dict[str | None, str | None] = {}  # by the record that each leads up to
        self._ids: set[str | None] = set()

    def add(self, value: dict[str, Json]) -> None:
        self._sessions.add(session := as_str(value.get("sessionId")))
        self._ids.add(as_str(value.get("uuid")))
        match value:
            case {"type": "custom-title" as kind, "customTitle": str(title)} | {
                "type": "ai-title" as kind,
                "aiTitle": str(title),
            }:
                self._titles[kind] = title
            case {"type": "summary", "summary": str(title), "leafUuid": str(leaf)}:
                self._summaries[leaf] = title
            case {"type": kind} if kind in CONVERSATION:
                self._latest = session or self._latest
                self._folder = self._folder or as_str(value.get("cwd"))
                self._version = as_str(value.get("version")) or self._version
                self._agent = self._agent or as_str(value.get("agentId"))

    def about(self, path: Path | None, is_subagent: bool) -> About:
        # A file can begin with another session's id, and with summaries of other sessions.
        name = plain_name(path).stem if path else None
        session = name if name and name in self._sessions else self._latest
        if session and is_subagent:  # its file has the id of its parent
            session = f"{session}/{self._agent or name}"
        own = [title for leaf, title in self._summaries.items() if leaf in self._ids]
        titles = [self._titles.get("custom-title"), self._titles.get("ai-title"), *reversed(own)]
        title = next(filter(None, titles), None)
        return About(session, self._folder, title, version=self._version)
