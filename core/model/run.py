"""A run as it is stored: its steps, what its requests used, and what is known of it as a whole."""

from bisect import bisect_left
from functools import cached_property
from operator import attrgetter
from typing import Annotated

from msgspec import Meta, Struct, field

from .events import Edit
from .steps import Step, step_keys
from .terms import Data, Gap, Keep, Purpose, Redacted, Scope, Tier, Tokens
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
    """An incident that a model reported. Its quote stands in its step."""

    kind: str
    step: int
    quote: Redacted | None  # None where prompts are left out, if it is from one
    statement: Redacted
    reaction: int | None = None  # the person's step


class Review(Data, frozen=True):
    """What a model found in the steps from `first` to `last`, which stay as a session grows.

    `last` is below `first` if it is not known which steps the model read.
    """

    model: Redacted
    first: int
    last: int
    incidents: tuple[ReviewedIncident, ...] = ()


class SessionInfo(Data, frozen=True):
    """Which session a run is. It stays in the store: it is in no digest and no export."""

    identity: str | None = None  # a digest, equal for every import of the session
    project_key: str | None = None  # a digest of the project's path
    project: Redacted | None = None  # the name of the project's folder
    folder: Redacted | None = None  # where the agent worked
    title: Redacted | None = None  # from `Keep.EXCERPTS` on
    family: str | None = None  # a digest, equal for runs that can hold the same requests


class Run(Struct, frozen=True, dict=True):
    id: str
    digest: str  # of the redacted steps
    header: Header
    steps: tuple[Step, ...]
    experiments: tuple[Experiment, ...] = ()
    session: SessionInfo = SessionInfo()
    reviews: tuple[Review, ...] = ()  # the oldest first
    altered: bool = False  # what is stored no longer matches the digest
    # By step. They are not stored, but read from the redacted bodies when a run is shared.
    edits: dict[int, tuple[Edit, ...]] = field(default_factory=dict)
    turn_of: dict[int, int] | None = None  # by step, where a view has cut some `steps` out
    prices: dict[str, Price] = field(default_factory=dict)  # by model, from the settings

    @cached_property
    def turns(self) -> list[Turn]:
        return turns_of(self.steps, self.turn_of)

    @cached_property
    def step_keys(self) -> list[str]:
        return step_keys(self.steps)

    @cached_property
    def numbers_by_key(self) -> dict[str, int]:
        return {key: step.number for key, step in zip(self.step_keys, self.steps, strict=True)}

    def position(self, number: int) -> int:
        """Where in `steps` the step with this number is."""
        return bisect_left(self.steps, number, key=attrgetter("number"))

    def step(self, number: int) -> Step:
        return self.steps[self.position(number)]
