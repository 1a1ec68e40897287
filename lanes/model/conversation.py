"""What a fork takes from its run: the conversation so far, and recorded results for its calls."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from ...adapters.tools import describe
from ...core import words
from ...core.model import Action, Body, Json, JsonObject, Kind, Status, Step

_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", dict: "object"}
_FROM_OUTSIDE = (Kind.PROMPT, Kind.NOTE, Kind.COMPACTION, Kind.LIMIT)

_LOOKS = (Action.READ, Action.SEARCH, Action.CHECK, Action.PLAN)
# Arguments of a shell tool that do not change what is run.
_COSMETIC = (
    *("description", "explanation", "justification", "max_output_tokens"),
    *("timeout", "timeout_ms", "yield_time_ms"),
)


class Conversation:
    """Two messages in a row from one side are joined, since many servers want them to alternate."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.messages: list[JsonObject] = []
        opening = list(takewhile(lambda step: step.kind is Kind.NOTE, steps))
        for step in opening:
            self.say("system", _text(step))
        for step in _in_context(steps[len(opening) :]):
            if step.kind is Kind.CALL:
                self.say("assistant", _text(step))
                self.call(step.tool or "", arguments_of(step), step)
            elif step.kind is Kind.REPLY:
                self.say("assistant", _text(step))
            elif step.kind is Kind.RESULT:
                late = {"late_tool_result": _answer(step)}
                self.say("user", json.dumps(late, ensure_ascii=False))
            elif step.kind in _FROM_OUTSIDE:
                self.say("user", _text(step))

    @property
    def awaits_model(self) -> bool:
        return self._last_role() in ("user", "tool")

    def say(self, role: str, text: str) -> None:
        if text and self._last_role() == role:
            text = f"{self.messages.pop()['content']}\n\n{text}"
        if text:
            self.messages.append({"role": role, "content": text})

    def call(self, tool: str, arguments: JsonObject, answered_by: Step) -> None:
        said = self.messages.pop()["content"] if self._last_role() == "assistant" else ""
        call_id = f"call{len(self.messages):05}"  # some providers take only nine letters or digits
        function = {"name": tool_name(tool), "arguments": json.dumps(arguments, ensure_ascii=False)}
        call = {"id": call_id, "type": "function", "function": function}
        self.messages += [
            {"role": "assistant", "content": said, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call_id, "content": _answer(answered_by)},
        ]

    def _last_role(self) -> str | None:
        return self.messages[-1]["role"] if self.messages else None


def tools_of(steps: Iterable[Step]) -> list[JsonObject]:
    """A trace has no tool definitions, so each is inferred from the arguments that were used."""
    tools: dict[str, JsonObject] = {}
    for step in (step for step in steps if step.kind is Kind.CALL):
        properties = tools.setdefault(tool_name(step.tool or ""), {})
        for name, value in arguments_of(step).items():
            properties.setdefault(name, _schema(value))
    return [
        {
            "type": "function",
            "function": {"name": name, "parameters": {"type": "object", "properties": properties}},
        }
        for name, properties in sorted(tools.items())  # their order must not hint at the plan
    ]


def tool_name(tool: str) -> str:
    """The name as the API allows it."""
    return re.sub(r"[^\w-]", "_", tool[-64:], flags=re.ASCII) or "tool"


def arguments_of(step: Step) -> JsonObject:
    return (step.body or Body()).arguments or {}


def _in_context(steps: Sequence[Step]) -> Sequence[Step]:
    """After a compaction, the model had its task, the summary and what came later."""
    for at in reversed(range(len(steps))):
        if steps[at].kind is Kind.COMPACTION and _text(steps[at]):
            return [*[step for step in steps[:at] if step.kind is Kind.PROMPT][-1:], *steps[at:]]
    return steps


def _text(step: Step) -> str:
    return (step.body or Body()).text or ""


def _answer(step: Step) -> str:
    """What the tool said, after what the harness wrapped it in."""
    code = step.outcome and step.outcome.exit_code
    ending = f"exit code {code}" if code else ""
    if not ending and step.status not in (None, Status.OK):
        ending = words.outcome(step)
    text = (step.body or Body()).result or "(no output)"
    return f"[{ending}]\n{text}" if ending else text


def _schema(value: Json) -> JsonObject:
    if isinstance(value, list):
        return {"type": "array", "items": _schema(next(iter(value), ""))}
    return {"type": _TYPES.get(type(value), "string")}


class RecordedResults:
    """Answers a model's calls from a run, but only where the recorded answer still holds.

    The same command says something else after an edit. So the fork has a position in the run,
    which advances only when the model makes the change that was made there.
    """

    def __init__(self, steps: Sequence[Step], last: int) -> None:
        """`steps` are the main agent's, and `last` is the last step that the fork keeps."""
        self._past = [step for step in steps if step.number <= last]
        self._ahead = [step for step in steps if step.number > last]
        self._used: set[int] = set()

    def answer(self, tool: str, arguments: dict[str, Json]) -> Step | None:
        wanted = _key(tool, arguments)
        ahead, past = _still_valid(self._ahead, wanted), _still_valid(reversed(self._past), wanted)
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


def _still_valid(steps: Iterable[Step], wanted: object) -> list[Step]:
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
    """Whether files may differ after this step. Before a prompt, the person may have edited."""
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
