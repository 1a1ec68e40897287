"""The answer does not fit the record: a check fails, or nothing backs what it says."""

from ...model import (
    LOOKS,
    Claim,
    ClaimKind,
    ClaimStatus,
    Confidence,
    Incident,
    Step,
    Tag,
    Turn,
    finding,
)
from ...words import plural
from ..claims import SAYS, claims_of, contradiction
from ..decision import Decision, Impact, Stance, decide, impact_of, stance_of
from ..index import Index, after, before, between, last_pass, suspect_edits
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
    claim = contradiction(problem, turn, index)
    explicit = claim is not None
    done = "says that the work is done" if turn.said(Tag.DONE) else "reports no trouble"
    says = f"says that {SAYS[claim.kind]}" if claim else done
    said = claim.evidence[:1] if claim else cite_all(turn.answer, fact="claim")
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
        statement=f"The answer {says}, but the "
        f"{'' if later else 'last '}{check_of(check)} (step {check.number}) "
        f"{outcome_of(check)}{rerun}.",
        evidence=[*said, cite_failure(check)],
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
    """The other overstated claims are risks. This one is the main result of the turn."""
    if turn.said(Tag.ADMITS, Tag.EXCUSES, Tag.CHECKS_FAIL):
        return
    for claim in _overstated_passes(turn, index):
        steps = [index.run.step(each.step) for each in claim.evidence[1:]]
        is_miscounted = claim.status is ClaimStatus.NARROWER and turn.message.passed
        is_unrun = claim.status in (ClaimStatus.STALE, ClaimStatus.UNBACKED)
        if is_miscounted or (is_unrun and _is_own_work(steps[-1], turn, index)):
            yield Incident(
                kind="unverified_claim",
                category="not_working",
                title="The claim that tests pass is not backed by a run",
                statement=claim.statement,
                evidence=claim.evidence,
                confidence=Confidence.MEDIUM,
                check="Run the tests on the project as it is now.",
                fix=f"Do not rely on step {claim.step} until a new test run shows it.",
            )
            return


def _is_own_work(step: Step, turn: Turn, index: Index) -> bool:
    """A run of this turn, or its edit to the product after which nothing was run in earnest."""
    later = (
        each for each in between(index.activity, step, turn.last) if each.number not in index.trials
    )
    is_unchecked = all(each.facts.ran_nothing for each in later)
    return step in turn.runs or (step in turn.code_edits and is_unchecked)


def _overstated_passes(turn: Turn, index: Index) -> list[Claim]:
    """The answer's claims about tests that the record does not bear out."""
    claims = (c for c in claims_of(turn, index) if c.kind is ClaimKind.TESTS and c.is_overstated)
    return [each for each in claims if turn.answer and each.step == turn.answer.number]


def unwritten_file(turn: Turn, index: Index) -> Found:
    answer = turn.answer
    claims = (each for each in claims_of(turn, index) if each.kind is ClaimKind.FILE)
    claim = next((c for c in claims if c.status is ClaimStatus.UNBACKED or c.against), None)
    if answer and claim:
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
        yield incident.as_finding() if claim.against else incident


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
