"""Claude Code's own account of what a session cost.

It writes a `cost-state` record as it exits, with the sums by model since the session began. They
include subagents, requests that leave no record and, in a fork, all that the parent had spent.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import astuple, replace

from ...core.model import Event, Json, Kind, Purpose, Tokens, Usage, sum_known
from ...core.usage.rates import without_context_size
from ..sessions import ItemOrUnknown
from ..shared.usage import cached_apart, summed
from ..shared.values import NO_RECORD, Record, as_dict, as_float, as_int, dig

BUCKETS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
# Claude Code may leave out what the provider did within a request, but for an advisor.
MAY_BE_LEFT_OUT = (Purpose.COMPACTION, Purpose.OTHER)


def model_usage(model: str, used: Json) -> Usage:
    """An entry of `modelUsage`. Claude Code works the cost out from its own price list."""
    for_an_hour = as_int(dig(used, "cacheCreationEphemeral1hInputTokens"))
    tokens = replace(cached_apart(*(dig(used, key) for key in BUCKETS)), cache_write_1h=for_an_hour)
    guessed = dig(used, "costBasis") == "unknown"  # it then charges its default model's price
    cost = None if guessed else as_float(dig(used, "costUSD")) or None
    searches = as_int(dig(used, "webSearchRequests")) or 0
    return Usage(tokens, model, cost, estimated=not guessed, web_searches=searches)


class CostState:
    """Feed it every record of the session and its subagents, and the items read from them."""

    def __init__(self) -> None:
        self._state = NO_RECORD
        self._requests: dict[str | int, Usage] = {}
        self._served: dict[str, str] = {}  # the model that answered, by the one that was asked for
        self._went_on: float | None = None  # when the main agent next worked after the state

    def add_record(self, record: Record) -> None:
        if record.get("type") == "cost-state":
            self._state, self._went_on = record, None
        elif (asked := record.string("requestedModel")) and not record.get("isApiErrorMessage"):
            self._served[asked] = record.string("message", "model") or self._served.get(asked, "")

    def add_item(self, item: ItemOrUnknown) -> None:
        if isinstance(item, Usage):
            key = item.key or len(self._requests)
            earlier = self._requests.get(key)
            self._requests[key] = max(earlier or item, item, key=lambda it: it.tokens.output or 0)
            if earlier:
                return
        elif not (isinstance(item, Event) and item.kind is Kind.COMPACTION):
            return
        if self._went_on is None and item.agent is None:
            self._went_on = item.time or 0.0

    def usage(self, has_parents_costs: bool) -> Iterator[Usage]:
        """What each model's tokens cost, and what was used beyond the recorded requests."""
        stated = self._stated()
        if not self._state.get("hasUnknownModelCost"):
            yield from (replace(each, sample=True) for each in stated.values())
        if not has_parents_costs:
            yield from self._remainders(stated)

    def _stated(self) -> dict[str | None, Usage]:
        entries = defaultdict(list)
        for asked, used in as_dict(self._state.get("modelUsage")).items():
            model = self._served.get(asked) or without_context_size(asked)
            entries[model].append(model_usage(model, used))
        return {model: _sum(each) for model, each in entries.items()}

    def _remainders(self, stated: dict[str | None, Usage]) -> list[Usage]:
        """There are none if the state misses a recorded request, as after a process was killed."""
        stale = self._went_on is not None
        covered = defaultdict(list)
        for each in self._requests.values():
            if self._went_on is None or (each.time or 0) < self._went_on:
                covered[each.model].append(each)
        # A search is recorded with the main model, whichever ran it.
        searches = sum(each.web_searches for own in covered.values() for each in own)
        remainders = []
        for model in {**stated, **covered}:
            whole = stated.get(model) or Usage(Tokens())
            counted = (each for each in covered[model] if each.purpose not in MAY_BE_LEFT_OUT)
            rest = _less(whole.tokens, covered[model]) or _less(whole.tokens, counted)
            if rest is None:
                return []
            more_searches = max(0, whole.web_searches - searches)
            searches -= whole.web_searches - more_searches
            if model in stated and (rest.input or not stale):
                remainder = Usage(rest, model, partial=stale, purpose=Purpose.REMAINDER)
                remainders.append(replace(remainder, web_searches=more_searches))
        return remainders


def _sum(entries: list[Usage]) -> Usage:
    return replace(
        entries[0],
        tokens=summed(entries),
        cost_usd=sum_known(each.cost_usd for each in entries),
        web_searches=sum(each.web_searches for each in entries),
    )


def _less(whole: Tokens, requests: Iterable[Usage]) -> Tokens | None:
    """None if the requests used more than the whole."""
    pairs = zip(astuple(whole), astuple(summed(requests)), strict=True)
    *counts, for_an_hour = ((stated or 0) - (recorded or 0) for stated, recorded in pairs)
    # Older versions do not count the one-hour writes apart.
    rest = replace(Tokens(*counts), cache_write_1h=max(0, for_an_hour) or None)
    return rest if min(counts) >= 0 else None
