"""A run's incidents."""

from collections.abc import Iterator

from msgspec.structs import replace

from ...model import Incident
from ..summary import Occurrence, OccurrenceKind
from .reading import Reading


def incidents(reading: Reading) -> Iterator[Occurrence]:
    """But for one in the turn that the verdict is about, which `triage` already groups."""
    judged = len(reading.run.turns) if reading.diagnosis.hypotheses else None
    for incident in (each for each in reading.diagnosis.incidents if each.turn != judged):
        found = Occurrence(OccurrenceKind.INCIDENT, incident.kind, incident.evidence[0].step)
        yield costing(
            reading, replace(found, message=reading.relative(incident.statement)), incident
        )


def costing(reading: Reading, found: Occurrence, incident: Incident) -> Occurrence:
    if incident.mended_in_turn is None:
        return found
    turn = reading.run.turns[incident.mended_in_turn - 1]
    found = reading.costing(found, found.step, max(found.step, turn.last.number))
    return replace(found, cost=reading.amount(incident.cost_usd))
