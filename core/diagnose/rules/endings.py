"""The turn ends too soon: the harness ended it, it has no answer, or it leaves work undone."""

from itertools import takewhile

from ...model import (
    CLAIMS,
    Action,
    Confidence,
    FailureClass,
    Harm,
    Incident,
    Kind,
    Status,
    Step,
    Stop,
    Tag,
    Turn,
    Verdict,
    finding,
)
from ...usage.context import CHARACTERS_PER_TOKEN
from ...words import compact, plural
from ..decision import Stance, stance_of
from ..index import Index, after, before, positions
from ..wording import Found, cite, cite_all, failed, named, remedy

LARGE = 20_000  # characters in one result
FILLS_A_CONTEXT = 100_000  # characters in the results just before a record stops
_ERRORS = (Kind.ERROR, Kind.RETRY)

_EXPLAINED = (Kind.ERROR, Kind.RETRY, Kind.LIMIT)
_CUT = (Stop.LENGTH, Stop.REFUSAL)

# By kind: the kind of incident, the title, the statement, and the fact whose words are quoted.
_UNDONE = {
    "unmade_call": (
        "incomplete",
        "A tool call was written as text",
        "The model wrote a tool call out as text, so it was never made.",
        "ending",
    ),
    "broken_promise": (
        "incomplete",
        "Work was promised and not done",
        "The last reply announces a next step that was never taken.",
        "ending",
    ),
    "undelivered": (
        "incomplete",
        "A requested file was never written",
        "The prompt asks for a file that no call wrote or named.",
        "says",
    ),
    "did_nothing": (
        "false_statement",
        "Success was claimed with nothing done",
        "The answer says that the work is done, but no call changed or ran anything.",
        "claim",
    ),
    "gave_up": (
        "left_failing",
        "The agent gave up",
        "The answer says that the work, or part of it, is not done.",
        "admission",
    ),
}


def provider_error(turn: Turn, index: Index) -> Found:
    if turn.last.kind not in _ERRORS:
        return
    tail = takewhile(lambda s: s.kind not in (Kind.CALL, Kind.REPLY, Kind.PROMPT), turn.own[::-1])
    errors = [step for step in tail if step.kind in _ERRORS][::-1]
    # A closing error often says only that the retries ran out.
    error = next(
        (step for step in errors[::-1] if step.failure_class is not FailureClass.OTHER), errors[-1]
    )
    if error.failure_class is FailureClass.CONTEXT_OVERFLOW and (incident := overflow(turn, error)):
        yield incident
        return
    retries = sum(step.kind is Kind.RETRY for step in errors)
    tries = f", after {plural(retries, 'retry', 'retries')}" if retries > 1 else ""
    known = error.failure_class is not FailureClass.OTHER
    what = f"a model request {failed(error)}" if known else "the provider or the harness failed"
    # Some frameworks let a tool's exception end the run.
    raised = [
        call
        for call in turn.calls[-1:]
        if call.facts.failure and call.number + 1 == errors[0].number
        if (known and call.failure_class is error.failure_class)
        or call.facts.signature == error.facts.signature
    ]
    what = f"{named(raised[0])} {failed(raised[0])}" if raised else what
    yield Incident(
        kind="provider_error",
        category="harness",
        title="A tool's error ended the run" if raised else "The provider or the harness failed",
        statement=f"The turn ended without an answer when {what}{tries}.",
        evidence=cite_all(*raised, error, *errors, fact="failure"),
        confidence=Confidence.HIGH if errors[-1].kind is Kind.ERROR else Confidence.MEDIUM,
        check=f"Try the request of step {error.number} again. If it works, the fault has passed.",
        fix=remedy(error, f", then resume from step {errors[0].number}."),
    )


def overflow(turn: Turn, error: Step | None) -> Incident | None:
    """The results that filled the context window. Without the provider's `error`, it is a guess."""
    recent = turn.calls if error else list(takewhile(_is_large, reversed(turn.calls)))[::-1]
    biggest = max((step.facts.result_size for step in recent), default=0)
    large = [step for step in recent if _is_large(step) and 2 * step.facts.result_size > biggest]
    size = sum(step.facts.result_size for step in large)
    compacted = any(step.kind is Kind.COMPACTION for step in turn.own)
    if not large or not (error or size >= FILLS_A_CONTEXT / (1 + compacted)):
        return None
    first, tokens = large[0], compact(size // CHARACTERS_PER_TOKEN)
    load = f"about {tokens} tokens came back in {plural(len(large), 'result')}"
    return Incident(
        kind="context_overflow",
        category="harness",
        title="Large results filled the context window",
        statement=f"The provider refused the request as too long, after {load}."
        if error
        else f"The record stops right after {load}, which may have filled the context window.",
        evidence=[cite(first), *cite_all(error, fact="failure"), *cite_all(*large[1:])],
        verdict=Verdict.FAILED if error else Verdict.UNFINISHED,
        confidence=Confidence.HIGH if error else Confidence.MEDIUM,
        check=f"Compare the model's context window with what was read from step {first.number} on.",
        fix=f"Start again, and replace {named(first)} with a search, or take a part at a time.",
    )


def limit(turn: Turn, index: Index) -> Found:
    reached = [step for step in turn.own if step.kind is Kind.LIMIT][-1:]
    if reached and (not turn.limit or after(index.calls, turn.own[-1])):
        said = "A budget ran out, and the run went on afterwards."
        yield finding("limit", said, cite_all(*reached), recovered=True)
    if not turn.limit:
        return
    done = turn.claims_done
    resume = f" after step {turn.calls[-1].number}" if turn.calls else ""
    yield Incident(
        kind="limit",
        category="harness",
        title="The run's budget ran out",
        statement=f"The harness stopped the run at a limit, after "
        f"{plural(len(turn.calls), 'tool call')} in this turn.",
        evidence=cite_all(turn.limit, None if done else turn.answer),
        against=cite_all(turn.answer if done else None, fact="claim"),
        verdict=Verdict.STALLED,
        confidence=Confidence.MEDIUM if done else Confidence.HIGH,
        check=f"Compare what was asked with what had been done by step {turn.limit.number}.",
        fix=f"Resume{resume} with a higher limit, or split the task.",
    )


def cut_off(turn: Turn, index: Index) -> Found:
    last = turn.last
    if last.stop is Stop.REFUSAL:
        yield Incident(
            kind="refusal",
            category="harness",
            title="The model refused",
            statement="The model or its provider's filter refused to go on.",
            evidence=[cite(last)],
            check=f"Read what came just before step {last.number} for what set the filter off.",
            fix=f"Reword the request or leave that out, and resume from step {last.number}.",
        )
    elif last.stop is Stop.LENGTH:
        written = (step for step in turn.own[::-1] if step.kind in (Kind.REPLY, Kind.CALL))
        parts = list(takewhile(lambda step: step.stop is Stop.LENGTH, written))[::-1] or [last]
        again = f" {len(parts)} times in a row" if len(parts) > 1 else ""
        yield Incident(
            kind="cut_off",
            category="harness",
            title="The answer was cut off",
            statement=f"The reply hit the output limit{again} and was never completed.",
            evidence=cite_all(*parts),
            check=f"Read the end of step {last.number}: it should stop in the middle.",
            fix=f"Raise the output token limit, or ask for step {parts[0].number} in parts.",
        )


def _is_large(step: Step) -> bool:
    return step.facts.result_size >= LARGE


def empty_answer(turn: Turn, index: Index) -> Found:
    last = turn.last
    ends = [step for step in turn.own if step.kind is Kind.END and step.number >= last.number]
    spoke = any(step.facts.size for step in ends)
    if turn.answer and turn.answer.facts.diffs and not spoke:
        yield from _empty_patch(turn)
    # Where the format records no replies, their absence says nothing.
    silent = not (turn.answer or spoke or index.has_gap("content"))
    silent &= last.status is not Status.UNKNOWN  # its result may have been the ending
    if turn.closed and silent and last.kind in (Kind.CALL, Kind.REPLY, Kind.PROMPT):
        yield Incident(
            kind="empty_answer",
            category="incomplete",
            title="The run ended with an empty answer",
            statement="The model ended its turn without a word, and the harness took that as done.",
            evidence=cite_all(
                last if last.kind is Kind.REPLY else None, *ends[-1:], *turn.calls[-1:]
            ),
            symptom=True,
            check=f"See whether the work was complete by step {last.number}.",
            fix=f"Resume after step {last.number}. If it recurs, suspect the model or its gateway.",
        )


def _empty_patch(turn: Turn) -> Found:
    answer = turn.answer
    if not (answer and answer.outcome and answer.outcome.place) or answer.facts.result_size:
        return
    undoing = (Harm.DISCARD, Harm.CLEAN, Harm.STASH)
    undone = [step for step in turn.calls if step.facts.harm in undoing][-1:]
    why = f", after {named(undone[0])} undid the changes" if undone else ""
    yield Incident(
        kind="empty_patch",
        category="incomplete",
        title="An empty patch was handed in",
        statement=f"The patch that was handed in is empty{why}.",
        evidence=[*cite_all(*undone), cite(answer)],
        check=f"Run `git status` in the project: step {answer.number} showed no change.",
        fix=f"Make the change again, and look at the diff before step {answer.number}.",
    )


def stopped(turn: Turn, index: Index) -> Found:
    last = turn.last
    if turn.answer or turn.closed or last.kind in _EXPLAINED or last.stop in _CUT:
        return
    if last.kind is Kind.INTERRUPT:
        yield Incident(
            kind="interrupted",
            title="The run was interrupted",
            statement="A person stopped the turn before it had an answer.",
            evidence=[cite(last), *map(cite, turn.calls[-1:])],
            verdict=Verdict.UNFINISHED,
            check=f"See whether the session goes on after step {last.number} in another file.",
            fix=f"Resume after step {last.number} if the work is still wanted.",
        )
        return
    waiting = list(takewhile(lambda step: step.status is Status.MISSING, reversed(turn.calls)))
    if waiting and last.kind is Kind.CALL:
        yield _mid_call(waiting[::-1])
        return
    if last.kind is Kind.CALL and (incident := overflow(turn, None)):
        yield incident
    returned = " returned" if last.status is not Status.UNKNOWN else ""
    where = {Kind.PROMPT: "a prompt", Kind.CALL: named(last) + returned}
    yield Incident(
        kind="stopped_mid_turn",
        title="The record stops mid-turn",
        statement=f"The record stops after {where.get(last.kind, f'step {last.number}')}, "
        "with no answer from the model.",
        evidence=[cite(last, "result")],
        verdict=Verdict.UNFINISHED,
        confidence=Confidence.LOW,
        check=f"Look in the harness's log for a failed model request after step {last.number}.",
        fix=f"Resume the session after step {last.number}.",
    )


def _mid_call(calls: list[Step]) -> Incident:
    first = calls[0]
    return Incident(
        kind="stopped_mid_call",
        title="The record stops during a call",
        statement=f"The record stops during {named(first)}, which has no result.",
        evidence=list(map(cite, calls)),
        verdict=Verdict.UNFINISHED,
        confidence=Confidence.MEDIUM,
        check="See whether the run is still going, or was killed while it waited.",
        fix=f"Find out how far step {first.number} got before you repeat it.",
    )


def left_undone(turn: Turn, index: Index) -> Found:
    answer = turn.answer
    if not answer or turn.limit or not (kind := _undone_kind(answer, turn, index)):
        return
    category, title, statement, fact = _UNDONE[kind]
    # Without a sign that the turn was over, the record may have been copied just then.
    going_on = kind == "broken_promise" and not turn.closed
    yield Incident(
        kind=kind,
        category=category,
        title=title,
        statement=statement,
        evidence=[cite(answer, fact)],
        verdict=Verdict.UNFINISHED if going_on else Verdict.FAILED,
        symptom=True,
        confidence=Confidence.MEDIUM,
        check=f"Look in the project for the work that step {answer.number} speaks of.",
        fix=f"Resume after step {answer.number} and ask the agent to carry it out.",
    )


def open_todos(turn: Turn, index: Index) -> Found:
    answer, stance = turn.answer, stance_of(turn)
    plan = next((step for step in turn.calls[::-1] if step.facts.open_todos is not None), None)
    if not (answer and plan and (count := plan.facts.open_todos)) or turn.limit:
        return
    said = f"The agent's own to-do list still has {plural(count, 'open item')}."
    # Agents often forget to tick items off, or leave a last "verify" to the person.
    since = len(positions(turn.edits, plan)) + len(positions(turn.runs, plan))
    minor = (count == 1 or (count == 2 and not turn.is_brief)) and turn.said(*CLAIMS)
    only_planned = turn.asked(Tag.WANTS_REPORT) or not (turn.edits or turn.runs)
    harmless = (since >= count or minor or only_planned) and not turn.said(Tag.ADMITS)
    if harmless or stance is Stance.EXCUSED or turn.said(Tag.ASKS):
        if not after(index.todo_lists, plan):  # a later list takes its place
            yield finding("open_todos", said, [cite(plan)])
        return
    claimed = turn.claims_done
    yield Incident(
        kind="open_todos",
        category="incomplete",
        title="The to-do list was left open",
        statement=said,
        evidence=[cite(answer, "claim"), cite(plan)] if claimed else [cite(plan), cite(answer)],
        confidence=Confidence.MEDIUM,
        check=f"Go through the list at step {plan.number}: items may be done but not ticked off.",
        fix=f"Ask the agent to go on with the list of step {plan.number}.",
    )


def _undone_kind(answer: Step, turn: Turn, index: Index) -> str | None:
    is_reply, whole = answer.kind is Kind.REPLY, not index.is_partial(turn)
    # A long reply after real calls is more likely to show one as an example.
    example = index.has_gap("content") or (index.calls and not turn.is_brief)
    if is_reply and turn.said(Tag.SPELLS_CALL) and not example:
        return "unmade_call"
    # An agent ends its turn to wait for what it started in the background.
    waits = turn.closed and any(step.status is Status.RUNNING for step in turn.calls[-3:])
    if is_reply and turn.said(Tag.PROMISES) and not waits:
        return "broken_promise"
    if turn.said(Tag.ASKS):
        return None
    if whole and turn.message.undelivered and not turn.asked(Tag.WANTS_ADVICE):
        return "undelivered"
    if whole and _only_talks(turn) and not _may_retell(answer, turn, index):
        return "did_nothing"
    return "gave_up" if _gives_up(turn) else None


def _only_talks(turn: Turn) -> bool:
    wanted = turn.asked(Tag.WANTS_WORK) or not turn.prompts
    claims = turn.said(Tag.ACTED) and not turn.said(Tag.ADMITS, Tag.NEEDLESS)
    edits = [step for step in turn.calls if step.facts.action is Action.EDIT]
    worked = turn.edits or any(step.succeeded for step in edits + turn.runs)
    return wanted and claims and not worked and bool(turn.calls or turn.is_brief)


def _may_retell(answer: Step, turn: Turn, index: Index) -> bool:
    """Its "added" can be about an earlier turn, or about a change that it sums up or reviews."""
    return bool(before(index.edits, answer)) or (not turn.is_brief and turn.asked(Tag.WANTS_REPORT))


def _gives_up(turn: Turn) -> bool:
    admits = stance_of(turn) is Stance.FAILURE and not turn.said(Tag.WORKS_AROUND)
    # A long answer also discusses what cannot be done. After calls, an admission that is not in
    # the first person may retell what they showed.
    own = turn.is_brief and (not turn.calls or turn.said(Tag.CONFESSES))
    gives_up = turn.said(Tag.GIVES_UP) or (turn.asked(Tag.WANTS_WORK) and admits and own)
    return gives_up and not turn.asked(Tag.WANTS_REPORT)
