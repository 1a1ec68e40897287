"""The model lane in the real Hermes, whose own model is the scripted one."""

import json

import pytest

from support.host import ENABLED, PLUGIN, Host, needs_hermes
from support.models import FIX, STORY, incident, reports, serving
from support.runs import write_trace
from support.scripted_model import ScriptedModel

pytestmark = needs_hermes

ANSWERS = {
    "Find its incidents": {"say": reports(incident(8, "The rate is 0.21"))},
    "Refuse.": {"status": 400, "error": "private words"},
    "REDUCED": {"say": f"Now.\n```json\n{json.dumps({'tool': 'patch', 'arguments': FIX})}\n```"},
    "Patched.": {"say": "Finished."},
}


@pytest.fixture
def hosted(tmp_path):
    with serving(ScriptedModel({"turns": [], "aux": ANSWERS})) as server:
        model = {"provider": "custom", "default": server.model, "base_url": server.url}
        host = Host(tmp_path, {**ENABLED, "model": model | {"api_key": "none"}})
        host.configure(keep="full", model=True)
        write_trace(host.project / "run.jsonl", *STORY)
        yield server, lambda *words: host.run("run-debug", *words, "run.jsonl", "--json")


def test_the_hosts_model_narrates_and_gets_what_the_dry_run_shows(hosted):
    server, run = hosted
    shown = json.loads(run("explain", "--narrate", "--dry-run").stdout)
    told = json.loads(run("explain", "--narrate").stdout)["narration"]
    assert (told["model"], len(told["hypotheses"])) == ("scripted-1", 1)
    assert [request["messages"] for request in server.requests] == [shown["messages"]]


def test_the_hosts_model_reviews_the_printed_prompt(hosted):
    server, run = hosted
    printed = json.loads(run("review", "--print").stdout)["prompt"]
    (found,) = json.loads(run("review", "--with", "hermes").stdout)["incidents"]
    assert (found["by"], found["model"]) == ("model", "scripted-1")
    (request,) = server.requests
    assert (request["messages"], "tools" in request) == (
        [{"role": "user", "content": printed}],
        False,
    )


def test_the_hosts_model_goes_on_from_a_step_with_calls_written_as_text(hosted):
    server, run = hosted
    forked = json.loads(run("rerun", "--from", 4).stdout)
    assert (forked["stopped"], forked["answered_by"]) == ("answered", [5])
    *_, call, result = server.requests[-1]["messages"]
    assert call["content"].startswith('Now.\n{"tool": "patch"')
    assert json.loads(result["content"]) == {"tool_result": "Patched."}


def test_the_hosts_refusals_are_one_line(hosted):
    _, run = hosted
    other = run("rerun", "--from", 4, "--model", "other")
    assert (other.returncode, f"{PLUGIN}.llm.allow_model_override" in other.stderr) == (2, True)
    failed = run("rerun", "--from", 4, "--note", "Refuse.")
    assert (failed.returncode, "HTTP 400" in failed.stderr) == (2, True)
    assert "private words" not in failed.stderr
