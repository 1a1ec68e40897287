"""The model's provider or the harness failed."""

from itertools import takewhile

from ...model import Cause, Confidence, Kind, Step
from ...words import plural
from ..advice import cause_of, failed, remedy
from ..index import Index
from ..leads import Found, Lead, cite_all, finding
from ..naming import named
from ..overflow import overflow

_TROUBLE = (Kind.ERROR, Kind.RETRY)
_PROGRESS = (Kind.CALL, Kind.REPLY, Kind.PROMPT)


def provider_error(index: Index) -> Found:
    turn = index.last
    tail = takewhile(lambda step: step.kind not in _PROGRESS, reversed(turn.steps))
    fatal = [step for step in tail if step.kind in _TROUBLE][::-1]
    if fatal and turn.last.kind in _TROUBLE:
        yield from _fatal(index, fatal)
    survived = [step for step in index.run.steps if step.kind in _TROUBLE]
    if survived := [step for step in survived if step.number in index.recovery]:
        alike = len(set(map(cause_of, survived))) == 1
        how = failed(survived[0]) if alike else "failed"
        said = f"{plural(len(survived), 'model request')} {how}; a later one went through."
        yield finding("provider_error", said, cite_all(*survived, fact="failure"), recovered=True)


def _repeats(error: Step, call: Step) -> bool:
    known = cause_of(error) is not Cause.OTHER and cause_of(error) is cause_of(call)
    return known or error.facts.signature == call.facts.signature


def _fatal(index: Index, errors: list[Step]) -> Found:
    # A closing error often says only that the retries ran out.
    error = next((step for step in errors[::-1] if cause_of(step) is not Cause.OTHER), errors[-1])
    if cause_of(error) is Cause.CONTEXT_OVERFLOW and (lead := overflow(index, error)):
        yield lead
        return
    retries = sum(step.kind is Kind.RETRY for step in errors)
    tries = f", after {plural(retries, 'retry', 'retries')}" * (retries > 1)
    known = cause_of(error) is not Cause.OTHER
    what = f"a model request {failed(error)}" if known else "the provider or the harness failed"
    # Some frameworks let a tool's exception end the run.
    raised = [
        call
        for call in index.standing[-1:]
        if call.number + 1 == errors[0].number and _repeats(error, call)
    ]
    what = f"{named(raised[0])} {failed(raised[0])}" if raised else what
    yield Lead(
        kind="provider_error",
        title="A tool's error ended the run" if raised else "The provider or the harness failed",
        statement=f"The run ended without an answer when {what}{tries}.",
        evidence=cite_all(*raised, error, *errors, fact="failure"),
        confidence=Confidence.HIGH if errors[-1].kind is Kind.ERROR else Confidence.MEDIUM,
        check=f"Try the request of step {error.number} again. If it works, the fault has passed.",
        fix=f"{remedy(error)}, then resume from step {errors[0].number}.",
    )
