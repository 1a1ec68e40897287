"""What the views across runs know of each run, and of the whole store."""

from collections import Counter
from collections.abc import Callable, Sequence
from enum import StrEnum

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from ..model import FailureClass, JsonObject, Keep, Totals, Verdict, plain
from ..normalize import without_paths, without_variation
from ..usage.prices import Amount, added

TESTS, REVIEWS = "tests", "review comments"  # follow-ups that are no document or command
# The first word of the signature of an obstacle, which says what its subject is.
FILE, PROGRAM, COMMAND, SANDBOX = "file", "program", "command", "sandbox"
MANNER = "manner:"  # the first word of the signature of a wish about commits or pull requests
STRAYED = "command cd"  # a whole signature: the shell had been left in a subfolder
# These alone say what to mend. Their messages differ only by provider.
_SELF_EXPLAINING = frozenset(
    {FailureClass.CONTEXT_OVERFLOW, FailureClass.DISK, FailureClass.MEMORY, FailureClass.OVERLOADED}
)
BROKEN = (Verdict.FAILED, Verdict.STALLED)
_WORTH_OPENING = 3
_UNLISTED = ("session", "project_key", "signature", "occurrences")


class OccurrenceKind(StrEnum):
    OBSTACLE = "obstacle"  # a call failed, and the agent got past it
    INCIDENT = "incident"
    LATE_FAILURE = "late_failure"  # a check failed in CI, a hook or the person's hands
    LINT_RULE = "lint_rule"  # the agent's code broke it
    RISK = "risk"  # one stood at the end, and no answer said so
    FOLLOW_UP = "follow_up"  # tests or a document took a request of their own
    CORRECTION = "correction"  # the person stopped something that they had not asked for
    INSTRUCTION = "instruction"  # the person said how to work
    APPROVAL = "approval"  # a command waited for the person, and then ran
    REFUSAL = "refusal"  # the person or a rule refused a command


class Remedy(Struct, frozen=True, gc=False, order=True):
    """What was done differently when it worked. Its text is from a call, never from output."""

    how: str  # a key of `REMEDIES`
    text: str
    replaces: str = ""  # the part of the failed command that it is about


class Occurrence(Struct, frozen=True, gc=False):
    kind: OccurrenceKind
    signature: str  # equal for the same thing in another run
    step: int
    subject: str = ""  # a command, a path or the person's words
    cause: FailureClass | None = None
    message: str | None = None  # a failure's own words, which no lesson repeats
    remedies: tuple[Remedy, ...] = ()
    calls: int = 0  # this and the next two are what was lost
    seconds: float | None = None
    cost: Amount = Amount()
    run_id: str = ""  # this and the next are known once it is stored
    session: int = 0

    def is_about(self, sort: str) -> bool:
        return self.signature.startswith(f"{sort} ")

    def with_texts(self, change: Callable[[str], str]) -> "Occurrence":
        return replace(
            self,
            signature=change(self.signature),
            subject=change(self.subject),
            message=self.message and change(self.message),
            remedies=tuple(
                Remedy(each.how, change(each.text), change(each.replaces)) for each in self.remedies
            ),
        )


class TopHypothesis(Struct, frozen=True):
    """The best hypothesis of a run, with the first failure that it cites."""

    kind: str
    title: str
    step: int
    cause: FailureClass | None = None
    message: str | None = None
    in_check: bool = False  # the failure is that of a test, a compiler or a linter

    def signature(self) -> tuple[str | None, str | None]:
        """With its subject. Those in facts hold within one run, so this reads the quote again."""
        from ..observe.failures import read_failure  # slow to load, and only `triage` needs it
        from ..observe.scanner import text_of

        if not self.message or self.cause in _SELF_EXPLAINING:
            return None, None
        found = read_failure(self.message, None).subject
        subject = _anywhere(text_of(found)) if found else None
        return subject or read_failure(_anywhere(self.message), None).signature, subject


def _anywhere(text: str) -> str:
    return without_paths(without_variation(text))


class Summary(Struct, frozen=True):
    run_id: str
    format: str
    keep: Keep
    stored_at: float
    verdict: Verdict
    summary: str
    totals: Totals
    trouble: TopHypothesis | None
    forked_from: str | None
    started_at: float | None = None
    ended_at: float | None = None
    project: str | None = None
    title: str | None = None  # the person's words, which the agent tools must not show
    models: tuple[str, ...] = ()  # the one that wrote most comes first
    version: str | None = None  # of the harness
    branches: tuple[str, ...] = ()  # the latest last
    turns: int = 0
    incidents: dict[str, int] = field(default_factory=dict)  # by kind
    incidents_by: dict[str, int] = field(default_factory=dict)  # "rules", "model" or "both"
    risk_count: int = 0
    superseded_by: str | None = None  # the run that stands for its session
    altered: bool = False  # it was found not to match its digest
    incident_cost: Amount = Amount()
    session: int = 0  # the key of that run, or its own
    project_key: str | None = None  # a private digest
    signature: str | None = None  # of its trouble, to group by. No later hide rule applies to it.
    occurrences: tuple[Occurrence, ...] = ()  # only where they were asked for

    @property
    def incident_count(self) -> int:
        return sum(self.incidents.values())

    def as_json(self) -> JsonObject:
        """A row of `list --json`."""
        row = msgspec.to_builtins(self) | {"branch": self.branches[-1] if self.branches else None}
        return {key: value for key, value in row.items() if key not in _UNLISTED}

    def with_texts(self, change: Callable[[str], str]) -> "Summary":
        trouble = self.trouble
        if trouble and trouble.message:
            trouble = replace(trouble, message=change(trouble.message))
        return replace(
            self,
            summary=change(self.summary),
            trouble=trouble,
            models=tuple(map(change, self.models)),
            version=self.version and change(self.version),
            branches=tuple(map(change, self.branches)),
        )


class Overview(Struct, frozen=True):
    """Many sessions in a few figures, and the ones most worth opening."""

    sessions: int
    turns: int
    incidents: dict[str, int]  # by kind, the commonest first
    risks: int
    cost: Amount
    incident_cost: Amount
    worth_opening: tuple[Summary, ...]

    def as_json(self) -> JsonObject:
        return plain(self) | {"worth_opening": [run.as_json() for run in self.worth_opening]}


def overview(sessions: Sequence[Summary]) -> Overview:
    kinds: Counter[str] = Counter()
    for run in sessions:
        kinds.update(run.incidents)
    troubled = [
        run
        for run in sessions
        if run.incidents or run.risk_count or run.verdict is not Verdict.NO_FINDINGS
    ]
    return Overview(
        sessions=len(sessions),
        turns=sum(run.turns for run in sessions),
        incidents=dict(kinds.most_common()),
        risks=sum(run.risk_count for run in sessions),
        cost=added(run.totals for run in sessions),
        incident_cost=added(run.incident_cost for run in sessions),
        worth_opening=tuple(sorted(troubled, key=_harm, reverse=True)[:_WORTH_OPENING]),
    )


def _harm(run: Summary) -> tuple[int, float, float]:
    """A bad end and a risk count as incidents, since nothing has mended them."""
    harms = run.incident_count + run.risk_count + (run.verdict in BROKEN)
    return harms, run.incident_cost.cost_usd or 0.0, run.totals.cost_usd or 0.0


class StoreStatus(Struct, frozen=True):
    version: str
    home: str
    runs: int
    size: int  # bytes on disk
    keep: Keep
    lanes: dict[str, bool]
    altered: tuple[str, ...] | None = None  # the runs that fail their digests; None if not checked
