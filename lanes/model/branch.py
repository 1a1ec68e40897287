"""The run that a fork makes: steps copied from its parent, then what the model did."""

from collections.abc import Iterable, Sequence

from msgspec.structs import asdict, replace

from ...core.model import (
    Body,
    Charge,
    Event,
    Item,
    Kind,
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
from .chat import Reply, ToolCall

PART = "fork"  # new steps have no source file, so they are cited by their order

_NOT_COPIED = ("step", "agent", "time", "seconds")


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
        call_id = f"{PART}-{place.line}"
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
        return Place(self._added, part=PART)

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
