"""Version 0.1.0 stored its list-price estimates, marked just as a harness's own are.

Only a run's format tells the two apart. In a format that can hold either, the stored one stands.
"""

from msgspec.structs import replace

from ..core.model import Charge, Run

_FACTS_VERSION = 1
_ESTIMATE_ONLY_TOTALS = frozenset({"claude", "claude-stream", "hermes"})
_NEVER_ESTIMATE = frozenset(
    {"anthropic", "atif", "codex", "codex-exec", "gemini", "hermes-trace"}
    | {"mini-swe-agent", "openai", "openhands", "sharegpt", "swe-agent"}
)


def without_old_estimates(run: Run) -> Run:
    if run.header.facts_version != _FACTS_VERSION:
        return run
    charges = tuple(
        replace(charge, cost_usd=None, estimated=False)
        if _is_list_price(charge, run.header.format)
        else charge
        for charge in run.header.charges
    )
    return replace(run, header=replace(run.header, charges=charges))


def _is_list_price(charge: Charge, format: str) -> bool:
    ours = format in _NEVER_ESTIMATE or (format in _ESTIMATE_ONLY_TOTALS and not charge.total)
    return charge.estimated and ours
