"""Hermes's ShareGPT trajectories: its messages, with calls and results as JSON between tags."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from ...core.model import Event, Gap, Item, Json, Kind, NewRun, Place
from ..records import Record
from ..shared.content import listed
from ..shared.values import as_dict, as_list, as_text, decoded, dig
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


def recognise(head: Sequence[Record]) -> bool:
    return any(map(_is_run, head))


def read(source: Source) -> Iterator[Item]:
    for record in filter(_is_run, source.records()):
        yield NewRun()
        conversation, explained = Conversation(), False
        for message, place in _messages(record):
            for event in conversation.read(message, place):
                event.place = place  # a call is only text in its turn, so has no place of its own
                explained |= event.kind in ENDINGS
                yield event
        if record.value.get("completed") is False and not explained:
            yield Event(Kind.ERROR, record.at("completed"), "completed: false")
        yield from (*conversation.gaps, MESSAGES_ONLY)


def _is_run(record: Record) -> bool:
    return any(dig(turn, "from") for turn in as_list(record.value.get("conversations")))


def _messages(record: Record) -> Iterator[tuple[Message, Place]]:
    """The messages as they were before Hermes wrote them out."""
    turns = list(listed(record.value, record.at(), "conversations"))
    for (turn, place), after in zip_longest(turns, turns[1:]):
        role, text = ROLES.get(as_text(turn.get("from"))), as_text(turn.get("value"))
        if role == "assistant":
            yield _assistant(text, _responses(after[0]) if after else []), place
        elif role == "tool":
            yield from (({**response, "role": role}, place) for response in _responses(turn))
        else:
            yield {"role": role, "content": text}, place


def _assistant(text: str, responses: list[Message]) -> Message:
    thinking = ""
    if text.startswith("<think>") and "</think>" in text:
        thinking, _, text = text.removeprefix("<think>").partition("</think>")
    said, functions = _tagged(text, "tool_call")
    # A call has no id, but its response has, and they are in the same order.
    ids = [response.get("tool_call_id") for response in responses[: len(functions)]]
    calls = [{"id": key, "function": function} for function, key in zip_longest(functions, ids)]
    return {
        "role": "assistant",
        "content": said,
        "reasoning": thinking.strip(),
        "tool_calls": calls,
    }


def _responses(turn: Message) -> list[Message]:
    blocks = _tagged(as_text(turn.get("value")), "tool_response")[1]
    return [as_dict(block) or {"content": block} for block in blocks]


def _tagged(text: str, tag: str) -> tuple[str, list[Json]]:
    """The text before the first block, and each block's JSON, which holds no raw line break."""
    before, *blocks = text.split(f"<{tag}>\n")
    return before.strip(), [decoded(block.partition(f"\n</{tag}>")[0]) for block in blocks]
