"""Some turns of a run, cut out to be exported by themselves."""

from collections.abc import Iterator

from msgspec import json
from msgspec.structs import replace

from .. import words
from ..diagnose.gaps import UNKNOWN_ENDING, gaps_in
from ..model import Charge, Diagnosis, Gap, Run, SelectedTurns, Verdict, totals_of
from ..redact.spans import markers_by_kind
from ..usage.breakdown import billed_requests
from ..usage.context import from_sizes
from ..usage.timing import elapsed
from .turns import require_turn


def selected(run: Run, whole: Diagnosis, turns: range) -> tuple[Run, Diagnosis]:
    """The turns, what starts in them, and the steps that this cites. All keep their numbers."""
    for number in (turns[0], turns[-1]):
        require_turn(run, number)
    own = {step.number for turn in run.turns[turns[0] - 1 : turns[-1]] for step in turn.steps}
    found = _starting_in(whole, own, turns)
    held = own | {citation.step for citation in found.citations()}
    steps = tuple(step for step in run.steps if step.number in held)
    header = replace(
        run.header,
        gaps=(_gap(turns, len(run.turns)), *run.header.gaps),
        charges=tuple(_charges(run, own)),
        redactions=markers_by_kind(json.encode(steps).decode()),
    )
    turn_of = {s.number: turn.number for turn in run.turns for s in turn.steps if s.number in held}
    part = replace(
        run,
        header=header,
        steps=steps,
        experiments=tuple(each for each in run.experiments if each.first_bad in own),
        selected=SelectedTurns(turns[0], turns[-1], len(run.turns), turn_of),
    )
    inside = replace(part, steps=tuple(step for step in steps if step.number in own))
    totals = replace(totals_of(inside), seconds=elapsed(inside.steps))
    ending = [UNKNOWN_ENDING] * (bool(found.hypotheses) and UNKNOWN_ENDING in whole.gaps)
    return part, replace(found, totals=totals, gaps=(*ending, *gaps_in(inside, totals)))


def _starting_in(whole: Diagnosis, own: set[int], turns: range) -> Diagnosis:
    """The verdict stays only if these turns caused it. A bill is the whole session's."""
    hypotheses = tuple(each for each in whole.hypotheses if each.evidence[0].step in own)
    found = replace(
        whole,
        hypotheses=hypotheses,
        incidents=tuple(each for each in whole.incidents if each.turn in turns),
        findings=tuple(each for each in whole.findings if each.evidence[0].step in own),
    )
    if hypotheses and hypotheses[0] is whole.hypotheses[0] and whole.verdict != Verdict.EXPENSIVE:
        return found
    told = " ".join(f"Turn {each.turn}: {each.title.lower()}." for each in found.incidents[:3])
    quiet = f"Nothing recorded points to a failure in {words.turns(turns[0], turns[-1])}."
    return replace(found, verdict=Verdict.NO_FINDINGS, summary=told or quiet, hypotheses=())


def _charges(run: Run, own: set[int]) -> Iterator[Charge]:
    """Where only totals are recorded, the turns get their share by the sizes of their text."""
    if len(own) == len(run.steps):
        yield from run.header.charges
        return
    is_shared_out = from_sizes(run)
    for charge in billed_requests(run):
        if min(charge.step, len(run.steps)) in own:
            yield replace(charge, estimated=charge.estimated or is_shared_out)


def _gap(turns: range, of: int) -> Gap:
    named = words.turns(turns[0], turns[-1])
    said = f"This export holds only {named} of {of}, and the steps that are cited."
    return Gap("excerpt", said, "Export the run again without --turn.")
