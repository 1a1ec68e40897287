"""Codex's running token count, as the usage of each request, in front of that request's events."""

from collections.abc import Iterable, Iterator

from ...core.model import Event, Item, Json, Tokens, Usage
from ..shared.values import as_dict, as_int, dig

BUCKETS = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")


class TokenCounter:
    """The count is cumulative, is repeated, and starts again from less after some resumes."""

    def __init__(self) -> None:
        self._total: list[int | None] | None = None

    def advance(self, info: Json) -> Tokens | None:
        """What was used since the last count, if anything."""
        if not as_dict(dig(info, "total_token_usage")):
            return None
        before, self._total = self._total, _counts(info["total_token_usage"])
        used = _counts(info.get("last_token_usage"))
        if before is not None:
            rise = [
                now and now - (then or 0) for now, then in zip(self._total, before, strict=True)
            ]
            used = used if any(count and count < 0 for count in rise) else rise
        return Tokens(*used) if any(used) else None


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
        if isinstance(item, Usage):
            yield item
            yield from held
            counted, held = not held, []
        elif held:
            held.append(item)
        else:
            yield item
    yield from held


def _counts(usage: Json) -> list[int | None]:
    return [as_int(dig(usage, bucket)) for bucket in BUCKETS]
