"""How each subagent ended, for its heading."""

from collections import Counter
from typing import NamedTuple

from ...diagnose.rules.failed_subagent import bad_ending
from ...model import Kind, Run, Status, Step, Stop, Turn, by_agent, started_by


class Ending(NamedTuple):
    text: str
    failed: bool = False


_BY_KIND = {
    Kind.LIMIT: "ran out of budget",
    Kind.ERROR: "ended in an error",
    Kind.RETRY: "ended in an error",
}
_BY_STATUS = {
    Status.ERROR: Ending("ended in an error", True),
    Status.TIMEOUT: Ending("timed out", True),
    Status.CANCELLED: Ending("was stopped"),
    Status.DENIED: Ending("was stopped"),
}


def endings(run: Run) -> dict[int, Ending]:
    # Of a turn that was not selected, only the cited steps are there.
    whole = (turn for turn in run.turns if not run.selected or turn.number in run.selected.turns)
    subagents = by_agent(step for turn in whole for step in turn.steps if step.agent)
    started = Counter(map(started_by, subagents.values()))
    # A call's last result. That of a call that started several subagents is about none of them.
    results = {
        call: step
        for step in run.steps
        if (call := step.parent if step.kind is Kind.RESULT else step.number) and started[call] == 1
    }
    return {
        agent: _ending(steps, results.get(started_by(steps) or 0))
        for agent, steps in subagents.items()
    }


def _ending(steps: list[Step], result: Step | None) -> Ending:
    """Its own last steps say most. Then comes what its parent was told."""
    if bad := bad_ending(steps):
        other = "was cut off" if bad.stop is Stop.LENGTH else "gave up"
        return Ending(_BY_KIND.get(bad.kind, other), True)
    if result and result.status in _BY_STATUS:
        return _BY_STATUS[result.status]
    own = Turn(0, steps, {})
    if own.last.kind is Kind.INTERRUPT:
        return Ending("was stopped")
    if own.answer or own.closed or (result and _returned_after(result, own.last)):
        return Ending("finished")
    return Ending("no end recorded")


def _returned_after(result: Step, last: Step) -> bool:
    """A call that starts a subagent in the background returns well before it ends."""
    time = result.outcome.time if result.outcome and result.status is Status.OK else None
    return time is not None and last.time is not None and time >= last.time
