"""Which lines each edit added and removed, and whose lines it rewrote."""

import pytest

from support.runs import call, run_of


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
