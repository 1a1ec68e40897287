from support.formats import PASSES, codex_exec, codex_item, imported, kinds

STARTED = {"type": "thread.started", "thread_id": "thread-0001"}


def test_the_command_is_taken_out_of_its_shell(workbench):
    (run,) = imported(workbench, *codex_exec([PASSES], "Done."))

    assert (kinds(run), run.steps[0].line) == ("call reply end", "pytest -q")


def test_a_failed_turn_is_one_error_after_its_retries(workbench):
    retry, error = ({"type": "error", "message": said} for said in ("Reconnecting... 1/5", "401"))
    failed = {"type": "turn.failed", "error": {"message": "401"}}
    (run,) = imported(workbench, STARTED, retry, error, failed)

    assert kinds(run) == "retry error"


def test_words_without_a_completed_turn_are_no_answer(workbench):
    (run,) = imported(workbench, STARTED, codex_item(1, "agent_message", text="Looking."))

    assert workbench.explain(run.id).verdict == "unfinished"


def test_declined_and_failed_calls_keep_their_status(workbench):
    declined = codex_item(1, "command_execution", command="rm a", status="declined")
    told = {"status": "failed", "error": {"message": "gone"}}
    failed = codex_item(2, "mcp_tool_call", server="docs", tool="find", **told)
    (run,) = imported(workbench, STARTED, declined, failed)

    assert [step.status for step in run.steps] == ["denied", "error"]
    assert (run.steps[1].tool, run.steps[1].body.result) == ("mcp__docs__find", "gone")


def test_edits_of_one_file_whose_text_is_unknown_are_no_loop(workbench):
    change = {"changes": [{"path": "a.py", "kind": "update"}], "status": "completed"}
    edits = [codex_item(number, "file_change", **change) for number in range(10, 20)]
    (run,) = imported(workbench, *edits, *codex_exec([PASSES], "Done.")[2:])

    diagnosis = workbench.explain(run.id)
    assert (diagnosis.verdict, diagnosis.findings) == ("no_findings", ())
    assert run.steps[0].paths == ("a.py",)


def test_each_thread_is_a_run(workbench):
    other = [STARTED | {"thread_id": "thread-0002"}, codex_item(1, "agent_message", text="Hi.")]

    assert len(imported(workbench, *codex_exec([], "Done."), *other)) == 2


def test_a_subagents_failure_goes_to_the_call_that_spawned_it(workbench):
    def collab(number, tool, status, state):
        states = {"a1": {"status": state, "message": "quota"}}
        return codex_item(
            number, "collab_tool_call", tool=tool, status=status, agents_states=states
        )

    spawn = collab(1, "spawn_agent", "completed", "pending_init")
    (run,) = imported(workbench, STARTED, spawn, collab(2, "wait", "failed", "errored"))

    outcomes = [(step.status, step.parent) for step in run.steps]
    assert outcomes == [("running", None), ("ok", None), ("error", 1)]


def test_a_resumed_thread_is_billed_once_since_its_count_runs_on(workbench):
    def turn(read, written):
        usage = {"input_tokens": read, "output_tokens": written}
        said = codex_item(1, "agent_message", text="Hi.")
        return STARTED, said, {"type": "turn.completed", "usage": usage}

    (run,) = imported(workbench, *turn(100, 5), *turn(300, 15))

    totals = workbench.explain(run.id).totals
    assert (totals.input_tokens, totals.output_tokens) == (300, 15)


def test_a_reply_that_a_hook_sent_back_stays_a_step_of_its_own(workbench):
    first, second, third = (codex_item(1, "agent_message", text=text) for text in "ABC")
    thought = codex_item(2, "reasoning", text="Hm.")
    (run,) = imported(
        workbench, STARTED, first, second, thought, third, *codex_exec([PASSES], "D")[2:]
    )

    assert kinds(run) == "reply reply call reply end"
    assert [step.body.text for step in run.steps[:4]] == list("ABCD")


def test_cache_writes_are_counted(workbench):
    usage = {"input_tokens": 100, "output_tokens": 5, "cache_write_input_tokens": 80}
    (run,) = imported(workbench, STARTED, {"type": "turn.completed", "usage": usage})

    assert workbench.explain(run.id).totals.cache_write_tokens == 80
