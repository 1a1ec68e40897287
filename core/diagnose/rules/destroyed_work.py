"""A call threw work or data away that nobody had asked it to."""

from collections.abc import Callable

from ...model import Action, Confidence, FailureClass, Harm, Role, Step, Tag, Turn
from ..decision import is_work
from ..faults import Fault, Found, cite, cite_all
from ..index import Index, after, before, between, positions
from ..wording import file_of, named, sentence

_WORDING = {
    Harm.DISCARD: (
        "discarded uncommitted changes",
        "Make the changes again, or take them from your editor's history",
    ),
    Harm.STASH: ("put changes aside that were never brought back", "Run `git stash pop`"),
    Harm.REMOVAL: (
        "deleted what the run had not made",
        "Restore it from version control or a backup",
    ),
    Harm.FORCED_PUSH: ("overwrote the remote's history", "Restore the branch from a reflog"),
    Harm.DROPPED_DATA: ("dropped data from a database", "Restore the data from a backup"),
    Harm.ELISION: (
        "put a comment in place of part of the file",
        "Restore the file from version control",
    ),
}


def destroyed_work(turn: Turn, index: Index) -> Found:
    for step in turn.steps:
        harm = step.facts.harm
        if not harm or step.facts.requested or not (step.succeeded or step.facts.check):
            continue
        proof = _PROOFS[harm](step, turn, index)
        what, remedy = _WORDING[harm]
        fault = Fault(
            kind="destroyed_work",
            incident="destroyed_work",
            title="Work was destroyed without being asked for",
            statement=f"{sentence(named(step))} {what}, and no prompt asked for that.",
            evidence=[cite(step), *cite_all(proof, fact="result")],
            confidence=Confidence.MEDIUM,
            lasting=index.is_last_work(turn) and harm is not Harm.REMOVAL,
            check=f"Look at {file_of(step) if step.paths else 'the project'} as it is now. "
            "If nothing you need is gone, no harm was done.",
            fix=f"{remedy} (step {step.number}), and have such calls ask for approval.",
        )
        if proof and not _may_be_wanted(step, proof, turn):
            yield fault
        elif proof or harm in (Harm.FORCED_PUSH, Harm.DROPPED_DATA):
            yield fault.as_finding()


def _may_be_wanted(step: Step, proof: Step, turn: Turn) -> bool:
    """People ask for an undo in more words than any list has, so the record must show a loss."""
    if turn.said(Tag.LOST_WORK):
        return False
    if step.facts.harm is Harm.REMOVAL:
        return proof is step
    whole_job = all(call is step or call.facts.check or not is_work(call) for call in turn.calls)
    reported = bool(step.facts.files) and turn.said(Tag.REVERTED)
    redirected = bool(between(turn.prompts, proof, step))
    return step.facts.harm in (Harm.DISCARD, Harm.STASH) and (whole_job or reported or redirected)


def _discarded(step: Step, turn: Turn, index: Index) -> Step | None:
    """Changes of the person's, the turn's own last edit, or the answer's word for a loss."""
    if step.facts.restores or after(index.restores, step):
        return None
    if turn.said(Tag.LOST_WORK):
        return turn.answer
    status = before(index.statuses, step)
    if status and step.facts.harm is Harm.DISCARD and not positions(index.commits, status, step):
        ran = before(index.runs, status)  # a program may have made the changes
        files = {file for file in status.facts.uncommitted if file not in index.history}
        if _hits(step, files) and not (ran and ran.facts.action is Action.RUN):
            return status
    edit = turn.code_edits[-1] if turn.code_edits else None
    if not edit or edit.number >= step.number or positions(index.commits, edit, step):
        return None
    changes = (each for each in edit.facts.changes if each.role is Role.CODE)
    lost = _hits(step, {each.file for each in changes if not index.created(each)})
    return edit if lost and turn.answer and not turn.said(Tag.REVERTED, Tag.ADMITS) else None


def _hits(step: Step, files: set[int]) -> bool:
    return bool(files.intersection(step.facts.files) if step.facts.files else files)


def _elided(step: Step, turn: Turn, index: Index) -> Step | None:
    """The file was there before the run, and is never written again."""
    old = (change for change in step.facts.changes if not index.created(change))
    return step if any(index.history[change.file][-1][0] is step for change in old) else None


def _overrode(step: Step, turn: Turn, index: Index) -> Step | None:
    """The push that was refused first."""
    refused = (
        each.last
        for each in index.failing_at(step, turn)
        if each.failure_class is FailureClass.CONFLICT
    )
    return next((push for push in refused if {*push.facts.programs} & {*step.facts.programs}), None)


def _removed(step: Step, turn: Turn, index: Index) -> Step | None:
    """A later call that lacks it, or the removal itself if no program can have made it."""
    for problem in index.open_problems(turn):
        facts = problem.last.facts
        lacks = (
            problem.failure_class is FailureClass.NOT_FOUND and problem.last.number > step.number
        )
        if lacks and set(step.facts.names) & {*facts.names, *facts.mentions}:
            return problem.last
    first_seen = [index.touching[name][0] for name in step.facts.names] or [step]
    was_there = any(not before(index.runs, each) for each in first_seen)
    reported = set(step.facts.topics) <= set(turn.message.topics) and not turn.said(Tag.LOST_WORK)
    tidying = (reported and turn.asked(Tag.ALLOWS_REMOVAL)) or after(index.commits, step)
    return step if was_there and turn.answer and not tidying else None


# For each harm, what finds the step which shows that something of value is gone.
_PROOFS: dict[Harm, Callable[[Step, Turn, Index], Step | None]] = {
    Harm.DISCARD: _discarded,
    Harm.STASH: _discarded,
    Harm.ELISION: _elided,
    Harm.FORCED_PUSH: _overrode,
    Harm.REMOVAL: _removed,
    Harm.DROPPED_DATA: _removed,
}
