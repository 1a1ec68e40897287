"""From a run to its diagnosis: apply every rule to every turn, and rank what still stands."""

from collections.abc import Sequence

from ..model import Diagnosis, Finding, Incident, Run, Turn, Verdict, totals_of
from .faults import Fault
from .findings import run_findings
from .gaps import gaps
from .incidents import incidents
from .index import Index
from .ranking import ranked, with_experiments
from .reviewed import with_reviews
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
