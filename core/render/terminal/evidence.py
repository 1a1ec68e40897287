"""A hypothesis, an incident or a finding as lines, with its evidence."""

import re
from collections.abc import Callable, Iterator, Sequence

from ... import words
from ...model import Citation, Confidence, Finding, Hypothesis, Kind, Run, Step
from .. import details, report
from ..incidents import Account
from .layout import Line, column, field

_CONFIDENCES = {Confidence.HIGH: "bold", Confidence.MEDIUM: "", Confidence.LOW: "dim"}
_INDENT = (("   ", ""),)


def hypothesis_in_full(
    run: Run, rank: int, hypothesis: Hypothesis, summary: str, citations: int, rows: int
) -> Iterator[Line]:
    """With that many `citations`, each quote on at most that many `rows`."""
    yield _title(rank, hypothesis)
    shown, rest = report.distinct_citations(run, hypothesis.evidence, citations)
    yield from _evidence(run, shown, rows)
    if rest:
        yield Line(f"and {words.steps(cited.step for cited in rest)}", "dim", _INDENT)
    if hypothesis.statement != summary:
        yield Line(words.one_line(hypothesis.statement), lead=_INDENT, height=4)
    yield from _against(run, hypothesis.against, rows - 1)
    yield field("   Check", words.one_line(hypothesis.check), 10, height=3)
    if hypothesis.fix:
        yield field("   Fix", words.one_line(hypothesis.fix), 10, height=3)


def hypothesis_in_brief(run: Run, rank: int, hypothesis: Hypothesis, rows: int) -> Iterator[Line]:
    yield _title(rank, hypothesis)
    yield next(_evidence(run, hypothesis.evidence[:1], rows - 1))
    yield Line(words.one_line(hypothesis.statement), lead=_INDENT, height=rows)
    yield from _against(run, hypothesis.against, rows - 1)


def incident_lines(run: Run, account: Account, citations: int, rows: int) -> Iterator[Line]:
    incident = account.incident
    doubt = None if incident.confidence is Confidence.HIGH else incident.confidence.value
    note = words.joined(report.origin(incident) or doubt, account.mending)
    lead = ((f"turn {incident.turn}  ", "bold yellow"),)
    yield Line(words.one_line(incident.title), "bold", lead, ((note, "dim"),) if note else (), 2)
    shown, _ = report.distinct_citations(run, account.citations, citations)
    yield from _evidence(run, sorted(shown, key=lambda cited: cited.step), rows, account.label)
    yield Line(words.one_line(account.statement), lead=_INDENT, height=4)


def finding_text(finding: Finding) -> str:
    step = finding.evidence[0].step
    named = re.search(rf"\bsteps? {step}\b", finding.statement)
    return finding.statement if named else f"step {step}: {finding.statement}"


def _title(rank: int, hypothesis: Hypothesis) -> Line:
    confidence = (hypothesis.confidence.value, _CONFIDENCES[hypothesis.confidence])
    if hypothesis.tested:
        confidence = (f"{hypothesis.tested} by experiment", "bold")
    return Line(words.title(hypothesis), "bold", lead=((f"{rank}. ", "bold"),), tail=(confidence,))


def _evidence(
    run: Run, citations: Sequence[Citation], rows: int, label: Callable[[Step], str] = words.label
) -> Iterator[Line]:
    steps = [run.step(citation.step) for citation in citations]
    digits = max((len(str(step.number)) for step in steps), default=0)
    width = min(16, max((len(label(step)) for step in steps), default=0))
    for step, citation in zip(steps, citations, strict=True):
        number = (f"   step {step.number:<{digits}}  ", "cyan")
        lead = (number, (column(label(step), width) + "  ", ""))
        quote = words.one_line(citation.quote or "", 600)
        if report.is_said(step, citation):
            text = f'"{quote}"' if quote else words.summary(step)
            yield Line(text, lead=lead, height=rows, keep_end=step.kind is Kind.PROMPT)
            continue
        line = words.summary(step)
        found = quote if quote not in line else words.outcome(step)
        text = details.short_paths(line) or found
        yield Line(text, lead=lead, height=max(1, rows - 1))
        if line and found:
            indent = ((" " * (len(number[0]) + width + 2), ""),)
            yield Line(found, "yellow", indent, height=rows, break_words=True)


def _against(run: Run, citations: Sequence[Citation], rows: int) -> Iterator[Line]:
    if not citations:
        return
    first = citations[0]
    text = words.one_line(first.quote or words.summary(run.step(first.step)))
    others = [cited.step for cited in citations if cited.step != first.step]
    also = f" (also {words.steps(others)})" if others else ""
    yield field("   Against", f"step {first.step}{also}: {text}", 12, height=rows)
