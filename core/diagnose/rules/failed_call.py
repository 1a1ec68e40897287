"""A call or an edit that the task depended on failed, and nothing made up for it."""

from msgspec.structs import replace

from ...model import CLAIMS, Confidence, FailureClass, Step, Tag, Turn, Verdict
from ..decision import Decision, decide, is_work, next_work
from ..faults import Fault, Found, cite_all, cite_answer
from ..index import Index, positions
from ..problems import CALL_MISTAKES, Problem, Subject
from ..wording import failed, file_of, named, remedy, sentence
from .loop import NEAR, REPEATS, loop

_SOMETHING_MISSING = (
    FailureClass.MISSING_MODULE,
    FailureClass.MISSING_PROGRAM,
    FailureClass.NOT_FOUND,
)
_TYPOS = (*CALL_MISTAKES, FailureClass.MISSING_PROGRAM)
_KINDS = {
    FailureClass.TIMEOUT: ("timeout", "A call hung until it timed out"),
    FailureClass.BLOCKED: ("denied", "A needed action was not allowed"),
}


def failed_call(turn: Turn, index: Index) -> Found:
    problems = index.open_problems(turn)
    calls = [each for each in problems if each.subject is Subject.CALL]
    calls = [each for each in calls if decide(each, turn, index) is not Decision.FINDING]
    if not calls:
        return
    worst = min(calls, key=lambda each: _rank(each, turn))
    if not turn.answer:  # only the last few tries can be why it ended
        tries = [step for step in worst.tries if len(positions(turn.calls, step)) < NEAR]
        yield _fault(replace(worst, tries=tries), turn, "the run ended there without an answer")
    elif cause := _earlier_cause(worst, problems):
        symptom = worst.alike[0]
        yield _fault(cause, turn, f"step {symptom.number} then lacked what it needed", symptom)
    else:
        false = decide(worst, turn, index) is Decision.FALSE_CLAIM
        hides = turn.said(*CLAIMS) and not (turn.owns_up or turn.speaks_of(worst.last))
        sequel = "the answer reports success anyway" if false or hides else "nothing made up for it"
        yield _fault(worst, turn, sequel, claim=turn.answer if false else None)


def unapplied_edit(turn: Turn, index: Index) -> Found:
    is_a_loop = bool(turn.failures) and any(isinstance(each, Fault) for each in loop(turn, index))
    for problem in index.open_problems(turn):
        if problem.subject is not Subject.EDIT or (len(problem.tries) >= REPEATS and is_a_loop):
            continue
        if decide(problem, turn, index) is not Decision.FINDING:
            yield _unapplied(problem, turn, index)


def _rank(problem: Problem, turn: Turn) -> tuple[bool, ...]:
    """What the answer blames comes first, and a lookup or a likely typo last."""
    typo = problem.failure_class in _TYPOS and next_work(problem, turn) is not None
    step = problem.last
    return (
        not turn.says_failed(step),
        not is_work(step),
        typo,
        problem.failure_class in CALL_MISTAKES,
    )


def _earlier_cause(symptom: Problem, problems: list[Problem]) -> Problem | None:
    """Something is missing because the build or the call that was to provide it failed."""
    if symptom.failure_class not in _SOMETHING_MISSING:
        return None
    others = (each for each in problems if each is not symptom)
    for problem in (each for each in others if each.tries[0].number < symptom.alike[0].number):
        check = problem.last.facts.check
        provides = problem.subject is Subject.CALL and problem.failure_class not in _TYPOS
        if (check and check.kind == "build") or (provides and is_work(problem.last)):
            return problem
    return None


def _fault(
    problem: Problem,
    turn: Turn,
    sequel: str,
    symptom: Step | None = None,
    claim: Step | None = None,
) -> Fault:
    tries, admitted = problem.alike, turn.said(Tag.ADMITS)
    step = tries[0]
    kind, title = _KINDS.get(
        step.failure_class, ("unrecovered_failure", "A failure was never recovered")
    )
    times = sum(each.facts.similar == step.facts.similar for each in tries)
    return Fault(
        kind=kind,
        title=title,
        statement=f"{sentence(named(step))} {failed(step, times)}, and {sequel}.",
        evidence=cite_all(claim, fact="claim")
        + cite_all(*tries[:3], symptom, fact="failure")
        + cite_answer(turn),
        against=cite_all(None if admitted or symptom else next_work(problem, turn)),
        verdict=Verdict.STALLED if kind == "timeout" else Verdict.FAILED,
        confidence=Confidence.HIGH if admitted else Confidence.MEDIUM,
        check=f"See whether the work of step {step.number} got done in some other way.",
        fix=remedy(step, f", then repeat {named(step)}."),
    )


def _unapplied(problem: Problem, turn: Turn, index: Index) -> Fault:
    edit = problem.tries[0]
    file, applied = file_of(edit), bool(edit.facts.changes)
    what = "left it with a syntax error" if applied else failed(edit)
    silent = "" if turn.owns_up else ", and the answer does not say so"
    script = next_work(problem, turn)
    reported_done = turn.speaks_of(edit) and not turn.owns_up
    return Fault(
        kind="unapplied_edit",
        incident="not_working",
        title="An edit broke its file" if applied else "An edit did not apply",
        statement=f"{sentence(named(edit))} {what}. It was never put right{silent}.",
        evidence=[*cite_all(*problem.tries, fact="failure"), *cite_answer(turn)],
        against=cite_all(script if script and script.facts.programs else None),
        confidence=Confidence.HIGH if turn.speaks_of(edit) else Confidence.MEDIUM,
        lasting=reported_done and not problem.mended_by and index.is_last_work(turn),
        check=f"Open {file}. If it is as step {edit.number} meant it, something else mended it.",
        fix=remedy(edit, f", then redo the change to {file} from step {edit.number}."),
    )
