"""The first screen: the verdict, the likeliest cause with its evidence, and what to do next."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ... import words
from ...model import Citation, Confidence, Diagnosis, Finding, Hypothesis, Keep, Kind, Run, Verdict
from .. import details, report
from .layout import BLANK, Line, Screen, aside, column, field

HEIGHT = 36  # rows, at 80 columns


class _Limits(NamedTuple):
    """How much is shown. The report and --json have the rest."""

    hypotheses: int
    citations: int
    notes: int  # of each sort
    note_rows: int


_LIMITS = (
    _Limits(3, 4, 3, 3),
    _Limits(3, 3, 2, 2),
    _Limits(2, 3, 1, 2),
    _Limits(1, 3, 1, 2),
    _Limits(1, 2, 1, 1),
)
_VERDICTS = {
    Verdict.FAILED: "bold red",
    Verdict.STALLED: "bold red",
    Verdict.UNFINISHED: "bold yellow",
    Verdict.EXPENSIVE: "bold yellow",
    Verdict.NO_FINDINGS: "bold",  # not green: nothing was shown to be correct
}
_CONFIDENCES = {Confidence.HIGH: "bold", Confidence.MEDIUM: "", Confidence.LOW: "dim"}
_INDENT = (("   ", ""),)


def render_explain(run: Run, diagnosis: Diagnosis, program: str) -> Screen:
    """The fullest screen that fits."""
    for limits in _LIMITS:
        screen = _limited(run, diagnosis, program, limits)
        if screen.plain(80).count("\n") < HEIGHT:
            break
    return screen


def _limited(run: Run, diagnosis: Diagnosis, program: str, limits: _Limits) -> Screen:
    verdict = (f"{words.verdict(diagnosis.verdict).upper()}  ", _VERDICTS[diagnosis.verdict])
    lines = [
        Line(words.one_line(diagnosis.summary), lead=(verdict,), height=4),
        aside(words.overview(run.id, diagnosis.format, diagnosis.totals)),
    ]
    for rank, hypothesis in enumerate(diagnosis.hypotheses[: limits.hypotheses], 1):
        lines += [BLANK, _title(rank, hypothesis)]
        if rank == 1:
            lines += _in_full(run, hypothesis, diagnosis.summary, limits)
        else:
            lines += _in_brief(run, hypothesis)
    lines += [BLANK, *_notes(run, diagnosis, limits), *_next(run, diagnosis, program)]
    return Screen(lines, max_width=110)


def _title(rank: int, hypothesis: Hypothesis) -> Line:
    confidence = (hypothesis.confidence.value, _CONFIDENCES[hypothesis.confidence])
    if hypothesis.tested:
        confidence = (f"{hypothesis.tested} by experiment", "bold")
    return Line(words.title(hypothesis), "bold", lead=((f"{rank}. ", "bold"),), tail=(confidence,))


def _in_full(run: Run, hypothesis: Hypothesis, summary: str, limits: _Limits) -> Iterator[Line]:
    shown, rest = report.distinct_citations(run, hypothesis.evidence, limits.citations)
    yield from _evidence(run, shown, height=2)
    if rest:
        yield Line(f"and {words.steps(cited.step for cited in rest)}", "dim", _INDENT)
    if hypothesis.statement != summary:
        yield Line(words.one_line(hypothesis.statement), lead=_INDENT, height=4)
    if hypothesis.against:
        yield _against(run, hypothesis.against)
    yield field("   Check", words.one_line(hypothesis.check), 10, height=3)
    yield field("   Fix", words.one_line(hypothesis.fix), 10, height=3)


def _in_brief(run: Run, hypothesis: Hypothesis) -> Iterator[Line]:
    yield next(_evidence(run, hypothesis.evidence[:1], height=1))
    yield Line(words.one_line(hypothesis.statement), lead=_INDENT, height=2)
    if hypothesis.against:
        yield _against(run, hypothesis.against)


def _evidence(run: Run, citations: Sequence[Citation], height: int) -> Iterator[Line]:
    steps = [run.steps[citation.step - 1] for citation in citations]
    digits = max(len(str(step.number)) for step in steps)
    width = min(16, max(len(words.label(step)) for step in steps))
    for step, citation in zip(steps, citations, strict=True):
        number = (f"   step {step.number:<{digits}}  ", "cyan")
        lead = (number, (column(words.label(step), width) + "  ", ""))
        quote = words.one_line(citation.quote or "")
        if step.kind is not Kind.CALL:
            yield Line(f'"{quote}"' if quote else words.summary(step), lead=lead, height=height)
            continue
        line = words.summary(step)
        found = quote if quote not in line else words.outcome(step)
        yield Line(details.short_paths(line) or found, lead=lead)
        if line and found:
            indent = ((" " * (len(number[0]) + width + 2), ""),)
            yield Line(found, "yellow", indent, height=height, break_words=True)


def _against(run: Run, citations: Sequence[Citation]) -> Line:
    first = citations[0]
    text = words.one_line(first.quote or words.summary(run.steps[first.step - 1]))
    others = [cited.step for cited in citations if cited.step != first.step]
    also = f" (also {words.steps(others)})" if others else ""
    return field("   Against", f"step {first.step}{also}: {text}", 12, height=1)


def _notes(run: Run, diagnosis: Diagnosis, limits: _Limits) -> Iterator[Line]:
    shown = diagnosis.hypotheses[: limits.hypotheses]
    explained = {cited.step for hypothesis in shown for cited in hypothesis.evidence}
    others = [found for found in diagnosis.findings if not _is_explained(found, explained)]
    recovered = "Recovered, not the cause" if shown else "Recovered"
    sections: dict[str, Sequence[str]] = {
        "Also possible": [
            words.title(hypothesis) for hypothesis in diagnosis.hypotheses[limits.hypotheses :]
        ],
        "Experiment": [experiment.statement for experiment in reversed(run.experiments)],
        "Also seen": [_finding(found) for found in others if not found.recovered],
        recovered: [_finding(found) for found in others if found.recovered],
        "Not in the record": _gaps(diagnosis),
    }
    width = max((len(name) for name, notes in sections.items() if notes), default=0) + 3
    for name, notes in sections.items():
        for index, note in enumerate(notes[: limits.notes]):
            yield field("" if index else name, words.one_line(note), width, height=limits.note_rows)
    if rest := sum(len(notes[limits.notes :]) for notes in sections.values()):
        yield field("", f"{rest:,} more of these in the report or --json", width, "dim")


def _is_explained(finding: Finding, explained: set[int]) -> bool:
    # A recovered finding also cites the recovery, which a hypothesis may cite for another reason.
    evidence = finding.evidence[:1] if finding.recovered else finding.evidence
    return any(cited.step in explained for cited in evidence)


def _gaps(diagnosis: Diagnosis) -> list[str]:
    # An unfinished run has no recorded cause, so also say how to get a fuller record.
    advised = 2 if diagnosis.verdict is Verdict.UNFINISHED else 0
    return [
        f"{gap.statement} {gap.how_to_fill}" if index < advised else gap.statement
        for index, gap in enumerate(diagnosis.gaps)
    ]


def _finding(finding: Finding) -> str:
    step = finding.evidence[0].step
    named = re.search(rf"\bsteps? {step}\b", finding.statement)
    return finding.statement if named else f"step {step}: {finding.statement}"


def _next(run: Run, diagnosis: Diagnosis, program: str) -> Iterator[Line]:
    commands = [f"timeline {run.id}", f"explain {run.id} --wrong"]
    if diagnosis.hypotheses:
        step = diagnosis.hypotheses[0].evidence[0].step
        commands = [f"timeline {run.id} --step {step}", f"export {run.id} --out report.md"]
    if diagnosis.verdict is Verdict.EXPENSIVE:
        commands[0] = f"cost {run.id}"
    for index, command in enumerate(commands):
        yield field("" if index else "Next", f"{program} {command}", 7)
    if run.header.keep is Keep.METADATA:
        yield aside(words.HOW_TO_KEEP_TEXT[run.header.keep])
