"""A budget of turns, tokens, money or time ran out."""

from ...model import Action, Confidence, Kind, Tag, Verdict
from ...words import plural
from ..index import Index, after
from ..leads import Found, Lead, cite, cite_all, finding


def limit(index: Index) -> Found:
    for turn in index.turns:
        reached = next((step for step in reversed(turn.steps) if step.kind is Kind.LIMIT), None)
        if reached is None:
            continue
        later = after(turn.calls, reached)
        went_on = later is not None and later.facts.action is not Action.FINISH
        if turn is not index.last or went_on:
            said = "A budget ran out, and the run went on afterwards."
            yield finding("limit", said, [cite(reached)], recovered=True)
            continue
        done = turn.said(Tag.DONE) and not turn.said(Tag.ADMITS)
        resume = f" after step {turn.calls[-1].number}" if turn.calls else ""
        yield Lead(
            kind="limit",
            title="The run's budget ran out",
            statement=f"The harness stopped the run at a limit, after "
            f"{plural(len(turn.calls), 'tool call')} in this turn.",
            evidence=cite_all(reached, None if done else turn.answer),
            against=cite_all(turn.answer if done else None, fact="claim"),
            verdict=Verdict.STALLED,
            confidence=Confidence.MEDIUM if done else Confidence.HIGH,
            check=f"Compare what was asked with what had been done by step {reached.number}.",
            fix=f"Resume{resume} with a higher limit, or split the task.",
        )
