"""mini-swe-agent's `.traj.json`: chat messages, with a shell as the only tool."""

import re
from collections.abc import Iterator, Sequence

from ..core.model import Action, Event, Item, Json, Kind, NewRun, Place, Result, Status, Usage
from .records import Record
from .shared.chat import assistant_events
from .shared.content import text_of
from .shared.results import exited, result_event, result_of
from .shared.usage import chat_tokens, tier_of, total_usage
from .shared.values import as_dict, as_float, as_int, as_list, as_str, as_text, as_time, dig
from .source import Source
from .tools import describe

FENCE = re.compile(r"```bash\s*\n(.*?)\n```", re.DOTALL)
ENDINGS = {
    "Submitted": Kind.END,
    "LimitsExceeded": Kind.LIMIT,
    "TimeExceeded": Kind.LIMIT,
    "KeyboardInterrupt": Kind.INTERRUPT,
    "UserInterruption": Kind.INTERRUPT,
}
FROM_A_PERSON = ("The user added a new task", "Interrupted by user")
REJECTED = ("Command not executed", "Commands not executed")


def recognise(head: Sequence[Record]) -> bool:
    return any(map(_is_ours, head))


def read(source: Source) -> Iterator[Item]:
    for index, record in enumerate(filter(_is_ours, source.records())):
        if index:
            yield NewRun()
        yield from _run(record)


def _is_ours(record: Record) -> bool:
    named = as_text(record.value.get("trajectory_format")).startswith("mini-swe-agent")
    return named or (
        "messages" in record.value and "mini_version" in as_dict(record.value.get("info"))
    )


def _run(record: Record) -> Iterator[Item]:
    info = as_dict(record.value.get("info"))
    messages = [as_dict(message) for message in as_list(record.value.get("messages"))]
    closing = _closing(messages, info)
    requests: list[Usage] = []
    latest: Event | None = None  # what the model did last, until something answers it
    asked = False
    for index, message in enumerate(messages[:closing]):
        place = record.at("messages", index)
        time = as_time(dig(message, "extra", "timestamp") or message.get("timestamp"))
        if usage := _usage(message, time):
            requests.append(usage)
            yield usage
        if message.get("role") == "assistant" or message.get("object") == "response":
            *earlier, latest = _actions(message, place, time)
            yield from (*earlier, latest)
        elif message.get("role") == "user" and not asked:
            asked = True
            yield Event(Kind.PROMPT, place, text_of(message.get("content")), time=time)
        else:
            yield _answer(message, latest, place, time)
            latest = None
    place = record.at("info") if closing is None else record.at("messages", closing)
    extra = as_dict(messages[closing].get("extra")) if closing is not None else {}
    yield from _ending(extra | info, latest, place)
    yield from _total_usage(info, requests)


def _closing(messages: list[dict[str, Json]], info: dict[str, Json]) -> int | None:
    """The index of the message that ends the run. Version 1 gives it the user's role."""
    last = messages[-1] if messages else {}
    in_order = info.get("exit_status") in ("Submitted", "LimitsExceeded")
    closes = last.get("role") == "exit" or (in_order and last.get("role") == "user")
    return len(messages) - 1 if closes else None


def _actions(message: dict[str, Json], place: Place, time: float | None) -> list[Event]:
    """Without tool calls, the command is the one bash block in the reply."""
    events = assistant_events(message, place, time)
    reply = events[0]
    if reply.kind is Kind.CALL:
        return events
    actions = [as_dict(action) for action in as_list(dig(message, "extra", "actions"))]
    if not actions:
        blocks = FENCE.findall(reply.text, 0, reply.text.rfind("\n```") + len("\n```"))
        actions = [{"command": blocks[0].strip()}] if len(blocks) == 1 else []
    calls = [
        {
            "id": action.get("tool_call_id"),
            "name": "bash",
            "arguments": {"command": action.get("command")},
        }
        for action in actions
    ]
    events = assistant_events({**message, "tool_calls": calls}, place, time)
    for event in events:
        event.place = place  # a call is only text in its message, so has no place of its own
    return events


def _answer(
    message: dict[str, Json], latest: Event | None, place: Place, time: float | None
) -> Event:
    text = text_of(message.get("content", message.get("output")))
    call_id = as_str(message.get("tool_call_id") or message.get("call_id"))
    if not (call_id or (latest and latest.kind is Kind.CALL)):
        return Event(
            Kind.PROMPT if text.startswith(FROM_A_PERSON) else Kind.NOTE, place, text, time=time
        )
    result = result_of(text, place, time=time)
    if text.startswith(REJECTED):
        result.status = Status.DENIED
    elif result.status is not Status.TIMEOUT:  # the text's template is the owner's
        exited(result, as_int(dig(message, "extra", "returncode")))
    return result_event(result, call_id)


def _ending(info: dict[str, Json], latest: Event | None, place: Place) -> Iterator[Event]:
    status, submission = as_str(info.get("exit_status")), as_text(info.get("submission"))
    if not status:
        return
    kind = ENDINGS.get(status, Kind.ERROR)
    if kind is not Kind.END:
        said = as_str(info.get("exception_str")) or submission
        yield Event(kind, place, f"{status}: {said}" if said and said != status else status)
        return
    if latest and latest.arguments:
        # The submitting call has no result of its own: what it printed is the submission.
        yield result_event(Result(place, submission, Status.OK), latest.call_id)
        intent = describe("bash", latest.arguments)
        if intent.action is Action.FINISH and len((intent.command or "").split()) == 2:
            submission = latest.text or status  # a bare `echo`, which hands nothing in
    yield Event(Kind.END, place, submission)


def _usage(message: dict[str, Json], time: float | None) -> Usage | None:
    response = dig(message, "extra", "response") or message  # the Responses API's is the message
    if not (usage := dig(response, "usage")):
        return None
    cost = as_float(dig(message, "extra", "cost") or dig(usage, "cost"))
    model, tier = as_str(response.get("model")), tier_of(response.get("service_tier"))
    return Usage(chat_tokens(usage), model, cost or None, time=time, tier=tier)


def _total_usage(info: dict[str, Json], requests: list[Usage]) -> Iterator[Usage]:
    """The run's cost includes requests whose replies were thrown away. It is 0 when unknown."""
    cost = as_float(dig(info, "model_stats", "instance_cost"))
    if cost:
        total = total_usage(cost, requests)
        total.partial |= (as_int(dig(info, "model_stats", "api_calls")) or 0) > len(requests)
        yield total
