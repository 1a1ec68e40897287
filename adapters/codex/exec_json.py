"""`codex exec --json`: the items of a turn as they start and complete."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ...core.model import (
    About,
    Event,
    Gap,
    Item,
    Kind,
    NewRun,
    Private,
    Result,
    Status,
    Stop,
    Usage,
)
from ...core.shell import words_of
from ..sessions import ItemOrUnknown, with_unknown_as_gap
from ..shared.content import text_of
from ..shared.results import edits_in_diff, result_event
from ..shared.values import Record, as_arguments, as_dict, as_text, dig
from ..source import Source
from ..tools import SHELL_FLAGS, Arguments
from .results import AGENT_STATES, TIMED_OUT, tokens_of

MARKS = ("thread.started", "turn.started", "item.started", "item.completed", "turn.failed")
CALLS = ("command_execution", "file_change", "mcp_tool_call", "collab_tool_call")
STATUSES = {"completed": Status.OK, "failed": Status.ERROR, "declined": Status.DENIED}
EVENTS_ONLY = Gap(
    "events_only",
    "`codex exec --json` has no prompt, times, model name, usage by request or text of edits.",
    "Import the thread's rollout file from ~/.codex/sessions.",
)


def recognise(head: Sequence[Record]) -> bool:
    return any(record.get("type") in MARKS for record in head)


def read(source: Source) -> Iterator[Item]:
    return with_unknown_as_gap(_threads(source))


def _threads(source: Source) -> Iterator[ItemOrUnknown]:
    thread, thread_id = _Thread(), None
    for record in source.records():
        if record.get("type") == "thread.started":
            started = record.text("thread_id")
            if thread_id not in (None, started):
                yield from (EVENTS_ONLY, NewRun())
            thread, thread_id = _Thread(), started
            yield from (Private(started), About(started or None, harness="codex"))
        for item in thread.read(record):
            thread.last = item.kind if isinstance(item, Event) else thread.last
            yield item
    yield EVENTS_ONLY


class _Thread:
    def __init__(self) -> None:
        self._open: set[str] = set()
        self._spawners: dict[str, str] = {}  # the call that started each subagent still at work
        self._response = ""  # reasoning and words join the call that follows them
        self.last: Kind | None = None  # of the latest event
        self._spoke = False  # that response has its words
        self._delegated = False

    def read(self, record: Record) -> Iterator[ItemOrUnknown]:
        match record.get("type"):
            case "item.started" | "item.completed" as phase:
                item, done = record.holding(record.get("item")), phase == "item.completed"
                yield from self._follow_response(item, done)
                yield from self._item(item, done)
            case "turn.completed":
                # A resumed thread counts on, so its highest count is its bill, but for subagents.
                tokens = tokens_of(record.get("usage"))
                yield Usage(tokens, partial=self._delegated, total=True, key="thread")
                # Only now is it known that the latest words were the answer.
                if self.last is Kind.REPLY:
                    yield record.event(Kind.REPLY, response=self._response, stop=Stop.DONE)
                yield record.event(Kind.END)
                self._response = ""
            case "error" | "turn.failed":
                text = as_text(record.get("message") or record.get("error", "message"))
                if text.startswith("Reconnecting") or "; retrying " in text:
                    yield record.event(Kind.RETRY, text)
                elif self.last is not Kind.ERROR:  # it is told twice
                    yield record.event(Kind.ERROR, text)
            case kind if kind not in ("thread.started", "turn.started", "item.updated"):
                yield record.at()

    def _follow_response(self, item: Record, done: bool) -> Iterator[Event]:
        """Words that no call follows are a reply of their own, as when a hook sends it back."""
        if self._response and self._spoke and item.get("type") in ("reasoning", "agent_message"):
            yield item.event(Kind.REPLY, response=self._response)
            self._response = ""
        if not self._response:
            self._response, self._spoke = repr(item.at()), False
        self._spoke |= done and item.get("type") == "agent_message"

    def _item(self, item: Record, done: bool) -> Iterator[ItemOrUnknown]:
        kind, text = item.get("type"), item.text("text")
        if kind in CALLS:
            yield from self._call(item, done)
        elif done and kind == "reasoning":
            yield item.event(Kind.REPLY, thinking=text, response=self._response, stop=Stop.CALLS)
        elif done and kind in ("agent_message", "plan"):
            yield item.event(Kind.REPLY, text, response=self._response, stop=Stop.CALLS)
        elif done and kind == "error":  # one that the turn survives
            yield item.event(Kind.NOTE, item.text("message"))
        elif done and kind == "web_search":  # the provider runs it, and no result is recorded
            yield item.event(Kind.NOTE, f"web_search: {item.text('query')}")
            self._response = ""
        elif done and kind != "todo_list":
            yield item.at()

    def _call(self, item: Record, done: bool) -> Iterator[Event]:
        if (key := item.text("id")) not in self._open:
            self._open.add(key)
            tool, arguments = _asked(item)
            call = item.event(Kind.CALL, call_id=key, tool=tool, arguments=arguments)
            yield replace(call, response=self._response)
        if done:
            self._open.remove(key)
            yield from self._results(item, key)
        self._response = ""

    def _results(self, item: Record, key: str) -> list[Event]:
        """A later call shows how a subagent ended, which is the spawning call's outcome."""
        result, late = _result(item), []
        for agent, state in as_dict(item.get("agents_states")).items():
            status = AGENT_STATES.get(as_text(dig(state, "status")))
            if item.get("tool") == "spawn_agent" and result.status is Status.OK:
                result.status, self._spawners[agent] = Status.RUNNING, key
                self._delegated = True
            elif status and agent in self._spawners:
                outcome = item.result(as_text(dig(state, "message")), status)
                late.append(result_event(outcome, self._spawners.pop(agent)))
                result.status = Status.OK
        return [result_event(result, key), *late]


def _asked(item: Record) -> tuple[str, Arguments]:
    match item.get("type"):
        case "command_execution":
            # Codex prints the shell that it starts, `bash -lc '...'`, and not only the command.
            words = words_of(command := item.text("command")) or []
            through_shell = len(words) == 3 and words[1] in SHELL_FLAGS
            return "shell", {"command": words if through_shell else command}
        case "file_change":
            changes = item.array("changes")
            paths = [dig(each, "path") for each in changes]
            # Without their text, no two edits are known to be the same, so each has its id.
            return "file_change", {"paths": paths, "changes": changes, "id": item.get("id")}
        case "mcp_tool_call":
            name = f"mcp__{item.text('server')}__{item.text('tool')}"
            return name, as_arguments(item.get("arguments"))
    return item.text("tool"), {"prompt": item.get("prompt")}


def _result(item: Record) -> Result:
    code, answer = item.integer("exit_code"), text_of(item.get("result", "content"))
    status = Status.TIMEOUT if code == TIMED_OUT else STATUSES.get(item.text("status"))
    said = item.get("aggregated_output") or item.get("error", "message") or answer
    text, changes = as_text(said or item.get("agents_states") or None), item.children("changes")
    edits = (edit for c in changes for edit in edits_in_diff(c.get("diff"), c.text("path")))
    return item.result(text, status, exit_code=code, edits=tuple(edits))
