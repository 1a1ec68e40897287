"""The screens of `explain`: a run's verdict, incidents and likeliest cause, or one of its turns."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from ... import words
from ...model import (
    Citation,
    Confidence,
    Diagnosis,
    Finding,
    Incident,
    Keep,
    Kind,
    Risk,
    Run,
    Turn,
    Verdict,
    request_of,
)
from .. import details, usage
from ..filters import highlights
from ..report import RULES_MISS, Report, Why, is_said, risk_label
from .layout import (
    BLANK,
    INDENT,
    Line,
    Screen,
    aside,
    column,
    field,
    fields,
    heading,
    more_in_json,
    next_commands,
)
from .timeline import Columns, marks_legend, step_rows

if TYPE_CHECKING:
    from ...history.lessons import SeenBefore

HEIGHT = 36  # rows, at 80 columns

_TURN_FINDINGS = 6
_TURN_STEPS = 12
_NAMES = 11
_RISKS = 3

_CONFIDENCES = {Confidence.HIGH: "bold", Confidence.MEDIUM: "", Confidence.LOW: "dim"}


class _Limits(NamedTuple):
    """How much is shown. The report and --json have the rest."""

    hypotheses: int
    incidents: int
    citations: int
    quote_rows: int
    notes: int  # of each sort
    note_rows: int


_LIMITS = (
    _Limits(3, 0, 4, 9, 3, 3),
    _Limits(3, 0, 4, 5, 3, 3),
    _Limits(3, 0, 3, 5, 2, 2),
    _Limits(3, 0, 3, 3, 1, 2),
    _Limits(3, 0, 3, 2, 1, 2),
    _Limits(2, 0, 3, 2, 1, 2),
    _Limits(1, 0, 3, 2, 1, 2),
    _Limits(1, 0, 2, 2, 1, 1),
)
# Notes give way to incidents, and incidents to the room that a quote needs.
_SESSION_LIMITS = (
    _Limits(3, 6, 4, 9, 3, 3),
    _Limits(3, 6, 4, 5, 2, 2),
    _Limits(2, 6, 3, 4, 1, 2),
    *(_Limits(1, told, cited, 4, 0, 2) for told in (6, 5, 4) for cited in (3, 2)),
    *(
        _Limits(1, told, *each, 0, 2)
        for told in (3, 2, 1)
        for each in ((3, 4), (3, 3), (2, 3), (2, 2))
    ),
    _Limits(1, 1, 2, 2, 0, 1),
    _Limits(1, 0, 2, 2, 0, 1),
)
_VERDICTS = {
    Verdict.FAILED: "bold red",
    Verdict.STALLED: "bold red",
    Verdict.UNFINISHED: "bold yellow",
    Verdict.EXPENSIVE: "bold yellow",
    Verdict.NO_FINDINGS: "bold",  # not green: nothing was shown to be correct
}
_TURNS_NAMED = 12
_ONE_TURN = _Limits(0, 0, 12, 12, 0, 0)


def explain_screen(
    report: Report,
    program: str,
    wrong: bool = False,
    turn: int | None = None,
    seen: Sequence["SeenBefore"] = (),
) -> Screen:
    """The fullest screen that fits. With `wrong`, places to look take the room of incidents."""
    if turn is not None:
        return _turn_screen(report.of_turn(turn), report.turn(turn), program)
    for limits in _SESSION_LIMITS if report.told and not wrong else _LIMITS:
        screen = _limited(report, program, limits, seen)
        if screen.plain(80).count("\n") < HEIGHT:
            break
    return screen


def _limited(report: Report, program: str, limits: _Limits, seen: Sequence["SeenBefore"]) -> Screen:
    fitting = report.diagnosis.hypotheses[: limits.hypotheses]
    visible = replace(report, diagnosis=replace(report.diagnosis, hypotheses=fitting))
    retried = {each.turn for retries in visible.retries.values() for each in retries}
    stories = [each for each in visible.told if each.turn not in retried]
    told = _foremost(stories, limits.incidents)
    incidents = [line for each in told for line in _incident(visible, each, limits)]
    told += [retry for each in told for retry in visible.retries.get(each.turn, ())]
    hypotheses = list(_hypotheses(visible, limits))
    count = max(1, min(_RISKS, limits.incidents or limits.hypotheses))
    risks = [
        line for each in report.diagnosis.risks[:count] for line in _risk(report, each, limits)
    ]
    leads = visible.hypotheses_lead(told)
    lines = [
        *_headline(report),
        aside(report.overview),
        *_session(report.run),
        *(hypotheses + risks + incidents if leads else risks + incidents + hypotheses),
        BLANK,
        *_more_risks(report.diagnosis.risks[count:]),
        *_notes(report, [each for each in visible.told if each not in told], told, limits),
        *_dismissed(report.run, report.run.dismissed, program),
        *_dismissed_risks(report.run, program),
        *_seen_before(seen, program),
        *_next(report, program),
    ]
    return Screen(lines, max_width=110)


def _foremost(told: Sequence[Incident], limit: int) -> list[Incident]:
    """The surest, then the costliest, then the latest; in the order of their turns."""

    def weight(incident: Incident) -> tuple[int, float, int]:
        doubt = list(Confidence).index(incident.confidence)
        return doubt, -(incident.cost_usd or 0), -incident.turn

    return sorted(sorted(told, key=weight)[:limit], key=lambda incident: incident.turn)


def _headline(report: Report) -> Iterator[Line]:
    diagnosis, headline = report.diagnosis, report.headline.upper()
    summary = words.one_line(diagnosis.summary)
    found = diagnosis.incidents or diagnosis.risks
    only_incidents = found and diagnosis.verdict is Verdict.NO_FINDINGS
    style = "bold yellow" if only_incidents else _VERDICTS[diagnosis.verdict]
    if not (only_incidents or report.counts_turns or diagnosis.risks or report.run.header.scope):
        yield Line(summary, lead=((f"{headline}  ", style),), height=4)
        return
    yield Line(headline, style, height=2)
    if report.ending:
        yield Line(summary, height=4)


def _session(run: Run) -> Iterator[Line]:
    if name := words.session_name(run.session.project, run.session.title):
        ended = max((step.time for step in run.steps if step.time is not None), default=None)
        yield Line(name, "dim", tail=() if ended is None else ((words.local(ended), "dim"),))


def _hypotheses(report: Report, limits: _Limits) -> Iterator[Line]:
    """The best in full, and the others in brief."""
    rows = limits.quote_rows
    for rank, each in enumerate(report.diagnosis.hypotheses, 1):
        if rank == 1:
            yield from _hypothesis(report, rank, each, report.diagnosis.summary, limits)
            continue
        yield from (BLANK, _title(rank, each))
        yield next(evidence_rows(report, each.evidence[:1], rows - 1))
        yield Line(words.one_line(each.statement), lead=INDENT, height=rows)
        yield from _against(report.run, each.against, rows - 1)


def _notes(
    report: Report, untold: Sequence[Incident], told: Sequence[Incident], limits: _Limits
) -> Iterator[Line]:
    run, diagnosis = report.run, report.diagnosis
    shown = diagnosis.hypotheses[: limits.hypotheses]
    explained = {cited.step for each in (*shown, *told) for cited in each.evidence}
    explained |= {risk.step for risk in diagnosis.risks}
    others = [found for found in diagnosis.findings if not _is_explained(found, explained)]
    recovered = "Recovered, not the cause" if shown else "Recovered"
    sections: dict[str, Sequence[str]] = {
        "Also possible": [each.title for each in diagnosis.hypotheses[limits.hypotheses :]],
        "Experiment": [experiment.statement for experiment in reversed(run.experiments)],
        "Also seen": [_finding_text(found) for found in others if not found.recovered],
        recovered: [_finding_text(found) for found in others if found.recovered],
        "Not in the record": _gaps(diagnosis),
    }
    shown_notes = {name: notes[: limits.notes] for name, notes in sections.items()}
    if untold:
        name = "Also went wrong" if told else "Went wrong"
        shown_notes = {
            name: [words.numbered("turn", (each.turn for each in untold), _TURNS_NAMED)],
            **shown_notes,
        }
    width = max((len(name) for name, notes in shown_notes.items() if notes), default=0) + 3
    for name, notes in shown_notes.items():
        yield from fields(name, map(words.one_line, notes), width, limits.note_rows)
    if not limits.notes:
        counts = {
            ("other hypothesis", "other hypotheses"): len(diagnosis.hypotheses) - len(shown),
            ("finding", None): len(others),
            ("gap", None): len(diagnosis.gaps),
            ("experiment", None): len(run.experiments),
        }
        if rest := [words.plural(count, *nouns) for nouns, count in counts.items() if count]:
            yield aside(f"In the report or --json: {', '.join(rest)}.")
    elif more := sum(len(notes[limits.notes :]) for notes in sections.values()):
        yield field("", f"{more:,} more of these in the report or --json", width, "dim")


def _dismissed(run: Run, turns: set[int], program: str) -> Iterator[Line]:
    if turns:
        which = "N" if len(turns) > 1 else min(turns)
        undo = f"{program} dismiss {run.id} --turn {which} --undo"
        yield aside(f"Dismissed {words.numbered('turn', sorted(turns), 3)}. To undo: {undo}")


def _dismissed_risks(run: Run, program: str) -> Iterator[Line]:
    for step in [step for step in run.steps if step.dismissed_risks][-1:]:
        which = f"--risk {step.dismissed_risks[0]} --step {step.number}"
        yield aside(f"Dismissed a risk. To undo: {program} dismiss {run.id} {which} --undo")


def _more_risks(risks: Sequence[Risk]) -> Iterator[Line]:
    if risks:
        told = "; ".join(f"{risk.title} (step {risk.step})" for risk in risks)
        yield field("Also stands", told, 14, height=2)


def _seen_before(seen: Sequence["SeenBefore"], program: str) -> Iterator[Line]:
    told = [f"{e.title} (step {e.step}): {e.sessions:,} sessions of this project" for e in seen[:2]]
    yield from fields("Seen before", map(words.one_line, told), 14, height=2)
    if seen:
        yield field("", f"{program} triage, {program} lessons", 14, "dim")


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


def _next(report: Report, program: str) -> Iterator[Line]:
    run, diagnosis = report.run, report.diagnosis
    commands = [f"timeline {run.id}", f"explain {run.id} --wrong"]
    for best in diagnosis.hypotheses[:1] or diagnosis.risks[:1]:
        step = best.step
        commands = [f"timeline {run.id} --step {step}", f"export {run.id} --out report.md"]
    if diagnosis.verdict is Verdict.EXPENSIVE:
        commands[0] = f"cost {run.id}"
    if report.told:
        (worst,) = _foremost(report.told, 1)
        first = commands[0] if diagnosis.hypotheses else f"timeline {run.id} --only incident"
        commands = [f"explain {run.id} --turn {worst.turn}", first]
    for risk in diagnosis.risks[:1]:
        commands.append(f"dismiss {run.id} --risk {risk.kind} --step {risk.step}")
    if not run.reviews and report.coverage and run.header.keep in (Keep.EXCERPTS, Keep.FULL):
        yield aside(f"{report.coverage}  {program} review {run.id}")
    elif report.coverage:
        yield aside(report.coverage)
    yield from next_commands(*(f"{program} {command}" for command in commands))
    reacted = any(each.reaction for each in report.told)
    if run.header.keep is Keep.METADATA:
        yield aside(words.HOW_TO_KEEP_TEXT[run.header.keep])
    elif run.header.keep is Keep.EVIDENCE and reacted and not run.header.exported_from:
        yield aside("To see your own words here, import with --keep excerpts.")


def _turn_screen(report: Report, turn: Turn, program: str) -> Screen:
    run, diagnosis = report.run, report.diagnosis
    state = " WENT WRONG" if diagnosis.incidents else ""
    lines = [
        Line(f"TURN {turn.number} OF {len(run.turns)}{state}", "bold yellow" if state else "bold"),
        aside(words.joined(f"run {run.id}", usage.spent(report.turn_spend[turn.number]))),
        *_asked(turn, run),
    ]
    for rank, hypothesis in enumerate(diagnosis.hypotheses, 1):
        lines += _hypothesis(report, rank, hypothesis, "", _ONE_TURN)
    for risk in diagnosis.risks:
        lines += _risk(report, risk, _ONE_TURN)
    for incident in report.told:
        lines += _incident(report, incident, _ONE_TURN)
    if turn.number in run.dismissed:
        lines += [BLANK, *_dismissed(run, {turn.number}, program)]
    elif not (diagnosis.incidents or diagnosis.hypotheses or diagnosis.risks):
        lines += [BLANK, Line(f"No rule fires here. {report.coverage or RULES_MISS}", height=None)]
    lines += _findings(diagnosis)
    shown = highlights(turn.steps, diagnosis, _TURN_STEPS)
    entries = [entry for entry in report.entries if entry.step.number in shown]
    columns, count = Columns(entries), words.plural(len(turn.steps), "step")
    title = f"The most telling {len(shown)} of {count}" if len(shown) < len(turn.steps) else count
    lines += [
        BLANK,
        heading(title),
        *(line for entry in entries for line in step_rows(entry, columns)),
    ]
    lines += [aside(legend)] if (legend := marks_legend(entries)) else []
    steps = f"--from {min(s.number for s in turn.steps)} --to {max(s.number for s in turn.steps)}"
    lines += [BLANK, *next_commands(f"{program} replay {run.id} {steps}")]
    return Screen(lines, max_width=110)


def _asked(turn: Turn, run: Run) -> Iterator[Line]:
    prompts = {each.number: each for each in (request_of(turn, run.turns), *turn.prompts) if each}
    said = [each.quote for _, each in sorted(prompts.items()) if each.quote and not each.mid_turn]
    if said:
        yield BLANK
    yield from fields("Asked", (f'"{words.one_line(quote, 600)}"' for quote in said[-3:]), 7)


def _findings(diagnosis: Diagnosis) -> Iterator[Line]:
    findings = sorted(diagnosis.findings, key=lambda finding: finding.recovered)
    if findings:
        yield BLANK
    for finding in findings[:_TURN_FINDINGS]:
        name = "Recovered" if finding.recovered else "Also seen"
        yield field(name, words.one_line(_finding_text(finding)), _NAMES)
    yield from more_in_json(len(findings[_TURN_FINDINGS:]))


def _hypothesis(
    report: Report, rank: int, hypothesis: Incident, summary: str, limits: _Limits
) -> Iterator[Line]:
    shown, rest = report.to_quote(hypothesis.evidence, limits.citations)
    shown.sort(key=hypothesis.evidence.index)  # the decisive step first
    yield from (BLANK, _title(rank, hypothesis), *evidence_rows(report, shown, limits.quote_rows))
    if rest:
        yield Line(f"and {words.steps(cited.step for cited in rest)}", "dim", INDENT)
    if hypothesis.statement != summary:
        yield Line(words.one_line(hypothesis.statement), lead=INDENT, height=4)
    yield from _against(report.run, hypothesis.against, limits.quote_rows - 1)
    yield field("   Check", words.one_line(hypothesis.check), 10, height=3)
    if hypothesis.fix:
        yield field("   Fix", words.one_line(hypothesis.fix), 10, height=3)


def _risk(report: Report, risk: Risk, limits: _Limits) -> Iterator[Line]:
    lead, note = (("Risk  ", "bold yellow"),), ((risk_label(risk), "dim"),)
    shown, _ = report.to_quote(risk.evidence, limits.citations if limits is _ONE_TURN else 2)
    yield from (BLANK, Line(words.one_line(risk.title), "bold", lead, note, 2))
    rows = limits.quote_rows if limits is _ONE_TURN else 2
    yield from evidence_rows(report, shown, rows)
    yield Line(words.one_line(risk.statement), lead=INDENT, height=3)


def _incident(report: Report, incident: Incident, limits: _Limits) -> Iterator[Line]:
    doubt = None if incident.confidence is Confidence.HIGH else incident.confidence.value
    note = words.joined(incident.origin or doubt, report.mending(incident))
    lead = ((f"turn {incident.turn}  ", "bold yellow"),)
    yield BLANK
    yield Line(words.one_line(incident.title), "bold", lead, ((note, "dim"),) if note else (), 2)
    shown, _ = report.to_quote(report.evidence(incident), limits.citations)
    yield from evidence_rows(report, shown, limits.quote_rows, incident)
    for said in filter(None, (report.statement(incident), report.story(incident))):
        yield Line(words.one_line(said), lead=INDENT, height=4)
    # Of several tries, the cause is what the last repair changed.
    tries = [incident, *report.retries.get(incident.turn, ())]
    if why := next(filter(None, map(report.why, reversed(tries))), None):
        yield from _why(report, why, incident, limits)


def _why(report: Report, why: Why, incident: Incident, limits: _Limits) -> Iterator[Line]:
    """Its statement names the edits, so of its citations only words and results are shown."""
    label = (("   Why  ", "bold"),)
    steps = [(each, report.run.step(each.step)) for each in why.citations]
    quoted = [each for each, step in steps if each.quote and (step.failed or is_said(step, each))]
    rows = why.citations if limits is _ONE_TURN else quoted[-2:]
    yield Line(words.one_line(why.statement), lead=label, height=4)
    yield from evidence_rows(report, rows, max(3, limits.quote_rows), incident)


def _finding_text(finding: Finding) -> str:
    step = finding.evidence[0].step
    named = re.search(rf"\bsteps? {step}\b", finding.statement)
    return finding.statement if named else f"step {step}: {finding.statement}"


def _title(rank: int, hypothesis: Incident) -> Line:
    confidence = (hypothesis.confidence.value, _CONFIDENCES[hypothesis.confidence])
    if hypothesis.tested:
        confidence = (f"{hypothesis.tested} by experiment", "bold")
    return Line(
        words.one_line(hypothesis.title), "bold", lead=((f"{rank}. ", "bold"),), tail=(confidence,)
    )


def evidence_rows(
    report: Report, citations: Sequence[Citation], rows: int, incident: Incident | None = None
) -> Iterator[Line]:
    labels = [report.label(citation, incident) for citation in citations]
    digits = max((len(str(citation.step)) for citation in citations), default=0)
    width = min(16, max(map(len, labels), default=0))
    for label, citation in zip(labels, citations, strict=True):
        step = report.run.step(citation.step)
        number = (f"   step {step.number:<{digits}}  ", "cyan")
        lead = (number, (column(label, width) + "  ", ""))
        quote = words.one_line(citation.quote or "", 600)
        if is_said(step, citation):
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
