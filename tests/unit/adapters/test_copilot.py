import pytest

from rundebug import About, Source
from rundebug.adapters import copilot as adapter
from rundebug.core.model import totals_of
from support.agents import Prompt, copilot, copilot_call, copilot_event, copilot_shutdown
from support.formats import gaps, imported
from support.harnesses import events, kinds, only
from support.homes import write

REPLY = copilot_event("assistant.message", content="Done.", outputTokens=10)
RESUME = copilot_event("session.resume")
RUNNING = "<command with shellId: 0 is still running after 30 seconds.>"


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([REPLY], (None, 10, True)),
        ([REPLY, copilot_shutdown(1), RESUME, REPLY], (100, 20, True)),
        ([REPLY, RESUME, REPLY, copilot_shutdown(1)], (100, 20, True)),
        ([REPLY, copilot_shutdown(1), RESUME, REPLY, copilot_shutdown(1)], (200, 20, False)),
        ([REPLY, copilot_shutdown(1), RESUME, REPLY, copilot_shutdown(2)], (200, 20, False)),
        ([REPLY, copilot_shutdown(1), RESUME, copilot_shutdown(1)], (100, 10, False)),
    ],
    ids=["live", "resumed", "killed", "from zero", "counting on", "idle"],
)
def test_totals_at_shutdown_count_once_and_the_rest_is_a_lower_bound(workbench, records, expected):
    (run,) = imported(workbench, *records)

    totals = totals_of(run)
    assert (totals.input_tokens, totals.output_tokens, totals.lower_bound) == expected
    assert ("cost" in gaps(run)) == totals.lower_bound


def test_only_a_message_without_a_source_is_the_person_s():
    marks = [
        {},
        {"source": "skill-pdf"},
        {"isAutopilotContinuation": True},
        {"delivery": "steering"},
    ]
    found = events(
        adapter, *(copilot_event("user.message", content="Go", **each) for each in marks)
    )

    assert kinds(found) == "prompt note note prompt"
    assert [event.mid_turn for event in found] == [False, False, False, True]


def test_the_reason_for_a_rejection_is_a_prompt():
    verdict = {"kind": "denied-interactively-by-user", "feedback": "use make"}
    error = {"code": "rejected", "message": "Rejected: use make"}
    found = events(
        adapter,
        copilot_call("bash", "")[0],
        copilot_event("permission.completed", toolCallId="c1", result=verdict),
        copilot_event("tool.execution_complete", toolCallId="c1", success=False, error=error),
    )

    assert (found[1].result.status, found[1].result.text) == ("denied", "Rejected: ")
    assert (found[2].kind, found[2].text, found[2].mid_turn) == ("prompt", "use make", True)


def test_a_notification_ends_the_command_that_went_on():
    ending = copilot_event("system.notification", kind={"shellId": "0", "exitCode": 2})
    last = events(adapter, *copilot_call("bash", RUNNING), ending)[-1]

    assert (last.call_id, last.result.status, last.result.exit_code) == ("c1", "error", 2)


def test_a_new_command_in_an_old_shell_keeps_its_own_result():
    again = copilot_call("bash", "<shellId: 0 completed with exit code 1>", "c2")
    last = events(adapter, *copilot_call("bash", RUNNING), RESUME, *again)[-1]

    assert (last.call_id, last.result.exit_code) == ("c2", 1)


def test_the_title_is_in_the_workspace_file(tmp_path):
    path = write(tmp_path / "events.jsonl", copilot([Prompt("Go")]))
    (tmp_path / "workspace.yaml").write_text("id: one\nname: 'Fix: the sum'\n")

    assert only(About, adapter.read(Source(path, subagents=True)))[-1].title == "Fix: the sum"
