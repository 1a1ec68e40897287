"""The turn ends with work that was promised, listed or asked for still to do."""

from ...model import CLAIMS, Action, Confidence, Kind, Step, Tag, Verdict
from ...words import plural
from ..index import Index, between
from ..leads import Found, Lead, cite, finding
from ..recovery import succeeded
from ..turns import Turn


def left_undone(index: Index) -> Found:
    turn, answer = index.last, index.last.answer
    if not answer or any(step.kind is Kind.LIMIT for step in turn.steps[-3:]):
        return
    # A long reply after real calls is more likely to show one as an example.
    example = index.has_gap("content") or (
        index.calls and (turn.said(Tag.ASKS) or not turn.is_brief)
    )
    if turn.said(Tag.SPELLS_CALL) and answer.kind is Kind.REPLY and not example:
        said = "The model wrote a tool call out as text, so it was never made."
        yield _lead("unmade_call", "A tool call was written as text", said, answer, "ending")
    elif turn.said(Tag.PROMISES) and answer.kind is Kind.REPLY:
        said = "The last reply announces a next step that was never taken."
        # Without a sign that the turn was over, the record may have been copied just then.
        verdict = Verdict.FAILED if turn.closed else Verdict.UNFINISHED
        yield _lead(
            "broken_promise", "Work was promised and not done", said, answer, "ending", verdict
        )
    elif turn.said(Tag.ASKS):
        return
    elif turn.message.undelivered and not index.is_partial:
        said = "The prompt asks for a file that no call wrote or named."
        yield _lead("undelivered", "A requested file was never written", said, answer, "says")
    elif _only_talks(index):
        said = "The answer says that the work is done, but no call changed or ran anything."
        yield _lead("did_nothing", "Success was claimed with nothing done", said, answer, "claim")
    elif _gives_up(index):
        said = "The answer says that the work, or part of it, is not done."
        yield _lead("gave_up", "The agent gave up", said, answer, "admission")
    yield from _open_list(index, turn, answer)


def _only_talks(index: Index) -> bool:
    turn = index.last
    wanted = turn.asked(Tag.WANTS_WORK) or not turn.prompt
    claims = turn.said(Tag.ACTED) and not turn.said(Tag.ADMITS, Tag.NEEDLESS)
    edits = [step for step in index.calls if step.facts.action is Action.EDIT]
    idle = not (index.edits or any(map(succeeded, edits + index.runs)))
    return (
        wanted and claims and idle and not index.is_partial and bool(index.calls or turn.is_brief)
    )


def _gives_up(index: Index) -> bool:
    turn = index.last
    excused = turn.said(Tag.EXCUSES, Tag.WORKS_AROUND, *CLAIMS)
    wanted = turn.asked(Tag.WANTS_WORK) and not turn.asked(Tag.WANTS_REPORT)
    admits = turn.said(Tag.ADMITS) and (turn.is_brief or not index.calls) and not excused
    return wanted and ((admits and not _retells(index)) or turn.said(Tag.GIVES_UP))


def _retells(index: Index) -> bool:
    """The trouble is in what the run only read, or in a check that has passed since."""
    turn = index.last
    if index.standing or turn.said(Tag.CONFESSES):
        return False
    if index.code_edits or index.runs:
        return any(step.facts.check and step.facts.failure for step in turn.calls)
    return any(step.facts.action is Action.READ for step in turn.calls)


def _open_list(index: Index, turn: Turn, answer: Step) -> Found:
    plan = next((step for step in turn.calls[::-1] if step.facts.open_todos is not None), None)
    if not plan or not (count := plan.facts.open_todos):
        return
    claimed = turn.said(Tag.DONE) and not turn.said(Tag.ADMITS)
    lead = Lead(
        kind="open_todos",
        title="The to-do list was left open",
        statement=f"The agent's own to-do list still has {plural(count, 'open item')}.",
        evidence=[cite(answer, "claim"), cite(plan)] if claimed else [cite(plan), cite(answer)],
        confidence=Confidence.MEDIUM,
        check=f"Go through the list at step {plan.number}: items may be done but not ticked off.",
        fix=f"Ask the agent to go on with the list of step {plan.number}.",
    )
    # Agents often forget to tick items off, so too little must have happened since.
    deeds = len(between(index.edits, plan)) + len(between(index.runs, plan))
    minor = count == 1 or (count == 2 and not turn.is_brief)  # a last "verify", left to the user
    forgot = (deeds >= count or (minor and turn.said(*CLAIMS))) and not turn.said(Tag.ADMITS)
    planning = turn.asked(Tag.WANTS_REPORT) or not (
        index.edits or index.runs or turn.said(Tag.ADMITS)
    )
    if forgot or planning or turn.said(Tag.EXCUSES):
        yield finding(lead.kind, lead.statement, [cite(plan)])
    else:
        yield lead


def _lead(
    kind: str, title: str, said: str, answer: Step, fact: str, verdict: Verdict = Verdict.FAILED
) -> Lead:
    return Lead(
        kind=kind,
        title=title,
        statement=said,
        evidence=[cite(answer, fact)],
        verdict=verdict,
        symptom=True,
        confidence=Confidence.MEDIUM,
        check=f"Look in the project for the work that step {answer.number} speaks of.",
        fix=f"Resume after step {answer.number} and ask the agent to carry it out.",
    )
