"""What a request cost where the record does not say, from genai-prices' bundled list."""

from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING

from ..model import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice, TieredPrices

# Prices vary by day and hour. Untimed requests get a fixed time, so that results are reproducible.
UNDATED = datetime(2026, 12, 1, 12, tzinfo=UTC).timestamp()
HALF_HOUR = 1800


def estimate(usage: Usage) -> float | None:
    """The list price in US dollars, or None for an unknown model or unknown counts."""
    tokens = usage.tokens
    if not usage.model or tokens.input is None or tokens.output is None:
        return None
    prices = _prices(usage.model, (usage.time or UNDATED) // HALF_HOUR * HALF_HOUR)
    if prices is None or prices.input_mtok is None:
        return None
    # Price tiers apply to one prompt's length, so they do not apply to a session's total.
    prompt = 0 if usage.total else tokens.input
    read, written = tokens.cache_read or 0, tokens.cache_write or 0
    # The library's own sum takes a millisecond, which is seconds over a long session.
    priced = (
        (max(0, tokens.input - read - written), prices.input_mtok),
        (read, prices.cache_read_mtok or prices.input_mtok),
        (written, prices.cache_write_mtok or prices.input_mtok),
        (tokens.output, prices.output_mtok),
    )
    return sum(count * _rate(price, prompt) for count, price in priced if price) / 1_000_000


def _rate(price: "Decimal | TieredPrices", prompt: int) -> float:
    if isinstance(price, Decimal):
        return float(price)
    reached = [tier.price for tier in price.tiers if prompt > tier.start]
    return float(reached[-1] if reached else price.base)


@lru_cache(maxsize=256)
def _prices(model: str, time: float) -> "ModelPrice | None":
    import genai_prices

    name = model.rpartition("/")[2]  # gateways put their own name in front
    when = datetime.fromtimestamp(time, UTC)
    try:
        found = genai_prices.calc_price(genai_prices.Usage(), name, genai_request_timestamp=when)
    except LookupError:
        return None
    return found.model_price
