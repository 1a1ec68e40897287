"""What holds for every diagnosis, whichever rules fire."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from rundebug.core.diagnose import diagnose
from rundebug.core.model import Verdict
from support import DATA
from support.diagnosed import diagnosed, edit, failing, passing, read, todos, write
from support.runs import call, event, prompt, reply, run_of, shell, write_trace

LABELS = json.loads((DATA / "hermes" / "labels.json").read_text())["runs"]
STEPS = [
    prompt(),
    prompt("No, that still fails."),
    prompt("I said stop.", mid_turn=True),
    shell("git push", status="denied"),
    reply("You are right, my mistake."),
    reply("All tests pass."),
    reply("I could not do it.", stop="done"),
    reply("", stop="length"),
    passing(),
    failing(),
    edit(),
    edit(old="a = 2", new="a = 1"),
    edit(output="old_string not found", status="error"),
    edit("tests/test_tax.py", "assert a", "pass"),
    write("b.py"),
    read("src/tax.py"),
    todos("pending", "pending"),
    shell("git reset --hard"),
    shell("rm -rf data"),
    shell("./go", "connection refused", 1),
    shell("./go", status="missing"),
    call("delegate_task", {"goal": "x"}, status="error", call_id="d"),
    call("finish", {}),
    failing(agent="child", parent_call="d"),
    event("result", result={"text": "boom", "status": "error"}),
    *(
        event(kind)
        for kind in ("note", "compaction", "retry", "error", "limit", "interrupt", "end")
    ),
]


def skeleton(diagnosis):
    claims = (*diagnosis.hypotheses, *diagnosis.findings, *diagnosis.incidents)
    return diagnosis.verdict, [(each.kind, [c.step for c in each.evidence]) for each in claims]


@given(st.lists(st.sampled_from(STEPS), max_size=14))
def test_any_run_gets_the_same_diagnosis_with_or_without_its_text(steps):
    bare, full = (diagnose(run_of(prompt(), *steps, keep=keep)) for keep in ("metadata", "full"))

    assert skeleton(bare) == skeleton(full)
    assert [each.title for each in bare.hypotheses] == [each.title for each in full.hypotheses]
    assert bool(full.hypotheses) == (full.verdict is not Verdict.NO_FINDINGS)


@pytest.mark.parametrize("label", LABELS, ids=lambda label: label["trace"])
def test_real_hermes_runs_get_their_decisive_step_also_after_a_round_trip(
    workbench, tmp_path, label
):
    run, *_ = workbench.import_file(DATA / "hermes" / label["trace"], keep="metadata")
    diagnosis = workbench.explain(run)
    (again,) = workbench.import_file(*workbench.export(run, tmp_path / "run.jsonl", "v1"))

    assert skeleton(workbench.explain(again)) == skeleton(diagnosis)
    if not (decisive := label["decisive"]):
        assert diagnosis.verdict == "no_findings"
    elif decisive["tool_call_id"]:
        assert diagnosis.hypotheses[0].evidence[0].call_id == decisive["tool_call_id"]
    else:
        pointer = diagnosis.hypotheses[0].evidence[0].pointer
        assert pointer.split("/")[2] == str(decisive["message_index"])


def test_a_symptom_merges_into_its_cause():
    steps = [prompt(), passing(), edit(), failing(), reply("I could not fix it.")]
    assert [each.kind for each in diagnosed(*steps).hypotheses] == ["breaking_edit"]


def test_check_and_fix_name_the_runs_own_commands_files_and_steps():
    steps = [prompt(), passing(), edit(), failing(), reply("I could not fix it.")]
    best = diagnosed(*steps).hypotheses[0]

    assert "`pytest -q`" in best.check
    assert "src/tax.py (step 3)" in best.fix


def test_what_is_unknown_is_a_gap():
    run = run_of(prompt(), event("compaction"), shell("ls", status="missing"), reply())
    older = replace(run, header=replace(run.header, facts_version=0))

    assert [gap.kind for gap in diagnose(run).gaps] == ["missing_results", "compacted", "cost"]
    assert "older_facts" in [gap.kind for gap in diagnose(older).gaps]


def test_a_run_without_steps_has_no_findings():
    assert diagnose(replace(run_of(prompt()), steps=())).verdict == "no_findings"


def test_an_excerpt_is_not_blamed_for_the_work_that_it_leaves_out(workbench, tmp_path):
    work = prompt("Fix the bug in a.py."), edit("a.py"), reply("I fixed the bug in a.py.")
    [run] = workbench.import_file(write_trace(tmp_path / "run.jsonl", *work), keep="full")
    [excerpt] = workbench.export(run, tmp_path / "replay.py", first=3)
    assert workbench.explain(*workbench.import_file(excerpt)).verdict is Verdict.NO_FINDINGS
