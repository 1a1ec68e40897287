"""Turn a stream of events into numbered steps, each call together with its result."""

from collections import defaultdict, deque

from msgspec import Struct
from msgspec.structs import replace

from ..model import Event, Kind, Place, Result, Status

# A call that is never answered must not keep the rest of a large trace in memory.
MOST_HELD = 3000


class Joined(Struct):
    """A step whose text is still raw."""

    number: int
    event: Event
    agent: int
    parent: int | None
    goes_on: bool = False  # the same agent speaks or calls next, so a reply is no answer
    text_place: Place | None = None  # of the words said with a call, if they have their own


class Joiner:
    """Buffers steps, in order, until the first of them has its result or its whole reply."""

    def __init__(self) -> None:
        self.count = 0
        self._held: deque[Joined] = deque()
        self._open: defaultdict[str | None, list[Joined]] = defaultdict(list)  # by agent
        self._calls: dict[str, int] = {}  # the latest step with each call id
        self._agents: dict[str | None, int] = {None: 0}
        self._parents: dict[str | None, int | None] = {}

    def add(self, event: Event) -> list[Joined]:
        """Take one event, and return the steps that are now complete."""
        if not (self._answers(event) or self._continues(event)):
            self._begin(event)
        ready = []
        while self._held and (len(self._held) > MOST_HELD or not self._may_grow(self._held[0])):
            ready.append(self._release())
        return ready

    def close(self) -> list[Joined]:
        return [self._release() for _ in range(len(self._held))]

    def waiting(self) -> list[Joined]:
        """The buffered steps, as they would be if the trace ended here."""
        return [_settled(step) for step in self._held]

    def agent(self, key: str | None) -> int:
        return self._agents.setdefault(key, len(self._agents))

    def _begin(self, event: Event) -> None:
        if self._parents.get(event.agent) is None and event.agent and event.parent_call:
            self._parents[event.agent] = self._calls.get(event.parent_call)
        parent = self._parents.get(event.agent)
        if event.kind is Kind.RESULT:
            parent = self._calls.get(event.call_id or "")
        if self._held and self._held[-1].event.agent == event.agent:
            self._held[-1].goes_on = event.kind in (Kind.REPLY, Kind.CALL)
        self.count += 1
        self._held.append(Joined(self.count, event, self.agent(event.agent), parent))
        self._note_call(self._held[-1])

    def _continues(self, event: Event) -> bool:
        """Join an event to the reply before it, if one response wrote both."""
        if not (self._held and event.response and event.kind in (Kind.REPLY, Kind.CALL)):
            return False
        step, reply = self._held[-1], self._held[-1].event
        if (reply.kind, reply.agent, reply.response) != (Kind.REPLY, event.agent, event.response):
            return False
        if reply.text and event.kind is Kind.CALL:
            step.text_place = reply.place
        step.event = replace(
            event,
            place=reply.place if reply.text and event.kind is Kind.REPLY else event.place,
            text="\n".join(filter(None, (reply.text, event.text))),
            thinking="\n".join(filter(None, (reply.thinking, event.thinking))),
            stop=event.stop,
            attachments=reply.attachments + event.attachments,
        )
        self._note_call(step)
        return True

    def _note_call(self, step: Joined) -> None:
        event = step.event
        if event.kind is not Kind.CALL:
            return
        if event.call_id:
            self._calls[event.call_id] = step.number
        if event.result is None:
            self._open[event.agent].append(step)

    def _answers(self, event: Event) -> bool:
        """Give a result to its call, if one is open."""
        if event.kind is not Kind.RESULT:
            return False
        calls = self._open[event.agent]
        fitting = [call for call in calls if event.call_id in (call.event.call_id, None)]
        if not fitting:
            return False
        # Some providers give every call one id: take the first of the latest unbroken batch.
        call = fitting.pop()
        while fitting and _same_batch(fitting[-1], call):
            call = fitting.pop()
        calls.remove(call)
        call.event = replace(call.event, result=event.result or Result(event.place))
        return True

    def _may_grow(self, step: Joined) -> bool:
        if step.event.kind is Kind.CALL:
            return step.event.result is None
        is_open = bool(step.event.response) or step.event.stop is None
        return step is self._held[-1] and step.event.kind is Kind.REPLY and is_open

    def _release(self) -> Joined:
        step = self._held.popleft()
        if step.event.kind is Kind.CALL and step.event.result is None:
            self._open[step.event.agent].remove(step)
        return _settled(step)


def _same_batch(first: Joined, second: Joined) -> bool:
    return first.number + 1 == second.number and first.event.response == second.event.response


def _settled(step: Joined) -> Joined:
    event = step.event
    if event.result or event.kind not in (Kind.CALL, Kind.RESULT):
        return step
    status = Status.MISSING if event.kind is Kind.CALL else None
    return replace(step, event=replace(event, result=Result(event.place, status=status)))
