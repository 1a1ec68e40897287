"""The OpenHands v1 SDK: events that say their `kind`."""

from collections.abc import Iterator

from ...core.model import Event, Item, JsonObject, Kind, Place, Result, Status
from ..shared.chat import result_event
from ..shared.content import attachments_of, text_of
from ..shared.values import as_arguments, as_dict, as_int, as_str, as_text, as_time, dig
from .session import Session, total, user_message

OTHER_KINDS = ("Condensation", "UserRejectObservation")
STATES = {"finished": Kind.END, "paused": Kind.INTERRUPT}


def is_event(event: JsonObject) -> bool:
    kind = as_text(event.get("kind"))
    return kind.endswith("Event") or kind in OTHER_KINDS


def read(event: JsonObject, place: Place, session: Session) -> Iterator[Item]:
    time, call_id = as_time(event.get("timestamp")), as_str(event.get("tool_call_id"))
    match event["kind"]:
        case "SystemPromptEvent":
            yield Event(Kind.NOTE, place, text_of([event.get("system_prompt")]), time=time)
        case "MessageEvent":
            yield _message(event, place, time)
        case "ActionEvent":
            yield _call(event, place, time)
        case "ObservationEvent":
            yield from _observation(event, place, time, session)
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


def _message(event: JsonObject, place: Place, time: float | None) -> Event:
    content = dig(event, "llm_message", "content")
    message = user_message(text_of(content), place, time)
    if event.get("source") != "user":
        message.kind = Kind.REPLY if event.get("source") == "agent" else Kind.NOTE
    message.thinking = as_text(dig(event, "llm_message", "reasoning_content"))
    message.attachments = attachments_of(content)
    return message


def _call(event: JsonObject, place: Place, time: float | None) -> Event:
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


def _observation(
    event: JsonObject, place: Place, time: float | None, session: Session
) -> list[Event]:
    seen, call_id = as_dict(event.get("observation")), as_str(event.get("tool_call_id"))
    content = seen.get("content") or seen.get("output") or seen.get("error")
    status = Status.ERROR if seen.get("is_error") or seen.get("error") else Status.OK
    code = as_int(seen.get("exit_code"))
    result = Result(place, text_of(content or None), status, code, time, attachments_of(content))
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
    elif key == "execution_status" and as_text(value) in STATES:
        yield from session.end(STATES[as_text(value)], place, time)
