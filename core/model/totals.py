"""What a whole run adds up to. A count that nothing records stays None."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

from msgspec import Struct

from .run import Charge, Run
from .terms import FAILED, Gap, Kind, Purpose, Status

Number = TypeVar("Number", int, float)

# Kinds of gap that mean that steps of the run are missing, and their requests with them.
LOST_STEPS = frozenset(
    {"skipped_lines", "cut_off", "partial", "subagents", "usage", "compacted"}
    | {"capture_open", "dropped_events", "joined_late"}
)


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


class Uncounted(Struct, frozen=True):
    """Usage that was billed, and that the record does not have in full."""

    requests: Counter[Purpose | None]  # how many, by what they were for
    gaps: tuple[Gap, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.requests or self.gaps)


def uncounted(run: Run) -> Uncounted:
    charges = billed_charges(run)
    remainders = [charge for charge in charges if charge.purpose is Purpose.REMAINDER]
    if not charges or (remainders and not any(charge.partial for charge in remainders)):
        return Uncounted(Counter())
    requests = Counter(charge.purpose for charge in charges if charge.partial)
    gaps = [gap for gap in run.header.gaps if gap.kind in LOST_STEPS]
    if any(charge.total for charge in charges):
        # A harness's total has the steps that the record lost, but not what it compacted away.
        return Uncounted(requests, tuple(gap for gap in gaps if gap.kind == "compacted"))
    compactions = sum(step.kind is Kind.COMPACTION for step in run.steps)
    recorded = sum(charge.purpose is Purpose.COMPACTION for charge in charges)
    return Uncounted(requests + Counter({Purpose.COMPACTION: compactions - recorded}), tuple(gaps))


def totals_of(run: Run) -> Totals:
    charges = billed_charges(run)
    statuses = [step.status for step in run.steps if step.kind is Kind.CALL]
    unmarked = set(statuses) - {Status.MISSING} in ({None}, {Status.UNKNOWN})
    failures = sum(step.status in FAILED for step in run.steps)  # late results count too
    cost = sum_known(charge.cost_usd for charge in charges)
    figures = ((each.cost_usd, each.tokens.input, each.tokens.output) for each in charges)
    partly_known = any(None in each and set(each) != {None} for each in zip(*figures, strict=True))
    underpriced = any(charge.underpriced for charge in charges)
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
        lower_bound=partly_known or underpriced or bool(uncounted(run)),
        seconds=_elapsed(run),
    )


def _elapsed(run: Run) -> float | None:
    moments = [step.time for step in run.steps]
    moments += [step.outcome.time for step in run.steps if step.outcome]
    known = [moment for moment in moments if moment is not None]
    return round(max(known) - min(known), 3) if len(known) > 1 else None
