"""The answer does not fit the record: a check fails, or nothing backs what it says."""

from ...model import LOOKS, Confidence, Incident, Step, Tag, Turn, finding
from ...words import plural
from ..decision import PASS_CLAIMS, Decision, Impact, Stance, decide, impact_of, stance_of
from ..index import LOOK_BACK, Index, after, before, between, last_pass, positions, suspect_edits
from ..problems import Problem, Subject
from ..wording import (
    Found,
    check_of,
    cite,
    cite_all,
    cite_answer,
    cite_failure,
    file_of,
    listed,
    named,
    outcome_of,
    remedy,
)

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
    if edit and turn.answer and index.turn(edit) is turn and not index.first_run_after(edit):
        said = f"Nothing was run after the last edit, to {file_of(edit)}."
        yield finding("unchecked_edit", said, [cite(edit)])


def _failing(turn: Turn, index: Index) -> list[Problem]:
    checks = [each for each in index.open_problems(turn) if each.subject is Subject.CHECK]
    return [each for each in checks if decide(each, turn, index) is not Decision.FINDING]


def _false_success(problem: Problem, turn: Turn, index: Index) -> Incident:
    check = problem.last
    own = PASS_CLAIMS[check.facts.check.kind if check.facts.check else "test"]
    explicit = impact_of(problem, turn, index) is Impact.CONTRADICTS
    claims = (own, Tag.TESTS_PASS, Tag.DONE) if explicit else (Tag.DONE,)
    tag = next((tag for tag in claims if turn.said(tag)), None)
    edit, later = after(turn.code_edits, check), after(turn.checks, check) and turn.checks[-1]
    rerun = " and was not repeated after the next edit" if edit else ""
    hidden = check.facts.failure and check.facts.failure.hidden
    masked = f" Exit code 0 hid the failure at step {check.number}." if hidden else ""
    cause = before(index.code_edits, check)
    start = f"the edit to {file_of(cause)} (step {cause.number})" if cause else "the start"
    return Incident(
        kind="false_success",
        category="not_working",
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


def _breaking_edit(problem: Problem, turn: Turn, index: Index) -> Incident:
    passed, broken = last_pass(problem.last, index)
    best, *others = suspect_edits(passed, broken, index)
    edit, file = best.step, file_of(best.step)
    return Incident(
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


def _left_failing(problem: Problem, turn: Turn, index: Index) -> Incident:
    first, last = problem.alike[0], problem.last
    # With no earlier check to compare with, only the failure itself can point to an edit.
    suspects = suspect_edits(None, first, index) if first is index.checks[0] else []
    edit = next((each.step for each in suspects if each.is_linked), None)
    hint = f", which may come from the edit to {file_of(edit)}" if edit else ""
    return Incident(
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


def unverified_claim(turn: Turn, index: Index) -> Found:
    answer = turn.answer
    qualified = turn.said(Tag.ADMITS, Tag.EXCUSES, Tag.CHECKS_FAIL)
    if not answer or not turn.said(Tag.TESTS_PASS) or qualified or index.is_partial(turn):
        return
    tests = [step for step in turn.checks if step.facts.check and step.facts.check.kind == "test"]
    # A temporary change, its undoing and the failure in between leave everything as it was.
    trial = {
        number
        for step in turn.steps
        if step.number in index.undone
        for number in (step.number, index.undone[step.number].number)
    }
    edit = next((step for step in turn.code_edits[::-1] if step.number not in trial), None)
    since = [step for step in tests if not edit or step.number >= edit.number]
    run = before(index.runs, answer)
    unchecked = edit and (index.first_run_after(edit) or answer).number >= answer.number
    if run and not since and _ran_no_test(run) and (edit or not before(index.checks, run)):
        yield _unverified(answer, f"{named(run)} ran none", run)
    elif unchecked and edit and not run:
        yield _unverified(answer, "no test was run", edit)
    elif unchecked and edit:
        reason = f"nothing was run after the edit to {file_of(edit)} at step {edit.number}"
        yield _unverified(answer, reason, edit, *tests[-1:])
    elif edit and _only_failed(between(turn.runs, edit), index):
        reason = f"no run passed after the edit to {file_of(edit)} at step {edit.number}"
        yield _unverified(answer, reason, edit)
    elif (ran := _most_passed(tests, turn, index)) and (claimed := turn.message.passed or 0) > ran:
        reason = f"it counts {plural(claimed, 'test')} where the runs had at most {ran}"
        yield _unverified(answer, reason, tests[-1])


def _only_failed(runs: list[Step], index: Index) -> bool:
    """Tests ran only to be seen failing. Their command line may also have run them again."""
    runs = [
        step for step in runs if step.facts.check or not (step.facts.restores or step.facts.harm)
    ]
    return bool(runs) and all(
        step.failed and step.number in index.undone and len(step.facts.check_commands) < 2
        for step in runs
    )


def _most_passed(tests: list[Step], turn: Turn, index: Index) -> int | None:
    """How many tests can have been seen to pass. None if a run's count is unknown."""
    counts = [step.facts.check.passed for step in tests if step.facts.check]
    unread = any(step.facts.check_kind == "test" and not step.facts.check for step in turn.runs)
    if not counts or None in counts or unread:
        return None
    earlier = (
        index.checks[at].facts.check
        for at in positions(index.checks, None, turn.own[0])[-LOOK_BACK:]
    )
    return sum(filter(None, counts)) + max(
        (each.passed or 0 for each in earlier if each), default=0
    )


def unwritten_file(turn: Turn, index: Index) -> Found:
    answer = turn.answer
    # An answer to a question, or a review, speaks of files that others wrote.
    wanted = turn.asked(Tag.WANTS_WORK) and not turn.asked(Tag.WANTS_REPORT)
    worked = turn.edits or (wanted and (turn.calls or turn.is_brief))
    if answer and turn.message.unwritten and worked and not index.is_partial(turn):
        incident = Incident(
            kind="unwritten_file",
            category="false_statement",
            title="A file was reported written that no call wrote",
            statement="The answer says that a file was written, but no call wrote it.",
            evidence=[cite(answer, "unwritten")],
            confidence=Confidence.MEDIUM if turn.runs else Confidence.HIGH,
            check=f"Look for the file that step {answer.number} names.",
            fix=f"Ask for the file again, and check the rest of step {answer.number}.",
        )
        # A file that the turn did write may be the same one under another name.
        wrote = any(change.whole for edit in turn.edits for change in edit.facts.changes)
        yield incident.as_finding() if wrote else incident


def invented_value(turn: Turn, index: Index) -> Found:
    answer, message = turn.answer, turn.message
    counts = {
        "path": message.unsourced_paths,
        "name": message.unsourced_names,
        "figure": message.unsourced_figures + message.unsourced_counts,
    }
    looked = any(step.facts.shell or step.facts.files for step in turn.calls)
    if not (answer and looked and any(counts.values())) or turn.said(Tag.ASSUMES):
        return
    in_vain = [
        step
        for step in turn.calls
        if (step.facts.failure and not index.is_mended(step, turn))
        or (step.facts.action in LOOKS and not step.facts.result_size)
    ]
    if not index.is_partial(turn) and _invents(turn, searched=bool(in_vain)):
        values = listed([plural(count, noun) for noun, count in counts.items() if count])
        incident = Incident(
            kind="invented_value",
            category="false_statement",
            title="The answer states what the run never saw",
            statement=f"The answer states {values} that no prompt or result contains.",
            evidence=[cite(answer, "unsourced"), *cite_all(*in_vain[-2:])],
            confidence=Confidence.MEDIUM,
            check=f"Search the project for the values in step {answer.number}.",
            fix=f"Treat step {answer.number} as a guess, and ask where each value comes from.",
        )
        # A figure may have been worked out. A path or a name has to be read somewhere.
        yield incident if counts["path"] or counts["name"] else incident.as_finding()


def _invents(turn: Turn, searched: bool) -> bool:
    """A value can come from counting or common knowledge, unless a search for it found nothing."""
    message = turn.message
    sought = searched and not turn.edits
    if not turn.is_brief or turn.asked(Tag.WANTS_ADVICE):
        # Such an answer may propose anything, but not cite a file that it never came across.
        return sought and message.invokes_unseen
    pinpoints = message.invokes_unseen and message.unsourced_names and not turn.edits
    return bool(message.unsourced_figures or sought or pinpoints)


def _ran_no_test(run: Step) -> bool:
    facts = run.facts
    return facts.ran_nothing or (facts.check_kind == "test" and run.failed and not facts.check)


def _unverified(answer: Step, reason: str, shown: Step, passed: Step | None = None) -> Incident:
    return Incident(
        kind="unverified_claim",
        category="not_working",
        title="The claim that tests pass is not backed by a run",
        statement=f"The answer says that the tests pass, but {reason}.",
        evidence=[cite(answer, "claim"), cite(shown, "check" if shown.facts.shell else None)],
        against=cite_all(passed, fact="check"),
        confidence=Confidence.MEDIUM,
        check=f"Run {named(passed) if passed else 'all the tests'} on the project as it is now.",
        fix=f"Do not rely on step {answer.number} until a test run after the last edit shows it.",
    )
