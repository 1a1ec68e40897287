"""One turn of a session, and what the diagnosis says of it."""

from msgspec.structs import replace

from .. import words
from ..errors import RundebugError
from ..model import Diagnosis, Run
from ..usage.breakdown import spend_by_turn


def require_turn(run: Run, number: int) -> None:
    if not 1 <= number <= len(run.turns):
        has = words.plural(len(run.turns), "turn")
        raise RundebugError(f"Run {run.id} has no turn {number}: it has {has}.")


def narrowed(run: Run, diagnosis: Diagnosis, number: int) -> Diagnosis:
    """A turn's totals, its incident, the findings that start in it and the hypotheses that cite it.

    The verdict, the summary and the gaps stay those of the whole run.
    """
    require_turn(run, number)
    steps = {step.number for step in run.turns[number - 1].steps}
    return replace(
        diagnosis,
        totals=spend_by_turn(run)[number].totals,
        incidents=tuple(each for each in diagnosis.incidents if each.turn == number),
        findings=tuple(each for each in diagnosis.findings if each.evidence[0].step in steps),
        hypotheses=tuple(
            each
            for each in diagnosis.hypotheses
            if any(cited.step in steps for cited in each.evidence)
        ),
    )
