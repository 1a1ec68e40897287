"""Sums of money that say how far they can be trusted."""

from collections.abc import Iterable

from msgspec import Struct

from ..model import sum_known
from ..words import Priced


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
