import pytest

from rundebug.core.model import totals_of
from support.formats import TASK, imported, swe_run


@pytest.mark.parametrize(
    ("action", "does", "path"),
    [
        ('open "src/a b.py" 40', "read", "src/a b.py"),
        ("scroll_down", "read", "/app/open.py"),
        ("edit 3:4\nprint('it\nend_of_edit", "edit", "/app/open.py"),
        ("edit 'old' 'new'", "edit", "/app/open.py"),
        ("str_replace_editor view /app/b.py --view_range 1 9", "read", "/app/b.py"),
        (
            "str_replace_editor str_replace /app/b.py --old_str 'a' --new_str 'b'",
            "edit",
            "/app/b.py",
        ),
        ("search_dir 'total' src", "search", "src"),
    ],
)
def test_its_own_commands_have_an_action_and_a_file(workbench, action, does, path):
    step = {"action": action, "observation": "", "state": '{"open_file": "/app/open.py"}'}
    (run,) = imported(workbench, swe_run([step]))

    assert (run.steps[1].facts.action, run.steps[1].paths) == (does, (path,))


@pytest.mark.parametrize(
    ("action", "observation", "status"),
    [
        ("edit 1:1\n(", "Your proposed edit has introduced new syntax error(s).", "error"),
        (
            "make",
            "The command 'make' was cancelled because it took more than 30 seconds.",
            "timeout",
        ),
        ("make", "Built.", None),
    ],
)
def test_a_status_is_only_what_the_harness_says(workbench, action, observation, status):
    (run,) = imported(workbench, swe_run([{"action": action, "observation": observation}]))

    assert run.steps[1].status == status


@pytest.mark.parametrize(
    ("exit_status", "verdict"),
    [("submitted (exit_cost)", "stalled"), ("exit_context", "failed"), (None, "unfinished")],
)
def test_the_exit_status_is_the_ending(workbench, exit_status, verdict):
    (run,) = imported(workbench, swe_run([{"action": "ls", "observation": "a.py"}], exit_status))

    assert workbench.explain(run.id).verdict == verdict
    assert (run.steps[0].body.text, totals_of(run).input_tokens) == (TASK, None)
