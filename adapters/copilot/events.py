"""A session of GitHub Copilot CLI: an event a line, with those of its subagents in between."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...core.model import (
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
    Status,
    Stop,
)
from ..records import Record
from ..shared.background import Background
from ..shared.content import listed
from ..shared.unknown import ItemOrUnknown, with_unknown_as_gap
from ..shared.values import as_arguments, as_dict, as_int, as_list, as_str, as_text, as_time, dig
from ..source import Source
from .finding import WORKSPACE
from .finding import find_sessions as find_sessions
from .finding import places as places
from .results import ended, result_of
from .usage import Bill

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


def recognise(head: Sequence[Record]) -> bool:
    return any(each.value.get("type") in MARKS and "data" in each.value for each in head)


def read(source: Source) -> Iterator[Item]:
    session = Session()
    yield from with_unknown_as_gap(item for each in source.records() for item in session.read(each))
    yield from session.bill.totals()
    if session.bill.lacks_input:
        yield NO_INPUT
    if workspace := source.part(Path(WORKSPACE), name="workspace"):
        with workspace.text() as stream:
            title = TITLE.search(stream.read(TITLE_WITHIN))
        yield About(title=title and title[2])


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
                self.bill.reply(data, agent)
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
                result = ended(place, text, dig(data, "kind", "exitCode"), time)
                shell = None if result.exit_code is None else dig(data, "kind", "shellId")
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
        events = [self._call(call, "name", at) for call, at in requests]
        chunks_left = (
            (as_int(data.get("chunkCount")) or 1) - (as_int(data.get("chunkIndex")) or 0) - 1
        )
        stop = Stop.CALLS if chunks_left or data.get("phase") == "commentary" else Stop.DONE
        events = events or [Event(Kind.REPLY, place, stop=stop)]
        events[0].text = as_text(data.get("content"))
        events[0].thinking = as_text(data.get("reasoningText"))
        for event in events:
            event.response = request
        return events

    def _call(self, call: dict[str, Json], name_key: str, place: Place) -> Event:
        call_id, tool = as_str(call.get("toolCallId")), as_text(call.get(name_key))
        self._tools[call_id] = tool
        return Event(
            Kind.CALL,
            place,
            call_id=call_id,
            tool=tool,
            arguments=as_arguments(call.get("arguments")),
            action=Action.PLAN if tool == "sql" else None,  # its database holds the to-do list
        )

    def _completion(
        self, data: dict[str, Json], place: Place, time: float | None
    ) -> Iterator[Event]:
        call_id = as_str(data.get("toolCallId"))
        result, shell = result_of(data, place, time)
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
