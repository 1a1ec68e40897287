"""A report as Markdown, to send to a colleague. Of some turns, it is a bug report.

Every value goes through `prose` or `block`, since statements and gaps embed trace text too.
Backslash escapes read badly unrendered, so a word that a renderer could take for markup or turn
into a link (`setup.py` is a valid domain name) goes into a code span.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ... import words
from ...model import Citation, Finding, Incident, Kind, Step
from ..filters import highlights
from ..report import Report, confidence_label, is_said, risk_label, unquoted
from ..terminal.layout import Screen
from ..terminal.timeline import Columns, marks_legend, step_rows

LONGEST = 65_536  # GitHub's limit for an issue, in characters. Counting bytes is on the safe side.
_QUOTED = 5  # citations quoted for one hypothesis; the others are listed by number
_FINDINGS = 30
_STEPS = 30

# A stretch that is already in backticks counts as one word.
_WORD = re.compile(r"(?:`[^`]+`|\S)+")
_RISKY = re.compile(r"""[^\w.,;:!?'"()%$+=/·…-]|_|\.[^\d.]|\.\d+[^\W\d]|//""")
_COUNT = re.compile(r"[0-9]+\.[0-9][kMB]")
_BLOCK_MARKER = re.compile(r"[-+=:]+|\d+[.)]")
_OPENING, _CLOSING = "(\"'", ".,;:!?)\"'"


class _Limits(NamedTuple):
    told: int  # of each sort: messages, incidents, hypotheses and findings
    characters: int  # of a message
    steps: int


_LIMITS = (_Limits(30, 4000, 120), _Limits(10, 1500, 60), _Limits(3, 600, 30), _Limits(1, 300, 10))


def render(report: Report) -> str:
    if not report.run.header.scope:
        return document(_whole(report))
    # The fullest that fits.
    texts = (document(_bug_report(report, limits)) for limits in _LIMITS)
    too_long = document([*_bug_heading(report), "The rest is too long for an issue."])
    return next((text for text in texts if len(text.encode()) <= LONGEST), too_long)


def _whole(report: Report) -> Iterator[str]:
    run, diagnosis = report.run, report.diagnosis
    yield f"# Run {prose(run.id)}: {report.headline}"
    yield prose(diagnosis.summary)
    yield from (report.caveat, prose(report.coverage))
    yield pairs({"Format": diagnosis.format, **report.totals})
    yield from _what_went_wrong(report)
    if run.experiments:
        tried = [f"- {prose(e.statement)} Command: {prose(e.command)}" for e in run.experiments]
        yield from ("## Experiments", "\n".join(tried))
    if diagnosis.findings:
        yield from ("## Findings", "Observed in the record.", _findings(diagnosis.findings))
    if diagnosis.gaps:
        gaps = bullets(f"{gap.statement} {gap.how_to_fill}" for gap in diagnosis.gaps)
        yield from ("## Gaps", "What the record cannot show.", gaps)
    yield from ("## Timeline", *_steps(report), "## About this report", bullets(report.about))


def _bug_report(report: Report, limits: _Limits) -> Iterator[str]:
    diagnosis, turns = report.diagnosis, report.run.turns
    yield from (*_bug_heading(report), "## What was asked")
    asked = list(_messages(report, [step for turn in turns for step in turn.prompts], limits))
    yield from asked or ["Left out. `export --with-prompts` has it, from `--keep excerpts` on."]
    yield from _what_went_wrong(report, limits.told)
    if answers := list(_messages(report, [turn.answer for turn in turns if turn.answer], limits)):
        yield from ("## What the agent answered", *answers)
    if diagnosis.findings:
        yield from ("## Findings", _findings(diagnosis.findings, limits.told))
    yield from ("## What happened", *_steps(report, limits.steps))
    if limits is not _LIMITS[0]:
        yield "This report was shortened to fit in an issue. The HTML export has the rest."
    notes = [*(gap.statement for gap in diagnosis.gaps[: limits.told]), report.about[0]]
    yield from ("## Not in this report", bullets(notes))


def _bug_heading(report: Report) -> Iterator[str]:
    header = report.run.header
    models = dict.fromkeys(charge.model for charge in header.charges if charge.model)
    harness = f"{report.diagnosis.format} {header.version or '(version unknown)'}"
    model = words.one_line(", ".join(models)) or "unknown"
    yield f"# {prose(report.headline.capitalize())}"
    yield prose(report.diagnosis.summary)
    yield pairs({"Harness": harness, "Model": model, **report.totals})


def _messages(report: Report, steps: list[Step], limits: _Limits) -> Iterator[str]:
    own = {*report.in_scope, report.request}
    for step in [step for step in steps if step.number in own][: limits.told]:
        whole = step.body.text if step.body and step.kind is not Kind.CALL else None
        if text := whole or step.excerpt or step.quote:
            earlier = "" if step.number in report.in_scope else ", in an earlier turn"
            yield f"**Step {step.number}**{earlier}"
            yield block(f"{text[: limits.characters]}…" if text[limits.characters :] else text)


def _what_went_wrong(report: Report, most: int | None = None) -> list[str]:
    told = report.told[:most]
    incidents, hypotheses = list(_incidents(report, told)), list(_hypotheses(report, most))
    risks = list(_risks(report, most))
    leads = report.hypotheses_lead(told)
    found = hypotheses + risks + incidents if leads else risks + incidents + hypotheses
    return [*found, *_claims(report, most)]


def _claims(report: Report, most: int | None) -> Iterator[str]:
    claims = report.diagnosis.claims
    if overstated := [claim for claim in claims if claim.is_overstated][: most or _FINDINGS]:
        yield from ("## Claims", f"What the agent said that it did: {words.claims(claims)}.")
        yield "\n".join(
            f"- **Step {each.step}** ({each.status}): {prose(each.statement)}"
            for each in overstated
        )


def _risks(report: Report, most: int | None) -> Iterator[str]:
    if report.diagnosis.risks:
        yield from ("## Risks", "What still stands when the record ends, worst first.")
    for risk in report.diagnosis.risks[:most]:
        yield from (f"### {prose(risk.title)} ({risk_label(risk)})", prose(risk.statement))
        yield from evidence_blocks(report, "Step", risk.evidence)


def _incidents(report: Report, told: Sequence[Incident]) -> Iterator[str]:
    if told:
        yield "## Turns that went wrong"
    for incident in told:
        yield f"### Turn {incident.turn}: {_title(incident)}"
        yield prose(report.statement(incident))
        yield from evidence_blocks(report, "Step", report.evidence(incident), incident)
        if why := report.why(incident):
            yield f"**Why:** {prose(why.statement)}"
            yield from evidence_blocks(report, "Step", why.citations, incident)
        if mending := words.joined(report.mending(incident), report.story(incident)):
            yield f"**Mending:** {prose(mending)}"


def _hypotheses(report: Report, most: int | None) -> Iterator[str]:
    if report.diagnosis.hypotheses:
        yield from ("## Hypotheses", "Inferred from the record, likeliest first.")
    for rank, hypothesis in enumerate(report.diagnosis.hypotheses[:most], 1):
        yield f"### {rank}. {_title(hypothesis)}"
        if hypothesis.statement != report.diagnosis.summary:
            yield prose(hypothesis.statement)
        yield from evidence_blocks(report, "Step", hypothesis.evidence, decisive=hypothesis.step)
        yield from evidence_blocks(report, "Against it: step", hypothesis.against)
        yield f"**Check:** {prose(hypothesis.check)}"
        if hypothesis.fix:
            yield f"**Fix:** {prose(hypothesis.fix)}"


def _title(incident: Incident) -> str:
    return f"{prose(incident.title)} ({prose(confidence_label(incident))})"


def evidence_blocks(
    report: Report,
    role: str,
    citations: Sequence[Citation],
    incident: Incident | None = None,
    decisive: int | None = None,
) -> Iterator[str]:
    shown, rest = report.to_quote(citations, _QUOTED)
    for citation in shown:
        step = report.run.step(citation.step)
        mark = "decisive" if shown[1:] and step.number == decisive else None
        what = ", ".join(
            filter(None, (report.label(citation, incident), words.outcome(step), mark))
        )
        where = words.place(citation.part, citation.line, citation.pointer)
        yield f"**{role} {step.number}**, {prose(what)} ({code(where)})"
        line = None if is_said(step, citation) or step.line == citation.quote else step.line
        if quoted := "\n".join(filter(None, (line and f"> {line}", citation.quote))):
            yield block(quoted)
        else:
            yield prose(unquoted(step))
    if rest:
        yield f"Also {words.steps((citation.step for citation in rest), limit=30)}."


def _findings(found: Sequence[Finding], most: int = _FINDINGS) -> str:
    items = [
        f"- **{words.steps(cited.step for cited in finding.evidence).capitalize()}**"
        f"{' (recovered)' if finding.recovered else ''}: {prose(finding.statement)}"
        for finding in sorted(found, key=lambda finding: finding.recovered)[:most]
    ]
    if len(found) > most:
        items.append(f"- {len(found) - most:,} more are in the JSON export.")
    return "\n".join(items)


def _steps(report: Report, most: int = _STEPS) -> Iterator[str]:
    shown = highlights(report.run.steps, report.diagnosis, most)
    entries = [entry for entry in report.entries if entry.step.number in shown]
    if len(shown) < len(report.entries):
        yield f"The most telling {len(shown)} of {len(report.entries):,} steps."
    if legend := marks_legend(entries):
        yield f"Marks: {prose(legend)}."
    columns = Columns(entries)
    yield block(Screen(line for entry in entries for line in step_rows(entry, columns)).plain(100))


def document(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"


def pairs(named: dict[str, str]) -> str:
    return "\n".join(f"- **{name}:** {prose(text)}" for name, text in named.items())


def bullets(notes: Iterable[str]) -> str:
    return "\n".join(f"- {prose(note)}" for note in notes)


def prose(text: str) -> str:
    """Text as one line of inline Markdown, safe anywhere but in a table."""
    found = _WORD.findall(" ".join(text.split()))
    safe = [_word(word) for word in found]
    if found and _BLOCK_MARKER.fullmatch(found[0]):
        safe[0] = code(found[0])
    return " ".join(safe)


def code(text: str) -> str:
    """Text as one code span."""
    text = " ".join(text.split())
    ticks = "`" * (_longest_backticks(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def block(text: str) -> str:
    """Text in a fence that nothing inside it can close."""
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}text\n{text}\n{fence}"


def _word(word: str) -> str:
    rest = word.lstrip(_OPENING)
    core = rest.rstrip(_CLOSING)
    if not _RISKY.search(core) or _COUNT.fullmatch(core):
        return word
    if core.count("(") > core.count(")") and rest[len(core) :].startswith(")"):
        core += ")"
    quoted = core[0] == core[-1] == "`" and core.count("`") == 2 and core.strip("` ")
    return word[: -len(rest)] + code(quoted or core) + rest[len(core) :]


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
