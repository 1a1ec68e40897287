import pytest
from msgspec.structs import replace

from rundebug.core.model import SessionInfo
from rundebug.core.relative_paths import with_relative_paths
from rundebug.core.render.terminal.explain import explain_screen
from support.diagnosed import edit, read, report_of
from support.runs import prompt, run_of, shell


@pytest.mark.parametrize(
    ("root", "command", "shown"),
    [
        ("/srv/shop", "cat /srv/shop/a.py '/srv/shop/b/c.py'", "cat a.py 'b/c.py'"),
        ("/srv/shop", "cd /srv/shop && make -C /srv/shop", "make -C ."),
        ("/srv/shop", "du /srv/shop/ /srv/shop/*", "du ./ ./*"),
        ("/srv/shop", "echo /srv/shop2/a /srv/shop.old /mnt/srv/shop/a file:///srv/shop/a", None),
        ("/home/runner/shop", "make -C ~/shop/web ~/other", "make -C web ~/other"),
        ("C:\\shop", "type C:\\shop\\a.py", "type a.py"),
    ],
)
def test_only_the_project_folder_is_taken_out(root, command, shown):
    slash = "\\" if "\\" in root else "/"
    edits = [edit(slash.join((root, folder, "a.py"))) for folder in ("src", "web")]
    assert with_relative_paths(run_of(*edits, shell(command))).steps[-1].line == (shown or command)


@pytest.mark.parametrize(
    "calls",
    [
        [edit("/opt/tool/conf")],
        [edit("/etc/hosts"), edit("/etc/passwd")],
        [read("/root/.ssh/config"), edit("/root/.ssh/known_hosts")],
        [*(edit(f"{name}.py") for name in "abc"), read("/opt/lib/x.py"), read("/opt/lib/y.py")],
    ],
)
def test_a_folder_outside_the_project_stays_in_its_paths(calls):
    run = run_of(*calls)
    assert with_relative_paths(run).steps == run.steps


def test_a_statement_is_made_from_the_short_command():
    root = "/srv/" + "deep/" * 12
    failing = [shell(f"{root}bin/build --all", "error: locked", 2) for _ in range(6)]
    run = run_of(prompt(), edit(f"{root}a.py"), edit(f"{root}b.py"), *failing)
    text = explain_screen(report_of(with_relative_paths(run)), "rundebug").plain()
    assert "`bin/build --all`" in text
    assert "deep" not in text


@pytest.mark.parametrize(
    ("folder", "shown"),
    [("/srv/shop", "web/a.py"), ("/srv/shop/", "web/a.py"), ("/", "a.py"), ("/root", "a.py")],
)
def test_the_sessions_folder_is_the_root_if_it_can_be_a_project(folder, shown):
    run = run_of(edit("/srv/shop/web/a.py"), edit("/srv/shop/web/b.py"))
    described = replace(run, session=SessionInfo(folder=folder))
    assert with_relative_paths(described).steps[0].paths == (shown,)
