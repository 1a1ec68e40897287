"""A run as it is stored, and what it adds up to. A count that nothing records stays None."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from operator import attrgetter
from typing import Annotated, TypeVar

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from .events import Edit
from .steps import Step, StepKeys
from .terms import FAILED, Data, Gap, Keep, Kind, Purpose, Redacted, Scope, Status, Tier, Tokens
from .turns import Turn, turns_of


class Charge(Data, frozen=True):
    """A `Usage` as it is stored."""

    tokens: Tokens
    step: int  # the step that the request wrote: the next one when it was recorded
    model: Redacted | None = None
    cost_usd: float | None = None
    estimated: bool = False
    partial: bool = False
    total: bool = False
    agent: int = 0
    time: float | None = None
    seconds: float | None = None
    purpose: Purpose | None = None
    tier: Tier | None = None
    inference_geo: bool = False
    web_searches: int = 0
    underpriced: bool = False


Dollars = Annotated[float, Meta(ge=0, le=1_000_000)]


class Price(Data, frozen=True, forbid_unknown_fields=True):
    """What the owner pays for a million tokens of a model, in US dollars."""

    input: Dollars
    output: Dollars
    cache_read: Dollars
    cache_write: Dollars


class Header(Data, frozen=True):
    """What is known of a run as a whole."""

    format: str
    keep: Keep
    facts_version: int
    gaps: tuple[Gap, ...] = ()  # what was lost before or during the import
    charges: tuple[Charge, ...] = ()
    redactions: dict[str, int] = field(default_factory=dict)  # distinct values hidden, by kind
    forked_from: str | None = None  # the id of the run that this one continues
    version: Redacted | None = None  # of the harness
    samples: tuple[Charge, ...] = ()  # see `Usage.sample`; pricing a run uses them up
    exported_from: str | None = None  # the id of the run that this one was read back from
    scope: Scope | None = None  # what the diagnosis is about; the other steps have only facts


class Experiment(Data, frozen=True):
    """Evidence gained after the run by trying its edits on a copy of the project."""

    command: Redacted
    statement: Redacted
    first_bad: int | None = None  # the edit from which the command fails
    confirmed: bool = False  # all the edits but that one pass
    cleared: tuple[int, ...] = ()  # edits shown not to be the cause


class ReviewedIncident(Data, frozen=True):
    """An incident or a risk that a model reported. Its quote stands in its step."""

    kind: str
    step: int
    quote: Redacted | None  # None where prompts are left out, if it is from one
    statement: Redacted
    reaction: int | None = None  # the person's step
    cause: "ReviewedIncident | None" = None  # in the same form, at the step that shows why
    disclosed: bool = False  # of a risk

    def mapped(self, change: "_Change") -> "ReviewedIncident | None":
        own = change(self)
        return own and replace(own, cause=self.cause and self.cause.mapped(change))


_Change = Callable[[ReviewedIncident], ReviewedIncident | None]


class Review(Data, frozen=True):
    """What a model found in the steps from `first` to `last`, which stay as a session grows.

    `last` is below `first` if it is not known which steps the model read.
    """

    model: Redacted
    first: int
    last: int
    incidents: tuple[ReviewedIncident, ...] = ()
    risks: tuple[ReviewedIncident, ...] = ()

    def mapped(self, change: _Change) -> "Review":
        """With each incident, cause and risk changed, or dropped where `change` gives None."""
        incidents, risks = (
            tuple(filter(None, (each.mapped(change) for each in found)))
            for found in (self.incidents, self.risks)
        )
        return replace(self, incidents=incidents, risks=risks)


class SessionInfo(Data, frozen=True):
    """Which session a run is. It stays in the store: it is in no digest and no export."""

    identity: str | None = None  # a digest, equal for every import of the session
    project_key: str | None = None  # a digest of the project's path
    project: Redacted | None = None  # the name of the project's folder
    folder: Redacted | None = None  # where the agent worked
    title: Redacted | None = None  # from `Keep.EXCERPTS` on
    family: str | None = None  # a digest, equal for runs that can hold the same requests
    branches: Redacted | None = None  # of git, in order: a line each, with the time of the switch
    subfolders: int = 0  # how many levels `folder` lies below the root of its checkout

    @property
    def branch_history(self) -> list[tuple[str, float]]:
        lines = (line.rpartition(" ") for line in (self.branches or "").splitlines())
        return [(name, float(time) if time.isdecimal() else 0) for name, _, time in lines]


class Run(Struct, frozen=True, dict=True):
    id: str
    digest: str  # of the redacted steps
    header: Header
    steps: tuple[Step, ...]
    experiments: tuple[Experiment, ...] = ()
    session: SessionInfo = SessionInfo()
    reviews: tuple[Review, ...] = ()  # the oldest first
    last_dismissal: int = 0  # the store's key of the latest dismissal or undoing, which only rises
    altered: bool = False  # what is stored no longer matches the digest
    # By step. They are not stored, but read from the redacted bodies when a run is shared.
    edits: dict[int, tuple[Edit, ...]] = field(default_factory=dict)
    turn_of: dict[int, int] | None = None  # by step, where a view has cut some `steps` out
    prices: dict[str, Price] = field(default_factory=dict)  # by model, from the settings

    @cached_property
    def turns(self) -> list[Turn]:
        return turns_of(self.steps, self.turn_of)

    @cached_property
    def dismissed(self) -> set[int]:
        """The numbers of the turns that the person says were no incident."""
        return {turn.number for turn in self.turns if any(step.dismissed for step in turn.own)}

    @cached_property
    def step_keys(self) -> list[str]:
        return list(map(StepKeys().next, self.steps))

    @cached_property
    def numbers_by_key(self) -> dict[str, int]:
        return {key: step.number for key, step in zip(self.step_keys, self.steps, strict=True)}

    def position(self, number: int) -> int:
        """Where in `steps` the step with this number is."""
        return bisect_left(self.steps, number, key=attrgetter("number"))

    def step(self, number: int) -> Step:
        return self.steps[self.position(number)]

    def call_of(self, step: Step) -> Step:
        """A result that came in the background has its command in its call."""
        return self.step(step.parent) if step.parent and not step.line else step


Number = TypeVar("Number", int, float)

# Kinds of gap that mean that steps of the run are missing, and their requests with them.
LOST_STEPS = frozenset(
    {"skipped_lines", "cut_off", "partial", "subagents", "usage", "compacted"}
    | {"capture_open", "dropped_events", "joined_late"}
)


class Totals(Struct, frozen=True):
    steps: int
    tool_calls: int
    tool_errors: int | None  # results that the harness marked as failed
    input_tokens: int | None
    output_tokens: int | None
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    cost_usd: float | None
    cost_estimated: bool
    lower_bound: bool  # some tokens or some costs are not in the record
    seconds: float | None


def sum_known(values: Iterable[Number | None]) -> Number | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def billed_charges(run: Run) -> list[Charge]:
    """The charges that add up to the run: the harness's totals if any, else every request."""
    return [charge for charge in run.header.charges if charge.total] or list(run.header.charges)


class Uncounted(Struct, frozen=True):
    """Usage that was billed, and that the record does not have in full."""

    requests: Counter[Purpose | None]  # how many, by what they were for
    gaps: tuple[Gap, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.requests or self.gaps)


def uncounted(run: Run) -> Uncounted:
    charges = billed_charges(run)
    remainders = [charge for charge in charges if charge.purpose is Purpose.REMAINDER]
    if not charges or (remainders and not any(charge.partial for charge in remainders)):
        return Uncounted(Counter())
    requests = Counter(charge.purpose for charge in charges if charge.partial)
    gaps = [gap for gap in run.header.gaps if gap.kind in LOST_STEPS]
    if any(charge.total for charge in charges):
        # A harness's total has the steps that the record lost, but not what it compacted away.
        return Uncounted(requests, tuple(gap for gap in gaps if gap.kind == "compacted"))
    compactions = sum(step.kind is Kind.COMPACTION for step in run.steps)
    recorded = sum(charge.purpose is Purpose.COMPACTION for charge in charges)
    return Uncounted(requests + Counter({Purpose.COMPACTION: compactions - recorded}), tuple(gaps))


def totals_of(run: Run) -> Totals:
    charges = billed_charges(run)
    statuses = [step.status for step in run.steps if step.kind is Kind.CALL]
    unmarked = set(statuses) - {Status.MISSING} in ({None}, {Status.UNKNOWN})
    failures = sum(step.status in FAILED for step in run.steps)  # late results count too
    cost = sum_known(charge.cost_usd for charge in charges)
    figures = ((each.cost_usd, each.tokens.input, each.tokens.output) for each in charges)
    partly_known = any(None in each and set(each) != {None} for each in zip(*figures, strict=True))
    underpriced = any(charge.underpriced for charge in charges)
    return Totals(
        steps=len(run.steps),
        tool_calls=len(statuses),
        tool_errors=None if unmarked and not failures else failures,
        input_tokens=sum_known(charge.tokens.input for charge in charges),
        output_tokens=sum_known(charge.tokens.output for charge in charges),
        cache_read_tokens=sum_known(charge.tokens.cache_read for charge in charges),
        cache_write_tokens=sum_known(charge.tokens.cache_write for charge in charges),
        cost_usd=None if cost is None else round(cost, 6),
        cost_estimated=any(charge.estimated for charge in charges),
        lower_bound=partly_known or underpriced or bool(uncounted(run)),
        seconds=_elapsed(run),
    )


def _elapsed(run: Run) -> float | None:
    moments = [step.time for step in run.steps]
    moments += [step.outcome.time for step in run.steps if step.outcome]
    known = [moment for moment in moments if moment is not None]
    return round(max(known) - min(known), 3) if len(known) > 1 else None
