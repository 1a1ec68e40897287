"""The last reply hit the output limit, or the model refused to go on."""

from itertools import takewhile

from ...model import Kind, Stop
from ..index import Index
from ..leads import Found, Lead, cite, cite_all


def cut_off(index: Index) -> Found:
    last = index.last.last
    if last.stop is Stop.REFUSAL:
        yield Lead(
            kind="refusal",
            title="The model refused",
            statement="The model or its provider's filter refused to go on.",
            evidence=[cite(last)],
            check=f"Read what came just before step {last.number} for what set the filter off.",
            fix=f"Reword the request or leave that out, and resume from step {last.number}.",
        )
    elif last.stop is Stop.LENGTH:
        written = (step for step in index.last.steps[::-1] if step.kind in (Kind.REPLY, Kind.CALL))
        parts = list(takewhile(lambda step: step.stop is Stop.LENGTH, written))[::-1] or [last]
        again = f" {len(parts)} times in a row" * (len(parts) > 1)
        yield Lead(
            kind="cut_off",
            title="The answer was cut off",
            statement=f"The reply hit the output limit{again} and was never completed.",
            evidence=cite_all(*parts),
            check=f"Read the end of step {last.number}: it should stop in the middle.",
            fix=f"Raise the output token limit, or ask for step {parts[0].number} in parts.",
        )
