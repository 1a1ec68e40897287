"""Capture: Hermes's hooks become a redacted run that grows as the session goes on.

The hooks only put their payloads on a bounded queue, and one thread stores them. Hermes loads this
module at the start of every chat, so it imports only the standard library.
"""

import atexit
import logging
import queue
import re
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

IDS = ("session_id", "turn_id")
# The keys that are held on to. The first names the sender: a session, or else its turn.
HOOKS = {
    "pre_llm_call": (*IDS, "user_message", "conversation_history", "sender_id"),
    "pre_api_request": (*IDS, "user_message", "conversation_history"),
    "post_api_request": (
        *IDS,
        *("assistant_message", "finish_reason", "usage", "model", "api_duration"),
    ),
    "api_request_error": (*IDS, "error", "retryable", "retry_count", "max_retries"),
    "pre_tool_call": (*IDS, "tool_call_id", "tool_name", "args"),
    "post_tool_call": (*IDS, "tool_call_id", "tool_name", "args", "result", "status"),
    "pre_approval_request": ("turn_id", "description"),
    "post_approval_response": ("turn_id", "choice"),
    "subagent_start": ("parent_session_id", "child_session_id"),
    "subagent_stop": ("child_session_id", "child_status"),
    "post_llm_call": (*IDS, "conversation_history"),
    "on_session_end": (*IDS, "completed", "interrupted"),
    "on_session_finalize": ("session_id",),
}
# Hermes reviews a turn in the background under the same session id. Only its prompt marks that.
REVIEW_PROMPT = re.compile(
    r"^Review the conversation above and (?:consider saving to memory|update the skill library)"
    r"|\n\nYou can only call [a-z ]{1,40} management tools\."
)

QUEUE_SIZE = 2_000
PAUSE_SECONDS = 0.1  # so that a burst of hooks is one transaction
LAST_WRITE_SECONDS = 25  # Hermes itself allows 30 for cleaning up


def asks_for_review(user_message: object) -> bool:
    return isinstance(user_message, str) and REVIEW_PROMPT.search(user_message) is not None


class HookCall(NamedTuple):
    """One call of a hook."""

    hook: str
    time: float
    home: Path  # of the store, since one gateway can serve several profiles
    payload: dict[str, Any]

    @property
    def sender(self) -> str:
        return str(self.payload[HOOKS[self.hook][0]])


class Capture(logging.Handler):
    """Hands each hook's payload to one thread, which redacts and stores it.

    This is a logging handler only so as to be flushed: `hermes -z` skips `atexit`, but calls
    `logging.shutdown()` before it leaves.
    """

    def __init__(self, home: Callable[[], Path]) -> None:
        super().__init__()
        self._home = home
        self._queue: queue.Queue[HookCall | threading.Event] = queue.Queue(QUEUE_SIZE)
        self._dropped: Counter[str] = Counter()  # by sender
        self._lock = threading.Lock()
        self._writer: threading.Thread | None = None
        self._flush_timeout = LAST_WRITE_SECONDS
        atexit.register(self.flush)

    def callback(self, hook: str) -> Callable[..., None]:
        keys = HOOKS[hook]

        def observe(**payload: Any) -> None:
            with suppress(Exception):
                kept = {key: payload.get(key) for key in keys}
                self._enqueue(HookCall(hook, time.time(), self._home(), kept))

        return observe

    def flush(self) -> None:
        """The process is leaving: wait a moment for what is still on the queue."""
        if self._writer and self._writer.is_alive():
            written, deadline = threading.Event(), time.monotonic() + self._flush_timeout
            with suppress(queue.Full):
                self._queue.put(written, timeout=self._flush_timeout)
            if not written.wait(deadline - time.monotonic()):
                self._flush_timeout = 0  # it is stuck, so do not wait for it a second time

    def _enqueue(self, hook_call: HookCall) -> None:
        with self._lock:
            try:
                self._queue.put_nowait(hook_call)
            except queue.Full:
                self._dropped[hook_call.sender] += 1
            if self._writer is None:  # only now, since many processes never hold a chat
                self._writer = threading.Thread(target=self._write, name="rundebug", daemon=True)
                self._writer.start()

    def _write(self) -> None:
        try:
            from .runs import Recorder
        except Exception as error:  # a thread's traceback would land in the user's chat
            logging.getLogger(__name__).warning("rundebug cannot capture: %r", error)
            return
        recorder = Recorder()
        while True:
            batch = [self._queue.get()]
            batch += [self._queue.get() for _ in range(self._queue.qsize())]
            with self._lock:
                dropped, self._dropped = self._dropped, Counter()
            waiting = [each for each in batch if isinstance(each, threading.Event)]
            hook_calls = [each for each in batch if isinstance(each, HookCall)]
            recorder.write(hook_calls, dropped, leaving=bool(waiting))
            for written in waiting:
                written.set()
            time.sleep(PAUSE_SECONDS)
