"""What a Gemini CLI tool answered. Its own status says only whether the tool ran."""

import re

from ...core.model import Json, Place, Result, Status
from ..shared.content import text_of
from ..shared.values import as_dict, as_int, as_list, as_str, as_text, as_time, decoded, dig

STATUSES = {"success": Status.OK, "error": Status.ERROR, "cancelled": Status.CANCELLED}
REFUSED = re.compile(r"User (?:denied|did not allow)|denied by policy")
# The shell tool succeeds whatever the exit code. Newer versions print that only if it is not 0.
OUTPUT = re.compile(r"^(?:Output|Stdout): ", re.MULTILINE)
FOOTER_LINE = re.compile(
    r"(Exit Code|Signal|Background PIDs|Process Group PGID): (.*)|</untrusted\w*>"
)
FOOTER_LINES = 5
# So does a subagent's call, however the subagent ended.
SUBAGENT_ENDED = re.compile(r"Subagent '[^'\n]*' (?:failed|finished\.\nTermination Reason: (\w+))")
TERMINATIONS = {"GOAL": Status.OK, "TIMEOUT": Status.TIMEOUT, "ABORTED": Status.CANCELLED}


def words_in(content: Json) -> str:
    parts = content if isinstance(content, list) else [content]
    said = [part for part in parts if as_str(part) or dig(part, "text")]
    return text_of([part for part in said if not dig(part, "thought")])


def read_result(call: dict[str, Json], place: Place) -> Result | None:
    status, parts = STATUSES.get(as_text(call.get("status"))), call.get("result")
    if status is None:
        return None
    responses = [dig(part, "functionResponse", "response") for part in as_list(parts) or [parts]]
    said = (as_text(dig(each, "error") or as_dict(each).get("output", each)) for each in responses)
    text = (
        "\n".join(filter(None, said)) or words_in(parts) or as_str(call.get("resultDisplay")) or ""
    )
    result = Result(place, text, status, time=as_time(call.get("timestamp")))
    if status is not Status.OK and REFUSED.search(text, 0, 200):
        result.status = Status.DENIED
    elif call.get("name") == "run_shell_command":
        _read_shell(result)
    elif ended := SUBAGENT_ENDED.match(text):
        result.status = TERMINATIONS.get(ended[1], Status.ERROR)
    return result


def _read_shell(result: Result) -> None:
    if result.text.startswith("Command was automatically cancelled"):
        result.status = Status.TIMEOUT
    elif result.text.startswith("Command was cancelled by user"):
        result.status = Status.CANCELLED
    elif result.text.startswith("Command moved to background"):
        result.status = Status.RUNNING
    elif start := OUTPUT.search(result.text):
        lines = result.text[start.end() :].rstrip().rsplit("\n", FOOTER_LINES)
        footer = {}
        while len(lines) > 1 and (found := FOOTER_LINE.fullmatch(lines[-1])):
            footer[found[1]] = found[2]
            lines.pop()
        result.text = "\n".join(lines).removesuffix("\nError: (none)").removeprefix("(empty)")
        killed = footer.get("Signal", "0") not in ("0", "(none)")
        result.exit_code = None if killed else as_int(decoded(footer.get("Exit Code", "0")))
        if killed or result.exit_code:
            result.status = Status.ERROR
