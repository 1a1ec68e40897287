"""The guard behind Hermes's hooks."""

import pytest

from rundebug.core import settings
from rundebug.hermes_adapter.guard import Guard
from support.harnesses import answers, calls, says, user

CLAIM = "All tests pass."
HISTORY = [
    user("Fix the tests."),
    calls("terminal", command="pytest"),
    answers({"output": "1 failed, 8 passed in 0.1s", "exit_code": 1}),
    says(CLAIM, finish_reason="verification_required"),
    user("Verify your work.", _verification_stop_synthetic=True),
]


@pytest.fixture
def hooks(cli):
    cli("config", "set", "guard.hermes", "true")
    hooks = Guard().hooks()
    hooks["pre_api_request"](session_id="one", conversation_history=HISTORY, model="any")
    return hooks


def test_the_agent_is_sent_back_once_and_then_the_person_is_told(hooks):
    def verify(session, attempt):
        return hooks["pre_verify"](session_id=session, final_response=CLAIM, attempt=attempt)

    assert verify("one", 0)["action"] == "continue"
    assert (verify("one", 1), verify("other", 0)) == (None, None)
    shown = hooks["transform_llm_output"](session_id="one", response_text=CLAIM)
    assert shown.startswith(f"{CLAIM}\n\nrundebug: ")


@pytest.mark.parametrize("content", ["{damaged", '{"guard": {"hermes": false}}'])
def test_with_the_setting_off_or_damaged_nothing_changes(hooks, workbench, content):
    (workbench.home / settings.FILE_NAME).write_text(content)
    assert hooks["pre_verify"](session_id="one", final_response=CLAIM) is None
    assert hooks["transform_llm_output"](session_id="one", response_text=CLAIM) is None
