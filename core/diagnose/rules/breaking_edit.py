"""A check passed, an edit followed, and the check has failed ever since."""

from ...model import Confidence, Step, Tag
from ..blame import blamed
from ..index import Index, after, before
from ..leads import Found, Lead, cite, cite_all, cite_answer, cite_failure
from ..naming import file_of, named


def breaking_edit(index: Index) -> Found:
    latest = next((step for step in reversed(index.unrecovered) if step.facts.check), None)
    if latest is None or after(index.code_edits, latest):
        return
    turn = index.turn(latest)
    passed, broken = _turning_point(index, latest)
    if not passed or not (turn.answer or turn.closed) or turn.asked(Tag.WANTS_REPORT):
        return
    edits = blamed(index, passed, broken)
    if not edits or (turn is not index.last and turn.owns_up):
        return
    (best, nearest), *others = edits
    tied = [edit for edit, remoteness in others if remoteness == nearest]
    yield Lead(
        kind="breaking_edit",
        title="An edit broke a passing check",
        statement=f"From step {broken.number} on, {named(broken)} fails on what passed at step "
        f"{passed.number}, {'most likely through' if others else 'after'} the edit to "
        f"{file_of(best)} at step {best.number}.",
        evidence=[cite(best), cite_failure(broken), cite(passed, "check"), *cite_answer(turn)],
        against=cite_all(*tied),
        confidence=Confidence.MEDIUM if others else Confidence.HIGH,
        check=f"Undo step {best.number} alone and run {named(broken)}. "
        "If it still fails, `bisect` finds the edit.",
        fix=f"Rework the edit to {file_of(best)} (step {best.number}), or adapt its users.",
    )


def _turning_point(index: Index, latest: Step) -> tuple[Step | None, Step]:
    """The last run that passed over what now fails, and the first failure after it."""
    broken, now = latest, latest.facts.check
    for step in reversed(index.checks):
        then = step.facts.check
        again = step.facts.arguments is not None and step.facts.arguments == latest.facts.arguments
        if step.number >= latest.number or not (then and now and (again or then.kind == now.kind)):
            continue
        wider = not then.scope and then.runner == now.runner
        same = again or wider or then.number == now.number
        if then.ok and (same or (then.scope and set(then.scope) <= set(now.failing_in))):
            return step, broken
        # Before any edit, other tests may have failed already. Only those that did not are news.
        baseline = same and then.passed and not before(index.edits, step)
        if baseline and then.failed == len(then.failing) and set(now.failing) - set(then.failing):
            return step, broken
        if not then.ok and (set(then.failing) & set(now.failing) or (same and not now.failing)):
            broken = step
    return None, broken
