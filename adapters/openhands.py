"""OpenHands events, of v0 or of the v1 SDK: a list of them, or evaluation output, a run a line."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from ..core.model import Edit, Event, Item, Json, Kind, NewRun, Result, Status, Usage
from .sessions import ItemOrUnknown, with_unknown_as_gap
from .shared.chat import call_in
from .shared.content import attachments_of, text_of
from .shared.results import Background, edits_in_diff, result_event
from .shared.usage import chat_tokens, request_key, tokens_named
from .shared.values import NO_RECORD, Record, as_arguments, as_dict, as_list, as_text, dig
from .source import Source
from .tools import Arguments

HOLDERS = ("history", "events", "items", "trajectory")

LIMIT = re.compile(r"maximum (?:iteration|budget)|MaxIterations|[Ss]tuck")
NUDGE = "Please continue working on the task"  # what evaluations answer in a person's place
COUNTS = ("prompt_tokens", "completion_tokens", "cache_read_tokens", "cache_write_tokens")
ENDINGS = (Kind.END, Kind.ERROR, Kind.LIMIT, Kind.INTERRUPT)
STILL_RUNNING, INTERRUPTED = -1, 130

# Runs without function calling name no tool, only these actions.
TOOLS = {
    "run": "execute_bash",
    "run_ipython": "execute_ipython_cell",
    "_read_v0": "read_file",
    "write": "write_file",
    "edit": "edit_file",
    "browse": "browse",
    "browse_interactive": "browser",
    "delegate": "delegate",
}
V0_STATES = {
    "finished": Kind.END,
    "awaiting_user_input": Kind.END,
    "stopped": Kind.INTERRUPT,
    "paused": Kind.INTERRUPT,
}
STATUSES = {"error": Status.ERROR, "user_rejected": Status.DENIED}

V0_BOOKKEEPING = ("null", "recall", "change_agent_state", "condense", "condensation_request")

V1_BOOKKEEPING = ("TokenEvent", "LLMCompletionLogEvent", "HookExecutionEvent")
OTHER_KINDS = ("Condensation", "UserRejectObservation")
V1_STATES = {"finished": Kind.END, "paused": Kind.INTERRUPT}
V1_SOURCES = {"user": Kind.PROMPT, "agent": Kind.REPLY}


def recognise(head: Sequence[Record]) -> bool:
    return any(_is_event(record) or _held(record) for record in head)


def read(source: Source) -> Iterator[Item]:
    whole_runs = False
    for record in source.records():
        # An evaluation that fails to start a run still writes its line, with only the error.
        if (events := _held(record)) or (record.has("instance_id") and record.get("error")):
            whole_runs = True
            yield NewRun()
            yield from with_unknown_as_gap(_run(events, record))
    if not whole_runs:
        yield from with_unknown_as_gap(_run(source.records(), NO_RECORD))


def _is_event(event: Record) -> bool:
    bodies = (("action", "args"), ("observation", "extras"))
    is_v0 = any(event.string(kind) is not None and event.has(body) for kind, body in bodies)
    return event.has("source") and (is_v0 or _is_v1(event))


def _held(record: Record) -> list[Record]:
    key = next(filter(record.array, HOLDERS), HOLDERS[0])
    # Early evaluation output pairs each action with its observation.
    pairs = (
        record.holding(event, key, index, side)
        for index, pair in enumerate(record.array(key))
        for side, event in enumerate(as_list(pair))
    )
    return list(filter(_is_event, chain(record.children(key), pairs)))


def _run(events: Iterable[Record], outer: Record) -> Iterator[ItemOrUnknown]:
    session = Session()
    for event in events:
        read_event = _read_v1 if _is_v1(event) else _read_v0
        for item in read_event(event.timed("timestamp"), session):
            session.note(item)
            yield item
    if error := outer.text("error"):
        yield from session.fail(error, outer.child("error"))
    yield from total(outer.child("metrics")) or session.totals


class Session:
    def __init__(self) -> None:
        self.totals: list[Usage] = []
        self._ending: Kind | None = Kind.END  # None in the middle of a turn
        self._background = Background()
        self._job: str | None = None  # the call whose command still holds the terminal
        self._polls: set[str | None] = set()

    def note(self, item: ItemOrUnknown) -> None:
        if not isinstance(item, Event) or item.kind is Kind.NOTE:
            return
        self._ending = item.kind if item.kind in ENDINGS else None
        asked = item.arguments or {}
        if asked.get("command") == "" or asked.get("is_input") in (True, "true"):
            self._polls.add(item.call_id)

    def end(self, kind: Kind, record: Record) -> Iterator[Event]:
        """The state changes also before the first turn and after the last."""
        if self._ending is None:
            yield record.event(kind)

    def fail(self, reason: str, record: Record) -> Iterator[Event]:
        if self._ending not in (Kind.ERROR, Kind.LIMIT):
            yield record.event(Kind.LIMIT if LIMIT.search(reason) else Kind.ERROR, reason)

    def command_ended(self, result: Result, metadata: Json, call_id: str | None) -> list[Event]:
        """A command that falls silent is left running, and later calls poll it or type to it."""
        said, polled = as_text(dig(metadata, "suffix")), call_id in self._polls
        if result.exit_code == STILL_RUNNING:
            result.exit_code = None
            if "NOT executed" in said or result.status is Status.ERROR:
                result.status, result.text = Status.ERROR, (said or result.text).strip()
            else:
                result.status = Status.TIMEOUT if "timed out after" in said else Status.RUNNING
        elif result.exit_code:
            stopped = polled and result.exit_code == INTERRUPTED
            result.status = Status.CANCELLED if stopped else Status.ERROR
        if result.status is Status.RUNNING and not polled:
            self._job = call_id
        job = self._job if polled or result.status is Status.RUNNING else None
        return self._background.answer(job, result, call_id)


def total(metrics: Record) -> list[Usage]:
    """The sum that OpenHands keeps for a model. Its cost is 0 where it has no price."""
    used = metrics.child("accumulated_token_usage")
    tokens, cost = tokens_named(used.value, COUNTS), metrics.number("accumulated_cost") or None
    model = next(iter(metrics.children("token_usages")), used).string("model")
    return [Usage(tokens, model, cost, total=True)] if tokens.input or tokens.output else []


def _read_v0(event: Record, session: Session) -> Iterator[ItemOrUnknown]:
    seen, state = event.text("observation"), event.text("extras", "agent_state")
    answers_the_agent = seen in STATUSES or (seen in TOOLS and event.get("source") == "agent")
    if event.has("action"):
        yield from _action(event)
    elif seen == "agent_state_changed":
        if state == "error":
            yield from session.fail(event.text("extras", "reason"), event)
        elif state in V0_STATES:
            yield from session.end(V0_STATES[state], event)
    elif answers_the_agent or event.get("tool_call_metadata"):
        yield from _v0_observation(event, session)
    elif seen not in (*TOOLS, *V0_BOOKKEEPING):
        yield event.at()


def _action(event: Record) -> Iterator[ItemOrUnknown]:
    action, text = event.text("action"), event.text("args", "content")
    from_agent = event.get("source") == "agent"
    if event.get("tool_call_metadata") or (from_agent and action in TOOLS):
        yield from _v0_call(event)
    elif action == "message" and not from_agent:
        yield event.event(Kind.NOTE if text.startswith(NUDGE) else Kind.PROMPT, text)
    elif action in ("message", "finish"):
        closing = as_text(event.get("args", "final_thought") or event.get("message"))
        yield event.event(Kind.REPLY, text or closing)
    elif action == "system":
        yield event.event(Kind.NOTE, text)
    elif action == "condensation":
        yield event.event(Kind.COMPACTION, event.text("args", "summary"))
    elif action not in (*TOOLS, *V0_BOOKKEEPING):
        yield event.at()


def _v0_call(event: Record) -> Iterator[Item]:
    metadata, given = event.child("tool_call_metadata"), dict(event.child("args").value)
    response = metadata.child("model_response")
    if response.get("usage"):
        # A plain reply carries no usage, so these are never all of it.
        tokens, model = chat_tokens(response.get("usage")), response.string("model")
        key = request_key(response.get("id"), tokens)
        yield Usage(tokens, model, partial=True, key=key, time=event.time)
    call_id = event.text("id")  # some providers give every tool call the same id
    tool = metadata.string("function_name") or TOOLS.get(event.text("action"), "")
    said, arguments = as_text(given.pop("thought", None)), _as_asked(metadata) or given
    yield event.event(Kind.CALL, said, call_id=call_id, tool=tool, arguments=arguments)
    if event.get("action") == "finish":  # nothing answers it
        yield from (result_event(event.result(), call_id), event.event(Kind.END))


def _as_asked(metadata: Record) -> Arguments | None:
    """The arguments as the model wrote them. An action's own vary with the version."""
    choices = metadata.children("model_response", "choices")
    calls = (call for choice in choices for call in choice.children("message", "tool_calls"))
    asked = [call for call in calls if call.get("id") == metadata.get("tool_call_id")]
    return as_arguments(asked[0].get("function", "arguments")) if len(asked) == 1 else None


def _v0_observation(event: Record, session: Session) -> list[Event]:
    extras, call_id = event.child("extras"), event.text("cause") or None
    text = as_text(extras.get("formatted_output_and_error") or event.get("content"))
    seen, metadata = event.text("observation"), extras.get("metadata")
    if seen == "run":
        code = extras.holding(metadata or extras.value).integer("exit_code")
        result = event.result(text, Status.OK, exit_code=code)
        return session.command_ended(result, metadata, call_id)
    failed = text.startswith("ERROR:") or extras.get("error") is True
    status = STATUSES.get(seen, Status.ERROR if failed else Status.OK)
    # A cell's exception shows only in its output.
    result = event.result(text, None if seen == "run_ipython" else status)
    result.edits = edits_in_diff(extras.get("diff"))
    return [result_event(result, call_id)]


def _is_v1(event: Record) -> bool:
    return event.text("kind").endswith("Event") or event.get("kind") in OTHER_KINDS


def _read_v1(event: Record, session: Session) -> Iterator[ItemOrUnknown]:
    match event.get("kind"):
        case "SystemPromptEvent":
            yield event.event(Kind.NOTE, text_of([event.get("system_prompt")]))
        case "MessageEvent":
            yield _v1_message(event)
        case "ActionEvent":
            yield _v1_action(event)
        case "ObservationEvent":
            yield from _v1_observation(event, session)
        case "AgentErrorEvent" | "UserRejectObservation":
            said = as_text(event.get("error") or event.get("rejection_reason"))
            status = Status.ERROR if event.has("error") else Status.DENIED
            yield result_event(event.result(said, status), event.string("tool_call_id"))
        case "Condensation":
            yield event.event(Kind.COMPACTION, event.text("summary"))
        case "ConversationErrorEvent":
            yield from session.fail(f"{event.text('code')}: {event.text('detail')}", event)
        case "PauseEvent":
            yield from session.end(Kind.INTERRUPT, event)
        case "ConversationStateUpdateEvent":
            yield from _state(event, session)
        case kind if kind not in V1_BOOKKEEPING:
            yield event.at()


def _v1_message(event: Record) -> Event:
    content, thinking = (event.get("llm_message", key) for key in ("content", "reasoning_content"))
    text, kind = text_of(content), V1_SOURCES.get(event.text("source"), Kind.NOTE)
    kind = Kind.NOTE if kind is Kind.PROMPT and text.startswith(NUDGE) else kind
    return event.event(kind, text, thinking=as_text(thinking), attachments=attachments_of(content))


def _v1_action(event: Record) -> Event:
    call = call_in(event, "tool_call_id", "tool_name")
    call.text = text_of(event.get("thought")).rpartition("</think>")[2].strip()
    # There is no action if the model's arguments were invalid.
    parsed = {key: value for key, value in as_dict(event.get("action")).items() if key != "kind"}
    call.arguments = parsed or as_arguments(event.get("tool_call", "arguments"))
    return replace(call, thinking=event.text("reasoning_content"))


def _v1_observation(event: Record, session: Session) -> list[Event]:
    seen, call_id = event.child("observation"), event.string("tool_call_id")
    content = seen.get("content") or seen.get("output") or seen.get("error")
    status = Status.ERROR if seen.get("is_error") or seen.get("error") else Status.OK
    result = event.result(text_of(content or None), status, attachments=attachments_of(content))
    if new := seen.string("new_content"):  # the whole file
        result.edits = (Edit("", seen.text("old_content"), new),)
    if seen.has("exit_code"):
        result.exit_code = seen.integer("exit_code")
        return session.command_ended(result, seen.get("metadata"), call_id)
    return [result_event(result, call_id)]


def _state(event: Record, session: Session) -> Iterator[Event]:
    key, value = event.get("key"), event.get("value")
    if key == "stats":
        by_use = as_dict(dig(value, "usage_to_metrics")).values()
        session.totals = [usage for metrics in by_use for usage in total(event.holding(metrics))]
    elif key == "execution_status" and value == "stuck":
        yield from session.fail("execution_status: stuck", event)
    elif key == "execution_status" and (kind := V1_STATES.get(as_text(value))):
        yield from session.end(kind, event)
