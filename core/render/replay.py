"""Stepping through a run: the current position, and the state that the record shows there."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from ..model import Check, Run
from ..usage import context
from .filters import find
from .timeline import Entry
from .touching import file_names


class Cursor:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self.index = 0
        self.sought = ""

    @property
    def entry(self) -> Entry:
        return self.entries[self.index]

    def move(self, command: str) -> str | None:
        """Follow a command. Where it leads nowhere, stay and say why."""
        way = -1 if command in ("b", "F", "C") or command.startswith("?") else 1
        if command in ("", "n", "b"):
            return self._seek("step", way, lambda entry: True)
        if command in ("f", "F"):
            return self._seek("failure", way, lambda entry: entry.step.failed)
        if command in ("c", "C"):
            return self._seek("cited step", way, lambda entry: entry.cited)
        if command.startswith(("/", "?")):
            self.sought = command[1:] or self.sought
            return self._seek("match", way, lambda entry: bool(find(entry.step, self.sought)))
        return self._jump(command) if command.isdecimal() else "That is not a command."

    def _seek(self, what: str, way: int, wanted: Callable[[Entry], bool]) -> str | None:
        for index in range(self.index + way, len(self.entries) if way > 0 else -1, way):
            if wanted(self.entries[index]):
                self.index = index
                return None
        return f"No {'later' if way > 0 else 'earlier'} {what}."

    def _jump(self, number: str) -> str | None:
        numbers = [str(entry.step.number) for entry in self.entries]
        if number not in numbers:
            return f"The steps go from {numbers[0]} to {numbers[-1]}."
        self.index = numbers.index(number)
        return None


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
