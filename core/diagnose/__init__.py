"""From a run to its diagnosis: apply every rule to every turn, and rank what still stands."""

from ..model import Diagnosis, Finding, Hypothesis, Run, Verdict, totals_of
from .faults import Fault
from .findings import run_findings
from .gaps import gaps
from .index import Index
from .ranking import ranked, with_experiments
from .rules import RULES
from .suspects import MOST_SUSPECTS, suspects
from .waste import waste

_QUIET = Verdict.NO_FINDINGS, "Nothing recorded points to a failure."


def diagnose(run: Run, wrong: bool = False) -> Diagnosis:
    """With `wrong`, also name places to look where no rule fires."""
    totals = totals_of(run)
    if not run.steps:
        return Diagnosis(run.id, None, run.header.format, *_QUIET, totals, (), (), run.header.gaps)
    index = Index(run)
    standing, findings = _apply_rules(index)
    best = ranked(with_experiments(standing, run))
    verdict, summary = (best[0].verdict, best[0].statement) if best else _QUIET
    return Diagnosis(
        run_id=run.id,
        source=None,
        format=run.header.format,
        verdict=verdict,
        summary=summary,
        totals=totals,
        findings=(*findings, *run_findings(index)),
        hypotheses=_with_suspects(best, index) if wrong else tuple(map(Fault.as_hypothesis, best)),
        gaps=gaps(index, verdict, totals),
    )


def _apply_rules(index: Index) -> tuple[list[Fault], list[Finding]]:
    """The faults of the last turn and those whose damage lasts; and the findings."""
    turns = index.run.turns
    found = [(turn, each) for rule in RULES for turn in turns for each in rule(turn, index)]
    standing, findings = [], []
    for turn, each in [*found, *((turns[-1], each) for each in waste(index.run))]:
        if isinstance(each, Finding):
            findings.append(each)
        elif turn is turns[-1] or each.lasting:
            standing.append(each)
    return standing, findings


def _with_suspects(faults: list[Fault], index: Index) -> tuple[Hypothesis, ...]:
    """Places to look come after the alarms, and before what cannot make a result wrong."""
    alarms = [fault for fault in faults if fault.is_alarm]
    named = {fault.step for fault in alarms}
    places = [place for place in suspects(index) if place.step not in named]
    others = [fault for fault in faults if not fault.is_alarm]
    chosen = (*alarms, *places[: max(0, MOST_SUSPECTS - len(alarms))], *others)
    return tuple(map(Fault.as_hypothesis, chosen))
