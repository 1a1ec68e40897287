"""A diagnosis: what was observed, what is inferred and what is unknown, kept apart."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from .steps import Step
from .terms import Gap, JsonObject, Place, Redacted, plain
from .totals import Totals


class Verdict(StrEnum):
    """The state in which the record ends."""

    FAILED = "failed"
    STALLED = "stalled"
    UNFINISHED = "unfinished"
    EXPENSIVE = "expensive"
    NO_FINDINGS = "no_findings"


class Confidence(StrEnum):
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class Citation(Struct, frozen=True):
    """A step, its place in the source, and its words where the run keeps them."""

    step: int
    part: str | None
    line: int
    pointer: str
    call_id: Redacted | None
    quote: Redacted | None

    @classmethod
    def of(cls, step: Step, quote: Redacted | None, place: Place | None = None) -> "Citation":
        """At the step's own place, unless its words stand at another."""
        place = place or step.place
        return cls(step.number, place.part, place.line, place.pointer, step.call_id, quote)


class Finding(Struct, frozen=True):
    """Something that the record shows."""

    kind: str
    statement: str
    recovered: bool
    evidence: tuple[Citation, ...]

    def __post_init__(self) -> None:
        if not self.evidence:
            raise ValueError("A finding needs a citation.")


class Hypothesis(Struct, frozen=True):
    """A possible cause. Its first citation is the decisive step."""

    kind: str
    statement: str
    confidence: Confidence
    evidence: tuple[Citation, ...]
    check: str  # what would prove it wrong
    fix: str
    against: tuple[Citation, ...] = ()
    title: str = ""  # a heading of a few words, with no trace text
    tested: str | None = None  # "confirmed" or "refuted", once an experiment has tried it

    def __post_init__(self) -> None:
        if not self.evidence:
            raise ValueError("A hypothesis needs a citation.")


class Incident(Struct, frozen=True, kw_only=True):
    """A turn that went wrong. Its first citation is where: never the complaint or the repair."""

    turn: int
    kind: str
    title: str  # a heading of a few words, with no trace text
    statement: str
    confidence: Confidence
    by: Literal["rules", "model", "both"] = "rules"
    model: str | None = None  # the name of the model that reported it
    evidence: tuple[Citation, ...]
    reaction: Citation | None = None  # the person's message, interruption or rejection
    mended_in_turn: int | None = None
    cost_usd: float | None = None  # spent from the first citation until it was mended

    def __post_init__(self) -> None:
        if not self.evidence:
            raise ValueError("An incident needs a citation.")


class Diagnosis(Struct, frozen=True):
    run_id: str
    source: str | None  # the base name of the file just given; None in an export
    format: str
    verdict: Verdict
    summary: str
    totals: Totals
    findings: tuple[Finding, ...]
    hypotheses: tuple[Hypothesis, ...]  # best first
    gaps: tuple[Gap, ...]
    incidents: tuple[Incident, ...] = ()  # in the order of their turns

    def citations(self) -> Iterator[Citation]:
        for hypothesis in self.hypotheses:
            yield from (*hypothesis.evidence, *hypothesis.against)
        for incident in self.incidents:
            yield from (*incident.evidence, *filter(None, [incident.reaction]))
        for finding in self.findings:
            yield from finding.evidence

    def as_json(self) -> JsonObject:
        """This diagnosis as `schemas/diagnosis-v1.json` defines it."""
        return {"schema": "diagnosis-v1", **plain(self)}
