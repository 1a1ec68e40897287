"""Codex's running token count, as the usage of each request, in front of that request's events."""

from collections.abc import Iterable, Iterator

from msgspec.structs import astuple, replace

from ...core.model import Event, Item, Json, Purpose, Tier, Tokens, Usage
from ..shared.usage import is_unused, tokens_named
from ..shared.values import as_dict, as_str, dig

BUCKETS = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")


class TokenCounter:
    """The count is cumulative, is repeated, and starts again from less after some resumes."""

    def __init__(self) -> None:
        self._total: tuple[int | None, ...] | None = None

    def advance(self, info: Json) -> Tokens | None:
        """What was used since the last count, if anything."""
        if not as_dict(dig(info, "total_token_usage")):
            return None
        before, self._total = self._total, astuple(tokens_of(info["total_token_usage"]))
        used = tokens_of(info.get("last_token_usage"))
        if before == self._total:
            return None
        pairs = list(zip(self._total, before or (), strict=False))
        # No rise is known to or from a total whose input or output is null.
        if pairs and all((now is None) == (then is None) for now, then in pairs[:2]):
            rise = [now and now - (then or 0) for now, then in pairs]
            used = used if any(count and count < 0 for count in rise) else Tokens(*rise)
        return None if is_unused(used) or used == Tokens() else used


class Requests:
    """The usage of one thread's requests, with what their price depends on."""

    def __init__(self) -> None:
        self.counter = TokenCounter()
        self.model: str | None = None
        self.tier: Tier | None = None
        self.web_searches = 0  # since the last count
        self._latest: Usage | None = None
        self._uncounted: dict[str, Json] = {}  # a `token_usage_record` that no count has followed

    def recorded(self, record: dict[str, Json]) -> None:
        self._uncounted = record

    def counted(self, info: Json, key: str, time: float | None) -> Iterator[Usage]:
        if tokens := self.counter.advance(info):
            self._latest = self._usage(tokens, key, time)
            self._uncounted, self.web_searches = {}, 0
            yield self._latest

    def compacted(self, payload: dict[str, Json], key: str, time: float | None) -> Iterator[Usage]:
        """The running count has a summary that Codex asked for, but not the provider's own."""
        record, latest = self._uncounted, self._latest
        self._uncounted, self._latest = {}, None
        if record and record.get("response_id") == payload.get("compaction_response_id"):
            usage = self._usage(tokens_of(record.get("usage")), key, time)
            model = as_str(record.get("model")) or self.model
            yield replace(usage, model=model, purpose=Purpose.COMPACTION, web_searches=0)
        elif latest and payload.get("message"):
            yield replace(latest, purpose=Purpose.COMPACTION)  # the same key, so in its place

    def _usage(self, tokens: Tokens, key: str, time: float | None) -> Usage:
        searches = self.web_searches
        return Usage(tokens, self.model, key=key, time=time, tier=self.tier, web_searches=searches)


def tokens_of(usage: Json) -> Tokens:
    return tokens_named(usage, BUCKETS)


def usage_first(items: Iterable[Item]) -> Iterator[Item]:
    """Some versions count a response before its items and some after them, or after its results."""
    held: list[Item] = []  # from the start of a response that is not yet counted
    response = None
    counted = False  # a count came ahead of its response
    for item in items:
        if isinstance(item, Event) and item.response not in (None, response):
            yield from held
            response, held = item.response, []
            if not counted:
                held.append(item)
                continue
            counted = False
        if isinstance(item, Usage) and not item.purpose:
            yield item
            yield from held
            counted, held = not held, []
        elif held:
            held.append(item)
        else:
            yield item
    yield from held
