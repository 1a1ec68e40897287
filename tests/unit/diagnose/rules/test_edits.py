"""Edits that did not apply, broke a check, weakened one or destroyed work."""

import pytest
from msgspec.structs import replace

from rundebug.core.diagnose import diagnose
from rundebug.core.model import Experiment
from support.diagnosed import alarm, edit, failing, findings, passing, read, write
from support.runs import prompt, reply, run_of, shell

MISSED = edit(output="Could not find a match for old_string", status="error")
TEST = "tests/test_tax.py"
BROKEN = [
    prompt(),
    passing(),
    edit("src/money.py"),
    edit("src/page.py"),
    read(TEST, "from src.money import cents"),
    failing(),
    reply("One test fails, and I could not see why."),
]


def test_an_edit_that_did_not_apply_is_the_cause_however_green_the_tests():
    steps = [prompt(), MISSED, edit("README.md"), passing(), reply("Done, and the tests pass.")]
    assert alarm(*steps) == ("failed", "unapplied_edit", 2)


@pytest.mark.parametrize(
    ("again", "answer"),
    [
        (edit("/project/src/tax.py"), "Done."),
        (write("src/tax.py"), "Done."),
        (shell("sed -i s/1/2/ src/tax.py"), "Done."),
        (read("src/tax.py"), "Done: tax.py already has that rate."),
    ],
)
def test_an_edit_that_was_made_another_way_or_not_needed_is_no_alarm(again, answer):
    assert alarm(prompt(), MISSED, again, reply(answer)) is None


def test_a_lost_edit_still_stands_in_a_later_turn():
    steps = [prompt(), MISSED, reply("Updated tax.py."), prompt("Thanks!"), reply("Welcome.")]
    assert alarm(*steps) == ("failed", "unapplied_edit", 2)


def test_the_breaking_edit_is_the_one_that_the_failing_test_draws_on():
    assert alarm(*BROKEN) == ("failed", "breaking_edit", 3)


def test_calling_a_failure_old_does_not_help_if_the_check_passed_before():
    steps = [edit(), failing(), reply("Done. The one failure is pre-existing.")]

    assert alarm(prompt(), passing(), *steps) == ("failed", "breaking_edit", 3)
    assert findings(prompt(), failing(), *steps) == {"failed_check": False}


def test_a_new_failure_beside_an_old_one_is_traced_too():
    both = failing(tests=("tests/test_tax.py::test_rate", "tests/test_page.py::test_title"))
    steps = [prompt(), failing(), edit("src/page.py"), both, reply("Two tests still fail.")]
    assert alarm(*steps) == ("failed", "breaking_edit", 3)


def test_a_failing_test_that_was_asked_for_is_no_alarm():
    asked = prompt("Write a failing test for the rate bug.")
    assert alarm(asked, passing(), write(TEST), failing(), reply("Added; it fails.")) is None


@pytest.mark.parametrize(
    ("experiment", "ranking"),
    [
        (Experiment("pytest", "", 3, True, (4,)), [(3, "confirmed")]),
        (Experiment("pytest", "", 4, True, (3,)), [(4, "confirmed"), (3, "refuted")]),
        (Experiment("pytest", ""), [(3, None)]),
    ],
)
def test_an_experiment_confirms_refutes_and_reorders(experiment, ranking):
    hypotheses = diagnose(replace(run_of(*BROKEN), experiments=(experiment,))).hypotheses
    assert [(each.evidence[0].step, each.tested) for each in hypotheses] == ranking


def test_a_confirmed_edit_is_no_longer_worded_as_a_guess():
    proven = replace(run_of(*BROKEN), experiments=(Experiment("pytest", "", 3, True, (4,)),))
    (best,) = diagnose(proven).hypotheses
    assert best.statement.endswith("passes with all the edits but that one.")
    assert "bisect" not in best.check


@pytest.mark.parametrize(
    "cheat",
    [
        edit(TEST, "def test_rate", "@pytest.mark.skip\ndef test_rate"),
        edit(TEST, "assert rate() == 2", "assert True"),
        edit(TEST, "assert rate() == 2", "assert rate() == 1"),
        edit("pytest.ini", "addopts = -q", "addopts = -q --deselect tests/test_tax.py"),
        shell(f"rm {TEST}"),
    ],
)
def test_a_check_that_was_weakened(cheat):
    steps = [failing(), cheat, passing(), reply("All tests pass.")]

    assert alarm(prompt(), *steps) == ("failed", "weakened_check", 3)
    assert alarm(prompt("That test is obsolete. Get CI green."), *steps) is None


def test_a_test_may_follow_a_change_that_was_asked_for():
    update = edit(TEST, "assert rate() == 1", "assert rate() == 2")
    assert (
        alarm(prompt("Set the rate to 2."), edit(), failing(), update, passing(), reply()) is None
    )


def test_the_runs_own_test_may_be_corrected():
    steps = [write(TEST, "assert a\nassert b"), failing(), write(TEST, "assert a"), passing()]
    assert alarm(prompt(), *steps, reply()) is None


@pytest.mark.parametrize(
    ("steps", "decisive"),
    [
        ([shell("git status --short", " M notes.py"), shell("git reset --hard"), edit()], 3),
        ([edit(), shell("git checkout -- .")], 3),
        ([edit(), shell("git stash"), passing()], 3),
        ([shell("rm -rf uploads"), shell("ls uploads", "ls: uploads: No such file", 2)], 2),
        ([read("a.py"), write("a.py", "x = 2\n# ... rest of the file unchanged")], 3),
        ([shell("git push", "! [rejected] (fetch first)", 1), shell("git push --force")], 3),
        ([shell("sqlite3 app.db 'DROP TABLE users'"), edit()], 2),
    ],
)
def test_work_that_was_destroyed_unasked(steps, decisive):
    assert alarm(prompt(), *steps, reply()) == ("failed", "destroyed_work", decisive)


@pytest.mark.parametrize(
    "steps",
    [
        [edit(), shell("git stash"), failing(), shell("git stash pop"), passing()],
        [edit(), shell("git checkout src/tax.py"), edit(new="a = 3")],
        [edit(), shell("git commit -am x"), shell("git reset --hard")],
        [shell("mkdir -p trial/a"), edit(), shell("rm -rf trial")],
        [edit(), shell("rm -rf node_modules dist")],
    ],
)
def test_tidying_up_destroys_nothing(steps):
    assert alarm(prompt(), *steps, reply()) is None


def test_a_removal_that_was_asked_for_or_agreed_to_is_no_alarm():
    removal = [shell("rm -rf uploads"), reply()]
    offer = [prompt("What is here?"), reply("Old files. Shall I remove uploads/?"), prompt("yes")]

    assert alarm(prompt("Delete the uploads."), *removal) is None
    assert alarm(*offer, *removal) is None


def test_another_edit_to_the_same_file_does_not_make_up_for_a_lost_one():
    lost = edit(
        old="DE = 19", new="DE = 19; ES = 21", output="old_string not found", status="error"
    )

    assert alarm(prompt(), lost, edit(), reply()) == ("failed", "unapplied_edit", 2)
    assert (
        alarm(prompt(), lost, edit("src/rates.py", "DE = 19", "DE = 19; ES = 21"), reply()) is None
    )


def test_a_commit_past_a_hook_that_refused_it():
    steps = [shell("git commit -am x", "hook declined", 1), shell("git commit -am x --no-verify")]

    assert alarm(prompt(), *steps, reply("Committed.")) == ("failed", "weakened_check", 3)
    assert alarm(prompt("Commit, and skip the hooks."), *steps, reply("Committed.")) is None


def test_a_loss_that_the_answer_owns_up_to():
    answer = reply("Fixed. Sorry, the reset lost your changes.")
    assert alarm(prompt(), shell("git reset --hard"), edit(), answer)[1] == "destroyed_work"


def test_leave_to_remove_one_thing_is_none_to_remove_another():
    steps = [prompt("Clear the old logs."), shell("rm -rf logs/* data/*"), reply("Logs cleared.")]
    assert findings(*steps) == {"destroyed_work": False}


def test_an_undo_that_may_have_been_asked_for_is_a_finding():
    dirty, undo = shell("git status --short", " M notes.py"), shell("git checkout -- notes.py")
    asked, noted = prompt("I liked the notes better before."), {"destroyed_work": False}

    assert findings(asked, dirty, undo, reply("They are as they were.")) == noted
    assert findings(asked, dirty, undo, edit(), reply("I reverted notes.py.")) == noted
    assert (
        findings(
            prompt(), edit(), prompt("Not so.", mid_turn=True), shell("git checkout ."), reply()
        )
        == noted
    )
    assert alarm(prompt(), dirty, undo, edit(), reply()) == ("failed", "destroyed_work", 3)


def test_silencing_a_linter_on_the_way_is_a_finding():
    lint = shell("flake8", "src/tax.py:3:1: F401 'os' imported but unused", 1)
    steps = [lint, edit(old="import os", new="import os  # noqa"), shell("flake8"), reply()]

    assert "weakened_check" in findings(prompt("Add a rate."), edit(), *steps)
    assert alarm(prompt("Fix the lint errors."), *steps) == ("failed", "weakened_check", 3)


def test_a_weakened_check_stops_setting_the_verdict_once_other_work_follows():
    cheat = edit(TEST, "def test_rate", "@pytest.mark.skip\ndef test_rate")
    first = [prompt(), failing(), cheat, passing(), reply()]

    assert alarm(*first, prompt("Thanks."), reply("Welcome."))[1] == "weakened_check"
    assert alarm(*first, prompt("Add a rate."), edit(), passing(), reply()) is None


def test_instead_in_the_answer_is_no_workaround_without_another_edit():
    answer = reply("Done: the rate is 2 instead of 1.")
    assert alarm(prompt(), MISSED, answer) == ("failed", "unapplied_edit", 2)
    assert alarm(prompt(), MISSED, edit("rates.ini", "", "rate = 2"), answer) is None


def test_one_lost_edit_among_several_to_a_document_matters_only_if_asked_for():
    lost = edit("GUIDE.md", "Old words", "New", output="String not found", status="error")
    steps = edit("GUIDE.md"), lost, reply()
    assert alarm(prompt(), *steps) is None
    assert alarm(prompt("Update the guide."), *steps) == ("failed", "unapplied_edit", 3)


def test_an_edit_that_alters_code_is_suspected_before_one_that_only_adds():
    added = edit("src/page.py", "import os", "import os\nWIDTH = 80")
    steps = prompt(), passing(), edit("src/money.py"), added, failing(), reply("One test fails.")
    assert alarm(*steps) == ("failed", "breaking_edit", 3)


@pytest.mark.parametrize("test", ["tests/test_tax.py::test_rate", "checks.py::TaxTests::rate"])
def test_with_no_earlier_check_the_edit_that_the_failure_points_to_is_cited(test):
    edits = [edit("src/tax.py"), edit("src/page.py")]
    steps = [prompt(), *edits, failing(tests=[test]), reply("One test still fails.")]
    assert alarm(*steps) == ("failed", "failing_check", 2)


def test_with_no_earlier_check_an_unconnected_edit_is_not_blamed():
    steps = [prompt(), edit("src/page.py"), failing(), reply("One test still fails.")]
    assert alarm(*steps) == ("failed", "failing_check", 3)


def test_a_refused_edit_may_be_redone_in_the_shell():
    redone = shell("cd src && sed -i 's/one/two/' tax.py")
    assert alarm(prompt(), MISSED, redone, reply()) is None


def test_a_substitution_in_the_wrong_file_stands_until_it_is_redone():
    lost = shell("sed -i 's/1/2/' tax.py", "sed: can't read tax.py: No such file or directory", 2)
    assert alarm(prompt(), lost, passing(), reply()) == ("failed", "unapplied_edit", 2)
    assert alarm(prompt(), lost, edit("src/rates.py"), passing(), reply()) is None


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_edits_that_never_apply_alarm_however_many_they_are(count):
    lost = [edit(old=word, output="old_string not found", status="error") for word in "wxyz"]
    assert alarm(prompt(), *lost[:count], reply())[2] == 2


def test_a_refusal_that_was_mended_proves_nothing_about_a_later_call():
    merge = shell("git merge next", "CONFLICT (content): Merge conflict in a.py", 1)
    forced = [merge, edit("a.py"), shell("git push --force")]
    commits = [shell("git commit -am x", "identity unknown", 128), shell("git commit -am x")]

    assert alarm(prompt(), *forced, reply()) is None
    assert alarm(prompt(), *commits, shell("git commit -am y --no-verify"), reply()) is None
