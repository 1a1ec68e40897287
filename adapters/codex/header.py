"""A rollout's first record: which thread it is, and where it comes from."""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from ...core.model import Json
from ..records import Record
from ..shared.content import text_of
from ..shared.values import as_dict, as_int, as_str, as_time, dig

SUBAGENT_SOURCES = ("subagent", "guardian_review", "memory_consolidation")
# Until September 2025, only the context that was put before the model named the folder.
FOLDER = re.compile(r"<environment_context>\s*(?:<cwd>|Current working directory: )([^<\n]+)")
CONTEXT_WITHIN = 10  # records


class Header(Struct, frozen=True):
    thread: str | None = None
    session: str | None = None  # the thread, or one stretch of a thread that has several files
    folder: str | None = None
    time: float | None = None
    subagent: bool = False
    spawned: bool = False  # a subagent that a call started, unlike a review
    parent: str | None = None  # of a subagent
    forked_from: str | None = None
    own_from: int | None = None  # the ordinal at which a subagent's own records start
    points_back: bool = False  # its earlier history stays in another file
    version: str | None = None
    earlier_thread: str | None = None  # whose file that is


def header_of(records: Iterator[Record]) -> Header:
    first = next((record.value for record in records), {})
    if first.get("type") == "session_meta":
        return _header(as_dict(first.get("payload")))
    if "instructions" not in first:
        return Header()
    texts = (text_of(each.value.get("content")) for each in islice(records, CONTEXT_WITHIN))
    folder = next((found[1] for found in map(FOLDER.match, texts) if found), None)
    return _header(first | {"cwd": folder})


def _header(meta: dict[str, Json]) -> Header:
    thread, forked_from = as_str(meta.get("id")), as_str(meta.get("forked_from_id"))
    kind, base = dig(meta, "source", "subagent"), as_dict(meta.get("history_base"))
    own_from = as_int(meta.get("subagent_history_start_ordinal"))
    subagent = bool(kind) or meta.get("thread_source") in SUBAGENT_SOURCES or own_from is not None
    parent = meta.get("parent_thread_id") or dig(kind, "thread_spawn", "parent_thread_id")
    # A thread that is taken back to an earlier turn goes on in a new file, under the same id.
    goes_on = thread and base and base.get("thread_id") != forked_from
    return Header(
        thread,
        f"{thread}/{as_int(base.get('end_ordinal_exclusive'))}" if goes_on else thread,
        as_str(meta.get("cwd")),
        as_time(meta.get("timestamp")),
        subagent,
        subagent and (not kind or "thread_spawn" in as_dict(kind)),
        (as_str(parent) or forked_from) if subagent else None,
        forked_from,
        own_from,
        bool(base),
        as_str(meta.get("cli_version")),
        (as_str(base.get("thread_id")) or forked_from) if base else None,
    )
