"""A run as a Mermaid flowchart: its most relevant steps in order, in a box for each turn."""

import re
from collections.abc import Iterator

from ... import words
from ...model import Kind, Step, Turn
from .. import details
from ..filters import cited, highlights
from ..report import Report

# Mermaid refuses more than 500 edges or 50,000 characters, and an escaped character takes up to 9.
_STEPS = 40
_LABEL = 60

# All but plain characters, and the words that Mermaid acts on even inside a quoted label.
_UNSAFE = re.compile(r"[^\w ,./'=?+·…-]|_|d(?=irection)|(?<=www)\.", re.IGNORECASE)
_CLASSES = (
    "classDef failed fill:#fde2e1,stroke:#c62828,color:#000",
    "classDef cited stroke:#e69500,stroke-width:4px",
)


def render(report: Report) -> str:
    run, diagnosis = report.run, report.diagnosis
    shown, turns = highlights(run.steps, diagnosis, _STEPS), run.turns
    verdict = _label(report.headline.upper(), words.one_line(diagnosis.summary))
    lines = [line for turn in turns for line in _box(turn, shown)]
    lines += [f"verdict([{verdict}])", *_edges(turns, shown), *_CLASSES]
    marked = {"failed": {s.number for s in run.steps if s.failed}, "cited": cited(diagnosis)}
    for name, numbers in marked.items():
        lines += [f"class s{number} {name}" for number in sorted(numbers & shown)]
    return "flowchart TD\n" + "".join(f"  {line}\n" for line in lines)


def _box(turn: Turn, shown: set[int]) -> list[str]:
    nodes = [f"  {_node(step)}" for step in turn.steps if step.number in shown]
    return [f'subgraph turn{turn.number} ["Turn {turn.number}"]', *nodes, "end"] if nodes else []


def _node(step: Step) -> str:
    agent = f"subagent {step.agent}" if step.agent else None
    name = words.one_line(words.label(step), 30)
    title = words.joined(f"Step {step.number}", agent, name, words.outcome(step))
    label = _label(title, words.one_line(details.brief(step), _LABEL))
    return f"s{step.number}[{label}]" if step.kind is Kind.CALL else f"s{step.number}({label})"


def _edges(turns: list[Turn], shown: set[int]) -> Iterator[str]:
    previous, skipped = None, 0
    for number in (step.number for turn in turns for step in turn.steps):
        if number not in shown:
            skipped += 1
            continue
        if previous:
            arrow = f'-. "{words.plural(skipped, "more step")}" .->' if skipped else "-->"
            yield f"{previous} {arrow} s{number}"
        previous, skipped = f"s{number}", 0
    if previous:
        yield f"{previous} ==> verdict"


def _label(*lines: str) -> str:
    escaped = (_UNSAFE.sub(lambda found: f"#{ord(found[0])};", line) for line in lines if line)
    return '"' + "<br>".join(escaped) + '"'
