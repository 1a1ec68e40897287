"""Some turns of a run as Markdown, ready to paste into an issue tracker."""

from collections.abc import Iterator
from typing import NamedTuple

from ... import words
from ...model import Diagnosis, Kind, Run, Step
from .. import incidents, report
from . import markdown
from .markdown import block, prose

LONGEST = 65_536  # GitHub's limit for an issue, in characters. Counting bytes is on the safe side.


class _Limits(NamedTuple):
    told: int  # of each sort: messages, incidents, hypotheses and findings
    characters: int  # of a message
    steps: int


_LIMITS = (_Limits(30, 4000, 120), _Limits(10, 1500, 60), _Limits(3, 600, 30), _Limits(1, 300, 10))


def render(run: Run, diagnosis: Diagnosis) -> str:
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
    yield from markdown.hypotheses(run, diagnosis, limits.told)
    yield from markdown.accounts(run, incidents.accounts(run, diagnosis)[: limits.told])
    if answers := list(_messages([turn.answer for turn in turns if turn.answer], limits)):
        yield from ("## What the agent answered", *answers)
    if diagnosis.findings:
        yield from ("## Findings", markdown.findings(diagnosis.findings, limits.told))
    yield from ("## What happened", *markdown.steps(run, diagnosis, limits.steps))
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
