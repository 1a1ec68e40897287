"""An audit as Markdown, for a pull request."""

from collections.abc import Iterator

from ...history.audit import Audit
from ...model import Kind
from ..report import Report, risk_label
from ..terminal.audit import UNSEEN, headline, places, state, summary
from .markdown import bullets, document, evidence_blocks, pairs, prose
from .player import printable

HEADING = "## Audit of the agent's work"
MOST_RISKS = 20


def render(audit: Audit) -> str:
    return document(_parts(audit))


def _parts(audit: Audit) -> Iterator[str]:
    yield from (HEADING, prose(headline(audit)), state(audit))
    for rank, standing in enumerate(audit.risks[:MOST_RISKS], 1):
        session, risk, _ = standing
        yield f"### {rank}. {prose(risk.title)} ({risk_label(risk)})"
        yield from (prose(printable(places(standing))), prose(risk.statement))
        cited = [
            each for each in risk.evidence if session.run.step(each.step).kind is not Kind.PROMPT
        ]
        report = Report(session.run, session.diagnosis)
        yield from evidence_blocks(report, f"Run {session.run.id}, step", cited[:2])
    if more := audit.risks[MOST_RISKS:]:
        yield f"And {len(more):,} more."
    yield pairs({name: printable(text) for name, text in summary(audit).items()})
    notes = [UNSEEN, "Redaction can miss a secret, so read this before you pass it on."]
    yield bullets([*(printable(gap.statement) for gap in audit.gaps), *notes])
