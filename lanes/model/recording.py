"""Answers a model's calls from a run, but only where the recorded answer still holds.

The same command says something else after an edit. So the fork has a place in the recording,
which moves on only when the model makes the change that was made there.
"""

from collections.abc import Iterable, Sequence

from ...adapters.tools import describe
from ...core.model import Action, Json, Kind, Status, Step
from .conversation import arguments_of, tool_name

_LOOKS = (Action.READ, Action.SEARCH, Action.CHECK, Action.PLAN)
# Arguments of a shell tool that do not change what is run.
_COSMETIC = (
    *("description", "explanation", "justification", "max_output_tokens"),
    *("timeout", "timeout_ms", "yield_time_ms"),
)


class Recording:
    def __init__(self, steps: Sequence[Step], last: int) -> None:
        """`steps` are the main agent's, and `last` is the last step that the fork keeps."""
        self._past = [step for step in steps if step.number <= last]
        self._ahead = [step for step in steps if step.number > last]
        self._used: set[int] = set()

    def answer(self, tool: str, arguments: dict[str, Json]) -> Step | None:
        wanted = _key(tool, arguments)
        ahead, past = _holding(self._ahead, wanted), _holding(reversed(self._past), wanted)
        fresh = [step for step in ahead if step.number not in self._used]
        seen = [step for step in (*reversed(ahead), *past) if not _changes(step)]
        if not (step := next(iter(fresh or seen), None)):
            return None
        self._used.add(step.number)
        if _changes(step):
            passed = self._ahead.index(step) + 1
            self._past, self._ahead = self._past + self._ahead[:passed], self._ahead[passed:]
        return step

    def made(self, tool: str, arguments: dict[str, Json]) -> bool:
        """Whether the run has such a call at all."""
        return any(_is_call(step, _key(tool, arguments)) for step in (*self._past, *self._ahead))


def _holding(steps: Iterable[Step], wanted: object) -> list[Step]:
    """The answered calls like `wanted` that nothing nearer to the fork could have affected."""
    found = []
    edited: set[int] = set()
    for step in steps:
        facts = step.facts
        if step.status is not Status.MISSING and _is_call(step, wanted):
            # Names are compared, since one file can have several paths.
            plain_read = facts.action is Action.READ and facts.names and not facts.shell
            if not edited or (plain_read and edited.isdisjoint(facts.names)):
                found.append(step)
        if _changes(step):
            if facts.shell or not facts.changes:
                break  # it could have changed anything
            edited.update(change.name for change in facts.changes)
    return found


def _changes(step: Step) -> bool:
    """Whether the world may be different afterwards. Before a prompt, a person had the time."""
    if step.kind is not Kind.CALL or step.status is Status.DENIED:
        return step.kind is Kind.PROMPT
    if step.facts.action is Action.EDIT and not step.facts.shell:
        return step.status is not Status.ERROR
    return step.facts.action not in _LOOKS or bool(step.facts.changes or step.facts.harm)


def _is_call(step: Step, wanted: object) -> bool:
    return step.kind is Kind.CALL and _key(step.tool or "", arguments_of(step)) == wanted


def _key(tool: str, arguments: dict[str, Json]) -> object:
    intent = describe(tool, arguments)
    if intent.edits:
        return intent.paths, intent.edits
    if intent.command:
        rest = {name: value for name, value in arguments.items() if name not in _COSMETIC}
        return tool_name(tool), rest
    return tool_name(tool), arguments
