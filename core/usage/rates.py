"""Each model's list prices, from genai-prices' bundled list.

That library is slow to load, so a model is looked up once and kept in the user's cache folder.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cache, lru_cache
from importlib.metadata import version
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from platformdirs import user_cache_path

from ..filesystem import replace_file
from ..normalize import private_key

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice, TieredPrices

_DAY = 86_400
# Prices vary by day and hour. Untimed requests get a fixed time, so that results are reproducible.
_UNDATED = datetime(2026, 12, 1, 12, tzinfo=UTC).timestamp()


class Rate(Struct, frozen=True):
    """US dollars for a million tokens."""

    base: float
    tiers: tuple[tuple[int, float], ...] = ()  # the price once a prompt is longer than this


class Rates(Struct, frozen=True):
    input: Rate
    output: Rate
    cache_read: Rate
    cache_write: Rate


class _Period(Struct, frozen=True):
    rates: Rates | None  # None if the model is not priced by the token
    start: float | None = None
    daily: tuple[float, float] | None = None  # from and until, in seconds of the UTC day

    def holds(self, moment: float) -> bool:
        if self.daily:
            opens, closes = self.daily
            return (moment - opens) % _DAY < (closes - opens) % _DAY
        return self.start is None or moment >= self.start


@cache
def rates_version() -> str:
    """Changes whenever a price may have."""
    return version("genai-prices")


def rates_of(model: str | None, moment: float | None) -> Rates | None:
    periods = _periods(model.rpartition("/")[2]) if model else ()  # gateways put their name first
    for period in reversed(periods):
        if period.holds(moment or _UNDATED):
            return period.rates
    return periods[0].rates if periods else None


@lru_cache(maxsize=256)
def _periods(model: str) -> tuple[_Period, ...]:
    # The name is trace text, which stays out of the cache. A new field makes a new file.
    name = private_key(model, *Rates.__struct_fields__)
    path = user_cache_path("rundebug") / "prices" / rates_version() / f"{name}.json"
    with suppress(OSError, msgspec.DecodeError, UnicodeError):
        return msgspec.json.decode(path.read_bytes(), type=tuple[_Period, ...])
    periods = tuple(_look_up(model))
    with suppress(OSError):
        replace_file(path, msgspec.json.encode(periods))
    return periods


def _look_up(model: str) -> Iterator[_Period]:
    from genai_prices import Usage, calc_price, types

    try:
        prices = calc_price(Usage(), model).model.prices
    except LookupError:
        return
    for each in prices if isinstance(prices, list) else [types.ConditionalPrice(prices=prices)]:
        match each.constraint:
            case None:
                yield _Period(_rates(each.prices))
            case types.StartDateConstraint(start_date=day):
                yield _Period(_rates(each.prices), start=_seconds(day, time()))
            case types.TimeOfDateConstraint(start_time=opens, end_time=closes):
                epoch = date(1970, 1, 1)
                daily = _seconds(epoch, opens), _seconds(epoch, closes)
                yield _Period(_rates(each.prices), daily=daily)


def _seconds(day: date, clock: time) -> float:
    return datetime.combine(day, clock, clock.tzinfo or UTC).timestamp()


def _rates(prices: "ModelPrice") -> Rates | None:
    if prices.input_mtok is None:
        return None
    return Rates(
        input=_rate(prices.input_mtok),
        output=_rate(prices.output_mtok or Decimal()),
        cache_read=_rate(prices.cache_read_mtok or prices.input_mtok),
        cache_write=_rate(prices.cache_write_mtok or prices.input_mtok),
    )


def _rate(price: "Decimal | TieredPrices") -> Rate:
    if isinstance(price, Decimal):
        return Rate(float(price))
    return Rate(float(price.base), tuple((tier.start, float(tier.price)) for tier in price.tiers))
