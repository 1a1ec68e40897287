"""A routine of a project, with the occurrences that it was learned from."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from ...model import JsonObject, plain
from ...shell import words_of
from .invocations import MARKER, Argument, Invocation, Unknown
from .mining import Candidate
from .stretches import Use
from .templates import Parameter, StepTemplate, shown, templates_of

if TYPE_CHECKING:
    from ...redact import Redactor


class Workflow(Struct, frozen=True):
    project: str | None
    steps: list[StepTemplate]
    parameters: list[Parameter]
    found: Candidate

    @property
    def evidence(self) -> list[tuple[str, list[int]]]:
        """The run and the steps of each occurrence."""
        return [
            (uses[0].run_id, list(dict.fromkeys(use.step for use in uses)))
            for uses in self.found.occurrences
        ]

    def as_json(self, rank: int) -> JsonObject:
        """A row of `workflows --json`."""
        return {
            "rank": rank,
            "project": self.project,
            "turns_saved": self.found.turns_saved,
            "sessions": self.found.sessions,
            "occurrences": len(self.found.occurrences),
            "commands": [step.command() for step in self.steps],
            "steps": list(map(_step_as_json, self.steps)),
            "parameters": list(map(plain, self.parameters)),
            "evidence": [{"run_id": run_id, "steps": steps} for run_id, steps in self.evidence],
        }


def workflow_of(project: str | None, found: Candidate) -> Workflow:
    invocations = [[use.invocation for use in uses] for uses in found.occurrences]
    return Workflow(project, *templates_of(invocations), found)


def redacted(workflow: Workflow, redactor: "Redactor") -> Workflow:
    """Redacted again under today's rules. A whole command is searched, for the sake of labels."""
    distinct = list(
        dict.fromkeys(u.invocation for uses in workflow.found.occurrences for u in uses)
    )
    for each in distinct:
        redactor.learn([_line(each.arguments), each.shell_text, each.after])
    again = {each: _redacted(each, redactor) for each in distinct}
    occurrences: list[Sequence[Use]] = [
        [replace(use, invocation=again[use.invocation]) for use in uses]
        for uses in workflow.found.occurrences
    ]
    return workflow_of(workflow.project, replace(workflow.found, occurrences=occurrences))


def _redacted(invocation: Invocation, redactor: "Redactor") -> Invocation:
    def argument(old: Argument, text: str) -> Argument:
        hidden = Unknown.REDACTED if MARKER.search(text) else None
        return replace(old, text=text, unknown=old.unknown or hidden)

    line = redactor.text(_line(invocation.arguments))
    texts = words_of(line) or []
    shell_text = invocation.shell_text and redactor.text(invocation.shell_text)
    if len(texts) != len(invocation.arguments):  # a marker took the place of several words
        shell_text = shell_text or line
    return replace(
        invocation,
        name=redactor.text(invocation.name),
        arguments=tuple(map(argument, invocation.arguments, texts)),
        folder=argument(invocation.folder, redactor.text(invocation.folder.text)),
        shell_text=shell_text,
        after=invocation.after and redactor.text(invocation.after),
    )


def _line(arguments: Sequence[Argument]) -> str:
    return shlex.join(each.text for each in arguments)


def _step_as_json(step: StepTemplate) -> JsonObject:
    return {
        "command": step.command(),
        "argv": [shown(word, quoted=False) for word in step.words] or None,
        "folder": shown(step.folder, quoted=False) or None,
        "after": step.after,
        "destructive": not step.is_harmless,
        "cut": step.cut,
    }
