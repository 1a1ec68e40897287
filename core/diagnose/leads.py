"""What a rule yields: findings, and leads, which are hypotheses with the verdict they imply."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from msgspec import Struct

from ..model import Citation, Confidence, Finding, Hypothesis, Step, Tag, Verdict
from .index import Index
from .turns import Turn

MOST_CITED = 12
_IN_THE_RESULT = ("failure", "check", "instruction", "result")


class Lead(Struct, frozen=True, kw_only=True):
    kind: str
    title: str
    statement: str
    evidence: list[Citation]  # the decisive step first
    check: str
    fix: str
    verdict: Verdict = Verdict.FAILED
    confidence: Confidence = Confidence.HIGH
    against: list[Citation] = []
    tested: str | None = None
    symptom: bool = False  # it says only how things ended, so any cause takes its place

    @property
    def step(self) -> int:
        return self.evidence[0].step

    def as_hypothesis(self) -> Hypothesis:
        return Hypothesis(
            kind=self.kind,
            statement=self.statement,
            confidence=self.confidence,
            evidence=_once(self.evidence),
            check=self.check,
            fix=self.fix,
            against=_once(self.against),
            title=self.title,
            tested=self.tested,
        )

    def as_finding(self, recovered: bool = False) -> Finding:
        """The same observation, where it gives no cause for alarm."""
        return finding(self.kind, self.statement, self.evidence, recovered)


Found: TypeAlias = Iterator[Lead | Finding]
Rule: TypeAlias = Callable[[Index], Found]


def finding(
    kind: str, statement: str, evidence: Iterable[Citation], recovered: bool = False
) -> Finding:
    return Finding(kind, statement, recovered, _once(evidence))


def cite(step: Step, fact: str | None = None) -> Citation:
    """A step, or with `fact` the words that this fact rests on, at the place where they stand."""
    result = step.outcome.place if step.outcome and fact in _IN_THE_RESULT else None
    quote = step.quotes.get(fact or "") or (step.line if step.line and not fact else step.quote)
    return Citation.of(step, quote, result)


def cite_failure(step: Step) -> Citation:
    """What went wrong in a step. A failing test's name says more than its message."""
    return cite(step, "check" if step.facts.check else "failure")


def cite_answer(turn: Turn) -> list[Citation]:
    """The turn's answer, if it has one: what it admits, or else how it begins."""
    return cite_all(turn.answer, fact="admission" if turn.said(Tag.ADMITS) else "says")


def cite_all(*steps: Step | None, fact: str | None = None) -> list[Citation]:
    return [cite(step, fact) for step in steps if step]


def _once(citations: Iterable[Citation]) -> tuple[Citation, ...]:
    distinct: dict[int, Citation] = {}
    for citation in citations:
        distinct.setdefault(citation.step, citation)
    return tuple(distinct.values())[:MOST_CITED]
