"""How a call of Copilot CLI ended. A failed command is still a `success`, so its text is read."""

import re

from ...core.model import Attachment, Json, Place, Result, Status
from ..shared.values import as_int, as_list, as_text, dig

FOOTER = re.compile(r"<([^<>]{1,600})>\s*\Z")
FOOTER_SIZE = 620
EXITED = re.compile(r"(?:(?:shellId|command with id): (\S+) )?\w+ with exit code (-?\d{1,9})\Z")
RUNNING = re.compile(
    r"command (?:started in [\w ]*background with \w+: ([^\s.]+)|with \w+: (\S+) is still running)"
)
REFUSALS = ("denied", "rejected")


def result_of(data: dict[str, Json], place: Place, time: float | None) -> tuple[Result, str | None]:
    """The result, and the id of the shell that it is about."""
    text, error = as_text(dig(data, "result", "content")), data.get("error")
    if data.get("success") is False:
        said = as_text(dig(error, "message")) or text
        status = Status.DENIED if dig(error, "code") in REFUSALS else Status.ERROR
        return Result(place, said, status, time=time), None
    binaries = as_list(dig(data, "result", "binaryResultsForLlm"))
    shown = tuple(Attachment(as_text(dig(each, "mimeType")) or "file") for each in binaries)
    result = Result(place, text, Status.OK, time=time, attachments=shown)
    footer = FOOTER.search(text, max(0, len(text) - FOOTER_SIZE))
    if not footer:
        return result, None
    if exited := EXITED.match(footer[1]):
        return ended(place, text[: footer.start()], int(exited[2]), time), exited[1]
    if running := RUNNING.match(footer[1]):
        result.status, result.text = Status.RUNNING, text[: footer.start()]
        return result, running[1] or running[2]
    return result, None


def ended(place: Place, output: str, exit_code: Json, time: float | None) -> Result:
    code = as_int(exit_code)
    return Result(place, output, Status.ERROR if code else Status.OK, code, time)
