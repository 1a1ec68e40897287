"""The copy of its parent's records with which a fork or a subagent can begin.

The copy is stamped with the time of the fork, but its turns keep their ids.
"""

import re
from collections.abc import Container

from ...core.model import Json
from ..shared.values import as_dict, as_int, as_text, as_time, dig
from ..source import Source
from .header import Header

TURN_STARTS = ("task_started", "turn_started")
UUID_7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7")  # it starts with the time in milliseconds
PAUSE = 1.0  # seconds; a copy is written without one


def copied_records(source: Source, header: Header, parent_turns: Container[str] | None) -> int:
    """How many records come before the file's own. `parent_turns`, if the parent was read."""
    if header.own_from is not None:
        for index, record in enumerate(source.records()):
            if (as_int(record.value.get("ordinal")) or index) >= header.own_from:
                return index
    if parent_turns is None and not (header.forked_from or header.subagent):
        return 0
    forked = _minted(header.thread or "") or header.time
    has_copy = has_turns = False
    count, before = 0, None
    for record in source.records():
        value, time = record.value, as_time(record.value.get("timestamp"))
        own = _is_own_turn(value, forked, parent_turns)
        paused = bool(time and before and time - before > PAUSE)
        if own or (paused and not has_turns and own is None):
            break
        has_turns |= own is False
        has_copy |= has_turns or _is_other_header(value, header)
        count, before = count + 1, time
    return count if has_copy else 0


def turn_started(value: dict[str, Json]) -> str | None:
    """The id of the turn that a record starts, which is empty in old versions."""
    payload = as_dict(value.get("payload"))
    starts = payload.get("type") in TURN_STARTS or value.get("type") == "turn_context"
    return as_text(payload.get("turn_id")) if starts else None


def _is_own_turn(
    value: dict[str, Json], forked: float | None, parent_turns: Container[str] | None
) -> bool | None:
    """None if the record starts no turn, or does not tell."""
    if not (turn := turn_started(value)):
        return None
    if parent_turns is not None and turn in parent_turns:
        return False
    if forked and (minted := _minted(turn)):
        return minted >= forked
    if forked and (started := as_time(dig(value, "payload", "started_at"))):
        return started >= int(forked)  # it is in whole seconds
    return True if parent_turns is not None else None


def _is_other_header(value: dict[str, Json], header: Header) -> bool:
    return value.get("type") == "session_meta" and dig(value, "payload", "id") != header.thread


def _minted(uuid: str) -> float | None:
    found = UUID_7.match(uuid)
    return int(found[1] + found[2], 16) / 1000 if found else None
