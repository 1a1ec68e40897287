import pytest

from rundebug.adapters.tools import describe
from rundebug.core.model import Action, Edit, Intent, Todo
from rundebug.core.shell import commands_of

PATCH = """*** Begin Patch
*** Add File: new.py
+x = 1
*** Update File: old.py
@@ def f():
 keep
-before
+after
@@
-gone
*** Delete File: dead.py
*** End Patch"""
PATCHED = (
    Edit("new.py", None, "x = 1\n"),
    Edit("old.py", "keep\nbefore\n", "keep\nafter\n"),
    Edit("old.py", "gone\n", ""),
    Edit("dead.py", None, None),
)


@pytest.mark.parametrize(
    ("action", "tools"),
    [
        (Action.READ, "Read read_file WebFetch get_user_details mcp__github__getIssue open"),
        (Action.SEARCH, "Grep search_files list_directory google_web_search functions.find_file"),
        (Action.EDIT, "Write patch replace MultiEdit update_reservation cancel_order"),
        (Action.RUN, "Bash terminal run_shell_command execute_code run_terminal_cmd"),
        (Action.WAIT, "BashOutput process write_stdin wait_agent"),
        (Action.DELEGATE, "Task Agent delegate_task spawn_agent delegate_to_agent"),
        (Action.ASK, "AskUserQuestion clarify ExitPlanMode"),
        (Action.PLAN, "TodoWrite todo update_plan write_todos TaskCreate"),
        (Action.FINISH, "submit finish final_answer transfer_to_human_agents"),
        (Action.OTHER, "think calculate KillShell TaskList"),
    ],
)
def test_a_name_or_its_verb_gives_the_action(action, tools):
    assert {tool: describe(tool, {}).action for tool in tools.split()} == dict.fromkeys(
        tools.split(), action
    )


@pytest.mark.parametrize(
    ("tool", "arguments", "command"),
    [
        ("exec_command", {"cmd": "ls -l"}, "ls -l"),
        ("shell", {"command": ["/bin/zsh", "-lc", "ls | wc"]}, "ls | wc"),
        ("shell", {"command": ["grep", "-c", "a b"]}, "grep -c 'a b'"),
        ("unheard_of", {"command": "make"}, "make"),
        ("tool_call", {"name": "terminal", "arguments": {"command": "make"}}, "make"),
        ("exec", {"input": 'await tools.exec_command({cmd: "echo \\"a\\"\\nls"})'}, 'echo "a"\nls'),
        ("exec", {"input": "tools.exec_command({cmd:'a'}); tools.shell({cmd:`b`})"}, "a\nb"),
    ],
)
def test_a_shell_command_is_found_in_every_shape(tool, arguments, command):
    assert describe(tool, arguments) == Intent(Action.RUN, command=command)


@pytest.mark.parametrize(
    ("tool", "arguments", "edit"),
    [
        ("Write", {"content": "b"}, Edit("f", None, "b")),
        (
            "Edit",
            {"old_string": "a", "new_string": "", "replace_all": True},
            Edit("f", "a", "", True),
        ),
        ("Edit", {"old_string": "", "new_string": "b"}, Edit("f", None, "b")),
        ("MultiEdit", {"edits": [{"old_string": "a", "new_string": "b"}]}, Edit("f", "a", "b")),
        ("file_editor", {"command": "create", "file_text": "b"}, Edit("f", None, "b")),
        ("file_editor", {"command": "str_replace", "old_str": "a"}, Edit("f", "a", "")),
        ("delete_file", {}, Edit("f", None, None)),
    ],
)
def test_an_edit_is_given_as_old_and_new_text(tool, arguments, edit):
    assert describe(tool, {"path": "f", **arguments}).edits == (edit,)


def test_an_edit_that_is_not_a_replacement_has_only_its_path():
    inserted = describe("str_replace_editor", {"command": "insert", "path": "f", "new_str": "b"})
    assert inserted == Intent(Action.EDIT, paths=("f",))


def test_an_editor_that_views_reads():
    assert describe("str_replace_editor", {"command": "view", "path": "f"}).action is Action.READ


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("apply_patch", {"input": PATCH}),
        ("patch", {"mode": "patch", "patch": PATCH}),
        ("shell", {"command": ["apply_patch", PATCH]}),
        ("shell", {"command": ["bash", "-lc", f"cd app && apply_patch <<'EOF'\n{PATCH}\nEOF"]}),
        ("exec", {"input": f"const patch = {PATCH!r}; await tools.apply_patch(patch);"}),
    ],
)
def test_a_patch_reads_the_same_however_it_is_sent(tool, arguments):
    paths = ("new.py", "old.py", "dead.py")
    assert describe(tool, arguments) == Intent(Action.EDIT, paths=paths, edits=PATCHED)


def test_a_move_names_both_files_and_deletes_nothing():
    patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n-x\n+y\n*** End Patch"
    moved = describe("apply_patch", {"input": patch})
    assert (moved.paths, moved.edits) == (("a", "b"), (Edit("a", "x\n", "y\n"),))


def test_a_command_that_only_mentions_a_patch_is_a_command():
    assert describe("Bash", {"command": f"echo '{PATCH}'"}).action is Action.RUN


def test_an_empty_command_waits_and_the_submit_command_finishes():
    assert describe("bash_command", {"keystrokes": ""}).action is Action.WAIT
    submit = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT && git diff"
    assert describe("bash", {"command": submit}) == Intent(Action.FINISH, command=submit)


def test_a_cancelled_item_is_not_open_work():
    plan = [{"step": "a", "status": "cancelled"}, {"step": "b", "status": "in_progress"}]
    assert describe("update_plan", {"plan": plan}).todos == (Todo("a", True), Todo("b", False))
    assert describe("todo", {}).todos is None


def test_goals_questions_and_answers_are_the_text():
    assert describe("delegate_task", {"tasks": [{"goal": "a"}, {"goal": "b"}]}).text == "a\nb"
    assert describe("AskUserQuestion", {"questions": [{"question": "Why?"}]}).text == "Why?"
    assert describe("final_answer", {"answer": 42}).text == "42"


@pytest.mark.parametrize(
    ("tool", "arguments", "intent"),
    [
        ("read_bash", {"shellId": "0"}, Intent(Action.WAIT)),
        ("read_files", {"files": [{"path": "a"}, "b"]}, Intent(Action.READ, paths=("a", "b"))),
        ("search_codebase", {"queries": ["x", "y"]}, Intent(Action.SEARCH, text="x y")),
        (
            "run_commands",
            {"commands": ["ls", {"command": "cat", "args": ["a b"]}]},
            Intent(Action.RUN, command="ls\ncat 'a b'"),
        ),
        (
            "editor",
            {"path": "a", "new_text": "x"},
            Intent(Action.EDIT, paths=("a",), edits=(Edit("a", None, "x"),)),
        ),
        (
            "editor",
            {"path": "a", "new_text": "x", "insert_line": 2},
            Intent(Action.EDIT, paths=("a",)),
        ),
        (
            "TodoWrite",
            {"todos": "1. [completed] Fix\n2. [pending] Test"},
            Intent(Action.PLAN, todos=(Todo("Fix", True), Todo("Test", False))),
        ),
    ],
)
def test_batches_and_lists_in_text_are_understood(tool, arguments, intent):
    assert describe(tool, arguments) == intent


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("exec_command", {"cmd": "make", "workdir": "web"}),
        ("run_shell_command", {"command": "make", "dir_path": "web"}),
        ("Shell", {"command": "make", "working_directory": "web"}),
        ("exec", {"input": 'await tools.exec_command({workdir: "web", cmd: "make"})'}),
    ],
)
def test_a_command_has_the_folder_that_its_call_names(tool, arguments):
    assert describe(tool, arguments) == Intent(Action.RUN, command="make", folder="web")


def test_each_command_of_a_script_keeps_its_own_folder():
    script = 'tools.exec_command({cmd: "make", workdir: "web"}); tools.exec_command({cmd: "ls"})'
    first, *_, last = commands_of(describe("exec", {"input": script}).command)[1:]
    assert [(each.program, each.started_in) for each in (first, last)] == [
        ("make", "web"),
        ("ls", ""),
    ]
