from datetime import UTC, datetime

import genai_prices
import pytest

from rundebug import Event, Kind, Place, Result, Status, Tokens, Usage
from rundebug.core.ingest import joining
from rundebug.core.ingest.joining import Joiner
from rundebug.core.ingest.prices import estimate
from rundebug.core.model import totals_of
from support.runs import call, event, prompt, reply, run_of, shell

HERE = Place(1)


def asks(call_id, **fields):
    return Event(Kind.CALL, HERE, call_id=call_id, tool="terminal", **fields)


def answers(call_id, text):
    return Event(Kind.RESULT, HERE, call_id=call_id, result=Result(HERE, text, Status.OK))


def join(*events):
    joiner = Joiner()
    return [step for each in events for step in joiner.add(each)] + joiner.close()


def results(*events):
    return [step.event.result and step.event.result.text for step in join(*events)]


def test_parallel_calls_get_their_own_results_in_any_order():
    assert results(asks("a"), asks("b"), answers("b", "B"), answers("a", "A")) == ["A", "B"]


def test_calls_that_share_an_id_are_answered_in_order():
    assert results(asks("x"), asks("x"), answers("x", "1"), answers("x", "2")) == ["1", "2"]


def test_an_abandoned_call_does_not_take_a_later_result_with_its_id():
    assert results(asks("x"), Event(Kind.PROMPT, HERE), asks("x"), answers("x", "2"))[2] == "2"


def test_a_call_without_a_result_is_missing():
    (step,) = join(asks("a"))
    assert step.event.result.status is Status.MISSING


def test_a_late_result_is_a_step_that_names_its_call():
    *_, late = join(asks("a"), answers("a", "started"), answers("a", "finished"))
    assert (late.event.kind, late.parent) == (Kind.RESULT, 1)


def test_what_one_response_says_and_does_is_one_step():
    (step,) = join(Event(Kind.REPLY, HERE, "Now.", response="r"), asks("a", response="r"))
    assert (step.event.kind, step.event.text) == (Kind.CALL, "Now.")


def test_a_subagent_belongs_to_the_call_that_started_it():
    _, child = join(asks("a"), Event(Kind.PROMPT, HERE, agent="x", parent_call="a"))
    assert (child.agent, child.parent) == (1, 1)


def test_an_unanswered_call_holds_back_only_so_many_steps(monkeypatch):
    monkeypatch.setattr(joining, "MOST_HELD", 2)
    joiner = Joiner()
    released = [joiner.add(each) for each in (asks("a"), *[Event(Kind.NOTE, HERE)] * 2)]
    assert list(map(len, released)) == [0, 0, 3]


@pytest.mark.parametrize(
    ("keep", "kept"),
    [
        ("metadata", set()),
        ("evidence", {"frobnicate", "widget"}),
        ("full", {"frobnicate", "widget", "private wish", "private listing"}),
    ],
)
def test_each_level_keeps_only_its_text(keep, kept):
    run = run_of(
        prompt("A private wish."),
        shell("ls", "private listing"),
        shell("frobnicate", "error: no widget", exit_code=1),
        keep=keep,
    )
    texts = {"frobnicate", "widget", "private wish", "private listing"}
    assert {text for text in texts if text in repr(run)} == kept


def test_counts_that_nothing_records_stay_unknown():
    found = totals_of(run_of(prompt(), call("lookup", status=None), reply()))
    assert (found.tool_errors, found.input_tokens, found.cost_usd, found.seconds) == (None,) * 4


def test_the_harness_total_wins_over_its_requests():
    usage = [event("usage", input_tokens=10), event("usage", input_tokens=70, total=True)]
    assert totals_of(run_of(prompt(), *usage, reply())).input_tokens == 70


def test_a_recorded_cost_wins_over_the_price_list():
    usage = event("usage", model="gpt-4o", input_tokens=1000, output_tokens=10, cost_usd=7)
    found = totals_of(run_of(prompt(), usage, reply()))
    assert (found.cost_usd, found.cost_estimated) == (7, False)


def test_a_known_model_is_priced_and_an_unknown_one_is_not():
    tokens = Tokens(input=1_000_000, output=0)
    assert estimate(Usage(tokens, "openai/gpt-4o")) == pytest.approx(2.5)
    assert estimate(Usage(tokens, "no-such-model")) is None


def test_a_total_is_not_priced_as_one_very_long_prompt():
    tokens = Tokens(input=3_000_000, output=0)
    assert estimate(Usage(tokens, "claude-sonnet-4-5", total=True)) == pytest.approx(9, rel=0.01)


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "gpt-5", "gemini-2.5-pro"])
@pytest.mark.parametrize("size", [9_000, 900_000])
def test_our_sum_agrees_with_the_price_library(model, size):
    counts = {"input_tokens": size, "output_tokens": 70, "cache_read_tokens": 4000}
    when = datetime(2026, 3, 1, tzinfo=UTC)
    theirs = genai_prices.calc_price(
        genai_prices.Usage(**counts, cache_write_tokens=500), model, genai_request_timestamp=when
    )
    ours = estimate(Usage(Tokens(*counts.values(), 500), model, time=when.timestamp()))
    assert ours == pytest.approx(float(theirs.total_price))


def test_more_secrets_than_can_be_remembered_are_a_gap(monkeypatch):
    def gap_kinds():
        run = run_of(prompt("password=" + "x7Kq" * 2 + "Zr92mW"), reply())
        return [gap.kind for gap in run.header.gaps]

    assert gap_kinds() == []
    monkeypatch.setattr("rundebug.core.redact.detector._MOST_BYTES", 10)
    assert gap_kinds() == ["too_many_secrets"]
