"""A session of GitHub Copilot CLI: an event a line, with those of its subagents in between."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from ..core.model import (
    About,
    Action,
    Event,
    Gap,
    Item,
    Kind,
    Private,
    Purpose,
    Result,
    Status,
    Stop,
    Usage,
)
from .projects import repository
from .search import Found, Search, SessionHead, harness_home
from .sessions import ItemOrUnknown, family_of, fork_copy, with_unknown_as_gap
from .shared.chat import call_in, response_events
from .shared.content import attachments_named
from .shared.results import Background, edits_in_diff, exited, footer_in
from .shared.usage import tokens_named
from .shared.values import Record, as_dict, as_str
from .source import Source

MARKS = ("session.start", "user.message", "assistant.message", "tool.execution_complete")
# Events that repeat the conversation or are about the program itself, by how their types begin.
SESSION_BOOKKEEPING = """
    auto_mode autopilot binary_asset canvas compaction completion_receipt context fusion handoff
    idle info mode permission plan remote request_body resume schedule session_limits shutdown
    snapshot task_complete title tools_updated truncation usage warning workspace
"""
BOOKKEEPING = (
    *("hook.", "model.", "permission.", "skill.", "subagent.", "mcp.", "external_tool."),
    *("assistant.turn_", "assistant.reasoning", "assistant.fusion_", "system.message"),
    *("tool.execution_start", "tool.user_requested", "tool_search.", "human_response."),
    *(f"session.{name}" for name in SESSION_BOOKKEEPING.split()),
)
POLLS = ("read_", "write_")
TITLE = re.compile(r"^(?:name|summary): +(['\"]?)([^|>\s].*)\1$", re.MULTILINE)
TITLE_WITHIN = 10_000  # characters
NO_INPUT = Gap(
    "cost",
    "This version of Copilot CLI records input tokens only when it exits, so some are unknown.",
    "Quit the session, and import it again.",
)

EVENTS, WORKSPACE = "events.jsonl", "workspace.yaml"

FOOTER = re.compile(r"<([^<>]{1,600})>\s*\Z")
FOOTER_SIZE = 620
EXITED = re.compile(r"(?:(?:shellId|command with id): (\S+) )?\w+ with exit code (-?\d{1,9})\Z")
RUNNING = re.compile(
    r"command (?:started in [\w ]*background with \w+: ([^\s.]+)|with \w+: (\S+) is still running)"
)
REFUSALS = ("denied", "rejected")

COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
OLD_COUNTS = ("input", "output", "cachedInput")


def recognise(head: Sequence[Record]) -> bool:
    return any(each.get("type") in MARKS and each.has("data") for each in head)


def read(source: Source) -> Iterator[Item]:
    session = Session()
    yield from with_unknown_as_gap(_items(source, session))
    yield from session.bill.totals()
    if session.bill.lacks_input:
        yield NO_INPUT
    if workspace := source.part(Path(WORKSPACE), name="workspace"):
        with workspace.text() as stream:
            title = TITLE.search(stream.read(TITLE_WITHIN))
        yield About(title=title and title[2])


def _items(source: Source, session: "Session") -> Iterator[ItemOrUnknown]:
    """A fork has its own first record, then the copy, and then a note that it is a fork."""
    copied_to = max((each.line for each in filter(_ends_copy, source.records())), default=0)
    first = source.first(lambda record: record.get("type") == "user.message")
    yield family_of(first.get("id"), first.get("timestamp"))
    for record in source.records():
        if record.line < copied_to and record.get("type") != "session.start":
            yield from fork_copy(session.read(record), source.own_turns, billed=False)
        elif record.line == copied_to:
            session.bill = Bill(session.bill.model, is_fork=True)
        else:
            yield from session.read(record)


def _ends_copy(record: Record) -> bool:
    is_note = record.get("type") == "session.info" and record.get("data", "infoType") == "fork"
    return is_note and record.text("data", "message").startswith("Forked from")


class Session:
    def __init__(self) -> None:
        self.bill = Bill()
        self._background = Background()
        self._tools: dict[str | None, str] = {}  # by call id; a completion does not name its tool
        self._started_by: dict[str | None, str | None] = {}  # the call of each subagent
        self._feedback: dict[str | None, str] = {}  # what the person typed as they rejected a call
        self._instructions: set[str] = set()
        self._request: dict[str | None, str] = {}  # each agent's current one

    def read(self, record: Record) -> Iterator[ItemOrUnknown]:
        kind, data = record.text("type"), record.timed("timestamp").holding(record.get("data"))
        agent = as_str(record.get("agentId") or data.get("parentToolCallId"))
        self._remember(kind, data, agent)
        context = data if kind == "session.context_changed" else data.child("context")
        if branch := context.string("branch"):
            yield About(branch=branch, branch_since=data.time)
        yield from self.bill.read(kind, data, agent)
        for item in self._items(kind, data, agent):
            if isinstance(item, Event):
                item.agent, item.parent_call = agent, self._started_by.get(agent, agent)
            yield item

    def _remember(self, kind: str, data: Record, agent: str | None) -> None:
        call_id = data.string("toolCallId")
        match kind:
            case "assistant.turn_start":
                self._request[agent] = repr(data.at())
            case "tool.user_requested":
                self._tools[call_id] = ""
            case "permission.completed":
                self._feedback[call_id] = data.text("result", "feedback")
            case "subagent.started" if agent:
                self._started_by[agent] = call_id

    def _items(self, kind: str, data: Record, agent: str | None) -> Iterator[ItemOrUnknown]:
        text = data.text("content")
        match kind:
            case "session.start":
                session, version = data.string("sessionId"), data.string("copilotVersion")
                yield Private(session or "")
                yield About(session, data.string("context", "cwd"), version=version)
            case "user.message":
                yield _user(data, agent)
            case "system.message" if text not in self._instructions:  # it is repeated every turn
                self._instructions.add(text)
                yield data.event(Kind.NOTE, text)
            case "assistant.message":
                yield from self._assistant(data, self._request.get(agent))
            case "tool.execution_start" if data.string("toolCallId") not in self._tools:
                yield self._call(data, "toolName")
            case "tool.execution_complete":
                yield from self._completion(data)
            case "system.notification":
                code = data.integer("kind", "exitCode")
                shell = None if code is None else data.string("kind", "shellId")
                yield self._background.notice(shell, exited(data.result(text, Status.OK), code))
            case "session.compaction_complete" if data.get("success"):
                yield data.event(Kind.COMPACTION, data.text("summaryContent"))
            case "session.error":
                yield data.event(Kind.ERROR, data.text("message"))
            case "abort":
                reason = data.text("reason").replace("_", " ")
                yield data.event(Kind.LIMIT if reason.endswith("limit") else Kind.INTERRUPT, reason)
            case _ if not kind.startswith(BOOKKEEPING):
                yield data.at()

    def _assistant(self, data: Record, request: str | None) -> list[Event]:
        """One request can give several messages. All but the last say that more is to come."""
        requests = data.holding(data.value, "data").children("toolRequests")
        calls = [self._call(call, "name") for call in requests]
        chunks_left = (data.integer("chunkCount") or 1) - (data.integer("chunkIndex") or 0) - 1
        stop = Stop.CALLS if chunks_left or data.get("phase") == "commentary" else Stop.DONE
        events = response_events(
            calls, data, data.text("content"), data.text("reasoningText"), stop
        )
        return [replace(event, response=request) for event in events]

    def _call(self, given: Record, name_key: str) -> Event:
        call = call_in(given, "toolCallId", name_key)
        self._tools[call.call_id] = call.tool or ""
        call.action = Action.PLAN if call.tool == "sql" else None  # it holds the to-do list
        return call

    def _completion(self, data: Record) -> Iterator[Event]:
        call_id = data.string("toolCallId")
        result, shell = _result(data)
        if data.get("isUserRequested"):  # the person's own command
            yield data.event(Kind.NOTE, result.text)
            return
        reason = self._feedback.pop(call_id, "") if result.status is Status.DENIED else ""
        result.text = result.text.replace(reason, "")
        if not self._tools.get(call_id, "").startswith(POLLS):
            self._background.forget(shell)
        yield from self._background.answer(shell, result, call_id)
        if reason:
            yield data.event(Kind.PROMPT, reason, mid_turn=True)


def _user(data: Record, agent: str | None) -> Event:
    source, text = data.text("source"), data.text("content")
    is_goal = agent is not None and source.startswith("agent-")
    if data.get("isAutopilotContinuation") or not (source in ("", "user") or is_goal):
        return data.event(Kind.NOTE, text)
    attached = attachments_named(data.children("attachments"), "type")
    steers = data.get("delivery") == "steering"
    return data.event(Kind.PROMPT, text, attachments=attached, mid_turn=steers)


def places() -> list[Path]:
    return [harness_home("COPILOT_HOME", "~/.copilot") / "session-state"]


def find_sessions(search: Search) -> Iterator[Found]:
    yield from search.found_among(search.files(places()[0], "*.jsonl"), _head)
    for folder in search.folders(places()[0]):
        for file, head, _ in search.sessions(search.files(folder, EVENTS), _head):
            named = SessionHead(folder.name, head.folder, remote=head.remote)
            yield search.found(file, named, search.files(folder, WORKSPACE))


def _head(records: Iterator[Record]) -> SessionHead:
    folder = remote = None
    for record in records:
        context = record.child("data").child("context")
        folder = folder or context.string("cwd")
        if name := context.string("repository"):
            remote = repository(f"{context.string('repositoryHost') or 'github.com'}/{name}")
        if record.get("type") == "user.message":
            return SessionHead(folder=folder, remote=remote)
    return SessionHead(empty=True)


def _result(data: Record) -> tuple[Result, str | None]:
    """The result, and the id of the shell that it is about."""
    text = data.text("result", "content")
    if data.get("success") is False:
        status = Status.DENIED if data.get("error", "code") in REFUSALS else Status.ERROR
        return data.result(data.text("error", "message") or text, status), None
    shown = attachments_named(data.children("result", "binaryResultsForLlm"), "mimeType")
    edits = edits_in_diff(data.get("result", "detailedContent"))
    result = data.result(text, Status.OK, attachments=shown, edits=edits)
    footer = footer_in(text, FOOTER, FOOTER_SIZE)
    if footer and (ended := EXITED.match(footer[1])):
        return exited(data.result(text[: footer.start()]), int(ended[2])), ended[1]
    if footer and (running := RUNNING.match(footer[1])):
        result.status, result.text = Status.RUNNING, text[: footer.start()]
        return result, running[1] or running[2]
    return result, None


class Bill:
    """Newer versions record each request whole. Older ones give only its output, and the rest as
    totals when the process shuts down. No total covers the requests for compaction.
    """

    def __init__(self, model: str | None = None, is_fork: bool = False) -> None:
        self._is_fork = is_fork
        self.model = model  # for the versions whose replies do not name it
        self._itemised = False  # this process records each request whole
        self._needs_totals = False
        self._open: list[Usage] = []  # the requests of this process
        self._uncovered: list[Usage] = []  # by any total
        self._totals: list[Usage] = []
        self._last_totals: list[Usage] = []
        self._last_requests = 0

    def read(self, kind: str, data: Record, agent: str | None) -> Iterator[Usage]:
        if not agent and (model := as_str(data.get("newModel") or data.get("selectedModel"))):
            self.model = model
        match kind:
            case "session.usage_record":
                self._itemised = True
                self._open.append(self._usage(data.child("usage"), agent))
                yield self._open[-1]
            case "assistant.message" if not self._itemised:
                # With no input count, it would distort the context's size, so it is held back.
                self._needs_totals = True
                counts = {key: data.get(key) for key in ("outputTokens", "model")}
                self._open.append(self._usage(data.holding(counts), agent))
            case "session.compaction_complete":
                usage = self._usage(data.child("compactionTokensUsed"), agent)
                usage.purpose = Purpose.COMPACTION
                self._uncovered.append(usage)
                if not self._needs_totals:
                    yield usage
            case "session.resume":  # requests are still open if the last process was killed
                self._uncovered += self._open
                self._open, self._itemised = [], False
            case "session.shutdown" if metrics := as_dict(data.get("modelMetrics")):
                self._shutdown({model: data.holding(each) for model, each in metrics.items()})

    def _shutdown(self, metrics: dict[str, Record]) -> None:
        requests = sum(each.integer("requests", "count") or 0 for each in metrics.values())
        if self._is_fork and requests > self._last_requests + len(self._open):
            return  # the totals have the parent's requests in them
        # Some versions start again from zero when a session is resumed, and others count on.
        surplus = requests - len(self._open)
        if self._last_requests and abs(surplus - self._last_requests) < abs(surplus):
            self._last_totals = []
        self._totals += self._last_totals
        self._last_totals = [
            replace(self._usage(each.child("usage"), None), model=model)
            for model, each in metrics.items()
        ]
        self._last_requests, self._open = requests, []

    def totals(self) -> list[Usage]:
        """Totals replace a run's requests, so the requests that none covers are given as totals."""
        if not self._needs_totals:
            return []
        every = (*self._totals, *self._last_totals, *self._uncovered, *self._open)
        return [replace(usage, total=True) for usage in every]

    @property
    def lacks_input(self) -> bool:
        requests = (*self._uncovered, *self._open)
        return any(usage.tokens.input is None and not usage.purpose for usage in requests)

    def _usage(self, counts: Record, agent: str | None) -> Usage:
        tokens = tokens_named(counts.value, OLD_COUNTS if counts.has("input") else COUNTS)
        model = counts.string("model") or self.model
        return Usage(tokens, model, partial=tokens.input is None, agent=agent, time=counts.time)
