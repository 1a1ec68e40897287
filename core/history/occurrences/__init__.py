"""Finds a run's occurrences. Facts number things within one run, so these read its kept text."""

from ...model import Diagnosis, Run
from ..summary import Occurrence
from .feedback import approvals, corrections, instructions
from .incidents import incidents
from .large_results import large_results
from .late_failures import late_failures
from .obstacles import obstacles
from .reading import Reading

_FINDERS = (
    obstacles,
    incidents,
    corrections,
    late_failures,
    instructions,
    approvals,
    large_results,
)


def occurrences(run: Run, diagnosis: Diagnosis) -> tuple[Occurrence, ...]:
    reading = Reading(run, diagnosis)
    return tuple(each for find in _FINDERS for each in find(reading))
