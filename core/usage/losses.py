"""What one run spent on cache misses, and on context that it could have done without."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import accumulate

from msgspec.structs import replace

from ..model import Charge, Feedback, Kind, Run, Step, Tokens, billed_charges
from .context import (
    CACHE_SECONDS,
    CacheMiss,
    Carried,
    carried,
    from_sizes,
    missed_requests,
    requests,
)
from .prices import Amount, added, list_price
from .rates import USUAL_RATIOS, rates_of

LONG_CONTEXT = 100_000  # tokens
OTHER = "other"  # the cause of a loss of which the record shows no more
_NO_FOLLOW_UP = {Feedback.MOVES_ON, Feedback.HANDS_OVER, Feedback.UNREAD_LANGUAGE}
_SHORTEST_TASK = 30  # characters


class LossSource(StrEnum):
    """What money is lost on."""

    INCIDENTS = "incidents"
    CACHE_MISSES = "cache_misses"
    LARGE_RESULTS = "large_results"
    LONG_CONTEXTS = "long_contexts"
    EARLIER_TASKS = "earlier_tasks"  # their context, after the work had moved on


def miss_costs(run: Run) -> list[tuple[int, str, Amount]] | None:
    """Each miss's step, its cause and what the cache would have saved. None if that is unknown."""
    charges = requests(run)
    if from_sizes(run) or all(charge.tokens.cache_read is None for charge in charges):
        return None
    found = []
    for miss, charge in missed_requests(run):
        tokens = charge.tokens
        cached = replace(
            tokens,
            cache_read=(tokens.cache_read or 0) + miss.tokens,
            cache_write=max(0, (tokens.cache_write or 0) - miss.tokens),
        )
        cost = _difference(run, charge, tokens, cached)
        found.append((miss.step, _cause_of(miss), Amount(cost, True)))
    return found


def _cause_of(miss: CacheMiss) -> str:
    if miss.model_changed:
        return "model_changed"
    return "pause" if (miss.idle_seconds or 0) >= CACHE_SECONDS else OTHER


def long_context_costs(run: Run) -> dict[int, Amount] | None:
    """By the first such step of a turn, what its requests paid for tokens past `LONG_CONTEXT`."""
    if from_sizes(run):
        return None
    long = defaultdict(list)
    turn_of = {step.number: turn.number for turn in run.turns for step in turn.steps}
    for charge in requests(run):
        if (charge.tokens.input or 0) > LONG_CONTEXT:
            long[turn_of.get(charge.step)].append(charge)
    return {
        own[0].step: added(_without(run, c, (c.tokens.input or 0) - LONG_CONTEXT) for c in own)
        for own in long.values()
    }


def fresh_session_savings(run: Run) -> dict[int, Amount] | None:
    """By the prompt of each change of task, what the old context cost from there on.

    A fresh session would have begun with as much as this one did, and paid for that afresh.
    """
    if from_sizes(run):
        return None
    main = min((step.agent for step in run.steps), default=0)
    charges = [each for each in requests(run) if each.agent == main and each.tokens.input]
    charges.sort(key=lambda charge: charge.step)
    steps, starts = [each.step for each in charges], list(_changes_of_task(run))
    compacted = [s.number for s in run.steps if s.kind is Kind.COMPACTION and s.agent == main]
    found = {}
    for start in starts:
        end = min((each for each in starts + compacted if each > start), default=len(run.steps))
        if own := charges[bisect_left(steps, start) : bisect_right(steps, end)]:
            first, opening = own[0], charges[0].tokens
            old = (first.tokens.input or 0) - (opening.input or 0)
            saved = [
                _difference(run, first, first.tokens, replace(opening, output=first.tokens.output))
            ]
            saved += [_without(run, charge, old).cost_usd for charge in own[1:]]
            cost = added(Amount(each, True) for each in saved)
            if old > 0 and (cost.cost_usd or 0) > 0:
                found[start] = cost
    return found


def _changes_of_task(run: Run) -> Iterator[int]:
    """The prompts that begin other work, after which the committed work is never changed again.

    A move to other files is not enough: it mostly means tests or docs for the same task.
    """
    last_change = {file: step.number for step in run.steps for file in step.changed}
    seen, busy_until, is_committed = set[int](), 0, False
    for turn in run.turns:
        own = {file for step in turn.steps for file in step.facts.files}
        is_elsewhere = turn.edits and len(own) > 1 and len(own & seen) <= len(own) / 4
        if is_committed and is_elsewhere and busy_until < turn.steps[0].number:
            yield from (each.number for each in turn.prompts[:1] if _stands_alone(each))
        seen |= own
        for step in turn.steps:
            busy_until = max([busy_until, *(last_change[file] for file in step.changed)])
            if step.facts.commits and not step.failed:
                is_committed = busy_until > 0
            elif step.changed:
                is_committed = False


def _stands_alone(prompt: Step) -> bool:
    """Whether it is neither a brief go-ahead nor about the work before."""
    is_new = prompt.facts.is_new_wish and _NO_FOLLOW_UP.issuperset(prompt.facts.feedback)
    return is_new and prompt.length >= _SHORTEST_TASK


def _without(run: Run, charge: Charge, oldest: int) -> Amount:
    """What a request paid for its oldest tokens, which are the first to come from the cache."""
    tokens = charge.tokens
    read, written = tokens.cache_read or 0, tokens.cache_write or 0
    less = replace(
        tokens,
        input=max(0, (tokens.input or 0) - oldest),
        cache_read=max(0, read - oldest),
        cache_write=max(0, written - max(0, oldest - read)),
    )
    return Amount(_difference(run, charge, tokens, less), True)


def carrying_costs(run: Run, least_tokens: int) -> dict[int, Amount]:
    """By step, what it cost to send each large result again with every request."""
    large = [result for result in carried(run) if result.tokens >= least_tokens]
    charges = defaultdict(list)
    for charge in sorted(requests(run) if large else [], key=lambda each: each.step):
        charges[charge.agent].append(charge)
    average = _average_input_price(run) if large and from_sizes(run) else None
    prices = {agent: _InputPrices(run, own) for agent, own in charges.items()}
    found = {}
    for result in large:
        step = run.steps[result.step - 1]
        price = prices[step.agent].to_carry(result)
        if average is not None:
            price = Amount(average * result.requests)
        cost = price.cost_usd and price.cost_usd * result.tokens
        found[step.number] = Amount(cost, True, price.lower_bound)
    return found


class _InputPrices:
    """What one more token cost in each of an agent's requests.

    It is new to the first request that sends it, and cached for the later ones, if the agent
    uses a cache. What a cache miss adds is counted there.
    """

    def __init__(self, run: Run, charges: Sequence[Charge]) -> None:
        self._run, self._charges = run, charges
        self._steps = [charge.step for charge in charges]
        again = [_token_price(run, charge, new=False) for charge in charges]
        self._sums = [0.0, *accumulate(price or 0.0 for price in again)]
        self._unknown = [0, *accumulate(int(price is None) for price in again)]

    def to_carry(self, result: Carried) -> Amount:
        first = bisect_right(self._steps, result.step)
        end = first + result.requests
        new = _token_price(self._run, self._charges[first], new=True)
        cost = (new or 0.0) + self._sums[end] - self._sums[first + 1]
        partly = self._unknown[end] > self._unknown[first]
        return Amount() if partly and not cost else Amount(cost, True, partly)


def _token_price(run: Run, charge: Charge, new: bool) -> float | None:
    tokens = charge.tokens
    read, written = tokens.cache_read or 0, tokens.cache_write or 0
    more = Tokens(
        input=(tokens.input or 0) + 1,
        output=tokens.output,
        cache_read=read + (not new and read + written > 0),
        cache_write=written + (new and written > 0),
        cache_write_1h=tokens.cache_write_1h and tokens.cache_write_1h + new,
    )
    return _difference(run, charge, more, tokens)


def _average_input_price(run: Run) -> float | None:
    """Where only totals are recorded, no more is known of a token than this."""
    charges = billed_charges(run)
    cost = added(
        Amount(_difference(run, charge, charge.tokens, Tokens(0, charge.tokens.output)))
        for charge in charges
    ).cost_usd
    tokens = sum(charge.tokens.input or 0 for charge in charges)
    return cost / tokens if cost is not None and tokens else None


def _difference(run: Run, charge: Charge, more: Tokens, less: Tokens) -> float | None:
    """Between two list prices of a request, in proportion to what it is known to have cost."""
    rates = rates_of(charge.model, charge.time, run.prices) or USUAL_RATIOS
    listed, high, low = (
        list_price(replace(charge, tokens=tokens), rates) for tokens in (charge.tokens, more, less)
    )
    if listed is None or high is None or low is None or charge.cost_usd is None:
        return None
    return listed and (high - low) * charge.cost_usd / listed
