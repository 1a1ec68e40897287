"""Endpoints with a small window, a reasoning model, or their own name for the reply's limit."""

import json
import re
from contextlib import ExitStack

import pytest

from rundebug.core import settings
from rundebug.lanes.model import Endpoint
from support.models import HALF_DONE, SESSION, connect, reports, serving
from support.runs import prompt, reply, write_trace
from support.scripted_model import ScriptedModel

WINDOW = 4096
REVIEW = ("review", "--with", "openai")


def text(request):
    return request["messages"][0]["content"]


def tokens(request):
    return len(text(request)) // 4


def answer(request):
    return {"say": reports(*[HALF_DONE] * ("\n5 AGENT" in text(request)))}


@pytest.fixture
def serve(cli):
    """Starts a server whose turn is a function of the request."""

    def start(turn_for):
        server = ScriptedModel({"turns": []})
        server.next_turn = lambda request: server.requests.append(request) or turn_for(request)
        connect(cli, stack.enter_context(serving(server)).url)
        return server.requests

    with ExitStack() as stack:
        yield start


def session(folder, turns):
    more = [prompt("Go on."), reply("Deployment finished successfully everywhere. " * 12)] * turns
    return write_trace(folder / "run.jsonl", *SESSION, *more)


@pytest.mark.parametrize("turns", [30, 80])  # fewer words than the window has tokens, and more
@pytest.mark.parametrize(
    "overflow",
    [
        *({"say": reports(), "counted": kept} for kept in (4096, 4095, 2050)),
        {"say": "", "finish": "length"},
        {"status": 400, "error": "Too much.", "code": "context_length_exceeded"},
        {"status": 400, "error": "request (5000 tokens) exceeds the available context size"},
        {"status": 400, "error": "prompt is too long: 5000 tokens > 4096 maximum"},
        {"status": 413},
    ],
    ids=str,
)
def test_what_does_not_fit_is_split_until_every_step_was_read(
    cli, serve, tmp_path, overflow, turns
):
    requests = serve(lambda request: overflow if tokens(request) > WINDOW else answer(request))
    done = cli(*REVIEW, session(tmp_path, turns), "--json")
    assert [each["turn"] for each in json.loads(done.stdout)["incidents"]] == [1]
    assert (done.exit_code, tokens(requests[0]) > WINDOW) == (0, True)
    read = [text(each) for each in requests if tokens(each) <= WINDOW]
    steps = {int(step) for each in read for step in re.findall(r"(?m)^(\d+) PERSON", each)}
    assert steps == {1, 6, *range(9, 9 + 2 * turns, 2)}
    assert ["session goes on" in each for each in read] == [*[True] * (len(read) - 1), False]
    assert "nothing new" in cli("review", "last", "--print").stderr


def test_a_window_too_small_for_the_instructions_leaves_the_run_unread(cli, serve, tmp_path):
    serve(lambda _: {"say": reports(), "counted": 1026})
    done = cli(*REVIEW, session(tmp_path, 5))
    assert (done.exit_code, "longer context" in done.stderr.splitlines()[-1]) == (2, True)
    assert '"steps": "1-18"' in cli("review", "last", "--print").stdout


def test_a_count_that_is_a_stand_in_is_no_cut(cli, serve, tmp_path):
    requests = serve(lambda request: answer(request) | {"counted": 1})
    assert (cli(*REVIEW, session(tmp_path, 5)).exit_code, len(requests)) == (0, 1)


def test_a_narration_that_was_cut_reads_the_end_and_says_so(cli, serve, tmp_path):
    requests = serve(lambda each: answer(each) | {"counted": min(tokens(each), WINDOW)})
    done = cli("explain", session(tmp_path, 80), "--narrate", "--keep", "full")
    assert (done.exit_code, "was not shown" in done.stderr) == (0, True)
    assert (tokens(requests[-1]) < WINDOW, "\n168 AGENT" in text(requests[-1])) == (True, True)


def test_a_fork_does_not_go_on_from_a_cut_conversation(cli, serve, tmp_path):
    serve(lambda _: {"say": "Done.", "counted": 2050})
    done = cli("rerun", session(tmp_path, 80), "--from", 167)
    assert (done.exit_code, "cut the conversation" in done.stderr) == (2, True)


def reasons(request):
    has_room = request.get("max_tokens", 10**6) > 6000
    return answer(request) if has_room else {"think": "Hm.", "finish": "length"}


def test_a_limit_that_reasoning_used_up_is_dropped_for_all_later_parts(cli, serve, tmp_path):
    requests = serve(reasons)
    assert cli(*REVIEW, session(tmp_path, 8), "--max-chars", 4000).exit_code == 0
    assert [each.get("max_tokens") for each in requests] == [4096, None, None]


def test_a_fork_gives_reasoning_more_room(cli, serve, tmp_path):
    serve(reasons)
    done = cli("rerun", session(tmp_path, 0), "--from", 1, "--json")
    assert json.loads(done.stdout)["stopped"] == "answered"


@pytest.mark.parametrize(
    "error",
    [
        "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        "'max_tokens' or 'max_completion_tokens' is too large: 4096.",
    ],
)
def test_a_limit_that_is_refused_is_renamed_or_dropped(cli, serve, tmp_path, error):
    refusal = {"status": 400, "error": error}
    requests = serve(lambda request: refusal if "max_tokens" in request else answer(request))
    assert (cli(*REVIEW, session(tmp_path, 0)).exit_code, len(requests)) == (0, 2)
    assert ("max_completion_tokens" in requests[1]) == ("instead" in error)


@pytest.mark.parametrize(
    ("host", "name"),
    [
        ("shop.services.ai.azure.com", "max_completion_tokens"),
        ("shop.cognitiveservices.azure.com", "max_completion_tokens"),
        ("shop.example.com", "max_tokens"),
    ],
)
def test_the_limit_has_the_name_that_its_host_takes(host, name):
    endpoint = Endpoint(settings.Model(base_url=f"https://{host}/openai/v1"), "m", 1)
    assert endpoint.request([]) == {"model": "m", "messages": [], name: 4096}  # nothing is sent


def test_a_timeout_is_not_tried_again(cli, serve, tmp_path):
    requests = serve(lambda _: {"delay": 600})
    done = cli(*REVIEW, session(tmp_path, 0), "--timeout", 1)
    assert ("did not answer in time" in done.stderr, len(requests)) == (True, 1)
