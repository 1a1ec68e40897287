"""Codex CLI's rollout files, with those of their subagents.

A rollout holds what the model saw, among events that repeat it for the screen.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from ...core.model import About, Event, Gap, Item, Kind, Private, Stop
from ..sessions import DEEPEST, LEFT_OUT, ItemOrUnknown, fork_copy, with_unknown_as_gap
from ..shared.chat import typed_and_added
from ..shared.content import attachments_of, of_subagent, text_of
from ..shared.usage import tier_of
from ..shared.values import Record, as_arguments, as_dict, as_str, as_text, decoded
from ..source import Source
from .finding import (
    TURN_STARTS,
    copied_records,
    earlier_rollouts,
    first_thread,
    header_of,
    rollouts_in,
    thread_of,
    tree_of,
    turn_started,
)
from .finding import find_sessions as find_sessions
from .finding import places as places
from .results import Outcomes, Requests, usage_first

NOT_ASKED = Gap(
    "subagents",
    "Codex keeps each subagent's steps and usage in a rollout of its own, which was not read.",
    "Import the rollout again with --subagents.",
)
NOT_FOUND = Gap(
    "subagents",
    "A subagent's steps and usage are unknown: its rollout was not found.",
    "Copy its rollout into this one's folder, and import again.",
)
TURN_ENDS = ("task_complete", "turn_complete")

ENVELOPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
BOOKKEEPING = (
    *("world_state", "inter_agent_communication", "inter_agent_communication_metadata"),
    *("ghost_snapshot", "image_generation_call", "compaction", "context_compaction"),
)
CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
OUTPUTS = ("function_call_output", "custom_tool_call_output", "tool_search_output")
SIDE_EVENTS = ("exec_command_end", "patch_apply_end", "mcp_tool_call_end", "item_completed")
PHASES = {"commentary": Stop.CALLS, "final_answer": Stop.DONE}
ERROR_KINDS = {"error": Kind.ERROR, "stream_error": Kind.RETRY}
ABORTS = {"replaced": Kind.NOTE, "review_ended": Kind.NOTE, "budget_limited": Kind.LIMIT}
INJECTED = re.compile(r"# AGENTS\.md instructions|<(?!image)[a-z]+[_ ][a-z_ ]+[ >]|<skill>")
AGENT_NOTICE = "<subagent_notification>"
NO_ANSWER = Gap(
    "provider_errors",
    "A turn ended with no answer. Some versions of Codex leave out the error that ended it.",
    "Look at what Codex printed, or in ~/.codex/log.",
)
HISTORY_ELSEWHERE = Gap(
    "forked",
    "This session goes on from another rollout, which holds the earlier steps and their usage.",
    "Import that rollout to see them.",
)


class SubagentRollouts:
    """A thread and those that descend from it. Each rollout is handed out once."""

    def __init__(self, source: Source) -> None:
        self.missing = NOT_FOUND if source.subagents else NOT_ASKED
        self.turns: set[str] = set()  # of all the threads read so far
        self._source = source
        self._tree = tree_of(source.path) if source.subagents and source.path else ()
        self._listed = {thread_of(path): path for path in source.subagent_files}
        self._taken: set[str] = set()

    @cached_property
    def _by_name(self) -> dict[str, Path]:
        return rollouts_in(self._tree)

    def take(self, thread: str) -> Source | None:
        if thread in self._taken:
            return None
        self._taken.add(thread)
        if listed := self._listed.get(thread):
            return self._source.part(listed, [listed.parent.resolve()])
        path = self._by_name.get(thread)
        return self._source.part(path, self._tree) if path else None

    def unread(self) -> Iterator[str]:
        """Subagents that a search found and no call names, such as a review."""
        return (thread for thread in self._listed if thread not in self._taken)


def spawned(event: Record) -> tuple[str | None, str] | None:
    """The call that started a subagent, and that one's thread, if this event names them."""
    thread = event.string("agent_thread_id") if event.get("kind") == "started" else None
    return (as_str(event.get("event_id") or event.get("id")), thread) if thread else None


def recognise(head: Sequence[Record]) -> bool:
    return any(map(_is_ours, head))


def read(source: Source) -> Iterator[Item]:
    rollouts = SubagentRollouts(source)
    if source.path and source.subagents:
        source.earlier_files = earlier_rollouts(source.path)
    yield from _thread(source, rollouts, depth=0)
    for thread in rollouts.unread():
        yield from _subagent(thread, None, rollouts, depth=1)


def _thread(source: Source, rollouts: SubagentRollouts, depth: int) -> Iterator[Item]:
    header = header_of(source.records())
    copied = copied_records(source, header, rollouts.turns if depth else None)
    yield About(header.session, header.folder, version=header.version, family=first_thread(source))
    yield About(branch=header.branch)
    if not depth and copied <= 1 and header.points_back:  # the first record is the header
        yield HISTORY_ELSEWHERE
    # Injected context has the user's role too. Where a file has these events, they are the person.
    announced = any(each.get("payload", "type") == "user_message" for each in source.records())
    rollout = _Rollout(announced)
    items = rollout.read(source.records(), rollouts.turns, copied, bool(depth or source.own_turns))
    for item in usage_first(with_unknown_as_gap(items)):
        if not (depth and item is LEFT_OUT):  # a subagent's copy is in this run already
            yield item
        if isinstance(item, Event) and item.result and item.call_id in rollout.outcomes.threads:
            thread = rollout.outcomes.threads.pop(item.call_id)
            yield from _subagent(thread, item.call_id, rollouts, depth + 1)


def _subagent(
    thread: str | None, call_id: str | None, rollouts: SubagentRollouts, depth: int
) -> Iterator[Item]:
    if thread and depth <= DEEPEST and (child := rollouts.take(thread)):
        yield Private(thread)
        yield from of_subagent(_thread(child, rollouts, depth), thread, call_id)
    else:
        yield rollouts.missing


def _is_ours(record: Record) -> bool:
    if isinstance(record.get("payload"), dict):
        return record.get("type") in ENVELOPES
    # Until September 2025 there was no envelope.
    return record.get("record_type") == "state" or record.has("id", "timestamp", "instructions")


def _ids(meta: Record) -> Iterator[Private]:
    return map(Private, filter(None, map(meta.string, ("id", "forked_from_id"))))


class _Rollout:
    def __init__(self, announced: bool) -> None:
        self.outcomes = Outcomes()
        self._announced = announced
        self._folder: str | None = None  # of the turn
        self._requests = Requests()
        self._responses = 0  # goes up whenever anyone but the model speaks
        self._in_turn = False  # between Codex's own marks for a turn's start and end
        self._working = False  # the model has responded within those marks
        self._answer: str | None = None  # of the open turn; None if no turn awaits one

    def read(
        self, records: Iterable[Record], turns: set[str], copied: int, own_turns: bool
    ) -> Iterator[ItemOrUnknown]:
        of_copy = _Rollout(self._announced) if own_turns else self
        for index, record in enumerate(records):
            if turn := turn_started(record):
                turns.add(turn)
            if index >= copied or record.get("type") in ("session_meta", "turn_context"):
                yield from self._record(record)
            else:  # the parent's history, whose token count goes on in this file
                yield from fork_copy(of_copy._record(record), own_turns, billed=False)
                self._requests.advance(record.get("payload", "info"))

    def _record(self, record: Record) -> Iterator[ItemOrUnknown]:
        for item in self._items(record.timed("timestamp")):
            if isinstance(item, Event):
                if item.kind in (Kind.REPLY, Kind.CALL):
                    item.response = str(self._responses)
                else:
                    self._responses += 1
                self._follow_turn(item)
            yield item

    def _follow_turn(self, event: Event) -> None:
        self._working |= self._in_turn and event.kind in (Kind.REPLY, Kind.CALL)
        if event.kind is Kind.PROMPT:
            self._answer, event.mid_turn = "", self._working
        elif event.kind is Kind.REPLY and event.stop is not Stop.CALLS:
            self._answer = event.text
        elif event.kind in (Kind.ERROR, Kind.INTERRUPT, Kind.LIMIT, Kind.END):
            self._answer = None

    def _items(self, record: Record) -> Iterator[ItemOrUnknown]:
        payload = record.child("payload")
        match record.get("type") if payload.value else None:
            case "response_item":
                yield from self._response_item(payload)
            case "event_msg":
                yield from self._event(payload)
            case "session_meta":
                yield from _ids(payload)
            case "turn_context":
                self._folder = payload.string("cwd")
                self._requests.model = payload.string("model") or self._requests.model
                if payload.has("service_tier"):
                    self._requests.tier = tier_of(payload.get("service_tier"))
            case "token_usage_record":
                self._requests.uncounted = payload
            case "compacted":  # its replacement_history repeats earlier items
                yield from self._requests.compacted(payload)
                yield payload.event(Kind.COMPACTION, payload.text("message"))
            case None if record.has("instructions"):
                yield from _ids(record)
            case None if not record.has("record_type"):
                yield from self._response_item(record)
            case kind if kind not in (None, *BOOKKEEPING):
                yield record.at()

    def _response_item(self, item: Record) -> Iterator[ItemOrUnknown]:
        kind = item.get("type")
        if kind in CALLS:
            yield self._call(item)
        elif kind in OUTPUTS:
            yield from self.outcomes.answered(item)
        elif kind == "message":
            yield from self._message(item)
        elif kind == "reasoning":
            if thinking := text_of(item.get("content") or item.get("summary")):
                yield item.event(Kind.REPLY, thinking=thinking, stop=Stop.CALLS)
        elif kind == "agent_message":
            yield from self.outcomes.agent_wrote(item)
        elif kind == "web_search_call":  # the provider's own, with neither id nor result
            self._requests.web_searches += item.get("action", "type") == "search"
            yield item.event(Kind.NOTE, f"Web search: {item.text('action')}")
        elif kind not in BOOKKEEPING:
            yield item.at()

    def _call(self, item: Record) -> Event:
        call_id = item.string("call_id") or item.string("id")
        given = as_arguments(item.get("arguments") or item.get("input") or item.get("action"))
        tool = item.string("name") or item.text("type").removesuffix("_call")
        call = item.event(
            Kind.CALL, call_id=call_id, tool=tool, arguments=given, folder=self._folder
        )
        self.outcomes.called(call)
        return call

    def _message(self, item: Record) -> Iterator[Event]:
        role, text = item.get("role"), text_of(item.get("content"))
        if role == "assistant":
            yield item.event(Kind.REPLY, text, stop=PHASES.get(item.text("phase")))
        elif text.startswith(AGENT_NOTICE):
            notice = as_dict(decoded(text.removeprefix(AGENT_NOTICE).rpartition("</")[0]))
            agent = as_text(notice.get("agent_id") or notice.get("agent_path"))
            yield from self.outcomes.agent_ended(agent, notice.get("status"), item)
        elif role != "user" or INJECTED.match(typed_and_added(text)[0] or text):
            yield item.event(Kind.NOTE, text)
        elif not self._announced:
            yield item.event(Kind.PROMPT, text, attachments=attachments_of(item.get("content")))

    def _event(self, event: Record) -> Iterator[Item]:
        kind, message = event.text("type"), event.text("message")
        subject = event.child("item") if as_dict(event.get("item")) else event
        if kind in (*TURN_STARTS, *TURN_ENDS, "turn_aborted"):
            self._in_turn, self._working = kind in TURN_STARTS, False
        if kind == "token_count":
            yield from self._requests.counted(event)
        elif kind == "thread_settings_applied":
            self._requests.tier = tier_of(event.get("thread_settings", "service_tier"))
        elif kind == "user_message":
            images = [{"type": "image", "image_url": url} for url in event.array("images")]
            said = Kind.NOTE if event.get("kind") not in (None, "plain") else Kind.PROMPT
            yield event.event(said, message, attachments=attachments_of(images))
        elif kind == "thread_name_updated":
            yield About(title=event.string("thread_name"))
        elif child := spawned(subject):
            self.outcomes.threads.update([child])
        elif kind in SIDE_EVENTS:
            self.outcomes.ended(subject)
        elif kind in ERROR_KINDS:
            yield event.event(ERROR_KINDS[kind], message)
        elif kind == "turn_aborted":
            reason = event.text("reason")
            yield event.event(ABORTS.get(reason, Kind.INTERRUPT), f"Turn aborted: {reason}")
        elif kind in TURN_ENDS and self._answer is not None:
            yield from self._turn_ended(event)

    def _turn_ended(self, event: Record) -> list[Item]:
        if error := event.string("error", "message"):
            return [event.event(Kind.ERROR, error)]
        end = event.event(Kind.END, event.string("last_agent_message") or self._answer or "")
        return [end] if end.text else [end, NO_ANSWER]
