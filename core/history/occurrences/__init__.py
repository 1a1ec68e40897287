"""Finds a run's occurrences. Facts number things within one run, so these read its kept text."""

from collections.abc import Iterator

from msgspec.structs import replace

from ...model import Action, Step
from ...usage.context import CHARACTERS_PER_TOKEN
from ...usage.losses import carrying_costs
from ...usage.prices import Amount
from ..summary import COMMAND, FILE, Occurrence, OccurrenceKind
from .feedback import approvals, corrections, follow_ups, instructions
from .late_failures import late_failures, lint_rules
from .obstacles import obstacles
from .reading import Reading, is_quotable, whole

LARGE = 5_000  # tokens; less than for one run's waste, since this is paid in every session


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
        large_results,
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


def large_results(reading: Reading) -> Iterator[Occurrence]:
    """Files and outputs, with what it cost to carry each through the requests after it."""
    large = [s for s in reading.run.steps if s.facts.result_size >= LARGE * CHARACTERS_PER_TOKEN]
    costs = carrying_costs(reading.run, LARGE) if large else {}
    for step in large:
        source, subject = _source(reading, step)
        if is_quotable(subject) and not (source == FILE and step.facts.on_guide):
            found = Occurrence(
                OccurrenceKind.LARGE_RESULT, f"{source} {subject}", step.number, subject
            )
            tokens = step.facts.result_size // CHARACTERS_PER_TOKEN
            yield replace(found, tokens=tokens, cost=costs.get(step.number, Amount()))


def _source(reading: Reading, step: Step) -> tuple[str, str]:
    commands = [each for each in reading.commands(step) if each.program != "cd"]
    if commands[1:]:
        return COMMAND, ""
    if step.facts.action is Action.READ and (path := reading.path(step)):
        return FILE, path
    return COMMAND, whole(commands[0]) if commands and commands[0].then != "|" else ""
