"""The Hermes hooks that capture listens to. This imports only the standard library."""

import re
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
