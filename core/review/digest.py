"""A run as rows of one line each, short enough for a model to read."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from .. import words
from ..model import LOOKS, Action, Kind, Run, Step, Turn
from .texts import clipped, flat

# How many characters of a text are shown.
_MESSAGE = 640  # the person's, and the answer that ends a turn
_REMARK = 200  # what the agent says along the way
_COMMAND = 140
_FAILURE = 280
_RESULT = 140
_SILENT = (Kind.NOTE, Kind.END)
_ROUTINE = (*LOOKS, Action.PLAN, Action.WAIT)


class Row(NamedTuple):
    """One line. A row of folded calls has no speaker, and the number of the last of them."""

    turn: int
    step: int
    speaker: str
    text: str

    def __str__(self) -> str:
        return f"{self.step} {self.speaker}: {self.text}" if self.speaker else f"({self.text})"


def digest(run: Run) -> list[Row]:
    """The rows in the order of their steps. They hold nothing that the rules concluded."""
    turns = {step.number: turn for turn in run.turns for step in turn.steps}
    rows = (row for step in run.steps for row in _rows(step, turns[step.number]))
    return list(_folded(rows))


def _rows(step: Step, turn: Turn) -> Iterator[Row]:
    inner = f"subagent {step.agent} " if turn.depths[step.agent] else ""
    for speaker, text in _said(step, turn):
        yield Row(turn.number, step.number, speaker and inner + speaker, flat(text))


def _said(step: Step, turn: Turn) -> Iterator[tuple[str, str]]:
    if step.kind is Kind.PROMPT:
        speaker = "TASK" if turn.depths[step.agent] else "PERSON" + " (mid-turn)" * step.mid_turn
        yield speaker, _message(step, _MESSAGE)
    elif step.kind is Kind.REPLY:
        said = _message(step, _MESSAGE if step is turn.answer else _REMARK)
        if text := words.joined(said, words.outcome(step)):
            yield "AGENT", text
    elif step.outcome:
        if step.excerpt:
            yield "AGENT", _message(step, _MESSAGE if step is turn.answer else _REMARK)
        is_routine = step.facts.action in _ROUTINE and not (step.failed or step.facts.check)
        yield ("", "") if is_routine else (step.kind.upper(), _call(step, step is turn.answer))
    elif step.kind not in _SILENT:
        speaker = "PERSON" if step.kind is Kind.INTERRUPT else "HARNESS"
        yield speaker, f"[{step.kind}] {clipped(words.summary(step), _FAILURE)}"


def _message(step: Step, length: int) -> str:
    text = (step.body and step.body.text) or step.excerpt or step.quote or ""
    return clipped(flat(text), length) + " [attachment]" * bool(step.attachments)


def _call(step: Step, is_answer: bool) -> str:
    asked = flat(step.line or ", ".join(step.paths))
    asked = clipped(asked, _MESSAGE) if is_answer else words.one_line(asked, _COMMAND)
    result = ": ".join(filter(None, (words.outcome(step), _result(step))))
    return f"{words.label(step)} {asked}" + (f" -> {result}" if result else "")


def _result(step: Step) -> str:
    """What a failure or a check printed. Other output is there only in a run kept in full."""
    quotes = [flat(step.quotes[fact]) for fact in ("check", "failure") if fact in step.quotes]
    distinct = [q for q in dict.fromkeys(quotes) if not any(q in o and q != o for o in quotes)]
    output = step.body.result if step.body and step.facts.action is not Action.EDIT else None
    text = " … ".join(distinct) or flat(output or "")
    return clipped(text, _FAILURE if step.failed else _RESULT)


def _folded(rows: Iterator[Row]) -> Iterator[Row]:
    for (_, is_routine), same in groupby(rows, key=lambda row: (row.turn, not row.speaker)):
        group = list(same)
        if is_routine:
            yield group[-1]._replace(text=words.plural(len(group), "read"))
        else:
            yield from group
