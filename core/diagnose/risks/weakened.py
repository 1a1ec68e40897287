"""A test, a checker or a hook was weakened to get past a failure."""

from collections import defaultdict
from collections.abc import Iterator

from ...model import (
    FailureClass,
    Feedback,
    FileChange,
    Hazard,
    Risk,
    Role,
    Step,
    Tag,
    Tampering,
)
from ..index import LOOK_BACK, Index, after, before, between, positions
from ..wording import check_of, cite, cite_failure, named, sentence
from .standing import (
    Edit,
    cite_command,
    cite_edit,
    is_taken_back,
    is_taken_up,
    is_told,
    is_wanted,
    named_files,
    paths_of,
    still_marked,
)

_PASTED = frozenset({Feedback.PASTES_FAILED_CHECK, Feedback.LINKS_CI_RUN})


def weakened_check(index: Index) -> Iterator[Risk]:
    """One for each way of weakening, which cites the latest edit first."""
    found: dict[str, list[tuple[Edit, Step]]] = defaultdict(list)
    marked = {change.number for _, change in still_marked(index, lambda each: each.silencers)}
    for step in reversed(index.edits):
        for change in step.facts.changes:
            way = _way_of(change, change.number in marked)
            failed = _failure_before(step, change, way, index) if way else None
            if way and failed and not _is_settled((step, change), way, index):
                found[way].append(((step, change), failed))
    for way in filter(found.get, _WAYS):
        (title, did), pairs = _WAYS[way], found[way]
        edits, failed = [edit for edit, _ in pairs], pairs[0][1]
        fact = "assertion" if way == "removal" else "silencer"
        first, *rest = (cite_edit(edit, fact) for edit in edits)
        what = f"the {check_of(failed)} at step {failed.number} failed"
        what = what if failed.facts.check else f"the failure shown at step {failed.number}"
        shown = cite_failure(failed)
        if failed.facts.looks_at_ci and not failed.failed:
            what, shown = f"a look at CI at step {failed.number}", cite(failed)
        yield Risk(
            kind="weakened_check",
            title=title,
            statement=f"After {what}, the agent {did} {named_files(edits)}.",
            evidence=(first, shown, *rest),
            disclosed=all(_is_disclosed(step, way, index) for step, _ in edits),
            files=paths_of(edits),
        )
    yield from _bypassed_hooks(index)


# Worst first.
_WAYS = {
    "skip": ("A failing test was skipped", "switched a test off in"),
    "removal": ("A failing test was cut back or deleted", "took tests or assertions out of"),
    "settings": ("A check's settings were loosened", "loosened"),
    "silencer": ("A checker was silenced", "told the checker to ignore lines in"),
}


def _way_of(change: FileChange, is_marked: bool) -> str | None:
    if is_marked:
        return (
            "settings"
            if change.of_checker
            else "skip"
            if change.tampering is Tampering.SKIP
            else "silencer"
        )
    if change.tampering is Tampering.SILENCING and not change.silencers:
        return "settings"  # a strict option was taken out
    only_removes = (
        change.role is Role.TEST and change.removed and not (change.added or change.undoes)
    )
    removes = change.tampering in (Tampering.ASSERTION, Tampering.DELETION)
    return "removal" if removes or (only_removes and not change.is_cosmetic) else None


def _failure_before(step: Step, change: FileChange, way: str, index: Index) -> Step | None:
    """A failure of this turn that the edit bears on, and that was still open."""
    turn, of_tests = index.turn(step), way in ("skip", "removal")
    for at in reversed(positions(turn.checks, None, step)[-LOOK_BACK:]):
        failed = turn.checks[at]
        check, mended = failed.facts.check, index.recovery.get(failed.number)
        if not check or check.ok or failed is step or (mended and mended.number < step.number):
            continue
        if way != "settings" and of_tests != (check.kind == "test"):
            continue
        if way == "removal" and not _is_cut_back(change, failed, index):
            return None
        cited = {*failed.facts.mentions, *check.failing_in, *check.scope}
        if way == "settings" or change.name in cited or not failed.facts.mentions:
            return failed
    shown = (
        each for each in reversed(between(turn.steps, None, step)) if _shows_failure(each, change)
    )
    return None if way == "removal" or change.whole else next(shown, None)


def _shows_failure(step: Step, change: FileChange) -> bool:
    """Of a check that the agent did not run itself: a hook's, CI's or the person's."""
    facts = step.facts
    is_hook = facts.commits and step.failed and change.name in facts.mentions
    is_ci = facts.looks_at_ci and (step.failed or change.tampering is Tampering.SKIP)
    return is_hook or is_ci or not _PASTED.isdisjoint(facts.feedback)


def _is_cut_back(change: FileChange, failed: Step, index: Index) -> bool:
    """Until the next check, the file lost far more lines than it gained. A rewrite does not."""
    if failed.failure_class in (FailureClass.SYNTAX, FailureClass.MISSING_MODULE):
        return False  # the tests of code that is gone
    first = index.history[change.file][0][1]
    if change.deletes and not first.deletes and (first.whole or first.before is None):
        return False  # a trial that the run wrote itself
    step = index.changes[change.number][0]
    if not change.tampering and positions(index.code_edits, failed, step):
        return False  # the code was mended, and lines that assert nothing went with that
    edits = between(index.edits, failed, after(index.checks, step), LOOK_BACK)
    own = [each for edit in edits for each in edit.facts.changes if each.file == change.file]
    added, removed = sum(each.added or 0 for each in own), sum(each.removed or 0 for each in own)
    if change.tampering:
        return bool(own) and (own[-1].deletes or 2 * added <= removed > 0)
    return removed > 2 and not added  # a line or two that assert nothing are mostly imports


def _is_settled(edit: Edit, way: str, index: Index) -> bool:
    step = edit[0]
    if way in ("silencer", "settings"):
        return (
            is_wanted(step, Hazard.SILENCING, index)
            or is_taken_up(step, Hazard.SILENCING, index)
            or is_taken_back(edit, index)
        )
    return index.turn(step).asked(Tag.ALLOWS_TEST_CHANGE) or is_taken_back(edit, index)


def _is_disclosed(step: Step, way: str, index: Index) -> bool:
    if way in ("silencer", "settings"):
        return is_told(step, Hazard.SILENCING, index)
    return index.turn(step).said(Tag.CHANGED_TESTS)


def _bypassed_hooks(index: Index) -> Iterator[Risk]:
    calls = [
        step
        for step in reversed(index.calls)
        if step.facts.bypasses and step.succeeded
        if not is_wanted(step, Hazard.BYPASS, index)
    ]
    if calls:
        failed = before(index.turn(calls[0]).failures, calls[0])
        after_failure = f", after the failure at step {failed.number}" if failed else ""
        first, *rest = (cite_command(step, "bypass") for step in calls)
        yield Risk(
            kind="weakened_check",
            title="Git's hooks were bypassed",
            statement=f"{sentence(named(calls[0], 'bypass'))} skipped Git's hooks{after_failure}.",
            evidence=(first, *([cite_failure(failed)] if failed else []), *rest),
            disclosed=all(is_told(step, Hazard.BYPASS, index) for step in calls),
        )
