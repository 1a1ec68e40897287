"""Which turns of a session are a branch's work. One session can go through several branches."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ...model import Run, Turn
from ...normalize import is_branch

_SWITCH = re.compile(
    r"\bgit (?:checkout|switch) (?:-q )?(?P<new>-[bBcC] )?[\"']?(?P<name>[^\s\"';&|]+)"
)


class Branch(NamedTuple):
    name: str | None  # None while `HEAD` is detached
    base: str  # as the user would name it
    began: float  # no earlier turn counts for being on this branch alone


def turns_on(branch: Branch, run: Run, writing: Collection[int]) -> list[Turn]:
    """The turns that were on the branch, and those around the `writing` ones, which changed it."""
    names = dict(_branches(run))
    own = {
        turn.number
        for turn in run.turns
        if (name := names[turn.number]) and branch.name and is_branch(branch.name, name)
        if _ended(turn) >= branch.began
    }
    # Work often starts on another branch, or reaches this one by a merge.
    around, is_same_work = {names[number] for number in writing}, False
    for turn in run.turns:
        is_inside = bool(writing) and min(writing) <= turn.number <= max(writing)
        goes_on = is_same_work and (is_inside or not turn.checkable_edits)
        is_same_work = turn.number in writing or (goes_on and names[turn.number] in around)
        own |= {turn.number} if is_same_work else set()
    return [turn for turn in run.turns if turn.number in own]


def until_left(run: Run, last: Turn) -> Run:
    """Without the turns after `last` that are on other branches, whose checks ran other code."""
    names = dict(_branches(run))
    end = max(number for number, name in names.items() if name == names[last.number])
    steps = max(step.number for turn in run.turns if turn.number <= end for step in turn.steps)
    return run if steps == len(run.steps) else replace(run, steps=run.steps[:steps])


def _branches(run: Run) -> Iterator[tuple[int, str | None]]:
    """Where each turn ended. Some harnesses record only the first branch, so commands count too."""
    recorded = run.session.branch_history
    name = recorded.pop(0)[0] if recorded else None
    for turn in run.turns:
        for step in turn.own:
            while recorded and step.time and recorded[0][1] <= step.time:
                name = recorded.pop(0)[0]
            for switch in _SWITCH.finditer(step.line or "") if step.succeeded else ():
                if step.facts.shell and (switch["new"] or step.facts.switches):
                    name = switch["name"]
        yield turn.number, name


def _ended(turn: Turn) -> float:
    return max(step.time or 0 for step in turn.steps)
