import pytest

from rundebug.core.render.terminal.cost import render_cost
from rundebug.core.usage.breakdown import Time, breakdown
from rundebug.core.usage.context import CacheMiss, Compaction, requests
from support import HERMES
from support.runs import call, event, prompt, reply, run_of, shell


def usage(sent, cached=None, cost=None, model="small", **fields):
    counts = {"input_tokens": sent, "output_tokens": 10, "cache_read_tokens": cached}
    return event("usage", model=model, cost_usd=cost, **counts, **fields)


def ending(made, time):
    return made | {"result": made["result"] | {"time": time}}


def inputs(parts):
    return {name: spend.totals.input_tokens for name, spend in parts.items()}


def screen(run):
    return render_cost(run, breakdown(run)).plain(100)


def test_every_split_adds_up_to_the_bill():
    cost = breakdown(
        run_of(
            prompt(),
            usage(1000, cost=1),
            call("Read", {"file_path": "a.py"}),
            call("Task", call_id="t"),
            usage(300, cost=0.5, model="large", agent="child"),
            reply(agent="child", parent_call="t"),
            prompt(),
            usage(2000, cost=2),
            reply(),
        )
    )
    assert inputs(cost.turns) == {1: 1300, 2: 2000}
    assert inputs(cost.models) == {"small": 3000, "large": 300}
    assert inputs(cost.agents) == {0: 3000, 1: 300}
    assert inputs(cost.tools) == {"Read": 500, "Task": 500, "(no tool)": 2300}
    for parts in (cost.turns, cost.models, cost.agents, cost.tools):
        assert sum(spend.totals.cost_usd for spend in parts.values()) == 3.5
        assert not any(spend.from_sizes for spend in parts.values())


def test_a_total_is_shared_out_by_size_and_said_to_be():
    steps = (prompt(), shell("cat log", "x" * 40_000), reply(), prompt(), reply())
    run = run_of(*steps, usage(26_000, cost=1, total=True))
    cost = breakdown(run)
    assert inputs(cost.turns) == pytest.approx({1: 14_000, 2: 12_000}, rel=0.01)
    assert [spend.from_sizes for spend in cost.turns.values()] == [True, True]
    assert inputs(cost.models) == {"small": 26_000}
    assert "Only totals are recorded" in screen(run)


def test_calls_made_at_once_are_one_request():
    made = [call("Read", call_id=name, status="missing") for name in "ab"]
    results = [event("result", call_id=name, result={"text": "x"}) for name in "ab"]
    run = run_of(prompt(), *made, *results, shell("ls"), reply())
    assert [request.step for request in requests(run)] == [2, 4, 5]


def test_requests_are_counted_as_hermes_counts_them(workbench):
    (imported,) = workbench.import_file(HERMES / "giant_result.jsonl")
    assert len(requests(workbench.load(imported))) == 16  # the export's api_call_count


def test_the_result_that_was_sent_again_most_is_named(workbench):
    (imported,) = workbench.import_file(HERMES / "giant_result.jsonl")
    costliest = breakdown(workbench.load(imported)).carried[0]
    assert (costliest.step, costliest.requests) == (4, 13)


def test_without_usage_the_bill_stays_unknown():
    run = run_of(prompt(), shell("ls", "a b c"), reply(), prompt(), reply())
    assert inputs(breakdown(run).turns) == {1: None, 2: None}
    assert "records no usage" in screen(run)
    assert "$" not in screen(run)


def test_a_partly_priced_run_is_a_lower_bound():
    run = run_of(
        prompt(), usage(10, cost=1), reply(), prompt(), usage(10, model="nameless"), reply()
    )
    assert "at least $1.00" in screen(run)
    assert breakdown(run).models["nameless"].totals.cost_usd is None


def test_a_cache_miss_is_told_from_a_compaction():
    run = run_of(
        prompt(),
        *(usage(50_000, 40_000, time=10), shell("ls")),
        *(usage(51_000, 50_000, time=20), shell("ls")),
        *(usage(52_000, 1000, time=920), shell("ls")),
        event("compaction"),
        *(usage(9000, 0, time=930), reply()),
    )
    assert breakdown(run).cache_misses == (CacheMiss(4, 50_000, 900, model_changed=False),)
    assert breakdown(run).compactions == (Compaction(5, 52_000, 9000),)
    assert "step 4: 50.0k tokens sent again uncached, after 15 min" in screen(run)


def test_a_provider_without_a_cache_has_no_misses():
    run = run_of(prompt(), usage(50_000, 0), shell("ls"), usage(51_000, 0), reply())
    assert breakdown(run).cache_misses == ()


def test_calls_that_overlap_count_once_and_idle_time_stands_apart():
    calls = (ending(shell("make a", time=102), 112), ending(shell("make b", time=102), 110))
    run = run_of(prompt(time=100), *calls, reply(time=115), prompt(time=715), reply(time=716))
    assert breakdown(run).time == Time(model=6, tools=10, between_turns=600)
