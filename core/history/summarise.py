"""Works out a run's summary."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from ..diagnose import diagnose
from ..model import Diagnosis, Run, billed_charges, sum_known
from ..usage.prices import Amount, added
from ..usage.timing import moment
from .losses import losses
from .occurrences import occurrences
from .summary import Spent, Summary, TopHypothesis


def summarise(run: Run) -> Summary:
    """All that follows from a priced run's content. The store knows the rest."""
    diagnosis = diagnose(run)
    times = [step.time for step in run.steps]
    times += [step.outcome.time for step in run.steps if step.outcome]
    known = [time for time in times if time is not None]
    return Summary(
        run_id="",
        format=run.header.format,
        keep=run.header.keep,
        stored_at=0,
        verdict=diagnosis.verdict,
        summary=diagnosis.summary,
        totals=diagnosis.totals,
        trouble=_top_hypothesis(run, diagnosis),
        forked_from=run.header.forked_from,
        started_at=min(known, default=None),
        ended_at=max(known, default=None),
        turns=len(run.turns),
        incidents=dict(Counter(incident.kind for incident in diagnosis.incidents)),
        incidents_by=dict(Counter(incident.by for incident in diagnosis.incidents)),
        spent=tuple(_spent(run, min(known, default=None), diagnosis.totals.lower_bound)),
        losses=losses(run, diagnosis),
        occurrences=occurrences(run, diagnosis),
    )


def _top_hypothesis(run: Run, diagnosis: Diagnosis) -> TopHypothesis | None:
    if not diagnosis.hypotheses:
        return None
    best = diagnosis.hypotheses[0]
    trouble = TopHypothesis(best.kind, best.title, best.evidence[0].step)
    for step in (run.steps[citation.step - 1] for citation in best.evidence):
        if failure := step.facts.failure:
            message, in_check = step.quotes.get("failure"), step.facts.check is not None
            return replace(trouble, cause=failure.failure_class, message=message, in_check=in_check)
    return trouble


def _spent(run: Run, started_at: float | None, lower_bound: bool) -> Iterator[Spent]:
    """What a run's total misses may belong to any of its days and models."""
    times = {step.number: moment(step) for step in run.steps}
    alike = defaultdict(list)
    for charge in billed_charges(run):
        alike[_day(charge.time or times.get(charge.step) or started_at), charge.model].append(
            charge
        )
    if not alike:
        yield Spent(_day(started_at), None, None, None, Amount())
    for (day, model), charges in alike.items():
        yield Spent(
            day,
            model,
            sum_known(charge.tokens.input for charge in charges),
            sum_known(charge.tokens.output for charge in charges),
            added(Amount(each.cost_usd, each.estimated, lower_bound) for each in charges),
        )


def _day(time: float | None) -> str | None:
    with suppress(OverflowError, OSError, ValueError):  # outside the calendar
        return None if time is None else datetime.fromtimestamp(time, UTC).date().isoformat()
    return None
