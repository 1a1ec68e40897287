"""The Stop hook of Claude Code and Codex: their JSON in, and their JSON out.

It runs at the end of every turn, so each library is loaded only once it is needed.
"""

import json
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ...core.errors import InputError, RundebugError

TIME_LIMIT = 25  # seconds; the secret scanner takes about 6 to compile its rules the first time

T = TypeVar("T")


def respond(given: bytes, home: Path | None = None) -> dict[str, str]:
    """What to print for a hook's input. Codex drops an object that has any other key."""
    try:
        payload = json.loads(given)
    except ValueError:
        payload = None
    if not isinstance(payload, dict):
        raise InputError("its input is not a JSON object")
    path, answer = payload.get("transcript_path"), payload.get("last_assistant_message")
    if not isinstance(path, str) or payload.get("hook_event_name", "Stop") != "Stop":
        return {}
    if "last_assistant_message" in payload and not may_claim(answer):
        return {}

    from ...adapters.last_turn import read_last_turn
    from ...core import settings
    from ...core.filesystem import expanded
    from .judge import judge

    try:
        turn = read_last_turn(expanded(path))
    except InputError as error:
        raise InputError(f"the transcript cannot be read: {error}") from None
    chosen = settings.load(home or settings.home_folder())
    found = judge(turn, answer, chosen, may_send_back=not payload.get("stop_hook_active"))
    if found.reason:
        return {"decision": "block", "reason": found.reason}
    return {"systemMessage": found.note} if found.note else {}


def may_claim(answer: object) -> bool:
    """Whether there is anything in an answer that the record could contradict."""
    from ...core.observe.sentences import claims_work
    from ...core.redact import clean

    return isinstance(answer, str) and claims_work(clean(answer))


def in_time(work: Callable[[], T]) -> T:
    """The result of `work`, or `TimeoutError` while it goes on in the background.

    A signal would not do: Python handles none until the scanner's native code returns.
    """
    results: list[T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:  # a panic in native code is no `Exception`
            errors.append(error)

    thread = threading.Thread(target=run, name="rundebug-guard", daemon=True)
    thread.start()
    thread.join(TIME_LIMIT)
    if results:
        return results[0]
    raise errors[0] if errors else TimeoutError


def fault_in(error: BaseException) -> str:
    """Why a turn was not checked. The message of an unforeseen error could quote the trace."""
    if isinstance(error, TimeoutError):
        why = f"it took more than {TIME_LIMIT} seconds"
    else:
        why = str(error) if isinstance(error, RundebugError) else type(error).__name__
    return f"rundebug did not check this turn: {why.removesuffix('.')}."
