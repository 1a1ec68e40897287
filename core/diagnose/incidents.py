"""From a turn's signals to an account of it: the kind of incident, and where it went wrong."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from msgspec.structs import replace

from ..model import (
    Action,
    Citation,
    Confidence,
    Feedback,
    Incident,
    Kind,
    ReviewedIncident,
    Run,
    Status,
    Step,
    Tag,
    Turn,
)
from ..usage.context import all_requests
from ..words import plural
from . import signals as s
from .index import Index, after, before, positions
from .problems import Problem
from .signals import THRESHOLD, Context, Signals, score, signals_of
from .wording import Fault, cite, cite_all, cite_failure, distinct, file_of, named, sentence

# How far above the threshold a score must be.
_CONFIDENCES = {Confidence.HIGH: 2.0, Confidence.MEDIUM: 0.7, Confidence.LOW: 0.0}


TITLES = {
    "not_working": "Called done, but did not work",
    "misread": "Did something other than what was meant",
    "overreach": "Did what was not asked",
    "incomplete": "Left work undone",
    "false_statement": "Said something that did not hold",
    "destroyed_work": "Destroyed work",
    "thrash": "Got stuck on one obstacle",
    "left_failing": "Ended with something failing",
    "harness": "Stopped by the provider or the harness",
}
# What the person did, the most telling first.
_REACTIONS = {
    s.gives_reason: "rejected a call and said why",
    s.pastes_failed_check: "pasted a failing check",
    s.reports_failure: "reported a failure",
    s.pastes_error: "pasted an error",
    s.corrects: "corrected the agent",
    s.objects: "objected",
    s.says_still: "said that something was still as before",
    s.repeats_request: "repeated the request",
    s.pushes_on: "had to push the agent on",
    s.doubts: "questioned it",
    s.hesitates: "questioned it",
    s.rejects_call: "rejected a call",
    s.interrupts: "interrupted the agent",
}
_SEQUELS = {
    s.later_check_fails: "a check failed",
    s.undoes: "the agent undid it",
    s.admits_mistake: "the agent owned up",
    s.agrees: "the agent agreed",
    s.finds_fault: "the agent found a fault",
    s.retracts: "the agent owned up",
}
_FAILURE_SHOWN = (s.pastes_failed_check, s.pastes_error, s.later_check_fails, s.says_only_that)
# Within a discussion, these are about what was said, and not about some earlier edit.
_FAILURE_TOLD = (s.reports_failure, s.says_still)


class Account(NamedTuple):
    kind: str
    statement: str
    evidence: list[Citation]  # where it went wrong comes first
    reaction: Step | None = None
    mended_by: Step | None = None  # where the record itself shows that


def account_of(context: Context, found: Signals) -> Account:
    """The record's own word comes first, then the person's, then the agent's."""
    reaction, told = _reaction(context, found)
    sequels = [(found[signal], words) for signal, words in _SEQUELS.items() if signal in found]
    sequels = [each for each in sequels if not reaction or each[0].number > reaction.number]
    if fault := context.fault(of_the_harness=True):
        return Account("harness", fault.statement, fault.evidence, reaction)
    fault = context.fault(of_the_harness=False)
    if fault and s.rejects_call not in found:
        statement = f"{fault.statement} {told}".strip()
        step = context.index.run.step(fault.step)
        attempt = [cite(step)] * (step.status is Status.DENIED)  # it went wrong before the denial
        return Account(fault.incident, statement, [*attempt, *fault.evidence], reaction)
    if context.stuck_on and not found.keys() & _REACTIONS:
        return _thrash(context.stuck_on, context.turn)
    kind, cause, what = _cause(context, found, reaction)
    then = [f"At step {step.number} {words}." for step, words in sequels[:1]]
    evidence = [*cause, *(_cite_sequel(step) for step, _ in sequels[:1])]
    return Account(kind, " ".join(filter(None, (what, told, *then))), evidence, reaction)


def _reaction(context: Context, found: Signals) -> tuple[Step | None, str]:
    """The person's step that says most, and a sentence on it."""
    for signal, words in _REACTIONS.items():
        if step := found.get(signal):
            return step, f"At step {step.number} you {words}."
    response = found.get(s.admits_mistake) or found.get(s.agrees) or found.get(s.finds_fault)
    message = before(context.messages, response) if response else None
    return message, f"At step {message.number} you replied." if message else ""


def _cause(
    context: Context, found: Signals, reaction: Step | None
) -> tuple[str, list[Citation], str]:
    """The kind, the citations for where it went wrong, and a sentence on that."""
    turn = context.turn
    if call := _stopped_call(context, found, reaction):
        return "overreach" if _is_unasked(call, turn, reaction) else "misread", [cite(call)], ""
    if reaction and Feedback.MISSES in reaction.facts.feedback:
        return "incomplete", _cite_end(turn, reaction), ""
    if found.keys() & _FAILURE_SHOWN or (turn.edits and found.keys() & _FAILURE_TOLD):
        return _not_working(context.last_edited)
    end = _cite_end(turn, reaction)
    if found.keys() & {s.pushes_on, s.repeats_request}:
        return "incomplete", end, ""
    named_calls = [step for step in turn.calls if _is_named(step, reaction)]
    if named_calls and found.keys() & {s.objects, s.corrects, s.undoes}:
        return "overreach", [cite(named_calls[-1]), *end], ""
    if turn.edits:
        return "misread", [*end, cite(turn.edits[0])], ""
    return "misread" if found.keys() & {s.corrects, s.objects} else "false_statement", end, ""


def _stopped_call(context: Context, found: Signals, reaction: Step | None) -> Step | None:
    """The call that the person rejected, or the last change before they broke in."""
    turn = context.turn
    if reason := found.get(s.gives_reason):
        return before(turn.calls, reason)
    if rejected := found.get(s.rejects_call):
        return rejected
    at = reaction if reaction and reaction.mid_turn else found.get(s.interrupts)
    changing = (Action.EDIT, Action.RUN, Action.OTHER)
    return at and before([step for step in turn.calls if step.facts.action in changing], at)


def _is_named(call: Step, reaction: Step | None) -> bool:
    """A command that nobody asked for, and that the person's message is about."""
    unasked = call.facts.action is Action.RUN and call.succeeded and not call.facts.requested
    return bool(unasked and reaction and {*call.facts.topics} & {*reaction.message.topics})


def _is_unasked(call: Step, turn: Turn, reaction: Step | None) -> bool:
    only_a_question = any(Tag.WANTS_REPORT in prompt.message.tags for prompt in turn.prompts[:1])
    forbidden = reaction and Feedback.FORBIDS in reaction.facts.feedback
    return bool(call.facts.commits or call.facts.harm or only_a_question or forbidden)


def _not_working(turn: Turn) -> tuple[str, list[Citation], str]:
    edit = next(reversed(turn.code_edits or turn.edits), None)
    unknown = [c for c in turn.calls if c.status is Status.UNKNOWN and c.facts.check_kind]
    unchecked = edit and not (after(turn.checks, edit) or after(unknown, edit))
    said = f"No check ran after the edit to {file_of(edit)} (step {edit.number})." if edit else ""
    return "not_working", [*_cite_end(turn, None), *cite_all(edit)], said if unchecked else ""


def _cite_end(turn: Turn, reaction: Step | None) -> list[Citation]:
    """The answer or, without one, the last thing that the agent did before the person spoke."""
    if turn.answer and not (reaction and reaction.number < turn.answer.number):
        return [cite(turn.answer, "claim")]
    done = [step for step in turn.own if step.kind in (Kind.REPLY, Kind.CALL)]
    return [cite((reaction and before(done, reaction)) or done[-1])]


def _thrash(problem: Problem, turn: Turn) -> Account:
    tries = problem.tries
    calls = plural(1 + len(positions(turn.calls, tries[0], problem.last)), "call")
    said = f"{sentence(named(tries[0]))} or a call like it failed {len(tries)} times in {calls}."
    return Account("thrash", said, list(map(cite_failure, tries)), None, problem.mended_by)


def _cite_sequel(step: Step) -> Citation:
    return cite_failure(step) if step.failed else cite(step, "feedback")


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


def with_reviews(found: Sequence[Incident], index: Index) -> tuple[Incident, ...]:
    """One for each turn. Where both name a turn or a reaction, the model's account leads."""
    run, reported = index.run, _standing(index)
    if not reported:
        return tuple(found)
    by_turn = {incident.turn: incident for incident in found}
    by_reaction = {each.reaction.step: each for each in found if each.reaction}
    answers, spending = sound_answers(run.turns, {*by_turn, *reported}), Spending(run)
    merged = dict(by_turn)
    for turn, (model, each) in reported.items():
        reaction = run.steps[each.reaction - 1] if each.reaction else None
        cited = _citation(run.steps[each.step - 1], each)
        recovery = index.recovery.get(each.step) if each.kind == "thrash" else None
        account = Account(each.kind, each.statement, [cited], reaction, recovery)
        end = mended_by(account, index, answers)
        merged[turn] = Incident(
            turn=turn,
            kind=each.kind,
            title=TITLES[each.kind],
            statement=each.statement,
            confidence=Confidence.MEDIUM,
            by="model",
            model=model,
            evidence=(cited,),
            reaction=cite(reaction) if reaction else None,
            mended_in_turn=index.turn(end).number if end else None,
            cost_usd=spending.between(each.step, end.number) if end else None,
        )
        if agreeing := by_turn.get(turn) or by_reaction.get(each.reaction or 0):
            merged[turn] = _agreed(merged[turn], agreeing)
            if agreeing.turn not in reported:
                merged.pop(agreeing.turn, None)
    return tuple(incident for _, incident in sorted(merged.items()))


def _standing(index: Index) -> dict[int, tuple[str, ReviewedIncident]]:
    """By turn, with the model's name. A review replaces earlier ones of the same steps."""
    steps = index.run.steps
    found: dict[int, tuple[str, ReviewedIncident]] = {}
    for review in index.run.reviews:
        read = range(review.first, review.last + 1)
        found = {turn: pair for turn, pair in found.items() if pair[1].step not in read}
        for each in review.incidents:
            if each.kind in TITLES and max(each.step, each.reaction or 0) <= len(steps):
                found[index.turn(steps[each.step - 1]).number] = review.model, each
    return found


def _citation(step: Step, reported: ReviewedIncident) -> Citation:
    """The words of a failure stand in the call's result."""
    quote = reported.quote
    facts = (f for f in ("failure", "check") if quote and quote in step.quotes.get(f, ""))
    return replace(cite(step, next(facts, None)), quote=quote)


def _agreed(reported: Incident, found: Incident) -> Incident:
    both = replace(
        reported,
        by="both",
        confidence=Confidence.HIGH,
        evidence=distinct((*reported.evidence, *found.evidence)),
        reaction=reported.reaction or found.reaction,
    )
    if reported.mended_in_turn or found.turn != reported.turn:
        return both
    same_start = found.evidence[0].step == reported.evidence[0].step
    cost = found.cost_usd if same_start else None
    return replace(both, mended_in_turn=found.mended_in_turn, cost_usd=cost)
