"""The events in one Hermes session's messages, with the host's own words told apart."""

import re
from collections.abc import Iterator

from ...core.model import Event, Gap, Json, Kind, Place, Status, Stop
from ..shared.chat import HERMES_SUMMARIES, assistant_events, hermes_user_kind, with_reason
from ..shared.content import attachments_of, text_of
from ..shared.results import (
    Background,
    Report,
    by_opening,
    delegation_result,
    exited,
    read_result,
    reports_in,
    split_result,
)
from ..shared.values import Record, as_text
from ..tools import bridged

SUMMARY_END = "respond to the message below, not the summary above ---"
ASSISTANT_ROLE = {
    Kind.COMPACTION: HERMES_SUMMARIES,
    Kind.INTERRUPT: ("Operation interrupted",),
    Kind.ERROR: (
        "I apologize, but I encountered repeated errors",
        "I apologize, but I encountered an error while processing the model response",
    ),
}
NOT_ACCEPTED = ("verification_required", "verify_hook_continue", "kanban_terminal_required")
STEERING = "[OUT-OF-BAND USER MESSAGE"
DELEGATION_DONE = re.compile(r"\[ASYNC DELEGATION (?:BATCH )?COMPLETE — ([\w-]+)\]")
TASK_HEADING = re.compile(
    r"\(status=(\w++)[^()\n]*+\) ---\n|^Status: (\w+) .{0,80}\n--- RESULT ---\n", re.MULTILINE
)
TASK_END = re.compile(r"\n(?:Full live transcript|\n--- . TASK )")
UNKNOWN_ROLE = Gap(
    "unknown_role",
    "Some messages have a role that rundebug does not know. Their text is read as the harness's.",
    "Read them in the source, or upgrade rundebug.",
)
PROCESS_DONE = re.compile(r"\[\w+: Background process (\S+) (.{1,80}?) \(exit code (-?\d{1,9})")


class Conversation:
    """Reads one session's messages in order."""

    def __init__(self) -> None:
        self.reports: dict[Place, list[Report]] = {}  # on subagents, by the result that has them
        self.refused: set[str | None] = set()  # calls that failed without starting a subagent
        self.gaps: set[Gap] = set()
        self._background = Background()
        self._open: dict[str | None, Event] = {}  # calls, by id

    def read(self, row: dict[str, Json], place: Place) -> Iterator[Event]:
        message = Record(row, place.line, place.pointer, place.part).timed("timestamp")
        text = text_of(message.get("content"))
        match message.get("role"):
            case "assistant":
                yield from self._assistant(message, text)
            case "tool":
                yield from self._tool(message, text)
            case "user":
                yield from self._user(message, text)
            case "system" | "developer":
                yield message.event(Kind.NOTE, text)
            case role if role != "session_meta":  # a gateway's list of tools, with no text
                self.gaps.add(UNKNOWN_ROLE)
                yield from [message.event(Kind.NOTE, text)] if text else ()

    def _assistant(self, message: Record, text: str) -> Iterator[Event]:
        if kind := by_opening(text, ASSISTANT_ROLE):
            yield message.event(kind, text)
            if not message.get("tool_calls"):
                return
            message = message.holding(message.value | {"content": None})
        for event in assistant_events(message):
            if message.get("finish_reason") in NOT_ACCEPTED:
                event.stop = Stop.CALLS
            elif event.kind is Kind.REPLY and message.get("content") == "(empty)":
                event.stop = event.stop or Stop.DONE  # the host has given up asking for words
            if event.kind is Kind.CALL:
                if len(inner := bridged(event.tool or "", event.arguments or {})) == 1:
                    event.tool, event.arguments = inner[0]
                self._open[event.call_id] = event
            yield event

    def _user(self, message: Record, text: str) -> Iterator[Event]:
        # A hook sees the host's nudges, which are flagged like this and never exported.
        is_nudge = any(key.endswith("_synthetic") and flag for key, flag in message.value.items())
        kind, place = Kind.NOTE if is_nudge else hermes_user_kind(text), message.at()
        if done := DELEGATION_DONE.match(text):
            self.reports[place] = reports = _reports_in_notice(text)
            yield self._background.notice(done[1], delegation_result(reports, place, message.time))
        elif done := PROCESS_DONE.match(text):
            output = text.partition("\nOutput:\n")[2].removesuffix("]")
            result = exited(message.result(output), int(done[3]))
            result.status = Status.CANCELLED if done[2].startswith("terminated") else result.status
            yield self._background.notice(done[1], result)
        else:
            yield message.event(kind, text, attachments=attachments_of(message.get("content")))
        # A summary can be put in front of what the user really said.
        if kind is Kind.COMPACTION and (said := text.partition(SUMMARY_END)[2].strip()):
            yield message.event(hermes_user_kind(said), said)

    def _tool(self, message: Record, text: str) -> Iterator[Event]:
        result = read_result(text, message.at(), message.time)
        result.attachments = attachments_of(message.get("content"))
        found, rest = split_result(text)
        body, call_id = found or {}, message.string("tool_call_id")
        self.reports[result.place] = reports_in(body)
        if body.get("error"):
            self.refused.add(call_id)
        call = self._open.pop(call_id, None)
        asked = (call.arguments if call else None) or {}
        if asked.get("merge") and body.get("todos"):
            asked["todos"] = body["todos"]  # a merge names only the items that change
        job = body.get("delegation_id") or body.get("session_id") or asked.get("session_id")
        # Reading a process's log, or writing to it, does not tell how it ended.
        ended = "exit_code" in body or body.get("status") == "killed"
        tells = ended or result.status is Status.RUNNING
        if result.status is Status.DENIED:
            yield from with_reason(result, call_id)
        else:
            yield from self._background.answer(as_text(job) if tells else None, result, call_id)
        if found and STEERING in rest:
            said = rest.partition(STEERING)[2].partition("]")[2].partition("[/OUT-OF-BAND")[0]
            yield message.event(Kind.PROMPT, said.strip(), mid_turn=True)


def _reports_in_notice(notice: str) -> list[Report]:
    _, *parts = TASK_HEADING.split(notice)
    reports = [
        Report(in_batch or alone, TASK_END.split(summary, maxsplit=1)[0].strip())
        for in_batch, alone, summary in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]
    _, failed, error = notice.partition("--- ERROR ---\n")
    return reports or [Report("error", error) if failed else Report("completed", notice)]
