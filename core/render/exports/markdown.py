"""The report: a diagnosis as Markdown, to send to a colleague.

Every value goes through `prose` or `block`, since statements and gaps embed trace text too.
Backslash escapes read badly unrendered, so a word that a renderer could take for markup or turn
into a link (`setup.py` is a valid domain name) goes into a code span.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ... import words
from ...model import Citation, Diagnosis, Finding, Hypothesis, Kind, Run, Step, Verdict
from .. import incidents, report
from ..filters import highlights
from ..terminal.layout import Screen
from ..terminal.timeline import Columns, marks_legend, step_rows
from ..timeline import timeline

_QUOTED = 5  # citations quoted for one hypothesis; the others are listed by number
_FINDINGS = 30
_STEPS = 30

# A stretch that is already in backticks counts as one word.
_WORD = re.compile(r"(?:`[^`]+`|\S)+")
_RISKY = re.compile(r"""[^\w.,;:!?'"()%$+=/·…-]|_|\.[^\d.]|\.\d+[^\W\d]|//""")
_COUNT = re.compile(r"[0-9]+\.[0-9][kMB]")
_BLOCK_MARKER = re.compile(r"[-+=:]+|\d+[.)]")
_OPENING, _CLOSING = "(\"'", ".,;:!?)\"'"


def render(run: Run, diagnosis: Diagnosis) -> str:
    totals = {"Format": diagnosis.format, **report.totals(diagnosis)}
    parts = [
        f"# Run {prose(run.id)}: {report.headline(run, diagnosis)}",
        prose(report.summary(run, diagnosis)),
        "\n".join(f"- **{name}:** {prose(text)}" for name, text in totals.items()),
    ]
    if diagnosis.verdict is Verdict.NO_FINDINGS:
        parts.insert(2, report.NOT_PROOF)
    if len(run.turns) > 1 or run.reviews:
        parts.insert(-1, prose(report.coverage(run)))
    told = incidents.accounts(run, diagnosis)
    sections = [accounts(run, told), hypotheses(run, diagnosis)]
    if incidents.follow_hypotheses(diagnosis, told):
        sections.reverse()
    parts += [part for section in sections for part in section]
    if run.experiments:
        tried = [f"- {prose(e.statement)} Command: {prose(e.command)}" for e in run.experiments]
        parts += ["## Experiments", "\n".join(tried)]
    if diagnosis.findings:
        parts += ["## Findings", "Observed in the record.", findings(diagnosis.findings)]
    if diagnosis.gaps:
        gaps = [f"- {prose(f'{gap.statement} {gap.how_to_fill}')}" for gap in diagnosis.gaps]
        parts += ["## Gaps", "What the record cannot show.", "\n".join(gaps)]
    parts += ["## Timeline", *steps(run, diagnosis)]
    parts += ["## About this report", "\n".join(f"- {prose(note)}" for note in report.about(run))]
    return "\n\n".join(parts) + "\n"


def accounts(run: Run, told: Sequence[incidents.Account]) -> Iterator[str]:
    if told:
        yield "## Turns that went wrong"
    for account in told:
        incident = account.incident
        notes = filter(None, (f"{incident.confidence} confidence", report.origin(incident)))
        title = f"{prose(incident.title)} ({', '.join(notes)})"
        yield f"### Turn {incident.turn}: {title}"
        yield prose(account.statement)
        yield from _evidence(run, "Step", account.citations, account)
        if account.mending:
            yield f"**Mending:** {prose(account.mending)}"


def hypotheses(run: Run, diagnosis: Diagnosis, most: int | None = None) -> Iterator[str]:
    if diagnosis.hypotheses:
        yield from ("## Hypotheses", "Inferred from the record, likeliest first.")
    for rank, hypothesis in enumerate(diagnosis.hypotheses[:most], 1):
        yield from _hypothesis(run, rank, hypothesis, diagnosis.summary)


def _hypothesis(run: Run, rank: int, hypothesis: Hypothesis, summary: str) -> Iterator[str]:
    title, confidence = words.title(hypothesis), report.confidence_label(hypothesis)
    yield f"### {rank}. {prose(title)} ({prose(confidence)})"
    if hypothesis.statement != summary:
        yield prose(hypothesis.statement)
    yield from _evidence(run, "Step", hypothesis.evidence)
    yield from _evidence(run, "Against it: step", hypothesis.against)
    yield f"**Check:** {prose(hypothesis.check)}"
    if hypothesis.fix:
        yield f"**Fix:** {prose(hypothesis.fix)}"


def _evidence(
    run: Run, role: str, citations: Sequence[Citation], account: incidents.Account | None = None
) -> Iterator[str]:
    shown, rest = report.distinct_citations(run, citations, _QUOTED)
    for citation in shown:
        step = run.step(citation.step)
        label = account.label(step) if account else words.label(step)
        what = ", ".join(filter(None, (label, words.outcome(step))))
        where = words.place(citation.part, citation.line, citation.pointer)
        yield f"**{role} {step.number}**, {prose(what)} ({code(where)})"
        line = None if report.is_said(step, citation) or step.line == citation.quote else step.line
        if quoted := "\n".join(filter(None, (line and f"> {line}", citation.quote))):
            yield block(quoted)
    if rest:
        yield f"Also {words.steps((citation.step for citation in rest), limit=30)}."


def findings(found: Sequence[Finding], most: int = _FINDINGS) -> str:
    items = [
        f"- **{words.steps(cited.step for cited in finding.evidence).capitalize()}**"
        f"{' (recovered)' if finding.recovered else ''}: {prose(finding.statement)}"
        for finding in sorted(found, key=lambda finding: finding.recovered)[:most]
    ]
    if len(found) > most:
        items.append(f"- {len(found) - most:,} more are in the JSON export.")
    return "\n".join(items)


def steps(run: Run, diagnosis: Diagnosis, most: int = _STEPS) -> Iterator[str]:
    shown = highlights(run, diagnosis, most)
    entries = [entry for entry in timeline(run, diagnosis).entries if entry.step.number in shown]
    if len(shown) < len(run.steps):
        yield f"The most telling {len(shown)} of {len(run.steps):,} steps."
    if legend := marks_legend(entries):
        yield f"Marks: {prose(legend)}."
    columns = Columns(entries)
    yield block(Screen(line for entry in entries for line in step_rows(entry, columns)).plain(100))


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


LONGEST = 65_536  # GitHub's limit for an issue, in characters. Counting bytes is on the safe side.


class _Limits(NamedTuple):
    told: int  # of each sort: messages, incidents, hypotheses and findings
    characters: int  # of a message
    steps: int


_LIMITS = (_Limits(30, 4000, 120), _Limits(10, 1500, 60), _Limits(3, 600, 30), _Limits(1, 300, 10))


def render_bug_report(run: Run, diagnosis: Diagnosis) -> str:
    """The fullest report that fits."""
    texts = ("\n\n".join(_parts(run, diagnosis, limits)) + "\n" for limits in _LIMITS)
    return next((text for text in texts if len(text.encode()) <= LONGEST), None) or (
        "\n\n".join([*_heading(run, diagnosis), "The rest is too long for an issue."]) + "\n"
    )


def _parts(run: Run, diagnosis: Diagnosis, limits: _Limits) -> Iterator[str]:
    turns = [turn for turn in run.turns if run.selected and turn.number in run.selected.turns]
    yield from _heading(run, diagnosis)
    yield "## What was asked"
    asked = list(_messages([step for turn in turns for step in turn.prompts], limits))
    yield from asked or ["Left out. `export --with-prompts` has it, from `--keep excerpts` on."]
    yield from hypotheses(run, diagnosis, limits.told)
    yield from accounts(run, incidents.accounts(run, diagnosis)[: limits.told])
    if answers := list(_messages([turn.answer for turn in turns if turn.answer], limits)):
        yield from ("## What the agent answered", *answers)
    if diagnosis.findings:
        yield from ("## Findings", findings(diagnosis.findings, limits.told))
    yield from ("## What happened", *steps(run, diagnosis, limits.steps))
    if limits is not _LIMITS[0]:
        yield "This report was shortened to fit in an issue. The HTML export has the rest."
    notes = [*(gap.statement for gap in diagnosis.gaps[: limits.told]), report.about(run)[0]]
    yield from ("## Not in this report", "\n".join(f"- {prose(note)}" for note in notes))


def _heading(run: Run, diagnosis: Diagnosis) -> Iterator[str]:
    models = dict.fromkeys(charge.model for charge in run.header.charges if charge.model)
    facts = {
        "Harness": f"{diagnosis.format} {run.header.version or '(version unknown)'}",
        "Model": words.one_line(", ".join(models)) or "unknown",
        **report.totals(diagnosis),
    }
    yield f"# {prose(report.headline(run, diagnosis).capitalize())}"
    yield prose(diagnosis.summary)
    yield "\n".join(f"- **{name}:** {prose(text)}" for name, text in facts.items())


def _messages(steps: list[Step], limits: _Limits) -> Iterator[str]:
    for step in steps[: limits.told]:
        whole = step.body.text if step.body and step.kind is not Kind.CALL else None
        if text := whole or step.excerpt or step.quote:
            yield f"**Step {step.number}**"
            yield block(text[: limits.characters] + "…" * (len(text) > limits.characters))
