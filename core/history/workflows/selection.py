"""Chooses, among the sequences that recur, the routines that are worth a script."""

from collections.abc import Sequence

from .invocations import STAGING, Invocation
from .mining import MIN_SESSIONS, Candidate, candidates
from .stretches import Stretch
from .workflow import Workflow, workflow_of

MAX_WORKFLOWS = 20  # of one project
_NEARLY_ALWAYS = 0.75

Call = tuple[str, int, int]  # a run, a step, and a position in its line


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
