"""What was paid for again and again: large results, repeated results and missed caches."""

from ..model import Confidence, Run, Verdict, totals_of
from ..usage.carry import Carried, carried
from ..usage.context import cache_misses
from ..words import compact, percent, plural, steps
from .faults import Fault, Found, cite, cite_all, finding
from .wording import named, sentence

LARGE = 8_000  # tokens in one result
DOMINANT = 0.4  # of all input tokens
NOTABLE = 0.2
MISSED = 0.05  # a token costs about ten times as much without the cache
WORTH_SAVING = 50_000  # tokens
RESENT = 5  # requests: a result that is used at once is no waste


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
            fault = describe(run, group, percent(share))
            yield fault if share >= DOMINANT else fault.as_finding()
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


def _large(run: Run, loads: list[Carried], share: str) -> Fault:
    top, *others = loads
    step = run.steps[top.step - 1]
    rest = f"with {plural(len(others), 'other large result')}, " * bool(others)
    return Fault(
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


def _repeats(run: Run, loads: list[Carried], share: str) -> Fault:
    top = max(loads, key=lambda load: load.total)
    return Fault(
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
