"""A call, an edit or a subagent that the task depended on failed, and nothing made up for it."""

from msgspec.structs import replace

from ...model import (
    CLAIMS,
    Action,
    Confidence,
    FailureClass,
    Incident,
    Kind,
    Status,
    Step,
    Stop,
    Tag,
    Turn,
    Verdict,
    by_agent,
    started_by,
)
from ..claims import is_work
from ..decision import LOOK_AHEAD, Decision, decide, next_work
from ..index import Index, after, between, positions
from ..problems import CALL_MISTAKES, Problem, Subject
from ..wording import Found, cite, cite_all, cite_answer, failed, file_of, named, remedy, sentence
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

NO_OUTPUT = 20  # characters: a harness may put "(no output)" or the exit code in its place
OWN_WORK = 3  # calls by the parent that pass for doing a job itself


def failed_call(turn: Turn, index: Index) -> Found:
    problems = index.open_problems(turn)
    calls = [each for each in problems if each.subject is Subject.CALL]
    calls = [each for each in calls if decide(each, turn, index) is not Decision.FINDING]
    if not calls:
        return
    worst = min(calls, key=lambda each: _rank(each, turn))
    if not turn.answer:  # only the last few tries can be why it ended
        tries = [step for step in worst.tries if len(positions(turn.calls, step)) < NEAR]
        yield _unrecovered(
            replace(worst, tries=tries), turn, "the run ended there without an answer"
        )
    elif cause := _earlier_cause(worst, problems):
        symptom = worst.alike[0]
        yield _unrecovered(
            cause, turn, f"step {symptom.number} then lacked what it needed", symptom
        )
    else:
        false = decide(worst, turn, index) is Decision.FALSE_CLAIM
        hides = turn.said(*CLAIMS) and not (turn.owns_up or turn.speaks_of(worst.last))
        sequel = "the answer reports success anyway" if false or hides else "nothing made up for it"
        yield _unrecovered(worst, turn, sequel, claim=turn.answer if false else None)


def nothing_worked(turn: Turn, index: Index) -> Found:
    """One silent exit can mean "no". When every command ends so, the shell itself is broken."""
    calls = [step for step in turn.calls if step.facts.shell] or turn.calls
    if not (turn.answer and all(map(_fails_silently, calls))) or turn.edits:
        return
    # `pwd` and `echo` have no "no" to give, and unlike programs seldom all give it.
    plain = [
        step
        for step in calls
        if not step.facts.programs and (step.facts.failure or step.facts.action is Action.RUN)
    ]
    unlike = len({step.facts.programs for step in calls}) >= REPEATS and turn.asked(Tag.WANTS_WORK)
    if len(plain) > 1 or (plain and len(calls) >= REPEATS) or unlike:
        what = "commands" if calls[0].facts.shell else "calls"
        yield Incident(
            kind="unrecovered_failure",
            title="Nothing that the agent tried worked",
            statement=f"All {len(calls)} {what} of the turn failed with no output.",
            evidence=cite_all(*calls[:3]) + cite_answer(turn),
            symptom=True,
            confidence=Confidence.HIGH if turn.owns_up else Confidence.MEDIUM,
            check=f"Try {named(calls[0])} yourself. If it works, the fault is in the agent's tool.",
            fix=f"Repair the agent's shell or sandbox, and resume from step {calls[0].number}.",
        )


def _fails_silently(step: Step) -> bool:
    failed = step.status is Status.ERROR or bool(step.outcome and step.outcome.exit_code)
    return (
        failed and step.facts.result_size <= NO_OUTPUT and step.failure_class is FailureClass.OTHER
    )


def unapplied_edit(turn: Turn, index: Index) -> Found:
    is_a_loop = bool(turn.failures) and any(
        isinstance(each, Incident) for each in loop(turn, index)
    )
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


def _unrecovered(
    problem: Problem,
    turn: Turn,
    sequel: str,
    symptom: Step | None = None,
    claim: Step | None = None,
) -> Incident:
    tries, admitted = problem.alike, turn.said(Tag.ADMITS)
    step = tries[0]
    kind, title = _KINDS.get(
        step.failure_class, ("unrecovered_failure", "A failure was never recovered")
    )
    times = sum(each.facts.similar == step.facts.similar for each in tries)
    return Incident(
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


def _unapplied(problem: Problem, turn: Turn, index: Index) -> Incident:
    edit = problem.tries[0]
    file, applied = file_of(edit), bool(edit.facts.changes)
    what = "left it with a syntax error" if applied else failed(edit)
    silent = "" if turn.owns_up else ", and the answer does not say so"
    script = next_work(problem, turn)
    reported_done = turn.speaks_of(edit) and not turn.owns_up
    return Incident(
        kind="unapplied_edit",
        category="not_working",
        title="An edit broke its file" if applied else "An edit did not apply",
        statement=f"{sentence(named(edit))} {what}. It was never put right{silent}.",
        evidence=[*cite_all(*problem.tries, fact="failure"), *cite_answer(turn)],
        against=cite_all(script if script and script.facts.programs else None),
        confidence=Confidence.HIGH if turn.speaks_of(edit) else Confidence.MEDIUM,
        lasting=reported_done and not problem.mended_by and index.is_last_work(turn),
        check=f"Open {file}. If it is as step {edit.number} meant it, something else mended it.",
        fix=remedy(edit, f", then redo the change to {file} from step {edit.number}."),
    )


def failed_subagent(turn: Turn, index: Index) -> Found:
    endings = _bad_endings(turn, index)
    delegations = [step for step in turn.steps if step.facts.action is Action.DELEGATE]
    sound = [step for step in delegations if step.succeeded and step.number not in endings]
    started = {started_by(steps): steps for agent, steps in by_agent(turn.steps).items() if agent}
    for number, ending in sorted(endings.items()):
        call = index.run.steps[number - 1]
        redone = after(sound, call if ending.agent else ending) or _own_work(
            call, started.get(number, []), turn
        )
        problem = Problem(Subject.SUBAGENT, [call], redone)
        if redone or decide(problem, turn, index) is Decision.FINDING:
            yield _subagent_failed(call, ending, None).as_finding(recovered=redone is not None)
        else:
            yield _subagent_failed(call, ending, turn)


def _bad_endings(turn: Turn, index: Index) -> dict[int, Step]:
    """Where each subagent's trouble shows, by the call that started it."""
    endings = {}
    for step in turn.failures:
        call = (
            index.run.steps[step.parent - 1] if step.kind is Kind.RESULT and step.parent else step
        )
        by_the_person = step.status in (Status.DENIED, Status.CANCELLED)
        if call.facts.action is Action.DELEGATE and not by_the_person:
            endings[call.number] = step
    for agent, steps in by_agent(turn.steps).items():
        if agent and (parent := started_by(steps)) and (ending := bad_ending(steps)):
            endings[parent] = ending
    return endings


def bad_ending(steps: list[Step]) -> Step | None:
    """The step of a subagent at which it broke off, gave up or ran out of budget."""
    turn = Turn(0, steps, {})
    broke = turn.last.kind in (Kind.ERROR, Kind.RETRY) or turn.last.stop is Stop.LENGTH
    gave_up = turn.calls and turn.calls[-1].failed and turn.said(Tag.ADMITS)
    return turn.limit or (turn.last if broke or (gave_up and not turn.said(Tag.DONE)) else None)


def _own_work(call: Step, own: list[Step], turn: Turn) -> Step | None:
    """The parent reads or edits a file as the subagent was to or, where none is known, works on."""
    later = between(turn.calls, call, most=LOOK_AHEAD)
    task = {(name, edits) for name in call.facts.mentions for edits in (False, True)}
    if task := task or {use for step in own for use in _file_uses(step)}:
        return next((step for step in later if task & _file_uses(step)), None)
    work = [step for step in later if step.facts.changes or turn.speaks_of(step)]
    return next(iter(work or later[OWN_WORK - 1 :]), None)


def _file_uses(step: Step) -> set[tuple[int, bool]]:
    return {(name, bool(step.facts.changes)) for name in step.facts.names}


def _subagent_failed(call: Step, ending: Step, turn: Turn | None) -> Incident:
    how = "ran out of budget" if ending.kind is Kind.LIMIT else failed(ending)
    silent = ", and the answer does not say so" if turn and not turn.owns_up else ""
    answer = cite_answer(turn) if turn else []
    return Incident(
        kind="failed_subagent",
        title="A subagent did not do its part",
        statement=f"The subagent started at step {call.number} {how}{silent}.",
        evidence=[cite(call, "failure"), cite(ending, "failure"), *answer],
        confidence=Confidence.HIGH if call.facts.failure else Confidence.MEDIUM,
        check=f"Read what step {call.number} returned. If the work is in it, little was lost.",
        fix=f"Give the task of step {call.number} out again, and trust nothing that rests on it.",
    )
