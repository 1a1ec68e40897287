"""How much each signal counts. `benchmarks/fit_incidents.py` fits these weights and prints them."""

from ...model import Step
from . import signals as s
from .signals import Context, Signal

# One of these must be present.
EVIDENCE: dict[Signal, float] = {
    s.harness_fails: 4.0,
    s.rule_fires: 2.5,
    s.gives_reason: 1.7,
    s.rejects_call: 1.8,
    s.pastes_failed_check: 1.6,
    s.reports_failure: 1.1,
    s.says_only_that: 0.9,
    s.pastes_error: 2.0,
    s.says_still: 1.4,
    s.reports_it_again: 0.7,
    s.later_check_fails: 1.6,
    s.corrects: 3.1,
    s.objects: 1.7,
    s.repeats_request: 1.3,
    s.pushes_on: 2.3,
    s.stuck: 3.1,
    s.doubts: 0.7,
    s.hesitates: 0.8,
    s.undoes: 1.2,
    s.owns_up: 1.5,
    s.agrees: 1.2,
    s.finds_fault: 1.1,
    s.interrupts: 0.7,
    s.retracts: 1.1,
}
CIRCUMSTANCES: dict[Signal, float] = {
    s.edited: 0.8,
    s.reworked: 0.7,
    s.long_turn: 1.1,
    s.moves_on: -0.4,
}
WEIGHTS = EVIDENCE | CIRCUMSTANCES
THRESHOLD = 3.05

Found = dict[Signal, Step]


def signals_of(context: Context) -> Found:
    return {signal: step for signal in WEIGHTS if (step := signal(context))}


def score(found: Found, weights: dict[Signal, float] = WEIGHTS) -> float:
    return sum(weights[signal] for signal in found) if EVIDENCE.keys() & found else 0.0
