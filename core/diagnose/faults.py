"""What a rule yields, and how it cites its evidence."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from msgspec import Struct

from ..model import Citation, Confidence, Finding, Hypothesis, Step, Tag, Turn, Verdict

MOST_CITED = 12
_IN_THE_RESULT = ("failure", "check", "instruction", "result")


class Fault(Struct, frozen=True, kw_only=True):
    """Something that went wrong in a turn. In the last turn, it is a hypothesis."""

    kind: str
    title: str
    statement: str
    evidence: list[Citation]  # the decisive step first
    check: str  # what would prove it wrong
    fix: str
    incident: str = "left_failing"  # the kind of incident that its turn is
    verdict: Verdict = Verdict.FAILED
    confidence: Confidence = Confidence.HIGH
    against: list[Citation] = []
    tested: str | None = None
    symptom: bool = False  # it says only how things ended, so any cause takes its place
    lasting: bool = False  # its damage is still there when the record ends, whatever its turn

    @property
    def step(self) -> int:
        return self.evidence[0].step

    @property
    def is_alarm(self) -> bool:
        return self.verdict in (Verdict.FAILED, Verdict.STALLED)

    def as_hypothesis(self) -> Hypothesis:
        return Hypothesis(
            kind=self.kind,
            statement=self.statement,
            confidence=self.confidence,
            evidence=distinct(self.evidence),
            check=self.check,
            fix=self.fix,
            against=distinct(self.against),
            title=self.title,
            tested=self.tested,
        )

    def as_finding(self, recovered: bool = False) -> Finding:
        """The same observation, where it gives no cause for alarm."""
        return finding(self.kind, self.statement, self.evidence, recovered)


Found: TypeAlias = Iterator[Fault | Finding]


def finding(
    kind: str, statement: str, evidence: Iterable[Citation], recovered: bool = False
) -> Finding:
    return Finding(kind, statement, recovered, distinct(evidence))


def cite(step: Step, fact: str | None = None) -> Citation:
    """A step, or with `fact` the words that this fact rests on, at the place where they stand."""
    result = step.outcome.place if step.outcome and fact in _IN_THE_RESULT else None
    quote = step.quotes.get(fact or "") or (step.line if step.line and not fact else step.quote)
    return Citation.of(step, quote, result)


def cite_all(*steps: Step | None, fact: str | None = None) -> list[Citation]:
    return [cite(step, fact) for step in steps if step]


def cite_failure(step: Step) -> Citation:
    """What went wrong in a step. A failing test's name says more than its message."""
    return cite(step, "check" if step.facts.check and not step.facts.check.ok else "failure")


def cite_answer(turn: Turn) -> list[Citation]:
    """The turn's answer, if it has one: what it admits, or else how it begins."""
    return cite_all(turn.answer, fact="admission" if turn.said(Tag.ADMITS) else "says")


def distinct(citations: Iterable[Citation]) -> tuple[Citation, ...]:
    """The first citation of each step."""
    by_step: dict[int, Citation] = {}
    for citation in citations:
        by_step.setdefault(citation.step, citation)
    return tuple(by_step.values())[:MOST_CITED]
