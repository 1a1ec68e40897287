"""What the record cannot show, beyond what its adapter has already said."""

from collections.abc import Iterator

from ..errors import HOW_TO_REPAIR
from ..model import FACTS_VERSION, Gap, Kind, Run, Status, Totals, Verdict
from ..usage.prices import missing_prices
from ..words import steps
from .index import Index

UNKNOWN_ENDING = Gap(
    "cause",
    "The run may have been killed, have lost its model, or still be going.",
    "See the harness's log.",
)
OLDER_FACTS = Gap(
    "older_facts",
    "An older version observed this run, so newer rules may lack the facts that they need.",
    "Import the trace again.",
)
ALTERED = Gap(
    "altered", "The stored run no longer matches its digest, so it may be wrong.", HOW_TO_REPAIR
)


def gaps(index: Index, verdict: Verdict, totals: Totals) -> tuple[Gap, ...]:
    unknown = verdict is Verdict.UNFINISHED and index.run.turns[-1].last.kind is not Kind.INTERRUPT
    return (*[UNKNOWN_ENDING] * unknown, *gaps_in(index.run, totals))


def gaps_in(run: Run, totals: Totals) -> tuple[Gap, ...]:
    """Those that do not depend on how it ends."""
    given = {gap.kind for gap in run.header.gaps}
    return (*run.header.gaps, *(gap for gap in _own(run, totals) if gap.kind not in given))


def _own(run: Run, totals: Totals) -> Iterator[Gap]:
    if run.altered:
        yield ALTERED
    if run.header.facts_version < FACTS_VERSION:
        yield OLDER_FACTS
    if silent := [step.number for step in run.steps if step.status is Status.MISSING]:
        said = f"No result was recorded for {steps(silent, 3)}."
        yield Gap("missing_results", said, "Check by hand whether it took effect.")
    if cuts := [step.number for step in run.steps if step.kind is Kind.COMPACTION]:
        said = (
            f"History was summarised at {steps(cuts, 3)}, and what the model lost there is unknown."
        )
        yield Gap(
            "compacted", said, "Read the summary: import with --keep full and open that step."
        )
    if totals.cost_usd is None and totals.input_tokens is None:
        yield Gap("cost", "No cost or usage was recorded.", "See the provider's bill.")
    else:
        yield from missing_prices(run)
