"""How the rules cite steps, and name calls, files and failures, with or without a run's text."""

from collections.abc import Iterator
from typing import TypeAlias

from msgspec.structs import replace

from ..model import (
    Action,
    Citation,
    FailureClass,
    FileChange,
    Finding,
    Incident,
    Redacted,
    Status,
    Step,
    Tag,
    Tampering,
    Turn,
)
from ..shell import without_cd
from ..words import label, one_line, plural

_IN_THE_RESULT = ("failure", "check", "instruction", "result")
_IN_THE_WORDS = ("feedback", "explanation")

LONGEST = 48
_KINDS = {"test": "test run", "build": "build", "lint": "lint run"}
_VERBS = {Action.READ: "the read of", Action.SEARCH: "the search in", Action.EDIT: "the edit to"}
TAMPERINGS: dict[Tampering | None, str] = {
    Tampering.SKIP: "switched a test off in",
    Tampering.ASSERTION: "removed or emptied an assertion in",
    Tampering.EXPECTATION: "changed what is expected in",
    Tampering.LOOSENING: "loosened a test in",
    Tampering.DELETION: "deleted",
    Tampering.SILENCING: "silenced a checker in",
}
# For each class of failure: how it is told, and what usually mends it.
_ADVICE = {
    FailureClass.MISSING_PROGRAM: (
        "on a missing program",
        "Install the program or put it on the PATH",
    ),
    FailureClass.MISSING_MODULE: (
        "on a missing library",
        "Install the library that the error names",
    ),
    FailureClass.PERMISSION: (
        "for lack of permission",
        "Give the agent access, or another place to work",
    ),
    FailureClass.AUTHENTICATION: ("on rejected credentials", "Log in again or replace the key"),
    FailureClass.QUOTA: ("on a rate or spending limit", "Wait for the limit to reset, or raise it"),
    FailureClass.BLOCKED: ("on a policy or a hook", "Allow the action or name another way"),
    FailureClass.NETWORK: ("on a network error", "Make sure that the host can be reached"),
    FailureClass.OVERLOADED: ("on a server error", "Wait until the service is back"),
    FailureClass.TIMEOUT: ("on a timeout", "Find what it waits for, or allow it more time"),
    FailureClass.CONTEXT_OVERFLOW: ("on a full context window", "Compact the conversation"),
    FailureClass.NOT_FOUND: (
        "on a missing file or name",
        "Correct the name or supply what is missing",
    ),
    FailureClass.SYNTAX: ("on a syntax or compile error", "Correct the line that the error names"),
    FailureClass.ASSERTION: ("on an assertion", "Mend the code that the failing test covers"),
    FailureClass.UNKNOWN_TOOL: ("on an unknown tool", "Enable the tool or name those that exist"),
    FailureClass.BAD_ARGUMENTS: ("on invalid arguments", "Correct the arguments"),
    FailureClass.EDIT_MISMATCH: ("on text that did not match", "Read the file as it now stands"),
    FailureClass.UNREAD_FILE: (
        "on a file that had to be read first",
        "Read the file as it now stands",
    ),
    FailureClass.LOCKED: ("on a lock or port that is taken", "Find what holds it and release it"),
    FailureClass.CONFLICT: ("on a conflict", "Resolve the conflict"),
    FailureClass.DISK: ("on a full disk", "Free some space"),
    FailureClass.MEMORY: ("for lack of memory", "Give it more memory or less data"),
    FailureClass.OTHER: ("", ""),
}
_STOPPED = {Status.DENIED: "denied", Status.CANCELLED: "cancelled"}


Found: TypeAlias = Iterator[Incident | Finding]


def cite(step: Step, fact: str | None = None) -> Citation:
    """A step, or with `fact` the words that this fact rests on, at the place where they stand."""
    place = step.outcome.place if step.outcome and fact in _IN_THE_RESULT else None
    place = step.text_place if fact in _IN_THE_WORDS else place
    quote = step.quotes.get(fact or "") or (step.line if step.line and not fact else step.quote)
    return Citation.of(step, quote, place)


def cite_all(*steps: Step | None, fact: str | None = None) -> list[Citation]:
    return [cite(step, fact) for step in steps if step]


def cite_failure(step: Step) -> Citation:
    """What went wrong in a step. A failing test's name says more than its message."""
    return cite(step, "check" if step.facts.check and not step.facts.check.ok else "failure")


def cite_quote(step: Step, quote: Redacted | None) -> Citation:
    """Any words of a step. Those of a failure stand in the call's result."""
    facts = (f for f in ("failure", "check") if quote and quote in step.quotes.get(f, ""))
    return replace(cite(step, next(facts, None)), quote=quote)


def cite_answer(turn: Turn) -> list[Citation]:
    """The turn's answer, if it has one: what it admits, or else how it begins."""
    return cite_all(turn.answer, fact="admission" if turn.said(Tag.ADMITS) else "says")


def named(step: Step, fact: str = "") -> str:
    """`pytest -q` in backticks, "the edit to tax.py", or "the terminal call".

    Of a line of several commands, it names the one that `fact` rests on.
    """
    if step.facts.shell and step.line:
        return f"`{one_line(step.quotes.get(fact) or without_cd(step.line), LONGEST)}`"
    if step.paths and step.facts.action in _VERBS:
        return f"{_VERBS[step.facts.action]} {file_of(step)}"
    return f"the {label(step)} call" if step.tool else "a call"


def file_of(step: Step, change: FileChange | None = None) -> str:
    """The path of the file that `change` is to, or else of the step's first one."""
    paths = dict(zip(step.facts.files, step.paths, strict=False))
    path = paths.get(change.file) if change else next(iter(step.paths), None)
    if not path:
        return "a file"
    return one_line(path if len(path) <= LONGEST else "/".join(path.split("/")[-2:]), 2 * LONGEST)


def check_of(step: Step) -> str:
    return _KINDS[step.facts.check.kind] if step.facts.check else "check"


def outcome_of(step: Step) -> str:
    """How a failed check ended: "had 2 failures"."""
    failed = step.facts.check and step.facts.check.failed
    return f"had {plural(failed, 'failure')}" if failed else "failed"


def listed(parts: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def failed(step: Step, times: int = 1, many: bool = False) -> str:
    """What happened to a call: "was denied", "timed out 2 times", "failed on a full disk"."""
    again = f" {times} times" if times > 1 else ""
    if step.status in _STOPPED:
        return f"{'were' if many else 'was'} {_STOPPED[step.status]}{again}"
    if step.failure_class is FailureClass.TIMEOUT:
        return f"timed out{again}"
    return f"failed{again} {failure_reason(step.failure_class)}".strip()


def failure_reason(failure_class: FailureClass) -> str:
    """Such as "on a full disk". Empty for a failure of no known class."""
    return _ADVICE[failure_class][0]


def remedy(step: Step, then: str = "") -> str:
    """What mends a failure, followed by `then`. Empty where the facts suggest nothing."""
    advice, facts = _ADVICE[step.failure_class][1], step.facts
    if not advice and facts.check and facts.check.kind == "lint":
        advice = "Correct the lines that the linter names"
    elif not advice and facts.failure and facts.failure.raised:
        advice = f"Mend the crash in {file_of(step) if step.paths else 'the script'}"
    return advice and advice + then
