"""An OpenAI-compatible endpoint that the owner has configured."""

import os
import re
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from time import monotonic
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from ...adapters.shared.content import text_of
from ...adapters.shared.values import as_arguments, as_dict, as_int, as_list, as_str, as_text, dig
from ...core import settings
from ...core.errors import RundebugError, missing_extra
from ...core.model import Json, JsonObject, Stop, Tokens
from ...core.review.replies import LARGEST_REPLY
from .chat import ModelError, Reply, ToolCall, refusal

_SHORTEST_KEY = 8  # a stand-in such as "none" is no secret, and is an ordinary word
# These refuse `max_tokens` for their newer models. Many other servers know no other name.
_OPENAI = re.compile(r"api\.openai\.com|.*\.openai\.azure\.com")
_STOPS = {"length": Stop.LENGTH, "content_filter": Stop.REFUSAL}


class Endpoint(Struct, frozen=True):
    settings: settings.Model
    name: str | None
    seconds: float

    @property
    def destination(self) -> str:
        return urlsplit(self.settings.base_url or "").netloc or "the endpoint in model.base_url"

    def check(self, program: str) -> None:
        """Refuse now what could only fail later."""
        if not self.settings.base_url:
            raise RundebugError(f"No endpoint is set. Use: {program} config set model.base_url URL")
        if not self.name:
            raise RundebugError(f"No model is named. Use: {program} config set model.name NAME")
        if self.settings.api_key_env and not re.fullmatch(r"[!-~]+", self._key()):
            raise RundebugError("The variable that model.api_key_env names holds no key.")
        if not (find_spec("openai") and find_spec("httpx")):
            raise missing_extra("model", "httpx>=0.28", "openai>=2")

    def request(
        self, messages: Sequence[JsonObject], tools: Sequence[JsonObject], max_tokens: int
    ) -> JsonObject:
        limit = "max_completion_tokens" if _OPENAI.fullmatch(self.destination) else "max_tokens"
        offered = {"tools": list(tools)} if tools else {}
        return {"model": self.name, "messages": list(messages), **offered, limit: max_tokens}

    def send(self, request: JsonObject) -> Reply:
        import httpx
        import openai

        try:
            body = self._post(request)
        except openai.APIStatusError as error:
            raise refusal(self.destination, error.status_code) from None
        except (openai.APITimeoutError, httpx.TimeoutException, TimeoutError):
            raise ModelError(f"{self.destination} did not answer in time: see --timeout.") from None
        except (openai.OpenAIError, httpx.HTTPError, httpx.InvalidURL):
            raise ModelError(f"{self.destination} cannot be reached, or broke off.") from None
        if len(key := self._key()) >= _SHORTEST_KEY:
            body = body.replace(key.encode(), b"[the key]")
        try:
            return _reply(msgspec.json.decode(body))
        except (ValueError, RecursionError, msgspec.DecodeError):
            raise ModelError(f"{self.destination} did not answer with a chat completion.") from None

    def _key(self) -> str:
        return os.environ.get(self.settings.api_key_env or "", "").strip()

    def _post(self, request: JsonObject) -> bytes:
        import httpx
        import openai

        # Left to itself, the client gives any server what the environment holds for OpenAI's.
        unwanted = ["OpenAI-Organization", "OpenAI-Project"]
        if not self._key():
            unwanted.append("Authorization")
        headers = dict.fromkeys(unwanted, openai.omit)
        with (
            openai.OpenAI(
                base_url=self.settings.base_url,
                api_key=self._key() or "unused",
                timeout=self.seconds,
                http_client=httpx.Client(follow_redirects=False),
            ) as client,
            client.chat.completions.with_streaming_response.create(
                **request, extra_headers=headers
            ) as response,
        ):
            return self._read(response.iter_bytes())

    def _read(self, chunks: Iterable[bytes]) -> bytes:
        """Limit the total time. The client's own timeout restarts with every chunk."""
        body, deadline = bytearray(), monotonic() + self.seconds
        for chunk in chunks:
            body += chunk
            if len(body) > LARGEST_REPLY:
                raise ModelError(f"{self.destination} answered with more than 1 MiB.")
            if monotonic() > deadline:
                raise TimeoutError
        return bytes(body)


def _reply(completion: Json) -> Reply:
    choice = as_dict(next(iter(as_list(dig(completion, "choices"))), None))
    if not (message := as_dict(choice.get("message"))):
        raise ValueError("It holds no message.")
    usage = as_dict(dig(completion, "usage"))
    tokens = Tokens(
        input=_count(usage.get("prompt_tokens")),
        output=_count(usage.get("completion_tokens")),
        cache_read=_count(dig(usage, "prompt_tokens_details", "cached_tokens")),
    )
    functions = (as_dict(dig(call, "function")) for call in as_list(message.get("tool_calls")))
    return Reply(
        text=text_of(message.get("content") or message.get("refusal")),
        model=as_str(dig(completion, "model")),
        tokens=tokens,
        calls=tuple(
            ToolCall(as_text(each.get("name")), as_arguments(each.get("arguments")))
            for each in functions
        ),
        stop=_STOPS.get(as_text(choice.get("finish_reason"))),
    )


def _count(value: Json) -> int | None:
    count = as_int(value)
    return count if count is not None and 0 <= count < 10**9 else None
