"""The turns that went wrong, by their signals or a model's review: how, where and at what cost."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from msgspec.structs import replace

from ..model import (
    Action,
    Cause,
    Citation,
    Confidence,
    Feedback,
    Incident,
    Kind,
    Review,
    ReviewedIncident,
    Run,
    Status,
    Step,
    Tag,
    Turn,
    distinct,
)
from ..usage.context import all_requests
from ..words import plural
from . import signals as s
from .causes import with_cause
from .index import Index, before, positions
from .signals import THRESHOLD, Context, Signals, score, signals_of
from .wording import cite, cite_all, cite_failure, cite_quote, file_of, named, sentence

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
    s.links_ci_run: "linked to a CI run",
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
_FAILURE_SHOWN = (
    s.pastes_failed_check,
    s.pastes_error,
    s.links_ci_run,
    s.later_check_fails,
    s.says_only_that,
)
# Within a discussion, these are about what was said, and not about some earlier edit.
_FAILURE_TOLD = (s.reports_failure, s.says_still)
# How far above the threshold a score must be.
_CONFIDENCES = {Confidence.HIGH: 2.0, Confidence.MEDIUM: 0.7, Confidence.LOW: 0.0}


def incidents(
    index: Index, found: list[Incident], reviews: Sequence[Review] = ()
) -> list[Incident]:
    """One for each turn that went wrong, in order. `found` is what the rules found."""
    best: dict[int, tuple[float, Incident]] = {}  # by the turn in which it went wrong
    troubled = set()
    for context in contexts(index, found):
        signals = signals_of(context)
        if (points := score(signals)) >= THRESHOLD:
            sure = next(c for c, above in _CONFIDENCES.items() if points >= THRESHOLD + above)
            incident = replace(incident_of(context, signals), confidence=sure)
            if incident.turn not in index.run.dismissed:
                troubled.add(context.turn.number)
            if incident.turn not in best or points > best[incident.turn][0]:
                best[incident.turn] = points, incident
    reported = _reported(reviews, index)
    by_rules = {turn: incident for turn, (_, incident) in best.items()}
    merged = _undismissed(_merged(by_rules, reported), by_rules, index.run.dismissed)
    troubled |= {each.turn for each in merged}.intersection(reported)
    spending, answers = Spending(index.run), _sound_answers(index.run.turns, troubled)
    return [with_cause(_with_mending(each, index, answers, spending), index) for each in merged]


def _undismissed(
    merged: list[Incident], by_rules: dict[int, Incident], dismissed: set[int]
) -> list[Incident]:
    """A model may place in another turn what the person has dismissed. The reaction shows that."""
    reactions = (each.reaction for turn, each in by_rules.items() if turn in dismissed)
    steps = {reaction.step for reaction in reactions if reaction}
    return [
        each
        for each in merged
        if each.turn not in dismissed
        and (each.turn in by_rules or not each.reaction or each.reaction.step not in steps)
    ]


def contexts(index: Index, found: list[Incident]) -> Iterator[Context]:
    """One for each turn in which the agent did something or was stopped."""
    alarms = defaultdict(list)
    for incident in found:
        if incident.is_alarm:
            alarms[incident.turn].append(incident)
    for turn in index.run.turns:
        acted = any(step.kind in (Kind.REPLY, Kind.CALL) for step in turn.own)
        if acted or alarms[turn.number]:
            yield Context(turn, alarms[turn.number], index)


def incident_of(context: Context, found: Signals) -> Incident:
    """The record's own word comes first, then the person's, then the agent's."""
    index, (reaction, told) = context.index, _reaction(context, found)
    if alarm := context.alarm(of_the_harness=True):
        return _incident("harness", alarm.statement, alarm.evidence, reaction, index)
    alarm = context.alarm(of_the_harness=False)
    if alarm and s.rejects_call not in found:
        step = index.run.step(alarm.step)
        attempt = step if step.status is Status.DENIED else None  # it went wrong before the denial
        evidence = [*cite_all(attempt), *alarm.evidence]
        return _incident(alarm.category, alarm.statement, evidence, reaction, index, told)
    if context.stuck_on and not found.keys() & _REACTIONS:
        return _thrash(context.stuck_on.tries, context)
    kind, evidence, what = _where(context, found, reaction)
    sequels = [(found[signal], words) for signal, words in _SEQUELS.items() if signal in found]
    sequels = [each for each in sequels if not reaction or each[0].number > reaction.number][:1]
    then = [f"At step {step.number} {words}." for step, words in sequels]
    evidence += (_cite_sequel(step) for step, _ in sequels)
    return _incident(kind, what, evidence, reaction, index, " ".join([told, *then]).strip())


def _incident(
    kind: str,
    statement: str,
    evidence: Iterable[Citation],
    reaction: Step | None,
    index: Index,
    retold: str = "",
) -> Incident:
    cited = distinct(evidence)
    return Incident(
        turn=index.turn_of(cited[0].step),
        kind=kind,
        category=kind,
        title=TITLES[kind],
        statement=f"{statement} {retold}".strip(),
        retold=retold,
        evidence=cited,
        reaction=cite(reaction) if reaction else None,
    )


def _reaction(context: Context, found: Signals) -> tuple[Step | None, str]:
    """The person's step that says most, and a sentence on it."""
    for signal, words in _REACTIONS.items():
        if step := found.get(signal):
            return step, f"At step {step.number} you {words}."
    response = found.get(s.admits_mistake) or found.get(s.agrees) or found.get(s.finds_fault)
    message = before(context.messages, response) if response else None
    return message, f"At step {message.number} you replied." if message else ""


def _where(
    context: Context, found: Signals, reaction: Step | None
) -> tuple[str, list[Citation], str]:
    """The kind, the citations for where it went wrong, and a sentence on that."""
    turn = context.turn
    if call := _stopped_call(context, found, reaction):
        return "overreach" if _is_unasked(call, turn, reaction) else "misread", [cite(call)], ""
    if reaction and Feedback.MISSES in reaction.facts.feedback:
        return "incomplete", _cite_end(turn, reaction), ""
    if found.keys() & _FAILURE_SHOWN or (turn.edits and found.keys() & _FAILURE_TOLD):
        return _not_working(context.last_edited, context.index, reaction)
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
    later = (step for step in turn.edits if step.number > call.number)
    if call.rejected and any({*call.facts.files} & {*step.changed} for step in later):
        return False  # the person let it through in another form
    only_a_question = any(Tag.WANTS_REPORT in prompt.message.tags for prompt in turn.prompts[:1])
    forbidden = reaction and Feedback.FORBIDS in reaction.facts.feedback
    return bool(call.facts.commits or call.facts.harm or only_a_question or forbidden)


def _not_working(
    turn: Turn, index: Index, reaction: Step | None
) -> tuple[str, list[Citation], str]:
    """The last edit is cited only if nothing ran it. Which edit was at fault is for the cause."""
    edit = next(reversed(turn.code_edits or turn.edits), None)
    ran = index.first_run_after(edit) if edit else None
    if not edit or (
        ran and ran.number <= max(turn.last.number, reaction.number if reaction else 0)
    ):
        return "not_working", _cite_end(turn, None), ""
    said = f"Nothing ran after the edit to {file_of(edit)} (step {edit.number})."
    return "not_working", [*_cite_end(turn, None), cite(edit)], said


def _cite_end(turn: Turn, reaction: Step | None) -> list[Citation]:
    """The answer or, without one, the last thing that the agent did before the person spoke."""
    if turn.answer and not (reaction and reaction.number < turn.answer.number):
        return [cite(turn.answer, "claim")]
    done = [step for step in turn.own if step.kind in (Kind.REPLY, Kind.CALL)]
    return [cite((reaction and before(done, reaction)) or done[-1])]


def _thrash(tries: list[Step], context: Context) -> Incident:
    calls = plural(1 + len(positions(context.turn.calls, tries[0], tries[-1])), "call")
    said = f"{sentence(named(tries[0]))} or a call like it failed {len(tries)} times in {calls}."
    return _incident("thrash", said, map(cite_failure, tries), None, context.index)


def _cite_sequel(step: Step) -> Citation:
    return cite_failure(step) if step.failed else cite(step, "feedback")


def _reported(reviews: Sequence[Review], index: Index) -> dict[int, Incident]:
    """What models found, by turn. A review replaces earlier ones of the same steps."""
    run, found = index.run, dict[int, Incident]()
    for review in reviews:
        read = range(review.first, review.last + 1)
        found = {turn: each for turn, each in found.items() if each.step not in read}
        for each in review.incidents:
            if each.kind in TITLES and max(each.step, each.reaction or 0) <= len(run.steps):
                cited = cite_quote(run.step(each.step), each.quote)
                reaction = run.step(each.reaction) if each.reaction else None
                incident = _incident(each.kind, each.statement, [cited], reaction, index)
                found[incident.turn] = replace(
                    incident,
                    by="model",
                    model=review.model,
                    confidence=Confidence.MEDIUM,
                    cause=each.cause and _reported_cause(each.cause, run),
                )
    return found


def _reported_cause(cause: ReviewedIncident, run: Run) -> Cause:
    step = run.step(cause.step)
    cited = (cite_quote(step, cause.quote),)
    return Cause(cause.kind, cause.statement, cited, step.changed_paths, by="model")


def _merged(found: dict[int, Incident], reported: dict[int, Incident]) -> list[Incident]:
    """Where the rules and a model name the same turn or reaction, the model's words lead."""
    by_reaction = {each.reaction.step: each for each in found.values() if each.reaction}
    merged = found | reported
    for turn, each in reported.items():
        if agreeing := found.get(turn) or (each.reaction and by_reaction.get(each.reaction.step)):
            merged[turn] = replace(
                each,
                by="both",
                confidence=Confidence.HIGH,
                evidence=distinct((*each.evidence, *agreeing.evidence)),
                reaction=each.reaction or agreeing.reaction,
            )
            if agreeing.turn not in reported:
                merged.pop(agreeing.turn, None)
    return [merged[turn] for turn in sorted(merged)]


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


def _sound_answers(turns: list[Turn], troubled: set[int]) -> dict[int, Step | None]:
    """For each turn, the first answer from there on with which nothing is found wrong."""
    found: dict[int, Step | None] = {}
    for turn in reversed(turns):
        own = None if turn.number in troubled else turn.answer
        found[turn.number] = own or found.get(turn.number + 1)
    return found


def _with_mending(
    incident: Incident, index: Index, answers: dict[int, Step | None], spending: Spending
) -> Incident:
    """What nobody took up, and the record does not show mended, stays open."""
    end = index.recovery.get(incident.step) if incident.kind == "thrash" else None
    if not end and incident.reaction:
        reaction = index.run.step(incident.reaction.step)
        turn = index.turn(reaction)
        end = (turn.answer if reaction.mid_turn else None) or answers[turn.number]
    elif not end and incident.kind == "harness":
        end = answers[incident.turn]
    if not end:
        return incident
    cost = spending.between(incident.step, end.number)
    return replace(incident, mended_in_turn=index.turn(end).number, cost_usd=cost)
