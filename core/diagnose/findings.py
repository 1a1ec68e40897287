"""What is said of a run as a whole: its failed calls, retries, longest waits and waste."""

from collections import defaultdict
from collections.abc import Iterator

from ..model import (
    LOOKS,
    Action,
    Confidence,
    Finding,
    Incident,
    Kind,
    Run,
    Step,
    Verdict,
    finding,
    totals_of,
)
from ..usage.context import Carried, cache_misses, carried
from ..usage.timing import model_waits
from ..words import compact, duration, percent, plural, steps
from .index import Index
from .problems import Subject, subject_of
from .wording import Found, cite, cite_all, cite_failure, failed, named, outcome_of, sentence

LONG = 600  # seconds
_MEANT_TO_WAIT = (Action.ASK, Action.DELEGATE, Action.WAIT, Action.PLAN)

LARGE = 8_000  # tokens in one result
DOMINANT = 0.4  # of all input tokens
NOTABLE = 0.2
MISSED = 0.05  # a token costs about ten times as much without the cache
WORTH_SAVING = 50_000  # tokens
RESENT = 5  # requests: a result that is used at once is no waste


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
    for (recovered, noun, how), calls in sorted(alike.items(), key=lambda each: -len(each[1])):
        first = calls[0]
        if len(calls) > 1:
            example = f", starting with {named(first)}" if first.line else ""
            said = f"{plural(len(calls), noun)} {how}{example}."
        else:
            said = _single(first, index)
        yield finding(f"failed_{noun}", said, map(cite_failure, calls), recovered)


def _single(step: Step, index: Index) -> str:
    how = outcome_of(step) if subject_of(step) is Subject.CHECK else failed(step)
    hidden = " behind exit code 0" if step.facts.failure and step.facts.failure.hidden else ""
    return f"{sentence(named(step))} {how}{hidden}{_sequel(step, index)}."


def _sequel(step: Step, index: Index) -> str:
    if undo := index.undone.get(step.number):
        return f", on a change that was undone at step {undo.number}"
    recovery = index.recovery.get(step.number)
    if recovery is None or (
        step.facts.action in LOOKS and step.facts.names != recovery.facts.names
    ):
        return ""  # the agent only looked elsewhere
    if recovery.facts.check and not recovery.facts.check.ok:
        return f"; a check ran at step {recovery.number}"
    passed = step.facts.check and recovery.facts.check and recovery.facts.check.ok
    return f"; {'passed' if passed else 'put right'} at step {recovery.number}"


def waste(run: Run) -> Found:
    loads = carried(run)
    large = [load for load in loads if load.tokens >= LARGE and load.requests >= RESENT]
    groups = (
        (large, _large),
        (_repeated(run, loads), _repeats),
    )
    for group, describe in groups:
        share = sum(load.share for load in group)
        if share >= NOTABLE and sum(load.total for load in group) >= WORTH_SAVING:
            incident = describe(run, group, percent(share))
            yield incident if share >= DOMINANT else incident.as_finding()
    misses = cache_misses(run)
    lost, sent = sum(miss.tokens for miss in misses), totals_of(run).input_tokens or 0
    if lost >= max(WORTH_SAVING, sent * MISSED):
        said = (
            f"{plural(len(misses), 'request')} missed the cache and resent {compact(lost)} tokens."
        )
        numbers = (min(miss.step, len(run.steps)) for miss in misses)
        yield finding("cache_misses", said, (cite(run.steps[at - 1]) for at in numbers))


def _repeated(run: Run, loads: list[Carried]) -> list[Carried]:
    """The copies of results that their agent had already been given, in the order of the run."""
    seen = set()
    copies = []
    for load in sorted(loads, key=lambda load: load.step):
        step = run.steps[load.step - 1]
        if (key := (step.agent, step.facts.output)) in seen:
            copies.append(load)
        seen.add(key)
    return copies


def _large(run: Run, loads: list[Carried], share: str) -> Incident:
    top, *others = loads
    step = run.steps[top.step - 1]
    rest = f"with {plural(len(others), 'other large result')}, " if others else ""
    return Incident(
        kind="large_result",
        title="A large result was paid for again and again",
        statement=f"{sentence(named(step))} returned about {compact(top.tokens)} tokens, "
        f"sent with {plural(top.requests, 'request')}: {rest}{share} of all input tokens.",
        evidence=cite_all(*(run.steps[load.step - 1] for load in loads)),
        verdict=Verdict.EXPENSIVE,
        confidence=Confidence.MEDIUM,
        check=f"See whether the later steps needed all that step {top.step} returned.",
        fix=f"At step {top.step}, search or take a part instead, or leave it to a subagent.",
    )


def _repeats(run: Run, loads: list[Carried], share: str) -> Incident:
    top = max(loads, key=lambda load: load.total)
    return Incident(
        kind="repeated_results",
        title="The same results were fetched again and again",
        statement=f"{plural(len(loads), 'call')}, such as {named(run.steps[top.step - 1])}, "
        f"fetched what the agent already had: {share} of all input tokens.",
        evidence=cite_all(*(run.steps[load.step - 1] for load in (top, *loads))),
        verdict=Verdict.EXPENSIVE,
        confidence=Confidence.MEDIUM,
        check=f"See whether anything had changed before {steps((load.step for load in loads), 3)}.",
        fix=f"Tell the agent to use what it has read instead of repeating step {top.step}.",
    )
