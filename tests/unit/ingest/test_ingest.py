import pytest

from rundebug import Event, Kind, Place, Result, Status
from rundebug.core.ingest import joining
from rundebug.core.ingest.joining import Joiner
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


def test_more_secrets_than_can_be_remembered_are_a_gap(monkeypatch):
    def gap_kinds():
        run = run_of(prompt("password=" + "x7Kq" * 2 + "Zr92mW"), reply())
        return [gap.kind for gap in run.header.gaps]

    assert gap_kinds() == []
    monkeypatch.setattr("rundebug.core.redact.known._MOST_BYTES", 10)
    assert gap_kinds() == ["too_many_secrets"]
