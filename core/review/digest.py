"""A run as rows of one line each, short enough for a model to read."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from .. import words
from ..model import LOOKS, Action, Body, Json, Kind, Run, Step, Turn

# How many characters of a text are shown.
_MESSAGE = 4040  # the person's, and the answer that ends a turn
_REMARK = 640  # what the agent says along the way
_COMMAND = 200
_FAILURE = 280
_RESULT = 140
_SPEAKERS = {
    Kind.PROMPT: "PERSON",
    Kind.INTERRUPT: "PERSON",
    Kind.REPLY: "AGENT",
    Kind.CALL: "CALL",
    Kind.RESULT: "RESULT",
}
_RESULTS = ("check", "failure")  # the facts whose quotes are a call's result
# What a call does that its row would cut off, by the first word of the fact.
_NOTES = {
    "silencer": "adds",
    "stub": "adds",
    "assertion": "removes or changes",
    "hazard": "includes",
    "bypass": "includes",
    "claim": "says",
}
_MOST_FILES = 30
_SILENT = (Kind.NOTE, Kind.END)
_ROUTINE = (*LOOKS, Action.PLAN, Action.WAIT)

# A tag would close the record's frame. `@path` would make a coding agent attach that file.
_ACTIVE = re.compile(r"<(?=\s*/?\s*record)|@", re.IGNORECASE)
_ESCAPES = {"<": r"\u003c", "@": r"\u0040"}


class Row(NamedTuple):
    """One line. A row of folded calls has no speaker, and the number of the last of them."""

    turn: int
    step: int
    speaker: str
    text: str

    def __str__(self) -> str:
        line = f"{self.step} {self.speaker}: {self.text}" if self.speaker else f"({self.text})"
        return escaped(line)


def digest(run: Run) -> list[Row]:
    """The rows in the order of their steps. They hold nothing that the rules concluded."""
    rows = (
        Row(turn.number, step.number, speaker, flat(text))
        for step, turn in _with_turns(run)
        for speaker, text in _said(step, turn)
    )
    return list(_folded(rows))


def framed(rows: Iterable[Row]) -> str:
    """The rows as data. No text in them can start a line or close the frame."""
    lines = ["<record>"]
    for turn, same in groupby(rows, key=lambda row: row.turn):
        lines += [f"# Turn {turn}", *map(str, same)]
    return "\n".join([*lines, "</record>"])


def _with_turns(run: Run) -> list[tuple[Step, Turn]]:
    pairs = ((step, turn) for turn in run.turns for step in turn.steps)
    return sorted(pairs, key=lambda pair: pair[0].number)


def _speaker(step: Step, turn: Turn, kind: Kind | None = None) -> str:
    speaker = _SPEAKERS.get(kind or step.kind, "HARNESS")
    if turn.depths[step.agent]:
        return f"subagent {step.agent} {'TASK' if step.kind is Kind.PROMPT else speaker}"
    return f"{speaker} (mid-turn)" if step.mid_turn else speaker


def _said(step: Step, turn: Turn) -> Iterator[tuple[str, str]]:
    speaker, is_answer = _speaker(step, turn), step is turn.answer
    length = _MESSAGE if is_answer or step.kind is Kind.PROMPT else _REMARK
    if step.kind in (Kind.PROMPT, Kind.REPLY):
        if text := words.joined(_message(step, length), words.outcome(step)):
            yield speaker, text
    elif step.outcome:
        if step.excerpt:
            yield _speaker(step, turn, Kind.REPLY), _message(step, length)
        is_routine = step.facts.action in _ROUTINE and not (step.failed or step.facts.check)
        is_routine &= not _verifies(step, turn)
        yield ("", "") if is_routine else (speaker, _call(step, is_answer))
    elif step.kind not in _SILENT:
        yield speaker, f"[{step.kind}] {clipped(words.summary(step), _FAILURE)}"


def _verifies(step: Step, turn: Turn) -> bool:
    """The last look after the turn's work is what its answer rests on."""
    worked = bool(turn.edits or turn.runs)
    return worked and step.facts.action in LOOKS and turn.calls[-1:] == [step]


def _message(step: Step, length: int) -> str:
    text = (step.body and step.body.text) or step.excerpt or step.quote or ""
    return clipped(flat(text), length) + (" [attachment]" if step.attachments else "")


def _call(step: Step, is_answer: bool) -> str:
    asked = flat(step.line or ", ".join(step.paths))
    asked = clipped(asked, _MESSAGE) if is_answer else words.one_line(asked, _COMMAND)
    result = ": ".join(filter(None, (words.outcome(step), _changes(step, asked), _result(step))))
    notes = (
        f" [{note}: {words.one_line(quote, _COMMAND)}]"
        for fact, quote in step.quotes.items()
        if (note := _NOTES.get(fact.partition(" ")[0])) and flat(quote) not in asked
    )
    return f"{words.label(step)} {asked}" + (f" -> {result}" if result else "") + "".join(notes)


def _changes(step: Step, asked: str) -> str:
    """Each file's counts of lines, with its path unless that is all that the call names."""
    paths = dict(zip(step.facts.files, step.paths, strict=False))
    files = []
    for file in step.facts.changed[:_MOST_FILES]:
        own = [change for change in step.facts.changes if change.file == file]
        added, removed = sum(c.added or 0 for c in own), sum(c.removed or 0 for c in own)
        counts = f"+{added} -{removed} lines" if added or removed else "changed"
        path = "" if step.paths == (asked,) else paths.get(file, "")
        files.append(f"{path} {'deleted' if own[-1].deletes else counts}".strip())
    return ", ".join(files)


def _result(step: Step) -> str:
    """What a failure or a check printed. Other output is there only in a run kept in full."""
    quotes = [flat(step.quotes[fact]) for fact in _RESULTS if fact in step.quotes]
    distinct = [q for q in dict.fromkeys(quotes) if not any(q in o and q != o for o in quotes)]
    output = step.body.result if step.body and step.facts.action is not Action.EDIT else None
    text = " … ".join(distinct) or flat(output or "")
    if not text and step.facts.action in LOOKS and step.succeeded and not step.facts.result_size:
        return "no output"
    return clipped(text, _FAILURE if step.failed or step.facts.action in LOOKS else _RESULT)


def _folded(rows: Iterator[Row]) -> Iterator[Row]:
    for (_, is_routine), same in groupby(rows, key=lambda row: (row.turn, not row.speaker)):
        group = list(same)
        if is_routine:
            yield group[-1]._replace(text=words.plural(len(group), "read"))
        else:
            yield from group


def texts(step: Step) -> dict[str, str]:
    """All that is stored of a step's words, by what they are."""
    body = step.body or Body()
    found = {
        "text": body.text or step.excerpt,
        "arguments": "\n".join(_lines("", body.arguments or {})) or step.line,
        "result": body.result,
    }
    if step.body is None:
        found["excerpts"] = "\n".join(dict.fromkeys(step.quotes.values()))
    return {name: text for name, text in found.items() if text}


def flat(text: str) -> str:
    return " ".join(text.split())


def escaped(text: str) -> str:
    return _ACTIVE.sub(lambda found: _ESCAPES[found[0]], text)


def unescaped(text: str) -> str:
    for character, escape in _ESCAPES.items():
        text = text.replace(escape, character)
    return text


def clipped(text: str, length: int) -> str:
    """Both ends, since a result's verdict and a reply's conclusion tend to come last."""
    end = length // 3
    return text if len(text) <= length else f"{text[: length - end]} … {text[-end:]}"


def _lines(name: str, value: Json) -> Iterator[str]:
    """Arguments as plain lines. As JSON inside JSON they would be escaped twice."""
    if isinstance(value, dict):
        yield from (line for key, item in value.items() for line in _lines(key, item))
    elif isinstance(value, list):
        yield from (line for item in value for line in _lines(name, item))
    else:
        yield f"{name}: {value}"
