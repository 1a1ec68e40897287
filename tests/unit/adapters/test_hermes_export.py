import json

import pytest

from rundebug.adapters.hermes import sessions as hermes
from rundebug.adapters.shared.results import read_result
from rundebug.adapters.source import Source
from rundebug.adapters.tools import describe
from rundebug.core.model import Action, Event, Gap, Kind, NewRun, Place, Stop, Tokens, Usage
from support import HERMES
from support.harnesses import answers, calls, events, items, kinds, only, says, user
from support.harnesses import hermes_session as session

WARNING = "\n\n[Tool loop warning: same_tool_failure_warning; count=3]"


def child(*messages, id="child-session", **row):
    return session(*messages, id=id, parent_session_id=session()["id"], **row)


def reported(summary, exit_reason="max_iterations"):
    entry = {"task_index": 0, "status": "completed", "summary": summary}
    return answers({"results": [{**entry, "exit_reason": exit_reason}]})


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"output": "boom", "exit_code": 2, "error": None}, ("error", 2, "boom")),
        ({"output": "", "exit_code": 1, "exit_code_meaning": "No matches"}, ("ok", 1, "")),
        ({"output": "slow", "exit_code": 124}, ("timeout", 124, "slow")),
        ({"exit_code": -1, "status": "blocked", "error": "BLOCKED"}, ("denied", None, "BLOCKED")),
        ({"content": "", "error": "File not found"}, ("error", None, "File not found")),
        ({"success": False, "error": "No match"}, ("error", None, "No match")),
        ({"bytes_written": 3, "lint": {"status": "error", "output": "Bad"}}, ("ok", None, "Bad")),
        ({"total_count": 0}, ("ok", None, "")),
        ({"status": "failed"}, ("ok", None, '{"status": "failed"}')),
    ],
)
def test_a_result_is_unwrapped_and_loses_its_loop_warning(body, expected):
    result = read_result(json.dumps(body) + WARNING, Place(1))
    assert (result.status, result.exit_code, result.text) == expected


def test_the_host_s_own_messages_are_not_prompts():
    found = events(
        hermes,
        session(
            user("Tidy up."),
            user("[System: Your previous response was truncated]"),
            says("[CONTEXT COMPACTION — REFERENCE ONLY] ..."),
            user("You've reached the maximum number of tool-calling iterations allowed."),
            says("(empty)"),
            says("Done.", finish_reason="verification_required"),
        ),
    )
    assert kinds(found) == "prompt note compaction limit reply reply"
    assert (found[4].text, found[5].stop) == ("", Stop.CALLS)


def test_unknown_cost_is_not_zero_and_input_includes_the_cache():
    used = {"input_tokens": 5, "cache_read_tokens": 20, "output_tokens": 1}
    row = session(user("Hi"), **used, estimated_cost_usd=0.0, cost_status="unknown")
    assert only(Usage, items(hermes, row)) == [Usage(Tokens(25, 1, 20, 0), total=True)]


def test_a_child_follows_its_call_wherever_it_stands_in_the_file():
    parent = session(user("Go"), calls("delegate_task", goal="Count"), reported("2", "completed"))
    found = items(hermes, child(user("Count"), says("2")), parent)
    assert not only(NewRun, found)
    assert [(e.kind, e.parent_call, e.place.line) for e in only(Event, found)] == [
        ("prompt", None, 2),
        ("call", None, 2),
        ("prompt", "c1", 1),
        ("reply", "c1", 1),
        ("result", None, 2),
    ]


def test_an_orphan_and_a_branch_are_runs_of_their_own():
    orphan = session(user("c"), id="orphan", parent_session_id="absent")
    branch = child(user("b"), model_config={"_branched_from": session()["id"]})
    assert len(only(NewRun, items(hermes, session(user("a")), branch, orphan))) == 2


@pytest.mark.parametrize("marked", [True, False])
def test_each_conversation_after_a_reset_is_a_run_of_its_own(marked):
    def chat(name, before):
        config = json.dumps({"_reset_from": before} if marked else {})
        row = {"session_key": "telegram:1", "end_reason": "daily", "model_config": config}
        return session(user(name), id=name, parent_session_id=before, **row)

    helper = session(user("help"), id="help", parent_session_id="b", source="subagent")
    found = items(hermes, chat("a", None), chat("b", "a"), helper, chat("c", "b"))
    assert len(only(NewRun, found)) == 2
    said = [(event.text, event.agent) for event in only(Event, found)]
    assert said == [("a", None), ("help", "help"), ("b", None), ("c", None)]


@pytest.mark.parametrize("mark", ["_reset_from", "_branched_from"])
def test_a_mark_that_a_compaction_handed_on_starts_no_run(mark):
    config = json.dumps({mark: "earlier"})
    first = session(user("a"), end_reason="compression", model_config=config)
    assert not only(NewRun, items(hermes, first, child(says("b"), model_config=config)))


POLL = {"name": "process_manage", "arguments": {"action": "poll", "session_id": "proc_1"}}


@pytest.mark.parametrize(
    "bridge", [POLL, {"calls": [POLL]}, {"calls": POLL}, {"calls": json.dumps([POLL])}]
)
def test_a_poll_through_the_bridge_tells_how_the_background_command_ended(bridge):
    def read(poll):
        started = answers({"output": "Started", "session_id": "proc_1", "pid": 7, "exit_code": 0})
        ended = answers({"status": "exited", "exit_code": 1, "output": "1 failed"}, "c2")
        run = calls("terminal", command="pytest", background=True)
        return events(hermes, session(run, started, poll, ended))

    found = read(calls("tool_call", "c2", **bridge))
    assert found == read(calls("process_manage", "c2", **POLL["arguments"]))
    assert (found[-1].call_id, found[-1].result.exit_code) == ("c1", 1)
    assert describe("tool_call", bridge).action is Action.WAIT


def test_a_session_that_goes_on_after_a_compaction_is_the_same_agent():
    found = events(hermes, session(user("a"), end_reason="compression"), child(says("b")))
    assert [(event.text, event.agent) for event in found] == [("a", None), ("b", None)]


@pytest.mark.parametrize(
    ("summary", "ending", "status"),
    [("HTTP 400: no such model", Kind.ERROR, "error"), ("I got halfway.", Kind.LIMIT, "ok")],
)
def test_a_child_that_ended_early_is_shown_even_without_its_session(summary, ending, status):
    _, end, result = events(hermes, session(calls("delegate_task", goal="x"), reported(summary)))
    assert (end.kind, end.parent_call, end.text) == (ending, "c1", summary)
    assert end.agent
    assert result.result.status == status


def test_a_late_delegation_outcome_is_a_result_of_its_call():
    notice = (
        "[ASYNC DELEGATION BATCH COMPLETE — d_1]\n\n--- ✗ TASK 1/1: x  (status=failed) ---\nNo."
    )
    dispatched = answers({"status": "dispatched", "delegation_id": "d_1"})
    *_, late = events(hermes, session(calls("delegate_task", goal="x"), dispatched, user(notice)))
    assert (late.call_id, late.result.status, late.result.text) == ("c1", "error", "No.")


def test_a_background_command_gets_the_exit_that_a_poll_saw():
    found = events(
        hermes,
        session(
            calls("terminal", command="make", background=True),
            answers({"output": "started", "session_id": "proc_1", "pid": 7, "exit_code": 0}),
            calls("process", "c2", action="wait", session_id="proc_1"),
            answers({"status": "exited", "exit_code": 2, "output": "boom"}, "c2"),
            calls("process", "c3", action="poll", session_id="proc_1"),
            answers({"status": "exited", "exit_code": 2, "output": "boom"}, "c3"),
        ),
    )
    outcomes = [(event.call_id, event.result.status) for event in found if event.result]
    assert outcomes == [("c1", "running"), ("c2", "ok"), ("c1", "error"), ("c3", "ok")]


def test_a_merged_todo_call_holds_the_whole_list():
    todos = [{"id": "1", "status": "completed"}, {"id": "2", "status": "pending"}]
    merge = calls("todo", todos=todos[:1], merge=True)
    assert events(hermes, session(merge, answers({"todos": todos})))[0].arguments["todos"] == todos


def test_messages_that_a_compaction_saved_again_have_no_time():
    found = only(Event, hermes.read(Source(HERMES / "context_overflow.jsonl")))
    assert {event.time for event in found if event.kind is not Kind.COMPACTION} == {None}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ({"role": "critic", "content": "Wrong."}, ("prompt note", True)),
        ({"content": None}, ("prompt", True)),
        ({"role": "session_meta"}, ("prompt", False)),
    ],
)
def test_a_message_with_an_unknown_role_is_a_note_and_a_gap(message, expected):
    found = items(hermes, session(user("Go."), message))
    assert (kinds(found), "unknown_role" in [gap.kind for gap in only(Gap, found)]) == expected
