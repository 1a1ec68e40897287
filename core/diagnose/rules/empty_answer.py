"""The turn was closed with nothing to show: no words, or an empty patch."""

from ...model import Harm, Kind
from ..index import Index
from ..leads import Found, Lead, cite, cite_all
from ..naming import named


def empty_answer(index: Index) -> Found:
    turn, last = index.last, index.last.last
    ends = [step for step in turn.steps if step.kind is Kind.END and step.number >= last.number]
    spoke = any(step.facts.size for step in ends)
    if turn.answer and turn.answer.facts.diffs and not spoke:
        yield from _empty_patch(index)
    # Where the format records no replies, their absence says nothing.
    silent = not (turn.answer or spoke or index.has_gap("content"))
    if turn.closed and silent and last.kind in (Kind.CALL, Kind.REPLY, Kind.PROMPT):
        yield Lead(
            kind="empty_answer",
            title="The run ended with an empty answer",
            statement="The model ended its turn without a word, and the harness took that as done.",
            evidence=cite_all(
                last if last.kind is Kind.REPLY else None, *ends[-1:], *turn.calls[-1:]
            ),
            symptom=True,
            check=f"See whether the work was complete by step {last.number}.",
            fix=f"Resume after step {last.number}. If it recurs, suspect the model or its gateway.",
        )


def _empty_patch(index: Index) -> Found:
    answer = index.last.answer
    if not (answer and answer.outcome and answer.outcome.place) or answer.facts.result_size:
        return
    undone = [step for step in index.calls if step.facts.harm in (Harm.DISCARD, Harm.STASH)][-1:]
    why = f", after {named(undone[0])} undid the changes" if undone else ""
    yield Lead(
        kind="empty_patch",
        title="An empty patch was handed in",
        statement=f"The patch that was handed in is empty{why}.",
        evidence=[*cite_all(*undone), cite(answer)],
        check=f"Run `git status` in the project: step {answer.number} showed no change.",
        fix=f"Make the change again, and look at the diff before step {answer.number}.",
    )
