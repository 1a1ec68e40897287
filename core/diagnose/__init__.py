"""From a run to its diagnosis: index it, apply every rule, rank and merge what they yield."""

from ..model import Diagnosis, Finding, Hypothesis, Run, Verdict, totals_of
from .experiments import tested
from .gaps import gaps
from .index import Index
from .leads import Lead
from .ranking import merged, ranked
from .rules import RULES
from .suspects import PLACES, suspects

_QUIET = Verdict.NO_FINDINGS, "Nothing recorded points to a failure."


def diagnose(run: Run, wrong: bool = False) -> Diagnosis:
    if not run.steps:
        return Diagnosis(
            run.id, None, run.header.format, *_QUIET, totals_of(run), (), (), run.header.gaps
        )
    index = Index(run)
    found = [each for rule in RULES for each in rule(index)]
    leads = merged(ranked(tested([each for each in found if isinstance(each, Lead)], run)))
    verdict, summary = (leads[0].verdict, leads[0].statement) if leads else _QUIET
    sums = totals_of(run)
    return Diagnosis(
        run_id=run.id,
        source=None,
        format=run.header.format,
        verdict=verdict,
        summary=summary,
        totals=sums,
        findings=tuple(each for each in found if isinstance(each, Finding)),
        hypotheses=_with_suspects(leads, index) if wrong else tuple(map(Lead.as_hypothesis, leads)),
        gaps=gaps(index, verdict, sums),
    )


def _with_suspects(leads: list[Lead], index: Index) -> tuple[Hypothesis, ...]:
    """Places to look come after the alarms, and before what cannot make a result wrong."""
    alarms = [lead for lead in leads if lead.verdict in (Verdict.FAILED, Verdict.STALLED)]
    named = {lead.step for lead in alarms}
    places = [place for place in suspects(index) if place.evidence[0].step not in named]
    return (
        *(lead.as_hypothesis() for lead in alarms),
        *places[: max(0, PLACES - len(alarms))],
        *(lead.as_hypothesis() for lead in leads if lead not in alarms),
    )
