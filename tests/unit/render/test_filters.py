import pytest

from rundebug.core.diagnose import diagnose
from rundebug.core.render.filters import FileIndex, file_names, highlights
from rundebug.core.render.terminal.interactive import state_at
from support.diagnosed import report_of
from support.runs import call, prompt, reply, run_of, shell

PASSED = "===== 6 passed in 0.02s ====="
FAILED = (
    "FAILED tests/test_tax.py::test_rate - assert 1 == 2\n===== 1 failed, 5 passed in 0.02s ====="
)


def edit(path, **fields):
    return call("Edit", {"file_path": path, "old_string": "1", "new_string": "2"}, **fields)


EVENTS = (
    prompt("Change the rate."),
    shell("pytest", PASSED),
    call("Read", {"file_path": "/app/src/tax.py"}, "RATE = 1"),
    call("Read", {"file_path": "/app/src/syntax.py"}, "pass"),
    edit("/app/src/tax.py", output="String to replace not found in file.", status="error"),
    edit("/app/src/tax.py"),
    shell("pytest", FAILED, exit_code=1),
    shell("pytest", FAILED, exit_code=1),
    shell("grep -r vat docs", exit_code=1),
    edit("/app/README.md"),
    reply("All tests pass."),
)


@pytest.fixture
def run():
    return run_of(*EVENTS, keep="full")


def picked(run, **filters):
    return [entry.step.number for entry in report_of(run).matching(**filters)]


def test_only_takes_kinds_actions_and_failures(run):
    assert picked(run, only=["prompt", "read"]) == [1, 3, 4]
    assert picked(run, only=["check"]) == [2, 7, 8]
    assert picked(run, only=["failed"]) == [5, 7, 8]


def test_filters_combine(run):
    assert picked(run, only=["edit"], grep="readme") == [10]


def test_grep_sees_only_what_is_kept_and_takes_no_pattern(run):
    assert picked(run, grep="rate = 1") == [3]
    assert picked(run, grep="rate.*") == []
    assert picked(run_of(*EVENTS), grep="rate = 1") == []


@pytest.mark.parametrize("path", ["tax.py", "./src/tax.py", "/app/src/tax.py", r"src\tax.py"])
def test_touching_follows_a_file_to_what_depended_on_it(run, path):
    assert FileIndex(run).touching(path) == {
        3: "read",
        5: "tried",
        6: "changed",
        7: "depended",
        11: "reported",
    }


def test_touching_takes_a_folder(run):
    assert {3, 4, 6} <= FileIndex(run).touching("src/").keys()


def test_without_text_a_file_goes_by_its_number():
    run = run_of(*EVENTS, keep="metadata")
    name = file_names(run)[run.steps[5].facts.files[0]]
    assert FileIndex(run).touching(name)[6] == "changed"


def test_the_highlights_of_a_long_run_keep_its_cause_and_its_end():
    run = run_of(*EVENTS[:8], *(shell(f"ls dir{n}") for n in range(60)), EVENTS[-1])
    diagnosis = diagnose(run)
    shown = highlights(run.steps, diagnosis, 12)
    assert len(shown) == 12
    assert {1, 6, 7, 69, diagnosis.hypotheses[0].evidence[0].step} <= shown


def test_the_state_counts_only_edits_that_applied_and_knows_a_stale_check(run):
    assert state_at(run, 5).files == ()
    assert [(c.step, c.result.ok, c.stale) for c in state_at(run, 6).checks] == [(2, True, True)]
    assert [(c.step, c.result.ok, c.stale) for c in state_at(run, 9).checks] == [(8, False, False)]
    assert [file.steps for file in state_at(run, 11).files] == [(6,), (10,)]
