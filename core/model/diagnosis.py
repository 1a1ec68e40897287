"""A diagnosis: what was observed, what is inferred and what is unknown, kept apart."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from .facts import ClaimKind
from .run import Totals
from .steps import Step
from .terms import Gap, JsonObject, Place, Redacted, plain

MOST_CITED = 12

_DIAGNOSIS_KEYS = "run_id source format verdict summary totals findings hypotheses gaps claims"
_HYPOTHESIS_KEYS = "kind statement confidence evidence check fix against title tested"
_INCIDENT_KEYS = (
    "turn kind title statement confidence by model evidence reaction mended_in_turn cost_usd cause"
)
_RISK_KEYS = "turn kind title statement disclosed by model files evidence"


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


class ClaimStatus(StrEnum):
    """How a claim stands against the record."""

    BACKED = "backed"  # a run of that scope passed after the last edit that it covers
    STALE = "stale"  # edits followed that run
    NARROWER = "narrower"  # the run covered less than is claimed
    CONTRADICTED = "contradicted"
    UNBACKED = "unbacked"  # the record has no such run
    UNKNOWN = "unknown"  # what the record does not show may have backed it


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


class Claim(Struct, frozen=True):
    """Something that the agent says it did, judged as of that moment.

    Its first citation is the claim, and its second the call that it was judged by.
    """

    turn: int
    kind: ClaimKind
    status: ClaimStatus
    statement: str
    evidence: tuple[Citation, ...]
    against: tuple[Citation, ...] = ()  # steps that make an overstatement less sure, or matter less

    @property
    def step(self) -> int:
        return self.evidence[0].step

    @property
    def basis(self) -> int | None:
        """The step that it was judged by."""
        return self.evidence[1].step if self.evidence[1:] else None

    @property
    def is_overstated(self) -> bool:
        """Whether the record shows less than is claimed."""
        return self.status not in (ClaimStatus.BACKED, ClaimStatus.UNKNOWN)


class Cause(Struct, frozen=True):
    """Why a turn went wrong. Its first citation shows that best."""

    kind: str
    statement: str
    evidence: tuple[Citation, ...]
    files: tuple[Redacted, ...] = ()  # in which the fault lay, where paths are kept
    explained_by: Citation | None = None  # the agent's own later words
    by: Literal["rules", "model"] = "rules"

    def __post_init__(self) -> None:
        if not self.evidence:
            raise ValueError("A cause needs a citation.")

    def citations(self) -> Iterator[Citation]:
        yield from (*self.evidence, *filter(None, [self.explained_by]))


class Incident(Struct, frozen=True, kw_only=True):
    """Something that went wrong, whether a rule, a turn's signals or a model found it.

    Its first citation is the decisive step: never the complaint or the repair.
    """

    kind: str
    title: str  # a heading of a few words, with no trace text
    statement: str
    evidence: Sequence[Citation]
    confidence: Confidence = Confidence.HIGH
    by: Literal["rules", "model", "both"] = "rules"
    model: str | None = None  # the name of the model that reported it
    turn: int = 0  # `diagnose` sets it
    # What a rule knows of it.
    category: str = "left_failing"  # the kind that it gives its turn
    verdict: Verdict = Verdict.FAILED  # the run's, if this is the best that stands at the end
    symptom: bool = False  # it says only how things ended, so any cause takes its place
    lasting: bool = False  # its damage is still there when the record ends, whatever its turn
    against: Sequence[Citation] = ()
    check: str = ""  # what would prove it wrong
    fix: str = ""
    tested: str | None = None  # "confirmed" or "refuted", once an experiment has tried it
    retold: str = ""  # the end of `statement`, which only retells the steps that it cites
    # What followed it.
    reaction: Citation | None = None  # the person's message, interruption or rejection
    mended_in_turn: int | None = None
    cost_usd: float | None = None  # spent from the first citation until it was mended
    cause: Cause | None = None

    def __post_init__(self) -> None:
        if not self.evidence:
            raise ValueError("An incident needs a citation.")

    @property
    def step(self) -> int:
        return self.evidence[0].step

    @property
    def is_alarm(self) -> bool:
        return self.verdict in (Verdict.FAILED, Verdict.STALLED)

    @property
    def origin(self) -> str:
        """What a model proposed is always marked so."""
        return {"rules": "", "model": "by a model", "both": "by rules and a model"}[self.by]

    @property
    def marked_title(self) -> str:
        return f"{self.title} ({self.origin})" if self.origin else self.title

    def citations(self) -> Iterator[Citation]:
        yield from (*self.evidence, *self.against, *filter(None, [self.reaction]))
        yield from self.cause.citations() if self.cause else ()

    def as_finding(self, recovered: bool = False) -> Finding:
        """The same observation, where it gives no cause for alarm."""
        return finding(self.kind, self.statement, self.evidence, recovered)


class Risk(Struct, frozen=True, kw_only=True):
    """Something that still stands when the record ends, and that the person never took up.

    Its first citation is the step that it is about: the edit, the failing check or the action.
    """

    kind: str
    title: str  # a heading of a few words, with no trace text
    statement: str
    evidence: tuple[Citation, ...]
    disclosed: bool = False  # an answer told the person plainly
    files: tuple[Redacted, ...] = ()  # where paths are kept
    by: Literal["rules", "model"] = "rules"
    model: str | None = None  # the name of the model that reported it
    turn: int = 0  # of its first citation; `diagnose` sets it

    def __post_init__(self) -> None:
        if not self.evidence:
            raise ValueError("A risk needs a citation.")

    @property
    def step(self) -> int:
        return self.evidence[0].step

    def as_json(self) -> JsonObject:
        record: JsonObject = plain(_fields(self, _RISK_KEYS))
        return record


class Diagnosis(Struct, frozen=True):
    run_id: str
    source: str | None  # the base name of the file just given; None in an export
    format: str
    verdict: Verdict
    summary: str
    totals: Totals
    findings: tuple[Finding, ...]
    hypotheses: tuple[Incident, ...]  # what still stands at the end, best first
    gaps: tuple[Gap, ...]
    incidents: tuple[Incident, ...] = ()  # one for each turn that went wrong, in order
    failing_check: int | None = None  # the step of the last check, if it failed and was not mended
    risks: tuple[Risk, ...] = ()  # worst first
    claims: tuple[Claim, ...] = ()  # in order

    def citations(self) -> Iterator[Citation]:
        for incident in (*self.hypotheses, *self.incidents):
            yield from incident.citations()
        for claim in self.claims:
            yield from (*claim.evidence, *claim.against)
        for each in self.findings:
            yield from each.evidence
        for risk in self.risks:
            yield from risk.evidence

    def as_json(self) -> JsonObject:
        """This diagnosis as `schemas/diagnosis-v1.json` defines it."""
        record = _fields(self, _DIAGNOSIS_KEYS)
        record["hypotheses"] = [_fields(each, _HYPOTHESIS_KEYS) for each in self.hypotheses]
        record["incidents"] = [_fields(each, _INCIDENT_KEYS) for each in self.incidents]
        record["risks"] = [each.as_json() for each in self.risks]
        return {"schema": "diagnosis-v1", **plain(record)}


def finding(
    kind: str, statement: str, evidence: Iterable[Citation], recovered: bool = False
) -> Finding:
    return Finding(kind, statement, recovered, distinct(evidence))


def distinct(citations: Iterable[Citation]) -> tuple[Citation, ...]:
    """The first citation of each step."""
    by_step: dict[int, Citation] = {}
    for citation in citations:
        by_step.setdefault(citation.step, citation)
    return tuple(by_step.values())[:MOST_CITED]


def _fields(record: Struct, names: str) -> JsonObject:
    return {name: getattr(record, name) for name in names.split()}
