import pytest

from rundebug import Source, Usage
from rundebug.adapters import pi as adapter
from rundebug.core.model import totals_of
from support.agents import Prompt, ms, pi, pi_message, text
from support.formats import PASSES, imported, iso
from support.harnesses import events, items, jsonl, kinds, only

FAILED = pi_message("assistant", [], stopReason="error", errorMessage="529 Overloaded")
ABORTED = pi_message("assistant", [], stopReason="aborted")
HEADER, ASKS, CALLS, RETURNS, ANSWERS = pi([Prompt("Go"), PASSES, "Done."])


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([FAILED, FAILED, ANSWERS], "retry retry reply"),
        ([FAILED, FAILED], "retry error"),
        ([FAILED, ASKS, ANSWERS], "error prompt reply"),
        ([ABORTED], "interrupt"),
        ([{"type": "custom_message", "content": "From an extension"}], "note"),
        ([pi_message("user", "Read HEARTBEAT.md if it exists.")], "note"),
    ],
)
def test_what_is_not_the_person_or_the_model(records, expected):
    assert kinds(events(adapter, HEADER, *records)) == expected


@pytest.mark.parametrize(
    ("between", "steers"), [([], True), ([ABORTED], False), ([ANSWERS], False)]
)
def test_a_prompt_right_after_a_result_steers_the_turn(between, steers):
    assert events(adapter, HEADER, ASKS, CALLS, RETURNS, *between, ASKS)[-1].mid_turn is steers


def test_a_result_that_only_quotes_an_exit_code_did_not_fail():
    quoted = pi_message("toolResult", [text("Command exited with code 1")], isError=False)

    assert events(adapter, HEADER, quoted)[0].result.status == "ok"


def test_requests_beside_the_conversation_count():
    counts = {"input": 1, "output": 2}
    records = [{"type": kind, "usage": counts} for kind in ("usage", "compaction")]
    found = only(Usage, items(adapter, HEADER, ANSWERS, *records))

    assert [each.purpose for each in found] == [None, "other", "compaction"]


@pytest.mark.parametrize("kind", ["compaction", "branch_summary"])
def test_a_summary_without_usage_makes_the_total_a_lower_bound(workbench, kind):
    (run,) = imported(workbench, HEADER, ASKS, ANSWERS, {"type": kind, "summary": "So far"})

    assert totals_of(run).lower_bound


@pytest.mark.parametrize(("provider", "model"), [("ollama", "ollama/gpt-oss"), ("groq", "gpt-oss")])
def test_only_a_local_model_is_named_with_its_provider(provider, model):
    reply = pi_message("assistant", [], provider=provider, model="gpt-oss", usage={"input": 1})

    assert only(Usage, items(adapter, HEADER, reply))[0].model == model


def test_the_copy_in_an_old_fork_is_known_by_its_messages_times():
    header = HEADER | {"branchedFrom": "parent.jsonl", "timestamp": iso(5)}
    typed = [pi_message("user", str(n), timestamp=ms(n)) | {"timestamp": iso(6)} for n in (1, 6)]
    found = list(adapter.read(Source(jsonl([header, *typed]), own_turns=True)))

    assert (kinds(found), found[-1].text) == ("prompt", "6")
