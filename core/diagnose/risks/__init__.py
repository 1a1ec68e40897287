"""Risks: what still stands when the record ends, and the person never took up."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from ...model import Incident, Risk, distinct
from ..index import Index
from .unbacked import unbacked_claim
from .unchecked import unchecked_change

# Worst first, each with its name in a count.
KINDS = {
    "exposed_secret": "exposed secret",
    "risky_action": "risky action",
    "weakened_check": "weakened check",
    "failing_check": "failing check",
    "unbacked_claim": "unbacked claim",
    "broken_rule": "broken rule",
    "dropped_request": "dropped request",
    "placeholder": "placeholder",
    "unchecked_change": "unchecked change",
}
# Each reads the whole run once.
FINDERS: tuple[Callable[[Index], Iterable[Risk]], ...] = (unbacked_claim, unchecked_change)


def risks(index: Index, incidents: Sequence[Incident]) -> tuple[Risk, ...]:
    """Worst first, and without those that `incidents` show already."""
    shown = {each.step for each in incidents if each.is_alarm}
    found = (
        replace(each, turn=index.turn_of(each.step), evidence=distinct(each.evidence))
        for finder in FINDERS
        for each in finder(index)
        if each.step not in shown
    )
    return tuple(sorted(found, key=severity))


def severity(risk: Risk) -> tuple[bool, int]:
    """A key that sorts the worst first. What an answer disclosed is less news, so it is last."""
    return risk.disclosed, list(KINDS).index(risk.kind)
