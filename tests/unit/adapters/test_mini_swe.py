import pytest

from rundebug.adapters.mini_swe import adapter as mini_swe
from rundebug.core.model import Usage
from support.harnesses import answers, calls, events, items, kinds, mini_run, only, says, user

SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


def fenced(*commands):
    return says("Next.\n" + "".join(f"```bash\n{command}\n```\n" for command in commands))


def test_only_a_reply_with_one_bash_block_is_a_call():
    found = events(
        mini_swe,
        mini_run(
            user("Fix it"),
            fenced("ls", "pwd"),
            user("One action, please."),
            fenced("ls"),
            user("<returncode>2</returncode>\n<output>\nboom</output>"),
            status=None,
        ),
    )
    assert kinds(found) == "prompt reply note call result"
    assert (found[3].arguments, found[4].result.exit_code) == ({"command": "ls"}, 2)


def test_the_return_code_holds_under_any_template():
    run = mini_run(calls("bash"), answers("it went badly", extra={"returncode": 3}), status="")
    assert events(mini_swe, run)[-1].result.status == "error"


def test_the_submission_is_the_last_call_s_result_and_the_answer():
    run = mini_run(user("Go"), fenced(f"{SUBMIT} && git diff"), user(""), submission="")
    *_, result, end = events(mini_swe, run)
    assert (result.result.status, end.kind, end.text) == ("ok", "end", "")


def test_a_bare_submit_command_is_no_empty_answer():
    end = events(mini_swe, mini_run(user("Go"), fenced(SUBMIT), user("")))[-1]
    assert end.text.startswith("Next.")


@pytest.mark.parametrize(("status", "kind"), [("LimitsExceeded", "limit"), ("Timeout", "error")])
def test_any_other_exit_is_a_limit_or_an_error(status, kind):
    end = events(mini_swe, mini_run(user("Go"), {"role": "exit"}, status=status))[-1]
    assert (end.kind, end.text, end.place.pointer) == (kind, status, "/messages/1")


@pytest.mark.parametrize(("cost", "costs"), [(0.0, [None]), (0.5, [None, 0.5])])
def test_a_cost_of_zero_is_unknown(cost, costs):
    reply = says("Hi", extra={"response": {"usage": {"prompt_tokens": 9}}, "cost": 0.0})
    found = only(Usage, items(mini_swe, mini_run(reply, model_stats={"instance_cost": cost})))
    assert [(usage.tokens.input, usage.cost_usd) for usage in found] == [
        (9, each) for each in costs
    ]


def test_an_exception_is_quoted_from_the_closing_message():
    closing = {"role": "exit", "extra": {"exception_str": "bad key"}}
    *_, error = events(mini_swe, mini_run(user("Go"), closing, status="AuthenticationError"))
    assert error.text == "AuthenticationError: bad key"


def test_a_response_of_the_responses_api_has_its_own_usage():
    usage = {"input_tokens": 9, "output_tokens": 2, "input_tokens_details": {"cached_tokens": 4}}
    response = {"object": "response", "usage": usage, "extra": {"actions": [{"command": "ls"}]}}
    found = items(mini_swe, mini_run(user("Go"), response, status=None))
    (tokens,) = (each.tokens for each in only(Usage, found))
    assert (kinds(found), tokens.input, tokens.output, tokens.cache_read) == (
        "prompt call",
        9,
        2,
        4,
    )
