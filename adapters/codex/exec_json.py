"""`codex exec --json`: the items of a turn as they start and complete."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ...core.model import (
    About,
    Event,
    Gap,
    Item,
    Json,
    Kind,
    NewRun,
    Place,
    Private,
    Result,
    Status,
    Stop,
    Usage,
)
from ...core.shell import words_of
from ..records import Record
from ..sessions import ItemOrUnknown, with_unknown_as_gap
from ..shared.content import text_of
from ..shared.results import edits_in_diff, result_event
from ..shared.values import as_arguments, as_dict, as_int, as_list, as_text, dig
from ..source import Source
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
    return any(record.value.get("type") in MARKS for record in head)


def read(source: Source) -> Iterator[Item]:
    return with_unknown_as_gap(_threads(source))


def _threads(source: Source) -> Iterator[ItemOrUnknown]:
    thread, thread_id = _Thread(), None
    for record in source.records():
        if record.value.get("type") == "thread.started":
            started = as_text(record.value.get("thread_id"))
            if thread_id not in (None, started):
                yield from (EVENTS_ONLY, NewRun())
            thread, thread_id = _Thread(), started
            yield from (Private(started), About(started or None, harness="codex"))
        yield from thread.read(record)
    yield EVENTS_ONLY


class _Thread:
    def __init__(self) -> None:
        self._open: set[str] = set()
        self._spawners: dict[str, str] = {}  # the call that started each subagent still at work
        self._response = ""  # reasoning and words join the call that follows them
        self._last: Event | None = None
        self._spoke = False  # that response has its words
        self._delegated = False

    def read(self, record: Record) -> Iterator[ItemOrUnknown]:
        for item in self._read(record):
            self._last = item if isinstance(item, Event) else self._last
            yield item

    def _read(self, record: Record) -> Iterator[ItemOrUnknown]:
        value, place = record.value, record.at()
        match value.get("type"):
            case "item.started" | "item.completed":
                item, done = as_dict(value.get("item")), value["type"] == "item.completed"
                yield from self._follow_response(item.get("type"), done, place)
                yield from self._item(item, done, place)
            case "turn.completed":
                # A resumed thread counts on, so its highest count is its bill, but for subagents.
                tokens = tokens_of(value.get("usage"))
                yield Usage(tokens, partial=self._delegated, total=True, key="thread")
                # Only now is it known that the latest words were the answer.
                if self._last and self._last.kind is Kind.REPLY:
                    yield Event(Kind.REPLY, place, response=self._response, stop=Stop.DONE)
                yield Event(Kind.END, place)
                self._response = ""
            case "error" | "turn.failed":
                text = as_text(value.get("message") or dig(value, "error", "message"))
                if text.startswith("Reconnecting") or "; retrying " in text:
                    yield Event(Kind.RETRY, place, text)
                elif not (self._last and self._last.kind is Kind.ERROR):  # it is told twice
                    yield Event(Kind.ERROR, place, text)
            case kind if kind not in ("thread.started", "turn.started", "item.updated"):
                yield place

    def _follow_response(self, kind: Json, done: bool, place: Place) -> Iterator[Event]:
        """Words that no call follows are a reply of their own, as when a hook sends it back."""
        if self._response and self._spoke and kind in ("reasoning", "agent_message"):
            yield Event(Kind.REPLY, place, response=self._response)
            self._response = ""
        if not self._response:
            self._response, self._spoke = repr(place), False
        self._spoke |= done and kind == "agent_message"

    def _item(self, item: dict[str, Json], done: bool, place: Place) -> Iterator[ItemOrUnknown]:
        kind, text = item.get("type"), as_text(item.get("text"))
        if kind in CALLS:
            yield from self._call(item, done, place)
        elif done and kind == "reasoning":
            yield Event(Kind.REPLY, place, thinking=text, response=self._response, stop=Stop.CALLS)
        elif done and kind in ("agent_message", "plan"):
            yield Event(Kind.REPLY, place, text, response=self._response, stop=Stop.CALLS)
        elif done and kind == "error":  # one that the turn survives
            yield Event(Kind.NOTE, place, as_text(item.get("message")))
        elif done and kind == "web_search":  # the provider runs it, and no result is recorded
            yield Event(Kind.NOTE, place, f"web_search: {as_text(item.get('query'))}")
            self._response = ""
        elif done and kind != "todo_list":
            yield place

    def _call(self, item: dict[str, Json], done: bool, place: Place) -> Iterator[Event]:
        key = as_text(item.get("id"))
        if key not in self._open:
            self._open.add(key)
            tool, arguments = _asked(item)
            call = Event(Kind.CALL, place, call_id=key, tool=tool, arguments=arguments)
            yield replace(call, response=self._response)
        if done:
            self._open.remove(key)
            yield from self._results(item, key, place)
        self._response = ""

    def _results(self, item: dict[str, Json], key: str, place: Place) -> Iterator[Event]:
        """A later call shows how a subagent ended, which is the spawning call's outcome."""
        result, late = _result(item, place), []
        for agent, state in as_dict(item.get("agents_states")).items():
            if item.get("tool") == "spawn_agent" and result.status is Status.OK:
                result.status, self._spawners[agent] = Status.RUNNING, key
                self._delegated = True
            elif agent in self._spawners and (
                status := AGENT_STATES.get(as_text(dig(state, "status")))
            ):
                outcome = Result(place, as_text(dig(state, "message")), status)
                late.append(result_event(outcome, self._spawners.pop(agent)))
                result.status = Status.OK
        yield from (result_event(result, key), *late)


def _asked(item: dict[str, Json]) -> tuple[str, dict[str, Json]]:
    match item["type"]:
        case "command_execution":
            return "shell", {"command": _words(as_text(item.get("command")))}
        case "file_change":
            changes = as_list(item.get("changes"))
            return "file_change", {
                "paths": [dig(each, "path") for each in changes],
                "changes": changes,
                "id": item.get("id"),  # without their text, no two edits are known to be the same
            }
        case "mcp_tool_call":
            name = f"mcp__{as_text(item.get('server'))}__{as_text(item.get('tool'))}"
            return name, as_arguments(item.get("arguments"))
    return as_text(item.get("tool")), {"prompt": item.get("prompt")}


def _words(command: str) -> list[str] | str:
    """Codex prints the shell that it starts, `bash -lc '...'`, and not only the command."""
    words = words_of(command) or []
    return words if len(words) == 3 and words[1] in ("-lc", "-c", "-Command") else command


def _result(item: dict[str, Json], place: Place) -> Result:
    code = as_int(item.get("exit_code"))
    status = Status.TIMEOUT if code == TIMED_OUT else STATUSES.get(as_text(item.get("status")))
    text = (
        item.get("aggregated_output")
        or dig(item, "error", "message")
        or text_of(dig(item, "result", "content"))
        or item.get("agents_states")
    )
    diffs = (
        (dig(each, "diff"), as_text(dig(each, "path"))) for each in as_list(item.get("changes"))
    )
    edits = tuple(edit for diff, path in diffs for edit in edits_in_diff(diff, path))
    return Result(place, as_text(text or None), status, code, edits=edits)
