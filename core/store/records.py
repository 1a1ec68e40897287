"""Steps as stored JSON, and back, also where another version wrote their facts."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from ..model import Facts, Gap, Json, Step

UNREADABLE_FACTS = Gap(
    "older_facts",
    "Another version stored this run, and this one cannot read some of its facts.",
    "Import the trace again.",
)


def encode_step(step: Step) -> tuple[bytes, bytes | None]:
    """The step and its body apart, so that a run can be loaded without its text."""
    if step.body is None:
        return msgspec.json.encode(step), None
    return msgspec.json.encode(replace(step, body=None)), msgspec.json.encode(step.body)


def decode_steps(records: Sequence[bytes]) -> tuple[list[Step], tuple[Gap, ...]]:
    """The steps, and a gap if facts had to be left out."""
    try:
        return list(map(msgspec.json.Decoder(Step).decode, records)), ()
    except msgspec.ValidationError:
        return list(map(_salvage, records)), (UNREADABLE_FACTS,)


def _salvage(record: bytes) -> Step:
    fields = msgspec.json.decode(record, type=dict[str, Json])
    facts = msgspec.convert(fields.get("facts", {}), dict[str, Json])
    readable = {name: value for name, value in facts.items() if _is_fact(name, value)}
    return msgspec.convert({**fields, "facts": readable}, Step)


def _is_fact(name: str, value: Json) -> bool:
    try:
        msgspec.convert({name: value}, Facts)
    except msgspec.ValidationError:
        return False
    return True
