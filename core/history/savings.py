"""The changes that would have saved most, each with what its cause cost."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from .. import words
from ..diagnose.incidents import TITLES
from ..usage.amounts import Amount, added
from .summary import Loss, Source, Summary

_LISTED = 3
_AGAINST_MISSES = {
    "pause": ("after a pause", "Compact before a break, or start a new session after one."),
    "model_changed": ("on a change of model", "Change the model between sessions, not within one."),
}
_AGAINST_INCIDENTS = {
    "not_working": "Have the agent run the changed code before it reports the work done.",
    "misread": "Ask for a short plan before the agent edits.",
    "overreach": "Say in the agent's instructions what it must ask before doing.",
    "incomplete": "Have the agent go through each part of the request before it stops.",
    "false_statement": "Have the agent show the output that each claim rests on.",
    "destroyed_work": "Commit before each task, and require approval for commands that delete.",
    "thrash": "Tell the agent to stop and ask when the same thing has failed twice.",
    "left_failing": "Have the agent mend or report a failing check before it stops.",
    "harness": "Check the provider's limits and the harness's budgets.",
}


class Saving(Struct, frozen=True):
    source: Source
    cause: str
    change: str
    what: str  # that the money went on
    count: int
    sessions: int
    cost: Amount
    run_id: str  # the run that lost most to it
    step: int


def savings(runs: Iterable[Summary]) -> tuple[Saving, ...]:
    alike = defaultdict(list)
    for run in runs:
        for source, losses in run.losses.items():
            for loss in losses or ():
                # No change can be named for a miss whose cause the record does not show.
                if source is not Source.CACHE_MISSES or loss.cause in _AGAINST_MISSES:
                    alike[source, loss.cause].append((run.run_id, loss))
    found = [_saving(source, cause, losses) for (source, cause), losses in alike.items()]
    found.sort(key=lambda saving: saving.cost.cost_usd or 0, reverse=True)
    return tuple(saving for saving in found[:_LISTED] if saving.cost.cost_usd)


def _saving(source: Source, cause: str, losses: Sequence[tuple[str, Loss]]) -> Saving:
    run_id, worst = max(losses, key=lambda pair: pair[1].amount.cost_usd or 0)
    count = sum(loss.count for _, loss in losses)
    what, change = _wording(source, cause, count)
    cost = added(loss.amount for _, loss in losses)
    return Saving(source, cause, change, what, count, len(losses), cost, run_id, worst.step)


def _wording(source: Source, cause: str, count: int) -> tuple[str, str]:
    if source is Source.CACHE_MISSES:
        when, change = _AGAINST_MISSES[cause]
        return f"{words.plural(count, 'cache miss', 'cache misses')} {when}", change
    if source is Source.LARGE_RESULTS:
        what = f"carrying {words.plural(count, 'large result')} of {cause}"
        return what, f"Ask {cause} for less at a time, or leave such reading to a subagent."
    what = f'mending {words.plural(count, "incident")} of "{TITLES.get(cause, cause)}"'
    return what, _AGAINST_INCIDENTS.get(cause, "Say in the agent's instructions how to avoid this.")
