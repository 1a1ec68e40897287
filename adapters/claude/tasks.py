"""Claude Code's background commands and agents, followed from their start to their outcome."""

import re
from collections.abc import Iterable, Iterator

from ...core.model import Event, Item, Kind, Result
from ..shared.background import Background
from ..shared.results import IN_BACKGROUND, TASK_STATUSES
from ..shared.values import as_text

POLLS = {"BashOutput": "bash_id", "TaskOutput": "task_id", "AgentOutputTool": "agentId"}
NOTIFICATION = "<task-notification>"
EXIT_CODE = re.compile(r"exit code (\d{1,9})\)?\Z")


def with_outcomes(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, with each task's outcome as a result of the call that started it."""
    background = Background()
    polled: dict[str | None, str] = {}
    for item in items:
        if not isinstance(item, Event):
            yield item
        elif item.kind is Kind.RESULT and item.result:
            started = IN_BACKGROUND.match(item.result.text)
            task = (started[1] or started[2]) if started else polled.pop(item.call_id, None)
            yield from _by_agent_of(item, background.answer(task, item.result, item.call_id))
        elif item.kind is Kind.NOTE and (outcome := _outcome(item)):
            yield from _by_agent_of(item, [background.notice(_tag(item.text, "task-id"), outcome)])
        else:
            if item.tool in POLLS and item.arguments:
                polled[item.call_id] = as_text(item.arguments.get(POLLS[item.tool]))
            yield item


def notification(task: str, status: str, summary: str) -> str:
    """A notice as a session file has it, for the stream, which gives it as fields."""
    fields = {"task-id": task, "status": status, "summary": summary}
    return NOTIFICATION + "".join(f"<{name}>{text}</{name}>" for name, text in fields.items())


def _outcome(note: Event) -> Result | None:
    if not note.text.startswith(NOTIFICATION):
        return None
    if not (status := TASK_STATUSES.get(_tag(note.text, "status"))):
        return None
    summary = _tag(note.text, "summary")
    code = EXIT_CODE.search(summary)
    text = _tag(note.text, "result") or summary
    return Result(note.place, text, status, int(code[1]) if code else None, note.time)


def _tag(text: str, name: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0]


def _by_agent_of(original: Event, events: list[Event]) -> list[Event]:
    for event in events:
        event.agent, event.parent_call = original.agent, original.parent_call
    return events
