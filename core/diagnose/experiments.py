"""Holds the leads against what bisecting the run's edits has shown."""

from msgspec.structs import replace

from ..model import Confidence, Experiment, Run, Step
from .leads import Lead, cite
from .naming import file_of


def tested(leads: list[Lead], run: Run) -> list[Lead]:
    for experiment in run.experiments:
        leads = [_judged(lead, experiment) for lead in leads]
        step = experiment.first_bad
        rest = [lead for lead in leads if (lead.kind, lead.step) != ("breaking_edit", step)]
        # A proof takes the place of the rule's guess at the same edit.
        if step and (experiment.confirmed or rest == leads):
            leads = [_found_by(experiment, run.steps[step - 1], leads), *rest]
    return leads


def _judged(lead: Lead, experiment: Experiment) -> Lead:
    """An experiment speaks only of whether an edit breaks a command."""
    if lead.kind == "breaking_edit" and lead.step in experiment.cleared:
        return replace(lead, tested="refuted", confidence=Confidence.LOW)
    return lead


def _found_by(experiment: Experiment, edit: Step, leads: list[Lead]) -> Lead:
    number = edit.number
    symptoms = [
        cited for lead in leads if lead.kind == "breaking_edit" for cited in lead.evidence[1:]
    ]
    command, file = f"`{experiment.command}`", file_of(edit)
    alone = ", and passes with all the edits but that one" * experiment.confirmed
    return Lead(
        kind="breaking_edit",
        title="An edit broke a passing check",
        statement=f"{command} fails from the edit to {file} at step {number} on{alone}.",
        evidence=[cite(edit), *symptoms],
        confidence=Confidence.HIGH if experiment.confirmed else Confidence.MEDIUM,
        tested="confirmed" if experiment.confirmed else None,
        check=f"Undo step {number} in the real project and run {command}.",
        fix=f"Rework the edit to {file} (step {number}) until {command} passes.",
    )
