"""What a request cost where the record does not say, and what a run's totals leave out.

Our estimates are never stored.
"""

import shlex
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import astuple, replace

from .. import words
from ..model import Charge, Gap, Purpose, Run, Tier, Tokens, billed_charges, sum_known, uncounted
from ..settings import PRICE_FORM, PRICES
from ..words import Priced
from .rates import USUAL_RATIOS, Rate, Rates, rates_of

_GEO_FACTOR = 1.1
_DISCOUNTS = (Tier.FLEX, Tier.BATCH)
_SEE_THE_BILL = "See the provider's bill."
_NAMED = 3
_UNCOUNTED = {
    None: "The record has only part of the usage of {}, such as an early count of output.",
    Purpose.COMPACTION: "The record lacks the usage of {} made to compact the history.",
    Purpose.TOOL: "The record lacks the usage of {} that tools made, as to search the web.",
}
_STALE_TOTAL = "The session went on after the harness last wrote down its own total."
_PARTIAL_TOTAL = "The harness's total leaves some requests out, such as those of subagents."


class Amount(Struct, frozen=True, gc=False):
    cost_usd: float | None = None
    cost_estimated: bool = False
    lower_bound: bool = False


def added(amounts: Iterable[Priced]) -> Amount:
    """Unknown if every part is, and a lower bound if some are. No parts add up to nothing."""
    parts = list(amounts)
    cost = sum_known(part.cost_usd for part in parts) if parts else 0.0
    if cost is None:
        return Amount()
    return Amount(
        round(cost, 6),
        any(part.cost_estimated for part in parts),
        any(part.lower_bound or part.cost_usd is None for part in parts),
    )


def at_most(loss: Amount, spent: float | None) -> Amount:
    """A loss that rests on estimates can come out above what was spent."""
    is_above = spent is not None and (loss.cost_usd or 0) > spent
    return replace(loss, cost_usd=spent) if is_above else loss


def list_price(charge: Charge, rates: Rates | None) -> float | None:
    """US dollars, or None for unknown rates or counts.

    A dearer tier that has no listed price is taken at the standard one, which is a lower bound.
    """
    tokens = charge.tokens
    if rates is None or tokens.input is None or tokens.output is None:
        return None
    if charge.tier in _DISCOUNTS and charge.tier not in rates.factors:
        return None
    # Some prices rise with one prompt's length, which a sum of many requests does not have.
    prompt = 0 if charge.total or charge.purpose is Purpose.REMAINDER else tokens.input
    read, written = tokens.cache_read or 0, tokens.cache_write or 0
    for_an_hour = min(written, tokens.cache_write_1h or 0)
    # The library's own sum takes a millisecond, which is seconds over a long session.
    parts = (
        (max(0, tokens.input - read - written), rates.input),
        (read, rates.cache_read),
        (written - for_an_hour, rates.cache_write),
        (for_an_hour, rates.cache_write_1h),
        (tokens.output, rates.output),
    )
    cost = sum(count * _per_million(rate, prompt) for count, rate in parts) / 1_000_000
    cost *= rates.factors.get(charge.tier, 1) if charge.tier else 1
    cost *= _GEO_FACTOR if charge.inference_geo else 1
    return cost + charge.web_searches * rates.web_search


def priced(run: Run) -> Run:
    """The run with a cost on each charge that can have one.

    A billed cost comes first, then the owner's price, the harness's estimate and the list price.
    """
    recorded = list(map(_possible, run.header.charges))
    charges = [_listed(charge, run) for charge in recorded]
    totals = (charge for charge in recorded if charge.total)
    for sample in (*map(_possible, run.header.samples), *totals):
        if sample.cost_usd and sample.model and sample.model not in run.prices:
            own = [
                index
                for index, charge in enumerate(recorded)
                if charge.model == sample.model and charge.cost_usd is None and not charge.total
            ]
            for index, charge in zip(own, _fitted([charges[i] for i in own], sample), strict=True):
                charges[index] = charge
    return replace(run, header=replace(run.header, charges=tuple(charges), samples=()))


def _possible(charge: Charge) -> Charge:
    """A figure below zero is unknown, and makes any sum that it is in a lower bound."""
    counts, cost = astuple(charge.tokens), charge.cost_usd
    if min(figure or 0 for figure in (*counts, cost, charge.web_searches)) >= 0:
        return charge
    tokens = Tokens(*(None if count and count < 0 else count for count in counts))
    return replace(
        charge,
        tokens=tokens,
        cost_usd=None if cost and cost < 0 else cost,
        web_searches=max(0, charge.web_searches),
        partial=charge.partial or tokens != charge.tokens,
    )


def _listed(charge: Charge, run: Run) -> Charge:
    if charge.cost_usd is not None and not (charge.estimated and charge.model in run.prices):
        return charge
    rates = rates_of(charge.model, charge.time, run.prices)
    if rates is None or (cost := list_price(charge, rates)) is None:
        return charge
    unlisted_tier = charge.tier is not None and charge.tier not in rates.factors
    return replace(charge, cost_usd=cost, estimated=True, underpriced=unlisted_tier)


def _fitted(charges: Sequence[Charge], sample: Charge) -> Sequence[Charge]:
    """One model's charges, in the light of what the harness charged for that model.

    If the sample is their sum, they share its cost. If not, its rate fills in for a missing price.
    """
    is_sum = sample.tokens.input == sum(charge.tokens.input or 0 for charge in charges)
    is_sum &= sample.tokens.output == sum(charge.tokens.output or 0 for charge in charges)
    listed = any(charge.cost_usd is not None for charge in charges)
    if listed and not is_sum:
        return charges
    weights = [each.cost_usd if listed else list_price(each, USUAL_RATIOS) for each in charges]
    whole = sum(filter(None, weights)) if is_sum else list_price(sample, USUAL_RATIOS)
    if not (whole and sample.cost_usd):
        return charges
    rate = sample.cost_usd / whole
    return [
        replace(charge, cost_usd=weight and weight * rate, estimated=True, underpriced=False)
        for charge, weight in zip(charges, weights, strict=True)
    ]


def _per_million(rate: Rate, prompt: int) -> float:
    return next((price for start, price in reversed(rate.tiers) if prompt > start), rate.base)


def missing_usage(run: Run) -> Iterator[Gap]:
    """Requests that were billed, and are not in the record in full."""
    found = uncounted(run)
    yield from found.gaps
    has_totals = any(charge.total for charge in run.header.charges)
    for purpose, count in found.requests.items():
        if purpose is Purpose.REMAINDER:
            yield Gap("usage", _STALE_TOTAL, "Import it again when it has ended.")
        elif has_totals:
            yield Gap("usage", _PARTIAL_TOTAL, _SEE_THE_BILL)
        else:
            said = _UNCOUNTED.get(purpose, _UNCOUNTED[None])
            yield Gap("usage", said.format(words.plural(count, "request")), _SEE_THE_BILL)


def missing_counts(run: Run) -> Iterator[Gap]:
    return _without_counts(billed_charges(run), "tokens")


def missing_prices(run: Run) -> Iterator[Gap]:
    charges = billed_charges(run)
    unpriced = [charge for charge in charges if charge.cost_usd is None]
    yield from _without_counts(unpriced, "cost")
    models = list(dict.fromkeys(charge.model for charge in unpriced if _has_counts(charge)))
    if None in models:
        said = "No cost was recorded, and the model is not named."
        yield Gap("cost", said, "Multiply the token counts by your provider's prices.")
    for model in list(filter(None, models))[:_NAMED]:
        name = words.one_line(model)
        setting = f"config set {shlex.quote(PRICES + name)} {PRICE_FORM}"
        fill = f"Give its prices for a million tokens: {setting}"
        yield Gap("cost", f"No cost was recorded, and {name} has no known price.", fill)
    if count := sum(charge.underpriced for charge in charges):
        said = f"The faster tier of {words.plural(count, 'request')} has no known price."
        yield Gap("cost", said, "The standard price was taken. " + _SEE_THE_BILL)


def _has_counts(charge: Charge) -> bool:
    return charge.tokens.input is not None and charge.tokens.output is not None


def _without_counts(charges: list[Charge], kind: str) -> Iterator[Gap]:
    """`missing_usage` tells of those that are marked as partial."""
    if any(not (_has_counts(charge) or charge.partial) for charge in charges):
        yield Gap(kind, "Some counts of tokens are missing or impossible.", _SEE_THE_BILL)
