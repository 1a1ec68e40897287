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
from ...core.model import About, Event, Gap, Item, Kind, Omitted, Status
from ..search import SessionHead
from ..sessions import DEEPEST, ItemOrUnknown, fork_copy, with_unknown_as_gap
from ..shared.chat import split_by_author
from ..shared.content import text_of
from ..shared.values import Record, as_text, as_time, dig
from ..source import Source, first_records, plain_name
from .costs import CostState
from .finding import earlier_files, is_main_message, session_head
from .finding import find_sessions as find_sessions
from .finding import places as places
from .transcript import CONVERSATION, Transcript, with_outcomes

MARKS = ("file-history-snapshot", "queue-operation")
DELEGATING = ("Task", "Agent")
NOT_STARTED = ("InputValidationError", "Agent type ", "Sibling tool call errored")


def recognise(head: Sequence[Record]) -> bool:
    return any(map(_is_ours, head))


def read(source: Source) -> Iterator[Item]:
    return with_outcomes(with_unknown_as_gap(_Session(source).items()))


def _is_ours(record: Record) -> bool:
    if record.get("type") in CONVERSATION:
        # Qwen Code has the same envelope around `parts`.
        enveloped = record.has("sessionId") or record.has("parentUuid")
        return enveloped and record.child("message").has("content")
    return record.get("type") in MARKS or record.has("leafUuid")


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
        has_main = any(map(is_main_message, self._source.records()))
        queue, description = PromptQueue(self._source), Description()
        for record in self._source.records():
            description.add(record)
            if any(first <= record.line <= last for first, last in self._source.copied):
                yield from fork_copy(self._copy(record), own_turns=True)
            elif has_main and record.get("isSidechain"):
                yield from self._record(record, *self._sidechains.owner(record), depth=1)
            elif record.get("type") == "queue-operation":
                yield from queue.read(record)
            elif record.get("type") == "progress":
                yield from self._progress(record)
            else:
                yield from self._record(record, None, None, depth=0)
        for agent in list(self._files.unread):
            yield from self._file(agent, None, depth=1)
        yield from queue.unsent()
        head = session_head(self._source.records())
        about = description.about(self._source.path, is_subagent=not has_main)
        is_fork = head.continues or head.forked_from not in (None, about.session)
        yield from self._costs.usage(has_parents_costs=is_fork or bool(self._source.copied))
        if self._unseen:
            yield _unseen_gap(len(self._unseen), self._source.subagents)
        yield from description.branches
        yield replace(about, family=_family(self._source, head))

    def _copy(self, record: Record) -> Iterator[ItemOrUnknown]:
        """The file of a subagent that the parent started is read only for its secrets."""
        if agent := record.string("toolUseResult", "agentId"):
            self._source.part(Path(f"agent-{agent}.jsonl"), name="the parent's subagent")
        return self._copies.read(record, None, None)

    def _record(
        self, record: Record, agent: str | None, parent_call: str | None, depth: int
    ) -> Iterator[ItemOrUnknown]:
        self._unseen.discard(parent_call)
        self._costs.add_record(record)
        for item in self._transcript.read(record, agent, parent_call):
            self._costs.add_item(item)
            if isinstance(item, Event) and item.result and item.call_id in self._unseen:
                if item.result.status is Status.DENIED or item.result.text.startswith(NOT_STARTED):
                    self._unseen.discard(item.call_id)
                child = record.string("toolUseResult", "agentId")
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
        elif agent in self._files.taken:  # an agent that was resumed
            self._unseen.discard(parent_call)

    def _progress(self, record: Record) -> Iterator[ItemOrUnknown]:
        """Early 2.1 mirrors a subagent here. That stands in for its file, if the file is gone."""
        agent = record.string("data", "agentId")
        if agent and self._source.subagents:
            parent_call = record.string("parentToolUseID")
            yield from self._file(agent, parent_call, depth=1)
            if agent not in self._files.taken:
                yield from self._record(
                    record.child("data", "message"), agent, parent_call, depth=1
                )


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
        self.unread: dict[str, Source] = {}
        self._sought: set[str] = set()
        self.taken: set[str] = set()
        self._by_goal: dict[str, deque[str]] = defaultdict(deque)
        for _, path, part, goal in sorted(_own_folder(source), key=lambda found: found[:2]):
            agent = plain_name(path).stem.removeprefix("agent-")
            self.unread[agent] = part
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
        part = self.unread.pop(agent, None) or self._source.part(Path(f"agent-{agent}.jsonl"))
        if part:
            self.taken.add(agent)
        return part


class Sidechains:
    """Subagents in the session's own file. Only the chain of parents says whose a record is."""

    def __init__(self) -> None:
        self._calls: dict[str, deque[str | None]] = defaultdict(deque)
        self._owners: dict[str | None, tuple[str, str | None]] = {}
        self._latest: tuple[str, str | None] | None = None

    def expect(self, goal: str, call_id: str | None) -> None:
        self._calls[goal].append(call_id)

    def owner(self, record: Record) -> tuple[str, str | None]:
        """A record's agent, and the call that started it."""
        uuid, parent = record.text("uuid"), record.string("parentUuid")
        owner = self._owners.get(parent or record.string("logicalParentUuid"))
        if owner is None and parent:  # a child can precede its parent
            owner = self._latest
        if owner is None:
            calls = self._calls.get(goal_of(record))
            owner = record.string("agentId") or uuid, calls.pop() if calls else None
        self._owners[uuid] = self._latest = owner
        return owner


def goal_of(record: Record) -> str:
    return text_of(record.get("message", "content"))


def _own_folder(source: Source) -> Iterator[tuple[str, Path, Source, str]]:
    """When each subagent started, its file, and its goal."""
    if not (source.subagents and source.path):
        return
    session = plain_name(source.path.resolve())
    for path in sorted((session.parent / session.stem / "subagents").rglob("agent-*.jsonl*")):
        if plain_name(path).suffix == ".jsonl" and (part := source.part(path)):
            first = part.first(lambda record: record.has("message"))
            yield first.text("timestamp"), path, part, goal_of(first)


class Description:
    """Feed it every record of the file."""

    def __init__(self) -> None:
        self._sessions: set[str | None] = set()
        self._latest: str | None = None
        self._folder: str | None = None
        self._version: str | None = None
        self._agent: str | None = None
        self._given_title = self._written_title = ""  # by the person, and by the model
        self._summaries: dict[str | None, str | None] = {}  # by the record that each leads up to
        self._ids: set[str | None] = set()
        self.branches: list[About] = []  # one for each switch

    def add(self, record: Record) -> None:
        self._sessions.add(session := record.string("sessionId"))
        self._ids.add(record.string("uuid"))
        match record.value:
            case {"type": "custom-title", "customTitle": str(title)}:
                self._given_title = title
            case {"type": "ai-title", "aiTitle": str(title)}:
                self._written_title = title
            case {"type": "summary", "summary": str(title), "leafUuid": str(leaf)}:
                self._summaries[leaf] = title
            case {"type": kind} if kind in CONVERSATION:
                self._latest = session or self._latest
                self._folder = self._folder or record.string("cwd")
                self._version = record.string("version") or self._version
                self._agent = self._agent or record.string("agentId")
                branch = record.string("gitBranch")
                if not self.branches or self.branches[-1].branch != branch:
                    since = record.timed("timestamp").time
                    self.branches.append(About(branch=branch, branch_since=since))

    def about(self, path: Path | None, is_subagent: bool) -> About:
        # A file can begin with another session's id, and with summaries of other sessions.
        name = plain_name(path).stem if path else None
        session = name if name and name in self._sessions else self._latest
        if session and is_subagent:  # its file has the id of its parent
            session = f"{session}/{self._agent or name}"
        own = [title for leaf, title in self._summaries.items() if leaf in self._ids]
        title = next(filter(None, [self._given_title, self._written_title, *reversed(own)]), None)
        return About(session, self._folder, title, version=self._version)


class PromptQueue:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._waiting: deque[Record] = deque()
        self._taken_back: list[Record] = []

    def read(self, record: Record) -> Iterator[Event]:
        operation = record.get("operation")
        if operation == "enqueue":
            self._waiting.append(record)
        elif operation == "popAll":  # the person took them back to edit
            self._taken_back += self._waiting
            self._waiting.clear()
        elif self._waiting:
            oldest = self._waiting.popleft()
            if operation == "remove":
                yield from self._prompt(oldest, as_time(record.get("timestamp")))

    def unsent(self) -> Iterator[Omitted]:
        for queued in (*self._taken_back, *self._waiting):
            yield Omitted([Event(Kind.PROMPT, queued.at(), text_of(queued.get("content")))])

    @cached_property
    def _attached(self) -> set[str]:
        """The messages that the session also records as attachments, where they are read."""
        found = (record.get("attachment") for record in self._source.records())
        queued = (each for each in found if dig(each, "type") == "queued_command")
        return {text_of(dig(each, "prompt")) for each in queued}

    def _prompt(self, queued: Record, time: float | None) -> Iterator[Event]:
        text = text_of(queued.get("content"))
        # The harness queues its own notices and slash commands too.
        if text.strip() and not text.startswith(("{", "<", "/")) and text not in self._attached:
            for kind, part in split_by_author(text):
                if kind is Kind.PROMPT:
                    yield Event(kind, queued.at("content"), part, time=time, mid_turn=True)
