"""What a whole run adds up to. A count that nothing records stays None."""

from collections.abc import Iterable
from typing import TypeVar

from msgspec import Struct

from .run import Charge, Run
from .terms import FAILED, Kind, Status

Number = TypeVar("Number", int, float)


class Totals(Struct, frozen=True):
    steps: int
    tool_calls: int
    tool_errors: int | None  # results that the harness marked as failed
    input_tokens: int | None
    output_tokens: int | None
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    cost_usd: float | None
    cost_estimated: bool
    lower_bound: bool  # some tokens or some costs are not in the record
    seconds: float | None


def sum_known(values: Iterable[Number | None]) -> Number | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def billed_charges(run: Run) -> list[Charge]:
    """The charges that add up to the run: the harness's totals if any, else every request."""
    return [charge for charge in run.header.charges if charge.total] or list(run.header.charges)


def totals_of(run: Run) -> Totals:
    charges = billed_charges(run)
    statuses = [step.status for step in run.steps if step.kind is Kind.CALL]
    unmarked = set(statuses) - {Status.MISSING} in ({None}, {Status.UNKNOWN})
    failures = sum(step.status in FAILED for step in run.steps)  # late results count too
    cost = sum_known(charge.cost_usd for charge in charges)
    partly_priced = cost is not None and any(charge.cost_usd is None for charge in charges)
    return Totals(
        steps=len(run.steps),
        tool_calls=len(statuses),
        tool_errors=None if unmarked and not failures else failures,
        input_tokens=sum_known(charge.tokens.input for charge in charges),
        output_tokens=sum_known(charge.tokens.output for charge in charges),
        cache_read_tokens=sum_known(charge.tokens.cache_read for charge in charges),
        cache_write_tokens=sum_known(charge.tokens.cache_write for charge in charges),
        cost_usd=None if cost is None else round(cost, 6),
        cost_estimated=any(charge.estimated for charge in charges),
        lower_bound=partly_priced or any(charge.partial for charge in charges),
        seconds=_elapsed(run),
    )


def _elapsed(run: Run) -> float | None:
    moments = [step.time for step in run.steps]
    moments += [step.outcome.time for step in run.steps if step.outcome]
    known = [moment for moment in moments if moment is not None]
    return round(max(known) - min(known), 3) if len(known) > 1 else None
