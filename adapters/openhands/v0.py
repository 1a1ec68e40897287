"""OpenHands v0: actions, and observations that name the action that caused them."""

from collections.abc import Iterator

from ...core.model import Event, Item, JsonObject, Kind, Place, Result, Status, Usage
from ..shared.chat import chat_tokens, result_event
from ..shared.usage import request_key
from ..shared.values import as_arguments, as_dict, as_int, as_list, as_str, as_text, as_time, dig
from .session import Session, user_message

# Runs without function calling name no tool, only these actions.
TOOLS = {
    "run": "execute_bash",
    "run_ipython": "execute_ipython_cell",
    "read": "read_file",
    "write": "write_file",
    "edit": "edit_file",
    "browse": "browse",
    "browse_interactive": "browser",
    "delegate": "delegate",
}
STATES = {
    "finished": Kind.END,
    "awaiting_user_input": Kind.END,
    "stopped": Kind.INTERRUPT,
    "paused": Kind.INTERRUPT,
}
STATUSES = {"error": Status.ERROR, "user_rejected": Status.DENIED}


def is_event(event: JsonObject) -> bool:
    return any(
        isinstance(event.get(kind), str) and body in event
        for kind, body in (("action", "args"), ("observation", "extras"))
    )


def read(event: JsonObject, place: Place, session: Session) -> Iterator[Item]:
    time = as_time(event.get("timestamp"))
    if "action" in event:
        yield from _action(event, place, time)
    elif event.get("observation") == "agent_state_changed":
        state = as_text(dig(event, "extras", "agent_state"))
        if state == "error":
            yield from session.fail(as_text(dig(event, "extras", "reason")), place, time)
        elif state in STATES:
            yield from session.end(STATES[state], place, time)
    elif _answers_the_agent(event):
        yield from _observation(event, place, time, session)


def _action(event: JsonObject, place: Place, time: float | None) -> Iterator[Item]:
    action, given = as_text(event["action"]), as_dict(event.get("args"))
    text, from_agent = as_text(given.get("content")), event.get("source") == "agent"
    if event.get("tool_call_metadata") or (from_agent and action in TOOLS):
        yield from _call(event, place, time)
    elif action == "message" and not from_agent:
        yield user_message(text, place, time)
    elif action in ("message", "finish"):
        said = text or as_text(given.get("final_thought") or event.get("message"))
        yield Event(Kind.REPLY, place, said, time=time)
    elif action == "system":
        yield Event(Kind.NOTE, place, text, time=time)
    elif action == "condensation":
        yield Event(Kind.COMPACTION, place, as_text(given.get("summary")), time=time)


def _call(event: JsonObject, place: Place, time: float | None) -> Iterator[Item]:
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


def _observation(
    event: JsonObject, place: Place, time: float | None, session: Session
) -> list[Event]:
    extras, call_id = as_dict(event.get("extras")), as_text(event.get("cause")) or None
    text = as_text(extras.get("formatted_output_and_error") or event.get("content"))
    failed = text.startswith("ERROR:") or extras.get("error") is True
    status = STATUSES.get(as_text(event.get("observation")), Status.ERROR if failed else Status.OK)
    result = Result(place, text, status, time=time)
    if event.get("observation") == "run":
        result.status = Status.OK
        result.exit_code = as_int(as_dict(extras.get("metadata") or extras).get("exit_code"))
        return session.command_ended(result, extras.get("metadata"), call_id)
    if event.get("observation") == "run_ipython":
        result.status = None  # a cell's exception shows only in its output
    return [result_event(result, call_id)]
