"""What a call asks for, from its tool's name and the shape of its arguments."""

import re
import shlex
from collections.abc import Callable

from ...core.model import Action, Edit, Intent, Json, Todo
from ...core.shell import without_cd
from ..shared.values import as_arguments, as_dict, as_int, as_list, as_str, as_text, decoded
from .names import action_named, plain_name
from .patches import BEGIN, describe_patch
from .scripts import inner_calls

Arguments = dict[str, Json]

# What the harnesses call each argument, in the order in which we look.
PATH = (
    *("file_path", "filePath", "absolute_path", "notebook_path", "target_file", "path", "paths"),
    *("file", "filename", "file_name", "dir_path", "dir", "directory", "url", "urls"),
    *("files", "file_paths", "requests", "target_notebook", "target_directory", "directory_path"),
)
COMMAND = ("command", "cmd", "keystrokes", "commands")
CODE = ("code", "script", "input")
OLD = ("old_string", "old_str", "oldString", "old_text", "oldText", "search")
NEW = ("new_string", "new_str", "newString", "new_text", "newText", "replace")
WHOLE = ("content", "file_text", "contents")
EVERYWHERE = ("replace_all", "replaceAll", "replace-all", "allow_multiple", "change_all")
PATCH = ("input", "patch", "patchText")
PATTERN = ("pattern", "query", "search_term", "regex", "glob_pattern", "q", "queries", "patterns")
GOAL = ("goal", "prompt", "task", "message", "description", "input")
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


def describe(tool: str, arguments: Arguments) -> Intent:
    name = plain_name(tool)
    if name == "tool_call" and (inner := as_str(arguments.get("name"))):  # Hermes's bridge
        name, arguments = plain_name(inner), as_arguments(arguments.get("arguments"))
    if name == "exec" and (calls := inner_calls(as_text(arguments.get("input")))):
        return _script([_describe(plain_name(inner), given) for inner, given in calls], arguments)
    return _describe(name, arguments)


def goals(arguments: Arguments) -> list[str]:
    """What each subagent of a delegating call is asked to do."""
    tasks = as_list(decoded(arguments.get("tasks"))) or [arguments]
    return [_first(as_dict(task), GOAL) or "" for task in tasks]


def _describe(name: str, arguments: Arguments) -> Intent:
    action = action_named(name) or _action_shaped(arguments)
    if action is Action.EDIT:
        return _edit(name, arguments)
    return DESCRIBERS[action](arguments) if action in DESCRIBERS else Intent(action)


def _script(intents: list[Intent], arguments: Arguments) -> Intent:
    """A script is what it does to files, else the commands that it runs, else its first call."""
    if edit := next((intent for intent in intents if intent.edits), None):
        return edit
    if commands := [intent.command for intent in intents if intent.command]:
        return Intent(Action.RUN, command="\n".join(commands))
    return Intent(intents[0].action, code=_first(arguments, CODE))


def _action_shaped(arguments: Arguments) -> Action:
    """For a name that says nothing: some arguments have only one use."""
    if _first(arguments, ("command", "cmd")):
        return Action.RUN
    if _paths(arguments) and _first(arguments, OLD) and _first(arguments, NEW):
        return Action.EDIT
    return Action.OTHER


def _read(arguments: Arguments) -> Intent:
    return Intent(Action.READ, paths=_paths(arguments))


def _search(arguments: Arguments) -> Intent:
    several = (as_list(arguments.get(key)) for key in PATTERN)
    pattern = _first(arguments, PATTERN) or " ".join(map(as_text, next(filter(None, several), [])))
    return Intent(Action.SEARCH, paths=_paths(arguments), text=pattern or None)


def _run(arguments: Arguments) -> Intent:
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
        return _read(arguments)
    if BEGIN in (patch := _first(arguments, PATCH) or ""):
        return describe_patch(patch)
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


def _delegate(arguments: Arguments) -> Intent:
    return Intent(Action.DELEGATE, text="\n".join(goals(arguments)) or None)


def _ask(arguments: Arguments) -> Intent:
    asked = map(as_dict, as_list(arguments.get("questions")) or [arguments])
    questions = filter(None, (_first(question, QUESTION) for question in asked))
    return Intent(Action.ASK, text="\n".join(questions) or None)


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


def _finish(arguments: Arguments) -> Intent:
    answer = next((arguments[key] for key in ANSWER if key in arguments), arguments or None)
    return Intent(Action.FINISH, text=None if answer is None else as_text(answer))


def _first(arguments: Arguments, keys: tuple[str, ...]) -> str | None:
    return next((arguments[key] for key in keys if isinstance(arguments.get(key), str)), None)


def _paths(arguments: Arguments) -> tuple[str, ...]:
    found = next((arguments[key] for key in PATH if arguments.get(key)), None)
    named = (as_str(each) or _first(as_dict(each), PATH) for each in as_list(found) or [found])
    return tuple(filter(None, named))


DESCRIBERS: dict[Action, Callable[[Arguments], Intent]] = {
    Action.READ: _read,
    Action.SEARCH: _search,
    Action.RUN: _run,
    Action.DELEGATE: _delegate,
    Action.ASK: _ask,
    Action.PLAN: _plan,
    Action.FINISH: _finish,
}
