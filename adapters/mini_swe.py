"""mini-swe-agent's `.traj.json`: chat messages, with a shell as the only tool."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from ..core.model import Action, Event, Item, Kind, Status, Usage
from .sessions import RunPerRecord
from .shared.chat import assistant_events
from .shared.content import text_of
from .shared.results import exited, result_event, result_of
from .shared.usage import response_usage, total_usage
from .shared.values import Record, as_dict, as_float, as_str, as_time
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


def _is_ours(record: Record) -> bool:
    named = record.text("trajectory_format").startswith("mini-swe-agent")
    return named or (record.has("messages") and record.child("info").has("mini_version"))


def _run(record: Record, _: Source) -> Iterator[Item]:
    info, messages = record.child("info"), record.children("messages")
    # Version 1 gives the message that ends the run the user's role.
    in_order = info.get("exit_status") in ("Submitted", "LimitsExceeded")
    role = messages[-1].get("role") if messages else None
    if role == "exit" or (in_order and role == "user"):
        closing = messages.pop()
        info = closing.holding(closing.child("extra").value | info.value)
    requests: list[Usage] = []
    latest: Event | None = None  # what the model did last, until something answers it
    asked = False
    for message in messages:
        time = as_time(message.get("extra", "timestamp") or message.get("timestamp"))
        message = replace(message, time=time)
        if usage := _usage(message):
            requests.append(usage)
            yield usage
        if message.get("role") == "assistant" or message.get("object") == "response":
            *earlier, latest = _actions(message)
            yield from (*earlier, latest)
        elif message.get("role") == "user" and not asked:
            asked = True
            yield message.event(Kind.PROMPT, text_of(message.get("content")))
        else:
            yield _answer(message, latest)
            latest = None
    yield from _ending(info, latest)
    # The run's cost includes requests whose replies were thrown away. It is 0 when unknown.
    if cost := record.number("info", "model_stats", "instance_cost"):
        total = total_usage(cost, requests)
        total.partial |= (record.integer("info", "model_stats", "api_calls") or 0) > len(requests)
        yield total


def _actions(message: Record) -> list[Event]:
    """Without tool calls, the command is the one bash block in the reply."""
    events = assistant_events(message)
    reply = events[0]
    if reply.kind is Kind.CALL:
        return events
    actions = list(map(as_dict, message.array("extra", "actions")))
    if not actions:
        blocks = FENCE.findall(reply.text, 0, reply.text.rfind("\n```") + len("\n```"))
        actions = [{"command": blocks[0].strip()}] if len(blocks) == 1 else []
    calls = [
        {"id": each.get("tool_call_id"), "name": "bash", "args": {"command": each.get("command")}}
        for each in actions
    ]
    events = assistant_events(message.holding(message.value | {"tool_calls": calls}))
    # A call is only text in its message, so it has no place of its own.
    return [replace(event, place=reply.place) for event in events]


def _answer(message: Record, latest: Event | None) -> Event:
    text = text_of(message.get("content" if message.has("content") else "output"))
    call_id = as_str(message.get("tool_call_id") or message.get("call_id"))
    if not (call_id or (latest and latest.kind is Kind.CALL)):
        return message.event(Kind.PROMPT if text.startswith(FROM_A_PERSON) else Kind.NOTE, text)
    result = result_of(text, message.at(), time=message.time)
    if text.startswith(REJECTED):
        result.status = Status.DENIED
    elif result.status is not Status.TIMEOUT:  # the text's template is the owner's
        exited(result, message.integer("extra", "returncode"))
    return result_event(result, call_id)


def _ending(info: Record, latest: Event | None) -> Iterator[Event]:
    status, submission = info.string("exit_status"), info.text("submission")
    if not status:
        return
    kind = ENDINGS.get(status, Kind.ERROR)
    if kind is not Kind.END:
        said = info.string("exception_str") or submission
        yield info.event(kind, f"{status}: {said}" if said and said != status else status)
        return
    if latest and latest.arguments:
        # The submitting call has no result of its own: what it printed is the submission.
        yield result_event(info.result(submission, Status.OK), latest.call_id)
        intent = describe("bash", latest.arguments)
        if intent.action is Action.FINISH and len((intent.command or "").split()) == 2:
            submission = latest.text or status  # a bare `echo`, which hands nothing in
    yield info.event(Kind.END, submission)


def _usage(message: Record) -> Usage | None:
    # With the Responses API, the response is the message.
    response = message.holding(message.get("extra", "response") or message.value)
    cost = as_float(message.get("extra", "cost") or response.get("usage", "cost")) or None
    return replace(response_usage(response), cost_usd=cost) if response.get("usage") else None


adapter = RunPerRecord(_is_ours, _run)
