"""The guard in Hermes. It loads no library until a turn ends.

No hook at the end of a turn has the conversation, so it is held from the turn's last request.
`pre_verify` can send the agent back, but Hermes fires it only after an edit that applied. In any
other turn, and when the agent was sent back in vain, a line is added to the answer.
"""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..lanes.capture import asks_for_review
from . import store_home, working_folder

if TYPE_CHECKING:
    from ..cli.guard.judge import Judgement

MOST_SESSIONS = 32


class Guard:
    def __init__(self) -> None:
        self._histories: dict[str, list[Any]] = {}

    def hooks(self) -> dict[str, Callable[..., object]]:
        return {
            "pre_api_request": self._remember,
            "pre_verify": self._send_back,
            "transform_llm_output": self._tell,
        }

    def _remember(
        self,
        session_id: str,
        conversation_history: list[Any],
        user_message: object = None,
        **_: object,
    ) -> None:
        if not asks_for_review(user_message):
            self._histories.pop(session_id, None)
            self._histories[session_id] = conversation_history
            for oldest in list(self._histories)[:-MOST_SESSIONS]:
                self._histories.pop(oldest, None)

    def _send_back(
        self, session_id: str, final_response: str, attempt: int = 0, **_: object
    ) -> dict[str, str] | None:
        history = None if attempt else self._histories.get(session_id)
        found = _judgement(history, final_response, may_send_back=True)
        return {"action": "continue", "message": found.reason} if found and found.reason else None

    def _tell(self, session_id: str, response_text: str, **_: object) -> str | None:
        # The history stays: the host's review ends with this hook too, maybe in the next turn.
        history = self._histories.get(session_id)
        found = _judgement(history, response_text, may_send_back=False)
        note = found.note if found and found.is_sure else None
        return note and f"{response_text}\n\n{note}"


def _judgement(history: list[Any] | None, answer: str, may_send_back: bool) -> "Judgement | None":
    from ..cli.guard import fault_in, in_time, may_claim

    if not history:
        return None
    home = store_home()  # on this thread, whose context names the profile
    folder = str(working_folder())

    def work() -> "Judgement | None":
        if not may_claim(answer):
            return None
        from ..adapters.hermes.messages import Conversation
        from ..adapters.last_turn import last_turn
        from ..cli.guard.judge import judge
        from ..core import settings
        from ..core.model import Place

        chosen, conversation = settings.load(home), Conversation()
        turn = last_turn([event for each in history for event in conversation.read(each, Place(0))])
        if not (turn and chosen.guard.hermes):
            return None
        return judge(turn, answer, chosen, may_send_back, folder)

    try:
        return in_time(work)
    except Exception as error:
        logging.getLogger(__name__).warning(fault_in(error))
        return None
