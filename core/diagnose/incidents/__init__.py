"""Incidents: the turns that went wrong, wherever they lie in a session."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from ...model import Confidence, Incident, Kind, Run, Step, Turn
from ...usage.context import all_requests
from ..faults import Fault, cite, distinct
from ..index import Index
from .explain import TITLES, Account, account_of
from .score import THRESHOLD, score, signals_of
from .signals import Context

# How far above the threshold a score must be.
_CONFIDENCES = {Confidence.HIGH: 2.0, Confidence.MEDIUM: 0.7, Confidence.LOW: 0.0}


def incidents(index: Index, faults: list[tuple[Turn, Fault]]) -> Iterator[Incident]:
    best: dict[int, tuple[float, Account]] = {}  # by the turn in which it went wrong
    troubled = set()
    for context in contexts(index, faults):
        found = signals_of(context)
        if (points := score(found)) >= THRESHOLD:
            account = account_of(context, found)
            number = index.turn(index.run.steps[account.evidence[0].step - 1]).number
            troubled.add(context.turn.number)
            if number not in best or points > best[number][0]:
                best[number] = points, account
    spending, answers = Spending(index.run), sound_answers(index.run.turns, troubled)
    for number, (points, account) in sorted(best.items()):
        end = mended_by(account, index, answers)
        yield Incident(
            turn=number,
            kind=account.kind,
            title=TITLES[account.kind],
            statement=account.statement,
            confidence=next(c for c, above in _CONFIDENCES.items() if points >= THRESHOLD + above),
            evidence=distinct(account.evidence),
            reaction=cite(account.reaction) if account.reaction else None,
            mended_in_turn=index.turn(end).number if end else None,
            cost_usd=spending.between(account.evidence[0].step, end.number) if end else None,
        )


def contexts(index: Index, faults: list[tuple[Turn, Fault]]) -> Iterator[Context]:
    """One for each turn in which the agent did something or was stopped."""
    alarms: dict[int, list[Fault]] = defaultdict(list)
    for turn, fault in faults:
        alarms[turn.number] += [fault] * fault.is_alarm
    for turn in index.run.turns:
        acted = any(step.kind in (Kind.REPLY, Kind.CALL) for step in turn.own)
        if acted or alarms[turn.number]:
            yield Context(turn, alarms[turn.number], index)


class Spending:
    """What the requests between any two steps cost."""

    def __init__(self, run: Run) -> None:
        charges = sorted(
            all_requests(run) if run.header.charges else [], key=lambda each: each.step
        )
        self._steps = [charge.step for charge in charges]
        self._spent = [0.0, *accumulate(charge.cost_usd or 0.0 for charge in charges)]

    def between(self, first: int, last: int) -> float | None:
        start, end = bisect_left(self._steps, first), bisect_right(self._steps, last)
        return round(self._spent[end] - self._spent[start], 6) or None


def sound_answers(turns: list[Turn], troubled: set[int]) -> dict[int, Step | None]:
    """For each turn, the first answer from there on with which nothing is found wrong."""
    found: dict[int, Step | None] = {}
    for turn in reversed(turns):
        own = None if turn.number in troubled else turn.answer
        found[turn.number] = own or found.get(turn.number + 1)
    return found


def mended_by(account: Account, index: Index, answers: dict[int, Step | None]) -> Step | None:
    """What nobody took up, and the record does not show mended, stays open."""
    taken_up = account.reaction
    if account.mended_by or not (taken_up or account.kind == "harness"):
        return account.mended_by
    turn = index.turn(taken_up or index.run.steps[account.evidence[0].step - 1])
    during = taken_up is not None and taken_up.mid_turn
    return (turn.answer if during else None) or answers[turn.number]
