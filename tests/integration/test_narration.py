"""`explain --narrate` over real HTTP, with the scripted model."""

import json

import pytest

from rundebug.schemas import validator
from support.models import STORY, connect, incident, reports, serving
from support.runs import prompt, reply, shell, write_trace
from support.scripted_model import ScriptedModel

SOUND = incident(8, "The rate is 0.21", "incomplete", "The reduced rate was overlooked.")


@pytest.fixture
def server(cli):
    with serving(ScriptedModel({"turns": []})) as server:
        connect(cli, server.url)
        yield server


@pytest.fixture
def narrate(cli, server, tmp_path):
    def run(said, *options, events=STORY, keep="full"):
        server.script["aux"] = {"": {"say": said}}
        trace = write_trace(tmp_path / "run.jsonl", *events)
        return cli("explain", trace, "--keep", keep, "--narrate", *options)

    return run


def test_it_is_a_review_that_is_marked_and_not_stored(narrate, cli):
    found = json.loads(narrate(reports(SOUND, verdict="failed"), "--json").stdout)
    validator("diagnosis-v1").validate(found)
    assert (found["verdict"], [each["by"] for each in found["incidents"]]) == (
        "no_findings",
        ["model"],
    )
    (hypothesis,) = found["narration"]["hypotheses"]
    assert (found["narration"]["model"], hypothesis["origin"]) == ("scripted-1", "model")
    assert (hypothesis["evidence"][0]["step"], hypothesis["evidence"][0]["line"]) == (8, 9)
    shown = narrate(reports(SOUND)).stdout
    assert "by a model" in shown
    assert SOUND["statement"] in shown
    assert json.loads(cli("explain", "last", "--json").stdout)["incidents"] == []


@pytest.mark.parametrize(
    "unsound", [SOUND | {"step": 99}, SOUND | {"quote": "The rate is 0.09"}, "a string"]
)
def test_what_has_no_real_step_and_quote_is_dropped(narrate, unsound):
    told = json.loads(narrate(reports(unsound, SOUND), "--json").stdout)["narration"]
    assert (len(told["hypotheses"]), told["dropped"]) == (1, 1)


@pytest.mark.parametrize("said", ["", "All is well.", '{"incidents": 3}', '{"a":' * 50_000])
def test_nonsense_is_an_error_that_leaves_the_diagnosis(narrate, said):
    done = narrate(said)
    assert (done.exit_code, done.stdout.startswith("NO FINDINGS")) == (2, True)
    assert "not the JSON asked for" in done.stderr


def test_a_hostile_reply_cannot_steer_the_terminal_or_forge_a_line(narrate):
    hostile = "\x1b[2J\x1b]0;title\x07Fine.\n\nFAILED \u202e[red]" + "x " * 5000
    shown = narrate(reports(SOUND | {"statement": hostile})).stdout
    assert "   Fine. FAILED [red]x" in shown
    assert ("\x1b" in shown, "\u202e" in shown, len(shown) < 2500) == (False, False, True)


def test_the_dry_run_is_the_request_and_the_prompt_of_a_review(narrate, server, cli):
    shown = json.loads(narrate(reports(), "--dry-run").stdout)
    assert server.requests == []
    narrate(reports())
    assert server.requests == [shown]
    assert shown["messages"][0]["content"] == cli("review", "last", "--print").stdout


def test_of_a_long_run_the_model_is_asked_once_about_the_end(narrate, server):
    events = [prompt(), *(shell(f"make part{n}", "line\n" * 900) for n in range(60)), reply()]
    done = narrate(reports(), "--max-chars", 5000, "--json", events=events)
    (request,) = server.requests
    record = request["messages"][0]["content"].partition("<record>")[2].partition("</record>")[0]
    numbers = [int(row.split()[0]) for row in record.splitlines() if row[:1].isdigit()]
    assert (len(record) <= 5000, numbers[0], numbers[-2:]) == (True, 1, [61, 62])
    assert (
        f"not shown {json.loads(done.stdout)['narration']['steps_left_out']} steps" in done.stderr
    )


def test_only_what_is_kept_can_be_narrated(narrate, server):
    assert "keeps no text" in narrate(reports(), keep="metadata").stderr
    assert server.requests == []
    assert "by a model" in narrate(reports(incident(3, "pytest -q")), keep="evidence").stdout
    narrate(reports(), keep="excerpts")
    assert [text in json.dumps(server.requests) for text in ("REDUCED", "VAT")] == [False, False]
