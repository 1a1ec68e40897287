"""Each model's list prices, from genai-prices' bundled list.

That library is slow to load, so a model is looked up once and kept in the user's cache folder.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cache, lru_cache
from importlib.metadata import version
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace
from platformdirs import user_cache_path

from ..filesystem import replace_file
from ..model import Price, Tier
from ..normalize import private_key

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, TieredPrices


_DAY = 86_400
# Prices vary by day and hour. Untimed requests get a fixed time, so that results are reproducible.
_UNDATED = datetime(2026, 12, 1, 12, tzinfo=UTC).timestamp()
_AFTER_ALL_CHANGES = datetime(2100, 1, 1, 12, tzinfo=UTC)
_CONTEXTS = {  # what genai-prices calls each tier
    Tier.FAST: {"speed": "fast", "service_tier": "priority"},
    Tier.ULTRAFAST: {"service_tier": "ultrafast"},
    Tier.FLEX: {"service_tier": "flex"},
    Tier.BATCH: {"processing": "batch"},
}
# genai-prices has no fast mode for these. Claude Code charges six times the standard price.
_UNLISTED_FACTORS = {model: {Tier.FAST: 6.0} for model in ("claude-opus-4-6", "claude-opus-4-7")}
_HOUR_FACTOR = 2  # a one-hour cache write against plain input
_LOCAL = re.compile(r"(?:^|/)(?:ollama(?:_chat)?|lm[_-]?studio|llama[._-]?cpp|llamafile)[/:]")
_BEDROCK = re.compile(r"[a-z-]+\.[a-z]")  # us.anthropic.claude-…, amazon.nova-…
_PROVIDER = re.compile(r"([\w-]+)[/:](.+)")
_CONTEXT_SIZE = re.compile(r"\[\w+\]$")  # claude-opus-4-6[1m]


class Rate(Struct, frozen=True):
    """US dollars for a million tokens."""

    base: float
    tiers: tuple[tuple[int, float], ...] = ()  # the price once a prompt is longer than this


class Rates(Struct, frozen=True):
    input: Rate
    output: Rate
    cache_read: Rate
    cache_write: Rate
    cache_write_1h: Rate
    web_search: float = 0.01  # for one search; the fee of both Anthropic and OpenAI
    factors: dict[Tier, float] = field(default_factory=dict)  # each tier's, on the token prices


def flat_rates(price: Price) -> Rates:
    per_million = (price.input, price.output, price.cache_read, price.cache_write)
    fresh, output, read, write = map(Rate, per_million)
    return Rates(fresh, output, read, write, Rate(price.input * _HOUR_FACTOR))


_FREE = replace(flat_rates(Price(0, 0, 0, 0)), web_search=0, factors=dict.fromkeys(Tier, 1.0))
# How prices usually relate. They only share out a cost that is known.
USUAL_RATIOS = replace(flat_rates(Price(4, 20, 0.4, 5)), factors=dict.fromkeys(Tier, 1.0))


class _Period(Struct, frozen=True):
    rates: Rates | None  # None if the model is not priced by the token
    start: float | None = None
    daily: tuple[float, float] | None = None  # from and until, in seconds of the UTC day

    def holds(self, moment: float) -> bool:
        if self.daily:
            opens, closes = self.daily
            return (moment - opens) % _DAY < (closes - opens) % _DAY
        return self.start is None or moment >= self.start


def rates_version(own: Mapping[str, Price]) -> str:
    """Changes whenever a price may have."""
    return f"{_list_version()} {private_key(repr(sorted(own.items())))}" if own else _list_version()


@cache
def _list_version() -> str:
    return version("genai-prices")


def rates_of(model: str | None, moment: float | None, own: Mapping[str, Price]) -> Rates | None:
    """The owner's price for the model if there is one, else the list's."""
    if not model:
        return None
    listed = _listed_rates(model, moment)
    if model not in own:
        return listed
    return replace(flat_rates(own[model]), factors=listed.factors if listed else {})


def _listed_rates(model: str, moment: float | None) -> Rates | None:
    periods = _periods(model)
    for period in reversed(periods):
        if period.holds(moment or _UNDATED):
            return period.rates
    return periods[0].rates if periods else None


@lru_cache(maxsize=256)
def _periods(model: str) -> tuple[_Period, ...]:
    # The name is trace text, which stays out of the cache. A new field makes a new file.
    name = private_key(model, *Rates.__struct_fields__)
    path = user_cache_path("rundebug") / "prices" / _list_version() / f"{name}.json"
    with suppress(OSError, msgspec.DecodeError, UnicodeError):
        return msgspec.json.decode(path.read_bytes(), type=tuple[_Period, ...])
    periods = tuple(_look_up(model))
    with suppress(OSError):
        replace_file(path, msgspec.json.encode(periods))
    return periods


def _look_up(model: str) -> Iterator[_Period]:
    if is_free(model):
        yield _Period(_FREE)
    elif listed := listed_model(model):
        yield from _periods_of(listed)


def _periods_of(model: "ModelInfo") -> Iterator[_Period]:
    from genai_prices import types

    prices, factors = model.prices, _factors(model)
    for each in prices if isinstance(prices, list) else [types.ConditionalPrice(prices=prices)]:
        rates = _rates(each.prices, factors)
        match each.constraint:
            case None:
                yield _Period(rates)
            case types.StartDateConstraint(start_date=day):
                yield _Period(rates, start=_seconds(day, time()))
            case types.TimeOfDateConstraint(start_time=opens, end_time=closes):
                epoch = date(1970, 1, 1)
                yield _Period(rates, daily=(_seconds(epoch, opens), _seconds(epoch, closes)))


def _factors(model: "ModelInfo") -> dict[Tier, float]:
    """The list dates a tier's prices from when it checked them, so only their ratio is used."""
    factors = dict(_UNLISTED_FACTORS.get(model.id, {}))
    standard = model.get_prices(_AFTER_ALL_CHANGES).input_mtok
    for tier, context in _CONTEXTS.items():
        price = model.get_prices(_AFTER_ALL_CHANGES, context).input_mtok
        if standard and price and price != standard:
            factors[tier] = _rate(price).base / _rate(standard).base
    return factors


def _seconds(day: date, clock: time) -> float:
    return datetime.combine(day, clock, clock.tzinfo or UTC).timestamp()


def _rates(prices: "ModelPrice", factors: dict[Tier, float]) -> Rates | None:
    if prices.input_mtok is None:
        return None
    fresh, hour = _rate(prices.input_mtok), prices.cache_write_1h_mtok
    rates = Rates(
        input=fresh,
        output=_rate(prices.output_mtok or Decimal()),
        cache_read=_rate(prices.cache_read_mtok or prices.input_mtok),
        cache_write=_rate(prices.cache_write_mtok or prices.input_mtok),
        cache_write_1h=_rate(hour) if hour else Rate(fresh.base * _HOUR_FACTOR),
        factors=factors,
    )
    searches = prices.web_searches_kcount
    return replace(rates, web_search=_rate(searches).base / 1000) if searches else rates


def _rate(price: "Decimal | TieredPrices") -> Rate:
    if isinstance(price, Decimal):
        return Rate(float(price))
    return Rate(float(price.base), tuple((tier.start, float(tier.price)) for tier in price.tiers))


def is_free(model: str) -> bool:
    """On the user's own machine, or a gateway's free variant. Ollama also sells `cloud` models."""
    model = model.lower()
    return model.endswith(":free") or (bool(_LOCAL.search(model)) and not model.endswith("cloud"))


def without_context_size(model: str) -> str:
    return _CONTEXT_SIZE.sub("", model)


def listed_model(model: str) -> "ModelInfo | None":
    model = without_context_size(model.lower())
    return None if _LOCAL.search(model) else next(filter(None, _matches(model)), None)


def _matches(model: str) -> "Iterator[ModelInfo | None]":
    """What each reading of an id finds, the likeliest first."""
    path, _, name = model.rpartition("/")
    untagged = name.partition(":")[0]
    if _BEDROCK.match(name):
        yield _find(name, "aws")
    prefixed = _PROVIDER.fullmatch(model)
    by_provider = _find(prefixed[2], prefixed[1]) if prefixed else None
    # `deepseek/…` names a provider, or a maker on OpenRouter. A provider's list also matches longer
    # names of other models, so it comes first only where it has this very one.
    if by_provider and ("/" in path or by_provider.id.lower() == name):
        yield by_provider
    if maker := path.rpartition("/")[2]:
        yield from (_find(f"{maker}/{each}", "openrouter") for each in (name, untagged))
    yield by_provider
    if path or untagged == name or name.startswith("ft:"):  # else a local model, as `qwen3:32b`
        yield from (_find(each, None) for each in (name, untagged, model))


def _find(name: str, provider: str | None) -> "ModelInfo | None":
    from genai_prices import Usage, calc_price

    try:
        found = calc_price(Usage(), name, provider_id=provider)
    except LookupError:
        return None
    return None if found.model_price.input_mtok is None else found.model
