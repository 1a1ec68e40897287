"""The vocabulary that adapters, the store, the rules and the views share."""

from enum import StrEnum
from typing import Any, Literal, NewType, TypeAlias

from msgspec import Struct, json

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Json]

# Only core.redact makes these two. The store and the renderers take no other trace text.
Redacted = NewType("Redacted", str)
RedactedJson = NewType("RedactedJson", dict[str, Any])


class Data(Struct, frozen=True, omit_defaults=True, gc=False):
    """An immutable record, so part of no cycle. Its JSON leaves out what is at its default."""


class Keep(StrEnum):
    """How much text a run keeps, least first."""

    METADATA = "metadata"
    EVIDENCE = "evidence"
    EXCERPTS = "excerpts"
    FULL = "full"

    def exceeds(self, other: "Keep") -> bool:
        return list(Keep).index(self) > list(Keep).index(other)


class Kind(StrEnum):
    """What an event or a step is."""

    PROMPT = "prompt"  # a person asks, or a parent gives its subagent a goal
    REPLY = "reply"  # the model speaks
    CALL = "call"  # the model uses a tool
    RESULT = "result"  # a tool answers; a step of its own only when no open call awaits it
    NOTE = "note"  # the harness speaks: system prompt, reminder, echo of a local command
    COMPACTION = "compaction"  # earlier history was replaced by a summary
    RETRY = "retry"  # a model request failed and was to be tried again
    ERROR = "error"  # the provider or the harness gave up on the turn
    LIMIT = "limit"  # a budget of turns, tokens, money or time ran out
    INTERRUPT = "interrupt"  # a person stopped the turn
    END = "end"  # the harness closed the turn in the ordinary way


class Status(StrEnum):
    """What the harness says of a call. Where it says nothing, the status is None."""

    OK = "ok"
    ERROR = "error"
    TIMEOUT = "timeout"
    DENIED = "denied"
    CANCELLED = "cancelled"
    RUNNING = "running"  # it goes on in the background; a later poll or result has the outcome
    MISSING = "missing"  # no result was recorded
    UNKNOWN = "unknown"  # the format records no results, so the lack of one says nothing


FAILED = frozenset({Status.ERROR, Status.TIMEOUT, Status.DENIED, Status.CANCELLED})
NO_RESULT = frozenset({Status.MISSING, Status.UNKNOWN})


class Stop(StrEnum):
    """Why the model stopped writing a reply."""

    DONE = "done"
    CALLS = "calls"  # to use a tool, so the turn is not over
    LENGTH = "length"
    REFUSAL = "refusal"


class Action(StrEnum):
    """What a call is for, whatever its tool is named."""

    READ = "read"
    SEARCH = "search"
    EDIT = "edit"
    RUN = "run"
    CHECK = "check"  # tests, a compiler or a linter
    WAIT = "wait"  # poll something that was started earlier
    DELEGATE = "delegate"
    ASK = "ask"
    PLAN = "plan"  # write a to-do list
    FINISH = "finish"  # hand in the work, or hand the conversation over
    OTHER = "other"


LOOKS = (Action.READ, Action.SEARCH)


class Tier(StrEnum):
    """A way of serving a request that has a price of its own. The standard one is None."""

    FAST = "fast"  # fast mode, or the priority tier
    ULTRAFAST = "ultrafast"
    FLEX = "flex"
    BATCH = "batch"


class Purpose(StrEnum):
    """What a request beside the conversation was for. It is billed, but is no part of a context."""

    COMPACTION = "compaction"
    ADVISOR = "advisor"
    TOOL = "tool"  # a tool asked a model, as to search the web
    OTHER = "other"
    REMAINDER = "remainder"  # all that the harness's own total has beyond the recorded requests


class Place(Data, frozen=True):
    """Where something stands in the source: a record's first line and a JSON Pointer into it."""

    line: int
    pointer: str = ""
    part: str | None = None  # None in the selected file, else a plain name such as "subagent-2"


class Tokens(Data, frozen=True):
    """Token counts. `input` includes both cache counts; `output` includes reasoning."""

    input: int | None = None
    output: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    cache_write_1h: int | None = None  # the part of `cache_write` that is kept for an hour


class Attachment(Data, frozen=True):
    """Binary data, of which only the media type and the size in bytes are kept."""

    type: str
    size: int | None = None


class Scope(Data, frozen=True):
    """The turns or the steps that an export is limited to."""

    unit: Literal["turn", "step"]
    first: int
    last: int

    def __str__(self) -> str:
        several = f"{self.unit}s {self.first} to {self.last}"
        return f"{self.unit} {self.first}" if self.first == self.last else several


class Gap(Struct, frozen=True):
    """Something the record cannot show. Its wording is ours and never quotes the trace."""

    kind: str
    statement: str
    how_to_fill: str


def plain(record: object) -> JsonObject:
    """A record as it reads back from JSON: without structs, tuples or enums."""
    return json.decode(json.encode(record), type=JsonObject)
