"""What Claude Code prints with `--output-format stream-json`."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ...core.model import About, Event, Gap, Item, Json, Kind, Usage
from ..records import Record
from ..sessions import ItemOrUnknown, with_unknown_as_gap
from ..shared.usage import tokens_of
from ..shared.values import as_dict, as_float, as_list, as_str, as_text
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
    return any(_is_ours(record.value) for record in head)


def read(source: Source) -> Iterator[Item]:
    return with_outcomes(with_unknown_as_gap(_items(source)))


def _is_ours(value: dict[str, Json]) -> bool:
    if "session_id" not in value or "parentUuid" in value:
        return False
    if value.get("type") in ("user", "assistant"):
        return isinstance(value.get("message"), dict)
    return value.get("type") in ("system", "result") and "subtype" in value


def _items(source: Source) -> Iterator[ItemOrUnknown]:
    transcript = Transcript()
    totals: list[Usage] = []
    prompted = False
    for record in source.records():
        call = as_str(record.value.get("parent_tool_use_id"))
        for item in transcript.read(record, agent=call, parent_call=call):
            prompted |= isinstance(item, Event) and item.kind is Kind.PROMPT and call is None
            yield item
        if call is None and record.value.get("subtype") == "init":
            yield About(
                as_str(record.value.get("session_id")),
                as_str(record.value.get("cwd")),
                harness="claude",
                version=as_str(record.value.get("claude_code_version")),
            )
        if record.value.get("type") == "result":
            totals = _total_usage(record.value) or totals  # each result counts from the start
            yield _ending(record)
    yield from totals
    if not prompted:
        yield NO_PROMPT


def _ending(record: Record) -> Event:
    value = record.value
    subtype, text = as_text(value.get("subtype")), as_text(value.get("result"))
    errors = "\n".join(map(as_text, as_list(value.get("errors"))))
    if subtype in LIMITS:
        return Event(Kind.LIMIT, record.at(), errors or LIMITS[subtype])
    if value.get("is_error") or subtype.startswith("error"):
        return Event(Kind.ERROR, record.at(), text or errors or subtype)
    return Event(Kind.END, record.at(), text or as_text(value.get("structured_output")))


def _total_usage(result: dict[str, Json]) -> list[Usage]:
    if by_model := as_dict(result.get("modelUsage")):
        return [replace(model_usage(model, used), total=True) for model, used in by_model.items()]
    tokens = tokens_of(result.get("usage"))  # older versions: the main thread only
    cost = as_float(result.get("total_cost_usd")) or None
    return [Usage(tokens, None, cost, estimated=True, total=True)] if tokens.input else []
