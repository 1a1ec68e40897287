"""From a run to its diagnosis: apply every rule to every turn, and rank what still stands."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from ..model import (
    Confidence,
    Diagnosis,
    Experiment,
    Finding,
    Incident,
    Run,
    Step,
    Turn,
    Verdict,
    totals_of,
)
from .findings import run_findings, waste
from .gaps import gaps
from .incidents import incidents, with_reviews
from .index import Index
from .rules import RULES
from .suspects import MOST_SUSPECTS, suspects
from .wording import Fault, cite, file_of

_QUIET = Verdict.NO_FINDINGS, "Nothing recorded points to a failure."

MOST_HYPOTHESES = 5
_SEVERITY = {Verdict.FAILED: 0, Verdict.STALLED: 0, Verdict.UNFINISHED: 1, Verdict.EXPENSIVE: 2}
_PROOF = {"confirmed": 0, None: 1, "refuted": 2}


def diagnose(run: Run, wrong: bool = False) -> Diagnosis:
    """With `wrong`, also name places to look where no rule fires."""
    totals = totals_of(run)
    if not run.steps:
        return Diagnosis(run.id, None, run.header.format, *_QUIET, totals, (), (), run.header.gaps)
    index = Index(run)
    faults, findings = apply_rules(index)
    best = ranked(with_experiments(_standing(faults, run), run))
    found = tuple(incidents(index, faults))
    verdict, summary = (best[0].verdict, best[0].statement) if best else _QUIET
    return Diagnosis(
        run_id=run.id,
        source=None,
        format=run.header.format,
        verdict=verdict,
        summary=summary,
        totals=totals,
        findings=(*findings, *run_findings(index)),
        hypotheses=tuple(map(Fault.as_hypothesis, _wrong(best, found, index) if wrong else best)),
        gaps=gaps(index, verdict, totals),
        incidents=with_reviews(found, index),
    )


def apply_rules(index: Index) -> tuple[list[tuple[Turn, Fault]], list[Finding]]:
    """Every turn's faults in the order of the rules, and the findings."""
    turns = index.run.turns
    found = [(turn, each) for rule in RULES for turn in turns for each in rule(turn, index)]
    found += ((turns[-1], each) for each in waste(index.run))
    faults = [(turn, each) for turn, each in found if isinstance(each, Fault)]
    return faults, [each for _, each in found if isinstance(each, Finding)]


def _standing(faults: list[tuple[Turn, Fault]], run: Run) -> list[Fault]:
    return [fault for turn, fault in faults if turn is run.turns[-1] or fault.lasting]


def _wrong(faults: list[Fault], found: Sequence[Incident], index: Index) -> list[Fault]:
    """Places to look come after the alarms, and before what cannot make a result wrong."""
    alarms = [fault for fault in faults if fault.is_alarm]
    named = {fault.step for fault in alarms}
    places = [place for place in suspects(index, found) if place.step not in named]
    others = [fault for fault in faults if not fault.is_alarm]
    return [*alarms, *places[: max(0, MOST_SUSPECTS - len(alarms))], *others]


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
