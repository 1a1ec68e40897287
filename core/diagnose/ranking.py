"""Puts leads in order, and merges those that tell the same story."""

from collections.abc import Iterable

from ..model import Confidence, Verdict
from .leads import Lead

MOST_HYPOTHESES = 5
_GRAVITY = {Verdict.FAILED: 0, Verdict.STALLED: 0, Verdict.UNFINISHED: 1, Verdict.EXPENSIVE: 2}
_PROOF = {"confirmed": 0, None: 1, "refuted": 2}


def ranked(leads: Iterable[Lead]) -> list[Lead]:
    """Proved before unproved, then alarms, then guesses. Ties keep the order of the rules."""
    return sorted(
        leads,
        key=lambda lead: (
            _PROOF[lead.tested],
            _GRAVITY[lead.verdict],
            lead.confidence is Confidence.LOW,
        ),
    )


def merged(leads: Iterable[Lead]) -> list[Lead]:
    """Drops a lead whose story a better one tells: it cites the same decisive step or symptom."""
    kept: list[Lead] = []
    told: set[int] = set()
    for lead in leads:
        steps = {cited.step for cited in lead.evidence}
        if lead.tested or not (told & steps if lead.symptom else lead.step in told):
            kept.append(lead)
            told |= steps
    return kept[:MOST_HYPOTHESES]
