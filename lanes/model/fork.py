"""Let a model go on from a step. Its calls are answered from the recording; nothing is executed."""

import json
from collections.abc import Iterable, Sequence
from enum import StrEnum
from time import monotonic

from msgspec import Struct
from msgspec.structs import asdict, replace

from ...adapters.tools import describe
from ...core import words
from ...core.errors import RundebugError
from ...core.ingest.pipeline import cleaned_json
from ...core.ingest.second_redaction import redact_again
from ...core.model import (
    Action,
    Body,
    Charge,
    Event,
    Gap,
    Item,
    JsonObject,
    Keep,
    Kind,
    Omitted,
    Place,
    Purpose,
    Result,
    Run,
    Status,
    Step,
    Stop,
    Tokens,
    Usage,
)
from ...core.render.terminal.layout import BLANK, Screen, field, heading
from ...core.usage.context import CHARACTERS_PER_TOKEN
from ...workbench import Workbench
from . import REPLY_TOKENS, Model, ModelError, Reply, ToolCall
from .conversation import Conversation, RecordedResults, tools_of
from .reader import has_more_words

_NOT_COPIED = ("step", "agent", "time", "seconds")

FORMAT = "fork"  # also the part that new steps are cited in, by their order: they have no file
_SHORTEST_REPLY = 256  # tokens; with room for fewer, a request is not worth its price
_LONGEST_REPLY = 32_000  # for a model whose reasoning uses up the usual limit


class Branch:
    """Copied steps keep their usage, so that both runs' totals compare, and lose their times."""

    def __init__(self, parent: Run, last: int) -> None:
        self.items: list[Item] = []
        self._parent, self._added = parent, 0
        self._charges: dict[int, list[Charge]] = {}
        for charge in parent.header.charges:
            if not charge.total and charge.purpose is not Purpose.REMAINDER:
                self._charges.setdefault(charge.step, []).append(charge)
        if not self._charges:
            self.items.append(Usage(Tokens(), partial=True))
        self._copy([*parent.steps[:last], *self._subagents(range(1, last + 1), after=last)])

    def hint(self, text: str) -> None:
        self.items.append(Event(Kind.PROMPT, self._place(), text))

    def usage(self, reply: Reply, seconds: float) -> None:
        unknown = None in (reply.tokens.input, reply.tokens.output)
        self.items.append(Usage(reply.tokens, reply.model, partial=unknown, seconds=seconds))

    def reply(self, text: str, stop: Stop) -> None:
        self.items.append(Event(Kind.REPLY, self._place(), text, stop=stop))

    def call(self, said: str, call: ToolCall, answered_by: Step | None) -> None:
        place = self._place()
        call_id = f"{FORMAT}-{place.line}"
        result = answered_by and _result(answered_by)
        self.items.append(
            Event(
                Kind.CALL,
                place,
                said,
                call_id=call_id,
                tool=(answered_by and answered_by.tool) or call.name,
                arguments=call.arguments,
                action=answered_by.body.action if answered_by and answered_by.body else None,
                result=result or Result(place, status=Status.MISSING),
            )
        )
        if answered_by:
            number = answered_by.number
            self._copy(self._subagents([number], after=number), {number: call_id})

    def _place(self) -> Place:
        self._added += 1
        return Place(self._added, part=FORMAT)

    def _subagents(self, calls: Iterable[int], after: int) -> list[Step]:
        """The later steps of the subagents that these steps started, and of theirs."""
        family, found = set(calls), []
        for step in self._parent.steps[after:]:
            if step.agent and step.parent in family:
                family.add(step.number)
                found.append(step)
        return found

    def _copy(self, steps: Sequence[Step], renamed: dict[int, str] | None = None) -> None:
        for step in steps:
            event = _event(step)
            if step.parent and step.kind is not Kind.RESULT:
                started_by = (renamed or {}).get(step.parent)
                started_by = started_by or self._parent.steps[step.parent - 1].call_id
                event = replace(event, parent_call=started_by)
            self.items += [*map(_usage, self._charges.get(step.number, ())), event]


def _usage(charge: Charge) -> Usage:
    agent = str(charge.agent) if charge.agent else None
    kept = {name: value for name, value in asdict(charge).items() if name not in _NOT_COPIED}
    return Usage(**kept, agent=agent)


def _event(step: Step) -> Event:
    body = step.body or Body()
    return Event(
        step.kind,
        step.place,
        body.text or "",
        body.thinking or "",
        agent=str(step.agent) if step.agent else None,
        speaker=step.speaker,
        stop=step.stop,
        attachments=step.attachments,
        call_id=step.call_id,
        tool=step.tool,
        arguments=body.arguments,
        action=body.action,
        result=_result(step),
    )


def _result(step: Step) -> Result | None:
    if not (outcome := step.outcome):
        return None
    text = (step.body or Body()).result or ""
    place = outcome.place or step.place
    return Result(place, text, outcome.status, outcome.exit_code, attachments=outcome.attachments)


class StopReason(StrEnum):
    ANSWERED = "answered"
    UNRECORDED_CALL = "unrecorded_call"
    CALL_CAP = "call_cap"
    TOKEN_CAP = "token_cap"
    CUT_OFF = "cut_off"
    ERROR = "error"


class Forked(Struct, frozen=True):
    """What `rerun --json` prints, beside the diff."""

    run_id: str
    forked_from: str
    from_step: int
    stopped: StopReason
    statement: str
    answered_by: tuple[int, ...]  # the parent's steps that answered the model's calls
    last_words: str  # what the model said last, redacted


Stopped = tuple[StopReason, str]


class Fork:
    def __init__(
        self,
        workbench: Workbench,
        run_id: str,
        last: int,
        hint: str | None,
        model: Model,
        max_calls: int,
        max_tokens: int,  # sent and received, over all requests
    ) -> None:
        self._workbench, self._last, self._model = workbench, last, model
        self._max_calls, self._max_tokens = max_calls, max_tokens
        self._redactor = workbench.redactor()
        self._parent = redact_again(_forkable(workbench, run_id, last), self._redactor)
        own = [step for step in self._parent.steps if not step.agent]
        self._conversation = Conversation([step for step in own if step.number <= last])
        self._tools, self._recorded = tools_of(own), RecordedResults(own, last)
        self._branch = Branch(self._parent, last)
        self._spent, self._last_words, self._reply_tokens = 0, "", REPLY_TOKENS
        self._answered_by: list[int] = []
        if hint:
            self._conversation.say("user", self._redactor.raw_text(hint))
            self._branch.hint(hint)
        if not self._conversation.awaits_model:
            raise RundebugError(
                f"After step {last} the model has nothing to answer. "
                "Choose a prompt or a call, or add --note."
            )
        if self._tokens_left() < _SHORTEST_REPLY:
            raise RundebugError("The conversation so far leaves no room under --max-tokens.")

    def request(self) -> JsonObject:
        """The next request."""
        room = min(self._reply_tokens, self._tokens_left())
        return self._model.request(self._conversation.messages, self._tools, room)

    def play(self) -> Forked:
        """Store the new run. If the very first request fails, there is none."""
        stopped = self._turn()
        while stopped is None:
            try:
                stopped = self._turn()
            except ModelError as error:
                stopped = StopReason.ERROR, str(error)
        parent = self._parent.id
        items = [*self._branch.items, *self._gaps(*stopped)]
        (run_id,) = self._workbench.add(lambda: items, FORMAT, Keep.FULL, forked_from=parent)
        answered_by = tuple(self._answered_by)
        return Forked(run_id, parent, self._last, *stopped, answered_by, self._last_words)

    def _tokens_left(self) -> int:
        sent = _estimate(self._model.request(self._conversation.messages, self._tools, 0))
        return self._max_tokens - self._spent - sent

    def _turn(self) -> Stopped | None:
        if self._tokens_left() < _SHORTEST_REPLY:
            return StopReason.TOKEN_CAP, "The next request would pass --max-tokens."
        reply = self._ask()
        only_reasoned = reply.stop is Stop.LENGTH and not (reply.text or reply.calls)
        if only_reasoned and self._reply_tokens < _LONGEST_REPLY:
            self._reply_tokens = _LONGEST_REPLY
            return None
        self._last_words = self._redactor.raw_text(reply.text)
        if reply.stop or not reply.calls:
            self._branch.reply(reply.text, reply.stop or Stop.DONE)
            if reply.stop:
                return (
                    StopReason.CUT_OFF,
                    "The model's reply was cut off, by its length or a filter.",
                )
            return StopReason.ANSWERED, "The model gave its answer."
        self._conversation.say("assistant", self._last_words)
        for index, call in enumerate(reply.calls):
            if stopped := self._call("" if index else reply.text, call):
                return stopped
        return None

    def _ask(self) -> Reply:
        request, started = self.request(), monotonic()
        reply = self._model.send(request)
        self._branch.usage(reply, monotonic() - started)
        said = "\n".join(message["content"] or "" for message in request["messages"])
        if has_more_words(said, reply.tokens.input or 0):
            raise ModelError(f"{self._model.destination} cut the conversation: raise its context.")
        written = [reply.text, *(cleaned_json(call.arguments) for call in reply.calls)]
        self._redactor.learn(written)
        self._branch.items.append(Omitted(written))  # the fork may stop before its last call
        self._spent += reply.tokens.input or _estimate(request)
        self._spent += reply.tokens.output or _estimate(written)
        return reply

    def _call(self, said: str, call: ToolCall) -> Stopped | None:
        arguments = self._redactor.json(cleaned_json(call.arguments))
        capped = len(self._answered_by) == self._max_calls
        step = None if capped else self._recorded.answer(call.name, arguments)
        self._branch.call(said, call, step)
        if step:
            self._answered_by.append(step.number)
            self._conversation.call(step.tool or "", arguments, step)
        if describe(call.name, arguments).action is Action.FINISH:
            return StopReason.ANSWERED, "The model handed in its work."
        if capped:
            made = words.plural(self._max_calls, "call")
            return StopReason.CALL_CAP, f"The model wanted more than {made}: see --max-calls."
        if step:
            return None
        known = self._recorded.made(call.name, arguments)
        why = "has no answer to at this point" if known else "does not have"
        return StopReason.UNRECORDED_CALL, f"The model made a call that the recording {why}."

    def _gaps(self, ending: StopReason, statement: str) -> list[Gap]:
        copied = Gap(
            "forked",
            f"This is a fork of run {self._parent.id} after step {self._last}. "
            "Its earlier steps, with their usage, and all its results come from that run.",
            "Run the agent itself to see what the calls really do.",
        )
        early = Gap("fork_stopped", f"The fork was stopped. {statement}", copied.how_to_fill)
        return [copied] if ending is StopReason.ANSWERED else [early, copied]


def _forkable(workbench: Workbench, run_id: str, last: int) -> Run:
    run = workbench.load(run_id, text=True)
    if run.header.keep is not Keep.FULL:
        raise RundebugError("rerun needs all the text: give the trace, or import with --keep full.")
    if last > len(run.steps):
        raise RundebugError(f"The run has only {words.plural(len(run.steps), 'step')}.")
    if run.steps[last - 1].agent:
        raise RundebugError(f"Step {last} is a subagent's. Choose a step of the main agent.")
    return run


def _estimate(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False)) // CHARACTERS_PER_TOKEN


def render_fork(forked: Forked) -> Screen:
    parent = f"step {forked.from_step} of run {forked.forked_from} (A)"
    lines = [
        heading(f"Run {forked.run_id} (B) goes on from {parent}."),
        field("Stopped", forked.statement, 10),
    ]
    if forked.answered_by:
        lines.append(field("Answers", f"from A's {words.steps(forked.answered_by)}", 10))
    if forked.last_words:
        lines.append(field("It said", f'"{words.one_line(forked.last_words)}"', 10, height=4))
    return Screen([*lines, BLANK], max_width=110)
