"""Risks: what still stands when the record ends, and the person never took up."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from ...model import Incident, Risk, Run, distinct
from ..index import Index
from ..wording import cite_quote
from .actions import broken_rule, exposed_secret, placeholder, risky_action
from .failing import failing_check
from .unbacked import unbacked_claim
from .unchecked import unchecked_change
from .weakened import weakened_check

# Worst first, each with the title of one that a model reports.
KINDS = {
    "exposed_secret": "A credential went to the model",
    "risky_action": "Something hard to undo was done unasked",
    "weakened_check": "A check was weakened",
    "failing_check": "A check failed, and never passed again",
    "unbacked_claim": "An answer claims more than the record shows",
    "broken_rule": "The work went against what you had said",
    "dropped_request": "A part of the request was never done",
    "placeholder": "A placeholder stands in for the work",
    "unchecked_change": "Nothing ran after a change",
}
# Each reads the whole run once.
FINDERS: tuple[Callable[[Index], Iterable[Risk]], ...] = (
    exposed_secret,
    risky_action,
    weakened_check,
    failing_check,
    unbacked_claim,
    broken_rule,
    placeholder,
    unchecked_change,
)
_OF_CHECKS = ("failing_check", "weakened_check")
_SETTLED_BY_A_CHECK = ("failing_check", "unchecked_change")


def risks(index: Index, incidents: Sequence[Incident] = ()) -> tuple[Risk, ...]:
    """Worst first, without those that were dismissed or that `incidents` show already."""
    alarms = [each for each in incidents if each.is_alarm]
    decisive = {each.step for each in alarms}
    cited = {citation.step for each in alarms for citation in each.evidence}
    found = [each for finder in FINDERS for each in finder(index)]
    known = {(each.kind, index.turn_of(c.step)) for each in found for c in each.evidence}
    found += (each for each in _reported(index) if (each.kind, each.turn) not in known)
    standing = (
        replace(each, turn=index.turn_of(each.step), evidence=distinct(each.evidence))
        for each in found
        if each.step not in (cited if each.kind in _OF_CHECKS else decisive)
    )
    return tuple(sorted((r for r in standing if not is_dismissed(r, index.run)), key=severity))


def is_dismissed(risk: Risk, run: Run) -> bool:
    """It is back once it cites a step that the person has not seen in it."""
    return all(risk.kind in run.step(each.step).dismissed_risks for each in risk.evidence)


def _reported(index: Index) -> list[Risk]:
    """What models found. A review replaces earlier ones of the same steps."""
    run, found = index.run, list[Risk]()
    last_check = index.checks[-1].number if index.checks else 0
    for review in run.reviews:
        found = [each for each in found if not review.first <= each.step <= review.last]
        is_outdated = review.first <= review.last < last_check
        found += (
            Risk(
                kind=each.kind,
                title=KINDS[each.kind],
                statement=each.statement,
                evidence=(cite_quote(run.step(each.step), each.quote),),
                disclosed=each.disclosed,
                files=run.step(each.step).changed_paths,
                by="model",
                model=review.model,
                turn=index.turn_of(each.step),
            )
            for each in review.risks
            if each.kind in KINDS and each.step <= len(run.steps)
            if not (is_outdated and each.kind in _SETTLED_BY_A_CHECK)
        )
    return found


def severity(risk: Risk) -> tuple[bool, int]:
    """A key that sorts the worst first. What an answer disclosed is less news, so it is last."""
    return risk.disclosed, list(KINDS).index(risk.kind)
