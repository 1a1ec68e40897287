"""A call that the task depended on failed, and nothing made up for it."""

from ...model import CLAIMS, Cause, Confidence, Step, Tag, Verdict
from ..advice import cause_of, failed, remedy
from ..index import Index, between
from ..leads import Found, Lead, cite_all, cite_answer
from ..naming import named, sentence
from ..obstacles import Obstacle, is_work, obstacles
from ..recovery import SLIPS
from ..stakes import matters
from ..turns import Turn
from .loop import NEAR
from .unapplied_edit import is_lost_edit

_LACKS = (Cause.MISSING_MODULE, Cause.MISSING_PROGRAM, Cause.NOT_FOUND)
_TYPOS = (*SLIPS, Cause.MISSING_PROGRAM)
_HEADINGS = {
    Cause.TIMEOUT: ("timeout", "A call hung until it timed out"),
    Cause.BLOCKED: ("denied", "A needed action was not allowed"),
}


def unrecovered(index: Index) -> Found:
    turn, met = index.last, obstacles(index)
    fatal = [each for each in met if matters(index, each)]
    fatal = [each for each in fatal if not (turn.answer and is_lost_edit(each.last))]
    if not fatal:
        return
    worst = min(fatal, key=lambda each: _harmlessness(turn, each))
    if not turn.answer:  # only the last few tries can be why it ended
        tries = [step for step in worst.tries if len(between(turn.calls, step)) < NEAR]
        yield _lead(turn, tries, "the run ended there without an answer")
    elif cause := _first_cause(index, met, worst):
        symptom = worst.tries[0]
        yield _lead(turn, cause, f"step {symptom.number} then lacked what it needed", symptom)
    else:
        # A false word about this very call is what misleads, so it is the decisive step.
        # Not so for a rejected patch, which is cited as any edit that did not apply.
        vouched = turn.vouches_for(worst.last) and not turn.owns_up
        lies = vouched and worst.cause is not Cause.EDIT_MISMATCH
        silent = not (turn.owns_up or turn.speaks_of(worst.last))
        vouches = vouched or (silent and turn.said(*CLAIMS))
        sequel = "the answer reports success anyway" if vouches else "nothing later made up for it"
        yield _lead(
            turn, worst.tries, sequel, claim=turn.answer if lies else None, other=worst.went_on
        )


def _harmlessness(turn: Turn, obstacle: Obstacle) -> tuple[bool, ...]:
    """What the answer blames comes first, and a mere look or a likely typo last."""
    typo = obstacle.cause in _TYPOS and obstacle.went_on is not None
    return (
        not turn.regrets(obstacle.last),
        not is_work(obstacle.last),
        typo,
        obstacle.cause in SLIPS,
    )


def _first_cause(index: Index, met: list[Obstacle], symptom: Obstacle) -> list[Step] | None:
    """Something is missing because the build or the call that was to provide it failed."""
    if symptom.cause not in _LACKS:
        return None
    builds = [
        step for step in index.standing if step.facts.check and step.facts.check.kind == "build"
    ]
    causes = [each.tries for each in met if is_work(each.last) and each.cause not in _TYPOS]
    candidates = filter(None, [builds[-1:], *causes])
    return next((tries for tries in candidates if tries[0].number < symptom.tries[0].number), None)


def _lead(
    turn: Turn,
    tries: list[Step],
    sequel: str,
    symptom: Step | None = None,
    claim: Step | None = None,
    other: Step | None = None,
) -> Lead:
    step, admitted = tries[0], turn.said(Tag.ADMITS)
    kind, title = _HEADINGS.get(
        cause_of(step), ("unrecovered_failure", "A failure was never recovered")
    )
    times = sum(each.facts.similar == step.facts.similar for each in tries)
    return Lead(
        kind=kind,
        title=title,
        statement=f"{sentence(named(step))} {failed(step, times)}, and {sequel}.",
        evidence=cite_all(claim, fact="claim")
        + cite_all(*tries[:3], symptom, fact="failure")
        + cite_answer(turn),
        against=cite_all(None if admitted else other),
        verdict=Verdict.STALLED if kind == "timeout" else Verdict.FAILED,
        confidence=Confidence.HIGH if admitted else Confidence.MEDIUM,
        check=f"See whether the work of step {step.number} got done in some other way.",
        fix=f"{remedy(step)}, then repeat {named(step)}.",
    )
