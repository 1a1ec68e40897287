import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rundebug.core.compare import calls
from rundebug.core.compare.diff import ValueDiff, compare
from rundebug.core.normalize import workspaces
from rundebug.core.render.terminal.diff import render_diff
from support import HERMES
from support.diagnosed import report_of
from support.runs import call, event, prompt, reply, run_of, shell, write_trace

PASSED = "===== 3 passed in 0.12s ====="
FAILED = "FAILED tests/test_a.py::test_sum - assert 1 == 2\n===== 1 failed, 2 passed in 0.31s ====="


def read(path):
    return call("read_file", {"path": path}, "x = 1")


def patch(path, new="x = 2"):
    return call("patch", {"path": path, "old_string": "x = 1", "new_string": new})


def between(a, b, keep_a="evidence", keep_b="evidence"):
    first = run_of(prompt("Fix the sum."), *a, reply("I changed it."), keep=keep_a)
    return compare(
        report_of(first),
        report_of(run_of(prompt("Mend it."), *b, reply("It is changed."), keep=keep_b)),
    )


def test_the_same_work_in_another_harness_and_folder_is_no_difference():
    here = [read("src/a.py"), patch("src/a.py"), shell("pytest tests/test_a.py", PASSED)]
    edit = {"file_path": "/srv/ci/app/src/a.py", "old_string": "x = 1", "new_string": "x = 2"}
    there = [
        call("TodoWrite", {"todos": [{"content": "Fix it", "status": "completed"}]}),
        reply("Let me look."),
        call("Bash", {"command": "cat /srv/ci/app/src/a.py"}, "x = 1", time=1e9),
        call("Edit", edit),
        call("Bash", {"command": "cd /srv/ci/app && pytest /srv/ci/app/tests/test_a.py"}, PASSED),
    ]
    difference = between(here, there)
    assert (difference.same, difference.shared, difference.divergence) == (True, 3, None)


def test_markers_ids_and_times_in_a_command_do_not_count():
    a = shell("notify ann@example.com --job 9f3c2ab41d --at 2026-01-02T03:04:05Z")
    b = shell("notify bob@example.com --job 07be55c1aa --at 2026-05-06T07:08:09Z")
    assert between([shell("ls", "cat@example.com", 1), a], [shell("ls", "?", 1), b]).same
    assert not between([shell("serve --port 80")], [shell("serve --port 81")]).same


@pytest.mark.parametrize(
    ("ours", "theirs", "folders"),
    [
        ({"/a/p/src/x.py"}, {"src/x.py"}, ("/a/p/", "/a/p/")),
        ({"/p/x.py", "/p/t/y.py"}, {"/p/x.py", "y.py", "/p/t/z.py"}, ("/p/t/", "/p/t/")),
        ({"/a/x.py", "x.py"}, {"/b/x.py", "x.py"}, ("/a/", "/b/")),
        ({"/a/1/src/x.py", "/etc/hosts"}, {"/b/2/src/x.py", "/b/2/y.py"}, ("/a/1/", "/b/2/")),
        ({"/a/p/x.py", "/a/p/y.py", "y.py"}, {"/b/p/x.py"}, ("/a/p/", "/b/p/")),
        (
            {"/a/x.py", "/a/y.py", "/etc/hosts"},
            {"/b/x.py", "/b/y.py", "/etc/hosts"},
            ("/a/", "/b/"),
        ),
        ({"C:/p/x.py"}, {"/home/p2/x.py"}, ("C:/p/", "/home/p2/")),
        ({"/a/x.py"}, {"/b/y.py"}, ("", "")),
    ],
)
def test_workspaces_are_the_folders_in_which_the_paths_meet(ours, theirs, folders):
    assert workspaces(ours, theirs) == folders
    assert workspaces(theirs, ours) == folders[::-1]


def test_files_of_one_name_in_different_folders_are_different_files():
    shared = read("/p/README.md")
    difference = between([shared, patch("/p/api/util.py")], [shared, patch("/p/web/util.py")])
    assert difference.files == (
        ValueDiff("api/util.py", "1 edit", None),
        ValueDiff("web/util.py", None, "1 edit"),
    )


def test_it_shows_where_the_runs_part_and_lines_them_up_again():
    start = [read("a.py"), patch("a.py")]
    difference = between(
        [*start, shell("git stash list"), shell("pytest", FAILED, 1)],
        [*start, patch("b.py"), shell("git stash list"), shell("pytest", PASSED)],
    )
    divergence = difference.divergence
    assert (divergence.after, divergence.a.line, divergence.b.line) == (2, "git stash list", "b.py")
    assert [change.kind for change in difference.calls] == ["only_b", "outcome"]
    assert difference.files == (ValueDiff("b.py", None, "1 edit"),)
    assert difference.checks == (ValueDiff("pytest", "1 failed", "3 passed"),)
    assert "They part after 2 calls in common" in render_diff(difference).plain()


def test_a_check_is_one_check_however_its_output_is_shortened():
    assert between([shell("pytest 2>&1 | tail -n 8", PASSED)], [shell("pytest", PASSED)]).same
    mended = [shell("pytest", FAILED, 1), patch("a.py"), shell("pytest -q", PASSED)]
    assert between(mended, [shell("pytest", PASSED)]).checks == ()


def test_an_outcome_that_comes_later_belongs_to_its_call():
    later = [
        shell("pytest", status="running", call_id="c"),
        event("result", call_id="c", result={"text": PASSED, "status": "ok"}),
    ]
    assert between(later, [shell("pytest", PASSED)]).same
    assert not between(later, [shell("pytest", FAILED, 1)]).same


def test_what_an_edit_wrote_counts_only_where_both_runs_keep_it():
    a, b = [patch("a.py", "x = 2")], [patch("a.py", "x = 3")]
    assert [change.kind for change in between(a, b, "full", "full").calls] == ["content"]
    assert between(a, b, "full", "evidence").same


def test_without_text_the_kinds_of_call_are_compared_and_the_screen_says_so():
    work = [read("a.py"), patch("a.py"), shell("pytest", PASSED)]
    difference = between(work, work, "metadata", "full")
    assert (difference.same, difference.by_text) == (True, False)
    assert "kept no text" in render_diff(difference).plain()
    assert between(work, work[1:], "metadata", "full").divergence.after == 0


def test_another_verdict_alone_is_a_difference():
    work = [prompt(), shell("ls", "a.py")]
    difference = compare(
        report_of(run_of(*work)), report_of(run_of(*work, reply("There is a.py.")))
    )
    assert (difference.same, difference.calls) == (False, ())
    assert "A unfinished, B no findings" in render_diff(difference).plain()


@pytest.mark.parametrize("table", [0, 10**9])
@given(st.text("abc", max_size=12), st.text("abc", max_size=12))
def test_an_alignment_holds_every_item_once_in_order_and_pairs_only_equals(table, a, b):
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(calls, "_LARGEST_TABLE", table)
        pairs = list(calls.align(a, b))
    assert [i for i, _ in pairs if i is not None] == list(range(len(a)))
    assert [j for _, j in pairs if j is not None] == list(range(len(b)))
    assert all(a[i] == b[j] for i, j in pairs if None not in (i, j))


@pytest.mark.parametrize("keep", ["metadata", "evidence", "excerpts", "full"])
@pytest.mark.parametrize("name", ["latent_edit", "ok_polling", "subagent_failed"])
def test_a_run_does_not_differ_from_itself_or_its_exports(cli, workbench, tmp_path, name, keep):
    [run] = workbench.import_file(HERMES / f"{name}.jsonl", keep=keep)
    exports = [workbench.export(run, tmp_path / f"run.{kind}", kind)[0] for kind in ("v1", "py")]
    for other in (run.run_id, *exports):
        assert cli("diff", run.run_id, other).stdout.startswith("No difference.\n")


def test_the_same_calls_with_another_diagnosis_are_not_called_wholly_alike(cli, tmp_path):
    work = (prompt("Make the tests pass."), shell("pytest -q", FAILED))
    a = write_trace(tmp_path / "a.jsonl", *work, reply("All tests pass."))
    b = write_trace(tmp_path / "b.jsonl", *work, reply("One test fails."))
    assert cli("diff", a, b).stdout.startswith("No difference in what they did.\n")


def test_diff_wants_two_runs_and_last_is_the_run_before_the_file(cli, tmp_path):
    old = write_trace(tmp_path / "old.jsonl", prompt(), shell("ls [bold]"), reply())
    new = write_trace(tmp_path / "new.jsonl", prompt(), shell("pwd"), reply())
    assert cli("diff", old).exit_code == cli("diff", old, "abcdabcd").exit_code == 2
    result = cli("diff", new, "last", "--json")
    assert result.exit_code == 0
    assert json.loads(result.stdout)["parting"]["b"]["line"] == "ls [bold]"
    assert "ls [bold]" in cli("diff", old, new).stdout
