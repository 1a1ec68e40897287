"""Which steps of a session are a branch's work. One session can go through several branches."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from ...model import Run, Step, Turn
from ...normalize import is_branch

_SWITCH = re.compile(
    r"\bgit (?:checkout|switch) (?:-q )?(?P<new>-[bBcC] )?[\"']?(?P<name>[^\s\"';&|]+)"
)


class Branch(NamedTuple):
    name: str | None  # None while `HEAD` is detached
    base: str  # as the user would name it
    began: float  # no earlier step counts for being on this branch alone
    first_commit: float  # until then, its changes can have been on the base
    former_names: tuple[str, ...] = ()


class Scope:
    """A run, with the branch that each of its steps was on."""

    def __init__(self, branch: Branch, run: Run) -> None:
        self._branch, self._run, self._names = branch, run, dict(_branches(run))

    def name_at(self, step: int) -> str | None:
        return self._names[step]

    def has_left(self, step: Step) -> bool:
        """Whether it ran on the base after the branch's changes were committed elsewhere."""
        name = self._names[step.number]
        is_late = (step.time or 0) > self._branch.first_commit
        return is_late and self._is_near(name) and not self._is_own(name)

    def steps(self, adding: Collection[int], removing: Collection[int]) -> set[int]:
        """Those on the branch, and those around the edits that added or removed its lines."""
        # Any branch can remove the same line, so a removal alone ties none to this one.
        names = {self._names[number] for number in adding}
        writing = {*adding, *(n for n in removing if self._is_near(self._names[n]))}
        names |= {self._names[number] for number in writing}
        turns = [turn for turn in self._run.turns if any(s.number in writing for s in turn.steps)]
        if not self._on_branch:  # it was renamed since, or has come here by a merge
            names |= {self._names[turn.own[-1].number] for turn in turns}
        around = (step.number for turn in self._same_work(turns, names) for step in turn.steps)
        return self._on_branch | {number for number in around if self._names[number] in names}

    def until_left(self, steps: Collection[int]) -> Run:
        """Without what came after these on other branches, whose checks ran other code."""
        return until_each_left(self._run)[self._names[max(steps)]]

    @cached_property
    def _on_branch(self) -> set[int]:
        own = {name for name in set(self._names.values()) if self._is_own(name)}
        steps = (step for step in self._run.steps if self._names[step.number] in own)
        return {step.number for step in steps if (step.time or 0) >= self._branch.began}

    def _is_own(self, name: str | None) -> bool:
        own = filter(None, (self._branch.name, *self._branch.former_names))
        return name is not None and any(is_branch(each, name) for each in own)

    def _is_near(self, name: str | None) -> bool:
        """Work often starts on the base, before the branch is made."""
        return not name or self._is_own(name) or f"/{self._branch.base}".endswith(f"/{name}")

    def _same_work(self, writing: list[Turn], names: set[str | None]) -> Iterator[Turn]:
        """These turns, those between them, and those that follow until another change begins."""
        numbers, is_same_work = {turn.number for turn in writing}, False
        for turn in self._run.turns if writing else ():
            is_inside = writing[0].number <= turn.number <= writing[-1].number
            goes_on = is_same_work and (is_inside or not turn.checkable_edits)
            is_same_work = turn.number in numbers or (
                goes_on and self._names[turn.own[0].number] in names
            )
            if is_same_work:
                yield turn


def until_each_left(run: Run) -> dict[str | None, Run]:
    """For each branch that a run was on, the run up to its last step there."""
    ends = {name: number for number, name in _branches(run)}
    return {
        name: run if end == len(run.steps) else replace(run, steps=run.steps[:end])
        for name, end in ends.items()
    }


def _branches(run: Run) -> Iterator[tuple[int, str | None]]:
    """By step. Some harnesses record only the first branch, so commands count too."""
    recorded = run.session.branch_history
    name = recorded.pop(0)[0] if recorded else None
    for turn in run.turns:
        for step in turn.steps:
            if step.agent == turn.own[0].agent:
                while recorded and step.time and recorded[0][1] <= step.time:
                    name = recorded.pop(0)[0]
                name = _switched_to(step) or name
            yield step.number, name


def _switched_to(step: Step) -> str | None:
    switches = _SWITCH.finditer(step.line or "") if step.succeeded and step.facts.shell else ()
    return next((s["name"] for s in reversed([*switches]) if s["new"] or step.facts.switches), None)
