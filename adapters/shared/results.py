"""A result's status and exit code, from the conventions by which harnesses put them in its text."""

import json
import re
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ...core.model import Edit, Event, Json, Kind, Place, Result, Status
from .values import as_dict, as_int, as_list, as_str, as_text, joined

EXIT_CODE = re.compile(
    r"(?:Error: )?Exit code:? (-?\d{1,9})\b\n?"  # Claude Code
    r"|exitcode: (-?\d{1,9})[^\n]*\n?(?:Code output: ?)?"  # AutoGen
    r"|(?:<exception>.{0,2000}?</exception>\s*)?<returncode>(-?\d{1,9})</returncode>\n?",  # mini
    re.DOTALL,
)
CLOSING_EXIT_CODE = re.compile(
    r"\[(?:The c|C)ommand (?:finished|completed) with exit code (-?\d{1,9})"
)
POLLED = re.compile(r"<status>(\w+)</status>\s*(?:<exit_code>(-?\d{1,9})</exit_code>\s*)?")
TASK_STATUSES = {
    "running": Status.RUNNING,
    "pending": Status.RUNNING,
    "completed": Status.OK,
    "failed": Status.ERROR,
    "killed": Status.CANCELLED,
    "stopped": Status.CANCELLED,
}
IN_BACKGROUND = re.compile(
    r"Command (?:running in|[^\n]{0,100}?) background(?:ed by user)? (?:with |\()ID: ([\w-]+)"
    r"|Async agent launched.{0,300}?agentId: ([\w-]+)",
    re.DOTALL,
)
FAILURES = {
    Status.DENIED: re.compile(
        r"The user doesn't want to |Claude requested permissions to |Permission to use "
        r"|Permission for this [\w ]{1,20} (?:was|has been) denied|User rejected "
        r"|This (?:Bash )?command (?:requires approval|contains multiple operations)"
        r"|[^\n]{0,300} was blocked\. For security|PreToolUse:[^\n]{0,200} hook|Exit plan mode\?"
    ),
    Status.CANCELLED: re.compile(
        r"Sibling tool call errored|Cancelled: parallel tool call|\[Request interrupted by user"
        r"|Interrupted by user|\[Tool call did not complete"
    ),
    Status.TIMEOUT: re.compile(
        r"Command timed out after |The last command <command>.{0,5000}?</command> timed out",
        re.DOTALL,
    ),
}
ERROR_MARKS = ("Error: ", "<tool_use_error>")
WRAPPING = re.compile(
    r"^</?(?:output(?:_head|_tail)?|stdout|stderr)>\n?|</(?:output|tool_use_error)>\s*\Z"
    r"|^<timestamp>[^<\n]*</timestamp>",
    re.MULTILINE,
)
NO_OUTPUT = re.compile(r"\(\w+ completed with no output\)\Z")
REMINDER, REMINDER_END = "<system-reminder>", "</system-reminder>"
EDGE = 500  # how far from either end of a text a harness's own words stand

CHUNKS_KEPT = 8  # a command's verdict is at the end of its output

# Hermes answers in JSON with no error flag. Traces in ATIF and OpenTelemetry carry that too.
LOOP_WARNING = "\n\n[Tool loop "
UNTRUSTED = "<untrusted_tool_result "
OUTPUT = ("output", "output_preview", "content", "matches_text", "diff")
STATUSES = {
    **dict.fromkeys(("error", "failed", "not_found", "disabled"), Status.ERROR),
    **dict.fromkeys(("blocked", "pending_approval", "approval_required"), Status.DENIED),
    **dict.fromkeys(("cancelled", "interrupted", "killed"), Status.CANCELLED),
    **dict.fromkeys(("running", "dispatched"), Status.RUNNING),
    "timeout": Status.TIMEOUT,
}
# What the host writes when a tool gave no result.
PLAIN_STATUSES = {
    Status.CANCELLED: re.compile(
        r"\[Tool execution (?:cancelled|skipped)|Skipped: (?:another|other) tool"
    ),
    Status.TIMEOUT: re.compile(r"Error executing tool '[^']*': timed out"),
    Status.ERROR: re.compile(r"Error executing |Error: |Tool '[^']*' does not exist"),
}
# What the host gives as a child's summary when the provider ended it.
PROVIDER_ERROR = re.compile(
    r"HTTP \d{3}\b|Error code: \d{3}|API call failed|Invalid API response|Billing or credits"
    r"|Context length exceeded|Request payload too large|Model generated invalid tool call"
    r"|(?:First r|R)esponse truncated due|I apologize, but I encountered"
)
# What may stand between two hunks of a unified diff, with the name of the next one's file.
HUNK_HEADER = re.compile(r"^(?:--- .*\n\+\+\+ (?:b/)?([^\t\r\n]*+).*\n)?@@.*\n", re.MULTILINE)
_decode = json.JSONDecoder().raw_decode
T = TypeVar("T")


def result_of(
    text: str, place: Place, failed: bool | None = None, time: float | None = None
) -> Result:
    """`failed` is the harness's flag. With none, the status is None unless the text has one."""
    text = _without_reminders(text)
    if failed is None and _is_from_hermes(text):
        return read_result(text, place, time)
    # A result that the harness marks as successful may only be quoting a failure.
    read = _task(text) or (None if failed is False else _exit(text) or _failure(text))
    status, exit_code, text = read or (None, None, "" if NO_OUTPUT.match(text) else text)
    if failed and status in (None, Status.OK):
        status = Status.ERROR
    return Result(place, text, status or (Status.OK if failed is False else None), exit_code, time)


def edits_in_diff(diff: Json, path: str = "") -> tuple[Edit, ...]:
    """One for each hunk of a unified diff. Without a `path`, the diff's own names count."""
    _, *parts = HUNK_HEADER.split(as_str(diff) or "")
    names: Iterable[str] = accumulate(parts[::2], lambda last, name: name or last)
    hunks = (
        edit_in_hunk(body.split("\n"), path or name or "")
        for name, body in zip(names, parts[1::2], strict=True)
        if name != "/dev/null"
    )
    return tuple(edit for edit in hunks if edit.old != edit.new)


def edit_in_hunk(lines: Sequence[str], path: str = "") -> Edit:
    old, new = ("\n".join([line[1:] for line in lines if line[:1] in (sign, " ")]) for sign in "-+")
    return Edit(path, old, new)


def exited(result: Result, code: int | None) -> Result:
    """Give a result a command's exit code, if that is known, and the status which it implies."""
    if code is not None:
        result.status, result.exit_code = Status.ERROR if code else Status.OK, code
    return result


def footer_in(text: str, pattern: re.Pattern[str], size: int = EDGE) -> re.Match[str] | None:
    """What a harness wrote at the end of an output, which can be very long."""
    return pattern.search(text, max(0, len(text) - size))


def tag_in(text: str, name: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0]


def status_named(text: str, openings: Mapping[Status, re.Pattern[str]]) -> Status | None:
    return next((status for status, opening in openings.items() if opening.match(text)), None)


def by_opening(text: str, openings: Mapping[T, str | tuple[str, ...]]) -> T | None:
    return next((meaning for meaning, starts in openings.items() if text.startswith(starts)), None)


Parsed = tuple[Status, int | None, str]


def _exit(text: str) -> Parsed | None:
    if found := EXIT_CODE.match(text):
        code, output = int(found[found.lastindex or 0]), text[found.end() :]
        if text.startswith("<"):
            exception = tag_in(text[: found.end()], "exception")
            output = WRAPPING.sub("", output) + exception
            if " timed out after " in exception:
                return Status.TIMEOUT, None, output
    elif found := footer_in(text, CLOSING_EXIT_CODE):
        code, output = int(found[1]), text[: found.start()]
        if code == -1:
            return Status.RUNNING, None, output
    else:
        return None
    return (status_named(output, FAILURES) or Status.ERROR) if code else Status.OK, code, output


def _task(text: str) -> Parsed | None:
    if IN_BACKGROUND.match(text):
        return Status.RUNNING, None, text
    if text.startswith(("<status>", "<retrieval_status>")):
        found = POLLED.search(text, 0, EDGE)
        if found and found[1] in TASK_STATUSES:
            code = int(found[2]) if found[2] else None
            return TASK_STATUSES[found[1]], code, WRAPPING.sub("", text[found.end() :]).strip()
    return None


def _failure(text: str) -> Parsed | None:
    said = text.removeprefix("Error: ")
    if said.startswith("<tool_use_error>"):
        said = WRAPPING.sub("", said.removeprefix("<tool_use_error>"))
    if status := status_named(said, FAILURES):
        return status, None, said
    if text.startswith(ERROR_MARKS):
        return Status.ERROR, None, said if "<tool_use_error>" in text[:EDGE] else text
    return None


def _is_from_hermes(text: str) -> bool:
    if not text.startswith("{"):
        return not text.startswith("Error: ") and status_named(text, PLAIN_STATUSES) is not None
    body = split_result(text)[0] or {}
    return "exit_code" in body or "success" in body or bool(body.get("error"))


def _without_reminders(text: str) -> str:
    """Claude Code adds its own reminders to the end of a result."""
    end = len(text)
    while (close := text.rfind(REMINDER_END, max(0, end - EDGE), end)) >= 0:
        start = text.rfind(REMINDER, 0, close)
        if start <= 0 or text[close + len(REMINDER_END) : end].strip():
            break
        end = start
    return text if end == len(text) else text[:end].rstrip()


def result_event(result: Result, call_id: str | None) -> Event:
    return Event(Kind.RESULT, result.place, time=result.time, call_id=call_id, result=result)


class Background:
    """Gives each late outcome to the call that started the work."""

    def __init__(self) -> None:
        self._running: dict[str, tuple[str | None, deque[str]]] = {}
        self._ended: dict[str | None, tuple[str | None, int | None]] = {}  # call and exit code

    def answer(self, job: str | None, result: Result, call_id: str | None) -> list[Event]:
        """The events for a call's result. `job` is the harness's name for the work it is about."""
        if job and result.status is Status.RUNNING:
            _, output = self._running.setdefault(job, (call_id, deque(maxlen=CHUNKS_KEPT)))
            if self._running[job][0] != call_id:
                output.append(result.text)
        elif job in self._running:
            # The poll itself went well, whatever became of the work.
            poll = Result(result.place, status=Status.OK, time=result.time)
            return [result_event(poll, call_id), self.notice(job, result)]
        elif job in self._ended:
            starter, code = self._ended[job]
            if starter != call_id and code and code == result.exit_code:  # a repeat of the failure
                result = replace(result, status=Status.OK, exit_code=None)
        return [result_event(result, call_id)]

    def forget(self, job: str | None) -> None:
        """For a harness that gives new work the name of earlier work."""
        self._running.pop(job or "", None)
        self._ended.pop(job, None)

    def notice(self, job: str | None, result: Result) -> Event:
        """The event for an outcome that came unasked. It is only a note if no call awaits it."""
        if job is None or job not in self._running:
            return Event(Kind.NOTE, result.place, result.text, time=result.time)
        call_id, output = self._running.pop(job)
        self._ended[job] = call_id, result.exit_code
        # Some harnesses repeat the output so far in every poll.
        earlier = [chunk for chunk in dict.fromkeys(output) if not result.text.startswith(chunk)]
        return result_event(replace(result, text="\n".join([*earlier, result.text])), call_id)


class Report(Struct, frozen=True):
    """What the parent is told of one subagent."""

    said: str  # the host's word for the outcome
    summary: str
    unfinished: bool = False  # the host calls any early end "max_iterations", and yet "completed"

    @property
    def status(self) -> Status:
        if self.said in ("completed", "success"):
            return Status.ERROR if PROVIDER_ERROR.match(self.summary) else Status.OK
        return STATUSES.get(self.said, Status.ERROR)


def read_result(raw: str, place: Place, time: float | None = None) -> Result:
    body, rest = split_result(raw)
    if body is None:
        return Result(place, rest, status_named(rest, PLAIN_STATUSES), time=time)
    if reports := reports_in(body):
        return delegation_result(reports, place, time)
    status = _status_of_body(body)
    exit_code = None if status in (Status.DENIED, Status.RUNNING) else as_int(body.get("exit_code"))
    edits = edits_in_diff(body.get("diff"))
    return Result(place, _text_of_body(body), status, exit_code, time, edits=edits)


def split_result(raw: str) -> tuple[dict[str, Json] | None, str]:
    """A result's JSON object, if it starts with one, and the text after that."""
    if raw.startswith(UNTRUSTED):
        raw = raw.partition("\n\n")[2].replace("\n</untrusted_tool_result>", "")
    try:
        body, end = _decode(raw) if raw.startswith("{") else (None, 0)
    except (ValueError, RecursionError):
        body, end = None, 0
    return body, raw[end:] if body else raw.partition(LOOP_WARNING)[0]


def reports_in(body: dict[str, Json]) -> list[Report]:
    return [
        Report(
            as_text(entry.get("status")),
            as_text(entry.get("summary") or entry.get("error")),
            unfinished=entry.get("exit_reason") == "max_iterations",
        )
        for entry in map(as_dict, as_list(body.get("results")))
        if "task_index" in entry
    ]


def delegation_result(reports: list[Report], place: Place, time: float | None) -> Result:
    status = next((each.status for each in reports if each.status is not Status.OK), Status.OK)
    return Result(place, "\n\n".join(report.summary for report in reports), status, time=time)


def _status_of_body(body: dict[str, Json]) -> Status:
    error, code = as_text(body.get("error")), as_int(body.get("exit_code"))
    if "timeout_note" in body or ("pid" in body and "session_id" in body and "status" not in body):
        return Status.RUNNING  # a wait that gave up, or a command sent to the background
    if error.startswith(("Write denied", "Access denied", "Refusing to write")):
        return Status.DENIED
    # Data from elsewhere can have a status of its own, such as a build that failed.
    from_host = error or any(key in body for key in (*OUTPUT, "session_id", "delegation_id"))
    if from_host and (status := STATUSES.get(as_text(body.get("status")))):
        return status
    if code == 124:
        return Status.TIMEOUT
    if code == 130 and "[Command interrupted" in as_text(body.get("output")):
        return Status.CANCELLED
    failed = body.get("error") or body.get("success") is False
    return Status.ERROR if failed or (code and "exit_code_meaning" not in body) else Status.OK


def _text_of_body(body: dict[str, Json]) -> str:
    lint = as_dict(body.get("lint"))
    if lint.get("status") == "error" and "Pre-existing" not in as_text(lint.get("message")):
        return as_text(lint.get("output"))
    output = next((body[key] for key in OUTPUT if as_str(body.get(key)) is not None), None)
    error = as_text(body.get("error") or None)
    if output is None and not error:
        return _listing(body) if "total_count" in body else as_text(body)
    return joined((output, "" if error in (output or "") else error))


def _listing(found: dict[str, Json]) -> str:
    """A search's hits as grep would print them, so that no hits is no text."""
    matches = [
        ":".join(as_text(match.get(key)) for key in ("path", "line", "content"))
        for match in map(as_dict, as_list(found.get("matches")))
    ]
    counts = [f"{path}:{count}" for path, count in as_dict(found.get("counts")).items()]
    return "\n".join([*matches, *counts, *map(as_text, as_list(found.get("files")))])
