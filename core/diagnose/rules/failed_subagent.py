"""A subagent failed or ran out of budget, and its parent went on as if it had not."""

from ...model import Action, Confidence, Kind, Status, Step, Stop, Tag, Turn, by_agent, started_by
from ..decision import LOOK_AHEAD, Decision, decide
from ..faults import Fault, Found, cite, cite_answer
from ..index import Index, after, between
from ..problems import Problem, Subject
from ..wording import failed

OWN_WORK = 3  # calls by the parent that pass for doing a job itself


def failed_subagent(turn: Turn, index: Index) -> Found:
    endings = _bad_endings(turn, index)
    delegations = [step for step in turn.steps if step.facts.action is Action.DELEGATE]
    sound = [step for step in delegations if step.succeeded and step.number not in endings]
    started = {started_by(steps): steps for agent, steps in by_agent(turn.steps).items() if agent}
    for number, ending in sorted(endings.items()):
        call = index.run.steps[number - 1]
        redone = after(sound, call if ending.agent else ending) or _own_work(
            call, started.get(number, []), turn
        )
        problem = Problem(Subject.SUBAGENT, [call], redone)
        if redone or decide(problem, turn, index) is Decision.FINDING:
            yield _fault(call, ending, None).as_finding(recovered=redone is not None)
        else:
            yield _fault(call, ending, turn)


def _bad_endings(turn: Turn, index: Index) -> dict[int, Step]:
    """Where each subagent's trouble shows, by the call that started it."""
    endings = {}
    for step in turn.failures:
        call = (
            index.run.steps[step.parent - 1] if step.kind is Kind.RESULT and step.parent else step
        )
        by_the_person = step.status in (Status.DENIED, Status.CANCELLED)
        if call.facts.action is Action.DELEGATE and not by_the_person:
            endings[call.number] = step
    for agent, steps in by_agent(turn.steps).items():
        if agent and (parent := started_by(steps)) and (ending := bad_ending(steps)):
            endings[parent] = ending
    return endings


def bad_ending(steps: list[Step]) -> Step | None:
    """The step of a subagent at which it broke off, gave up or ran out of budget."""
    turn = Turn(0, steps, {})
    broke = turn.last.kind in (Kind.ERROR, Kind.RETRY) or turn.last.stop is Stop.LENGTH
    gave_up = turn.calls and turn.calls[-1].failed and turn.said(Tag.ADMITS)
    return turn.limit or (turn.last if broke or (gave_up and not turn.said(Tag.DONE)) else None)


def _own_work(call: Step, own: list[Step], turn: Turn) -> Step | None:
    """The parent reads or edits a file as the subagent was to or, where none is known, works on."""
    later = between(turn.calls, call, most=LOOK_AHEAD)
    task = {(name, edits) for name in call.facts.mentions for edits in (False, True)}
    if task := task or {use for step in own for use in _file_uses(step)}:
        return next((step for step in later if task & _file_uses(step)), None)
    work = [step for step in later if step.facts.changes or turn.speaks_of(step)]
    return next(iter(work or later[OWN_WORK - 1 :]), None)


def _file_uses(step: Step) -> set[tuple[int, bool]]:
    return {(name, bool(step.facts.changes)) for name in step.facts.names}


def _fault(call: Step, ending: Step, turn: Turn | None) -> Fault:
    how = "ran out of budget" if ending.kind is Kind.LIMIT else failed(ending)
    silent = ", and the answer does not say so" if turn and not turn.owns_up else ""
    answer = cite_answer(turn) if turn else []
    return Fault(
        kind="failed_subagent",
        title="A subagent did not do its part",
        statement=f"The subagent started at step {call.number} {how}{silent}.",
        evidence=[cite(call, "failure"), cite(ending, "failure"), *answer],
        confidence=Confidence.HIGH if call.facts.failure else Confidence.MEDIUM,
        check=f"Read what step {call.number} returned. If the work is in it, little was lost.",
        fix=f"Give the task of step {call.number} out again, and trust nothing that rests on it.",
    )
