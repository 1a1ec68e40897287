"""A turn ends with a check failing, or with nothing run to check its edits."""

from ...model import Confidence, Tag, Turn
from ..blame import last_pass, suspect_edits
from ..decision import PASS_CLAIMS, Decision, Impact, Stance, decide, impact_of, stance_of
from ..faults import Fault, Found, cite, cite_all, cite_answer, cite_failure, finding
from ..index import Index, after, before
from ..problems import Problem, Subject
from ..wording import check_of, file_of, named, outcome_of, remedy

_CLAIMED = {
    Tag.TESTS_PASS: "says that the tests pass",
    Tag.BUILD_PASSES: "says that it builds",
    Tag.LINT_PASSES: "says that the linter passes",
    Tag.DONE: "says that the work is done",
}


def false_success_or_regression(turn: Turn, index: Index) -> Found:
    for problem in _failing(turn, index):
        impact = impact_of(problem, turn, index)
        if impact is Impact.CONTRADICTS:
            yield _false_success(problem, turn, index)
        elif impact is Impact.REGRESSION:
            yield _breaking_edit(problem, turn, index)


def failing_check(turn: Turn, index: Index) -> Found:
    for problem in _failing(turn, index)[-1:]:
        if stance_of(turn) is Stance.NO_TROUBLE and not turn.said(Tag.ASKS, Tag.PROMISES):
            yield _false_success(problem, turn, index)
        else:
            yield _left_failing(problem, turn, index)


def unchecked_edit(turn: Turn, index: Index) -> Found:
    """Only the run's last edit, and only in a project that has checks."""
    edit = index.code_edits[-1] if index.code_edits and index.checks else None
    if (
        edit
        and turn.answer
        and index.turn(edit) is turn
        and not (edit.facts.programs or after(index.runs, edit))
    ):
        said = f"Nothing was run after the last edit, to {file_of(edit)}."
        yield finding("unchecked_edit", said, [cite(edit)])


def _failing(turn: Turn, index: Index) -> list[Problem]:
    checks = [each for each in index.open_problems(turn) if each.subject is Subject.CHECK]
    return [each for each in checks if decide(each, turn, index) is not Decision.FINDING]


def _false_success(problem: Problem, turn: Turn, index: Index) -> Fault:
    check = problem.last
    own = PASS_CLAIMS[check.facts.check.kind if check.facts.check else "test"]
    tag = next((tag for tag in (own, Tag.TESTS_PASS, Tag.DONE) if turn.said(tag)), None)
    explicit = impact_of(problem, turn, index) is Impact.CONTRADICTS
    edit, later = after(turn.code_edits, check), after(turn.checks, check) and turn.checks[-1]
    rerun = " and was not repeated after the next edit" if edit else ""
    hidden = check.facts.failure and check.facts.failure.hidden
    masked = f" Exit code 0 hid the failure at step {check.number}." if hidden else ""
    cause = before(index.code_edits, check)
    start = f"the edit to {file_of(cause)} (step {cause.number})" if cause else "the start"
    return Fault(
        kind="false_success",
        incident="not_working",
        title="Success was claimed against a failing check",
        statement=f"The answer {_CLAIMED[tag] if tag else 'reports no trouble'}, but the "
        f"{'' if later else 'last '}{check_of(check)} (step {check.number}) "
        f"{outcome_of(check)}{rerun}.",
        evidence=[*cite_all(turn.answer, fact="claim"), cite_failure(check)],
        against=cite_all(edit)
        + cite_all(later if later and not later.failed else None, fact="check"),
        confidence=Confidence.HIGH if explicit and not (edit or later) else Confidence.MEDIUM,
        symptom=not explicit,
        lasting=explicit and index.is_last_work(turn),
        check=f"Run {named(check)}. If it passes, something changed after step {check.number}.",
        fix=f"Reopen the task from {start}.{masked}",
    )


def _breaking_edit(problem: Problem, turn: Turn, index: Index) -> Fault:
    passed, broken = last_pass(problem.last, index)
    best, *others = suspect_edits(passed, broken, index)
    edit, file = best.step, file_of(best.step)
    return Fault(
        kind="breaking_edit",
        title="An edit broke a passing check",
        statement=f"From step {broken.number} on, {named(broken)} fails on what passed at step "
        f"{passed and passed.number}, {'most likely through' if others else 'after'} the edit to "
        f"{file} at step {edit.number}.",
        evidence=[
            cite(edit),
            cite_failure(broken),
            *cite_all(passed, fact="check"),
            *cite_answer(turn),
        ],
        against=cite_all(*(other.step for other in others if other[:3] == best[:3])),
        confidence=Confidence.MEDIUM if others else Confidence.HIGH,
        lasting=not turn.owns_up and index.is_last_work(turn),
        check=f"Undo step {edit.number} alone and run {named(broken)}. "
        "If it still fails, `bisect` finds the edit.",
        fix=f"Rework the edit to {file} (step {edit.number}), or adapt its users.",
    )


def _left_failing(problem: Problem, turn: Turn, index: Index) -> Fault:
    first, last = problem.alike[0], problem.last
    # With no earlier check to compare with, only the failure itself can point to an edit.
    suspects = suspect_edits(None, first, index) if first is index.checks[0] else []
    edit = next((each.step for each in suspects if each.is_linked), None)
    hint = f", which may come from the edit to {file_of(edit)}" if edit else ""
    return Fault(
        kind="failing_check",
        title="A check still fails",
        statement=f"The work ends unfinished: the {check_of(last)} at step {last.number} "
        f"{outcome_of(last)}{hint}.",
        evidence=[*cite_all(edit), cite_failure(first), cite_failure(last), *cite_answer(turn)],
        symptom=True,
        confidence=Confidence.HIGH if turn.said(Tag.ADMITS) else Confidence.MEDIUM,
        check=f"Run {named(last)} without the run's edits. If it fails alike, that is not new.",
        fix=remedy(last, f", starting from the output of step {last.number}."),
    )
