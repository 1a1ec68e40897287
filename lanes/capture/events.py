"""What the hooks of one Hermes session mean, as the items that any adapter yields."""

from collections.abc import Iterator

from ...adapters.hermes.messages import Conversation
from ...adapters.hermes.sessions import tokens_of
from ...adapters.shared.chat import HERMES_SUMMARIES
from ...adapters.shared.content import text_of
from ...adapters.shared.results import result_event
from ...adapters.shared.usage import unrecorded_request
from ...adapters.shared.values import as_dict, as_float, as_int, as_list, as_str, as_text, dig
from ...core.model import (
    Event,
    Excerpt,
    Facts,
    Gap,
    Item,
    Json,
    Kind,
    Observation,
    Place,
    Private,
    Result,
    Status,
    Tokens,
    Usage,
)
from . import HookCall

Message = dict[str, Json]

STATUSES = {"blocked": Status.DENIED, "cancelled": Status.CANCELLED, "timeout": Status.TIMEOUT}
CHILD_ENDINGS = {"timeout": Kind.LIMIT, "interrupted": Kind.INTERRUPT}

DROPPED_REPLY = "Hermes repeated its request and kept no reply, as it does after broken arguments."
INVALID_CALL = "Hermes ended the turn at an invalid tool call: "
CHILD_STOPPED = "The subagent stopped inside its turn. Hermes reported: "

_READ_LIVE = "Turn on lanes.live_read and import the session with --session."
JOINED_LATE = Gap(
    "joined_late",
    "Capture began after this session had. Earlier steps lack errors, usage and durations.",
    _READ_LIVE,
)
UNREPORTED = Gap(
    "unreported_request", "A turn ended, and no hook told how its last request went.", _READ_LIVE
)
OPEN_TURN = Gap(
    "capture_open",
    "The capture stops inside a turn. Hermes is still at work, or was killed, "
    "and then its last moments may be missing.",
    "Explain the run again later, or look at the end of Hermes's logs/agent.log.",
)


class Agent:
    """Follows one session, of the main agent or of a subagent.

    No hook reports a compaction, a call to an unknown tool, a reply cut by the token limit or
    the host's own nudges. Those are read from the history that comes with the next request.
    """

    def __init__(self, key: str | None = None, parent_call: str | None = None) -> None:
        self.key, self.parent_call = key, parent_call
        self.turn: str | None = None  # the id of the turn that is under way
        self._open_calls: dict[str | None, str | None] = {}  # each one's tool, by its id
        self._conversation = Conversation()
        self._place, self._time = Place(0), 0.0
        self._known: int | None = None  # how long the history was at the last request
        self._requests = 0  # a reply and the calls that came with it share this number
        self._summaries: set[int] = set()
        self._started: set[str] = set()  # the calls seen since the last request
        self._request_pending = False  # no hook has reported the last request's outcome
        self._requested_tools: list[str] = []  # the tools that the last reply asked for
        self._failure: Event | None = None  # a failed request that has not been tried again

    def read(self, hook_call: HookCall, place: Place) -> Iterator[Item]:
        self._place, self._time = place, hook_call.time
        return self._attributed(getattr(self, f"_{hook_call.hook}")(hook_call.payload))

    def delegating_call(self) -> str | None:
        calls = reversed(self._open_calls.items())
        return next((call_id for call_id, tool in calls if tool == "delegate_task"), None)

    def leave(self) -> Iterator[Item]:
        """Close the turn at a normal exit of the process. A failed request counts as final."""
        return self._attributed(self._close_turn())

    def _attributed(self, items: Iterator[Item]) -> Iterator[Item]:
        """Mark each item as this agent's, and keep track of its open calls."""
        for item in items:
            if isinstance(item, Event | Usage):
                item.agent = self.key
            if isinstance(item, Event):
                item.parent_call = self.parent_call
                if item.kind is Kind.CALL:
                    self._open_calls[item.call_id] = item.tool
                elif item.kind is Kind.RESULT:
                    self._open_calls.pop(item.call_id, None)
            yield item

    def _pre_llm_call(self, payload: Message) -> Iterator[Item]:
        yield Private(as_text(payload["sender_id"]))
        history = history_of(payload)
        yield from self._join(history[:-1])
        yield from self._close_turn()
        yield from self._compactions(history)
        yield from self._message({"role": "user", "content": payload["user_message"]})
        self.turn, self._known = payload["turn_id"], len(history)

    def _pre_api_request(self, payload: Message) -> Iterator[Item]:
        yield from self._join(history_of(payload))
        if self._request_pending:
            yield unrecorded_request(None)
        yield from self._catch_up(history_of(payload))
        if self._request_pending or (self._requested_tools and not self._started):
            yield self._event(Kind.RETRY, DROPPED_REPLY)
        self.turn, self._request_pending, self._failure = payload["turn_id"], True, None
        self._requested_tools, self._started = [], set()
        self._requests += 1

    def _post_api_request(self, payload: Message) -> Iterator[Item]:
        self._request_pending = False
        yield usage_of(payload, self._time)
        reply = payload["assistant_message"]
        self._requested_tools = [as_text(call.name) for call in reply.tool_calls or ()]
        said = {"content": reply.content, "reasoning": getattr(reply, "reasoning", None)}
        finish = "tool_calls" if self._requested_tools else payload["finish_reason"]
        if any(said.values()) or not self._requested_tools:
            for event in self._message({"role": "assistant", "finish_reason": finish, **said}):
                event.response = str(self._requests) if self._requested_tools else None
                yield event

    def _api_request_error(self, payload: Message) -> Iterator[Item]:
        tries = (as_int(payload["retry_count"]) or 0) + 1
        final = payload["retryable"] is False or tries == payload["max_retries"]
        said = as_text(dig(payload["error"], "message"))
        event = self._event(Kind.ERROR if final else Kind.RETRY, said)
        self._request_pending, self._failure = False, None if final else event
        self.turn = None if final else self.turn  # no hook follows when an error ends the turn
        yield event

    def _pre_tool_call(self, payload: Message) -> Iterator[Item]:
        call_id = as_text(payload["tool_call_id"])
        if self._is_ours(payload) and call_id not in self._started:
            arguments = dict(as_dict(payload["args"]))  # the original is the agent's own
            function = {"name": payload["tool_name"], "arguments": arguments}
            yield from self._call({"id": call_id, "function": function})

    def _post_tool_call(self, payload: Message) -> Iterator[Item]:
        yield from self._pre_tool_call(payload)  # a cancelled call has no hook at its start
        if self._is_ours(payload):
            result = payload["result"]
            content = result["content"] if dig(result, "_multimodal") else result
            for event in self._answer(payload["tool_call_id"], content):
                if event.result and payload["status"] in STATUSES:
                    event.result.status = STATUSES[payload["status"]]
                yield event

    def _pre_approval_request(self, payload: Message) -> Iterator[Item]:
        yield self._approval(f"Approval asked: {as_text(payload['description'])}")

    def _post_approval_response(self, payload: Message) -> Iterator[Item]:
        yield self._approval(f"Approval answered: {as_text(payload['choice'])}")

    def _approval(self, text: str) -> Event:
        """Other notes keep no text below `full`, but this one says nothing without it."""
        event = self._event(Kind.NOTE, text)
        event.observed = Observation(Facts(size=len(text)), quotes={"approval": Excerpt(text)})
        return event

    def _subagent_stop(self, payload: Message) -> Iterator[Item]:
        yield from self._close_turn(payload["child_status"])

    def _post_llm_call(self, payload: Message) -> Iterator[Item]:
        yield from self._catch_up(history_of(payload))

    def _on_session_end(self, payload: Message) -> Iterator[Item]:
        if payload["interrupted"] and self.turn:
            self._failure, self._request_pending, self._requested_tools = None, False, []
            yield self._event(Kind.INTERRUPT)
        yield from self._close_turn()
        if payload["completed"] and not payload["interrupted"]:
            yield self._event(Kind.END)

    def _on_session_finalize(self, payload: Message) -> Iterator[Item]:
        yield from self._close_turn()

    def _close_turn(self, child_status: str | None = None) -> Iterator[Item]:
        for call_id in list(self._open_calls):  # or every later step would wait for them
            yield result_event(Result(self._place, status=Status.MISSING), call_id)
        if self._failure:
            yield Event(Kind.ERROR, self._failure.place, self._failure.text, time=self._time)
        elif self.turn and child_status:
            said = CHILD_STOPPED + child_status
            yield self._event(CHILD_ENDINGS.get(child_status, Kind.ERROR), said)
        elif self._requested_tools and not self._started:
            yield self._event(Kind.ERROR, INVALID_CALL + ", ".join(self._requested_tools))
        elif self._request_pending:
            # For example, Hermes gave up on replies that the token limit cut off.
            yield from (UNREPORTED, unrecorded_request(None))
        self.turn = self._failure = None
        self._request_pending, self._requested_tools = False, []

    def _join(self, history: list[Message]) -> Iterator[Item]:
        """What a session holds when it is first seen, as after a resume."""
        if self._known is not None:
            return
        self._known = len(history)
        self._summaries = set(summaries_in(history))
        if history:
            yield JOINED_LATE
            yield unrecorded_request(None)
        for message in history:
            yield from self._conversation.read(message, self._place)
        yield from self._conversation.gaps

    def _catch_up(self, history: list[Message]) -> Iterator[Item]:
        compactions = list(self._compactions(history))
        news = [] if compactions else history[self._known :]
        self._known = len(history)
        yield from compactions
        for index, message in enumerate(news):
            if message.get("role") == "tool":
                for event in self._answer(message.get("tool_call_id"), message.get("content")):
                    if event.result:
                        event.result.time = None  # no hook timed this call
                    yield event
            elif calls := as_list(message.get("tool_calls")):
                for call in map(as_dict, calls):
                    if call.get("id") not in self._started:
                        yield from self._call(call)
            elif message.get("role") == "user":
                for event in self._message(message):  # in the middle of a turn it is the host's
                    event.kind = Kind.NOTE if event.kind is Kind.PROMPT else event.kind
                    yield event
            elif index or self._request_pending:  # else it is the reply that a hook has given
                yield from self._message(message)
        self._request_pending = self._request_pending and not news

    def _compactions(self, history: list[Message]) -> Iterator[Item]:
        summaries = summaries_in(history)
        for key in sorted(summaries.keys() - self._summaries):
            yield self._event(Kind.COMPACTION, summaries[key])
        self._summaries |= summaries.keys()

    def _call(self, call: Message) -> Iterator[Event]:
        self._started.add(as_text(call.get("id")))
        for event in self._message({"role": "assistant", "tool_calls": [call]}):
            event.response, event.place = str(self._requests), self._place
            yield event

    def _answer(self, call_id: Json, content: Json) -> Iterator[Event]:
        if call_id in self._open_calls:
            yield from self._message({"role": "tool", "tool_call_id": call_id, "content": content})

    def _is_ours(self, payload: Message) -> bool:
        """A tool that a script or the host's review calls is not a step of this turn."""
        return bool(payload["tool_call_id"]) and payload["turn_id"] == self.turn

    def _message(self, message: Message) -> Iterator[Event]:
        return self._conversation.read({**message, "timestamp": self._time}, self._place)

    def _event(self, kind: Kind, text: str = "") -> Event:
        return Event(kind, self._place, text, time=self._time)


def history_of(payload: Message) -> list[Message]:
    return [as_dict(message) for message in as_list(payload["conversation_history"])]


def summaries_in(history: list[Message]) -> dict[int, str]:
    """The summaries that compactions left, each under a key that holds no text."""
    texts = (text_of(each.get("content")) for each in history if each.get("role") != "tool")
    return {hash(text): text for text in texts if text.startswith(HERMES_SUMMARIES)}


def usage_of(payload: Message, time: float) -> Usage:
    """What an answered request used. Some providers do not say."""
    usage = as_dict(payload["usage"])
    tokens = tokens_of(usage) if usage else Tokens()
    model, seconds = as_str(payload["model"]), as_float(payload["api_duration"])
    return Usage(tokens, model, partial=not usage, time=time, seconds=seconds)


def dropped_events(count: int) -> Gap:
    said = f"Capture dropped {count:,} of Hermes's events, so as not to hold it up."
    return Gap("dropped_events", said, _READ_LIVE)
