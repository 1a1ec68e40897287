import pytest

from rundebug.core.model import totals_of
from support.formats import GEMINI_HEADER, as_bytes, gaps, gemini_message, imported, kinds

OLD = "Command: make\nDirectory: (root)\nOutput: {}\nError: (none)\nExit Code: {}\nSignal: {}"


@pytest.mark.parametrize(
    ("output", "said", "read"),
    [
        (OLD.format("(empty)", 0, 0), "success", ("ok", 0, None)),
        (OLD.format("no rule", 2, "(none)"), "success", ("error", 2, "no rule")),
        (OLD.format("half", "(none)", 9), "success", ("error", None, "half")),
        (
            "Output: Exit Code: 1\nok\nProcess Group PGID: 5",
            "success",
            ("ok", 0, "Exit Code: 1\nok"),
        ),
    ],
)
def test_a_commands_outcome_is_read_from_the_footer_of_its_output(workbench, output, said, read):
    (run,) = imported(workbench, GEMINI_HEADER, gemini_message(1, output=output, status=said))

    (call,) = run.steps
    assert (call.status, call.outcome.exit_code, call.body.result or None) == read


@pytest.mark.parametrize(
    ("output", "said", "status"),
    [
        ("Command was automatically cancelled because it exceeded", "success", "timeout"),
        ("[Operation Cancelled] Reason: User denied execution.", "cancelled", "denied"),
        ("", "executing", "missing"),
    ],
)
def test_calls_that_did_not_run_to_their_end(workbench, output, said, status):
    (run,) = imported(workbench, GEMINI_HEADER, gemini_message(1, output=output, status=said))

    assert run.steps[0].status == status


def test_what_a_rewind_or_a_checkpoint_drops_was_still_paid_for(workbench):
    bare = {"id": "m1", "type": "gemini", "content": "First."}
    checkpoint = {"$set": {"messages": [bare, gemini_message(2, "Second.")]}}
    records = GEMINI_HEADER, gemini_message(1, "First."), {"$rewindTo": "m1"}, checkpoint
    (run,) = imported(workbench, *records)

    assert (kinds(run), totals_of(run).input_tokens) == ("reply note reply", 200)


def test_the_harnesss_own_messages_are_told_apart(workbench):
    said = [
        ("user", "<session_context>It is Friday.</session_context>"),
        ("user", [{"functionResponse": {"response": {"output": "again"}}}]),
        ("info", "Request cancelled."),
        ("error", "[API Error: quota exceeded]"),
    ]
    messages = [{"type": kind, "content": content} for kind, content in said]
    (run,) = imported(workbench, GEMINI_HEADER | {"messages": messages})

    assert kinds(run) == "note interrupt error"


def delegating(said, **more):
    message = gemini_message(1, output=f"Subagent 'helper' {said}")
    message["toolCalls"][0] |= {"name": "invoke_agent", **more}
    return message


@pytest.mark.parametrize(
    ("said", "status"),
    [
        ("finished.\nTermination Reason: GOAL\nResult:\nIt failed.", "ok"),
        ("finished.\nTermination Reason: MAX_TURNS\nResult:\n", "error"),
        ("failed. Error: quota", "error"),
    ],
)
def test_a_subagents_call_has_the_status_of_its_ending(workbench, said, status):
    (run,) = imported(workbench, GEMINI_HEADER, delegating(said))

    assert run.steps[0].status == status


@pytest.mark.parametrize(
    ("agent", "asked", "read"),
    [("a1", True, True), ("a1", False, False), ("../../a1", True, False)],
)
def test_a_subagents_file_is_read_on_request_and_only_in_the_folder(
    workbench, tmp_path, agent, asked, read
):
    session, folder = tmp_path / "chats/session.jsonl", tmp_path / "chats/session-0001"
    folder.mkdir(parents=True)
    session.write_bytes(as_bytes([GEMINI_HEADER, delegating("failed.", agentId=agent)]))
    (folder / f"{agent}.jsonl").write_bytes(as_bytes([GEMINI_HEADER, gemini_message(2, "Hi.")]))

    run = workbench.load(*workbench.import_file(session, subagents=asked))

    assert [step.parent for step in run.steps] == ([None, 1] if read else [None])
    assert ("subagents" in gaps(run)) != read


def test_messages_without_their_header_are_recognised(workbench):
    (run,) = imported(workbench, {"messages": [gemini_message(1, "Hi.")]})

    assert (run.header.format, kinds(run)) == ("gemini", "reply")


def test_a_count_may_have_a_point_and_one_that_is_absent_is_unknown(workbench):
    (run,) = imported(workbench, GEMINI_HEADER, gemini_message(1) | {"tokens": {"input": 7.0}})

    assert (totals_of(run).input_tokens, totals_of(run).output_tokens) == (7, None)
