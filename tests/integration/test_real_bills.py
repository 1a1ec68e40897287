"""Our cost against the one that the real Claude Code prints, for usage that a mock reports."""

import json

import pytest

from rundebug.core.model import totals_of
from support.coding_agents import CodingAgent

OPUS = "claude-opus-4-8"
USAGE = {
    "input_tokens": 1000,
    "output_tokens": 200,
    "cache_read_input_tokens": 20_000,
    "cache_creation_input_tokens": 10_000,
}
ADVICE = {
    "type": "advisor_message",
    "model": "claude-opus-5",
    "input_tokens": 5000,
    "output_tokens": 700,
}
SEARCHES = {"server_tool_use": {"web_search_requests": 3}}


def say(**usage):
    return {"say": "Fine.", "usage": USAGE | usage}


@pytest.fixture
def claude(home):
    return CodingAgent("claude", home)


def printed_cost(claude, script, *options, typed="Go."):
    words = "-p", "--output-format", "json", "--allowedTools", "Bash", "WebSearch", *options
    printed, _ = claude.run(*words, script=script, typed=typed)
    return json.JSONDecoder().raw_decode(printed)[0]["total_cost_usd"]


def our_totals(workbench, path):
    return totals_of(workbench.load(*workbench.import_file(path, subagents=True)))


def without_its_total(path):
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if json.loads(line)["type"] != "cost-state"))
    return path


@pytest.mark.parametrize(
    ("model", "script"),
    [
        pytest.param(OPUS, [say()], id="plain"),
        pytest.param(OPUS, [say(cache_creation={"ephemeral_1h_input_tokens": 6000})], id="hour"),
        pytest.param(OPUS, [say(speed="fast")], id="fast"),
        pytest.param("claude-opus-4-6", [say(speed="fast")], id="fast, not in the list"),
        pytest.param(OPUS, [say(inference_geo="us", **SEARCHES)], id="geo and searches"),
        pytest.param(
            OPUS, [say(speed="fast", inference_geo="us", iterations=[ADVICE])], id="advisor"
        ),
        pytest.param(OPUS, [say() | {"id": "m", "shell": "ls"}, say() | {"id": "m"}], id="one id"),
    ],
)
def test_the_requests_alone_add_up_to_its_cost(claude, workbench, model, script):
    theirs = printed_cost(claude, script, "--model", model)
    ours = our_totals(workbench, without_its_total(claude.transcript()))
    assert (ours.cost_usd, ours.lower_bound) == (pytest.approx(theirs), False)


def test_its_total_covers_the_default_model_and_requests_that_leave_no_record(claude, workbench):
    search = say() | {"call": {"name": "WebSearch", "args": {"query": "ferry"}}}
    printed_cost(claude, [search, say(**SEARCHES), say()])
    theirs = printed_cost(claude, [say()], "--continue", typed="/compact")
    ours = our_totals(workbench, claude.transcript())
    assert (ours.cost_usd, ours.input_tokens, ours.lower_bound) == (
        pytest.approx(theirs),
        4 * 31_000,
        False,
    )
    assert our_totals(workbench, without_its_total(claude.transcript())).lower_bound


def test_codex_is_billed_for_its_tier_and_its_summary(home, workbench):
    def used(sent):
        return {"usage": {"input_tokens": sent, "output_tokens": 0, "total_tokens": sent}}

    codex = CodingAgent("codex", home)
    config = home / ".codex" / "config.toml"
    chosen = 'model = "gpt-5.5"\nservice_tier = "fast"\nmodel_auto_compact_token_limit = 50000\n'
    config.write_text(chosen + config.read_text())
    script = [
        {"shell": "ls"} | used(90_000),
        {"say": "So far."} | used(9000),
        {"say": "Done."} | used(1000),
    ]
    codex.turn("Go.", script)
    ours = our_totals(workbench, codex.transcript())
    assert (ours.input_tokens, ours.cost_usd, ours.lower_bound) == (100_000, 1.25, False)
