"""Ask a model one prompt, and make sure that it read all of it and finished its reply."""

import re
from contextlib import suppress

from ...core.model import Stop
from . import REPLY_TOKENS, Model, Reply, TooLongError

_WORD = re.compile(r"[^\W\d_]+|\d+")
_SMALLEST_WINDOW = 256  # a lower count is a stand-in, or leaves out what was cached
_WINDOW_STEP = 1024


class Reader:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._limit: int | None = REPLY_TOKENS

    def ask(self, prompt: str) -> Reply:
        """Once reasoning has used up the reply's limit, or a window has no room for it, drop it."""
        reply = None
        if self._limit:
            with suppress(TooLongError):
                reply = self._send(prompt)
        if reply is None or reply.stop is Stop.LENGTH:
            self._limit = None
            reply = self._send(prompt)
        if was_cut(prompt, counted := reply.tokens.input or 0):
            who = self._model.destination
            raise TooLongError(f"{who} counted {counted:,} tokens, as if it had cut the prompt.")
        if reply.stop is Stop.LENGTH:
            raise TooLongError("The model's reply was cut off.")
        return reply

    def _send(self, prompt: str) -> Reply:
        messages = [{"role": "user", "content": prompt}]
        return self._model.send(self._model.request(messages, (), self._limit))


def was_cut(prompt: str, counted: int) -> bool:
    """Ollama drops the start of a long prompt, and only its count of tokens shows that.

    Even a small cut leaves a round count: the window, one less, or a few more than half of it.
    """
    is_round = (counted + 1) % _WINDOW_STEP < 5 or counted % 1000 == 0
    return (is_round and counted >= _SMALLEST_WINDOW) or has_more_words(prompt, counted)


def has_more_words(prompt: str, counted: int) -> bool:
    """No tokenizer makes fewer tokens than words."""
    return _SMALLEST_WINDOW <= counted < len(_WORD.findall(prompt))
