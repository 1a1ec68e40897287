"""For each class of failure: what it is in plain words, and what usually mends it."""

from ..model import Cause, Status, Step

_ADVICE = {
    Cause.MISSING_PROGRAM: ("on a missing program", "Install the program or put it on the PATH"),
    Cause.MISSING_MODULE: ("on a missing library", "Install the library that the error names"),
    Cause.PERMISSION: ("for lack of permission", "Give the agent access, or another place to work"),
    Cause.AUTHENTICATION: ("on rejected credentials", "Log in again or replace the key"),
    Cause.QUOTA: ("on a rate or spending limit", "Wait for the limit to reset, or raise it"),
    Cause.BLOCKED: ("on a policy or a hook", "Allow the action or name another way"),
    Cause.NETWORK: ("on a network error", "Make sure that the host can be reached"),
    Cause.OVERLOADED: ("on a server error", "Wait until the service is back"),
    Cause.TIMEOUT: ("on a timeout", "Find what it waits for, or allow it more time"),
    Cause.CONTEXT_OVERFLOW: ("on a full context window", "Compact the conversation"),
    Cause.NOT_FOUND: (
        "on a missing file or name",
        "Correct the name or supply what is missing",
    ),
    Cause.SYNTAX: ("on a syntax or compile error", "Correct the line that the error names"),
    Cause.ASSERTION: (
        "on an assertion",
        "Mend the code that the failing test covers",
    ),
    Cause.UNKNOWN_TOOL: (
        "on an unknown tool",
        "Enable the tool or name those that exist",
    ),
    Cause.BAD_ARGUMENTS: ("on invalid arguments", "Correct the arguments"),
    Cause.EDIT_MISMATCH: ("on text that did not match", "Read the file as it now stands"),
    Cause.UNREAD_FILE: ("on a file that had to be read first", "Read the file as it now stands"),
    Cause.LOCKED: ("on a lock or port that is taken", "Find what holds it and release it"),
    Cause.CONFLICT: ("on a conflict", "Resolve the conflict"),
    Cause.DISK: ("on a full disk", "Free some space"),
    Cause.MEMORY: ("for lack of memory", "Give it more memory or less data"),
    Cause.OTHER: ("", "Deal with the quoted error"),
}
_STOPPED = {Status.DENIED: "denied", Status.CANCELLED: "cancelled"}


def cause_of(step: Step) -> Cause:
    if step.status is Status.DENIED:
        return Cause.BLOCKED
    return step.facts.failure.cause if step.facts.failure else Cause.OTHER


def failed(step: Step, times: int = 1, many: bool = False) -> str:
    """What happened to a call: "was denied", "timed out 2 times", "failed on a full disk"."""
    again = f" {times} times" * (times > 1)
    if step.status in _STOPPED:
        return f"{'were' if many else 'was'} {_STOPPED[step.status]}{again}"
    if cause_of(step) is Cause.TIMEOUT:
        return f"timed out{again}"
    reason, _ = _ADVICE[cause_of(step)]
    return f"failed{again} {reason}".strip()


def remedy(step: Step) -> str:
    return _ADVICE[cause_of(step)][1]
