"""What a request cost where the record does not say. Estimates are never stored."""

from msgspec.structs import replace

from ..model import Charge, Run
from .rates import Rate, Rates, rates_of


def list_price(charge: Charge, rates: Rates | None) -> float | None:
    """US dollars, or None for unknown rates or counts."""
    tokens = charge.tokens
    if rates is None or tokens.input is None or tokens.output is None:
        return None
    # Price tiers apply to one prompt's length, so they do not apply to a session's total.
    prompt = 0 if charge.total else tokens.input
    read, written = tokens.cache_read or 0, tokens.cache_write or 0
    # The library's own sum takes a millisecond, which is seconds over a long session.
    parts = (
        (max(0, tokens.input - read - written), rates.input),
        (read, rates.cache_read),
        (written, rates.cache_write),
        (tokens.output, rates.output),
    )
    return sum(count * _per_million(rate, prompt) for count, rate in parts) / 1_000_000


def priced(run: Run) -> Run:
    """The run with an estimate on each charge that records no cost."""
    charges = tuple(map(_priced, run.header.charges))
    return replace(run, header=replace(run.header, charges=charges))


def _priced(charge: Charge) -> Charge:
    if charge.cost_usd is not None:
        return charge
    cost = list_price(charge, rates_of(charge.model, charge.time))
    return charge if cost is None else replace(charge, cost_usd=cost, estimated=True)


def _per_million(rate: Rate, prompt: int) -> float:
    return next((price for start, price in reversed(rate.tiers) if prompt > start), rate.base)
