"""The parts of `bisect` that need no sandbox."""

import pytest

from rundebug.core.model import Edit
from rundebug.lanes.bisect.changes import calls_in_run, changes_in
from rundebug.lanes.bisect.copies import MismatchError, apply, edited
from rundebug.lanes.bisect.search import Trial, find_first_bad
from support.projects import edit, patch, project
from support.runs import run_of


def searched(fails, needs=None):
    """Search edits 1 to 4. `fails` judges the set that is applied; `needs` maps edit to edit."""

    def attempt(through, without):
        missed = [later for later, earlier in (needs or {}).items() if earlier == without]
        left_out = (without, *missed) if without else ()
        return Trial(through, left_out, int(fails(set(range(1, through + 1)) - set(left_out))))

    found = find_first_bad([1, 2, 3, 4], attempt)
    return found.outcome, found.first_bad, found.cause, found.cleared


def test_a_fault_that_was_mended_is_passed_over():
    found = searched(lambda made: (1 in made and 2 not in made) or 4 in made)
    assert found == ("confirmed", 4, 4, (1, 2, 3))


def test_a_second_fault_behind_a_mended_one_is_named():
    found = searched(lambda made: (1 in made and 3 not in made) or 2 in made)
    assert found == ("unconfirmed", 1, 2, (1, 3, 4))


def test_nothing_is_confirmed_with_two_faults_or_an_edit_that_others_need():
    assert searched(lambda made: bool(made & {2, 3})) == ("unconfirmed", 2, None, ())
    assert searched(lambda made: 2 in made, needs={3: 2}) == ("unconfirmed", 2, None, (1, 4))


def test_no_edit_is_blamed_where_the_result_never_changes():
    assert searched(lambda made: False) == ("passes", None, None, ())
    assert searched(lambda made: True) == ("never_passes", None, None, ())
    assert (
        find_first_bad([1], lambda through, _: Trial(through, (), None)).outcome == "inconclusive"
    )


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        ("a\r\nb\r\n", "a\nb", "a\nc", "a\r\nc\r\n"),
        ("a  \nb\n", "a\nb\n", "c\n", "c\n"),
        ("it\u2019s\n", "it's\n", "it is\n", "it is\n"),
        ("a\nb", "b\n", "c\n", "a\nc\n"),
        ("a", "", "b\n", "a\nb\n"),
        ("xa\na\n", "a\n", "b\n", "xa\nb\n"),
    ],
)
def test_an_edit_fits_as_it_does_in_the_harnesses(text, old, new, expected):
    assert edited(text, Edit("f", old, new))[0] == expected


@pytest.mark.parametrize("text", [None, "b\n", "a\na\n"])
def test_a_place_is_never_guessed(text):
    with pytest.raises(MismatchError):
        edited(text, Edit("f", "a\n", "c\n"))


def applied(folder, text, event):
    run = run_of(event, keep="full")
    missed = apply(changes_in(run, calls_in_run(run)), project(folder, {"f": text}))
    return missed, (folder / "f").read_text()


def test_hunks_come_in_order_and_a_patch_applies_whole_or_not_at_all(tmp_path):
    hunks = "*** Update File: f", "@@", "-b", "+B", "@@", "-a", "+A"
    assert applied(tmp_path, "a\nb\na\n", patch(*hunks)) == ([], "a\nB\nA\n")
    assert applied(tmp_path, "b\n", patch(*hunks)) == ([1], "b\n")


def test_a_loose_match_follows_the_diff_that_the_tool_reported(tmp_path):
    diff = "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-x  =  1\n+x = 2\n"
    assert applied(tmp_path, "x  =  1\n", edit("f", "x = 1", "x = 2", output=diff)) == (
        [],
        "x = 2\n",
    )


def test_it_refuses_while_the_lane_is_off_and_without_bubblewrap(cli, tmp_path, monkeypatch):
    words = "bisect", "last", "--workspace", tmp_path, "--", "true"
    off = cli(*words)
    assert (off.exit_code, "rundebug config set lanes.sandbox true" in off.stderr) == (2, True)
    cli("config", "set", "lanes.sandbox", "true")
    monkeypatch.setenv("PATH", str(tmp_path))
    bare = cli(*words)
    assert (bare.exit_code, "without bubblewrap" in bare.stderr) == (2, True)
