"""How much each signal counts. `benchmarks/fit_incidents.py` fits these weights and prints them."""

from ...model import Step
from . import signals as s
from .signals import Context, Signal

# One of these must be present.
EVIDENCE: dict[Signal, float] = {
    s.harness_fails: 4.03,
    s.rule_fires: 2.47,
    s.gives_reason: 1.69,
    s.rejects_call: 1.77,
    s.pastes_failed_check: 1.56,
    s.reports_failure: 1.13,
    s.says_only_that: 1.06,
    s.pastes_error: 2.04,
    s.says_still: 1.42,
    s.reports_it_again: 0.66,
    s.later_check_fails: 1.64,
    s.corrects: 3.06,
    s.objects: 1.65,
    s.repeats_request: 1.29,
    s.pushes_on: 2.27,
    s.stuck: 3.11,
    s.doubts: 0.74,
    s.hesitates: 0.77,
    s.undoes: 1.19,
    s.owns_up: 1.47,
    s.agrees: 1.19,
    s.finds_fault: 1.14,
    s.interrupts: 0.74,
    s.retracts: 1.06,
}
CIRCUMSTANCES: dict[Signal, float] = {
    s.edited: 0.77,
    s.reworked: 0.67,
    s.long_turn: 1.09,
    s.moves_on: -0.43,
}
WEIGHTS = EVIDENCE | CIRCUMSTANCES
THRESHOLD = 2.925

Found = dict[Signal, Step]


def signals_of(context: Context) -> Found:
    return {signal: step for signal in WEIGHTS if (step := signal(context))}


def score(found: Found, weights: dict[Signal, float] = WEIGHTS) -> float:
    return sum(weights[signal] for signal in found) if EVIDENCE.keys() & found else 0.0
