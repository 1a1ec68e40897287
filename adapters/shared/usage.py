"""Usage, as providers report it and as it is added up."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import astuple, replace

from ...core.model import Json, Purpose, Tier, Tokens, Usage
from ...core.usage.rates import is_free
from .values import Record, added, as_dict, as_int, as_str, as_text, decoded, dig

TIERS = {"priority": Tier.FAST} | {tier.value: tier for tier in Tier}
ITERATIONS = {"advisor_message": Purpose.ADVISOR, "compaction": Purpose.COMPACTION}
ANTHROPIC_CACHE = ("cache_read_input_tokens", "cache_creation_input_tokens")
ANTHROPIC_COUNTS = ("input_tokens", "output_tokens", *ANTHROPIC_CACHE)

WORD = re.compile(r"\d+[mh]|[A-Z]?[a-z]+")
FILLER = frozenset(
    {"input", "prompt", "token", "tokens", "count", "details", "content", "ephemeral"}
)
MEANINGS = {
    **dict.fromkeys(("cached", "cache read", "cached read", "cache hit"), "cache_read"),
    **dict.fromkeys(("cache write", "cache creation", "cached write"), "cache_write"),
    **dict.fromkeys(("cache write 1h", "cache creation 1h"), "cache_write_1h"),
}


def tier_of(name: Json) -> Tier | None:
    return TIERS.get(as_text(name))


def request_key(response_id: Json, tokens: Tokens) -> str | None:
    """A relay can give many responses one id, but each request of a run sends something else."""
    return f"{response_id} {tokens.input} {tokens.cache_read}" if as_str(response_id) else None


def anthropic_usage(message: Record, key: str | None) -> Iterator[Usage]:
    """A response's usage, then that of the requests that the provider made within it."""
    usage, model = message.child("usage"), message.string("model")
    # Anthropic's priority tier is capacity that was bought ahead, at no price per request.
    batch = Tier.BATCH if usage.get("service_tier") == "batch" else None
    geo, tier = usage.get("inference_geo") == "us", tier_of(usage.get("speed")) or batch
    whole = Usage(tokens_of(usage.value), model, key=key, tier=batch, inference_geo=geo)
    searches = usage.integer("server_tool_use", "web_search_requests") or 0
    yield replace(whole, tier=tier, web_searches=searches)
    iterations = usage.children("iterations")
    fell_back = any(each.get("type") == "fallback_message" for each in iterations)
    for index, each in enumerate(iterations):
        tokens, own_model = tokens_of(each.value), each.string("model") or model
        declined = fell_back and each.get("type") == "message" and own_model != model
        purpose = Purpose.OTHER if declined else ITERATIONS.get(each.text("type"))
        if purpose and (tokens.input or tokens.output):
            own = replace(whole, model=own_model, key=key and f"{key} iteration {index}")
            # An attempt that was declined before any output is billed only for some reasons.
            unsure = declined and not tokens.output
            billed = Tokens(0, 0) if unsure else tokens
            yield replace(own, tokens=billed, partial=unsure, purpose=purpose)


def summed(requests: Iterable[Usage]) -> Tokens:
    counts = zip(*(astuple(request.tokens) for request in requests), strict=True)
    return Tokens(*(added(*each) for each in counts))


def total_usage(cost: float, requests: Sequence[Usage]) -> Usage:
    """A run's total, where the harness gives the tokens by request and the cost only for all."""
    partial = any(None in (each.tokens.input, each.tokens.output) for each in requests)
    model = requests[-1].model if requests else None
    return Usage(summed(requests), model, cost, partial=partial, total=True)


def unrecorded_request(time: float | None, purpose: Purpose | None = None) -> Usage:
    """A request that the record has no counts for. It makes the total a lower bound."""
    return Usage(Tokens(), partial=True, time=time, purpose=purpose)


def model_id(provider: Json, model: Json) -> str | None:
    """The provider is named only where it shows that the model is local, and so free."""
    name, local = as_str(model), f"{provider}/{model}"
    return local if name and is_free(local) and not is_free(name) else name


def tokens_of(usage: Json) -> Tokens:
    """Anthropic leaves both cache counts out of `input_tokens`."""
    tokens = cached_apart(*map(as_dict(usage).get, ANTHROPIC_COUNTS))
    for_an_hour = as_int(dig(usage, "cache_creation", "ephemeral_1h_input_tokens"))
    return replace(tokens, cache_write_1h=for_an_hour) if for_an_hour else tokens


def tokens_named(counts: Json, names: Iterable[str]) -> Tokens:
    """`names` are the keys of the input, the output, and the cache's reads and writes."""
    return Tokens(*map(as_int, map(as_dict(counts).get, names)))


def is_unused(tokens: Tokens) -> bool:
    """A harness writes zeros for a request that failed. A count that is null is only unknown."""
    return tokens.input == tokens.output == 0


def cached_apart(fresh: Json, output: Json, cache_read: Json, cache_write: Json) -> Tokens:
    """Tokens from counts whose input does not include the cache."""
    fresh, cache_read, cache_write = as_int(fresh), as_int(cache_read), as_int(cache_write)
    total = None if fresh is None else added(fresh, cache_read, cache_write)
    return Tokens(total, as_int(output), cache_read, cache_write)


def chat_tokens(usage: Json) -> Tokens:
    """From the `usage` of either API. LiteLLM adds the cache counts of other providers to it."""
    chat = "prompt_tokens" in as_dict(usage)
    sides = ("prompt", "completion") if chat else ("input", "output")
    given, output = (as_int(dig(usage, f"{side}_tokens")) for side in sides)
    details = as_dict(dig(usage, f"{sides[0]}_tokens_details"))
    hours = dig(details, "cache_creation_token_details") or dig(usage, "cache_creation")
    for_an_hour = as_int(dig(hours, "ephemeral_1h_input_tokens")) or None
    cached = cached_tokens({**as_dict(usage), **details})
    return replace(cached, input=given, output=output, cache_write_1h=for_an_hour)


def response_usage(response: Record) -> Usage:
    """Of a response of either of OpenAI's APIs."""
    tokens, tier = chat_tokens(response.get("usage")), tier_of(response.get("service_tier"))
    return Usage(tokens, response.string("model"), time=response.time, tier=tier)


def cached_tokens(counts: Mapping[str, Json]) -> Tokens:
    """Only the cache's fields are set. Where two names mean the same, the larger count holds."""
    found: dict[str, int] = {}
    for name, value in counts.items():
        words = (word for word in map(str.lower, WORD.findall(name)) if word not in FILLER)
        meaning = MEANINGS.get(" ".join(words))
        if meaning and (count := as_int(decoded(value))) is not None:
            found[meaning] = max(count, found.get(meaning, count))
    return Tokens(**found)
