"""The provider or the harness ended the turn: an error, a full context, a budget or a cut reply."""

from itertools import takewhile

from ...model import Confidence, FailureClass, Kind, Step, Stop, Turn, Verdict
from ...usage.context import CHARACTERS_PER_TOKEN
from ...words import compact, plural
from ..faults import Fault, Found, cite, cite_all, finding
from ..index import Index, after
from ..wording import failed, named, remedy

LARGE = 20_000  # characters in one result
FILLS_A_CONTEXT = 100_000  # characters in the results just before a record stops
_ERRORS = (Kind.ERROR, Kind.RETRY)


def provider_error(turn: Turn, index: Index) -> Found:
    if turn.last.kind not in _ERRORS:
        return
    tail = takewhile(lambda s: s.kind not in (Kind.CALL, Kind.REPLY, Kind.PROMPT), turn.own[::-1])
    errors = [step for step in tail if step.kind in _ERRORS][::-1]
    # A closing error often says only that the retries ran out.
    error = next(
        (step for step in errors[::-1] if step.failure_class is not FailureClass.OTHER), errors[-1]
    )
    if error.failure_class is FailureClass.CONTEXT_OVERFLOW and (fault := overflow(turn, error)):
        yield fault
        return
    retries = sum(step.kind is Kind.RETRY for step in errors)
    tries = f", after {plural(retries, 'retry', 'retries')}" * (retries > 1)
    known = error.failure_class is not FailureClass.OTHER
    what = f"a model request {failed(error)}" if known else "the provider or the harness failed"
    # Some frameworks let a tool's exception end the run.
    raised = [
        call
        for call in turn.calls[-1:]
        if call.facts.failure and call.number + 1 == errors[0].number
        if (known and call.failure_class is error.failure_class)
        or call.facts.signature == error.facts.signature
    ]
    what = f"{named(raised[0])} {failed(raised[0])}" if raised else what
    yield Fault(
        kind="provider_error",
        incident="harness",
        title="A tool's error ended the run" if raised else "The provider or the harness failed",
        statement=f"The turn ended without an answer when {what}{tries}.",
        evidence=cite_all(*raised, error, *errors, fact="failure"),
        confidence=Confidence.HIGH if errors[-1].kind is Kind.ERROR else Confidence.MEDIUM,
        check=f"Try the request of step {error.number} again. If it works, the fault has passed.",
        fix=remedy(error, f", then resume from step {errors[0].number}."),
    )


def overflow(turn: Turn, error: Step | None) -> Fault | None:
    """The results that filled the context window. Without the provider's `error`, it is a guess."""
    recent = turn.calls if error else list(takewhile(_is_large, reversed(turn.calls)))[::-1]
    biggest = max((step.facts.result_size for step in recent), default=0)
    large = [step for step in recent if _is_large(step) and 2 * step.facts.result_size > biggest]
    size = sum(step.facts.result_size for step in large)
    compacted = any(step.kind is Kind.COMPACTION for step in turn.own)
    if not large or not (error or size >= FILLS_A_CONTEXT / (1 + compacted)):
        return None
    first, tokens = large[0], compact(size // CHARACTERS_PER_TOKEN)
    load = f"about {tokens} tokens came back in {plural(len(large), 'result')}"
    return Fault(
        kind="context_overflow",
        incident="harness",
        title="Large results filled the context window",
        statement=f"The provider refused the request as too long, after {load}."
        if error
        else f"The record stops right after {load}, which may have filled the context window.",
        evidence=[cite(first), *cite_all(error, fact="failure"), *cite_all(*large[1:])],
        verdict=Verdict.FAILED if error else Verdict.UNFINISHED,
        confidence=Confidence.HIGH if error else Confidence.MEDIUM,
        check=f"Compare the model's context window with what was read from step {first.number} on.",
        fix=f"Start again, and replace {named(first)} with a search, or take a part at a time.",
    )


def limit(turn: Turn, index: Index) -> Found:
    reached = [step for step in turn.own if step.kind is Kind.LIMIT][-1:]
    if reached and (not turn.limit or after(index.calls, turn.own[-1])):
        said = "A budget ran out, and the run went on afterwards."
        yield finding("limit", said, cite_all(*reached), recovered=True)
    if not turn.limit:
        return
    done = turn.claims_done
    resume = f" after step {turn.calls[-1].number}" if turn.calls else ""
    yield Fault(
        kind="limit",
        incident="harness",
        title="The run's budget ran out",
        statement=f"The harness stopped the run at a limit, after "
        f"{plural(len(turn.calls), 'tool call')} in this turn.",
        evidence=cite_all(turn.limit, None if done else turn.answer),
        against=cite_all(turn.answer if done else None, fact="claim"),
        verdict=Verdict.STALLED,
        confidence=Confidence.MEDIUM if done else Confidence.HIGH,
        check=f"Compare what was asked with what had been done by step {turn.limit.number}.",
        fix=f"Resume{resume} with a higher limit, or split the task.",
    )


def cut_off(turn: Turn, index: Index) -> Found:
    last = turn.last
    if last.stop is Stop.REFUSAL:
        yield Fault(
            kind="refusal",
            incident="harness",
            title="The model refused",
            statement="The model or its provider's filter refused to go on.",
            evidence=[cite(last)],
            check=f"Read what came just before step {last.number} for what set the filter off.",
            fix=f"Reword the request or leave that out, and resume from step {last.number}.",
        )
    elif last.stop is Stop.LENGTH:
        written = (step for step in turn.own[::-1] if step.kind in (Kind.REPLY, Kind.CALL))
        parts = list(takewhile(lambda step: step.stop is Stop.LENGTH, written))[::-1] or [last]
        again = f" {len(parts)} times in a row" * (len(parts) > 1)
        yield Fault(
            kind="cut_off",
            incident="harness",
            title="The answer was cut off",
            statement=f"The reply hit the output limit{again} and was never completed.",
            evidence=cite_all(*parts),
            check=f"Read the end of step {last.number}: it should stop in the middle.",
            fix=f"Raise the output token limit, or ask for step {parts[0].number} in parts.",
        )


def _is_large(step: Step) -> bool:
    return step.facts.result_size >= LARGE
