"""How much each signal counts. `benchmarks/fit_incidents.py` fits these weights and prints them."""

from ...model import Step
from . import signals as s
from .signals import Context, Signal

# One of these must be present.
EVIDENCE: dict[Signal, float] = {
    s.harness_fails: 4.03,
    s.rule_fires: 3.69,
    s.gives_reason: 1.69,
    s.rejects_call: 1.69,
    s.pastes_failed_check: 1.61,
    s.reports_failure: 0.66,
    s.says_only_that: 1.18,
    s.pastes_error: 2.01,
    s.says_still: 1.36,
    s.reports_it_again: 0.58,
    s.later_check_fails: 1.66,
    s.corrects: 2.9,
    s.objects: 1.63,
    s.repeats_request: 1.25,
    s.pushes_on: 2.3,
    s.stuck: 3.2,
    s.doubts: 0.68,
    s.hesitates: 0.8,
    s.undoes: 1.22,
    s.admits_mistake: 1.49,
    s.agrees: 1.19,
    s.finds_fault: 1.12,
    s.interrupts: 0.74,
    s.retracts: 1.29,
}
CIRCUMSTANCES: dict[Signal, float] = {
    s.edited: 1.03,
    s.reworked: 0.7,
    s.moves_on: -0.36,
}
WEIGHTS = EVIDENCE | CIRCUMSTANCES
THRESHOLD = 2.695

Signals = dict[Signal, Step]


def signals_of(context: Context) -> Signals:
    return {signal: step for signal in WEIGHTS if (step := signal(context))}


def score(found: Signals, weights: dict[Signal, float] = WEIGHTS) -> float:
    return sum(weights[signal] for signal in found) if EVIDENCE.keys() & found else 0.0
