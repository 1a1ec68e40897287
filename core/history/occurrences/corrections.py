"""What the person stopped or corrected because they had not asked for it."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from ...diagnose.index import before
from ...model import Action, Feedback, Incident, Kind, Status, Step, Tag, Turn
from ...observe.commands import effect_of_command
from ...observe.lexicon import compiled
from ...observe.numbering import stem
from ...shell import Command
from ..occurrence import Occurrence, OccurrenceKind
from .commands import acts, head, is_quotable, task
from .incidents import costing
from .reading import Reading

BRIEF = 200  # characters; a longer message names a command for many reasons
_QUESTIONS = (Tag.WANTS_REPORT, Tag.ASKS_WHETHER, Tag.WANTS_ADVICE)
_UNWANTED = ("overreach", "misread", "destroyed_work")
_ON_A_QUESTION = "edits on a question"


def corrections(reading: Reading) -> Iterator[Occurrence]:
    """At most one a turn. The person's words can show one where the rules saw no incident."""
    incidents = {
        each.turn: each
        for each in reading.diagnosis.incidents
        if each.reaction and each.kind in _UNWANTED
    }
    for turn, following in zip_longest(reading.run.turns, reading.run.turns[1:]):
        incident = incidents.get(turn.number)
        reactions = [*turn.prompts[1:], *(following.prompts[:1] if following else ())]
        if any(compiled("encourages").search(each.excerpt or "") for each in reactions):
            continue
        found = _in_words(reading, turn, reactions)
        if incident and not found:
            found = _in_incident(reading, turn, incident)
        if found:
            yield costing(reading, found, incident) if incident else found


def _in_words(reading: Reading, turn: Turn, reactions: Sequence[Step]) -> Occurrence | None:
    for reaction in reactions:
        text = reaction.excerpt or ""
        objections = " ".join(_objections(text)) if len(text) <= BRIEF else ""
        earlier = [step for step in turn.calls if objections and step.number < reaction.number]
        for step in reversed(earlier):
            if named := _named(_unasked(reading, step), objections):
                return _of_command(named, step)
        edit = before(turn.code_edits, reaction)
        if edit and _is_question(turn) and compiled("did_not_ask").search(objections):
            return Occurrence(OccurrenceKind.CORRECTION, _ON_A_QUESTION, edit.number)
    return None


def _in_incident(reading: Reading, turn: Turn, incident: Incident) -> Occurrence | None:
    step = reading.step(incident.evidence[0].step)
    if not (incident.reaction and _objects(reading.step(incident.reaction.step), step)):
        return None
    if commands := _unasked(reading, step):  # those before the last only lead up to it
        return _of_command(commands[-1], step)
    is_on_question = turn.code_edits and _is_question(turn)
    found = Occurrence(OccurrenceKind.CORRECTION, _ON_A_QUESTION, step.number)
    return found if is_on_question else None


def _objections(text: str) -> Iterator[str]:
    """Each sentence from where it says that something was not asked for."""
    for sentence in re.split(r"(?<=[.!?;])\s+|\n", text):
        if found := compiled("did_not_ask").search(sentence):
            yield re.split(r",|\bbut\b", sentence[found.start() :])[0]
        elif compiled("wants_asking").search(sentence):
            yield text


def _objects(reaction: Step, to: Step) -> bool:
    """Whether the person minds that it was done at all, and not only how."""
    feedback = reaction.facts.feedback
    names_it = not set(to.facts.topics).isdisjoint(reaction.message.topics)
    return bool(
        reaction.kind is Kind.CALL  # they rejected it without a word
        or Feedback.FORBIDS in feedback
        or (to.status is Status.DENIED and Feedback.CONTRADICTS in feedback)
        or (names_it and {Feedback.CORRECTS, Feedback.CONTRADICTS}.intersection(feedback))
        or compiled("did_not_ask").search(reaction.excerpt or "")
    )


def _is_question(turn: Turn) -> bool:
    return turn.asked(*_QUESTIONS) and not turn.asked(Tag.WANTS_WORK)


def _unasked(reading: Reading, step: Step) -> list[Command]:
    """Those of a line that act, but for checks."""
    if step.facts.action not in (Action.RUN, Action.CHECK) or step.facts.requested:
        return []
    commands = (each for each in reading.commands(step) if acts(each) and is_quotable(head(each)))
    return [each for each in commands if not effect_of_command(each).checks]


def _named(commands: Sequence[Command], text: str) -> Command | None:
    said = set(map(stem, re.findall(r"\w+", text)))
    for command in reversed(commands):
        names = re.findall(r"\w+", " ".join(task(command)) or command.program.partition(".")[0])
        if said.intersection(map(stem, names)) - {"run", "add"}:  # these are everyday verbs too
            return command
    return None


def _of_command(command: Command, step: Step) -> Occurrence:
    signature = " ".join([command.program, *task(command)])
    return Occurrence(OccurrenceKind.CORRECTION, signature, step.number, head(command))
