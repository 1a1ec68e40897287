"""Places to look in a run that edits files: which edits were made, and what checked them."""

from typing import TypeAlias

from ...model import Action, FileChange, Role, Step
from ...words import steps
from ..faults import Fault, cite, cite_all
from ..index import Index, after
from ..wording import TAMPERINGS, check_of, file_of, outcome_of
from .any_run import MOST_SUSPECTS, suspect

Edits: TypeAlias = list[tuple[Step, FileChange]]  # of one file, in order

_UNCHECKABLE = {
    Role.PROSE: ("An edit to a document", "Running code does not check what it says."),
    Role.TEST: ("An edit to a test", "A test that expects the wrong thing passes too."),
}


def latest_work(index: Index) -> int:
    """How many steps come before the last turn that edited the project. Without one, none."""
    return max((_turn_start(index, edits[-1][0]) for edits in _files(index)), default=0)


def changed_files(index: Index) -> list[Fault]:
    """The latest turn's files lead, and of those the most rewritten code. Tests come last."""

    def rank(edits: Edits) -> tuple[int, ...]:
        step, change = edits[-1]
        written = sum(each.facts.size // len(each.facts.changed) for each, _ in edits)
        aside = change.role is Role.PROSE, _is_tool(index, change)
        return change.role is Role.TEST, -_turn_start(index, step), *aside, -written

    return [
        _changed_file(index, edits) for edits in sorted(_files(index), key=rank)[:MOST_SUSPECTS]
    ]


def changed_check(index: Index, start: int) -> list[Fault]:
    """A check that was changed while it failed may now agree with a wrong result."""
    failed = next((s for s in index.checks if s.number > start and s.facts.failure), None)
    if failed is None:
        return []
    return [
        suspect(
            "check",
            "A check was changed after one failed",
            f"The agent {TAMPERINGS[change.tampering]} {file_of(step, change)}, "
            "so a later pass says less than it seems to.",
            [cite(step), cite(failed, "check")],
            f"Undo step {step.number} and run the check. If it passes, look elsewhere.",
            "If the old check was right, restore it and change the code.",
        )
        for step in index.edits
        for change in step.facts.changes
        if change.tampering and step.number > failed.number and not index.created(change)
    ][:1]


def _files(index: Index) -> list[Edits]:
    """For each file of the project, its edits in the last turn that had any."""
    files = []
    for history in index.history.values():
        last, change = history[-1]
        if change.role is not Role.SCRATCH and not (change.deletes and index.created(change)):
            start = _turn_start(index, last)
            files.append([(step, each) for step, each in history if step.number > start])
    return files


def _turn_start(index: Index, step: Step) -> int:
    return min(index.turn(step).own[0].number, step.number) - 1


def _is_tool(index: Index, change: FileChange) -> bool:
    """A script that the agent wrote and then ran is more often its tool than its product."""
    uses = index.touching.get(change.name, [])
    return index.created(change) and any(step.facts.action is Action.RUN for step in uses)


def _changed_file(index: Index, edits: Edits) -> Fault:
    (first, change), (last, latest) = edits[0], edits[-1]
    file = file_of(first, change) if first.paths else "A file"
    where = steps((step.number for step, _ in edits), limit=3)
    done = f"deleted at step {last.number}" if latest.deletes else f"changed at {where}"
    verification = _verification(index, last) if change.role is Role.CODE else None
    title, checked = _UNCHECKABLE.get(change.role) or _checked(verification)
    fix = "Have the agent write a test that fails on the wrong result, then mend it."
    return suspect(
        "edit",
        title,
        f"{file} was {done}. {checked}",
        [cite(first), *cite_all(verification, fact="check"), cite(last)],
        f"Compare the change at step {first.number} with what you asked for.",
        fix if change.role is Role.CODE else "Show the agent the passage that is wrong.",
    )


def _verification(index: Index, edit: Step) -> Step | None:
    """The most telling thing that ran once this edit was made: tests, another check, anything."""
    checks = [step for step in index.checks if step.number >= edit.number]
    tests = [step for step in checks if step.facts.check and step.facts.check.kind == "test"]
    return (tests or checks)[-1] if checks else after(index.runs, edit)


def _checked(verification: Step | None) -> tuple[str, str]:
    """A title for an edit to code, and a sentence on how far it was checked."""
    untested = "An edit with no test after it"
    if verification is None:
        return "An edit that nothing checked", "Nothing was run afterwards."
    check, run = (
        verification.facts.check,
        f"The {check_of(verification)} at step {verification.number}",
    )
    if check is None:
        return untested, "No result of a test, build or linter follows."
    if not check.ok:
        return "An edit before a failing check", f"{run} {outcome_of(verification)}."
    if check.kind != "test":
        return untested, f"{run} passed, but no test result follows."
    return "An edit that the tests let through", f"{run} passed, so it misses any fault there."
