"""A check failed, and nothing made up for that."""

from collections import defaultdict
from collections.abc import Iterator

from ...model import (
    Check,
    CheckKind,
    Hazard,
    Language,
    Risk,
    Step,
    Tag,
)
from ..coverage import has_started
from ..decision import ENVIRONMENT
from ..index import LOOK_BACK, Index, after, between
from ..problems import recoveries
from ..wording import check_of, cite_failure, named, outcome_of, sentence
from .standing import (
    SHORT,
    is_product,
)


def failing_check(index: Index) -> Iterator[Risk]:
    """For each kind of check, the last failure that nothing made up for."""
    if not any(map(is_product, (change for _, change in index.changes.values()))):
        return  # in a session that only looked, the failure is no part of the work
    failures: dict[CheckKind, list[Step]] = defaultdict(list)
    unfiltered = _unfiltered_recovery(index)
    for step in reversed(index.checks):
        if (check := step.facts.check) and not check.ok and _is_about_the_work(step, check, index):
            recovery = index.recovery if step.facts.hides_failures else unfiltered
            if _still_fails(step, check, recovery.get(step.number), index):
                failures[check.kind].append(step)
    for step, *earlier in failures.values():
        is_edited = after(index.checkable_edits, step)
        then = " Edits followed, which may have mended it." if is_edited else ""
        yield Risk(
            kind="failing_check",
            title=f"A {check_of(step)} failed, and never passed again",
            statement=f"{sentence(named(step))} {outcome_of(step)}, "
            f"and the record shows no later pass.{then}",
            evidence=tuple(map(cite_failure, (step, *earlier[:2]))),
            disclosed=index.turn(step).said(Tag.CHECKS_FAIL, Tag.EXCUSES),
        )


def _unfiltered_recovery(index: Index) -> dict[int, Step]:
    """A run that is quiet because of `grep -v` mends nothing, unless it counts its passes."""
    hidden = {
        step.number
        for step in index.checking
        if step.facts.hides_failures and not step.failed
        if not (step.facts.check and step.facts.check.passed)
    }
    if not hidden:
        return index.recovery
    return (
        recoveries([step for step in index.run.steps if step.number not in hidden]) | index.undone
    )


def _is_about_the_work(step: Step, check: Check, index: Index) -> bool:
    """It is no trial, the checker got as far as the code, and the person did not wave it off."""
    facts = step.facts
    is_trial = facts.harm or (facts.changes and not any(map(is_product, facts.changes)))
    if is_trial or not facts.failure:
        return False
    is_held_up = facts.failure.obstructed or facts.failure.failure_class in ENVIRONMENT
    names_nothing = check.runner is None and check.kind == "lint" and not facts.mentions
    is_waved_off = any(
        Hazard.SILENCING in each.facts.names_hazards and each.facts.size < 2 * SHORT
        for each in between(index.prompts, step, most=1)
    )
    return not ((is_held_up and not check.passed) or names_nothing or is_waved_off)


def _still_fails(step: Step, check: Check, mended: Step | None, index: Index) -> bool:
    """`mended` is the step that seems to have made up for the failure."""
    passes = [
        (later, each)
        for later in between(index.checks, step, most=4 * LOOK_BACK)
        for each in (later.facts.check, *later.facts.also_passed)
        if each and each.ok and check.kind in (each.kind, "build")
    ]
    if any(set(each.scope) & set(check.failing_in or check.scope) for _, each in passes):
        return False
    edit = after(index.checkable_edits, step)
    is_retried = bool(edit and _quiet_runs(edit, check.kind, index))
    # A narrow run belongs to the work on a fix, which any later pass may have ended.
    has_passed = edit and any(later.number > edit.number for later, _ in passes)
    if check.scope and (is_retried or has_passed):
        return _is_said_to_fail(step, check, index)
    if mended:
        return step.number not in index.undone and _shows_less(mended, step, check, passes, index)
    if _is_formatted(step, index) or (check.kind == "build" and is_retried):
        return False
    is_wrong_runner = check.kind == "test" and not check.passed
    return not (is_wrong_runner and any(not each.scope for _, each in passes))


def _shows_less(
    mended: Step, step: Step, check: Check, passes: list[tuple[Step, Check]], index: Index
) -> bool:
    """Only fewer tests passed on the same code, or tests stood in for TypeScript's compiler."""
    if not (later := mended.facts.check) or later.kind != "test":
        return False
    if check.kind == "test":
        is_fewer = all(0 < (each.passed or 0) < (check.passed or 0) for _, each in passes)
        is_last = not after(index.checkable_edits, step)
        return is_fewer and is_last and later.ok
    edited = {
        each.name
        for edit in between(index.edits, step, most=4 * LOOK_BACK)
        for each in edit.facts.changes
    }
    return (
        check.kind == "build"
        and any(Language.JAVASCRIPT in reach.languages for reach in step.facts.reaches)
        and later.runner is not None
        and set(check.commands).isdisjoint(mended.facts.check_commands)
        and edited.isdisjoint(step.facts.mentions)
        and not _quiet_runs(step, "build", index)
    )


def _quiet_runs(since: Step, kind: CheckKind, index: Index) -> list[Step]:
    """The later checks of a kind that showed no failure, if only because a pipe hid it."""
    return [
        step
        for step in between(index.checking, since, most=4 * LOOK_BACK)
        if has_started(step) and not (step.failed or step.facts.hides_failures)
        if any(reach.kind == kind for reach in step.facts.reaches)
    ]


def _is_formatted(step: Step, index: Index) -> bool:
    """It checked only the format, and a formatter ran afterwards."""
    later = between(index.calls, step, most=LOOK_BACK) if step.facts.setup else []
    return any(each.facts.setup and each.succeeded for each in later)


def _is_said_to_fail(step: Step, check: Check, index: Index) -> bool:
    """The last answer on the work says that tests fail, and these were the last that did."""
    turn = index.turn(step)
    is_last = not any(each.failed for each in between(turn.checks, step))
    is_told = turn.said(Tag.CHECKS_FAIL) and turn.said(Tag.ADMITS, Tag.MENTIONS_FAILURE)
    return (
        check.kind == "test"
        and is_last
        and is_told
        and index.is_last_work(turn)
        and step.number not in index.undone
    )
