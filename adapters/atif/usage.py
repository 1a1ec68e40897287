"""An ATIF run's usage: that of its steps, and a stated total that may cover other files too."""

from collections.abc import Iterator

from ...core.model import Gap, Json, Tokens, Usage
from ..shared.usage import billed_as
from ..shared.values import as_dict, as_float, as_int, as_str, dig

UNLISTED_USAGE = Gap(
    "usage",
    "The trajectory's own total is larger than the usage of its steps, which is what is counted.",
    "Import its first file with --subagents, or see final_metrics in the file.",
)


def usage_in(metrics: dict[str, Json], prefix: str = "") -> Usage | None:
    given, output, read = (
        as_int(metrics.get(f"{prefix}{name}_tokens")) for name in ("prompt", "completion", "cached")
    )
    if given is None and output is None:
        return None
    written = as_int(dig(metrics, "extra", f"{prefix}cache_creation_input_tokens"))
    if given is not None and written and given < (read or 0) + written:
        given += written  # an early converter left it out
    cost = as_float(metrics.get(f"{prefix}cost_usd")) or None
    return Usage(Tokens(given, output, read, written), cost_usd=cost)


def bill(trajectory: dict[str, Json], requests: list[Usage]) -> Iterator[Usage | Gap]:
    """What the stated total adds to the steps' own usage."""
    stated = usage_in(as_dict(trajectory.get("final_metrics")), "total_")
    if stated is None:
        return
    unlisted = (stated.tokens.input or 0) - sum(each.tokens.input or 0 for each in requests)
    if not requests:
        stated.total, stated.model = True, as_str(dig(trajectory, "agent", "model_name"))
        yield stated
    elif unlisted > 0:
        yield UNLISTED_USAGE
    elif stated.cost_usd and not (unlisted or any(each.cost_usd or each.key for each in requests)):
        yield billed_as(stated.cost_usd, requests)
