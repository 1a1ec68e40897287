"""From a run to its diagnosis: apply every rule to every turn, and rank what still stands."""

from collections.abc import Iterable

from msgspec.structs import replace

from ..model import (
    Confidence,
    Diagnosis,
    Experiment,
    Finding,
    Incident,
    Run,
    Step,
    Verdict,
    distinct,
    totals_of,
)
from .claims import claims_of
from .findings import run_findings, waste
from .incidents import incidents
from .index import Index
from .risks import risks
from .rules import RULES
from .suspects import MOST_SUSPECTS, suspects
from .verdict import concluded, steps_in, within
from .wording import cite, file_of

MOST_HYPOTHESES = 5
_SEVERITY = {Verdict.FAILED: 0, Verdict.STALLED: 0, Verdict.UNFINISHED: 1, Verdict.EXPENSIVE: 2}
_PROOF = {"confirmed": 0, None: 1, "refuted": 2}


def diagnose(run: Run, wrong: bool = False) -> Diagnosis:
    """With `wrong`, also name places to look where no rule fires."""
    index = Index(run)
    found, findings = apply_rules(index)
    standing = [each for each in found if each.lasting or each.turn == len(run.turns)]
    best = _ranked(_with_experiments(_undismissed(standing, run), run))
    hypotheses = _undismissed((_placed(each, index) for each in best), run)
    by_rules = incidents(index, found)
    # Neither a review nor the dismissal of an incident changes the risks that the rules find.
    answered = (each for each in by_rules if each.reaction)
    shown = [*hypotheses, *answered, *(each for each in found if each.turn in run.dismissed)]
    whole = concluded(
        run,
        totals_of(run),
        findings=[*findings, *run_findings(index)],
        standing=hypotheses,
        incidents=incidents(index, found, run.reviews) if run.reviews else by_rules,
        failing_check=index.failing_check,
        risks=risks(index, shown),
        claims=[claim for turn in run.turns for claim in claims_of(turn, index)],
    )
    diagnosis = within(run.header.scope, run, whole) if run.header.scope else whole
    if not (wrong and run.steps):
        return diagnosis
    places = [_placed(each, index) for each in suspects(index, by_rules)]
    if run.header.scope:
        own = steps_in(run.header.scope, run)
        places = [place for place in places if place.step in own]
    return replace(diagnosis, hypotheses=_with_suspects(diagnosis.hypotheses, places))


def apply_rules(index: Index) -> tuple[list[Incident], list[Finding]]:
    """What the rules find in every turn, in the order of the rules."""
    turns = index.run.turns
    found = [(turn, each) for rule in RULES for turn in turns for each in rule(turn, index)]
    found += ((turn, each) for turn in turns[-1:] for each in waste(index.run))
    wrong = [replace(each, turn=turn.number) for turn, each in found if isinstance(each, Incident)]
    return wrong, [each for _, each in found if isinstance(each, Finding)]


def _undismissed(standing: Iterable[Incident], run: Run) -> list[Incident]:
    """Applied by the turn that shows an alarm, and again by the turn in which it is placed."""
    return [each for each in standing if not (each.is_alarm and each.turn in run.dismissed)]


def _placed(incident: Incident, index: Index) -> Incident:
    """In the turn of its decisive step, and with each step cited once."""
    evidence, against = distinct(incident.evidence), distinct(incident.against)
    return replace(incident, turn=index.turn_of(incident.step), evidence=evidence, against=against)


def _with_suspects(standing: tuple[Incident, ...], places: list[Incident]) -> tuple[Incident, ...]:
    """Places to look come after the alarms, and before what cannot make a result wrong."""
    alarms = [each for each in standing if each.is_alarm]
    named = {each.step for each in alarms}
    places = [place for place in places if place.step not in named]
    others = [each for each in standing if not each.is_alarm]
    return (*alarms, *places[: max(0, MOST_SUSPECTS - len(alarms))], *others)


def _ranked(standing: Iterable[Incident]) -> list[Incident]:
    """Proved before unproved, then alarms, then guesses. Ties keep the order of the rules.

    One is dropped when a better one cites its decisive step, or any step of a symptom.
    """

    def rank(each: Incident) -> tuple[int, int, bool]:
        return _PROOF[each.tested], _SEVERITY[each.verdict], each.confidence is Confidence.LOW

    kept: list[Incident] = []
    cited: set[int] = set()
    for each in sorted(standing, key=rank):
        steps = {citation.step for citation in each.evidence}
        if each.tested or not (cited & steps if each.symptom else each.step in cited):
            kept.append(each)
            cited |= steps
    return kept[:MOST_HYPOTHESES]


def _with_experiments(standing: list[Incident], run: Run) -> list[Incident]:
    """An experiment speaks only of whether an edit breaks a command."""
    for experiment in run.experiments:
        standing = [
            replace(each, tested="refuted", confidence=Confidence.LOW)
            if each.kind == "breaking_edit" and each.step in experiment.cleared
            else each
            for each in standing
        ]
        step = experiment.first_bad
        rest = [each for each in standing if (each.kind, each.step) != ("breaking_edit", step)]
        # A proof takes the place of the rule's guess at the same edit.
        if step and (experiment.confirmed or rest == standing):
            standing = [_found_by(experiment, run.step(step), standing), *rest]
    return standing


def _found_by(experiment: Experiment, edit: Step, standing: list[Incident]) -> Incident:
    guesses = [each for each in standing if each.kind == "breaking_edit"]
    number, command, file = edit.number, f"`{experiment.command}`", file_of(edit)
    alone = ", and passes with all the edits but that one" if experiment.confirmed else ""
    return Incident(
        kind="breaking_edit",
        title="An edit broke a passing check",
        statement=f"{command} fails from the edit to {file} at step {number} on{alone}.",
        evidence=[cite(edit), *(cited for guess in guesses for cited in guess.evidence[1:])],
        confidence=Confidence.HIGH if experiment.confirmed else Confidence.MEDIUM,
        tested="confirmed" if experiment.confirmed else None,
        check=f"Undo step {number} in the real project and run {command}.",
        fix=f"Rework the edit to {file} (step {number}) until {command} passes.",
    )
