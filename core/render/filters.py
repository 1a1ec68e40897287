"""Ways to pick the steps worth looking at."""

import re
from collections.abc import Iterable, Iterator

from ..errors import RundebugError
from ..model import Action, Diagnosis, Json, Kind, Run, Step

KINDS = (*Kind, *Action, "failed", "cited", "incident", "subagent")

# Whoever asks for errors wants the calls that failed too, and not only the harness's errors.
_MEANT = {"error": "failed", "failure": "failed", "tool": "call", "tool_call": "call"}


def cited(diagnosis: Diagnosis) -> set[int]:
    """The steps that speak for or against a hypothesis."""
    return {
        c.step
        for hypothesis in diagnosis.hypotheses
        for c in (*hypothesis.evidence, *hypothesis.against)
    }


def kinds_named(words: Iterable[str]) -> list[str]:
    """The `KINDS` that a person means, who may use commas and plurals."""
    kinds = []
    for word in (word.strip().lower() for text in words for word in text.split(",")):
        forms = (word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word))
        kind = next((form for form in forms if form in KINDS or form in _MEANT), None)
        if kind is None:
            raise RundebugError(f"The argument only must be one of: {', '.join(KINDS)}.")
        kinds.append(_MEANT.get(kind, kind))
    return kinds


def kinds_of(step: Step, is_cited: bool, in_incident: bool = False) -> set[str]:
    """Those of `KINDS` that a step is."""
    facts = step.facts
    marks = {
        "edit": facts.changed,
        "check": facts.check,
        "failed": step.failed,
        "cited": is_cited,
        "incident": in_incident,
        "subagent": step.agent,
    }
    return {step.kind, *filter(None, [facts.action]), *(kind for kind in marks if marks[kind])}


def find(step: Step, text: str) -> str | None:
    """The first match of `text` in a step, ignoring case, with the text around it on its line."""
    wanted = re.compile(re.escape(text), re.IGNORECASE)
    for kept in _texts(step):
        if found := wanted.search(kept):
            before = kept[max(0, found.start() - 25) : found.start()].rpartition("\n")[2]
            return before + found[0] + kept[found.end() : found.end() + 200].partition("\n")[0]
    return None


def highlights(run: Run, diagnosis: Diagnosis, limit: int) -> set[int]:
    """At most `limit` steps: all of a short run, or the most relevant of a long one."""
    numbers = [step.number for step in run.steps]
    if len(numbers) <= limit:
        return set(numbers)
    latest = run.steps[::-1]
    ranked = [
        *(c.step for hypothesis in diagnosis.hypotheses for c in hypothesis.evidence[:3]),
        *(incident.evidence[0].step for incident in diagnosis.incidents),
        *(incident.reaction.step for incident in diagnosis.incidents if incident.reaction),
        *numbers[-3:],
        *[step.number for step in run.steps if step.kind is Kind.PROMPT][:1],
        *(finding.evidence[0].step for finding in diagnosis.findings if not finding.recovered),
        *sorted(cited(diagnosis)),
        *(c.step for incident in diagnosis.incidents for c in incident.evidence),
        *(step.number for step in latest if step.failed or step.facts.check or step.facts.changed),
        *reversed(numbers),
    ]
    held = set(numbers)  # given one turn's steps, the diagnosis also cites others
    return set([number for number in dict.fromkeys(ranked) if number in held][:limit])


def _texts(step: Step) -> Iterator[str]:
    yield from filter(None, (step.line, step.tool, step.speaker, step.excerpt, *step.paths))
    yield from step.quotes.values()
    if body := step.body:
        yield from filter(None, (body.text, body.thinking, body.result))
        yield from _strings(body.arguments)


def _strings(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
