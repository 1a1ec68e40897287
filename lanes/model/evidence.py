"""What a model is shown of a run: its steps as JSON, as much as fits."""

import json
from collections.abc import Iterator

from ...core import words
from ...core.model import Body, Diagnosis, Json, JsonObject, Kind, Run, Step

_LENGTHS = (8000, 4000, 2000, 1000, 500, 250)  # of one text; below the last, steps are left out


def texts(step: Step) -> dict[str, str]:
    """A step's own words, by what they are. A quote must come from one of these."""
    body = step.body or Body()
    found = {
        "text": body.text,
        "arguments": "\n".join(_lines("", body.arguments or {})) or step.line,
        "result": body.result,
    }
    if step.body is None:
        found["excerpts"] = "\n".join(dict.fromkeys(step.quotes.values()))
    return {name: text for name, text in found.items() if text}


def evidence(run: Run, diagnosis: Diagnosis, characters: int) -> JsonObject:
    known = {
        "verdict": diagnosis.verdict.value,
        "already_found": [hypothesis.statement for hypothesis in diagnosis.hypotheses[:3]],
    }
    room = characters - _size(known)
    worded = [(step, texts(step)) for step in run.steps]
    for length in _LENGTHS:
        records = {step.number: _record(step, said, length) for step, said in worded}
        if sum(map(_size, records.values())) <= room:
            break
    chosen = []
    for number in dict.fromkeys(_by_weight(run, diagnosis)):
        room -= _size(records[number])
        if room < 0:
            break
        chosen.append(number)
    steps = [records[number] for number in sorted(chosen)]
    return {**known, "steps_left_out": len(run.steps) - len(steps), "steps": steps}


def _by_weight(run: Run, diagnosis: Diagnosis) -> Iterator[int]:
    """The task, the end, what the rules cite, then all the rest from the end backwards."""
    prompts = [step.number for step in run.steps if step.kind is Kind.PROMPT and not step.agent]
    yield from (*prompts[:1], *prompts[-1:], len(run.steps))
    for hypothesis in diagnosis.hypotheses[:3]:
        yield from (citation.step for citation in hypothesis.evidence[:4])
    yield from range(len(run.steps), 0, -1)


def _record(step: Step, said: dict[str, str], length: int) -> JsonObject:
    head = {"step": step.number, "kind": step.kind.value, "subagent": step.agent, "tool": step.tool}
    clipped = {name: _clipped(text, length) for name, text in said.items()}
    record = {**head, **clipped, "outcome": words.outcome(step)}
    return {name: value for name, value in record.items() if value}


def _clipped(text: str, length: int) -> str:
    """Both ends, since a result's verdict tends to come last."""
    return text if len(text) <= length else f"{text[: length // 2]} […] {text[-length // 2 :]}"


def _lines(name: str, value: Json) -> Iterator[str]:
    """Arguments as plain lines. As JSON inside JSON they would be escaped twice."""
    if isinstance(value, dict):
        yield from (line for key, item in value.items() for line in _lines(key, item))
    elif isinstance(value, list):
        yield from (line for item in value for line in _lines(name, item))
    else:
        yield f"{name}: {value}"


def _size(record: JsonObject) -> int:
    return len(json.dumps(record, ensure_ascii=False)) + len(", ")
