"""Hermes's ShareGPT trajectories: its messages, with calls and results as JSON between tags."""

from collections.abc import Iterator
from itertools import zip_longest

from ...core.model import Event, Gap, Item, Json, Kind
from ..sessions import RunPerRecord
from ..shared.values import Record, as_dict, decoded
from ..source import Source
from .messages import Conversation

Message = dict[str, Json]

ROLES = {"system": "system", "human": "user", "gpt": "assistant", "tool": "tool"}
ENDINGS = (Kind.LIMIT, Kind.ERROR, Kind.INTERRUPT)
MESSAGES_ONLY = Gap(
    "messages_only",
    "A ShareGPT trajectory has no times, usage, provider errors or steps of subagents.",
    "Import the session from `hermes sessions export`.",
)


def _run(record: Record, _: Source) -> Iterator[Item]:
    conversation, explained = Conversation(), False
    turns = record.children("conversations")
    for turn, after in zip_longest(turns, turns[1:]):
        for message in _messages(turn, after):
            for event in conversation.read(message, turn.at()):
                event.place = turn.at()  # a call is only text in its turn, with no place of its own
                explained |= event.kind in ENDINGS
                yield event
    if record.get("completed") is False and not explained:
        yield Event(Kind.ERROR, record.at("completed"), "completed: false")
    yield from (*conversation.gaps, MESSAGES_ONLY)


def _is_run(record: Record) -> bool:
    return any(turn.get("from") for turn in record.children("conversations"))


def _messages(turn: Record, after: Record | None) -> list[Message]:
    """A turn's messages as they were before Hermes wrote them out."""
    role, text = ROLES.get(turn.text("from")), turn.text("value")
    if role == "tool":
        return [response | {"role": role} for response in _responses(turn)]
    said = _assistant(text, _responses(after) if after else []) if role == "assistant" else {}
    return [{"role": role, "content": text} | said]


def _assistant(text: str, responses: list[Message]) -> Message:
    thinking = ""
    if text.startswith("<think>") and "</think>" in text:
        thinking, _, text = text.removeprefix("<think>").partition("</think>")
    said, functions = _tagged(text, "tool_call")
    # A call has no id, but its response has, and they are in the same order.
    ids = [response.get("tool_call_id") for response in responses[: len(functions)]]
    calls = [{"id": key, "function": function} for function, key in zip_longest(functions, ids)]
    return {"content": said, "reasoning": thinking.strip(), "tool_calls": calls}


def _responses(turn: Record) -> list[Message]:
    blocks = _tagged(turn.text("value"), "tool_response")[1]
    return [as_dict(block) or {"content": block} for block in blocks]


def _tagged(text: str, tag: str) -> tuple[str, list[Json]]:
    """The text before the first block, and each block's JSON, which holds no raw line break."""
    before, *blocks = text.split(f"<{tag}>\n")
    return before.strip(), [decoded(block.partition(f"\n</{tag}>")[0]) for block in blocks]


adapter = RunPerRecord(_is_run, _run)
