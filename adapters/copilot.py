"""A session of GitHub Copilot CLI: an event a line, with those of its subagents in between."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from ..core.model import (
    About,
    Action,
    Attachment,
    Event,
    Gap,
    Item,
    Json,
    Kind,
    Place,
    Private,
    Purpose,
    Result,
    Status,
    Stop,
    Usage,
)
from .records import Record
from .search import Found, Search, SessionHead, harness_home
from .sessions import ItemOrUnknown, family_of, fork_copy, with_unknown_as_gap
from .shared.chat import call_in, response_events
from .shared.content import listed
from .shared.results import Background, edits_in_diff, exited, footer_in
from .shared.usage import tokens_named
from .shared.values import as_dict, as_int, as_list, as_str, as_text, as_time, dig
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
    return any(each.value.get("type") in MARKS and "data" in each.value for each in head)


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
    copied_to = max((each.line for each in source.records() if _ends_copy(each.value)), default=0)
    values = (record.value for record in source.records())
    first = next((value for value in values if value.get("type") == "user.message"), {})
    yield family_of(first.get("id"), first.get("timestamp"))
    for record in source.records():
        if record.line < copied_to and record.value.get("type") != "session.start":
            yield from fork_copy(session.read(record), source.own_turns, billed=False)
        elif record.line == copied_to:
            session.bill = Bill(session.bill.model, is_fork=True)
        else:
            yield from session.read(record)


def _ends_copy(value: dict[str, Json]) -> bool:
    is_note = value.get("type") == "session.info" and dig(value, "data", "infoType") == "fork"
    return is_note and as_text(dig(value, "data", "message")).startswith("Forked from")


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
        value, data = record.value, as_dict(record.value.get("data"))
        agent = as_str(value.get("agentId") or data.get("parentToolCallId"))
        time = as_time(value.get("timestamp"))
        kind = as_text(value.get("type"))
        self._remember(kind, data, record.at(), agent)
        yield from self._usage(kind, data, agent, time)
        for item in self._items(kind, data, record.at(), agent, time):
            if isinstance(item, Event):
                item.time, item.agent = time, agent
                item.parent_call = self._started_by.get(agent, agent)
            yield item

    def _remember(self, kind: str, data: dict[str, Json], place: Place, agent: str | None) -> None:
        call_id = as_str(data.get("toolCallId"))
        match kind:
            case "assistant.turn_start":
                self._request[agent] = repr(place)
            case "tool.user_requested":
                self._tools[call_id] = ""
            case "permission.completed":
                self._feedback[call_id] = as_text(dig(data, "result", "feedback"))
            case "subagent.started" if agent:
                self._started_by[agent] = call_id
        if not agent and (model := as_str(data.get("newModel") or data.get("selectedModel"))):
            self.bill.model = model

    def _usage(
        self, kind: str, data: dict[str, Json], agent: str | None, time: float | None
    ) -> Iterator[Item]:
        match kind:
            case "session.usage_record":
                yield self.bill.request(data.get("usage"), agent, time)
            case "assistant.message":
                self.bill.reply(data, agent, time)
            case "session.compaction_complete":
                yield from self.bill.compaction(data.get("compactionTokensUsed"), agent, time)
            case "session.resume":
                self.bill.resume()
            case "session.shutdown":
                self.bill.shutdown(data, time)

    def _items(
        self, kind: str, data: dict[str, Json], place: Place, agent: str | None, time: float | None
    ) -> Iterator[ItemOrUnknown]:
        text = as_text(data.get("content"))
        match kind:
            case "session.start":
                session, folder = as_str(data.get("sessionId")), dig(data, "context", "cwd")
                yield Private(session or "")
                yield About(session, as_str(folder), version=as_str(data.get("copilotVersion")))
            case "user.message":
                yield _user(data, place, agent)
            case "system.message" if text not in self._instructions:  # it is repeated every turn
                self._instructions.add(text)
                yield Event(Kind.NOTE, place, text)
            case "assistant.message":
                yield from self._assistant(data, place, self._request.get(agent))
            case "tool.execution_start" if as_str(data.get("toolCallId")) not in self._tools:
                yield self._call(data, "toolName", place)
            case "tool.execution_complete":
                yield from self._completion(data, place, time)
            case "system.notification":
                code = as_int(dig(data, "kind", "exitCode"))
                result = exited(Result(place, text, Status.OK, time=time), code)
                shell = None if code is None else dig(data, "kind", "shellId")
                yield self._background.notice(as_str(shell), result)
            case "session.compaction_complete" if data.get("success"):
                yield Event(Kind.COMPACTION, place, as_text(data.get("summaryContent")))
            case "session.error" | "abort":
                yield _stop(data, place, aborted=kind == "abort")
            case _ if not kind.startswith(BOOKKEEPING):
                yield place

    def _assistant(self, data: dict[str, Json], place: Place, request: str | None) -> list[Event]:
        """One request can give several messages. All but the last say that more is to come."""
        requests = listed({"data": data}, place, "data", "toolRequests")
        calls = [self._call(call, "name", at) for call, at in requests]
        chunks_left = (
            (as_int(data.get("chunkCount")) or 1) - (as_int(data.get("chunkIndex")) or 0) - 1
        )
        stop = Stop.CALLS if chunks_left or data.get("phase") == "commentary" else Stop.DONE
        text, thinking = as_text(data.get("content")), as_text(data.get("reasoningText"))
        return response_events(calls, place, text, thinking, stop=stop, response=request)

    def _call(self, given: dict[str, Json], name_key: str, place: Place) -> Event:
        call = call_in(given, place, "toolCallId", name_key)
        self._tools[call.call_id] = call.tool or ""
        call.action = Action.PLAN if call.tool == "sql" else None  # it holds the to-do list
        return call

    def _completion(
        self, data: dict[str, Json], place: Place, time: float | None
    ) -> Iterator[Event]:
        call_id = as_str(data.get("toolCallId"))
        result, shell = _result(data, place, time)
        if data.get("isUserRequested"):  # the person's own command
            yield Event(Kind.NOTE, place, result.text)
            return
        reason = self._feedback.pop(call_id, "") if result.status is Status.DENIED else ""
        result.text = result.text.replace(reason, "")
        if not self._tools.get(call_id, "").startswith(POLLS):
            self._background.forget(shell)
        yield from self._background.answer(shell, result, call_id)
        if reason:
            yield Event(Kind.PROMPT, place, reason, mid_turn=True)


def _stop(data: dict[str, Json], place: Place, aborted: bool) -> Event:
    if not aborted:
        return Event(Kind.ERROR, place, as_text(data.get("message")))
    reason = as_text(data.get("reason")).replace("_", " ")
    return Event(Kind.LIMIT if reason.endswith("limit") else Kind.INTERRUPT, place, reason)


def _user(data: dict[str, Json], place: Place, agent: str | None) -> Event:
    source, text = as_text(data.get("source")), as_text(data.get("content"))
    is_goal = agent is not None and source.startswith("agent-")
    if data.get("isAutopilotContinuation") or not (source in ("", "user") or is_goal):
        return Event(Kind.NOTE, place, text)
    attached = (as_text(dig(each, "type")) or "file" for each in as_list(data.get("attachments")))
    steers = data.get("delivery") == "steering"
    return Event(
        Kind.PROMPT, place, text, attachments=tuple(map(Attachment, attached)), mid_turn=steers
    )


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


def _result(data: dict[str, Json], place: Place, time: float | None) -> tuple[Result, str | None]:
    """The result, and the id of the shell that it is about."""
    text, error = as_text(dig(data, "result", "content")), data.get("error")
    if data.get("success") is False:
        said = as_text(dig(error, "message")) or text
        status = Status.DENIED if dig(error, "code") in REFUSALS else Status.ERROR
        return Result(place, said, status, time=time), None
    binaries = as_list(dig(data, "result", "binaryResultsForLlm"))
    shown = tuple(Attachment(as_text(dig(each, "mimeType")) or "file") for each in binaries)
    result = Result(place, text, Status.OK, time=time, attachments=shown)
    footer = footer_in(text, FOOTER, FOOTER_SIZE)
    if not footer:
        result.edits = edits_in_diff(dig(data, "result", "detailedContent"))
        return result, None
    if ended := EXITED.match(footer[1]):
        return exited(Result(place, text[: footer.start()], time=time), int(ended[2])), ended[1]
    if running := RUNNING.match(footer[1]):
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

    def request(self, counts: Json, agent: str | None, time: float | None) -> Usage:
        self._itemised = True
        self._open.append(self._usage(counts, agent, time))
        return self._open[-1]

    def reply(self, data: dict[str, Json], agent: str | None, time: float | None) -> None:
        """A request with no input count would distort the context's size, so it is held back."""
        if not self._itemised:
            self._needs_totals = True
            counts = {key: data.get(key) for key in ("outputTokens", "model")}
            self._open.append(self._usage(counts, agent, time))

    def compaction(self, counts: Json, agent: str | None, time: float | None) -> Iterator[Usage]:
        usage = replace(self._usage(counts, agent, time), purpose=Purpose.COMPACTION)
        self._uncovered.append(usage)
        if not self._needs_totals:
            yield usage

    def resume(self) -> None:
        """Requests are still open if the last process was killed."""
        self._uncovered += self._open
        self._open, self._itemised = [], False

    def shutdown(self, data: dict[str, Json], time: float | None) -> None:
        metrics = as_dict(data.get("modelMetrics"))
        if not metrics:
            return
        requests = sum(as_int(dig(each, "requests", "count")) or 0 for each in metrics.values())
        if self._is_fork and requests > self._last_requests + len(self._open):
            return  # the totals have the parent's requests in them
        # Some versions start again from zero when a session is resumed, and others count on.
        surplus = requests - len(self._open)
        if self._last_requests and abs(surplus - self._last_requests) < abs(surplus):
            self._last_totals = []
        self._totals += self._last_totals
        self._last_totals = [
            replace(self._usage(dig(each, "usage"), None, time), model=model)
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

    def _usage(self, given: Json, agent: str | None, time: float | None) -> Usage:
        counts = as_dict(given)
        tokens = tokens_named(counts, OLD_COUNTS if "input" in counts else COUNTS)
        model = as_str(counts.get("model")) or self.model
        return Usage(tokens, model, partial=tokens.input is None, agent=agent, time=time)
