"""Finds a run's occurrences. Facts number things within one run, so these read its kept text."""

from collections.abc import Iterator

from ..summary import Occurrence, OccurrenceKind
from .feedback import approvals, corrections, follow_ups, instructions
from .late_failures import late_failures, lint_rules
from .obstacles import obstacles
from .reading import Reading


def occurrences(reading: Reading) -> list[Occurrence]:
    finders = (
        obstacles,
        incidents,
        corrections,
        late_failures,
        lint_rules,
        risks,
        follow_ups,
        instructions,
        approvals,
    )
    return [each for find in finders for each in find(reading)]


def incidents(reading: Reading) -> Iterator[Occurrence]:
    for incident in reading.repair_costs:
        step, message = incident.evidence[0].step, reading.relative(incident.statement)
        found = Occurrence(OccurrenceKind.INCIDENT, incident.kind, step, message=message)
        yield reading.costing_repair(found, incident)


def risks(reading: Reading) -> Iterator[Occurrence]:
    untold = (each for each in reading.diagnosis.risks if not each.disclosed)
    return (Occurrence(OccurrenceKind.RISK, each.kind, each.step) for each in untold)
