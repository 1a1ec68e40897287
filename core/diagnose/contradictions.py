"""The false claims in a turn that are certain enough to send its agent back."""

from collections.abc import Iterator

from ..model import Action, Status, Step, Turn
from .decision import Decision, decide
from .index import Index, between
from .problems import Problem, Subject


def contradictions(turn: Turn, index: Index) -> Iterator[Problem]:
    """Open problems that the answer says worked, and that nothing later leaves in doubt."""
    for problem in index.open_problems(turn):
        later = between(turn.steps, problem.last)
        doubtful = any(_may_have_mended(step, problem) for step in later)
        if not doubtful and _is_claimed(problem, turn, index):
            yield problem


def _is_claimed(problem: Problem, turn: Turn, index: Index) -> bool:
    decision = decide(problem, turn, index)
    if problem.subject is Subject.EDIT:
        return decision is not Decision.FINDING and turn.reports_done(problem.last)
    return decision is Decision.FALSE_CLAIM


def _may_have_mended(step: Step, problem: Problem) -> bool:
    """The record does not show what this step did, or it shows another check of that kind pass."""
    facts, failed = step.facts, problem.last.facts.check
    if facts.action is Action.DELEGATE or step.status in (Status.RUNNING, Status.MISSING):
        return True
    if not failed:
        return False
    passed = [check.kind for check in (facts.check, *facts.also_passed) if check and check.ok]
    unread = facts.check_kind == failed.kind and step.succeeded and not facts.ran_nothing
    return failed.kind in passed or unread
