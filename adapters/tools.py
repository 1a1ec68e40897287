"""What a call asks for, from its tool's name and the shape of its arguments."""

import re
import shlex
from functools import lru_cache

from msgspec.structs import replace

from ..core.model import Action, Edit, Intent, Json, Todo
from ..core.shell import without_cd
from .shared.embedded import BEGIN, describe_patch, inner_calls
from .shared.values import as_arguments, as_dict, as_int, as_list, as_str, as_text, decoded, joined

Arguments = dict[str, Json]

# What the harnesses call each argument, in the order in which we look.
PATH = (
    *("file_path", "filePath", "absolute_path", "notebook_path", "target_file", "path", "paths"),
    *("file", "filename", "file_name", "dir_path", "dir", "directory", "url", "urls"),
    *("files", "file_paths", "requests", "target_notebook", "target_directory", "directory_path"),
)
COMMAND = ("command", "cmd", "keystrokes", "commands")
FOLDER = ("workdir", "cwd", "working_directory", "working_dir", "dir_path", "directory")
CODE = ("code", "script", "input")
OLD = ("old_string", "old_str", "oldString", "old_text", "oldText", "search")
NEW = ("new_string", "new_str", "newString", "new_text", "newText", "replace")
WHOLE = ("content", "file_text", "contents")
EVERYWHERE = ("replace_all", "replaceAll", "replace-all", "allow_multiple", "change_all")
PATCH = ("input", "patch", "patchText")
PATTERN = ("pattern", "query", "search_term", "regex", "glob_pattern", "q", "queries", "patterns")
GOAL = ("goal", "prompt", "task", "message", "description", "input")
GOAL_TITLE = ("description", "task_name")
QUESTION = ("question", "plan", "message", "prompt")
ANSWER = ("answer", "final_answer", "message", "result", "summary", "response", "input")
TODO_LIST = ("todos", "plan", "task_list", "todoList", "items")
TODO_TEXT = ("content", "step", "title", "description", "text")
SETTLED = ("completed", "done", "cancelled")
TODO_LINE = re.compile(r"^[ \t\d.*-]*\[(\w+| )\] *(.+)", re.MULTILINE)  # 1. [pending] Add a test

SHELL = re.compile(r"(?:\S*[/\\])?(?:(?:ba|z|da)?sh|pwsh|powershell)(?:\.exe)?")
SHELL_FLAGS = ("-c", "-lc", "-Command")
APPLIES_PATCH = re.compile(r"\s*apply_?patch\b")
SUBMITS = re.compile(r"\becho [\"']?(?:COMPLETE_TASK_AND_SUBMIT|MINI_SWE_AGENT)_FINAL_OUTPUT\b")

# In snake case, so that one entry serves TodoWrite, todo_write and mcp__tasks__todoWrite.
NAMES = {
    Action.READ: """
        cat goto notebook_read open open_file page_down page_up scroll_down scroll_up skill_view
        browse browser browser_navigate browser_snapshot visit_page visit_webpage vision_analyze
        web_extract web_fetch web_read webfetch inspect_file_as_text
    """,
    Action.SEARCH: "codesearch directory_tree glob grep ls rg skills_list tool_describe websearch",
    Action.EDIT: """
        apply_diff apply_patch editor file_change file_editor multi_edit multiedit notebook_edit
        search_and_replace search_replace str_replace str_replace_based_edit_tool
        str_replace_editor text_editor undo_edit
    """,
    Action.RUN: """
        bash bash_command code_execution code_interpreter command_execution local_shell power_shell
        python python_interpreter python_repl shell shell_command terminal
    """,
    Action.WAIT: """
        agent_output_tool await await_shell bash_output command_status get_terminal_output monitor
        process process_manage read_agent read_bash read_powershell read_shell task_output
        team_await_runs write_bash write_powershell write_shell_stdin write_stdin
    """,
    Action.DELEGATE: """
        agent invoke_agent new_task run_subagent spawn_agent subagent task team_run_task
    """,
    Action.ASK: "clarify exit_plan_mode exit_spec_mode plan_exit question request_user_input",
    Action.PLAN: """
        create_plan manage_todo_list report_intent task_create task_tracker task_update todo
        todo_list todo_write todowrite update_current_step update_plan update_todo update_todo_list
        write_todos
    """,
    Action.FINISH: """
        attempt_completion complete_task final_answer final_result finish kanban_complete
        mark_task_complete structured_output submit submit_and_exit submit_answer task_complete
        task_done
    """,
    Action.OTHER: """
        enter_plan_mode send_input send_message skill task_get task_list team_cancel_run
        team_create_outcome todo_read write_agent
    """,
}
# For any other name, the first of its words that is one of these verbs decides.
VERBS = {
    Action.READ: "describe download fetch get load read retrieve show view",
    Action.SEARCH: "find glob grep list lookup query search",
    Action.EDIT: """
        add append book cancel create delete edit exchange insert modify move patch remove rename
        replace return update write
    """,
    Action.RUN: "exec execute run",
    Action.WAIT: "poll sleep wait",
    Action.DELEGATE: "delegate",
    Action.ASK: "ask",
}
# Tools that read by running the project or its checker, and tools and subagents that run nothing.
EXECUTES = re.compile(r"browser_|navigate|s(?:creen|nap)shot|console|preview_|diagnostics|_lints")
RUNS_NOTHING = ("enter_plan_mode", "skill", "task_get", "task_list", "todo_read", "Explore", "Plan")
KEEPS_RECORDS = re.compile(
    r"issue|pull_request|comment|ticket|docs?\b|library|memor|thinking|title"
)
HAND_OVER = ("transfer_to_", "handoff_to_", "escalate_to_")
NAMESPACE = re.compile(r"__|[./:]")
WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[- ]")
LONGEST = 200

GUIDE = re.compile(
    r"(?i)(?<![\w.-])(?:(?:agents|claude|gemini|skill)\.|contributing|\.cursorrules|copilot-)"
    r"[\w.-]*+(?![/\\])"
)


def describe(tool: str, arguments: Arguments) -> Intent:
    intent = _unwrapped(tool, arguments)
    name = plain_tool_name(tool)
    runs_nothing = name in RUNS_NOTHING or arguments.get("subagent_type") in RUNS_NOTHING
    if EXECUTES.search(name):
        intent = replace(intent, executes=True)
    elif runs_nothing or (intent.action is Action.OTHER and KEEPS_RECORDS.search(name)):
        intent = replace(intent, executes=False)
    named = " ".join([*intent.paths, (intent.command or "")[:2000]])
    return replace(intent, on_guide=True) if GUIDE.search(named) else intent


def _unwrapped(tool: str, arguments: Arguments) -> Intent:
    name = plain_tool_name(tool)
    is_script = name == "exec"
    calls = inner_calls(as_text(arguments.get("input"))) if is_script else bridged(name, arguments)
    if not (intents := [_describe(plain_tool_name(inner), given) for inner, given in calls]):
        return _describe(name, arguments)
    return _script(intents, arguments) if is_script or len(intents) > 1 else intents[0]


def bridged(tool: str, arguments: Arguments) -> list[tuple[str, Arguments]]:
    """The calls inside Hermes's `tool_call`, through which a model reaches the rarer tools."""
    if tool != "tool_call":
        return []
    calls = decoded(arguments.get("calls")) or arguments
    return [
        (name, as_arguments(call.get("arguments")))
        for call in map(as_dict, as_list(calls) or [calls])
        if (name := as_str(call.get("name")))
    ]


def goals(arguments: Arguments) -> list[str]:
    """What each subagent of a delegating call is asked to do."""
    tasks = as_list(decoded(arguments.get("tasks"))) or [arguments]
    return [_first(as_dict(task), GOAL) or "" for task in tasks]


def _describe(name: str, arguments: Arguments) -> Intent:
    match action := action_named(name) or _action_shaped(arguments):
        case Action.READ:
            return Intent(action, paths=_paths(arguments))
        case Action.SEARCH:
            several = next(filter(None, (as_list(arguments.get(key)) for key in PATTERN)), [])
            pattern = _first(arguments, PATTERN) or " ".join(map(as_text, several))
            return Intent(action, paths=_paths(arguments), text=pattern or None)
        case Action.EDIT:
            return _edit(name, arguments)
        case Action.RUN:
            return replace(_command_intent(arguments), folder=_first(arguments, FOLDER) or None)
        case Action.DELEGATE:
            goal, title = "\n".join(goals(arguments)), _first(arguments, GOAL_TITLE)
            return Intent(action, text=goal or None, title=title if title != goal else None)
        case Action.ASK:
            asked = map(as_dict, as_list(arguments.get("questions")) or [arguments])
            return Intent(action, text=joined(_first(each, QUESTION) for each in asked) or None)
        case Action.PLAN:
            return _plan(arguments)
        case Action.FINISH:
            answer = next((arguments[key] for key in ANSWER if key in arguments), arguments or None)
            return Intent(action, text=None if answer is None else as_text(answer))
    return Intent(action)


def _script(intents: list[Intent], arguments: Arguments) -> Intent:
    """A script is what it does to files, else the commands that it runs, else its first call."""
    if edit := next((intent for intent in intents if intent.edits), None):
        return edit
    if runs := [intent for intent in intents if intent.command]:
        if len({intent.folder for intent in runs}) > 1:
            return Intent(Action.RUN, command="\n".join(map(_in_subshell, runs)))
        command = "\n".join(intent.command or "" for intent in runs)
        return Intent(Action.RUN, command=command, folder=runs[0].folder)
    return Intent(intents[0].action, code=_first(arguments, CODE))


def _in_subshell(intent: Intent) -> str:
    """A command with its folder, for a script whose commands run in several."""
    command = intent.command or ""
    return f"(cd {shlex.quote(intent.folder)}\n{command}\n)" if intent.folder else command


def _action_shaped(arguments: Arguments) -> Action:
    """For a name that says nothing: some arguments have only one use."""
    if _first(arguments, ("command", "cmd")):
        return Action.RUN
    if _paths(arguments) and _first(arguments, OLD) and _first(arguments, NEW):
        return Action.EDIT
    return Action.OTHER


def _command_intent(arguments: Arguments) -> Intent:
    command = _command(arguments)
    if command is None:
        return Intent(Action.RUN, code=_first(arguments, CODE))
    if not command.strip() or arguments.get("is_input") in (True, "true"):
        return Intent(Action.WAIT)
    if BEGIN in command and APPLIES_PATCH.match(without_cd(command)):
        return describe_patch(command)
    action = Action.FINISH if _submits(command) else Action.RUN
    leaves_sandbox = arguments.get("sandbox_permissions") == "require_escalated"
    leaves_sandbox |= arguments.get("with_escalated_permissions") is True  # in older Codex
    return Intent(action, command=command, asks_approval=leaves_sandbox)


def _submits(command: str) -> bool:
    if "_FINAL_OUTPUT" in command:
        return bool(SUBMITS.search(command))
    return command.rstrip() == "submit"


def _command(arguments: Arguments) -> str | None:
    if words := [as_text(word) for word in as_list(arguments.get("command"))]:
        through_shell = len(words) > 2 and words[-2] in SHELL_FLAGS and SHELL.fullmatch(words[0])
        return words[-1] if through_shell else shlex.join(words)
    if lines := as_list(arguments.get("commands")):
        return "\n".join(map(_command_line, lines))
    return _first(arguments, COMMAND)


def _command_line(command: Json) -> str:
    """One of several commands is a line, or a program with its arguments."""
    if program := as_str(as_dict(command).get("command")):
        return " ".join([program, *(shlex.quote(as_text(a)) for a in as_list(command.get("args")))])
    return as_text(command)


def _edit(name: str, arguments: Arguments) -> Intent:
    operation = as_str(arguments.get("command")) or name  # an editor tool has several
    if operation == "view":
        return Intent(Action.READ, paths=_paths(arguments))
    if BEGIN in (patch := _first(arguments, PATCH) or ""):
        return describe_patch(patch)
    if not _paths(arguments) and (several := as_list(arguments.get("replacements"))):
        parts = [_edit(name, as_dict(each) | {"replacements": None}) for each in several]
        named = tuple(dict.fromkeys(path for part in parts for path in part.paths))
        return Intent(Action.EDIT, paths=named, edits=tuple(e for p in parts for e in p.edits))
    paths = _paths(arguments)
    edits = _edits(operation, paths[0], arguments) if paths else ()
    return Intent(Action.EDIT, paths=paths, edits=edits)


def _edits(operation: str, path: str, arguments: Arguments) -> tuple[Edit, ...]:
    if operation in ("delete", "delete_file", "remove_file"):
        return (Edit(path, None, None),)
    whole = _first(arguments, WHOLE)
    if whole is not None and ("write" in operation or "create" in operation):
        return (Edit(path, None, whole),)
    if operation == "editor" and not (_first(arguments, OLD) or arguments.get("insert_line")):
        return (Edit(path, None, _first(arguments, NEW) or ""),)
    several = as_list(arguments.get("edits")) or as_list(arguments.get("changes"))
    changes = map(as_dict, several or [arguments])
    return tuple(edit for change in changes if (edit := _replacement(path, change)))


def _replacement(path: str, change: Arguments) -> Edit | None:
    old, new = _first(change, OLD), _first(change, NEW)
    if old is None:
        return None
    several = (as_int(change.get("expected_replacements")) or 1) > 1
    everywhere = several or any(change.get(key) is True for key in EVERYWHERE)
    return Edit(path, old or None, new or "", everywhere)  # replacing nothing creates the file


def _plan(arguments: Arguments) -> Intent:
    for key in TODO_LIST:
        if isinstance(items := decoded(arguments.get(key)), list):
            return Intent(Action.PLAN, todos=tuple(_todo(as_dict(item)) for item in items))
        if lines := TODO_LINE.findall(as_str(items) or ""):
            todos = (Todo(text, mark in (*SETTLED, "x")) for mark, text in lines)
            return Intent(Action.PLAN, todos=tuple(todos))
    return Intent(Action.PLAN)


def _todo(item: Arguments) -> Todo:
    done = item.get("status") in SETTLED or item.get("completed") is True
    return Todo(_first(item, TODO_TEXT) or "", done)


def _first(arguments: Arguments, keys: tuple[str, ...]) -> str | None:
    return next((arguments[key] for key in keys if isinstance(arguments.get(key), str)), None)


def _paths(arguments: Arguments) -> tuple[str, ...]:
    found = next((arguments[key] for key in PATH if arguments.get(key)), None)
    named = (as_str(each) or _first(as_dict(each), PATH) for each in as_list(found) or [found])
    return tuple(filter(None, named))


def _by_word(table: dict[Action, str]) -> dict[str, Action]:
    return {word: action for action, words in table.items() for word in words.split()}


_BY_NAME, _BY_VERB = _by_word(NAMES), _by_word(VERBS)


def plain_tool_name(tool: str) -> str:
    """A tool's own name in snake case, without the server or namespace before it."""
    return _snake_case(tool[-LONGEST:])


@lru_cache(maxsize=1024)
def _snake_case(tool: str) -> str:
    return WORD_BREAK.sub("_", NAMESPACE.split(tool)[-1]).lower()


@lru_cache(maxsize=1024)
def action_named(name: str) -> Action | None:
    if name in _BY_NAME:
        return _BY_NAME[name]
    if name.startswith(HAND_OVER):
        return Action.FINISH
    return next((_BY_VERB[word] for word in name.split("_") if word in _BY_VERB), None)
