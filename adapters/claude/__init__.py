"""Claude Code's session files, with their subagents.

Records are read in file order, because following the tree of parents loses parallel calls.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from ...core.errors import InputError
from ...core.model import About, Event, Gap, Item, Json, Kind, Omitted, Status
from ..records import Record
from ..search import SessionHead
from ..sessions import DEEPEST, ItemOrUnknown, fork_copy, with_unknown_as_gap
from ..shared.chat import split_by_author
from ..shared.content import text_of
from ..shared.values import as_dict, as_str, as_text, as_time, dig
from ..source import Source, first_records, plain_name
from .costs import CostState
from .finding import earlier_files, session_head
from .finding import find_sessions as find_sessions
from .finding import places as places
from .transcript import CONVERSATION, Transcript, with_outcomes

MARKS = ("file-history-snapshot", "queue-operation")
DELEGATING = ("Task", "Agent")
NOT_STARTED = ("InputValidationError", "Agent type ", "Sibling tool call errored")


def recognise(head: Sequence[Record]) -> bool:
    return any(_is_ours(record.value) for record in head)


def read(source: Source) -> Iterator[Item]:
    return with_outcomes(with_unknown_as_gap(_Session(source).items()))


def _is_ours(value: dict[str, Json]) -> bool:
    if value.get("type") in CONVERSATION:
        # Qwen Code has the same envelope around `parts`.
        enveloped = "sessionId" in value or "parentUuid" in value
        return enveloped and "content" in as_dict(value.get("message"))
    return value.get("type") in MARKS or "leafUuid" in value


class _Session:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._transcript, self._copies = Transcript(), Transcript()
        self._files = SubagentFiles(source)
        self._sidechains = Sidechains()
        self._costs = CostState()
        self._unseen: set[str | None] = set()  # calls whose subagent's steps were not found

    def items(self) -> Iterator[ItemOrUnknown]:
        # A subagent's file, when it is the one selected, is a run like any other.
        has_main = any(
            record.value.get("type") in CONVERSATION and not record.value.get("isSidechain")
            for record in self._source.records()
        )
        queue, description = PromptQueue(self._source), Description()
        for record in self._source.records():
            description.add(record.value)
            if self._is_copy(record):
                yield from fork_copy(self._copy(record), own_turns=True)
            elif has_main and record.value.get("isSidechain"):
                yield from self._record(record, *self._sidechains.owner(record.value), depth=1)
            elif record.value.get("type") == "queue-operation":
                yield from queue.read(record)
            elif record.value.get("type") == "progress":
                yield from self._progress(record)
            else:
                yield from self._record(record, None, None, depth=0)
        for agent in self._files.unread():
            yield from self._file(agent, None, depth=1)
        yield from queue.unsent()
        head = session_head(self._source.records())
        about = description.about(self._source.path, is_subagent=not has_main)
        is_fork = (
            self._source.copied or head.continues or head.forked_from not in (None, about.session)
        )
        yield from self._costs.usage(has_parents_costs=bool(is_fork))
        if self._unseen:
            yield _unseen_gap(len(self._unseen), self._source.subagents)
        yield replace(about, family=_family(self._source, head))

    def _copy(self, record: Record) -> Iterator[ItemOrUnknown]:
        """The file of a subagent that the parent started is read only for its secrets."""
        if agent := as_str(dig(record.value, "toolUseResult", "agentId")):
            self._source.part(Path(f"agent-{agent}.jsonl"), name="the parent's subagent")
        return self._copies.read(record, None, None)

    def _is_copy(self, record: Record) -> bool:
        return any(first <= record.line <= last for first, last in self._source.copied)

    def _record(
        self, record: Record, agent: str | None, parent_call: str | None, depth: int
    ) -> Iterator[ItemOrUnknown]:
        self._unseen.discard(parent_call)
        self._costs.add_record(record.value)
        for item in self._transcript.read(record, agent, parent_call):
            self._costs.add_item(item)
            if isinstance(item, Event) and item.result and item.call_id in self._unseen:
                if item.result.status is Status.DENIED or item.result.text.startswith(NOT_STARTED):
                    self._unseen.discard(item.call_id)
                child = as_str(dig(record.value, "toolUseResult", "agentId"))
                yield from self._file(child, item.call_id, depth + 1)
            yield item
            if isinstance(item, Event) and item.kind is Kind.CALL and item.tool in DELEGATING:
                goal = as_text(dig(item.arguments, "prompt"))
                self._unseen.add(item.call_id)
                self._sidechains.expect(goal, item.call_id)
                yield from self._file(self._files.asked(goal), item.call_id, depth + 1)

    def _file(
        self, agent: str | None, parent_call: str | None, depth: int
    ) -> Iterator[ItemOrUnknown]:
        if agent is None or depth > DEEPEST:
            return
        if part := self._files.take(agent):
            for record in part.records():
                yield from self._record(record, agent, parent_call, depth)
        elif self._files.was_taken(agent):  # an agent that was resumed
            self._unseen.discard(parent_call)

    def _progress(self, record: Record) -> Iterator[ItemOrUnknown]:
        """Early 2.1 mirrors a subagent here. That stands in for its file, if the file is gone."""
        agent = as_str(dig(record.value, "data", "agentId"))
        if agent and self._source.subagents:
            parent_call = as_str(record.value.get("parentToolUseID"))
            yield from self._file(agent, parent_call, depth=1)
            if not self._files.was_taken(agent):
                yield from self._record(mirrored(record), agent, parent_call, depth=1)


def _family(source: Source, head: SessionHead) -> str | None:
    """The id of the first message, which a copy that starts at a compaction has to look up."""
    if head.continues and source.path and source.subagents and source.earlier_files is None:
        source.earlier_files = earlier_files(source.path, head)
    for path in reversed(source.earlier_files or ()):
        with suppress(InputError, OSError):
            return session_head(first_records(path)).first_record
    return head.first_record


def _unseen_gap(count: int, asked_for: bool) -> Gap:
    whose = "1 subagent" if count == 1 else f"{count} subagents"
    if asked_for:
        said = f"The steps and usage of {whose} are unknown: no file of theirs was found."
        return Gap("subagents", said, "Import the session from where Claude Code keeps it.")
    said = f"The steps and usage of {whose} are in files of their own, which were not read."
    return Gap("subagents", said, "Import the session again with --subagents.")


class SubagentFiles:
    """The session's subagent files, by agent id. Each is handed out once."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._unread: dict[str, Source] = {}
        self._sought: set[str] = set()
        self._taken: set[str] = set()
        self._by_goal: dict[str, deque[str]] = defaultdict(deque)
        for _, path, part, goal in sorted(_own_folder(source), key=lambda found: found[:2]):
            agent = plain_name(path).stem.removeprefix("agent-")
            self._unread[agent] = part
            self._by_goal[goal].append(agent)

    def asked(self, goal: str) -> str | None:
        """The earliest agent that was given this goal and has not been asked for."""
        waiting = self._by_goal.get(goal)
        return waiting.popleft() if waiting else None

    def take(self, agent: str) -> Source | None:
        if agent in self._sought:
            return None
        self._sought.add(agent)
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
    session = plain_name(source.path.resolve())
    for path in sorted((session.parent / session.stem / "subagents").rglob("agent-*.jsonl*")):
        if plain_name(path).suffix == ".jsonl" and (part := source.part(path)):
            first = next((each.value for each in part.records() if "message" in each.value), {})
            yield as_text(first.get("timestamp")), path, part, goal_of(first)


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


class PromptQueue:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._waiting: deque[Record] = deque()
        self._taken_back: list[Record] = []

    def read(self, record: Record) -> Iterator[Event]:
        operation = record.value.get("operation")
        if operation == "enqueue":
            self._waiting.append(record)
        elif operation == "popAll":  # the person took them back to edit
            self._taken_back += self._waiting
            self._waiting.clear()
        elif self._waiting:
            oldest = self._waiting.popleft()
            if operation == "remove":
                yield from self._prompt(oldest, as_time(record.value.get("timestamp")))

    def unsent(self) -> Iterator[Omitted]:
        for queued in (*self._taken_back, *self._waiting):
            yield Omitted([Event(Kind.PROMPT, queued.at(), text_of(queued.value.get("content")))])

    @cached_property
    def _attached(self) -> set[str]:
        """The messages that the session also records as attachments, where they are read."""
        found = (dig(record.value, "attachment") for record in self._source.records())
        queued = (each for each in found if dig(each, "type") == "queued_command")
        return {text_of(dig(each, "prompt")) for each in queued}

    def _prompt(self, queued: Record, time: float | None) -> Iterator[Event]:
        text = text_of(queued.value.get("content"))
        # The harness queues its own notices and slash commands too.
        if text.strip() and not text.startswith(("{", "<", "/")) and text not in self._attached:
            for kind, part in split_by_author(text):
                if kind is Kind.PROMPT:
                    yield Event(kind, queued.at("content"), part, time=time, mid_turn=True)
