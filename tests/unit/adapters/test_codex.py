import pytest

from rundebug.adapters import codex
from rundebug.adapters.source import Source
from rundebug.core.model import Event, Gap, Usage
from support.harnesses import codex_call as call
from support.harnesses import codex_event as event
from support.harnesses import codex_item as item
from support.harnesses import events, items, jsonl, kinds, only

SANDBOX_TIMEOUT = "failed in sandbox None with execution error: command timed out"
CHILD = "00000000-0000-7000-8000-000000000002"


def message(role, text, **more):
    return item("message", role=role, content=[{"type": "input_text", "text": text}], **more)


def counted(total, last):
    usage = {
        "total_token_usage": {"input_tokens": total},
        "last_token_usage": {"input_tokens": last},
    }
    return event("token_count", info=usage)


def printed(*parts):
    return [{"text": text} for text in ("Script completed\nWall time 1 seconds\nOutput:\n", *parts)]


def outcomes(*records):
    results = [(each.call_id, each.result) for each in events(codex, *records) if each.result]
    return [(call_id, result.status, result.text) for call_id, result in results]


@pytest.mark.parametrize(
    ("output", "status", "text"),
    [
        ('{"output": "boom", "metadata": {"exit_code": 1}}', "error", "boom"),
        ("Exit code: 124\nWall time: 9 seconds\nOutput:\nslow", "timeout", "slow"),
        ("Chunk ID: 1\nProcess exited with code 0\nOutput:\nExit code: 1", "ok", "Exit code: 1"),
        ("apply_patch verification failed", "error", "apply_patch verification failed"),
        ("exec command rejected by user", "denied", "exec command rejected by user"),
        (SANDBOX_TIMEOUT, "timeout", SANDBOX_TIMEOUT),
        ("aborted by user after 2.0s", "cancelled", "aborted by user after 2.0s"),
        (printed('{"output": "boom", "exit_code": 1}'), "error", "boom"),
        (
            printed('[{"output": "a", "exit_code": 0}, {"output": "b", "exit_code": 2}]'),
            "error",
            "a\nb",
        ),
        (printed("no exit was printed"), None, "no exit was printed"),
    ],
)
def test_only_the_header_gives_the_status(output, status, text):
    assert outcomes(*call("shell", output)) == [("c1", status, text)]


def test_a_side_event_gives_the_status_that_an_output_lacks():
    asked, answered = call("lookup", "no")
    ended = event("mcp_tool_call_end", call_id="c1", result={"Ok": {"isError": True}})
    assert outcomes(asked, ended, answered) == [("c1", "error", "no")]


def test_a_late_exit_goes_to_the_call_that_started_the_process():
    running = "Chunk ID: 1\nProcess running with session ID 7\nOutput:\n"
    *_, poll, late = outcomes(
        *call("exec_command", running, cmd="pytest"),
        *call("write_stdin", running + "1 failed", "c2", session_id=7),
        *call("write_stdin", "write_stdin failed: stdin is closed", "c3", session_id=7),
        *call("write_stdin", "Process exited with code 1\nOutput:\nbye", "c4", session_id=7),
    )
    assert (poll, late) == (("c4", "ok", ""), ("c1", "error", "1 failed\nbye"))


def test_a_process_is_followed_through_scripts_and_their_cells():
    *_, late = outcomes(
        *call("exec", "Script running with cell ID 4\nOutput:\n", input="tools.exec_command({})"),
        *call("wait", printed('{"session_id": 7, "output": ""}'), "c2", cell_id="4"),
        *call(
            "exec",
            printed('{"exit_code": 1, "output": "boom"}'),
            "c3",
            input="tools.write_stdin({session_id: 7})",
        ),
    )
    assert late == ("c1", "error", "boom")


def test_a_subagent_s_failure_goes_to_the_call_that_spawned_it():
    *_, late = outcomes(
        *call("spawn_agent", '{"agent_id": "a1"}'),
        *call("wait_agent", '{"status": {"a1": {"errored": "quota"}}}', "c2"),
    )
    assert late == ("c1", "error", "quota")


def test_each_message_is_read_once_and_context_is_no_prompt():
    found = events(
        codex,
        message("user", "<environment_context>here</environment_context>"),
        message("user", "Fix it"),
        event("user_message", message="Fix it"),
        event("agent_message", message="Looking"),
        message("assistant", "Looking", phase="commentary"),
        {"type": "compacted", "payload": {"replacement_history": [message("user", "Fix it")]}},
        event("turn_aborted", reason="interrupted"),
    )
    assert kinds(found) == "note prompt reply compaction interrupt"
    assert found[2].stop == "calls"


def test_a_turn_that_ends_in_an_error_does_not_also_end_well():
    turn = [event("user_message", message="Go"), event("error", message="quota")]
    assert kinds(events(codex, *turn, event("task_complete"))) == "prompt error"


def test_a_file_without_envelopes_reads_the_same():
    header = {"id": "session-one", "timestamp": "2025-09-01T00:00:00Z", "instructions": None}
    bare = [record["payload"] for record in (message("user", "Go"), *call("shell", "x"))]
    assert kinds(events(codex, header, {"record_type": "state"}, *bare)) == "prompt call result"


def test_a_count_that_repeats_skips_or_drops_is_added_up_right():
    counts = [counted(100, 10), counted(100, 10), counted(150, 20), counted(30, 5)]
    found = only(Usage, items(codex, event("token_count", info=None), *counts))
    assert [usage.tokens.input for usage in found] == [10, 50, 5]


@pytest.mark.parametrize("position", [0, 1, 2])
def test_a_request_s_usage_comes_before_its_call_wherever_it_was_written(position):
    records = []
    for number in (1, 2):
        step = call("shell", "x", f"c{number}")
        step.insert(position, counted(number, 1))
        records += step
    found = only(Event | Usage, items(codex, *records))
    order = [each.kind if isinstance(each, Event) else "usage" for each in found]
    assert order == ["usage", "call", "result"] * 2


def test_a_script_that_hides_its_command_s_exit_gets_it_from_the_event():
    asked, answered = call("exec", printed("boom"), input="tools.exec_command({cmd: 'make'})")
    ended = [
        event("item_completed", item={"id": "exec-1", "command": ["sh", line], "exit_code": code})
        for line, code in (("make", 2), ("an earlier command", 0))
    ]
    assert outcomes(asked, *ended, answered) == [("c1", "error", "boom")]
    assert outcomes(asked, ended[1], answered) == [("c1", None, "boom")]


@pytest.mark.parametrize(("said", "status"), [("Agent errored: quota", "error"), ("Done", "ok")])
def test_a_subagent_s_last_message_tells_how_it_ended(said, status):
    content = [{"text": f"Message Type: FINAL_ANSWER\nSender: /root/a\nPayload:\n{said}"}]
    *_, late = outcomes(
        *call("spawn_agent", '{"task_name": "/root/a"}'),
        item("agent_message", author="/root/a", content=content),
    )
    assert late == ("c1", status, said)


def test_a_turn_without_an_answer_may_hide_an_error():
    found = items(codex, event("user_message", message="Go"), event("task_complete"))
    assert [gap.kind for gap in only(Gap, found)] == ["provider_errors"]


def spawning_by_path():
    asked, answered = call("spawn_agent", '{"task_name": "/root/a"}')
    started = {"id": "c1", "kind": "started", "agent_thread_id": CHILD}
    return [asked, event("item_completed", item=started), answered]


@pytest.mark.parametrize(
    "spawning", [call("spawn_agent", f'{{"agent_id": "{CHILD}"}}'), spawning_by_path()]
)
def test_a_subagent_s_rollout_is_read_on_request_less_what_it_inherits(tmp_path, spawning):
    inherited = [event("task_started", turn_id="t1"), message("user", "Go"), counted(100, 100)]
    own = [event("task_started", turn_id="t2"), *call("shell", "x", "c2"), counted(130, 30)]
    parent, child = (
        tmp_path / "parent.jsonl",
        tmp_path / f"rollout-2026-01-01T00-00-00-{CHILD}.jsonl",
    )
    parent.write_bytes(jsonl([*inherited, *spawning]))
    child.write_bytes(jsonl([*inherited, *own]))

    found = list(codex.read(Source(parent, subagents=True)))

    steps = [(each.kind, each.parent_call, each.place.part) for each in only(Event, found)]
    assert steps[3:] == [("call", "c1", "subagent-1"), ("result", "c1", "subagent-1")]
    used = [(each.agent, each.tokens.input) for each in only(Usage, found)]
    assert (used, only(Gap, found)) == ([(None, 100), (CHILD, 30)], [])
    assert "--subagents" in only(Gap, codex.read(Source(parent)))[0].how_to_fill
    child.unlink()
    assert "not found" in only(Gap, codex.read(Source(parent, subagents=True)))[0].statement


def test_a_message_inside_a_running_turn_opens_no_turn():
    start, work = event("task_started"), message("assistant", "Looking.", phase="commentary")
    first, steer, second = (event("user_message", message=text) for text in "abc")
    found = events(codex, start, first, work, steer, work, event("task_complete"), start, second)

    assert [each.mid_turn for each in found if each.kind == "prompt"] == [False, True, False]
