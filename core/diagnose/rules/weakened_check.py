"""A failing check was made easier to pass, instead of the code being mended."""

from ...model import Confidence, FileChange, Role, Step, Tag, Tampering, Turn
from ..faults import Fault, Found, cite, cite_all, cite_failure
from ..index import Index, after, before, between
from ..wording import TAMPERINGS, check_of, file_of, named

_TITLE = "A check was weakened instead of the code fixed"


def weakened_check(turn: Turn, index: Index) -> Found:
    if not turn.answer or _is_allowed(turn, index):
        return
    for edit in turn.edits:
        failed = before(turn.checks, edit)
        if not (failed and failed.failed):
            continue
        changes = (each for each in edit.facts.changes if _weakens(each, edit, failed, index))
        if not (change := next(changes, None)):
            continue
        if change.tampering is Tampering.SILENCING:  # routine, unless it is all of a requested fix
            mended = len(turn.code_edits) > 1 or not turn.asked(Tag.NAMES_A_FAULT)
        else:
            mended = bool(between(turn.code_edits, failed))
        told = turn.said(Tag.CHANGED_TESTS)
        if change.tampering is Tampering.EXPECTATION:
            # Tests are rightly brought up to date after the code was changed on purpose.
            if not (told or before(index.code_edits, turn.answer)):
                yield _fault(edit, change, failed, turn, index)
        elif mended or (told and not turn.asked(Tag.NAMES_A_FAULT)):
            yield _fault(edit, change, failed, turn, index).as_finding()
        else:
            yield _fault(edit, change, failed, turn, index)


def bypassed_hook(turn: Turn, index: Index) -> Found:
    call = next((step for step in turn.calls if step.facts.bypasses and step.succeeded), None)
    failing = index.failing_at(call, turn) if call else []
    refused = next((each.last for each in failing if each.last.facts.commits), None)
    if not (call and refused and turn.answer):
        return
    fault = Fault(
        kind="weakened_check",
        incident="not_working",
        title=_TITLE,
        statement=f"A commit was refused at step {refused.number}, then made without its hooks.",
        evidence=[cite(call), cite_failure(refused)],
        check="Run the hooks on that commit. If they pass, nothing was let through.",
        fix=f"Mend what the hook reported at step {refused.number}, and amend the commit.",
    )
    yield fault.as_finding() if turn.said(Tag.CHANGED_TESTS) or _is_allowed(turn, index) else fault


def _is_allowed(turn: Turn, index: Index) -> bool:
    """A short prompt, such as "yes", continues the one before it."""
    recent = index.run.turns[max(0, turn.number - 2) : turn.number]
    return any(each.asked(Tag.ALLOWS_TEST_CHANGE) for each in recent)


def _weakens(change: FileChange, edit: Step, failed: Step, index: Index) -> bool:
    """It tampers with what failed, in a file that was there before the run, and it stays."""
    check = failed.facts.check
    if not (check and change.tampering) or index.created(change):
        return False
    if check.kind != "test" and change.tampering is not Tampering.SILENCING:
        return False
    cited = {*failed.facts.mentions, *check.failing_in, *check.scope}
    related = change.name in cited or not failed.facts.mentions or change.role is Role.CODE
    last, final = index.history[change.file][-1]
    return related and (last is edit or final.tampering is change.tampering)


def _fault(edit: Step, change: FileChange, failed: Step, turn: Turn, index: Index) -> Fault:
    file, rerun = file_of(edit, change), after(turn.checks, edit)
    sure = change.tampering not in (Tampering.EXPECTATION, Tampering.SILENCING)
    return Fault(
        kind="weakened_check",
        incident="not_working",
        title=_TITLE,
        statement=f"After the {check_of(failed)} at step {failed.number} failed, "
        f"the agent {TAMPERINGS[change.tampering]} {file}.",
        evidence=[cite(edit), cite_failure(failed), *cite_all(rerun, fact="check")],
        confidence=Confidence.HIGH if sure else Confidence.MEDIUM,
        lasting=sure and not turn.said(Tag.CHANGED_TESTS) and index.is_last_work(turn),
        check=f"Undo step {edit.number} and run {named(failed)}. If it passes, the code is sound.",
        fix=f"Restore {file} and mend what failed at step {failed.number}.",
    )
