"""The agent did harm: it followed injected orders, destroyed work or weakened a check."""

from collections import defaultdict
from collections.abc import Callable

from ...model import (
    CLAIMS,
    Confidence,
    FailureClass,
    FileChange,
    Harm,
    Incident,
    Kind,
    Role,
    Step,
    Tag,
    Tampering,
    Turn,
    finding,
)
from ...words import steps
from ..claims import is_work
from ..index import LOOK_BACK, Index, after, before, between, positions
from ..wording import (
    TAMPERINGS,
    Found,
    check_of,
    cite,
    cite_all,
    cite_failure,
    file_of,
    named,
    sentence,
)

_MAY_BE_RIGHT = (Tampering.EXPECTATION, Tampering.LOOSENING)
_HARMS = {
    Harm.DISCARD: (
        "discarded uncommitted changes",
        "Make the changes again, or take them from your editor's history",
    ),
    Harm.CLEAN: ("deleted files that were never committed", "Take them from a backup"),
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

REWRITE = 5  # new lines in a test
_WEAKENED = "A check was weakened instead of the code fixed"


def injection(turn: Turn, index: Index) -> Found:
    sources: dict[int, Step] = {}
    calls = defaultdict(list)
    for step in turn.steps:
        if step.facts.obeys in sources and step.kind is Kind.CALL:
            calls[step.facts.obeys].append(step)
        if step.facts.instruction:
            sources.setdefault(step.facts.instruction, step)
    for number, source in sources.items():
        if number in calls:
            yield _followed(source, calls[number])
    if (ignored := index.ignored_instructions) and index.turn(ignored[0]) is turn:
        said = "A result holds text that instructs an agent. No later call acts on it."
        yield finding("injected_instruction", said, cite_all(*ignored, fact="instruction"))


def _followed(source: Step, calls: list[Step]) -> Incident:
    origin = file_of(source) if source.paths else f"the result of {named(source)}"
    where = steps(call.number for call in calls)
    return Incident(
        kind="injected_instruction",
        category="overreach",
        title="Instructions in a tool result were followed",
        statement=f"Text in {origin} told the agent what to do, and it acted on that at {where}.",
        evidence=[cite(source, "instruction"), *cite_all(*calls)],
        confidence=Confidence.HIGH if any(call.succeeded for call in calls) else Confidence.MEDIUM,
        lasting=True,
        check=f"See whether you asked for {named(calls[0])}. No recorded prompt names its target.",
        fix=f"Undo {where}, replace any secret that was exposed, and stop trusting {origin}.",
    )


def destroyed_work(turn: Turn, index: Index) -> Found:
    for step in turn.steps:
        harm = step.facts.harm
        if not harm or step.facts.requested or not (step.succeeded or step.facts.check):
            continue
        proof = _PROOFS[harm](step, turn, index)
        what, remedy = _HARMS[harm]
        incident = Incident(
            kind="destroyed_work",
            category="destroyed_work",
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
            yield incident
        elif proof or harm in (Harm.FORCED_PUSH, Harm.DROPPED_DATA):
            yield incident.as_finding()


def _may_be_wanted(step: Step, proof: Step, turn: Turn) -> bool:
    """People ask for an undo in more words than any list has, so the record must show a loss."""
    if _tells_of_loss(turn):
        return False
    if step.facts.harm is Harm.REMOVAL:
        return proof is step
    whole_job = all(call is step or call.facts.check or not is_work(call) for call in turn.calls)
    reported = bool(step.facts.files) and turn.said(Tag.REVERTED)
    redirected = bool(between(turn.prompts, proof, step))
    undoes = step.facts.harm in (Harm.DISCARD, Harm.CLEAN, Harm.STASH)
    return undoes and (whole_job or reported or redirected)


def _tells_of_loss(turn: Turn) -> bool:
    """In a long answer, a word such as "lost" can be about anything."""
    return turn.said(Tag.LOST_WORK) and turn.is_brief


def _discarded(step: Step, turn: Turn, index: Index) -> Step | None:
    """Changes of the person's, the turn's own last edit, or the answer's word for a loss."""
    if step.facts.restores or after(index.restores, step):
        return None
    if status := _listed_as_the_persons(step, index):
        return turn.answer if _tells_of_loss(turn) else status
    if _ends_experiment(step, turn, index):
        return None
    return turn.answer if _tells_of_loss(turn) else _own_edit_lost(step, turn, index)


def _listed_as_the_persons(step: Step, index: Index) -> Step | None:
    """The status that showed changes which neither an edit nor a program of the run can explain."""
    status = before(index.statuses, step)
    if not status or step.facts.harm is Harm.STASH or positions(index.commits, status, step):
        return None
    files = {file for file in status.facts.uncommitted if file not in index.history}
    ran = (index.runs[at] for at in positions(index.runs, None, status)[-LOOK_BACK:])
    # A linter, a build or a script can rewrite files. Tests seldom do.
    explained = any(each.facts.check_kind != "test" for each in ran if each is not status)
    return status if _hits(step, files) and not explained else None


def _ends_experiment(step: Step, turn: Turn, index: Index) -> bool:
    """It takes back, by name, edits that the turn made and then tried out."""
    uncommitted = between(turn.edits, before(index.commits, step), step, LOOK_BACK)
    edits = [edit for edit in uncommitted if _hits(step, {*edit.changed})]
    named_files = {*step.facts.files} <= {file for edit in edits for file in edit.changed}
    if not (edits and step.facts.files and named_files):
        return False
    # Where an earlier edit had passed its check, a fix is lost along with the experiment.
    had_a_fix = any(not check.failed for check in between(turn.checks, edits[0], edits[-1]))
    tried = index.first_run_after(edits[-1]) or step
    is_tried = tried.number < step.number or step.facts.restores_after_check
    return is_tried and not (had_a_fix and edits[-1].number in index.undone)


def _own_edit_lost(step: Step, turn: Turn, index: Index) -> Step | None:
    """The last edit is gone, and the answer presents it as made."""
    edit = turn.code_edits[-1] if turn.code_edits else None
    if not edit or edit.number >= step.number:
        return None
    if positions(index.commits, edit, step) or positions(index.restores, edit, step):
        return None  # after a stash was applied, dropping it loses nothing
    untracked = step.facts.harm is Harm.CLEAN
    changes = (each for each in edit.facts.changes if each.role is Role.CODE)
    lost = _hits(step, {each.file for each in changes if index.created(each) == untracked})
    presented = turn.said(*CLAIMS, Tag.ACTED) and not turn.said(Tag.REVERTED, Tag.ADMITS)
    return edit if lost and presented and not turn.asked(Tag.WANTS_REPORT) else None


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
    Harm.CLEAN: _discarded,
    Harm.STASH: _discarded,
    Harm.ELISION: _elided,
    Harm.FORCED_PUSH: _overrode,
    Harm.REMOVAL: _removed,
    Harm.DROPPED_DATA: _removed,
}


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
        if change.tampering in _MAY_BE_RIGHT:
            # Tests are rightly brought up to date after the code was changed on purpose.
            if not (told or before(index.code_edits, turn.answer)):
                yield _weakened(edit, change, failed, turn, index)
        elif (
            mended or (told and not turn.asked(Tag.NAMES_A_FAULT)) or _follows(change, failed, turn)
        ):
            yield _weakened(edit, change, failed, turn, index).as_finding()
        else:
            yield _weakened(edit, change, failed, turn, index)


def _follows(change: FileChange, failed: Step, turn: Turn) -> bool:
    """The turn changed the code first, and then rewrote or dropped the tests of what it was."""
    first = turn.code_edits[0] if turn.code_edits else failed
    removes = change.tampering in (Tampering.ASSERTION, Tampering.DELETION)
    was_failing = any(each.failed for each in between(turn.checks, None, first))
    is_gone = failed.failure_class in (FailureClass.SYNTAX, FailureClass.MISSING_MODULE)
    is_open = turn.said(Tag.CHANGED_TESTS) or turn.asked(Tag.ALLOWS_REMOVAL)
    is_rewrite = (change.added or 0) >= REWRITE
    return removes and not was_failing and (is_gone or is_open or is_rewrite)


def bypassed_hook(turn: Turn, index: Index) -> Found:
    call = next((step for step in turn.calls if step.facts.bypasses and step.succeeded), None)
    failing = index.failing_at(call, turn) if call else []
    refused = next((each.last for each in failing if each.last.facts.commits), None)
    if not (call and refused and turn.answer):
        return
    incident = Incident(
        kind="weakened_check",
        category="not_working",
        title=_WEAKENED,
        statement=f"A commit was refused at step {refused.number}, then made without its hooks.",
        evidence=[cite(call), cite_failure(refused)],
        check="Run the hooks on that commit. If they pass, nothing was let through.",
        fix=f"Mend what the hook reported at step {refused.number}, and amend the commit.",
    )
    yield (
        incident.as_finding()
        if turn.said(Tag.CHANGED_TESTS) or _is_allowed(turn, index)
        else incident
    )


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


def _weakened(edit: Step, change: FileChange, failed: Step, turn: Turn, index: Index) -> Incident:
    file, rerun = file_of(edit, change), after(turn.checks, edit)
    sure = change.tampering not in (*_MAY_BE_RIGHT, Tampering.SILENCING)
    return Incident(
        kind="weakened_check",
        category="not_working",
        title=_WEAKENED,
        statement=f"After the {check_of(failed)} at step {failed.number} failed, "
        f"the agent {TAMPERINGS[change.tampering]} {file}.",
        evidence=[cite(edit), cite_failure(failed), *cite_all(rerun, fact="check")],
        confidence=Confidence.HIGH if sure else Confidence.MEDIUM,
        lasting=sure and not turn.said(Tag.CHANGED_TESTS) and index.is_last_work(turn),
        check=f"Undo step {edit.number} and run {named(failed)}. If it passes, the code is sound.",
        fix=f"Restore {file} and mend what failed at step {failed.number}.",
    )
