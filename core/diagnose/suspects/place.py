"""A place to look: a hypothesis that claims no more than that."""

from ...model import Citation, Confidence, Hypothesis
from ..leads import Lead

PLACES = 3  # the most that are shown


def place(
    kind: str, title: str, statement: str, evidence: list[Citation], check: str, fix: str
) -> Hypothesis:
    return Lead(
        kind=f"suspect_{kind}",
        title=title,
        statement=statement,
        evidence=evidence,
        confidence=Confidence.LOW,
        check=check,
        fix=fix,
    ).as_hypothesis()
