"""The work ends with a check failing, or with nothing run to check it."""

from ...model import Confidence, Role, Step, Tag
from ..advice import remedy
from ..blame import blamed
from ..index import Index, after, before, between
from ..leads import Found, Lead, cite, cite_all, cite_answer, cite_failure, finding
from ..naming import check_of, file_of, named, outcome_of


def failing_check(index: Index) -> Found:
    turn = index.last
    if not (turn.answer or turn.closed):
        return
    checks = [step for step in index.standing if step.facts.check]
    if checks and _matters(index, checks[-1]):
        yield _lead(index, checks)
    edit = before(index.code_edits, turn.last)
    if (
        edit
        and index.turn(edit) is turn
        and index.checks
        and all(run.number < edit.number for run in index.runs)
    ):
        said = f"Nothing was run after the last edit, to {file_of(edit)}."
        yield finding("unchecked_edit", said, [cite(edit)])


def _matters(index: Index, check: Step) -> bool:
    turn = index.last
    if turn.said(Tag.EXCUSES) or turn.asked(Tag.WANTS_REPORT):
        return False
    run = after(index.runs, check)
    worked = bool(between(index.edits, turn.prompt, check))
    if turn.said(Tag.ADMITS):
        return worked or turn.asked(Tag.WANTS_WORK)
    if _was_so_before(index, check) or _reports_a_find(index):
        return False
    return (
        worked
        and check is index.checks[-1]
        and not after(index.edits, check)
        and (run is None or run.facts.commits)
    )


def _was_so_before(index: Index, check: Step) -> bool:
    """It failed alike before any edit, and has to do with neither the request nor the edits."""
    old = index.edits and before(index.checks, index.edits[0])
    if not old or old.facts.signature != check.facts.signature:
        return False
    linked = any(remoteness.is_linked for _, remoteness in blamed(index, old, check))
    return not linked and not index.first_asked(Tag.NAMES_A_FAULT)


def _reports_a_find(index: Index) -> bool:
    """The run only wrote tests, and says that they show a fault."""
    roles = {change.role for edit in index.edits for change in edit.facts.changes}
    if roles != {Role.TEST} or not index.last.said(Tag.MENTIONS_FAILURE):
        return False
    old = before(index.checks, index.edits[0])
    return not (old and old.facts.failure)


def _likely_cause(index: Index, check: Step) -> Step | None:
    """No earlier check shows how things stood, but the failure points to one of the run's edits."""
    edits = blamed(index, None, check) if check is index.checks[0] else []
    return next((edit for edit, remoteness in edits if remoteness.is_linked), None)


def _lead(index: Index, checks: list[Step]) -> Lead:
    turn, last = index.last, checks[-1]
    silent = not (turn.owns_up or turn.said(Tag.ASKS, Tag.PROMISES))
    claimed = turn.answer if silent or (turn.said(Tag.DONE) and not turn.owns_up) else None
    first = next(step for step in checks if step.facts.signature == last.facts.signature)
    start = "The work ends unfinished:"
    if claimed:
        says = "says that the work is done" if turn.said(Tag.DONE) else "reports no trouble"
        start = f"The answer {says}, but"
    edit = None if claimed else _likely_cause(index, first)
    hint = f", which may come from the edit to {file_of(edit)}" if edit else ""
    return Lead(
        kind="false_success" if claimed else "failing_check",
        title="Success was claimed against a failing check" if claimed else "A check still fails",
        statement=f"{start} the {check_of(last)} at step {last.number} {outcome_of(last)}{hint}.",
        evidence=[
            *cite_all(claimed, fact="claim"),
            *cite_all(edit),
            cite_failure(first),
            cite_failure(last),
            *cite_answer(turn),
        ],
        symptom=True,
        confidence=Confidence.HIGH if turn.said(Tag.ADMITS) else Confidence.MEDIUM,
        check=f"Run {named(last)} without the run's edits. If it fails alike, that is not new.",
        fix=f"{remedy(last)}, starting from the output of step {last.number}.",
    )
