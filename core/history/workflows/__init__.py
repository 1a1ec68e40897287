"""Routines: sequences of commands that recur across the sessions of a project and merit a script.

calls -> `invocations` -> `stretches` -> `mining` -> `templates` -> `Workflow`
"""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from ...model import JsonObject, plain
from ...normalize import MARKER
from ...shell import words_of
from .invocations import STAGING, Argument, Invocation, Unknown
from .mining import MIN_SESSIONS, Candidate, candidates
from .stretches import Stretch, Use
from .templates import Parameter, StepTemplate, shown, templates_of

if TYPE_CHECKING:
    from ...redact import Redactor

MAX_WORKFLOWS = 20  # of one project
_NEARLY_ALWAYS = 0.75
Call = tuple[str, int, int]  # a run, a step, and a position in its line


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


def workflows_of(project: str | None, stretches: Sequence[Stretch]) -> list[Workflow]:
    """The routines of one project, each in one form only. The best come first."""
    routines = _whole([each for each in candidates(stretches) if _is_routine(each)])
    routines.sort(key=lambda each: (-each.turns_saved, -len(each.kinds), -each.sessions))
    chosen: list[Workflow] = []
    listed: list[Invocation] = []
    covered: set[Call] = set()
    for found in routines:
        if len(chosen) < MAX_WORKFLOWS and _is_new(found, listed) and _is_apart(found, covered):
            chosen.append(workflow_of(project, found))
            listed += found.example
            covered.update(_calls(found))
    return chosen


def _is_routine(found: Candidate) -> bool:
    steps = found.example
    return (
        found.turns_saved >= MIN_SESSIONS
        and len(_jobs(steps)) > 1
        and steps[-1].name != STAGING
        and sum(not step.shell_text for step in steps) * 2 >= len(steps)
        and not _repeats_a_step(found)
    )


def _jobs(steps: Sequence[Invocation]) -> dict[tuple[str, str], Invocation]:
    """The different things that the steps do. A narrower run of a check is the same thing."""
    return {(s.name, s.check or s.task): s for s in steps if s.name != STAGING}


def _repeats_a_step(found: Candidate) -> bool:
    """Such as one reply after another, or a second round of checks. A second push is none."""
    if len(set(found.kinds)) == len(found.kinds):
        return False
    steps = zip(workflow_of(None, found).steps, found.example, strict=True)
    commands = [s.command(named=False) for s, ran in steps if ran.check or not s.is_constant]
    return len(set(commands)) < len(commands) or found.kinds[0] == found.kinds[-1]


def _whole(routines: list[Candidate]) -> list[Candidate]:
    """Without those that nearly always ran as part of a slightly longer one."""
    most: dict[tuple[int, ...], int] = {}
    for each in routines:
        for part in (each.kinds[1:], each.kinds[2:], each.kinds[:-1], each.kinds[:-2]):
            most[part] = max(most.get(part, 0), len(each.occurrences))
    return [r for r in routines if most.get(r.kinds, 0) < _NEARLY_ALWAYS * len(r.occurrences)]


def _is_new(found: Candidate, listed: Sequence[Invocation]) -> bool:
    """Whether two of its jobs, or half of them, are in no workflow that is already chosen."""
    own, known = _jobs(found.example), _jobs(listed)
    new = [step for job, step in own.items() if job not in known]
    if not {step.program for step in own.values()}.isdisjoint(step.program for step in listed):
        # Beside the same tools, another way to test is nothing new, and another check is little.
        checks = {step.check for step in listed}
        worth = sum((step.check not in checks) / 2 if step.check else 1 for step in new)
        return worth >= min(2, len(own) / 2)
    return True


def _is_apart(found: Candidate, covered: set[Call]) -> bool:
    """Whether at most half of its calls already count for another workflow."""
    calls = _calls(found)
    return len(calls & covered) * 2 <= len(calls)


def _calls(found: Candidate) -> set[Call]:
    return {(use.run_id, use.step, use.part.position) for each in found.occurrences for use in each}
