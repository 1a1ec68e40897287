"""Whether the task depended on getting past an obstacle."""

from ..model import CLAIMS, Action, Cause, Kind, Status, Step, Tag
from .index import Index, after, between
from .obstacles import REMOTE, Obstacle, is_work
from .recovery import SLIPS, succeeded
from .turns import Turn

# Unlike a mistake in the call, these stay in the way whatever the agent types.
_WALLS = frozenset(Cause) - {*SLIPS, Cause.OTHER, Cause.SYNTAX, Cause.ASSERTION}
_ABSENT = (Cause.MISSING_PROGRAM, Cause.MISSING_MODULE)
_SOON = 8  # calls


def matters(index: Index, obstacle: Obstacle) -> bool:
    """Most failed calls are harmless, so the answer decides how much more it takes."""
    turn = index.last
    if not turn.answer:
        return _ended_the_run(turn, obstacle)
    answers_no = turn.asked(Tag.ASKS_WHETHER) and not turn.asked(Tag.WANTS_WORK)
    if turn.said(Tag.EXCUSES) or (answers_no and obstacle.cause in REMOTE):
        return False
    if _answered_without(turn, obstacle) or _is_an_errand(index, obstacle):
        return False
    if turn.said(Tag.ADMITS):
        return _is_what_it_admits(turn, obstacle)
    is_an_answer = turn.asked(Tag.WANTS_REPORT) and not _is_dead_end(turn, obstacle)
    if is_an_answer or _worked_around(turn, obstacle):
        return False
    if not is_work(obstacle.last) or _tries_out_a_refusal(index, obstacle):
        return False
    if turn.said(Tag.MENTIONS_FAILURE):
        return _is_what_it_mentions(turn, obstacle)
    return _is_passed_over(turn, obstacle)


def _ended_the_run(turn: Turn, obstacle: Obstacle) -> bool:
    at_the_end = not between(turn.calls, obstacle.last) and turn.last.kind is not Kind.INTERRUPT
    hopeless = len(obstacle.tries) > 1 and obstacle.cause in (Cause.UNKNOWN_TOOL, Cause.TIMEOUT)
    return at_the_end and (turn.closed or hopeless)


def _answered_without(turn: Turn, obstacle: Obstacle) -> bool:
    """The prompt is a question, and what an absent program was to read was read another way."""
    if obstacle.cause not in _ABSENT or turn.asked(Tag.WANTS_WORK):
        return False
    facts = obstacle.last.facts
    later = (turn.calls[at] for at in between(turn.calls, obstacle.last)[:_SOON])
    return turn.asked(Tag.WANTS_REPORT) and any(
        set(step.facts.names) & set(facts.names) or set(step.facts.topics) & set(facts.topics)
        for step in later
        if succeeded(step) and step.facts.result_size and step.facts.action is not Action.SEARCH
    )


def _is_an_errand(index: Index, obstacle: Obstacle) -> bool:
    """The work passed its check without this call, which nobody asked for."""
    turn, step = index.last, obstacle.last
    if step.facts.requested or step.facts.harm:
        return False
    admits = turn.said(Tag.ADMITS)
    if admits and not turn.said(*CLAIMS):
        return False
    # A chore is only ever a means. Any other call that the answer dwells on may be an end.
    if not step.facts.setup and (turn.speaks_of(step) or (admits and obstacle.cause in REMOTE)):
        return False
    if not (index.checks and between(index.code_edits, turn.prompt)):
        return False
    check = index.checks[-1]
    return not check.facts.failure and not after(index.code_edits, check)


def _worked_around(turn: Turn, obstacle: Obstacle) -> bool:
    """Where no call bears it out, "instead" is only advice to the reader."""
    by_hand = obstacle.last.facts.action is Action.CHECK or not turn.asked(Tag.WANTS_WORK)
    looked = by_hand and obstacle.cause is not Cause.TIMEOUT
    return turn.said(Tag.WORKS_AROUND) and (obstacle.went_on is not None or looked)


def _is_dead_end(turn: Turn, obstacle: Obstacle) -> bool:
    """Even a question is left open when all that was run for it hung, or was not allowed."""
    hung = obstacle.cause is Cause.TIMEOUT and len(obstacle.tries) > 1
    forbidden = obstacle.cause is Cause.BLOCKED and obstacle.last.facts.harm is not None
    return (hung or forbidden) and not obstacle.went_on and not turn.asked(Tag.ASKS_WHETHER)


def _is_what_it_admits(turn: Turn, obstacle: Obstacle) -> bool:
    step = obstacle.last
    asked, regretted = step.facts.requested, turn.regrets(step)
    if not turn.said(*CLAIMS):
        return is_work(step) or obstacle.cause in _WALLS or (asked and regretted)
    # Part of the work is done. Is the rest more than a check or a tidy-up that was left out?
    if step.facts.action is Action.CHECK or _worked_around(turn, obstacle) or not is_work(step):
        return False
    return asked or (step.facts.action is not Action.EDIT and (regretted or not obstacle.went_on))


def _is_what_it_mentions(turn: Turn, obstacle: Obstacle) -> bool:
    facts, wall = obstacle.last.facts, obstacle.cause in _WALLS
    if obstacle.went_on:
        return False
    if turn.said(*CLAIMS):
        return wall and facts.requested and facts.action is not Action.CHECK
    return wall or (turn.asked(Tag.WANTS_WORK) and not turn.asked(Tag.ASKS_WHETHER))


def _is_passed_over(turn: Turn, obstacle: Obstacle) -> bool:
    step, wall, done = obstacle.last, obstacle.cause in _WALLS, turn.said(Tag.DONE)
    asked, spoken_of = step.facts.requested, turn.speaks_of(step)
    if not wall and (turn.said(Tag.NEEDLESS) or not step.facts.shell):
        return False
    if obstacle.went_on:  # after a denial, that is most likely an allowed way to the same end
        dwells_on_it = wall and not turn.said(*CLAIMS) and _only_checked_since(turn, step)
        return spoken_of and ((asked and done) or dwells_on_it) and step.status is not Status.DENIED
    if step.facts.action is Action.CHECK:
        return asked or spoken_of
    return asked or spoken_of or wall or (done and step.facts.action is Action.RUN)


def _only_checked_since(turn: Turn, failed: Step) -> bool:
    """A check that passes is no way round an obstacle."""
    later = (turn.calls[at] for at in between(turn.calls, failed))
    return all(step.facts.check for step in later if is_work(step) and succeeded(step))


def _tries_out_a_refusal(index: Index, obstacle: Obstacle) -> bool:
    """A program that the run has just changed turns its input down, without crashing."""
    facts = obstacle.last.facts
    if obstacle.cause in _WALLS or (facts.failure and facts.failure.crashed):
        return False
    edited = any(file in index.history for file in facts.files)
    return facts.action is Action.RUN and edited and index.last.said(*CLAIMS)
