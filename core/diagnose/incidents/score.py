"""How much each signal counts. `benchmarks/fit_incidents.py` fits these weights and prints them."""

from ...model import Step
from . import signals as s
from .signals import Context, Signal

# One of these must be present.
EVIDENCE: dict[Signal, float] = {
    s.harness_fails: 4.0,
    s.rule_fires: 3.0,
    s.gives_reason: 1.5,
    s.rejects_call: 1.5,
    s.pastes_failed_check: 1.5,
    s.reports_failure: 1.5,
    s.pastes_error: 1.0,
    s.says_still: 1.0,
    s.reports_it_again: 1.0,
    s.later_check_fails: 1.5,
    s.corrects: 2.5,
    s.objects: 1.5,
    s.repeats_request: 1.0,
    s.pushes_on: 2.0,
    s.stuck: 2.5,
    s.doubts: 0.8,
    s.hesitates: 0.8,
    s.undoes: 1.5,
    s.owns_up: 1.5,
    s.agrees: 1.0,
    s.finds_fault: 0.8,
    s.interrupts: 0.8,
    s.retracts: 0.8,
    s.keeps_failing: 0.8,
}
CIRCUMSTANCES: dict[Signal, float] = {
    s.edited: 0.0,
    s.reworked: 0.0,
    s.long_turn: 0.0,
    s.no_answer: 0.0,
    s.moves_on: 0.0,
}
WEIGHTS = EVIDENCE | CIRCUMSTANCES
THRESHOLD = 2.8

Found = dict[Signal, Step]


def signals_of(context: Context) -> Found:
    return {signal: step for signal in WEIGHTS if (step := signal(context))}


def score(found: Found, weights: dict[Signal, float] = WEIGHTS) -> float:
    return sum(weights[signal] for signal in found) if EVIDENCE.keys() & found else 0.0
