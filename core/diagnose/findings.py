"""Findings that sum up a whole run: its failed calls, its retries and its longest waits."""

from collections import defaultdict
from collections.abc import Iterator

from ..model import LOOKS, Action, Finding, Kind, Step
from ..usage.timing import model_waits
from ..words import duration, plural
from .faults import cite, cite_all, cite_failure, finding
from .index import Index
from .problems import Subject, subject_of
from .wording import failed, named, outcome_of, sentence

LONG = 600  # seconds
_MEANT_TO_WAIT = (Action.ASK, Action.DELEGATE, Action.WAIT, Action.PLAN)


def run_findings(index: Index) -> list[Finding]:
    return [*_retries(index), *_waits(index), *_failed_calls(index)]


def _retries(index: Index) -> Iterator[Finding]:
    errors = [step for step in index.failures if step.kind in (Kind.ERROR, Kind.RETRY)]
    if errors := [step for step in errors if step.number in index.recovery]:
        how = failed(errors[0]) if len({step.failure_class for step in errors}) == 1 else "failed"
        said = f"{plural(len(errors), 'model request')} {how}; a later one went through."
        yield finding("provider_error", said, cite_all(*errors, fact="failure"), recovered=True)


def _waits(index: Index) -> Iterator[Finding]:
    calls = [step for step in index.calls if step.facts.action not in _MEANT_TO_WAIT]
    slowest = max(calls, key=lambda step: step.seconds or 0, default=None)
    if slowest and (seconds := slowest.seconds or 0) >= LONG:
        said = f"{sentence(named(slowest))} took {duration(seconds)}, with any wait for approval."
        yield finding("long_call", said, [cite(slowest)])
    number, wait = max(model_waits(index.run).items(), key=lambda each: each[1], default=(0, 0))
    if wait >= LONG:
        said = f"Nothing was recorded for {duration(wait)} before this step."
        yield finding("long_silence", said, [cite(index.run.steps[number - 1])])


def _failed_calls(index: Index) -> Iterator[Finding]:
    """Most are harmless, so those of one class are told together."""
    alike = defaultdict(list)
    for step in index.failures:
        if step.outcome and step.facts.action is not Action.DELEGATE:  # those have their own rule
            is_check = subject_of(step) is Subject.CHECK
            noun, how = ("check", "failed") if is_check else ("call", failed(step, many=True))
            alike[step.number in index.recovery, noun, how].append(step)
    for (recovered, noun, how), steps in sorted(alike.items(), key=lambda each: -len(each[1])):
        first = steps[0]
        if len(steps) > 1:
            example = f", starting with {named(first)}" if first.line else ""
            said = f"{plural(len(steps), noun)} {how}{example}."
        else:
            said = _single(first, index.recovery.get(first.number))
        yield finding(f"failed_{noun}", said, map(cite_failure, steps), recovered)


def _single(step: Step, recovery: Step | None) -> str:
    how = outcome_of(step) if subject_of(step) is Subject.CHECK else failed(step)
    hidden = " behind exit code 0" if step.facts.failure and step.facts.failure.hidden else ""
    return f"{sentence(named(step))} {how}{hidden}{_sequel(step, recovery)}."


def _sequel(step: Step, recovery: Step | None) -> str:
    if recovery is None or (
        step.facts.action in LOOKS and step.facts.names != recovery.facts.names
    ):
        return ""  # the agent only looked elsewhere
    if recovery.facts.check and not recovery.facts.check.ok:
        return f"; a check ran at step {recovery.number}"
    passed = step.facts.check and recovery.facts.check and recovery.facts.check.ok
    return f"; {'passed' if passed else 'put right'} at step {recovery.number}"
