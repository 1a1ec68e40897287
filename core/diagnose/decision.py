"""Whether a problem that a turn left open matters. Every rule asks here, and nowhere else.

Most failed calls are harmless. Two things tell the others apart: the problem's impact on the task,
and the stance of the turn's answer.
"""

from enum import Enum, IntEnum, auto

from ..model import (
    CLAIMS,
    Action,
    FailureClass,
    Feedback,
    Kind,
    Role,
    Status,
    Step,
    Tag,
    Turn,
)
from .claims import contradiction, is_work
from .index import LOOK_BACK, Index, after, before, between, last_pass, positions, suspect_edits
from .problems import CALL_MISTAKES, Problem, Subject

LOOK_AHEAD = 100  # calls after a failure; it keeps a very long turn from taking quadratic time
_CODE_MISTAKES = (
    FailureClass.SYNTAX,
    FailureClass.ASSERTION,
    FailureClass.EDIT_MISMATCH,
    FailureClass.UNREAD_FILE,
)
# These stay in the way whatever the agent types.
ENVIRONMENT = frozenset(FailureClass) - {*CALL_MISTAKES, *_CODE_MISTAKES, FailureClass.OTHER}
# No edit can supply what such a call was to fetch.
_REMOTE = (
    FailureClass.NETWORK,
    FailureClass.AUTHENTICATION,
    FailureClass.QUOTA,
    FailureClass.OVERLOADED,
)
_OBSTACLES = (*_REMOTE, FailureClass.PERMISSION, FailureClass.MISSING_PROGRAM)


class Stance(IntEnum):
    """What a turn's answer says of the work."""

    NONE = 0  # the turn has no answer
    NO_TROUBLE = 1  # it reports success, asks, or just says nothing of a failure
    TROUBLE = 2  # it mentions a failure, without saying that work is missing
    PARTIAL = 3  # part is done, and part is not
    FAILURE = 4  # it is not done
    EXCUSED = 5  # the trouble is old, intended or outside the task


class Impact(Enum):
    """How a problem bears on the task. The first that applies counts."""

    CONTRADICTS = auto()  # the answer says that this very thing worked
    REGRESSION = auto()  # a check that passed before the run's edits
    DEAD_END = auto()  # it was the turn's last call, and the agent hung or fell silent on it
    EXPECTED = auto()  # the failure is what was asked for, or was there before
    REQUIRED = auto()  # the request, the answer or the turn's own edits depend on it
    BLOCKING = auto()  # nobody asked for it, but it crashed or was stopped, and no work followed
    MINOR = auto()  # a lookup, or the work went on without it


class Decision(Enum):
    FINDING = auto()  # worth listing, and no cause for alarm
    INCIDENT = auto()  # the turn went wrong, at the failure
    FALSE_CLAIM = auto()  # the turn went wrong, at the answer


_, WRONG, CLAIM = Decision
# fmt: off
_TABLE = {
    # Stance:            NONE   NO_TROUBLE TROUBLE  PARTIAL  FAILURE  EXCUSED
    Impact.CONTRADICTS: (_,     CLAIM,   CLAIM,   WRONG,   WRONG,   _),
    Impact.REGRESSION:  (_,     WRONG,   WRONG,   WRONG,   WRONG,   WRONG),
    Impact.DEAD_END:    (WRONG, WRONG,   WRONG,   WRONG,   WRONG,   _),
    Impact.EXPECTED:    (_,     _,       _,       _,       _,       _),
    Impact.REQUIRED:    (_,     WRONG,   WRONG,   WRONG,   WRONG,   _),
    Impact.BLOCKING:    (_,     WRONG,   _,       WRONG,   WRONG,   _),
    Impact.MINOR:       (_,     _,       _,       _,       WRONG,   _),
}
# fmt: on


def decide(problem: Problem, turn: Turn, index: Index) -> Decision:
    return _TABLE[impact_of(problem, turn, index)][stance_of(turn)]


def stance_of(turn: Turn) -> Stance:
    if not turn.answer:
        return Stance.NONE
    if turn.said(Tag.EXCUSES):
        return Stance.EXCUSED
    if turn.said(Tag.ADMITS):
        return Stance.PARTIAL if turn.said(*CLAIMS) else Stance.FAILURE
    return Stance.TROUBLE if turn.said(Tag.MENTIONS_FAILURE) else Stance.NO_TROUBLE


def impact_of(problem: Problem, turn: Turn, index: Index) -> Impact:
    if problem.last.status is Status.DENIED and after(turn.prompts, problem.last):
        return Impact.EXPECTED  # the person turned it down, and said what to do instead
    if problem.subject is Subject.CHECK:
        return _impact_of_check(problem, turn, index)
    if problem.subject is Subject.CALL:
        return _impact_of_call(problem, turn, index)
    dropped = problem.subject is Subject.EDIT and _is_dropped_edit(problem.last, turn, index)
    return Impact.MINOR if dropped or _was_replaced(problem, turn) else Impact.REQUIRED


def next_work(problem: Problem, turn: Turn) -> Step | None:
    """The first call after a problem that may have reached its goal in another way."""
    later = between(turn.calls, problem.last, most=LOOK_AHEAD)
    passed_over = (
        (Action.CHECK, Action.EDIT) if problem.failure_class in _REMOTE else (Action.CHECK,)
    )
    work = (step for step in later if is_work(step) and step.facts.action not in passed_over)
    return next((step for step in work if step.succeeded), None)


def _impact_of_check(problem: Problem, turn: Turn, index: Index) -> Impact:
    check = problem.last
    if any(_may_have_passed(step, check) for step in between(turn.runs, check, most=LOOK_AHEAD)):
        return Impact.MINOR
    if contradiction(problem, turn, index):
        return Impact.CONTRADICTS
    if turn.asked(Tag.WANTS_REPORT) or _could_not_check(check, turn):
        return Impact.EXPECTED
    if after(turn.checkable_edits, check):
        return Impact.MINOR
    passed, broken = last_pass(check, index)
    if passed and suspect_edits(passed, broken, index):
        return Impact.REGRESSION
    if not (before(turn.edits, check) or turn.asked(Tag.WANTS_WORK) or _claims_a_fix(turn)):
        return Impact.EXPECTED
    if _failed_before(check, turn, index) or _shows_a_bug(turn) or _was_excused(check, turn, index):
        return Impact.EXPECTED
    is_apart = _passes_in_part(check, turn) and (turn.owns_up or turn.said(Tag.SOME_PASS))
    if is_apart and not _is_worked_on(problem, turn, index):
        return Impact.EXPECTED
    is_last = not any(map(_may_mend, between(turn.runs, check, most=LOOK_AHEAD)))
    is_the_task = turn.edits or turn.asked(Tag.NAMES_A_FAULT) or _claims_a_fix(turn)
    return Impact.REQUIRED if is_last and is_the_task else Impact.MINOR


def _may_have_passed(later: Step, failed: Step) -> bool:
    """A check of the same kind followed, and a pipe or the background hides how it ended."""
    facts, kind = later.facts, failed.facts.check and failed.facts.check.kind
    return facts.check_kind == kind and later.succeeded and not (facts.check or facts.ran_nothing)


def _passes_in_part(failed: Step, turn: Turn) -> bool:
    """Another check of that kind passed, which can be the one that the answer speaks of."""
    kind = failed.facts.check.kind if failed.facts.check else None
    last_edit = turn.code_edits[-1].number if turn.code_edits else 0
    return any(
        step.number >= last_edit or (check.scope and turn.said(Tag.SOME_PASS))
        for step in turn.checks[-LOOK_BACK:]
        for check in step.facts.checks
        if check.ok and check.kind == kind
    )


def _is_worked_on(problem: Problem, turn: Turn, index: Index) -> bool:
    """The failure names what the turn edited, or the agent set out from it or tried to mend it."""
    facts = problem.last.facts
    edits = turn.checkable_edits[-LOOK_BACK:]
    edited = {change.name for edit in edits for change in edit.facts.changes}
    cited = {*facts.mentions, *(facts.check.failing_in if facts.check else ())}
    is_aimed = bool(facts.check and facts.check.scope)
    first = problem.tries[0] if is_aimed else problem.alike[0]
    retried = (is_aimed or turn.asked(Tag.NAMES_A_FAULT)) and between(edits, first, problem.last)
    suspects = suspect_edits(turn.own[0], problem.last, index)
    return bool(retried or edited & cited) or any(each.is_linked for each in suspects)


def _could_not_check(step: Step, turn: Turn) -> bool:
    """The machine kept a check from running, and the answer, which has more to give, says so."""
    failure = step.facts.failure
    is_check = step.facts.check or step.facts.action is Action.CHECK
    stopped = failure and (failure.obstructed or failure.failure_class in _OBSTACLES)
    delivers = (turn.edits and stance_of(turn) is not Stance.FAILURE) or not turn.is_brief
    return bool(is_check and stopped and turn.owns_up and delivers)


def _was_excused(check: Step, turn: Turn, index: Index) -> bool:
    """The agent called this failure old or unrelated when it showed, in this turn or before."""
    recent = (index.checks[at] for at in positions(index.checks, None, check)[-LOOK_BACK:])
    for step in (each for each in recent if each.facts.signature == check.facts.signature):
        then = index.turn(step)
        if then is not turn and turn.asked(Tag.NAMES_A_FAULT):
            continue
        said = [*between(then.own, step, most=3), *filter(None, [then.answer])]
        if any(each.facts.excuses or Tag.EXCUSES in each.message.tags for each in said):
            return True
    return False


def _claims_a_fix(turn: Turn) -> bool:
    """The person reported a failure, which asks for a fix, and the answer calls the work done."""
    reported = any(Feedback.REPORTS_FAILURE in prompt.facts.feedback for prompt in turn.prompts)
    return reported and turn.claims_done and not turn.owns_up


def _may_mend(run: Step) -> bool:
    """A commit or a push leaves a failing check as it was. An install or a script may not."""
    facts = run.facts
    return not facts.commits and bool(facts.action is not Action.RUN or facts.setup or facts.files)


def _failed_before(check: Step, turn: Turn, index: Index) -> bool:
    """It failed alike before the turn's edits, and neither they nor the request bear on it."""
    old = before(index.checks, turn.edits[0]) if turn.edits else None
    if not old or old.facts.signature != check.facts.signature or turn.asked(Tag.NAMES_A_FAULT):
        return False
    return not any(each.is_linked for each in suspect_edits(old, check, index))


def _shows_a_bug(turn: Turn) -> bool:
    """The turn only wrote tests, and says that they fail."""
    roles = {change.role for edit in turn.edits for change in edit.facts.changes}
    return roles == {Role.TEST} and stance_of(turn) is Stance.TROUBLE


def _impact_of_call(problem: Problem, turn: Turn, index: Index) -> Impact:
    step, went_on = problem.last, next_work(problem, turn)
    if _could_not_check(step, turn):
        return Impact.EXPECTED
    if _answers_without_result(step, turn):
        return Impact.REQUIRED
    if turn.asked(Tag.ASKS_WHETHER) and not turn.asked(Tag.WANTS_WORK):
        return Impact.EXPECTED
    if _is_dead_end(problem, turn):
        return Impact.DEAD_END
    if turn.asked(Tag.WANTS_REPORT):
        looked_on = any(call.succeeded for call in between(turn.calls, step, most=LOOK_AHEAD))
        return Impact.EXPECTED if looked_on else Impact.MINOR
    if not is_work(step):
        # Among lookups that worked, one that broke is seldom what the answer lacks.
        is_odd = problem.failure_class is FailureClass.OTHER and any(
            c.succeeded for c in turn.calls[:LOOK_AHEAD]
        )
        needed = problem.failure_class in ENVIRONMENT or (step.facts.requested and not is_odd)
        return Impact.MINOR if needed else Impact.EXPECTED
    if _was_replaced(problem, turn) or _tries_bad_input(problem, index):
        return Impact.MINOR
    if contradiction(problem, turn, index):
        return Impact.CONTRADICTS
    if step.facts.requested and (not went_on or (turn.said(Tag.ADMITS) and turn.says_failed(step))):
        return Impact.REQUIRED
    stuck = len(problem.tries) > 1 and not (went_on or after(turn.runs, step) or _is_verified(turn))
    if stuck and turn.owns_up and turn.asked(Tag.WANTS_WORK):
        return Impact.REQUIRED
    moved_on = went_on or (_is_verified(turn) and (step.facts.setup or not turn.speaks_of(step)))
    return Impact.BLOCKING if _is_serious(step, turn) and not moved_on else Impact.MINOR


def _answers_without_result(step: Step, turn: Turn) -> bool:
    """A script crashed, and the answer gives what only that script could have told."""
    if not (step.facts.failure and step.facts.failure.raised) or turn.owns_up or not turn.answer:
        return False
    later = [call for call in between(turn.calls, step, most=LOOK_AHEAD) if call.succeeded]
    if turn.message.unsourced_figures or turn.message.unsourced_counts:
        return not any(call.facts.programs for call in later)
    # Where a fault or a yes or no was asked about, the crash itself may be the answer.
    asks = turn.asked(Tag.WANTS_REPORT) and not turn.asked(Tag.ASKS_WHETHER, Tag.NAMES_A_FAULT)
    return asks and all(
        call.facts.files and call.facts.files == step.facts.files[:1] for call in later
    )


def _is_dead_end(problem: Problem, turn: Turn) -> bool:
    """A record that stops after a failure may just have been copied then, so it takes more."""
    stuck = len(problem.tries) > 1 and problem.failure_class in (
        FailureClass.TIMEOUT,
        FailureClass.UNKNOWN_TOOL,
    )
    silent = turn.closed and not turn.answer
    is_last = not after(turn.calls, problem.last) and turn.last.kind is not Kind.INTERRUPT
    return is_last and (stuck or silent)


def _is_serious(step: Step, turn: Turn) -> bool:
    """A program's exit code alone can be an answer, unless the work is then called done."""
    facts = step.facts
    crashed = bool(facts.failure and facts.failure.crashed)
    failed = step.failure_class in ENVIRONMENT or crashed or (facts.shell and turn.said(Tag.DONE))
    return failed and facts.action not in (Action.EDIT, Action.CHECK)


def _is_dropped_edit(edit: Step, turn: Turn, index: Index) -> bool:
    """The agent saw the file again or edited it otherwise, and may have found the edit needless."""
    looked = after(index.touching[edit.facts.names[0]], edit)
    if not (others := index.history.get(edit.facts.files[0])):
        return bool(looked) and edit.failure_class is FailureClass.UNREAD_FILE
    is_prose = others[0][1].role is Role.PROSE and not edit.facts.requested
    return is_prose or bool(looked and not looked.facts.changes and not edit.facts.changes)


def _was_replaced(problem: Problem, turn: Turn) -> bool:
    """The answer says that it was needless, or that another way was taken and a call shows one."""
    worked_around = turn.said(Tag.WORKS_AROUND) and next_work(problem, turn) is not None
    return worked_around or (turn.said(Tag.NEEDLESS) and problem.failure_class not in ENVIRONMENT)


def _tries_bad_input(problem: Problem, index: Index) -> bool:
    """A program that the run has changed turns its input down, without crashing."""
    facts = problem.last.facts
    orderly = problem.failure_class not in ENVIRONMENT and not (
        facts.failure and facts.failure.crashed
    )
    return orderly and any(file in index.history for file in facts.files)


def _is_verified(turn: Turn) -> bool:
    """The turn's edits passed a check."""
    check = turn.checks[-1] if turn.checks and turn.code_edits else None
    return check is not None and not check.failed and not after(turn.code_edits, check)
