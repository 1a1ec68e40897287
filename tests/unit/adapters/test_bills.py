"""Every billed request counts once, or the total is a lower bound."""

import json
from functools import reduce

import pytest

from rundebug.adapters import claude
from rundebug.adapters.shared.usage import cached_tokens
from rundebug.adapters.source import Source
from rundebug.core.history.queries import Filter
from rundebug.core.history.spending import spending
from rundebug.core.model import Tokens, Usage, totals_of
from rundebug.core.usage.breakdown import breakdown
from support import DATA
from support.formats import imported, otlp, span
from support.harnesses import (
    answers,
    calls,
    claude_line,
    codex_event,
    codex_item,
    hermes_session,
    jsonl,
    only,
    returns,
    says,
    stream_line,
    stream_result,
    user,
    uses,
)
from support.homes import iso

REPORTED = DATA / "reported"
OPUS, NEW = "claude-opus-4-8", "claude-unlisted"  # Opus: $5 a million in, $25 out
ASKED = claude_line(user("Go."))
BOUNDARY = {"type": "system", "subtype": "compact_boundary", "sessionId": "session-one"}


def counts(sent, written=0, **more):
    return {"input_tokens": sent, "output_tokens": written, **more}


def response(sent, message=None, model=OPUS, id=None, stop="end_turn", usage=None, **record):
    told = {"id": id or f"m{sent}", "model": model, "stop_reason": stop}
    message = (message or says("Hi.")) | told | {"usage": counts(sent) | (usage or {})}
    return claude_line(message, **{"timestamp": iso(1)} | record)


def state(by_model, **more):
    used = {
        model: {"inputTokens": sent, "outputTokens": 0, "costUSD": cost}
        for model, (sent, cost) in by_model.items()
    }
    return {"type": "cost-state", "sessionId": "session-one", "modelUsage": used, **more}


@pytest.fixture
def bill(workbench):
    def of(*records):
        totals = totals_of(*imported(workbench, *records))
        return totals.input_tokens, totals.cost_usd, "at least" if totals.lower_bound else "all"

    return of


@pytest.mark.parametrize(
    "case", json.loads((REPORTED / "cases.json").read_text()), ids=lambda case: case["file"]
)
def test_each_reported_miscount_is_right(cli, case):
    found = json.loads(cli("explain", REPORTED / case["file"], "--json").stdout)
    got = {key: reduce(dict.get, key.split("."), found) for key in case["expect"]}
    assert got == case["expect"]


def test_an_advisor_is_billed_at_its_own_price_and_is_no_part_of_the_context(workbench):
    [run] = workbench.import_file(REPORTED / "claude-advisor.jsonl")
    cost = breakdown(workbench.load(run))
    assert cost.models["claude-opus-4-7"].totals.cost_usd == 0.0425
    assert [size.tokens for size in cost.context] == [3420]
    assert cost.turns[1].totals.cost_usd == cost.totals.cost_usd


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        (counts(5000, 40, type="compaction"), "message", (6000, 0.031, "all")),
        (counts(400, type="message"), "message", (1000, 0.005, "all")),
        (
            counts(900, 2, type="message", model="claude-fable-5"),
            "fallback_message",
            (1900, 0.0141, "all"),
        ),
        (
            counts(900, type="message", model="claude-fable-5"),
            "fallback_message",
            (1000, 0.005, "at least"),
        ),
    ],
)
def test_iterations_count_unless_the_top_level_has_them(bill, first, last, expected):
    usage = {"iterations": [first, counts(1000, type=last)]}
    assert bill(ASKED, response(1000, usage=usage), response(1000, usage=usage)) == expected


def test_responses_to_which_a_relay_gave_one_id_each_count(workbench):
    def call(sent, **record):
        return response(sent, uses("Bash", command="ls"), id="same", stop=None, **record)

    done = claude_line(returns("a.py"))
    for records, sent in [
        ([call(100), done, call(200), done, call(300)], 600),
        (
            [
                call(100, requestId="a"),
                done,
                call(100, requestId="b"),
                done,
                call(100, requestId="c"),
            ],
            300,
        ),
    ]:
        totals = totals_of(*imported(workbench, ASKED, *records))
        assert (totals.input_tokens, totals.tool_calls) == (sent, 3)


def test_a_response_whose_counts_change_as_it_streams_counts_once(bill):
    assert bill(ASKED, response(900, id="m", stop=None), response(1000, id="m"))[0] == 1000


def test_a_subagents_copy_of_a_response_counts_once(bill):
    copy = response(1000, requestId="b", isSidechain=True)
    assert bill(ASKED, response(1000, requestId="a"), copy)[0] == 1000


def test_a_message_list_with_one_id_counts_each_request(bill):
    first, second = (response(sent, id="same")["message"] for sent in (100, 200))
    assert bill({"system": "", "messages": [user("Go."), first, user("On."), second]})[0] == 300


def test_a_search_adds_its_fee_and_leaves_its_tokens_open(bill):
    found = {"query": "q", "results": [{}, "Found.", {}], "durationSeconds": 1}
    searched = response(1000, uses("WebSearch")), claude_line(returns(""), toolUseResult=found)
    assert bill(ASKED, *searched) == (1000, 0.025, "at least")
    stated = state({OPUS: (1000, 0.005), "claude-haiku-4-5": (3000, 0.023)})
    stated["modelUsage"]["claude-haiku-4-5"]["webSearchRequests"] = 2
    assert bill(ASKED, *searched, stated)[::2] == (4000, "all")
    assert bill(ASKED, *searched, stated)[1] == 0.028


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([response(1000), BOUNDARY], (1000, 0.005, "at least")),
        ([response(1000), BOUNDARY, state({OPUS: (3000, 0.015)})], (3000, 0.015, "all")),
        ([response(1000, model=NEW)], (1000, None, "all")),
        ([response(1000, model=NEW), state({NEW: (1000, 2)})], (1000, 2, "all")),
        ([response(1000, model=NEW), state({NEW + "[1m]": (1000, 2)})], (1000, 2, "all")),
        (
            [response(1000, model=NEW, requestedModel="alias"), state({"alias": (1000, 2)})],
            (1000, 2, "all"),
        ),
        ([response(1000), state({"alias": (1000, 2)})], (1000, 0.005, "all")),
        (
            [response(1000, model=NEW), state({NEW: (1000, 2)}, hasUnknownModelCost=True)],
            (1000, None, "all"),
        ),
        # Resumed and still at work; then killed, so that the last state misses a request.
        (
            [
                response(1000, model=NEW),
                state({NEW: (1000, 2)}),
                response(500, model=NEW, timestamp=iso(2)),
            ],
            (1500, 3, "all"),
        ),
        (
            [response(1000), state({OPUS: (1200, 0.006)}), response(800, timestamp=iso(2))],
            (2000, 0.01, "at least"),
        ),
        ([response(1000), response(3000), state({OPUS: (3000, 0.015)})], (4000, 0.02, "all")),
    ],
)
def test_claude_codes_own_total_fills_in_prices_and_unrecorded_requests(bill, records, expected):
    assert bill(ASKED, *records) == expected


def test_claude_codes_own_total_is_shared_among_the_turns_and_exported(workbench, tmp_path):
    turns = ASKED, response(1000, model=NEW), claude_line(user("On.")), response(3000, model=NEW)
    [run] = imported(workbench, *turns, state({NEW: (5000, 10)}))
    assert [turn.totals.cost_usd for turn in breakdown(run).turns.values()] == [2, 6]
    [again] = workbench.import_file(*workbench.export(run.id, tmp_path / "out", "v1"))
    assert totals_of(workbench.load(again)) == totals_of(run)


def test_a_fork_is_not_billed_for_what_its_parent_had_spent():
    records = (
        ASKED,
        response(1000),
        claude_line(user("On.")),
        response(200),
        state({OPUS: (1500, 1)}),
    )
    found = only(Usage, claude.read(Source(jsonl(records), copied=((1, 2),))))
    assert [each.tokens.input for each in found if not each.sample] == [200]


def test_a_cost_that_claude_code_guessed_is_unknown(bill):
    used = {"inputTokens": 1000, "outputTokens": 0, "costUSD": 2, "costBasis": "unknown"}
    assert bill(stream_line(says("Hi.")), stream_result(modelUsage={NEW: used}))[1] is None


def test_a_subagent_that_was_not_read_makes_the_total_a_lower_bound(bill, workbench):
    delegated = response(1000, uses("Agent", prompt="Look.")), claude_line(returns("Seen."))
    assert bill(ASKED, *delegated)[2] == "at least"
    with workbench.history() as history:
        assert spending(history, Filter()).models[0].cost.lower_bound


CODEX = [
    {"type": "turn_context", "payload": {"model": "gpt-5.5"}},  # $5 a million in
    codex_event("user_message", message="Go."),
    codex_item("message", role="assistant", content=[{"text": "Hi."}]),
]


def counted(total):
    info = dict.fromkeys(("total_token_usage", "last_token_usage"), counts(total))
    return codex_event("token_count", info=info)


def compacted(**payload):
    return {"type": "compacted", "payload": {"compaction_response_id": "r", **payload}}


def settings(**given):
    return codex_event("thread_settings_applied", thread_settings=given)


RECORD = {"type": "token_usage_record", "payload": {"response_id": "r", "usage": counts(3000)}}
SEARCH, OPEN = (codex_item("web_search_call", action={"type": t}) for t in ("search", "open_page"))


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([counted(1000), compacted(message="")], (1000, 0.005, "at least")),
        ([counted(1000), RECORD, compacted(message=""), counted(1000)], (4000, 0.02, "all")),
        ([counted(1000), RECORD, counted(4000), compacted(message="So far.")], (4000, 0.02, "all")),
        (
            [settings(service_tier="priority"), counted(1000), settings(), counted(2000)],
            (2000, 0.0175, "all"),
        ),
        ([SEARCH, OPEN, counted(1000), counted(2000)], (2000, 0.02, "all")),
    ],
)
def test_codex_bills_compaction_its_tier_and_its_searches(bill, records, expected):
    assert bill(*CODEX, *records) == expected


def test_a_hermes_total_leaves_out_compaction_and_absent_subagents(bill):
    row = counts(1000, 1) | {"model": OPUS}
    summary = user("[CONTEXT COMPACTION] So far.")
    delegated = calls("delegate_task", goal="Look."), answers({"results": []})
    assert bill(hermes_session(user("Go."), says("Hi."), **row))[2] == "all"
    assert bill(hermes_session(summary, says("Hi."), **row))[2] == "at least"
    assert bill(hermes_session(user("Go."), *delegated, **row))[2] == "at least"


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("gen_ai.usage.cached_tokens", "cache_read"),
        ("gen_ai.usage.cached_input_tokens", "cache_read"),
        ("gen_ai.usage.cache_read_tokens", "cache_read"),
        ("gen_ai.usage.input_tokens.cached", "cache_read"),
        ("gen_ai.usage.prompt_tokens_details.cached_tokens", "cache_read"),
        ("gen_ai.usage.details.cached_content_tokens", "cache_read"),
        ("ai.usage.cachedInputTokens", "cache_read"),
        ("gen_ai.usage.input_tokens.cache_write", "cache_write"),
        ("gen_ai.usage.cache_write_input_tokens", "cache_write"),
        ("gen_ai.usage.details.cache_creation_input_tokens", "cache_write"),
        ("ai.usage.inputTokenDetails.cacheWriteTokens", "cache_write"),
    ],
)
def test_a_span_may_name_its_cached_tokens_in_any_way(workbench, name, field):
    told = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 900, name: 800}
    [run] = imported(workbench, otlp(span(1, "chat", told)))
    assert run.header.charges[0].tokens == Tokens(900, **{field: 800})


def test_other_counts_are_not_taken_for_cached_tokens():
    names = (
        "prompt_cache_miss_tokens",
        "cache_audio_read_tokens",
        "cache_read_cost",
        "uncached_input_tokens",
    )
    assert cached_tokens(dict.fromkeys(names, 5)) == Tokens()


@pytest.mark.parametrize(
    "records",
    [
        [ASKED, response(-5000, usage={"cache_read_input_tokens": 5001})],
        [ASKED, response(5000, usage={"cache_read_input_tokens": -4999})],
        [ASKED, response(5000), response(1, usage={"output_tokens": -5000})],
        [hermes_session(user("Go."), says("Hi."), **counts(5000, -5000))],
        [*CODEX, counted(-5000)],
    ],
)
def test_a_count_below_zero_is_unknown(cli, workbench, records):
    totals = totals_of(*imported(workbench, *records))
    assert min(totals.input_tokens or 0, totals.output_tokens or 0, totals.cost_usd or 0) >= 0
    for budget in ("--max-tokens", "--max-cost"):
        card = json.loads(cli("check", "last", budget, 9000, "--json").stdout)
        assert card["criteria"][-1]["result"] == "unknown"
