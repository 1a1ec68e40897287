"""A run's model requests, the context that each one sent, and the results carried in it.

Where the harness records no single request, they are estimated from the sizes of the steps.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from ..model import Charge, Kind, Place, Purpose, Run, Step, Tokens, by_agent, sum_known

CHARACTERS_PER_TOKEN = 4
CACHE_SECONDS = 300  # the usual life of a cache entry
_SMALLEST_MISS = 2000  # providers cache in blocks of up to about a thousand tokens


class CacheMiss(Struct, frozen=True):
    """A request that sent most of its agent's last context again without the cache."""

    step: int
    tokens: int
    idle_seconds: float | None  # since that last request
    model_changed: bool


class Compaction(Struct, frozen=True):
    step: int
    tokens_before: int | None
    tokens_after: int | None


def from_sizes(run: Run) -> bool:
    """Whether `requests` has to estimate."""
    return all(charge.total for charge in run.header.charges)


def requests(run: Run) -> list[Charge]:
    """The requests that sent an agent's context and wrote its next steps, in order."""
    return [charge for charge in all_requests(run) if charge.purpose is None]


def all_requests(run: Run) -> list[Charge]:
    """Also those beside the conversation. Estimated ones add up to the harness's totals, if any."""
    if not from_sizes(run):
        charges = run.header.charges
        return [
            each for each in charges if not each.total and each.purpose is not Purpose.REMAINDER
        ]
    billed = _per_agent(list(run.header.charges))
    pools: dict[int, list[Charge]] = defaultdict(list)
    for agent, steps in by_agent(run.steps).items():
        pools[agent if agent in billed else 0] += _sized(steps)
    fitted = [charge for agent, pool in pools.items() for charge in _fit(pool, billed[agent])]
    return sorted(fitted, key=lambda charge: charge.step)


def cache_misses(run: Run) -> list[CacheMiss]:
    return [miss for miss, _ in missed_requests(run)]


def missed_requests(run: Run) -> list[tuple[CacheMiss, Charge]]:
    compacted = {agent: _compacted(steps) for agent, steps in by_agent(run.steps).items()}
    misses = []
    for agent, charges in _per_agent([] if from_sizes(run) else requests(run)).items():
        marks = compacted.get(agent, [])
        for before, now in pairwise(charge for charge in charges if charge.tokens.input):
            cached = before.tokens.cache_read or before.tokens.cache_write
            intact = bisect_left(marks, before.step) == bisect_left(marks, now.step)
            if not cached or not intact or now.tokens.cache_read is None:
                continue
            expected = min(before.tokens.input or 0, now.tokens.input or 0)
            lost = expected - now.tokens.cache_read
            if lost > max(_SMALLEST_MISS, expected / 2):
                idle = now.time - before.time if now.time and before.time else None
                misses.append((CacheMiss(now.step, lost, idle, now.model != before.model), now))
    return sorted(misses, key=lambda pair: pair[0].step)


def compactions(run: Run) -> list[Compaction]:
    sent = _per_agent([charge for charge in requests(run) if charge.tokens.input])
    found = []
    for step in run.steps:
        if step.kind is Kind.COMPACTION:
            charges = sent[step.agent]
            at = bisect_left(charges, step.number + 1, key=lambda charge: charge.step)
            before = charges[at - 1].tokens.input if at else None
            after = charges[at].tokens.input if at < len(charges) else None
            found.append(Compaction(step.number, before, after))
    return found


def _per_agent(charges: list[Charge]) -> dict[int, list[Charge]]:
    agents = defaultdict(list)
    for charge in charges:
        agents[charge.agent].append(charge)
    return agents


def _compacted(steps: list[Step]) -> list[int]:
    return [step.number for step in steps if step.kind is Kind.COMPACTION]


def _sized(steps: list[Step]) -> Iterator[Charge]:
    """One agent's requests, each of which sends all that came since the last compaction."""
    history = 0
    for first, *others in _responses(steps):
        if first.kind is Kind.COMPACTION:
            history = 0
        written = sum(step.facts.size for step in (first, *others))
        if first.kind in (Kind.CALL, Kind.REPLY):
            tokens = Tokens(history // CHARACTERS_PER_TOKEN, written // CHARACTERS_PER_TOKEN)
            yield Charge(tokens, first.number, agent=first.agent, time=first.time)
        history += written + sum(step.facts.result_size for step in (first, *others))


def _responses(steps: list[Step]) -> list[list[Step]]:
    """The steps by model response: parallel calls form one group, and other steps their own."""
    groups: list[list[Step]] = []
    for step in steps:
        last = groups[-1][-1] if groups else None
        answer = last.outcome.place if last and last.outcome and last.kind is Kind.CALL else None
        if step.kind is Kind.CALL and answer and _order(step.place) < _order(answer):
            groups[-1].append(step)
        else:
            groups.append([step])
    return groups


def _order(place: Place) -> list[int]:
    return [place.line, *map(int, re.findall(r"/([0-9]{1,9})\b", place.pointer))]


def _fit(sized: list[Charge], billed: list[Charge]) -> list[Charge]:
    """Share the billed totals out among requests of known size."""
    if not billed or not sized:
        return sized
    models = {charge.model for charge in billed}
    inputs = [charge.tokens.input or 0 for charge in sized]
    read = sum_known(charge.tokens.input for charge in billed)
    # What sizes leave unexplained is the system prompt and the tools, sent with every request.
    fixed = max(0, (read or 0) - sum(inputs)) / len(sized)
    input_shares = _shares([size + fixed for size in inputs])
    output_shares = _shares([charge.tokens.output or 0 for charge in sized])
    written = sum_known(charge.tokens.output for charge in billed)
    cost = sum_known(charge.cost_usd for charge in billed)
    partial = any(charge.partial for charge in billed)
    return [
        replace(
            charge,
            tokens=Tokens(read and round(read * share), written and round(written * output_share)),
            model=billed[0].model if len(models) == 1 else None,
            cost_usd=cost and cost * share,
            estimated=True,
            partial=partial,
        )
        for charge, share, output_share in zip(sized, input_shares, output_shares, strict=True)
    ]


def _shares(weights: Sequence[float]) -> list[float]:
    total = sum(weights)
    return [weight / total if total else 1 / len(weights) for weight in weights]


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
