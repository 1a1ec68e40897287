"""A step as it is stored: its facts, and only redacted text."""

from collections import Counter
from hashlib import blake2s

from msgspec import Struct, field

from .facts import Facts, FailureClass, Message
from .terms import (
    FAILED,
    Action,
    Attachment,
    Data,
    Kind,
    Place,
    Redacted,
    RedactedJson,
    Status,
    Stop,
)

_NO_MESSAGE = Message()
_NOT_OK = FAILED | {Status.MISSING}
_FAULTS = frozenset({Kind.RETRY, Kind.ERROR, Kind.LIMIT})


class Outcome(Data, frozen=True):
    """How a call ended."""

    status: Status | None = None
    place: Place | None = None  # None when no result was recorded
    exit_code: int | None = None
    time: float | None = None
    attachments: tuple[Attachment, ...] = ()


class Body(Data, frozen=True):
    """All of a step's text, which only `Keep.FULL` keeps."""

    text: Redacted | None = None
    thinking: Redacted | None = None
    arguments: RedactedJson | None = None
    action: Action | None = None  # as the source declared it, if it did
    result: Redacted | None = None


class Step(Data, frozen=True):
    """A message, a call together with its result, or something that the harness did."""

    number: int  # from 1: `run.steps[number - 1]`
    kind: Kind
    place: Place
    facts: Facts
    time: float | None = None
    agent: int = 0  # 0 is the main agent; subagents count from 1
    parent: int | None = None  # the call that started this subagent, or that this result answers
    speaker: Redacted | None = None
    stop: Stop | None = None
    attachments: tuple[Attachment, ...] = ()
    tool: Redacted | None = None
    call_id: Redacted | None = None
    outcome: Outcome | None = None  # on every call and result
    # From `Keep.EVIDENCE` on; see `Observation`.
    line: Redacted | None = None
    paths: tuple[Redacted, ...] = ()  # each file's one name: relative to the session's folder
    recorded_paths: tuple[Redacted, ...] = ()  # as the call spelled them, if that differs
    folder: Redacted | None = None  # where a command started, if known; it is in no export
    quotes: dict[str, Redacted] = field(default_factory=dict)
    body: Body | None = None
    text_place: Place | None = None  # of the words said with a call, if they have their own
    copied: bool = False  # see `Event.copied`
    mid_turn: bool = False  # a prompt that was typed while the agent worked
    # From `Keep.EXCERPTS` on: the start and end of a prompt, a reply or the words said with a call.
    excerpt: Redacted | None = None
    dismissed: bool = False  # the person says that the turn which it opens was no incident
    dismissed_risks: tuple[str, ...] = ()  # the kinds of the dismissed risks that cite it

    @property
    def status(self) -> Status | None:
        return self.outcome.status if self.outcome else None

    @property
    def message(self) -> Message:
        """The facts of a prompt or a reply. Empty for any other step."""
        return self.facts.message or _NO_MESSAGE

    @property
    def succeeded(self) -> bool:
        """Whether a call has a result, and nothing in it shows a failure."""
        known = self.outcome is not None and self.status is not Status.UNKNOWN
        return known and not self.facts.failure and self.status not in _NOT_OK

    @property
    def failed(self) -> bool:
        """Whether the step went wrong. A harmless non-zero exit, like grep's, did not."""
        if self.facts.failure or (self.facts.check and not self.facts.check.ok):
            return True
        declined = self.facts.action is Action.ASK and self.status is Status.DENIED
        return self.kind in _FAULTS or (self.status in _NOT_OK - {Status.ERROR} and not declined)

    @property
    def length(self) -> int:
        """How long a message is, whatever its script."""
        return self.message.length or self.facts.size

    @property
    def rejected(self) -> bool:
        """Whether the person denied a call."""
        by_policy = self.facts.failure is not None and self.facts.failure.by_policy
        return self.status is Status.DENIED and not by_policy

    @property
    def failure_class(self) -> FailureClass:
        """The class of the step's failure."""
        if self.status is Status.DENIED:
            return FailureClass.BLOCKED
        return self.facts.failure.failure_class if self.facts.failure else FailureClass.OTHER

    @property
    def changed(self) -> tuple[int, ...]:
        """The files that a call is known to have written or deleted."""
        return () if self.status is Status.MISSING else self.facts.changed

    @property
    def quote(self) -> Redacted | None:
        """The quote that says most about this step. For a prompt, its words."""
        if self.kind is Kind.PROMPT:
            return self.excerpt
        return next(iter(self.quotes.values()), None)

    @property
    def is_abridged(self) -> bool:
        """Whether the excerpt lacks the middle of its message."""
        return " … " in (self.excerpt or "") and len(self.excerpt or "") < self.facts.size

    @property
    def changed_paths(self) -> tuple[Redacted, ...]:
        """The paths that a call wrote or deleted, where they are kept."""
        changed = self.facts.changed
        numbered = zip(self.facts.files, self.paths, strict=False)
        return tuple(path for file, path in numbered if file in changed)

    @property
    def seconds(self) -> float | None:
        """How long a call took."""
        ended = self.outcome.time if self.outcome else None
        return None if self.time is None or ended is None else max(0.0, ended - self.time)


class StepKeys:
    """Gives a run's steps, in order, keys that stay the same when its session grows.

    A number does not: a subagent's steps can come between earlier ones, and so can a subagent.
    """

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._agents = {0: ""}

    def next(self, step: Step) -> str:
        if step.agent not in self._agents:
            self._agents[step.agent] = self._distinct(f"since {step.time}")
        name = self._distinct(f"{self._agents[step.agent]} {step.time or step.call_id}")
        if not step.time:  # after a rewind or a fork, another step stands in the same place
            name += f" {step.facts.size}"
        return blake2s(name.encode(), digest_size=8).hexdigest()

    def _distinct(self, name: str) -> str:
        self._counts[name] += 1
        return f"{name} {self._counts[name]}"


class LineHashes(Struct, frozen=True):
    """A change's lines on their way to the store, which keys them with its secret.

    Each line has `LINE_HASH_SIZE` bytes, which are zeros if anything in it was hidden.
    """

    step: str  # its key
    change: int  # the position in the step's `facts.changes`
    path: Redacted
    added: bytes
    removed: bytes
    time: float | None
    overwrites: bool  # it replaced a whole file whose lines the run had not shown
