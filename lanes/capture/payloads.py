"""The values in Hermes's hook payloads."""

from ...adapters.hermes.messages import SUMMARIES
from ...adapters.hermes.sessions import tokens_of
from ...adapters.shared.content import text_of
from ...adapters.shared.values import as_dict, as_float, as_list, as_str
from ...core.model import Json, Kind, Status, Tokens, Usage

Message = dict[str, Json]

STATUSES = {"blocked": Status.DENIED, "cancelled": Status.CANCELLED, "timeout": Status.TIMEOUT}
CHILD_ENDINGS = {"timeout": Kind.LIMIT, "interrupted": Kind.INTERRUPT}


def history_of(payload: Message) -> list[Message]:
    return [as_dict(message) for message in as_list(payload["conversation_history"])]


def summaries_in(history: list[Message]) -> dict[int, str]:
    """The summaries that compactions left, each under a key that holds no text."""
    texts = (text_of(each.get("content")) for each in history if each.get("role") != "tool")
    return {hash(text): text for text in texts if text.startswith(SUMMARIES)}


def usage_of(payload: Message, time: float) -> Usage:
    """What an answered request used. Some providers do not say."""
    usage = as_dict(payload["usage"])
    tokens = tokens_of(usage) if usage else Tokens()
    model, seconds = as_str(payload["model"]), as_float(payload["api_duration"])
    return Usage(tokens, model, partial=not usage, time=time, seconds=seconds)


def uncounted() -> Usage:
    """A request that no hook reported, which makes the run's totals a lower bound."""
    return Usage(Tokens(), partial=True)
