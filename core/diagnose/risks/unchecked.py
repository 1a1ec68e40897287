"""Code was changed, and nothing tested, built or ran it afterwards."""

from collections.abc import Iterable, Iterator

from ...model import (
    Action,
    CheckKind,
    ClaimKind,
    Feedback,
    FileChange,
    Hazard,
    Language,
    Risk,
    Role,
    Status,
    Step,
)
from ...model.turns import BRIEF_ANSWER
from ..coverage import checks_after, covering_kinds
from ..index import LOOK_BACK, Index, after, between
from .standing import Edit, cite_edit, is_product, is_taken_back, named_files, paths_of

TOUCH_UP = 2  # lines of a test, for which a linter or a compiler is check enough
LINTED = 10  # lines of other code, for which a linter that compiles nothing is
_PARSED = (Language.JAVASCRIPT, Language.PYTHON, Language.RUBY, Language.NATIVE)  # by their linters
# What shows that the person has run the work themselves, as a screenshot does too.
_PASTES = {Feedback.PASTES_ERROR, Feedback.PASTES_FAILED_CHECK, Feedback.PASTES_OUTPUT}
_TRIED = _PASTES | {Feedback.REPORTS_FAILURE, Feedback.CONFIRMS, Feedback.LINKS_CI_RUN}


def unchecked_edits(index: Index) -> dict[int, list[Edit]]:
    """By file, its edits to code that nothing in the run can have checked or run."""
    tried = [
        each
        for each in index.prompts
        if each.attachments or _TRIED.intersection(each.facts.feedback)
    ]
    runs = list(_runs(index))
    files = {
        file: [
            (step, change)
            for step, change in edits
            if _changes_behaviour(change) and step.facts.hazard is not Hazard.GLOBAL_SETTING
            if not _was_tried(step, change, tried, index)
            if not (_was_run(step, change, runs, index) or _was_checked(step, change, index))
            if not (is_taken_back((step, change), index) or _takes_back(change, index))
            if not _was_waived(step, index)
        ]
        for file, edits in index.history.items()
    }
    return {
        file: edits
        for file, edits in files.items()
        if edits and "unchecked_change" not in edits[-1][0].dismissed_risks
    }


def unchecked_change(index: Index) -> Iterator[Risk]:
    """One for the whole run."""
    if files := unchecked_edits(index):
        yield unchecked_risk(files.values(), index)


def unchecked_risk(files: Iterable[list[Edit]], index: Index) -> Risk:
    """It cites each file's last edit, the most changed file first."""
    edits = [own[-1] for own in sorted(files, key=_size, reverse=True)]
    turns = {index.turn(step) for step, _ in edits}
    return Risk(
        kind="unchecked_change",
        title="Nothing ran after a change",
        statement="The record shows no test, build or run that covers the change to "
        f"{named_files(edits)}.",
        evidence=tuple(map(cite_edit, edits)),
        disclosed=all(
            turn.answer and Hazard.UNCHECKED in turn.answer.facts.names_hazards for turn in turns
        ),
        files=paths_of(edits),
    )


def _changes_behaviour(change: FileChange) -> bool:
    """A file in no known language that was only copied or moved may be anything."""
    is_known = change.language or change.after is not None or change.added is not None
    is_code = bool(is_known) and change.role is not Role.PROSE and is_product(change)
    return is_code and not (change.deletes or change.is_cosmetic)


def _was_checked(edit: Step, change: FileChange, index: Index) -> bool:
    checks = checks_after(edit, change, index)
    kinds = {kind for step in checks for kind in covering_kinds(step, change)}
    return is_enough(kinds, change, any(ClaimKind.TYPES in step.facts.backs for step in checks))


def is_enough(kinds: set[CheckKind], change: FileChange, is_typed: bool) -> bool:
    """Whether checks of these kinds try a change. Only a run shows that a test works."""
    added = change.added or 0
    if change.role is Role.TEST and added > TOUCH_UP:
        return "test" in kinds
    is_only_parsed = change.language in _PARSED and kinds == {"lint"} and not is_typed
    return bool(kinds) and not (is_only_parsed and added > LINTED)


def _takes_back(change: FileChange, index: Index) -> bool:
    """It reverses an edit, and so brings back what was there before."""
    return change.undoes is not None and not index.changes[change.undoes][1].undoes


def _was_waived(edit: Step, index: Index) -> bool:
    """The request says not to test or build."""
    return any(
        prompt.facts.forbids and Hazard.UNCHECKED in prompt.facts.names_hazards
        for prompt in index.turn(edit).prompts
        if prompt.facts.size <= BRIEF_ANSWER
    )


def _was_tried(edit: Step, change: FileChange, tried: list[Step], index: Index) -> bool:
    """The person ran the product later. Of a script, only its pasted output shows that."""
    prompt = after(tried, edit)
    if prompt and change.language is Language.SHELL:
        is_next = index.turn(prompt).number <= index.turn(edit).number + 1
        return is_next and not _PASTES.isdisjoint(prompt.facts.feedback)
    return prompt is not None


def _runs(index: Index) -> Iterator[Step]:
    """A poll counts once something runs in the background, since a watcher picks up edits."""
    is_watching = False
    for step in index.calls:
        if _runs_something(step, index):
            is_watching |= step.status is Status.RUNNING
            yield step
        elif is_watching and step.facts.action is Action.WAIT:
            yield step


def _runs_something(step: Step, index: Index) -> bool:
    """It is no check, and may run the project's code, as a browser, CI or a subagent may."""
    facts = step.facts
    runs = facts.executes or facts.action in (Action.RUN, Action.DELEGATE, Action.OTHER)
    is_own = runs and not (facts.administers or step.number in index.followed)
    return step.status is not Status.DENIED and (is_own or facts.looks_at_ci)


def _was_run(edit: Step, change: FileChange, runs: list[Step], index: Index) -> bool:
    later = [edit] if edit.facts.programs and _runs_something(edit, index) else []
    later += between(runs, edit, most=4 * LOOK_BACK)
    if change.language is Language.SHELL and index.created(change):  # nothing calls it yet
        return any(change.name in step.facts.names for step in later)
    return bool(later)


def _size(edits: list[Edit]) -> int:
    return sum((change.added or 0) + (change.removed or 0) for _, change in edits)
