"""The turn ends with work that was promised, listed or asked for still to do."""

from ...model import CLAIMS, Action, Confidence, Kind, Step, Tag, Turn, Verdict
from ...words import plural
from ..decision import Stance, stance_of
from ..faults import Fault, Found, cite, finding
from ..index import Index, after, positions

# By kind: the kind of incident, the title, the statement, and the fact whose words are quoted.
_WORDING = {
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


def left_undone(turn: Turn, index: Index) -> Found:
    answer = turn.answer
    if not answer or turn.limit or not (kind := _kind(answer, turn, index)):
        return
    incident, title, statement, fact = _WORDING[kind]
    # Without a sign that the turn was over, the record may have been copied just then.
    going_on = kind == "broken_promise" and not turn.closed
    yield Fault(
        kind=kind,
        incident=incident,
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
    yield Fault(
        kind="open_todos",
        incident="incomplete",
        title="The to-do list was left open",
        statement=said,
        evidence=[cite(answer, "claim"), cite(plan)] if claimed else [cite(plan), cite(answer)],
        confidence=Confidence.MEDIUM,
        check=f"Go through the list at step {plan.number}: items may be done but not ticked off.",
        fix=f"Ask the agent to go on with the list of step {plan.number}.",
    )


def _kind(answer: Step, turn: Turn, index: Index) -> str | None:
    is_reply, whole = answer.kind is Kind.REPLY, not index.is_partial(turn)
    # A long reply after real calls is more likely to show one as an example.
    example = index.has_gap("content") or (index.calls and not turn.is_brief)
    if is_reply and turn.said(Tag.SPELLS_CALL) and not example:
        return "unmade_call"
    if is_reply and turn.said(Tag.PROMISES):
        return "broken_promise"
    if turn.said(Tag.ASKS):
        return None
    if whole and turn.message.undelivered:
        return "undelivered"
    if whole and _only_talks(turn):
        return "did_nothing"
    return "gave_up" if _gives_up(turn) else None


def _only_talks(turn: Turn) -> bool:
    wanted = turn.asked(Tag.WANTS_WORK) or not turn.prompts
    claims = turn.said(Tag.ACTED) and not turn.said(Tag.ADMITS, Tag.NEEDLESS)
    edits = [step for step in turn.calls if step.facts.action is Action.EDIT]
    worked = turn.edits or any(step.succeeded for step in edits + turn.runs)
    return wanted and claims and not worked and bool(turn.calls or turn.is_brief)


def _gives_up(turn: Turn) -> bool:
    admits = stance_of(turn) is Stance.FAILURE and not turn.said(Tag.WORKS_AROUND)
    # A long answer also discusses what cannot be done. After calls, an admission that is not in
    # the first person may retell what they showed.
    own = turn.is_brief and (not turn.calls or turn.said(Tag.CONFESSES))
    gives_up = turn.said(Tag.GIVES_UP) or (turn.asked(Tag.WANTS_WORK) and admits and own)
    return gives_up and not turn.asked(Tag.WANTS_REPORT)
