"""Finds a model in genai-prices by the id that a harness or a gateway wrote."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_LOCAL = re.compile(r"(?:^|/)(?:ollama(?:_chat)?|lm[_-]?studio|llama[._-]?cpp|llamafile)[/:]")
_BEDROCK = re.compile(r"[a-z-]+\.[a-z]")  # us.anthropic.claude-…, amazon.nova-…
_PROVIDER = re.compile(r"([\w-]+)[/:](.+)")
_CONTEXT_SIZE = re.compile(r"\[\w+\]$")  # claude-opus-4-6[1m]


def is_free(model: str) -> bool:
    """On the user's own machine, or a gateway's free variant. Ollama also sells `cloud` models."""
    model = model.lower()
    return model.endswith(":free") or (bool(_LOCAL.search(model)) and not model.endswith("cloud"))


def without_context_size(model: str) -> str:
    return _CONTEXT_SIZE.sub("", model)


def listed_model(model: str) -> "ModelInfo | None":
    model = without_context_size(model.lower())
    return None if _LOCAL.search(model) else next(filter(None, _matches(model)), None)


def _matches(model: str) -> "Iterator[ModelInfo | None]":
    """What each reading of an id finds, the likeliest first."""
    path, _, name = model.rpartition("/")
    untagged = name.partition(":")[0]
    if _BEDROCK.match(name):
        yield _find(name, "aws")
    prefixed = _PROVIDER.fullmatch(model)
    by_provider = _find(prefixed[2], prefixed[1]) if prefixed else None
    # `deepseek/…` names a provider, or a maker on OpenRouter. A provider's list also matches longer
    # names of other models, so it comes first only where it has this very one.
    if by_provider and ("/" in path or by_provider.id.lower() == name):
        yield by_provider
    if maker := path.rpartition("/")[2]:
        yield from (_find(f"{maker}/{each}", "openrouter") for each in (name, untagged))
    yield by_provider
    if path or untagged == name or name.startswith("ft:"):  # else a local model, as `qwen3:32b`
        yield from (_find(each, None) for each in (name, untagged, model))


def _find(name: str, provider: str | None) -> "ModelInfo | None":
    from genai_prices import Usage, calc_price

    try:
        found = calc_price(Usage(), name, provider_id=provider)
    except LookupError:
        return None
    return None if found.model_price.input_mtok is None else found.model
