"""A turn has no answer: it was closed with nothing to show, or the record stops in it."""

from itertools import takewhile

from ...model import Confidence, Harm, Kind, Status, Step, Stop, Turn, Verdict
from ..faults import Fault, Found, cite, cite_all
from ..index import Index
from ..wording import named
from .harness import overflow

_EXPLAINED = (Kind.ERROR, Kind.RETRY, Kind.LIMIT)
_CUT = (Stop.LENGTH, Stop.REFUSAL)


def empty_answer(turn: Turn, index: Index) -> Found:
    last = turn.last
    ends = [step for step in turn.own if step.kind is Kind.END and step.number >= last.number]
    spoke = any(step.facts.size for step in ends)
    if turn.answer and turn.answer.facts.diffs and not spoke:
        yield from _empty_patch(turn)
    # Where the format records no replies, their absence says nothing.
    silent = not (turn.answer or spoke or index.has_gap("content"))
    silent &= last.status is not Status.UNKNOWN  # its result may have been the ending
    if turn.closed and silent and last.kind in (Kind.CALL, Kind.REPLY, Kind.PROMPT):
        yield Fault(
            kind="empty_answer",
            incident="incomplete",
            title="The run ended with an empty answer",
            statement="The model ended its turn without a word, and the harness took that as done.",
            evidence=cite_all(
                last if last.kind is Kind.REPLY else None, *ends[-1:], *turn.calls[-1:]
            ),
            symptom=True,
            check=f"See whether the work was complete by step {last.number}.",
            fix=f"Resume after step {last.number}. If it recurs, suspect the model or its gateway.",
        )


def _empty_patch(turn: Turn) -> Found:
    answer = turn.answer
    if not (answer and answer.outcome and answer.outcome.place) or answer.facts.result_size:
        return
    undone = [step for step in turn.calls if step.facts.harm in (Harm.DISCARD, Harm.STASH)][-1:]
    why = f", after {named(undone[0])} undid the changes" if undone else ""
    yield Fault(
        kind="empty_patch",
        incident="incomplete",
        title="An empty patch was handed in",
        statement=f"The patch that was handed in is empty{why}.",
        evidence=[*cite_all(*undone), cite(answer)],
        check=f"Run `git status` in the project: step {answer.number} showed no change.",
        fix=f"Make the change again, and look at the diff before step {answer.number}.",
    )


def stopped(turn: Turn, index: Index) -> Found:
    last = turn.last
    if turn.answer or turn.closed or last.kind in _EXPLAINED or last.stop in _CUT:
        return
    if last.kind is Kind.INTERRUPT:
        yield Fault(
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
    if last.kind is Kind.CALL and (fault := overflow(turn, None)):
        yield fault
    returned = " returned" * (last.status is not Status.UNKNOWN)
    where = {Kind.PROMPT: "a prompt", Kind.CALL: named(last) + returned}
    yield Fault(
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


def _mid_call(calls: list[Step]) -> Fault:
    first = calls[0]
    return Fault(
        kind="stopped_mid_call",
        title="The record stops during a call",
        statement=f"The record stops during {named(first)}, which has no result.",
        evidence=list(map(cite, calls)),
        verdict=Verdict.UNFINISHED,
        confidence=Confidence.MEDIUM,
        check="See whether the run is still going, or was killed while it waited.",
        fix=f"Find out how far step {first.number} got before you repeat it.",
    )
