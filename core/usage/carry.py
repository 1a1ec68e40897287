"""The input tokens that each result cost, since every later request of its agent resends it."""

from bisect import bisect_right
from collections import defaultdict

from msgspec import Struct

from ..model import Kind, Run
from .context import CHARACTERS_PER_TOKEN, requests


class Carried(Struct, frozen=True):
    step: int
    tokens: int  # estimated from the result's size
    requests: int  # that sent it, up to the agent's next compaction
    total: int
    share: float  # of all the run's input tokens


def carried(run: Run) -> list[Carried]:
    """The results that some request sent, costliest first."""
    charges = requests(run)
    sent_at: dict[int, list[int]] = defaultdict(list)
    for charge in sorted(charges, key=lambda charge: charge.step):
        sent_at[charge.agent].append(charge.step)
    loads = []
    dropped_at: dict[int, int] = {}
    for step in reversed(run.steps):
        if step.kind is Kind.COMPACTION:
            dropped_at[step.agent] = step.number
        sent = sent_at[step.agent]
        last = dropped_at.get(step.agent, len(run.steps) + 1)
        times = bisect_right(sent, last) - bisect_right(sent, step.number)
        if times and (tokens := step.facts.result_size // CHARACTERS_PER_TOKEN):
            loads.append((step.number, tokens, times))
    # Sizes only estimate tokens, so together they can exceed what was recorded.
    recorded = sum(charge.tokens.input or 0 for charge in charges)
    everything = max(recorded, sum(tokens * times for _, tokens, times in loads))
    results = [
        Carried(step, tokens, times, tokens * times, tokens * times / everything)
        for step, tokens, times in loads
    ]
    return sorted(results, key=lambda result: (-result.total, result.step))
