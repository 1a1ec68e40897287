"""Judges the turn that is ending, with the rules of `explain`. It is the same for every host."""

from typing import NamedTuple

from ...adapters.last_turn import LastTurn
from ...adapters.tools import describe
from ...core.diagnose.decision import contradictions
from ...core.diagnose.index import Index
from ...core.diagnose.rules import RULES
from ...core.ingest.unstored import UnstoredRun
from ...core.model import Event, Incident, Item, Kind, Place, Stop, Turn
from ...core.settings import Settings
from . import wording

# The faults that an answer can hide. The person sees for themselves that a turn stalled.
NOTED = (
    *("false_success", "unverified_claim", "unwritten_file", "weakened_check"),
    *("unapplied_edit", "unrecovered_failure", "breaking_edit"),
)
NEED_EARLIER_TURNS = ("unwritten_file",)


class Judgement(NamedTuple):
    reason: str | None = None  # for the agent, which is sent back
    note: str | None = None  # for the person
    contradicted: bool = False


def judge(last: LastTurn, answer: str | None, settings: Settings, may_send_back: bool) -> Judgement:
    """`answer` is the host's own word on how the turn ends. Without it, the record's counts."""
    ending = [] if answer is None else [Event(Kind.REPLY, Place(0), answer, stop=Stop.DONE)]
    unstored = UnstoredRun([*last.items, *ending], describe)
    turn, index = unstored.run.turns[-1], Index(unstored.run)
    if not (problems := list(contradictions(turn, index))):
        fault = _lesser_fault(turn, index, last.is_first)
        return Judgement(note=wording.note(fault.title) if fault else None)
    if may_send_back and settings.guard.send_back and not any(map(_is_our_reason, last.items)):
        reason = wording.reason(problems, unstored, last.session, settings.redact)
        return Judgement(reason, contradicted=True)
    return Judgement(note=wording.note(wording.statement(problems[0])), contradicted=True)


def _lesser_fault(turn: Turn, index: Index, is_first: bool) -> Incident | None:
    if turn.owns_up:
        return None
    kinds = [kind for kind in NOTED if is_first or kind not in NEED_EARLIER_TURNS]
    found = (each for rule in RULES for each in rule(turn, index) if isinstance(each, Incident))
    return next((fault for fault in found if fault.kind in kinds), None)


def _is_our_reason(item: Item) -> bool:
    """A host that wakes its agent again in the same turn no longer says that it was sent back."""
    return isinstance(item, Event) and item.kind is Kind.NOTE and wording.OPENING in item.text
