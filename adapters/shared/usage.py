"""Usage that is added up from a run's requests."""

from collections.abc import Sequence

from msgspec.structs import astuple

from ...core.model import Tokens, Usage, sum_known


def total_usage(cost: float, requests: Sequence[Usage]) -> Usage:
    """A run's total, where the harness gives the tokens by request and the cost only for all."""
    counts = zip(*(astuple(request.tokens) for request in requests), strict=True)
    model = requests[-1].model if requests else None
    return Usage(Tokens(*map(sum_known, counts)), model, cost, total=True)


def unrecorded_request(time: float | None) -> Usage:
    """A request that the record has no counts for. It makes the total a lower bound."""
    return Usage(Tokens(), partial=True, time=time)
