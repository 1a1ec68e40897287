"""The record stops in the middle of a turn, and does not show why."""

from itertools import takewhile

from ...model import Confidence, Kind, Status, Step, Stop, Verdict
from ..index import Index
from ..leads import Found, Lead, cite
from ..naming import named
from ..overflow import overflow

_EXPLAINED = (Kind.ERROR, Kind.RETRY, Kind.LIMIT)


def stopped(index: Index) -> Found:
    turn, last = index.last, index.last.last
    if turn.answer or turn.closed or last.kind in _EXPLAINED:
        return
    if last.stop in (Stop.LENGTH, Stop.REFUSAL):
        return
    if last.kind is Kind.INTERRUPT:
        yield Lead(
            kind="interrupted",
            title="The run was interrupted",
            statement="A person stopped the turn before it had an answer.",
            evidence=[cite(last), *map(cite, turn.calls[-1:])],
            verdict=Verdict.UNFINISHED,
            check=f"See whether the session goes on after step {last.number} in another file.",
            fix=f"Resume after step {last.number} if the work is still wanted.",
        )
        return
    waiting = list(takewhile(lambda step: step.status is Status.MISSING, reversed(turn.calls)))
    if waiting and last.kind is Kind.CALL:
        yield _mid_call(waiting[::-1])
        return
    if last.kind is Kind.CALL and (lead := overflow(index, None)):
        yield lead
    where = {Kind.PROMPT: "a prompt", Kind.CALL: f"{named(last)} returned"}
    yield Lead(
        kind="stopped_mid_turn",
        title="The record stops mid-turn",
        statement=f"The record stops after {where.get(last.kind, f'step {last.number}')}, "
        "with no answer from the model.",
        evidence=[cite(last, "result")],
        verdict=Verdict.UNFINISHED,
        confidence=Confidence.LOW,
        check=f"Look in the harness's log for a failed model request after step {last.number}.",
        fix=f"Resume the session after step {last.number}.",
    )


def _mid_call(calls: list[Step]) -> Lead:
    first = calls[0]
    return Lead(
        kind="stopped_mid_call",
        title="The record stops during a call",
        statement=f"The record stops during {named(first)}, which has no result.",
        evidence=list(map(cite, calls)),
        verdict=Verdict.UNFINISHED,
        confidence=Confidence.MEDIUM,
        check="See whether the run is still going, or was killed while it waited.",
        fix=f"Find out how far step {first.number} got before you repeat it.",
    )
