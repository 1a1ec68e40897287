"""A check failed, and nothing made up for that."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf

from ...model import (
    Check,
    CheckKind,
    CiOutcome,
    Citation,
    Hazard,
    Language,
    Risk,
    Step,
    Tag,
)
from ..coverage import has_started, is_on_stashed_code
from ..decision import ENVIRONMENT
from ..index import LOOK_BACK, Index, after, between
from ..problems import recoveries
from ..wording import check_of, cite, cite_failure, named, outcome_of, sentence
from .standing import (
    SHORT,
    is_product,
)


def failing_check(index: Index) -> Iterator[Risk]:
    """In a session that only looked, a failure is no part of the work."""
    if any(map(is_product, (change for _, change in index.changes.values()))):
        yield from standing_failures(index)


def standing_failures(index: Index) -> Iterator[Risk]:
    """For each kind of check, the last failure that nothing made up for."""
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
            evidence=(cite_failure(step), *_excuse(step, index), *map(cite_failure, earlier[:2])),
            disclosed=_is_told(step, index),
        )
    if look := _failed_ci(index):
        yield Risk(
            kind="failing_check",
            title="CI failed, and was not seen to pass",
            statement=f"{sentence(named(look))} shows that CI failed, "
            "and the record shows no later fix or pass there.",
            evidence=(cite(look, "check"), *_excuse(look, index)),
            disclosed=_is_told(look, index),
        )


def _is_told(step: Step, index: Index) -> bool:
    return index.turn(step).said(Tag.CHECKS_FAIL, Tag.EXCUSES)


def _excuse(step: Step, index: Index) -> list[Citation]:
    """The words by which the answer calls the failure old or unrelated."""
    answer = index.turn(step).answer
    return [cite(answer, "excuse")] if answer and "excuse" in answer.quotes else []


def _failed_ci(index: Index) -> Step | None:
    """The first of the looks that show CI failing after the last edit, formatter or commit."""
    looks = [each for each in index.run.steps if each.facts.ci not in (None, CiOutcome.OPEN)]
    others = [each for each in index.calls if each.facts.commits or each.facts.setup]
    changes = (*index.checkable_edits[-1:], *others[-1:])
    looks = between(looks, max(changes, key=lambda each: each.number, default=None))
    failed = [each for each in looks if each.facts.ci is CiOutcome.FAILED]
    return failed[0] if failed and failed[-1] is looks[-1] else None


def _unfiltered_recovery(index: Index) -> dict[int, Step]:
    """A run that is quiet because of `grep -v` mends nothing, unless it counts its passes.

    Nor does one on the code as it was before.
    """
    hidden = {
        step.number
        for step in index.checking
        if not step.failed
        if is_on_stashed_code(step)
        or (step.facts.hides_failures and not (step.facts.check and step.facts.check.passed))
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
    is_diagnosed = _ran_tests(check) or (check.kind != "test" and check.runner and facts.mentions)
    return not ((is_held_up and not is_diagnosed) or names_nothing or is_waved_off)


def _ran_tests(check: Check) -> bool:
    return bool(check.passed or check.failing)


def _still_fails(step: Step, check: Check, mended: Step | None, index: Index) -> bool:
    """`mended` is the step that seems to have made up for the failure."""
    passes = [
        (later, each)
        for later in between(index.checks, step, most=4 * LOOK_BACK)
        for each in later.facts.checks
        if each.ok and check.kind in (each.kind, "build")
        if not (is_on_stashed_code(later) or _is_other_suite(later, each, step, check))
    ]
    if any(_is_as_wide(later, each, check) for later, each in passes):
        return False
    later_checks = between(index.checking, step, most=4 * LOOK_BACK)
    if check.kind != "test" and any(s.facts.checks_all and not s.failed for s in later_checks):
        return False
    if mended and not passes and _shows_nothing(mended, step, check, index):
        mended = None
    if any(set(each.scope) & set(check.failing_in or check.scope) for _, each in passes):
        return False
    edit = after(index.checkable_edits, step)
    is_retried = bool(edit and _quiet_runs(edit, step, check, index))
    # A narrow run belongs to the work on a fix, which any later pass may have ended.
    has_passed = edit and any(later.number > edit.number for later, _ in passes)
    is_in_a_folder = any(each.paths for each in step.facts.reaches if each.kind == "test")
    if (check.scope or (is_in_a_folder and not check.failing)) and (is_retried or has_passed):
        return _is_said_to_fail(step, check, index)
    if mended:
        return step.number not in index.undone and _shows_less(mended, step, check, passes, index)
    if _is_formatted(step, index) or (check.kind == "build" and is_retried):
        return False
    is_wrong_runner = check.kind == "test" and not _ran_tests(check)
    return not (is_wrong_runner and any(not each.scope for _, each in passes))


def _is_other_suite(later: Step, own: Check | None, step: Step, check: Check) -> bool:
    """The later call cannot have checked what failed."""
    then, now = (
        {language for reach in each.facts.reaches for language in reach.languages or [None]}
        for each in (step, later)
    )
    if then and now and None not in then | now and then.isdisjoint(now):
        return True
    if not (own and own.kind == check.kind == "test") or later.facts.check_commands[1:]:
        return False
    is_other_runner = None not in (own.runner, check.runner) and own.runner != check.runner
    is_other_part = own.scope and set(own.scope).isdisjoint((*check.scope, *check.failing_in))
    return bool(
        not set(check.suites) <= set(own.suites)
        or (is_other_runner and check.scope and _ran_tests(check) and not own.scope)
        or (is_other_part and check.failing and (own.passed or inf) < _size(check))
    )


def _is_as_wide(later: Step, own: Check, check: Check) -> bool:
    """A script of another name, given no path or filter, passed at least as many tests."""
    is_whole = len(set(own.commands)) == 1 and not any(each.paths for each in later.facts.reaches)
    return own.kind == check.kind == "test" and is_whole and 0 < _size(check) <= (own.passed or 0)


def _size(check: Check) -> int:
    return (check.passed or 0) + (check.failed or 0)


def _shows_nothing(mended: Step, step: Step, check: Check, index: Index) -> bool:
    """Only other checks passed, or the check ran again on the same code and its result was cut."""
    if step.number in index.undone or not mended.facts.reaches:
        return False
    if check.kind != "build" and all(each.kind != check.kind for each in mended.facts.reaches):
        return not {*check.commands} & {*mended.facts.check_commands}
    if mended.facts.check:
        return _is_other_suite(mended, mended.facts.check, step, check)
    others = (each for each in between(index.runs, step, most=LOOK_BACK) if each.facts.prepares)
    return not (after(index.checkable_edits, step) or any(others))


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
        and not _quiet_runs(step, step, check, index)
    )


def _quiet_runs(since: Step, failed: Step, check: Check, index: Index) -> list[Step]:
    """The later checks of its kind that showed no failure, if only because a pipe hid it."""
    return [
        step
        for step in between(index.checking, since, most=4 * LOOK_BACK)
        if has_started(step) and not (step.failed or step.facts.hides_failures)
        if any(reach.kind == check.kind for reach in step.facts.reaches)
        if not _is_other_suite(step, step.facts.check, failed, check)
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
