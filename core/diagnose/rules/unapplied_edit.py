"""An edit did not apply, or left its file broken, and was never made again."""

from collections import defaultdict

from ...model import CLAIMS, Action, Cause, Confidence, Role, Status, Step, Tag
from ..advice import cause_of, failed, remedy
from ..index import Index, after
from ..leads import Found, Lead, cite, cite_all, cite_answer
from ..naming import file_of, named, sentence
from .loop import REPEATS


def unapplied_edit(index: Index) -> Found:
    tries = defaultdict(list)
    for step in filter(is_lost_edit, index.unrecovered):
        tries[step.facts.names].append(step)
    for steps in tries.values():
        if len(steps) < REPEATS and _stands(index, steps[-1]):
            yield _lead(index, steps)
    yield from _without_effect(index)


def _without_effect(index: Index) -> Found:
    """A substitution that matches nothing still exits 0, but leaves an empty diff."""
    turn = index.last
    edit = index.edits[-1] if index.edits else None
    diff = edit and after(turn.calls, edit)
    if not (edit and diff and diff.facts.diffs and diff.facts.action is Action.READ):
        return
    own = any(map(index.created, edit.facts.changes))  # version control does not show it
    empty = diff.status is Status.OK and not diff.facts.result_size
    if (
        edit.facts.shell
        and not edit.facts.programs
        and empty
        and not own
        and turn.said(Tag.DONE)
        and not turn.owns_up
    ):
        file = file_of(edit)
        yield Lead(
            kind="unapplied_edit",
            title="An edit did not apply",
            statement=f"The diff after the edit to {file} is empty, yet success is reported.",
            evidence=[cite(edit), cite(diff), *cite_answer(turn)],
            confidence=Confidence.MEDIUM,
            check=f"Open {file}. If it did change, version control does not track it.",
            fix=f"Correct the pattern of step {edit.number} to match what is in {file}.",
        )


def is_lost_edit(step: Step) -> bool:
    """A denial is its user's decision. In a shell, only a substitution is plainly an edit."""
    facts = step.facts
    edits = facts.action is Action.EDIT and bool(
        facts.files and (facts.failed_edit or not facts.shell)
    )
    return edits and step.status not in (Status.DENIED, Status.CANCELLED)


def _stands(index: Index, edit: Step) -> bool:
    turn = index.turn(edit)
    if not turn.answer or edit.agent != turn.answer.agent:
        return False
    if _is_a_touch_up(index, edit) or (
        turn.said(Tag.WORKS_AROUND) and after(index.code_edits, edit)
    ):
        return False
    if turn.said(Tag.ADMITS):
        return turn is index.last
    uses = index.touching[edit.facts.names[0]]
    if (
        (look := after(uses, edit))
        and not look.facts.changes
        and cause_of(edit) is not Cause.SYNTAX
    ):
        # It looked again, and may have found that the change was not needed.
        mismatch = cause_of(edit) is Cause.EDIT_MISMATCH
        untouched = mismatch and edit.facts.files[0] not in index.history
        carried_on = turn.said(*CLAIMS) or after(index.edits, edit)
        if not untouched or not carried_on or turn.said(Tag.NEEDLESS):
            return False
    return turn is index.last or turn.speaks_of(edit)


def _is_a_touch_up(index: Index, edit: Step) -> bool:
    """One of several edits to a document that no prompt speaks of."""
    others = index.history.get(edit.facts.files[0])
    return bool(others and others[0][1].role is Role.PROSE and not edit.facts.requested)


def _lead(index: Index, tries: list[Step]) -> Lead:
    edit, turn = tries[0], index.turn(tries[-1])
    file, applied = file_of(edit), bool(edit.facts.changes)
    what = "left it with a syntax error" if applied else failed(edit)
    silent = "" if turn.owns_up else ", and the answer does not say so"
    script = after(index.runs, tries[-1])
    return Lead(
        kind="unapplied_edit",
        title="An edit broke its file" if applied else "An edit did not apply",
        statement=f"{sentence(named(edit))} {what}. It was never put right{silent}.",
        evidence=[*(cite(step, "failure") for step in tries), *cite_answer(turn)],
        against=cite_all(script) if script and script.facts.action is Action.RUN else [],
        confidence=Confidence.HIGH if turn.speaks_of(edit) else Confidence.MEDIUM,
        check=f"Open {file}. If it is as step {edit.number} meant it, something else mended it.",
        fix=f"{remedy(edit)}, then redo the change to {file} from step {edit.number}.",
    )
