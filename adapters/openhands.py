"""OpenHands events, of v0 or of the v1 SDK: a list of them, or evaluation output, a run a line."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from ..core.model import (
    Edit,
    Event,
    Item,
    Json,
    JsonObject,
    Kind,
    NewRun,
    Place,
    Result,
    Status,
    Usage,
)
from .records import Record
from .sessions import ItemOrUnknown, with_unknown_as_gap
from .shared.content import attachments_of, listed, text_of
from .shared.results import Background, edits_in_diff, result_event
from .shared.usage import chat_tokens, request_key, tokens_named
from .shared.values import (
    as_arguments,
    as_dict,
    as_float,
    as_int,
    as_list,
    as_str,
    as_text,
    as_time,
    dig,
)
from .source import Source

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


def recognise(head: Sequence[Record]) -> bool:
    return any(_is_event(record.value) or _held(record) for record in head)


def read(source: Source) -> Iterator[Item]:
    whole_runs = False
    for record in source.records():
        if (events := _held(record)) or _never_started(record):
            whole_runs = True
            yield NewRun()
            yield from with_unknown_as_gap(_run(events, record))
    if not whole_runs:
        loose = ((each.value, each.at()) for each in source.records())
        yield from with_unknown_as_gap(_run(loose, None))


def _is_event(value: Json) -> bool:
    event = as_dict(value)
    return "source" in event and (_is_v0(event) or _is_v1(event))


def _never_started(record: Record) -> bool:
    """An evaluation that fails to start a run still writes its line, with only the error."""
    return "instance_id" in record.value and bool(record.value.get("error"))


def _held(record: Record) -> list[tuple[dict[str, Json], Place]]:
    key = next((key for key in HOLDERS if as_list(record.value.get(key))), HOLDERS[0])
    events = listed(record.value, record.at(), key)
    # Early evaluation output pairs each action with its observation.
    pairs = (
        (as_dict(event), record.at(key, index, side))
        for index, pair in enumerate(as_list(record.value.get(key)))
        for side, event in enumerate(as_list(pair))
    )
    return [(event, place) for event, place in chain(events, pairs) if _is_event(event)]


def _run(
    events: Iterable[tuple[dict[str, Json], Place]], outer: Record | None
) -> Iterator[ItemOrUnknown]:
    session = Session()
    for event, place in events:
        read_event = _read_v1 if _is_v1(event) else _read_v0
        for item in read_event(event, place, session):
            session.note(item)
            yield item
    if outer and (error := as_text(outer.value.get("error"))):
        yield from session.fail(error, outer.at("error"), None)
    yield from total(outer.value.get("metrics") if outer else None) or session.totals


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

    def end(self, kind: Kind, place: Place, time: float | None) -> Iterator[Event]:
        """The state changes also before the first turn and after the last."""
        if self._ending is None:
            yield Event(kind, place, time=time)

    def fail(self, reason: str, place: Place, time: float | None) -> Iterator[Event]:
        if self._ending not in (Kind.ERROR, Kind.LIMIT):
            yield Event(
                Kind.LIMIT if LIMIT.search(reason) else Kind.ERROR, place, reason, time=time
            )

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


def user_message(text: str, place: Place, time: float | None) -> Event:
    return Event(Kind.NOTE if text.startswith(NUDGE) else Kind.PROMPT, place, text, time=time)


def total(metrics: Json) -> list[Usage]:
    """The sum that OpenHands keeps for a model. Its cost is 0 where it has no price."""
    used = dig(metrics, "accumulated_token_usage")
    tokens = tokens_named(used, COUNTS)
    if not (tokens.input or tokens.output):
        return []
    first = next(iter(as_list(dig(metrics, "token_usages"))), used)
    cost = as_float(dig(metrics, "accumulated_cost")) or None
    return [Usage(tokens, as_str(dig(first, "model")), cost, total=True)]


def _is_v0(event: JsonObject) -> bool:
    return any(
        isinstance(event.get(kind), str) and body in event
        for kind, body in (("action", "args"), ("observation", "extras"))
    )


def _read_v0(event: JsonObject, place: Place, session: Session) -> Iterator[ItemOrUnknown]:
    time = as_time(event.get("timestamp"))
    if "action" in event:
        yield from _action(event, place, time)
    elif event.get("observation") == "agent_state_changed":
        state = as_text(dig(event, "extras", "agent_state"))
        if state == "error":
            yield from session.fail(as_text(dig(event, "extras", "reason")), place, time)
        elif state in V0_STATES:
            yield from session.end(V0_STATES[state], place, time)
    elif _answers_the_agent(event):
        yield from _v0_observation(event, place, time, session)
    elif event.get("observation") not in (*TOOLS, *V0_BOOKKEEPING):
        yield place


def _action(event: JsonObject, place: Place, time: float | None) -> Iterator[ItemOrUnknown]:
    action, given = as_text(event["action"]), as_dict(event.get("args"))
    text, from_agent = as_text(given.get("content")), event.get("source") == "agent"
    if event.get("tool_call_metadata") or (from_agent and action in TOOLS):
        yield from _v0_call(event, place, time)
    elif action == "message" and not from_agent:
        yield user_message(text, place, time)
    elif action in ("message", "finish"):
        said = text or as_text(given.get("final_thought") or event.get("message"))
        yield Event(Kind.REPLY, place, said, time=time)
    elif action == "system":
        yield Event(Kind.NOTE, place, text, time=time)
    elif action == "condensation":
        yield Event(Kind.COMPACTION, place, as_text(given.get("summary")), time=time)
    elif action not in (*TOOLS, *V0_BOOKKEEPING):
        yield place


def _v0_call(event: JsonObject, place: Place, time: float | None) -> Iterator[Item]:
    metadata, given = as_dict(event.get("tool_call_metadata")), as_dict(event.get("args"))
    response = as_dict(metadata.get("model_response"))
    if response.get("usage"):
        # A plain reply carries no usage, so these are never all of it.
        tokens, model = chat_tokens(response["usage"]), as_str(response.get("model"))
        key = request_key(response.get("id"), tokens)
        yield Usage(tokens, model, partial=True, key=key, time=time)
    own = {key: value for key, value in given.items() if key != "thought"}
    yield Event(
        Kind.CALL,
        place,
        as_text(given.get("thought")),
        time=time,
        call_id=as_text(event.get("id")),  # some providers give every tool call the same id
        tool=as_str(metadata.get("function_name")) or TOOLS.get(as_text(event["action"]), ""),
        arguments=_as_asked(metadata) or own,
    )
    if event["action"] == "finish":  # nothing answers it
        yield result_event(Result(place, time=time), as_text(event.get("id")))
        yield Event(Kind.END, place, time=time)


def _as_asked(metadata: JsonObject) -> JsonObject | None:
    """The arguments as the model wrote them. An action's own vary with the version."""
    asked = [
        dig(call, "function", "arguments")
        for choice in as_list(dig(metadata, "model_response", "choices"))
        for call in as_list(dig(choice, "message", "tool_calls"))
        if dig(call, "id") == metadata.get("tool_call_id")
    ]
    return as_arguments(asked[0]) if len(asked) == 1 else None


def _answers_the_agent(event: JsonObject) -> bool:
    kind = as_text(event.get("observation"))
    own = kind in TOOLS and event.get("source") == "agent"
    return own or kind in STATUSES or bool(event.get("tool_call_metadata"))


def _v0_observation(
    event: JsonObject, place: Place, time: float | None, session: Session
) -> list[Event]:
    extras, call_id = as_dict(event.get("extras")), as_text(event.get("cause")) or None
    text = as_text(extras.get("formatted_output_and_error") or event.get("content"))
    failed = text.startswith("ERROR:") or extras.get("error") is True
    status = STATUSES.get(as_text(event.get("observation")), Status.ERROR if failed else Status.OK)
    result = Result(place, text, status, time=time, edits=edits_in_diff(extras.get("diff")))
    if event.get("observation") == "run":
        result.status = Status.OK
        result.exit_code = as_int(as_dict(extras.get("metadata") or extras).get("exit_code"))
        return session.command_ended(result, extras.get("metadata"), call_id)
    if event.get("observation") == "run_ipython":
        result.status = None  # a cell's exception shows only in its output
    return [result_event(result, call_id)]


def _is_v1(event: JsonObject) -> bool:
    kind = as_text(event.get("kind"))
    return kind.endswith("Event") or kind in OTHER_KINDS


def _read_v1(event: JsonObject, place: Place, session: Session) -> Iterator[ItemOrUnknown]:
    time, call_id = as_time(event.get("timestamp")), as_str(event.get("tool_call_id"))
    match event["kind"]:
        case "SystemPromptEvent":
            yield Event(Kind.NOTE, place, text_of([event.get("system_prompt")]), time=time)
        case "MessageEvent":
            yield _message(event, place, time)
        case "ActionEvent":
            yield _v1_call(event, place, time)
        case "ObservationEvent":
            yield from _v1_observation(event, place, time, session)
        case "AgentErrorEvent" | "UserRejectObservation":
            said = as_text(event.get("error") or event.get("rejection_reason"))
            status = Status.ERROR if "error" in event else Status.DENIED
            yield result_event(Result(place, said, status, time=time), call_id)
        case "Condensation":
            yield Event(Kind.COMPACTION, place, as_text(event.get("summary")), time=time)
        case "ConversationErrorEvent":
            said = f"{as_text(event.get('code'))}: {as_text(event.get('detail'))}"
            yield from session.fail(said, place, time)
        case "PauseEvent":
            yield from session.end(Kind.INTERRUPT, place, time)
        case "ConversationStateUpdateEvent":
            yield from _state(event, place, time, session)
        case kind if kind not in V1_BOOKKEEPING:
            yield place


def _message(event: JsonObject, place: Place, time: float | None) -> Event:
    content = dig(event, "llm_message", "content")
    message = user_message(text_of(content), place, time)
    if event.get("source") != "user":
        message.kind = Kind.REPLY if event.get("source") == "agent" else Kind.NOTE
    message.thinking = as_text(dig(event, "llm_message", "reasoning_content"))
    message.attachments = attachments_of(content)
    return message


def _v1_call(event: JsonObject, place: Place, time: float | None) -> Event:
    # There is no action if the model's arguments were invalid.
    parsed = {key: value for key, value in as_dict(event.get("action")).items() if key != "kind"}
    return Event(
        Kind.CALL,
        place,
        text_of(event.get("thought")).rpartition("</think>")[2].strip(),
        as_text(event.get("reasoning_content")),
        time=time,
        call_id=as_str(event.get("tool_call_id")),
        tool=as_text(event.get("tool_name")),
        arguments=parsed or as_arguments(dig(event, "tool_call", "arguments")),
    )


def _v1_observation(
    event: JsonObject, place: Place, time: float | None, session: Session
) -> list[Event]:
    seen, call_id = as_dict(event.get("observation")), as_str(event.get("tool_call_id"))
    content = seen.get("content") or seen.get("output") or seen.get("error")
    status = Status.ERROR if seen.get("is_error") or seen.get("error") else Status.OK
    code = as_int(seen.get("exit_code"))
    result = Result(place, text_of(content or None), status, code, time, attachments_of(content))
    if new := as_str(seen.get("new_content")):  # the whole file
        result.edits = (Edit("", as_text(seen.get("old_content")), new),)
    if "exit_code" in seen:
        return session.command_ended(result, seen.get("metadata"), call_id)
    return [result_event(result, call_id)]


def _state(
    event: JsonObject, place: Place, time: float | None, session: Session
) -> Iterator[Event]:
    key, value = event.get("key"), event.get("value")
    if key == "stats":
        by_use = as_dict(dig(value, "usage_to_metrics")).values()
        session.totals = [usage for metrics in by_use for usage in total(metrics)]
    elif key == "execution_status" and value == "stuck":
        yield from session.fail("execution_status: stuck", place, time)
    elif key == "execution_status" and as_text(value) in V1_STATES:
        yield from session.end(V1_STATES[as_text(value)], place, time)
