"""What Claude Code prints with `--output-format stream-json`."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ...core.model import About, Event, Gap, Item, Kind, Usage
from ..sessions import ItemOrUnknown, with_unknown_as_gap
from ..shared.usage import tokens_of
from ..shared.values import Record, as_dict, as_text
from ..source import Source
from .costs import model_usage
from .transcript import Transcript, with_outcomes

LIMITS = {
    "error_max_turns": "Reached the maximum number of turns",
    "error_max_budget_usd": "Reached the maximum budget",
}
NO_PROMPT = Gap(
    "prompt",
    "The stream does not hold the prompt, so what was asked for is unknown.",
    "Import the session file of the same run, from ~/.claude/projects.",
)


def recognise(head: Sequence[Record]) -> bool:
    return any(map(_is_ours, head))


def read(source: Source) -> Iterator[Item]:
    return with_outcomes(with_unknown_as_gap(_items(source)))


def _is_ours(record: Record) -> bool:
    if not record.has("session_id") or record.has("parentUuid"):
        return False
    if record.get("type") in ("user", "assistant"):
        return isinstance(record.get("message"), dict)
    return record.get("type") in ("system", "result") and record.has("subtype")


def _items(source: Source) -> Iterator[ItemOrUnknown]:
    transcript = Transcript()
    totals: list[Usage] = []
    prompted = False
    for record in source.records():
        call = record.string("parent_tool_use_id")
        for item in transcript.read(record, agent=call, parent_call=call):
            prompted |= isinstance(item, Event) and item.kind is Kind.PROMPT and call is None
            yield item
        if call is None and record.get("subtype") == "init":
            session, version = record.string("session_id"), record.string("claude_code_version")
            yield About(session, record.string("cwd"), harness="claude", version=version)
        if record.get("type") == "result":
            totals = _total_usage(record) or totals  # each result counts from the start
            yield _ending(record)
    yield from totals
    if not prompted:
        yield NO_PROMPT


def _ending(record: Record) -> Event:
    subtype, text = record.text("subtype"), record.text("result")
    errors = "\n".join(map(as_text, record.array("errors")))
    if subtype in LIMITS:
        return record.event(Kind.LIMIT, errors or LIMITS[subtype])
    if record.get("is_error") or subtype.startswith("error"):
        return record.event(Kind.ERROR, text or errors or subtype)
    return record.event(Kind.END, text or record.text("structured_output"))


def _total_usage(result: Record) -> list[Usage]:
    if by_model := as_dict(result.get("modelUsage")):
        return [replace(model_usage(model, used), total=True) for model, used in by_model.items()]
    tokens = tokens_of(result.get("usage"))  # older versions: the main thread only
    cost = result.number("total_cost_usd") or None
    return [Usage(tokens, None, cost, estimated=True, total=True)] if tokens.input else []
