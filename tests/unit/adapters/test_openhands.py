import pytest

from rundebug.core.model import totals_of
from support.formats import (
    FAILS,
    PASSES,
    Command,
    imported,
    kinds,
    v0_command,
    v0_message,
    v1_event,
)

ASKED = v0_message("user", "Go.")
SILENT = "[The command has no new output after 30 seconds.]"


def state(name, **extras):
    told = {"source": "environment", "observation": "agent_state_changed"}
    return told | {"extras": {"agent_state": name, **extras}}


def test_an_observation_goes_to_its_cause_and_usage_counts_once(workbench):
    (unanswered, _), (call, result) = v0_command(1, PASSES), v0_command(2, FAILS)
    (run,) = imported(workbench, [unanswered, call, result])

    assert [step.status for step in run.steps] == ["missing", "error"]
    assert (totals_of(run).input_tokens, totals_of(run).lower_bound) == (200, True)


def test_a_silent_command_gets_the_outcome_of_a_later_poll(workbench):
    started = v0_command(1, Command("pytest -q", "", -1), SILENT)
    (run,) = imported(workbench, [*started, *v0_command(2, FAILS._replace(line=""))])

    assert [(step.status, step.parent) for step in run.steps] == [
        ("running", None),
        ("ok", None),
        ("error", 1),
    ]


@pytest.mark.parametrize(
    ("suffix", "status"),
    [("[The command timed out after 120 seconds.]", "timeout"), ("is NOT executed", "error")],
)
def test_exit_code_minus_one_is_no_exit_code(workbench, suffix, status):
    (run,) = imported(workbench, v0_command(1, Command("make", "", -1), suffix))

    assert (run.steps[0].status, run.steps[0].outcome.exit_code) == (status, None)


@pytest.mark.parametrize(
    ("states", "ending"),
    [
        ([state("awaiting_user_input"), state("stopped")], "end"),
        ([state("stopped")], "interrupt"),
        ([state("error", reason="AgentStuckInLoopError: Agent got stuck in a loop")], "limit"),
        ([state("error", reason="AuthenticationError")], "error"),
    ],
)
def test_the_agents_state_ends_the_turn_once(workbench, states, ending):
    (run,) = imported(workbench, [state("stopped"), ASKED, *states])

    assert kinds(run) == f"prompt {ending}"


def test_evaluation_output_has_a_run_a_line_and_no_person_after_the_task(workbench):
    nudge = v0_message("user", "Please continue working on the task on whatever approach.")
    limited = {"history": [ASKED, nudge], "error": "RuntimeError: Agent reached maximum iteration"}
    paired = {"history": [v0_command(1, PASSES)]}

    assert list(map(kinds, imported(workbench, limited, paired))) == ["prompt note limit", "call"]


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (v1_event("AgentErrorEvent", error="Tool 'nope' not found."), "error"),
        (v1_event("UserRejectObservation", rejection_reason="No."), "denied"),
        (v1_event("ObservationEvent", observation={"is_error": True, "content": []}), "error"),
    ],
)
def test_v1_has_three_ways_to_fail_a_call(workbench, answer, status):
    call = v1_event("ActionEvent", tool_name="nope", tool_call={"arguments": '{"a": 1}'})
    crash = v1_event("ConversationErrorEvent", code="MaxIterationsReached", detail="500")
    (run,) = imported(workbench, call, answer, crash)

    assert (kinds(run), run.steps[0].status) == ("call limit", status)
    assert run.steps[0].body.arguments == {"a": 1}


def test_a_run_that_an_evaluation_could_not_start_is_not_lost(workbench):
    lost = {"instance_id": "b", "history": None, "error": "the image did not build"}
    runs = imported(workbench, {"instance_id": "a", "history": [ASKED]}, lost)

    assert list(map(kinds, runs)) == ["prompt", "error"]
