"""What the lane needs of a model, whoever serves it."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from ...core.errors import RundebugError
from ...core.model import JsonObject, Stop, Tokens

REPLY_TOKENS = 4096  # some servers refuse a limit that their window has no room for
_HINTS = {
    400: "the request may not fit the model's window, or the model may take no tools",
    401: "check the key",
    403: "check the key",
    404: "check the URL and the model's name",
    413: "the request is too large for it",
    429: "it is busy, or the quota is spent",
}


class ModelError(RundebugError):
    """No usable reply came. The message never quotes the server, which may repeat the key."""


class ToolCall(Struct, frozen=True):
    name: str
    arguments: JsonObject


class Reply(Struct, frozen=True):
    """What a model answered. It is untrusted, and not yet redacted."""

    text: str
    model: str | None
    tokens: Tokens
    calls: tuple[ToolCall, ...] = ()
    stop: Stop | None = None


class Model(Protocol):
    @property
    def destination(self) -> str: ...

    def request(
        self, messages: Sequence[JsonObject], tools: Sequence[JsonObject], max_tokens: int
    ) -> JsonObject:
        """All that `send` would pass on. Messages and tools are in OpenAI's chat format."""

    def send(self, request: JsonObject) -> Reply: ...


def refusal(who: str, status: int) -> ModelError:
    hint = f": {_HINTS[status]}" if status in _HINTS else ""
    return ModelError(f"{who} answered HTTP {status}{hint}.")
