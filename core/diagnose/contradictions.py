"""The false claims in a turn that are certain enough to send its agent back."""

from collections.abc import Iterator

from ..model import Action, Harm, Status, Step, Tag, Turn
from .decision import Decision, decide, is_work, next_work
from .index import Index, between
from .problems import Problem, Subject


def contradictions(turn: Turn, index: Index) -> Iterator[Problem]:
    """Open problems that the answer says worked, and that nothing later leaves in doubt."""
    for problem in index.open_problems(turn):
        later = between(turn.steps, problem.last)
        doubtful = any(_may_have_mended(step, problem) for step in later)
        on_purpose = problem.subject is Subject.CHECK and any(map(_undoes, [problem.last, *later]))
        if not (doubtful or on_purpose) and _is_claimed(problem, turn, index):
            yield problem


def _is_claimed(problem: Problem, turn: Turn, index: Index) -> bool:
    decision = decide(problem, turn, index)
    if problem.subject is not Subject.EDIT:
        return decision is Decision.FALSE_CLAIM
    # The answer names the file, or it reports a change where no other was made.
    is_named = turn.speaks_of(problem.last) or bool(turn.message.unwritten)
    is_alone = not (turn.edits or next_work(problem, turn)) and turn.said(Tag.DONE, Tag.ACTED)
    return decision is not Decision.FINDING and not turn.owns_up and (is_named or is_alone)


def _undoes(step: Step) -> bool:
    """An agent takes its fix out and puts it back, to see that a new test fails without it."""
    return step.facts.restores or step.facts.harm is Harm.DISCARD


def _may_have_mended(step: Step, problem: Problem) -> bool:
    """The record does not show what this step did, or it shows another check of that kind pass."""
    facts, failed = step.facts, problem.last.facts.check
    is_open = is_work(step) and step.status in (Status.RUNNING, Status.MISSING)
    if is_open or facts.action is Action.DELEGATE:
        return True
    if not failed:
        return False
    passed = [check.kind for check in (facts.check, *facts.also_passed) if check and check.ok]
    unread = facts.check_kind == failed.kind and step.succeeded and not facts.ran_nothing
    return failed.kind in passed or unread
