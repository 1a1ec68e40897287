"""How the rules' sentences name a run's calls and files, with or without its text."""

from ..model import Action, FileChange, Step
from ..words import label, one_line, plural

LONGEST = 48
_KINDS = {"test": "test run", "build": "build", "lint": "lint run"}
_VERBS = {Action.READ: "the read of", Action.SEARCH: "the search in", Action.EDIT: "the edit to"}


def named(step: Step) -> str:
    """`pytest -q` in backticks, "the edit to tax.py", or "the terminal call"."""
    if step.facts.shell and step.line:
        return f"`{one_line(_without_cd(step.line), LONGEST)}`"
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


def _without_cd(command: str) -> str:
    first, joined, rest = command.partition("&&")
    return rest if joined and first.startswith("cd ") and "\n" not in first else command
