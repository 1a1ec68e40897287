"""Every failed call, as a finding. Most are harmless, so those of one class are told together."""

from collections import defaultdict

from ...model import LOOKS, Action, Step
from ...words import plural
from ..advice import failed
from ..index import Index
from ..leads import Found, cite_failure, finding
from ..naming import named, outcome_of, sentence


def failed_calls(index: Index) -> Found:
    alike = defaultdict(list)
    for step in index.failures:
        if step.outcome and step.facts.action is not Action.DELEGATE:  # those have their own rule
            how = "failed" if step.facts.check else failed(step, many=True)
            noun = "check" if step.facts.check else "call"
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
    how = outcome_of(step) if step.facts.check else failed(step)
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
