"""How two runs differ in what they did, whatever their ids, times, wording or harness."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, Protocol

import msgspec
from msgspec import Struct

from .. import words
from ..model import Action, Diagnosis, FailureClass, Run, Status, Totals, Verdict
from .calls import Call, align, calls_of_both, have_text, in_workspace


class ComparedRun(Struct, frozen=True):
    run_id: str
    format: str
    verdict: Verdict
    summary: str
    totals: Totals


class CallSummary(Struct, frozen=True):
    step: int
    tool: str
    action: Action
    line: str
    outcome: str


class CallDiff(Struct, frozen=True):
    """A call that only one run made, or that both made with another result or another edit."""

    kind: Literal["only_a", "only_b", "outcome", "content"]
    a: CallSummary | None
    b: CallSummary | None


class Divergence(Struct, frozen=True):
    """Where the runs first differ: what each did next, or None if it made no more calls."""

    after: int  # how many calls they had in common until then
    a: CallSummary | None
    b: CallSummary | None


class ValueDiff(Struct, frozen=True):
    """A file, a check or a total, with its value in each run. None where a run has none."""

    name: str
    a: str | None
    b: str | None


class Difference(Struct, frozen=True):
    same: bool  # in calls, files, checks and verdict; totals do not count
    a: ComparedRun
    b: ComparedRun
    by_text: bool  # False where a run kept no text, so that only kinds of call are compared
    shared: int  # the calls that are alike
    divergence: Divergence | None = msgspec.field(name="parting")  # the released JSON key
    calls: tuple[CallDiff, ...]
    files: tuple[ValueDiff, ...]
    checks: tuple[ValueDiff, ...]


class Diagnosed(Protocol):
    """A run with its diagnosis, as a `Report` has them."""

    @property
    def run(self) -> Run: ...
    @property
    def diagnosis(self) -> Diagnosis: ...


def compare(first: Diagnosed, second: Diagnosed) -> Difference:
    """Where both runs are loaded with their full text, what their edits wrote counts too."""
    a, b = calls_of_both(first.run, second.run)
    side_a, side_b = _side(first.diagnosis), _side(second.diagnosis)
    by_text = have_text(first.run, second.run)
    pairs = align([call.key for call in a], [call.key for call in b])
    changes = [_change(_at(a, i), _at(b, j)) for i, j in pairs]
    calls = tuple(filter(None, changes))
    after = next((index for index, change in enumerate(changes) if change), len(changes))
    divergence = Divergence(after, _summary(_at(a, after)), _summary(_at(b, after)))
    files = tuple(_changes(_files(a, by_text), _files(b, by_text)))
    checks = tuple(_changes(_checks(a, by_text), _checks(b, by_text)))
    return Difference(
        same=not (calls or files or checks) and side_a.verdict is side_b.verdict,
        a=side_a,
        b=side_b,
        by_text=by_text,
        shared=len(changes) - len(calls),
        divergence=divergence if calls else None,
        calls=calls,
        files=files,
        checks=checks,
    )


def _side(found: Diagnosis) -> ComparedRun:
    return ComparedRun(found.run_id, found.format, found.verdict, found.summary, found.totals)


def _at(sequence: Sequence[Call], index: int | None) -> Call | None:
    return sequence[index] if index is not None and index < len(sequence) else None


def _summary(call: Call | None) -> CallSummary | None:
    if call is None:
        return None
    step = call.step
    return CallSummary(
        step.number, words.label(step), call.action, words.summary(step), _outcome(call)
    )


def _outcome(call: Call) -> str:
    """How a call ended, without what depends on the harness, such as an exit code."""
    step = call.ending
    if step.facts.check:
        return words.check(step.facts.check)
    if step.facts.failure and step.status in (None, Status.OK, Status.ERROR):
        cause = step.facts.failure.failure_class
        return "failed" if cause is FailureClass.OTHER else f"failed: {cause.replace('_', ' ')}"
    return words.outcome(step) if step.failed else ""


def _change(a: Call | None, b: Call | None) -> CallDiff | None:
    if a is None or b is None:
        return CallDiff("only_a" if a else "only_b", _summary(a), _summary(b))
    if _outcome(a) != _outcome(b):
        return CallDiff("outcome", _summary(a), _summary(b))
    # Arguments are comparable only if both runs used the same tool.
    if a.action is Action.EDIT and a.step.tool == b.step.tool:
        written = {_written(a), _written(b)}
        if None not in written and len(written) > 1:
            return CallDiff("content", _summary(a), _summary(b))
    return None


def _written(call: Call) -> str | None:
    body = call.step.body
    if body is None or body.arguments is None or call.step.facts.shell:
        return None
    return in_workspace(msgspec.json.encode(body.arguments, order="sorted").decode(), call.folder)


def _files(sequence: Sequence[Call], by_text: bool) -> dict[str, str]:
    applied = [call for call in sequence if call.step.changed]
    if not by_text:
        count = len({file for call in applied for file in call.step.facts.changed})
        return {"changed": words.plural(count, "file")}
    edits = Counter(path for call in applied for path in call.changed)
    return {path: words.plural(count, "edit") for path, count in edits.items()}


def _checks(sequence: Sequence[Call], by_text: bool) -> dict[str, str]:
    """Each check's last result, named by its first command, or numbered if no text is kept."""
    names: dict[int, str] = {}
    results = {}
    for call in sequence:
        if check := call.ending.facts.check:
            name = call.target if by_text else f"check {len(names) + 1}"
            results[names.setdefault(check.number, name)] = words.check(check)
    return results


def _changes(a: Mapping[str, str], b: Mapping[str, str]) -> Iterator[ValueDiff]:
    for name in {**a, **b}:
        if a.get(name) != b.get(name):
            yield ValueDiff(name, a.get(name), b.get(name))
