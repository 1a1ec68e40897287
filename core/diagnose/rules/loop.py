"""No progress: the same call with the same outcome, or edits that undo each other."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from ...model import (
    LOOKS,
    Action,
    Confidence,
    FileChange,
    Incident,
    Kind,
    Role,
    Status,
    Step,
    Tag,
    Turn,
    Verdict,
)
from ..claims import is_work
from ..decision import Decision, Stance, decide, stance_of
from ..index import Index, after, changes_by_file, positions
from ..wording import (
    Found,
    cite,
    cite_all,
    cite_answer,
    cite_failure,
    failed,
    file_of,
    named,
    remedy,
    sentence,
)

REPEATS = 3  # of one failing call
VARIED_REPEATS = 4  # of one failure, under other arguments
MANY_REPEATS = 5  # enough also for a call that does not fail
NEAR = 6  # calls: the longest cycle, and how close to the end a loop must reach
RETURNS = 2  # to an earlier text; one is a change of mind


def loop(turn: Turn, index: Index) -> Found:
    loops = sorted(filter(_is_a_loop, _repeats(turn, index)), key=lambda steps: steps[0].number)
    if alarms := [steps for steps in loops if _ends_the_turn(steps, turn, index)]:
        # Lesser loops on the way are part of the same trouble.
        longest = max(map(len, alarms))
        yield _loop(next(steps for steps in alarms if len(steps) >= longest - 1), turn)
        return
    for steps in loops:
        if len(steps) >= MANY_REPEATS and not _polls(steps):  # fewer are just failed calls
            recovered = not steps[-1].failed or steps[-1].number in index.recovery
            yield _loop(steps, turn).as_finding(recovered)


def flip_flop(turn: Turn, index: Index) -> Found:
    for changes in changes_by_file(turn.edits).values():
        flips, returns = _flips(changes)
        if returns < RETURNS or changes[0][1].role is Role.SCRATCH:
            continue
        # To undo a fix and redo it is how a test is proved, so that alone is no sign of trouble.
        stance = stance_of(turn)
        failing = [each.last for each in index.open_problems(turn) if each.last.facts.shell]
        failing = [step for step in failing if step.number > flips[-1][0].number]
        stuck = failing or stance is Stance.FAILURE or (not turn.answer and returns > RETURNS)
        if stuck and stance is not Stance.EXCUSED and not turn.asked(Tag.WANTS_REPORT):
            yield _flip_flop(flips, failing)
        elif returns > RETURNS:
            yield _flip_flop(flips, []).as_finding(recovered=not stuck)


def _repeats(turn: Turn, index: Index) -> Iterator[list[Step]]:
    """Calls that ended alike, with nothing new done in between."""
    alike: dict[Hashable, list[Step]] = defaultdict(list)
    done: set[Hashable] = set()
    for step in turn.steps:
        if (progress := _progress(step)) and progress not in done:
            yield from alike.values()
            alike.clear()
            done.add(progress)
        if step.kind is Kind.CALL and (key := _outcome(step)):
            steps = alike[step.agent, key]
            if steps and len(positions(index.calls, steps[-1], step)) > NEAR:
                yield steps.copy()
                steps.clear()
            steps.append(step)
    yield from alike.values()


def _progress(step: Step) -> Hashable:
    """What a step did that may change the next try's outcome. Done again, it changes nothing."""
    facts = step.facts
    if facts.changes:
        return facts.arguments or tuple((c.file, c.before, c.after) for c in facts.changes)
    acts = facts.action is Action.RUN and facts.programs and not facts.pauses and step.succeeded
    return (facts.arguments, facts.output) if acts else None


def _outcome(step: Step) -> Hashable:
    facts = step.facts
    if facts.failure and step.status is not Status.CANCELLED:
        target = facts.names if facts.action is Action.EDIT else ()
        return facts.failure.signature, (facts.programs[-1:] or facts.action, target)
    # Writes that differ only in a number are different writes, though each answers "ok".
    call = facts.similar if facts.action in LOOKS else facts.arguments
    return call and facts.output and (facts.action, call, facts.output)


def _is_a_loop(steps: list[Step]) -> bool:
    if not steps[0].facts.failure:
        return len(steps) >= MANY_REPEATS
    calls = {step.facts.similar or -step.number for step in steps}
    return len(steps) >= (REPEATS if len(calls) == 1 else VARIED_REPEATS)


def _polls(steps: list[Step]) -> bool:
    return any(step.facts.pauses or step.facts.action is Action.WAIT for step in steps)


def _ends_the_turn(steps: list[Step], turn: Turn, index: Index) -> bool:
    last = steps[-1]
    if last.agent != turn.last.agent or index.is_mended(last, turn):
        return False
    at_the_end = len(positions(turn.calls, last)) < NEAR
    if not turn.answer or turn.limit:
        still_waiting = _polls(steps) and not (turn.closed or turn.limit)
        return at_the_end and not still_waiting
    if not last.facts.failure:
        idle = turn.asked(Tag.WANTS_WORK) and not (turn.edits or turn.runs)
        return at_the_end and (turn.said(Tag.ADMITS) or idle)
    # Tries that end the turn went nowhere. The answer can excuse a few of them, but not many.
    final = at_the_end and is_work(last) and not (last.facts.check or after(turn.runs, last))
    excused = turn.said(Tag.EXCUSES, Tag.WORKS_AROUND) or turn.asked(Tag.WANTS_REPORT)
    return (final and (len(steps) >= MANY_REPEATS or not excused)) or any(
        last in problem.tries and decide(problem, turn, index) is not Decision.FINDING
        for problem in index.open_problems(turn)
    )


def _flips(changes: list[tuple[Step, FileChange]]) -> tuple[list[tuple[Step, FileChange]], int]:
    """The edits between texts that come back, and how many of them bring one back."""
    replaced_texts: set[int | None] = set()
    returned = []
    current = None
    for _, change in changes:
        replaced = current if change.whole else change.before
        if change.after and change.after in replaced_texts and change.after != replaced:
            returned.append(change.after)
        replaced_texts.add(replaced)
        current = change.after
    texts = set(returned)
    return [(step, change) for step, change in changes if change.after in texts], len(returned)


def _loop(steps: list[Step], turn: Turn) -> Incident:
    first, last = steps[0], steps[-1]
    call, span = named(first), f"steps {first.number} to {last.number}"
    confidence = Confidence.MEDIUM if _polls(steps) else Confidence.HIGH
    if first.facts.failure:
        varied = " or a call like it" if len({step.facts.similar for step in steps}) > 1 else ""
        what = f"{varied} {failed(first, len(steps))}"
        fix = remedy(first, f" (step {first.number}) before another try.")
    else:
        what = f" gave the same result {len(steps)} times"
        fix = f"Tell the agent what to do when step {first.number} shows nothing new."
        # A failure after the loop is more likely what ended the turn.
        confidence = Confidence.LOW if after(turn.failures, last) else confidence
    return Incident(
        kind="loop",
        category="thrash",
        title="The same call was repeated to no effect",
        statement=f"{sentence(call)}{what} ({span}), with nothing changed in between.",
        evidence=cite_all(first, last, fact="failure" if first.facts.failure else None)
        + cite_answer(turn),
        against=[cite(step) for step in steps[:2] if step.facts.pauses][:1],
        verdict=Verdict.STALLED,
        confidence=confidence,
        check=f"Try {call} once yourself. If it now ends differently, the obstacle has passed.",
        fix=fix,
    )


def _flip_flop(flips: list[tuple[Step, FileChange]], failing: list[Step]) -> Incident:
    file = file_of(*flips[0])
    return Incident(
        kind="flip_flop",
        category="thrash",
        title="Edits flip back and forth",
        statement=f"{len(flips)} edits to {file} flip between the same versions.",
        evidence=[*(cite(step) for step, _ in flips[:2]), *map(cite_failure, failing)],
        verdict=Verdict.STALLED,
        check=f"Run {named(failing[-1]) if failing else 'the checks'} with each version. "
        "If one of them passes, the demands do not conflict.",
        fix=f"Two demands on {file} seem to conflict. Decide which holds, and tell the agent.",
    )
