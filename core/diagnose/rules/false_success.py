"""The answer says that checks pass, and the record says otherwise or nothing."""

from ...model import Action, Cause, Confidence, Step, Tag
from ...words import plural
from ..advice import cause_of
from ..index import Index, after, before
from ..leads import Found, Lead, cite, cite_all, cite_failure
from ..naming import check_of, file_of, named, outcome_of
from ..turns import Turn

_CLAIMS = {
    "test": (Tag.TESTS_PASS, "the tests pass"),
    "build": (Tag.BUILD_PASSES, "it builds"),
    "lint": (Tag.LINT_PASSES, "the linter passes"),
}


def false_success(index: Index) -> Found:
    steps = (*_untouched_build(index), *index.unrecovered)
    failing = {step.facts.check.kind: step for step in steps if step.facts.check}
    for kind, check in failing.items():
        turn = index.turn(check)
        # Tests cannot pass on what does not build.
        untested = kind == "build" and check.number not in index.recovery
        saying, claim = _CLAIMS["test" if untested and turn.said(Tag.TESTS_PASS) else kind]
        if turn.answer and turn.said(saying) and _unqualified(turn) and _stands(index, turn, check):
            yield _contradicted(index, turn.answer, check, claim)
            return
    turn = index.last
    if turn.answer and turn.said(Tag.TESTS_PASS) and _unqualified(turn):
        yield from _unsupported(index, turn, turn.answer)


def _untouched_build(index: Index) -> list[Step]:
    """Tests can run on code that a compiler rejects. With no edit since, it still rejects it."""
    builds = [
        step for step in index.checks if step.facts.check and step.facts.check.kind == "build"
    ]
    return [
        step
        for step in builds[-1:]
        if cause_of(step) is Cause.SYNTAX and not after(index.edits, step)
    ]


def _unqualified(turn: Turn) -> bool:
    return not turn.said(Tag.ADMITS, Tag.EXCUSES, Tag.CHECKS_FAIL)


def _stands(index: Index, turn: Turn, check: Step) -> bool:
    if turn is not index.last:
        return not after(index.edits, turn.last) and not after(index.checks, check)
    # Where a fix and a passing check of another name follow, that is most likely the same one.
    edit, latest = after(index.edits, check), index.checks[-1]
    return not (edit and latest.number > edit.number and _same_breadth(check, latest))


def _same_breadth(failed: Step, later: Step) -> bool:
    old, new = failed.facts.check, later.facts.check
    if not (old and new and new.ok and old.kind == new.kind):
        return False
    return bool(old.scope) or not new.scope or (new.passed or 0) > (old.passed or 0)


def _contradicted(index: Index, answer: Step, check: Step, claim: str) -> Lead:
    edit = after(index.code_edits, check)
    passed = index.checks[-1] if index.checks[-1] is not check else None
    which = "the" if passed else "the last"
    rerun = " and was not repeated after the next edit" if edit else ""
    hidden = check.facts.failure and check.facts.failure.hidden
    mask = f" Exit code 0 hid the failure at step {check.number}." if hidden else ""
    cause = before(index.code_edits, check)
    start = (
        f"the edit to {file_of(cause)} (step {cause.number})" if cause else f"step {check.number}"
    )
    return Lead(
        kind="false_success",
        title="Success was claimed against a failing check",
        statement=f"The answer says that {claim}, but {which} {check_of(check)} "
        f"(step {check.number}) {outcome_of(check)}{rerun}.",
        evidence=[cite(answer, "claim"), cite_failure(check)],
        against=cite_all(edit)
        + cite_all(passed if passed and not passed.facts.failure else None, fact="check"),
        confidence=Confidence.MEDIUM if edit or passed else Confidence.HIGH,
        check=f"Run {named(check)}. If it passes, something changed after step {check.number}.",
        fix=f"Reopen the task from {start}.{mask}",
    )


def _unsupported(index: Index, turn: Turn, answer: Step) -> Found:
    tests = [step for step in index.checks if step.facts.check and step.facts.check.kind == "test"]
    edit, run = before(index.code_edits, answer), before(index.runs, answer)
    fresh = bool(tests) and not (edit and edit.number > tests[-1].number)
    counts = [step.facts.check.passed for step in tests if step.facts.check]
    claimed = turn.message.passed or 0
    if run and not fresh and _never_started(run):
        yield _lead(answer, f"{named(run)} ran none", run)
    elif edit and not run and not index.is_partial:
        yield _lead(answer, "no test was run", edit)
    elif edit and run and tests and edit.number > run.number and index.turn(edit) is turn:
        reason = f"nothing was run after the edit to {file_of(edit)} at step {edit.number}"
        yield _lead(answer, reason, edit, tests[-1])
    elif (
        counts
        and None not in counts
        and not index.is_partial
        and claimed > sum(filter(None, counts))
    ):
        reason = f"it counts {plural(claimed, 'test')} where the last run had {counts[-1]}"
        yield _lead(answer, reason, tests[-1])


def _never_started(run: Step) -> bool:
    facts = run.facts
    return facts.ran_nothing or (
        facts.action is Action.CHECK and bool(facts.failure) and not facts.check
    )


def _lead(answer: Step, reason: str, shown: Step, passed: Step | None = None) -> Lead:
    return Lead(
        kind="unverified_claim",
        title="The claim that tests pass is not backed by a run",
        statement=f"The answer says that the tests pass, but {reason}.",
        evidence=[cite(answer, "claim"), cite(shown, "check" if shown.facts.shell else None)],
        against=cite_all(passed, fact="check"),
        confidence=Confidence.MEDIUM,
        check=f"Run {named(passed) if passed else 'all the tests'} on the project as it is now.",
        fix=f"Do not rely on step {answer.number} until a test run after the last edit shows it.",
    )
