"""Messages that the person types while Claude Code works, which wait in a queue.

One that is dequeued becomes an ordinary prompt. One that is removed was handed to the model in
the middle of its turn, and before attachments recorded that, only the queue has its text.
"""

from collections import deque
from collections.abc import Iterator
from functools import cached_property

from ...core.model import Event, Kind, Omitted
from ..records import Record
from ..shared.authors import split_by_author
from ..shared.content import text_of
from ..shared.values import as_time, dig
from ..source import Source


class PromptQueue:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._waiting: deque[Record] = deque()
        self._taken_back: list[Record] = []

    def read(self, record: Record) -> Iterator[Event]:
        operation = record.value.get("operation")
        if operation == "enqueue":
            self._waiting.append(record)
        elif operation == "popAll":  # the person took them back to edit
            self._taken_back += self._waiting
            self._waiting.clear()
        elif self._waiting:
            oldest = self._waiting.popleft()
            if operation == "remove":
                yield from self._prompt(oldest, as_time(record.value.get("timestamp")))

    def unsent(self) -> Iterator[Omitted]:
        for queued in (*self._taken_back, *self._waiting):
            yield Omitted([Event(Kind.PROMPT, queued.at(), text_of(queued.value.get("content")))])

    @cached_property
    def _attached(self) -> set[str]:
        """The messages that the session also records as attachments, where they are read."""
        found = (dig(record.value, "attachment") for record in self._source.records())
        queued = (each for each in found if dig(each, "type") == "queued_command")
        return {text_of(dig(each, "prompt")) for each in queued}

    def _prompt(self, queued: Record, time: float | None) -> Iterator[Event]:
        text = text_of(queued.value.get("content"))
        # The harness queues its own notices and slash commands too.
        if text.strip() and not text.startswith(("{", "<", "/")) and text not in self._attached:
            for kind, part in split_by_author(text):
                if kind is Kind.PROMPT:
                    yield Event(kind, queued.at("content"), part, time=time, mid_turn=True)
