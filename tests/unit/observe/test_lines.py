"""Which lines each edit added and removed, and whose lines it rewrote."""

import pytest

from rundebug.adapters.shared.results import edits_in_diff
from rundebug.core.model import Edit
from rundebug.core.observe import lines
from support.runs import call, run_of, shell


def edit(old, new, path="app.py", **fields):
    return call("Edit", {"file_path": path, "old_string": old, "new_string": new}, **fields)


def write(content, path="app.py", **fields):
    return call("Write", {"file_path": path, "content": content}, **fields)


def changes(*events, keep="evidence"):
    found = (change for step in run_of(*events, keep=keep).steps for change in step.facts.changes)
    return [(each.number, each.added, each.removed, each.rewrites) for each in found]


@pytest.mark.parametrize("keep", ["metadata", "full"])
def test_an_edit_names_the_changes_whose_lines_it_rewrites_with_the_most_lines_first(keep):
    found = changes(
        edit("start()\n", "start()\nload_rates()\nload_items()\n"),
        edit("finish()\n", "add_vat(total)\nfinish()\n"),
        edit("load_rates()\nload_items()\nadd_vat(total)\n", "load_all()\n"),
        keep=keep,
    )
    assert found == [(1, 2, 0, ()), (2, 1, 0, ()), (3, 1, 3, (1, 2))]


def test_context_moved_lines_and_spacing_are_no_change():
    first = edit("start()", "start()\ntotal = net+vat\nshow(total)")
    moved = edit("total = net+vat\nshow(total)", "show(total)\n\n    total = net + vat")
    assert changes(first, moved)[1] == (2, 0, 0, ())


def test_common_lines_alone_make_no_rewrite():
    first = edit("start()", "start()\nif err != nil {\nreturn err\n}\nelse:")
    assert changes(first, edit("if err != nil {\nreturn err\n}\nelse:", ""))[1] == (2, 0, 4, ())


def test_a_write_claims_only_what_an_earlier_write_or_read_did_not_show():
    old, new = "load_rates()\nadd_vat(total)\n", "load_rates()\nadd_tax(total)\n"
    assert changes(write(old), write(new)) == [(1, 2, None, ()), (2, 1, 1, (1,))]
    read = call("Read", {"file_path": "app.py"}, "     1\tload_rates()\n     2\tadd_vat(total)\n")
    assert changes(read, write(new)) == [(1, 1, None, ())]
    assert changes(shell("cat app.py", old), write(new)) == [(1, 1, None, ())]


def test_an_edit_within_a_line_rewrites_the_whole_line():
    found = changes(
        write("total = net * rate\nshow(total)\n"), edit("rate", "vat"), edit("net", "gross")
    )
    assert found[1:] == [(2, 1, 1, (1,)), (3, 1, 1, (2,))]


def test_a_line_that_two_changes_have_added_does_not_show_which_is_rewritten():
    twice = edit("a()", "a()\nlog(result)"), edit("b()", "b()\nlog(result)")
    assert changes(*twice, edit("log(result)", ""))[2] == (3, 0, 1, ())


def test_the_edits_of_one_call_count_together():
    moves = [
        {"old_string": "add_vat(total)\nstart()", "new_string": "start()"},
        {"old_string": "finish()", "new_string": "finish()\nadd_vat(total)\nshow(total)"},
    ]
    several = call("MultiEdit", {"file_path": "app.py", "edits": moves})
    assert changes(write("add_vat(total)\nstart()\nfinish()"), several)[1:] == [
        (2, 0, 0, ()),
        (3, 1, 0, ()),
    ]


def test_a_patch_that_deletes_a_file_and_adds_it_again_claims_what_differs():
    patch = "*** Delete File: app.py\n*** Add File: app.py\n+load_rates()\n+add_tax(total)\n"
    again = call("apply_patch", {"input": f"*** Begin Patch\n{patch}*** End Patch"})
    found = changes(write("load_rates()\nadd_vat(total)\n"), again)
    assert found[1:] == [(2, 0, 1, (1,)), (3, 1, 0, ())]


def test_a_subagent_rewrites_the_main_agent():
    found = changes(write("add_vat(total)\n"), edit("add_vat(total)", "pay()", agent="helper"))
    assert found[1] == (2, 1, 1, (1,))


@pytest.mark.parametrize(
    ("command", "added"),
    [
        ("cat > app.py <<'EOF'", 2),
        ("cat <<EOF >> app.py", 2),
        ("tee app.py <<EOF", 2),
        ("cat <<EOF | tee -a app.py > /dev/null", 2),
        ("sqlite3 shop.db > app.py <<EOF", None),
    ],
)
def test_a_here_document_counts_where_it_is_what_is_written(command, added):
    assert changes(shell(f"{command}\nload_rates()\nadd_vat(total)\nEOF"))[0][1] == added


@pytest.mark.parametrize(
    "said",
    [
        "bash: line 1: src/app.py: No such file or directory",
        "(eval):1: permission denied: src/app.py",
        "sh: 1: cannot create src/app.py: Directory nonexistent",
        "bash: cd: shop: No such file or directory",
    ],
)
def test_a_write_that_the_shell_refused_claims_nothing(said):
    command = "cd shop && cat > src/app.py <<EOF\nload_rates()\nEOF\npytest"
    assert changes(shell(command, said, 1)) == [(1, None, None, ())]
    assert changes(shell(command, "bash: pytest: No such file", 1)) == [(1, 1, None, ())]


@pytest.mark.parametrize("status", ["error", "denied", "cancelled", "missing"])
def test_an_edit_that_did_not_apply_claims_nothing(status):
    tried = edit("add_vat(total)", "add_tax(total)", status=status)
    found = changes(write("add_vat(total)\n"), tried, edit("add_vat(total)", "pay(total)"))
    assert [each[1:] for each in found[1:] if each[1] is not None] == [(1, 1, (1,))]


def test_lines_are_unknown_once_a_run_has_used_its_budget(monkeypatch):
    monkeypatch.setattr(lines, "MOST_COMPARED", 50)
    assert changes(write("load_rates()\n"), write("pay()\n"))[1] == (2, None, None, ())


def test_a_replacement_cannot_blow_up_the_text_that_is_held():
    grows = {
        "file_path": "app.py",
        "old_string": "a",
        "new_string": "a" * 2000,
        "replace_all": True,
    }
    assert changes(write("a\n" * 2000), call("Edit", grows))[1] == (2, None, None, ())


def test_a_diff_gives_each_hunk_with_its_file():
    diff = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n a\n-b\n+c\n@@ -9 +9 @@\n--- d\n\\ No newline\n"
    diff += "--- /dev/null\n+++ b/y\n@@ -0,0 +1 @@\n+e\n"
    assert edits_in_diff(diff) == (
        Edit("x", "a\nb", "a\nc"),
        Edit("x", "-- d", ""),
        Edit("y", "", "e"),
    )


def test_reads_and_recorded_edits_are_followed_when_a_later_write_needs_them():
    tracker, swap = lines.LineTracker(), Edit("app.py", "gross", "net")
    tracker.note_read(1, "load_rates()\nadd_vat(gross)\n")
    [first] = tracker.changes(1, {1: swap}, [Edit("", "add_vat(gross)", "add_vat(net)")])
    [second] = tracker.changes(1, {2: Edit("app.py", None, "load_rates()\nadd_vat(gross)")}, [])
    assert (first.added, first.removed) == (["add_vat(net)"], ["add_vat(gross)"])
    assert (second.added, second.removed, second.rewrites) == (first.removed, first.added, (1,))
