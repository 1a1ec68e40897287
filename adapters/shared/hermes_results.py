"""A Hermes tool's result: JSON with no error flag, which the host's own text may follow.

It is shared because traces in other formats, such as ATIF and OpenTelemetry, carry these too.
"""

import json
import re

from msgspec import Struct

from ...core.model import Json, Place, Result, Status
from .values import as_dict, as_int, as_list, as_str, as_text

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
PLAIN_STATUSES = (
    (
        re.compile(r"\[Tool execution (?:cancelled|skipped)|Skipped: (?:another|other) tool"),
        Status.CANCELLED,
    ),
    (re.compile(r"Error executing tool '[^']*': timed out"), Status.TIMEOUT),
    (re.compile(r"Error executing |Error: |Tool '[^']*' does not exist"), Status.ERROR),
)
# What the host gives as a child's summary when the provider ended it.
PROVIDER_ERROR = re.compile(
    r"HTTP \d{3}\b|Error code: \d{3}|API call failed|Invalid API response|Billing or credits"
    r"|Context length exceeded|Request payload too large|Model generated invalid tool call"
    r"|(?:First r|R)esponse truncated due|I apologize, but I encountered"
)
_decode = json.JSONDecoder().raw_decode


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
        return Result(place, rest, plain_status(rest), time=time)
    if reports := reports_in(body):
        return delegation_result(reports, place, time)
    status = _status(body)
    exit_code = None if status in (Status.DENIED, Status.RUNNING) else as_int(body.get("exit_code"))
    return Result(place, _text(body), status, exit_code, time)


def split_result(raw: str) -> tuple[dict[str, Json] | None, str]:
    """A result's JSON object, if it starts with one, and the text after that."""
    if raw.startswith(UNTRUSTED):
        raw = raw.partition("\n\n")[2].replace("\n</untrusted_tool_result>", "")
    try:
        body, end = _decode(raw) if raw.startswith("{") else (None, 0)
    except (ValueError, RecursionError):
        body, end = None, 0
    return body, raw[end:] if body else raw.partition(LOOP_WARNING)[0]


def plain_status(text: str) -> Status | None:
    """The status of a result that the host wrote because the tool gave none."""
    return next((status for start, status in PLAIN_STATUSES if start.match(text)), None)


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


def _status(body: dict[str, Json]) -> Status:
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


def _text(body: dict[str, Json]) -> str:
    lint = as_dict(body.get("lint"))
    if lint.get("status") == "error" and "Pre-existing" not in as_text(lint.get("message")):
        return as_text(lint.get("output"))
    output = next((body[key] for key in OUTPUT if as_str(body.get(key)) is not None), None)
    error = as_text(body.get("error") or None)
    if output is None and not error:
        return _listing(body) if "total_count" in body else as_text(body)
    return "\n".join(filter(None, (output, "" if error in (output or "") else error)))


def _listing(found: dict[str, Json]) -> str:
    """A search's hits as grep would print them, so that no hits is no text."""
    matches = [
        ":".join(as_text(match.get(key)) for key in ("path", "line", "content"))
        for match in map(as_dict, as_list(found.get("matches")))
    ]
    counts = [f"{path}:{count}" for path, count in as_dict(found.get("counts")).items()]
    return "\n".join([*matches, *counts, *map(as_text, as_list(found.get("files")))])
