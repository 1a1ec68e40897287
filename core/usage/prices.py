"""What a request cost where the record does not say. Our estimates are never stored."""

from collections.abc import Sequence

from msgspec.structs import astuple, replace

from ..model import Charge, Purpose, Run, Tier, Tokens
from .rates import USUAL_RATIOS, Rate, Rates, rates_of

_GEO_FACTOR = 1.1
_DISCOUNTS = (Tier.FLEX, Tier.BATCH)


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
