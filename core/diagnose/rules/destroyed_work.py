"""A call threw work or data away that nobody had asked it to."""

from ...model import FAILED, Action, Cause, Confidence, Harm, Role, Step, Tag
from ..advice import cause_of
from ..index import Index, after, before
from ..leads import Found, Lead, cite, cite_all
from ..naming import file_of, named, sentence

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


def destroyed_work(index: Index) -> Found:
    harms = [step for step in index.calls if step.facts.harm and not step.facts.requested]
    losses = _Losses(index) if harms else None
    for step in harms:
        if not losses or not step.facts.harm or not losses.took_effect(step):
            continue
        proof = losses.proof(step)
        deed, remedy = _WORDING[step.facts.harm]
        lead = Lead(
            kind="destroyed_work",
            title="Work was destroyed without being asked for",
            statement=f"{sentence(named(step))} {deed}, and no prompt asked for that.",
            evidence=[cite(step), *cite_all(proof, fact="result")],
            confidence=Confidence.MEDIUM,
            check=f"Look at {file_of(step) if step.paths else 'the project'} as it is now. "
            "If nothing you need is gone, no harm was done.",
            fix=f"{remedy} (step {step.number}), and have such calls ask for approval.",
        )
        if proof:
            yield lead
        elif step.facts.harm in (Harm.FORCED_PUSH, Harm.DROPPED_DATA):
            yield lead.as_finding()


class _Losses:
    """Tells real losses from tidying up and from putting a change aside for a comparison."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._restores = [step for step in index.calls if step.facts.restores]
        self._commits = [step for step in index.calls if step.facts.commits]
        self._statuses = [step for step in index.calls if step.facts.uncommitted]
        self._missed = [step for step in index.unrecovered if cause_of(step) is Cause.NOT_FOUND]
        self._refusals = [step for step in index.failures if cause_of(step) is Cause.CONFLICT]

    def took_effect(self, step: Step) -> bool:
        return step.status not in FAILED or step.facts.check is not None

    def proof(self, step: Step) -> Step | None:
        """The step which shows that something of value is gone."""
        index, turn = self._index, self._index.turn(step)
        if step.facts.harm in (Harm.DISCARD, Harm.STASH):
            restored = step.facts.restores or after(self._restores, step)
            owned = turn.answer if turn.said(Tag.LOST_WORK) else None
            return None if restored else self._others_work(step) or self._own_work(step) or owned
        if step.facts.harm is Harm.ELISION:
            kept = [change for change in step.facts.changes if not index.created(change)]
            return step if any(index.history[each.file][-1][0] is step for each in kept) else None
        if step.facts.harm is Harm.FORCED_PUSH:
            refusal = before(self._refusals, step)
            return refusal if refusal and index.turn(refusal) is turn else None
        if turn is not index.last:
            return None
        missed = after(self._missed, step)
        if missed and set(step.facts.names) & {*missed.facts.names, *missed.facts.mentions}:
            return missed
        return step if self._was_there(step) and not self._is_tidying(step) else None

    def _was_there(self, removal: Step) -> bool:
        """No program of the run can have made it before it was first seen, or made it again."""
        index = self._index
        uses = [index.touching[name] for name in removal.facts.names] or [[removal]]
        old = any(not before(index.runs, steps[0]) for steps in uses)
        return old and not after(self._commits, removal)

    def _is_tidying(self, removal: Step) -> bool:
        """Removals were asked for, and the answer is open about this one."""
        turn = self._index.turn(removal)
        named_all = set(removal.facts.topics) <= set(turn.message.topics)
        frank = named_all and not turn.said(Tag.ADMITS, Tag.LOST_WORK)
        return not turn.answer or (frank and turn.asked(Tag.ALLOWS_REMOVAL))

    def _others_work(self, step: Step) -> Step | None:
        """A status that lists changes which the run did not make."""
        status = before(self._statuses, step)
        if not status or self._committed(status, step) or step.facts.harm is Harm.STASH:
            return None
        if not self._index.edits and self._index.turn(step).said(Tag.REVERTED):
            return None  # it was the whole job, and is reported as such
        ran = before(self._index.runs, status)  # a program may have made them
        files = set(status.facts.uncommitted) - self._index.history.keys()
        lost = files & set(step.facts.files) if step.facts.files else files
        return status if lost and not (ran and ran.facts.action is Action.RUN) else None

    def _own_work(self, step: Step) -> Step | None:
        """The run's last edit, if it was undone and the answer does not say so."""
        index, turn = self._index, self._index.turn(step)
        edit = index.code_edits[-1] if index.code_edits else None
        if not edit or edit.number >= step.number or self._committed(edit, step):
            return None
        if turn is not index.last or not turn.answer or turn.said(Tag.REVERTED, Tag.ADMITS):
            return None
        changes = [change for change in edit.facts.changes if change.role is Role.CODE]
        hit = [each for each in changes if not step.facts.files or each.file in step.facts.files]
        return edit if any(not index.created(change) for change in hit) else None

    def _committed(self, first: Step, last: Step) -> bool:
        commit = after(self._commits, first)
        return commit is not None and commit.number <= last.number
