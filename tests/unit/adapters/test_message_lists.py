import pytest

from rundebug.adapters.messages import anthropic, openai
from rundebug.core.model import NewRun, Usage
from support.harnesses import answers, calls, events, items, kinds, only, returns, says, user, uses

CHAT = [user("Go"), calls("get_order", id=1), answers("{}"), says("Done", name="Clerk")]


@pytest.mark.parametrize(
    ("records", "pointer"),
    [
        ([CHAT], "/3"),
        ([{"messages": CHAT}], "/messages/3"),
        ([{"traj": CHAT}], "/traj/3"),
        (CHAT, ""),
    ],
)
def test_a_list_reads_the_same_in_every_container(records, pointer):
    found = events(openai, *records)
    assert kinds(found) == "prompt call result reply"
    assert (found[2].result.status, found[3].speaker, found[3].place.pointer) == (
        None,
        "Clerk",
        pointer,
    )


def test_a_log_of_growing_requests_is_one_run_and_another_chat_is_another():
    found = items(openai, {"messages": CHAT[:1]}, {"messages": CHAT}, {"messages": [user("New")]})
    assert (kinds(found), len(only(NewRun, found))) == ("prompt call result reply prompt", 1)


def test_a_logged_response_closes_the_run_and_its_usage_is_a_lower_bound():
    response = {"choices": [{"message": says("Hi")}], "usage": {"prompt_tokens": 3}}
    found = items(openai, {"messages": CHAT[:1], "response": response})
    assert (kinds(found), only(Usage, found)[0].partial) == ("prompt reply", True)


def test_broken_arguments_are_kept_as_text():
    broken = says(None, tool_calls=[{"id": "c1", "function": {"name": "f", "arguments": "{oops"}}])
    assert events(openai, [broken])[0].arguments == {"input": "{oops"}


def test_a_polled_exit_goes_to_the_command_that_was_sent_to_the_background():
    chat = [
        calls("Bash", command="make"),
        answers("Command running in background with ID: b1"),
        calls("BashOutput", "c2", bash_id="b1"),
        answers("<status>failed</status>\n<exit_code>2</exit_code>", "c2"),
    ]
    late = events(openai, chat)[-1]
    assert (late.call_id, late.result.exit_code) == ("c1", 2)


def test_an_anthropic_result_without_a_flag_has_no_status():
    messages = [uses("f"), returns("a"), uses("f", "c2"), returns("b", "c2", is_error=True)]
    found = events(anthropic, {"system": "Be brief.", "messages": messages})
    assert kinds(found) == "note call result call result"
    assert [event.result.status for event in found if event.result] == [None, "error"]


def test_the_calls_of_the_responses_api_are_read():
    call = {"type": "function_call", "id": "fc1", "call_id": "c1", "name": "ls", "arguments": "{}"}
    output = {"type": "function_call_output", "call_id": "c1", "output": "a.py"}
    _, asked, answered = events(openai, {"input": [user("Go"), call, output]})
    assert (asked.tool, asked.call_id) == ("ls", "c1")
    assert (answered.call_id, answered.result.text) == ("c1", "a.py")


def test_a_simulated_user_s_sign_off_asks_for_nothing():
    assert kinds(events(openai, [*CHAT, user("Thanks! ###STOP### ")])).endswith("reply note")
