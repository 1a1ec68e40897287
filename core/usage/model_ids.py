"""Finds a model in genai-prices by the id that a harness or a gateway wrote."""

import re
from collections.abc import Iterator
from contextlib import suppress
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
    from genai_prices import Usage, calc_price

    for provider, name in _readings(without_context_size(model.lower())):
        with suppress(LookupError):
            return calc_price(Usage(), name, provider_id=provider).model
    return None


def _readings(model: str) -> Iterator[tuple[str | None, str]]:
    """The providers and names that an id may stand for, the likeliest first."""
    if _LOCAL.search(model):
        return
    path, _, name = model.rpartition("/")
    untagged = name.partition(":")[0]
    if _BEDROCK.match(name):
        yield "aws", name
    if path and untagged != name:  # OpenRouter prices some variants apart, as `:batch`
        yield "openrouter", model.removeprefix("openrouter/")
    if prefixed := _PROVIDER.fullmatch(model):
        yield prefixed[1], prefixed[2]
    if path:
        yield "openrouter", f"{path.rpartition('/')[2]}/{untagged}"
    if path or untagged == name or name.startswith("ft:"):  # else a local model, as `qwen3:32b`
        yield None, name if name.startswith("ft:") else untagged
