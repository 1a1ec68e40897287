"""A run's incidents, and those among them in which the person stopped what was not asked for."""

from collections.abc import Iterator

from msgspec.structs import replace

from ...model import Action, Feedback, Incident, Kind, Step, Tag
from ...observe.commands import effect_of_command
from ...observe.lexicon import compiled
from ...shell import Command
from ..occurrence import Occurrence, OccurrenceKind
from .commands import head, is_quotable
from .reading import Reading

_QUESTIONS = (Tag.WANTS_REPORT, Tag.ASKS_WHETHER, Tag.WANTS_ADVICE)
_UNWANTED = ("overreach", "misread", "destroyed_work")


def incidents(reading: Reading) -> Iterator[Occurrence]:
    """But for one in the turn that the verdict is about, which `triage` already groups."""
    judged = len(reading.run.turns) if reading.diagnosis.hypotheses else None
    for incident in (each for each in reading.diagnosis.incidents if each.turn != judged):
        found = Occurrence(OccurrenceKind.INCIDENT, incident.kind, incident.evidence[0].step)
        yield _costing(
            reading, replace(found, message=reading.relative(incident.statement)), incident
        )


def corrections(reading: Reading) -> Iterator[Occurrence]:
    for incident in reading.diagnosis.incidents:
        if not incident.reaction or incident.kind not in _UNWANTED:
            continue
        step, turn = reading.step(incident.evidence[0].step), reading.run.turns[incident.turn - 1]
        found = Occurrence(OccurrenceKind.CORRECTION, "edits on a question", step.number)
        if not _objects(reading.step(incident.reaction.step), step):
            continue
        if command := _unasked(reading, step):
            found = replace(found, signature=command.name, subject=head(command))
        elif not (turn.code_edits and turn.asked(*_QUESTIONS)) or turn.asked(Tag.WANTS_WORK):
            continue
        yield _costing(reading, found, incident)


def _objects(reaction: Step, to: Step) -> bool:
    """Whether the person minds that it was done at all, and not only how."""
    feedback = reaction.facts.feedback
    names_it = not set(to.facts.topics).isdisjoint(reaction.message.topics)
    return bool(
        reaction.kind is Kind.CALL  # they rejected it without a word
        or Feedback.FORBIDS in feedback
        or (names_it and {Feedback.CORRECTS, Feedback.CONTRADICTS}.intersection(feedback))
        or compiled("did_not_ask").search(reaction.excerpt or "")
    )


def _unasked(reading: Reading, step: Step) -> Command | None:
    """The last command of a line that acts. Those before it only lead up to it."""
    if step.facts.action is not Action.RUN or step.facts.requested:
        return None
    acting = (each for each in reversed(reading.commands(step)) if effect_of_command(each).programs)
    command = next(acting, None)
    return command if command and is_quotable(head(command)) else None


def _costing(reading: Reading, found: Occurrence, incident: Incident) -> Occurrence:
    if incident.mended_in_turn is None:
        return found
    turn = reading.run.turns[incident.mended_in_turn - 1]
    found = reading.costing(found, found.step, max(found.step, turn.last.number))
    return replace(found, cost=reading.amount(incident.cost_usd))
