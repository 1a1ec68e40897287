"""Puts the faults that stand in order, with what experiments have shown of them."""

from collections.abc import Iterable

from msgspec.structs import replace

from ..model import Confidence, Experiment, Run, Step, Verdict
from .faults import Fault, cite
from .wording import file_of

MOST_HYPOTHESES = 5
_SEVERITY = {Verdict.FAILED: 0, Verdict.STALLED: 0, Verdict.UNFINISHED: 1, Verdict.EXPENSIVE: 2}
_PROOF = {"confirmed": 0, None: 1, "refuted": 2}


def ranked(faults: Iterable[Fault]) -> list[Fault]:
    """Proved before unproved, then alarms, then guesses. Ties keep the order of the rules.

    A fault is dropped when a better one cites its decisive step, or any step of a symptom.
    """

    def rank(fault: Fault) -> tuple[int, int, bool]:
        return _PROOF[fault.tested], _SEVERITY[fault.verdict], fault.confidence is Confidence.LOW

    kept: list[Fault] = []
    cited: set[int] = set()
    for fault in sorted(faults, key=rank):
        steps = {citation.step for citation in fault.evidence}
        if fault.tested or not (cited & steps if fault.symptom else fault.step in cited):
            kept.append(fault)
            cited |= steps
    return kept[:MOST_HYPOTHESES]


def with_experiments(faults: list[Fault], run: Run) -> list[Fault]:
    """An experiment speaks only of whether an edit breaks a command."""
    for experiment in run.experiments:
        faults = [
            replace(fault, tested="refuted", confidence=Confidence.LOW)
            if fault.kind == "breaking_edit" and fault.step in experiment.cleared
            else fault
            for fault in faults
        ]
        step = experiment.first_bad
        rest = [fault for fault in faults if (fault.kind, fault.step) != ("breaking_edit", step)]
        # A proof takes the place of the rule's guess at the same edit.
        if step and (experiment.confirmed or rest == faults):
            faults = [_found_by(experiment, run.steps[step - 1], faults), *rest]
    return faults


def _found_by(experiment: Experiment, edit: Step, faults: list[Fault]) -> Fault:
    number = edit.number
    symptoms = [
        cited for fault in faults if fault.kind == "breaking_edit" for cited in fault.evidence[1:]
    ]
    command, file = f"`{experiment.command}`", file_of(edit)
    alone = ", and passes with all the edits but that one" * experiment.confirmed
    return Fault(
        kind="breaking_edit",
        title="An edit broke a passing check",
        statement=f"{command} fails from the edit to {file} at step {number} on{alone}.",
        evidence=[cite(edit), *symptoms],
        confidence=Confidence.HIGH if experiment.confirmed else Confidence.MEDIUM,
        tested="confirmed" if experiment.confirmed else None,
        check=f"Undo step {number} in the real project and run {command}.",
        fix=f"Rework the edit to {file} (step {number}) until {command} passes.",
    )
