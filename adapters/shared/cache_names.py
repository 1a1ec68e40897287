"""The counts of cached tokens, under whatever names a tracing library gives them.

No two libraries agree: `cache_read.input_tokens`, `input_cached_tokens`, `cachedInputTokens`,
`input_tokens.cache_write`. So a name is read by its words.
"""

import re
from collections.abc import Mapping

from ...core.model import Json, Tokens
from .values import as_int, decoded

WORD = re.compile(r"\d+[mh]|[A-Z]?[a-z]+")
FILLER = frozenset(
    {"input", "prompt", "token", "tokens", "count", "details", "content", "ephemeral"}
)
MEANINGS = {
    **dict.fromkeys(("cached", "cache read", "cached read", "cache hit"), "cache_read"),
    **dict.fromkeys(("cache write", "cache creation", "cached write"), "cache_write"),
    **dict.fromkeys(("cache write 1h", "cache creation 1h"), "cache_write_1h"),
}


def cached_tokens(counts: Mapping[str, Json]) -> Tokens:
    """Only the cache's fields are set. Where two names mean the same, the larger count holds."""
    found: dict[str, int] = {}
    for name, value in counts.items():
        words = (word for word in map(str.lower, WORD.findall(name)) if word not in FILLER)
        meaning = MEANINGS.get(" ".join(words))
        if meaning and (count := as_int(decoded(value))) is not None:
            found[meaning] = max(count, found.get(meaning, count))
    return Tokens(**found)
