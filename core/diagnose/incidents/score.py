"""How much each signal counts. `benchmarks/fit_incidents.py` fits these weights and prints them."""

from ...model import Step
from . import signals as s
from .signals import Context, Signal

# One of these must be present.
EVIDENCE: dict[Signal, float] = {
    s.harness_fails: 4.03,
    s.rule_fires: 2.48,
    s.gives_reason: 1.7,
    s.rejects_call: 1.78,
    s.pastes_failed_check: 1.57,
    s.reports_failure: 0.77,
    s.says_only_that: 1.16,
    s.pastes_error: 2.08,
    s.says_still: 1.44,
    s.reports_it_again: 0.61,
    s.later_check_fails: 1.65,
    s.corrects: 2.86,
    s.objects: 1.66,
    s.repeats_request: 1.3,
    s.pushes_on: 2.27,
    s.stuck: 3.11,
    s.doubts: 0.72,
    s.hesitates: 0.79,
    s.undoes: 1.18,
    s.owns_up: 1.49,
    s.agrees: 1.21,
    s.finds_fault: 1.09,
    s.interrupts: 0.75,
    s.retracts: 1.06,
}
CIRCUMSTANCES: dict[Signal, float] = {
    s.edited: 0.73,
    s.reworked: 0.71,
    s.long_turn: 1.13,
    s.moves_on: -0.41,
}
WEIGHTS = EVIDENCE | CIRCUMSTANCES
THRESHOLD = 2.925

Found = dict[Signal, Step]


def signals_of(context: Context) -> Found:
    return {signal: step for signal in WEIGHTS if (step := signal(context))}


def score(found: Found, weights: dict[Signal, float] = WEIGHTS) -> float:
    return sum(weights[signal] for signal in found) if EVIDENCE.keys() & found else 0.0
