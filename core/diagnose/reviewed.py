"""Merges the incidents that a model reported with those that the rules found."""

from collections.abc import Sequence

from msgspec.structs import replace

from ..model import Citation, Confidence, Incident, ReviewedIncident, Step
from .faults import cite, distinct
from .incidents import Spending, mended_by, sound_answers
from .incidents.explain import TITLES, Account
from .index import Index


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
