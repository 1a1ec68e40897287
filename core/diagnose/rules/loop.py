"""The same call with the same outcome, over and over, with nothing changed in between."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from ...model import CLAIMS, LOOKS, Action, Confidence, Kind, Status, Step, Tag, Verdict
from ..advice import failed, remedy
from ..index import Index, after, between
from ..leads import Found, Lead, cite, cite_all, cite_answer
from ..naming import named, sentence
from ..recovery import succeeded

REPEATS = 3  # of one failing call
VARIED_REPEATS = 4  # of one failure, under other arguments
IDLE_REPEATS = 5  # of a call that does not fail
NEAR = 6  # calls: the longest cycle, and how close to the end a loop must reach


def loop(index: Index) -> Found:
    loops = sorted(filter(_is_a_loop, _repeats(index)), key=lambda steps: steps[0].number)
    alarms = [steps for steps in loops if _stands(index, steps)]
    if alarms:
        # Lesser loops on the way are part of the same trouble.
        longest = max(map(len, alarms))
        yield _lead(index, next(steps for steps in alarms if len(steps) >= longest - 1))
    for steps in [] if alarms else loops:
        if len(steps) >= IDLE_REPEATS and not _polls(steps):  # fewer are just failed calls
            recovered = not steps[-1].facts.failure or steps[-1].number in index.recovery
            yield _lead(index, steps).as_finding(recovered)


def _repeats(index: Index) -> Iterator[list[Step]]:
    """Calls that ended alike, with no prompt and nothing new done in between."""
    alike: dict[Hashable, list[Step]] = defaultdict(list)
    done: set[Hashable] = set()
    for step in index.run.steps:
        deed = _deed(step)
        if step.kind is Kind.PROMPT or (deed and deed not in done):
            yield from alike.values()
            alike.clear()
            done.add(deed)
        if step.kind is Kind.CALL and (key := _outcome(step)):
            steps = alike[step.agent, key]
            if steps and len(between(index.calls, steps[-1], step)) > NEAR:
                yield steps.copy()
                steps.clear()
            steps.append(step)
    yield from alike.values()


def _deed(step: Step) -> Hashable:
    """What a step did that may change the next try's outcome. Done again, it changes nothing."""
    facts = step.facts
    if facts.changes:
        return facts.arguments or facts.changes
    acts = facts.action is Action.RUN and facts.programs and not facts.pauses and succeeded(step)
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
        return len(steps) >= IDLE_REPEATS
    gists = {step.facts.similar or -step.number for step in steps}
    return len(steps) >= (REPEATS if len(gists) == 1 else VARIED_REPEATS)


def _polls(steps: list[Step]) -> bool:
    return any(step.facts.pauses or step.facts.action is Action.WAIT for step in steps)


def _stands(index: Index, steps: list[Step]) -> bool:
    turn, last = index.last, steps[-1]
    if index.turn(last) is not turn or last.agent != turn.last.agent:
        return False
    at_the_end = len(between(turn.calls, last)) < NEAR
    if not turn.answer or any(step.kind is Kind.LIMIT for step in turn.steps[-3:]):
        waiting = _polls(steps) and not turn.closed and turn.last.kind is Kind.CALL
        return at_the_end and not waiting and last.number not in index.recovery
    if not last.facts.failure:
        idle = turn.asked(Tag.WANTS_WORK) and not (index.edits or index.runs)
        fruitless = not (last.facts.result_size or last.facts.shell or turn.said(*CLAIMS))
        return at_the_end and (turn.said(Tag.ADMITS) or idle or fruitless)
    if last.number in index.recovery:
        return False
    ends_on_it = at_the_end and last.facts.action not in LOOKS
    moved_on = any(succeeded(index.runs[at]) for at in between(index.runs, last)[:NEAR])
    if ends_on_it and len(steps) >= IDLE_REPEATS and not (moved_on or last.facts.check):
        return True  # whoever is to blame, that many tries went nowhere
    if turn.said(Tag.EXCUSES, Tag.WORKS_AROUND):
        return False
    waited_out = _polls(steps) and moved_on and turn.said(*CLAIMS)
    return turn.said(Tag.ADMITS) or (
        ends_on_it and not waited_out and not turn.asked(Tag.WANTS_REPORT)
    )


def _confidence(index: Index, steps: list[Step]) -> Confidence:
    if not steps[0].facts.failure and after(index.standing, steps[-1]):
        return Confidence.LOW  # the run left the loop, and then met a real obstacle
    return Confidence.MEDIUM if _polls(steps) else Confidence.HIGH


def _lead(index: Index, steps: list[Step]) -> Lead:
    first, last = steps[0], steps[-1]
    call, span = named(first), f"steps {first.number} to {last.number}"
    if first.facts.failure:
        varied = " or a call like it" * (len({step.facts.similar for step in steps}) > 1)
        what = f"{varied} {failed(first, len(steps))}"
        fix = f"{remedy(first)} (step {first.number}) before another try."
    else:
        what = f" gave the same result {len(steps)} times"
        fix = f"Tell the agent what to do when step {first.number} shows nothing new."
    return Lead(
        kind="loop",
        title="The same call was repeated to no effect",
        statement=f"{sentence(call)}{what} ({span}), with nothing changed in between.",
        evidence=cite_all(first, last, fact="failure" if first.facts.failure else None)
        + (cite_answer(index.last) if index.turn(last) is index.last else []),
        against=[cite(step) for step in steps[:2] if step.facts.pauses][:1],
        verdict=Verdict.STALLED,
        confidence=_confidence(index, steps),
        check=f"Try {call} once yourself. If it now ends differently, the obstacle has passed.",
        fix=fix,
    )
