"""A subagent failed or ran out of budget, and its parent went on as if it had not."""

from ...model import LOOKS, Action, Confidence, Kind, Status, Step, Stop, Tag, by_agent, started_by
from ..advice import failed
from ..index import Index, after, between
from ..leads import Found, Lead, cite, cite_answer
from ..recovery import succeeded
from ..turns import Turn, turn_of

OWN_WORK = 3  # calls by the parent that pass for doing a job itself


def failed_subagent(index: Index) -> Found:
    troubled = _troubled(index)
    delegations = [step for step in index.calls if step.facts.action is Action.DELEGATE]
    sound = [step for step in delegations if succeeded(step) and step.number not in troubled]
    for number, (ending, own) in sorted(troubled.items()):
        call = index.run.steps[number - 1]
        turn = index.turn(call)
        redone = after(sound, call if ending.agent else ending) or _done_by_parent(index, call, own)
        recovered = bool(redone) or (turn.said(Tag.WORKS_AROUND) and turn.owns_up)
        if turn is index.last and turn.answer and not (recovered or turn.said(Tag.EXCUSES)):
            yield _lead(call, ending, turn)
        else:
            yield _lead(call, ending, None).as_finding(recovered)


def _troubled(index: Index) -> dict[int, tuple[Step, list[Step]]]:
    """By the call that started it: where a subagent's trouble shows, and its own steps."""
    troubled: dict[int, tuple[Step, list[Step]]] = {}
    for step in index.failures:
        late = step.kind is Kind.RESULT and step.parent
        call = index.run.steps[late - 1] if late else step
        stopped_by_user = step.status in (Status.DENIED, Status.CANCELLED)
        if call.facts.action is Action.DELEGATE and not stopped_by_user:
            troubled[call.number] = step, []
    for agent, steps in by_agent(index.run.steps).items():
        if agent and (parent := started_by(steps)) and (ending := _bad_ending(steps)):
            troubled[parent] = ending, steps
    return troubled


def _bad_ending(steps: list[Step]) -> Step | None:
    turn = turn_of(steps)
    if limit := next((step for step in steps[-3:] if step.kind is Kind.LIMIT), None):
        return limit
    broke = turn.last.kind in (Kind.ERROR, Kind.RETRY) or turn.last.stop is Stop.LENGTH
    stuck = turn.calls and turn.calls[-1].facts.failure and not turn.said(Tag.DONE)
    return turn.last if broke or (stuck and turn.said(Tag.ADMITS)) else None


def _done_by_parent(index: Index, call: Step, own: list[Step]) -> bool:
    """The parent takes up a file that the goal names, or reads or edits one as the subagent did."""
    deeds = {(name, edits) for name in call.facts.mentions for edits in (False, True)}
    deeds = deeds or {(name, bool(step.facts.changes)) for step in own for name in step.facts.names}
    if not deeds:
        return _works_on(index, call)
    return any(
        step.number > call.number and step.agent == call.agent and bool(step.facts.changes) == edits
        for name, edits in deeds
        for step in index.touching.get(name, [])[-OWN_WORK:]
    )


def _works_on(index: Index, call: Step) -> bool:
    """Where no file tells: the parent edits, makes several calls, or answers from its own look."""
    turn, edit = index.turn(call), after(index.code_edits, call)
    later = between(turn.calls, call)
    if (edit and edit.agent == call.agent) or len(later) >= OWN_WORK:
        return True
    looks = (turn.calls[at] for at in later if turn.calls[at].facts.action in LOOKS)
    return any(succeeded(look) and turn.speaks_of(look) for look in looks)


def _lead(call: Step, ending: Step, turn: Turn | None) -> Lead:
    how = "ran out of budget" if ending.kind is Kind.LIMIT else failed(ending)
    silent = ", and the answer does not say so" if turn and not turn.owns_up else ""
    return Lead(
        kind="failed_subagent",
        title="A subagent did not do its part",
        statement=f"The subagent started at step {call.number} {how}{silent}.",
        evidence=[
            cite(call, "failure"),
            cite(ending, "failure"),
            *(cite_answer(turn) if turn else ()),
        ],
        confidence=Confidence.HIGH if call.facts.failure else Confidence.MEDIUM,
        check=f"Read what step {call.number} returned. If the work is in it, little was lost.",
        fix=f"Give the task of step {call.number} out again, and trust nothing that rests on it.",
    )
