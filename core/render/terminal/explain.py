"""The screens of `explain`: a run's verdict, incidents and likeliest cause, or one of its turns."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from ... import words
from ...diagnose import diagnose
from ...model import Diagnosis, Finding, Keep, Run, Verdict
from ...relative_paths import with_relative_paths
from .. import incidents, report
from ..incidents import Account
from .history import named
from .layout import BLANK, Line, Screen, aside, field

if TYPE_CHECKING:
    from ...history.recurring import SeenBefore
import re
from collections.abc import Callable

from ...model import Citation, Confidence, Hypothesis, Kind, Step, Turn
from .. import details, usage
from ..filters import highlights
from ..timeline import timeline
from ..turns import narrowed
from .layout import column, heading, more_in_json
from .timeline import Columns, marks_legend, step_rows

HEIGHT = 36  # rows, at 80 columns

_TURN_CITATIONS = 12
_TURN_QUOTE_ROWS = 12
_TURN_FINDINGS = 6
_TURN_STEPS = 12
_NAMES = 11

_CONFIDENCES = {Confidence.HIGH: "bold", Confidence.MEDIUM: "", Confidence.LOW: "dim"}
_INDENT = (("   ", ""),)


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
    *(_Limits(1, told, *each, 0, 2) for told in (3, 2, 1) for each in ((3, 4), (3, 3), (2, 3))),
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


def explain_screen(
    run: Run,
    program: str,
    wrong: bool = False,
    turn: int | None = None,
    seen: Sequence["SeenBefore"] = (),
) -> Screen:
    """What `explain` shows of a stored run, or of one of its turns."""
    run = with_relative_paths(run)
    diagnosis = diagnose(run, wrong)
    if turn is None:
        return render_explain(run, diagnosis, program, wrong, seen)
    return render_turn(run, diagnosis, turn, program)


def render_explain(
    run: Run,
    diagnosis: Diagnosis,
    program: str,
    wrong: bool = False,
    seen: Sequence["SeenBefore"] = (),
) -> Screen:
    """The fullest screen that fits. With `wrong`, places to look take the room of incidents."""
    has_incidents = bool(_accounts(run, diagnosis)) and not wrong
    for limits in _SESSION_LIMITS if has_incidents else _LIMITS:
        screen = _limited(run, diagnosis, program, limits, seen)
        if screen.plain(80).count("\n") < HEIGHT:
            break
    return screen


def _limited(
    run: Run, diagnosis: Diagnosis, program: str, limits: _Limits, seen: Sequence["SeenBefore"]
) -> Screen:
    visible = replace(diagnosis, hypotheses=diagnosis.hypotheses[: limits.hypotheses])
    accounts = _accounts(run, visible)
    told = incidents.foremost(accounts, limits.incidents)
    sections = [_incidents(run, told, limits), _hypotheses(run, visible, limits)]
    if incidents.follow_hypotheses(diagnosis, told):
        sections.reverse()
    lines = [
        *_headline(run, diagnosis),
        aside(words.overview(run.id, diagnosis.format, diagnosis.totals)),
        *_session(run),
        *(line for section in sections for line in section),
        BLANK,
        *_notes(run, diagnosis, accounts, told, limits),
        *_seen_before(seen, program),
        *_next(run, diagnosis, accounts, program),
    ]
    return Screen(lines, max_width=110)


def _accounts(run: Run, diagnosis: Diagnosis) -> list[Account]:
    """In a run of one turn, the hypotheses tell all that the rules found."""
    found = incidents.accounts(run, diagnosis)
    return [each for each in found if len(run.turns) > 1 or each.incident.by != "rules"]


def _headline(run: Run, diagnosis: Diagnosis) -> Iterator[Line]:
    headline, style = report.headline(run, diagnosis).upper(), _VERDICTS[diagnosis.verdict]
    summary = words.one_line(diagnosis.summary)
    if not report.leads_with_incidents(run, diagnosis):
        yield Line(summary, lead=((f"{headline}  ", style),), height=4)
    elif diagnosis.verdict is Verdict.NO_FINDINGS:
        yield Line(headline, "bold yellow", height=2)
    else:
        yield from (Line(headline, style, height=2), Line(summary, height=4))


def _session(run: Run) -> Iterator[Line]:
    if name := named(run.session.project, run.session.title):
        ended = max((step.time for step in run.steps if step.time is not None), default=None)
        yield Line(name, "dim", tail=() if ended is None else ((words.utc(ended), "dim"),))


def _incidents(run: Run, told: Sequence[Account], limits: _Limits) -> Iterator[Line]:
    for account in told:
        yield from (BLANK, *incident_lines(run, account, limits.citations, limits.quote_rows))


def _hypotheses(run: Run, diagnosis: Diagnosis, limits: _Limits) -> Iterator[Line]:
    rows = limits.quote_rows
    for rank, each in enumerate(diagnosis.hypotheses, 1):
        yield BLANK
        if rank == 1:
            yield from hypothesis_in_full(
                run, rank, each, diagnosis.summary, limits.citations, rows
            )
        else:
            yield from hypothesis_in_brief(run, rank, each, rows)


def _notes(
    run: Run,
    diagnosis: Diagnosis,
    accounts: Sequence[Account],
    told: Sequence[Account],
    limits: _Limits,
) -> Iterator[Line]:
    shown = diagnosis.hypotheses[: limits.hypotheses]
    explained = {cited.step for hypothesis in shown for cited in hypothesis.evidence}
    explained |= {cited.step for account in told for cited in account.incident.evidence}
    others = [found for found in diagnosis.findings if not _is_explained(found, explained)]
    turns = {account.incident.turn for account in told}
    untold = [each.incident.turn for each in accounts if each.incident.turn not in turns]
    recovered = "Recovered, not the cause" if shown else "Recovered"
    sections: dict[str, Sequence[str]] = {
        "Also possible": [
            words.title(hypothesis) for hypothesis in diagnosis.hypotheses[limits.hypotheses :]
        ],
        "Experiment": [experiment.statement for experiment in reversed(run.experiments)],
        "Also seen": [finding_text(found) for found in others if not found.recovered],
        recovered: [finding_text(found) for found in others if found.recovered],
        "Not in the record": _gaps(diagnosis),
    }
    shown_notes = {name: notes[: limits.notes] for name, notes in sections.items()}
    if untold:
        name = "Also went wrong" if told else "Went wrong"
        shown_notes = {name: [words.numbered("turn", untold, _TURNS_NAMED)], **shown_notes}
    width = max((len(name) for name, notes in shown_notes.items() if notes), default=0) + 3
    for name, notes in shown_notes.items():
        for index, note in enumerate(notes):
            yield field("" if index else name, words.one_line(note), width, height=limits.note_rows)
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


def _seen_before(seen: Sequence["SeenBefore"], program: str) -> Iterator[Line]:
    for index, each in enumerate(seen[:2]):
        told = f"{each.title} (step {each.step}): {each.sessions:,} sessions of this project"
        yield field("" if index else "Seen before", words.one_line(told), 14, height=2)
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


def _next(
    run: Run, diagnosis: Diagnosis, accounts: Sequence[Account], program: str
) -> Iterator[Line]:
    commands = [f"timeline {run.id}", f"explain {run.id} --wrong"]
    if diagnosis.hypotheses:
        step = diagnosis.hypotheses[0].evidence[0].step
        commands = [f"timeline {run.id} --step {step}", f"export {run.id} --out report.md"]
    if diagnosis.verdict is Verdict.EXPENSIVE:
        commands[0] = f"cost {run.id}"
    if accounts:
        (worst,) = incidents.foremost(accounts, 1)
        first = commands[0] if diagnosis.hypotheses else f"timeline {run.id} --only incident"
        commands = [f"explain {run.id} --turn {worst.incident.turn}", first]
    if run.reviews:
        yield aside(report.coverage(run))
    elif len(run.turns) > 1:
        can_review = run.header.keep in (Keep.EXCERPTS, Keep.FULL)
        yield aside(report.RULES_MISS + f"  {program} review {run.id}" * can_review)
    for index, command in enumerate(commands):
        yield field("" if index else "Next", f"{program} {command}", 7)
    if run.header.keep is Keep.METADATA:
        yield aside(words.HOW_TO_KEEP_TEXT[run.header.keep])
    elif run.header.keep is Keep.EVIDENCE and any(each.incident.reaction for each in accounts):
        yield aside("To see your own words here, import with --keep excerpts.")


def render_turn(run: Run, whole: Diagnosis, number: int, program: str) -> Screen:
    diagnosis, turn = narrowed(run, whole, number), run.turns[number - 1]
    found = timeline(run, diagnosis)
    state = " WENT WRONG" if diagnosis.incidents else ""
    lines = [
        Line(f"TURN {number} OF {len(run.turns)}{state}", "bold yellow" if state else "bold"),
        aside(words.joined(f"run {run.id}", usage.spent(found.turn_spend[number]))),
        *_asked(turn),
    ]
    for rank, hypothesis in enumerate(diagnosis.hypotheses, 1):
        lines += [
            BLANK,
            *hypothesis_in_full(run, rank, hypothesis, "", _TURN_CITATIONS, _TURN_QUOTE_ROWS),
        ]
    for account in incidents.accounts(run, diagnosis):
        lines += [BLANK, *incident_lines(run, account, _TURN_CITATIONS, _TURN_QUOTE_ROWS)]
    if not (diagnosis.incidents or diagnosis.hypotheses):
        lines += [BLANK, Line(f"No rule fires here. {report.coverage(run)}", height=None)]
    lines += _findings(diagnosis)
    shown = highlights(replace(run, steps=tuple(turn.steps)), diagnosis, _TURN_STEPS)
    entries = [entry for entry in found.entries if entry.step.number in shown]
    columns, count = Columns(entries), words.plural(len(turn.steps), "step")
    title = f"The most telling {len(shown)} of {count}" if len(shown) < len(turn.steps) else count
    lines += [
        BLANK,
        heading(title),
        *(line for entry in entries for line in step_rows(entry, columns)),
    ]
    lines += [aside(legend)] if (legend := marks_legend(entries)) else []
    steps = f"--from {min(s.number for s in turn.steps)} --to {max(s.number for s in turn.steps)}"
    lines += [BLANK, field("Next", f"{program} replay {run.id} {steps}", 7)]
    return Screen(lines, max_width=110)


def _asked(turn: Turn) -> Iterator[Line]:
    said = [prompt.quote for prompt in turn.prompts if prompt.quote and not prompt.mid_turn]
    if said:
        yield BLANK
    for index, quote in enumerate(said[-3:]):
        yield field("" if index else "Asked", f'"{words.one_line(quote, 600)}"', 7)


def _findings(diagnosis: Diagnosis) -> Iterator[Line]:
    findings = sorted(diagnosis.findings, key=lambda finding: finding.recovered)
    if findings:
        yield BLANK
    for finding in findings[:_TURN_FINDINGS]:
        name = "Recovered" if finding.recovered else "Also seen"
        yield field(name, words.one_line(finding_text(finding)), _NAMES)
    yield from more_in_json(len(findings[_TURN_FINDINGS:]))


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
