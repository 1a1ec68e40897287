import json

import pytest

from rundebug.core.model import totals_of
from support.formats import atif_step, gaps, imported, kinds, trajectory

LS, PWD = ("bash", {"command": "ls"}), ("bash", {"command": "pwd"})


def delegating(reference):
    told = {"source_call_id": "call_0", "content": "Done.", "subagent_trajectory_ref": [reference]}
    return atif_step(calls=[("delegate", {"goal": "Look."})], results=[told])


def test_results_pair_by_id_and_then_by_position(workbench):
    results = [{"source_call_id": "call_1", "content": "/app"}, {"content": "a.py"}]
    (run,) = imported(workbench, trajectory(atif_step(calls=[LS, PWD], results=results)))

    assert [step.body.result for step in run.steps] == ["a.py", "/app"]


def test_one_screen_is_split_among_the_commands_that_were_typed(workbench):
    typed = [("bash_command", {"keystrokes": f"{line}\n"}) for line in ("make", "cat out.txt")]
    screen = "New Terminal Output:\nroot:/app# make\nmake: not found\nroot:/app# cat out.txt\n42"
    (run,) = imported(workbench, trajectory(atif_step(calls=typed, results=[{"content": screen}])))

    assert [step.body.result for step in run.steps] == ["make: not found", "42"]


def test_a_run_without_tool_calls_ends_when_it_declares_itself_done(workbench):
    step = atif_step('{"task_complete": true}', results=[{"content": "New Terminal Output:"}])
    (run,) = imported(workbench, trajectory(step))

    assert kinds(run) == "reply result end"


def test_copied_steps_and_repeated_prompts_are_left_out(workbench):
    prompt = {"source": "user", "message": "Go.", "extra": {"llm_request": {"model": "m"}}}
    steps = atif_step("Old.", is_copied_context=True), prompt, atif_step("Hm."), prompt
    (run,) = imported(workbench, trajectory(*steps, prompt | {"message": ""}))

    assert (kinds(run), totals_of(run).input_tokens) == ("prompt reply", 100)


def test_claude_codes_repeated_usage_counts_once_with_its_cache_writes(workbench):
    used = {"prompt_tokens": 52, "cached_tokens": 50, "completion_tokens": 9}
    used["extra"] = {"cache_creation_input_tokens": 30}
    failed = {"results": [{"content": "No."}], "extra": {"tool_result_is_error": True}}
    steps = atif_step("Hm.", metrics=used), atif_step(calls=[LS], metrics=used, **failed)
    (run,) = imported(workbench, trajectory(*steps, agent={"name": "claude-code"}))

    assert (totals_of(run).input_tokens, totals_of(run).tool_errors) == (82, 1)


@pytest.mark.parametrize(
    ("step", "counted", "told"), [(atif_step(), 100, True), (atif_step(metrics=None), 700, False)]
)
def test_final_metrics_count_only_where_no_step_has_any(workbench, step, counted, told):
    (run,) = imported(workbench, trajectory(step, final_metrics={"total_prompt_tokens": 700}))

    assert (totals_of(run).input_tokens, "usage" in gaps(run)) == (counted, told)


def test_an_embedded_subagent_hangs_under_its_call(workbench):
    child = trajectory(atif_step("Found."), trajectory_id="child")
    parent = trajectory(delegating({"trajectory_id": "child"}), subagent_trajectories=[child])
    (run,) = imported(workbench, parent)

    assert (run.steps[1].agent, run.steps[1].parent, totals_of(run).input_tokens) == (1, 1, 200)


@pytest.mark.parametrize("subagents", [False, True])
def test_other_files_are_read_only_on_request_and_only_once(workbench, home, subagents):
    child = trajectory(atif_step("Found."), continued_trajectory_ref="child.json")
    (home / "child.json").write_text(json.dumps(child))
    parent = trajectory(delegating({"trajectory_path": "child.json"}))
    (run,) = imported(workbench, parent, subagents=subagents)

    assert [step.place.part for step in run.steps] == [None, *["subagent-1"] * subagents]
    assert ("subagents" in gaps(run)) != subagents


def test_a_path_outside_the_traces_folder_is_never_opened(workbench, home, tmp_path):
    outside = tmp_path / "other.json"
    outside.write_text(json.dumps(trajectory(atif_step("Private."))))
    (home / "link.json").symlink_to(outside)
    paths = [str(outside), f"../{tmp_path.name}/other.json", "link.json", "\0"]
    steps = [delegating({"trajectory_path": path}) for path in paths]
    (run,) = imported(workbench, trajectory(*steps), subagents=True)

    assert (kinds(run), "subagents" in gaps(run)) == ("call call call call", True)


@pytest.mark.parametrize(("stated", "cost"), [(100, 0.5), (900, None)])
def test_the_stated_cost_counts_if_it_is_that_of_these_steps(workbench, stated, cost):
    step = atif_step("Done.") | {"metrics": {"prompt_tokens": 100, "completion_tokens": 1}}
    final = {"total_prompt_tokens": stated, "total_cost_usd": 0.5}
    (run,) = imported(workbench, trajectory(step, final_metrics=final))

    assert (totals_of(run).input_tokens, totals_of(run).cost_usd) == (100, cost)


def test_calls_that_are_only_text_are_a_gap(workbench):
    (run,) = imported(workbench, trajectory(atif_step("<function=finish>\n</function>")))

    assert "content" in gaps(run)
