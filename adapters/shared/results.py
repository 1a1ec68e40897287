"""A result's status and exit code, from the conventions by which harnesses put them in its text."""

import re

from ...core.model import Place, Result, Status
from .hermes_results import plain_status, read_result, split_result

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


Parsed = tuple[Status, int | None, str]


def _exit(text: str) -> Parsed | None:
    if found := EXIT_CODE.match(text):
        code, output = int(found[found.lastindex or 0]), text[found.end() :]
        if text.startswith("<"):
            exception = text[: found.end()].partition("</exception>")[0].partition("<exception>")[2]
            output = _unwrapped(output) + exception
            if " timed out after " in exception:
                return Status.TIMEOUT, None, output
    elif found := CLOSING_EXIT_CODE.search(text, max(0, len(text) - EDGE)):
        code, output = int(found[1]), text[: found.start()]
        if code == -1:
            return Status.RUNNING, None, output
    else:
        return None
    return (_failure_named(output) or Status.ERROR) if code else Status.OK, code, output


def _task(text: str) -> Parsed | None:
    if IN_BACKGROUND.match(text):
        return Status.RUNNING, None, text
    if text.startswith(("<status>", "<retrieval_status>")):
        found = POLLED.search(text, 0, EDGE)
        if found and found[1] in TASK_STATUSES:
            code = int(found[2]) if found[2] else None
            return TASK_STATUSES[found[1]], code, _unwrapped(text[found.end() :]).strip()
    return None


def _failure(text: str) -> Parsed | None:
    said = text.removeprefix("Error: ")
    if said.startswith("<tool_use_error>"):
        said = _unwrapped(said.removeprefix("<tool_use_error>"))
    if status := _failure_named(said):
        return status, None, said
    if text.startswith(ERROR_MARKS):
        return Status.ERROR, None, said if "<tool_use_error>" in text[:EDGE] else text
    return None


def _failure_named(text: str) -> Status | None:
    return next((status for status, start in FAILURES.items() if start.match(text)), None)


def _is_from_hermes(text: str) -> bool:
    if not text.startswith("{"):
        return not text.startswith("Error: ") and plain_status(text) is not None
    body = split_result(text)[0] or {}
    return "exit_code" in body or "success" in body or bool(body.get("error"))


def _unwrapped(text: str) -> str:
    return WRAPPING.sub("", text)


def _without_reminders(text: str) -> str:
    """Claude Code adds its own reminders to the end of a result."""
    end = len(text)
    while (close := text.rfind(REMINDER_END, max(0, end - EDGE), end)) >= 0:
        start = text.rfind(REMINDER, 0, close)
        if start <= 0 or text[close + len(REMINDER_END) : end].strip():
            break
        end = start
    return text if end == len(text) else text[:end].rstrip()
