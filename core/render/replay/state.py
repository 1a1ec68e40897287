"""Where things stood after a step, worked out from the record alone."""

from msgspec import Struct

from ...model import Check, Run
from ...usage import context
from ..filters import file_names


class ChangedFile(Struct, frozen=True):
    path: str
    steps: tuple[int, ...]


class LastCheck(Struct, frozen=True):
    step: int
    result: Check
    stale: bool  # a file has changed since


class State(Struct, frozen=True):
    step: int
    files: tuple[ChangedFile, ...]  # the latest change last
    checks: tuple[LastCheck, ...]  # the latest run last
    context_tokens: int | None  # what the step's agent last sent to the model
    context_from_sizes: bool


def state_at(run: Run, number: int) -> State:
    changes: dict[int, list[int]] = {}
    checks: dict[int, tuple[int, Check]] = {}
    last_change = 0
    for step in run.steps[:number]:
        for file in step.changed:
            changes[file] = changes.pop(file, [])
            changes[file].append(last_change := step.number)
        if check := step.facts.check:
            checks.pop(check.number, None)
            checks[check.number] = (step.number, check)
    names, agent = file_names(run), run.steps[number - 1].agent
    sent = [c.tokens.input for c in context.requests(run) if c.agent == agent and c.step <= number]
    return State(
        step=number,
        files=tuple(ChangedFile(names[file], tuple(steps)) for file, steps in changes.items()),
        checks=tuple(LastCheck(at, check, at < last_change) for at, check in checks.values()),
        context_tokens=sent[-1] if sent else None,
        context_from_sizes=context.from_sizes(run),
    )
