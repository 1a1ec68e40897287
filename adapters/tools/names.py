"""What a tool's name says that it does, in every harness that we know."""

import re
from functools import lru_cache

from ...core.model import Action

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
        process read_agent read_bash read_powershell read_shell task_output team_await_runs
        write_bash write_powershell write_shell_stdin write_stdin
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
        send_input send_message task_get task_list team_cancel_run team_create_outcome todo_read
        write_agent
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
HAND_OVER = ("transfer_to_", "handoff_to_", "escalate_to_")
NAMESPACE = re.compile(r"__|[./:]")
WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[- ]")
LONGEST = 200


def _by_word(table: dict[Action, str]) -> dict[str, Action]:
    return {word: action for action, words in table.items() for word in words.split()}


_BY_NAME, _BY_VERB = _by_word(NAMES), _by_word(VERBS)


def plain_name(tool: str) -> str:
    """A tool's own name in snake case, without the server or namespace before it."""
    return _plain_name(tool[-LONGEST:])


@lru_cache(maxsize=1024)
def _plain_name(tool: str) -> str:
    return WORD_BREAK.sub("_", NAMESPACE.split(tool)[-1]).lower()


@lru_cache(maxsize=1024)
def action_named(name: str) -> Action | None:
    if name in _BY_NAME:
        return _BY_NAME[name]
    if name.startswith(HAND_OVER):
        return Action.FINISH
    return next((_BY_VERB[word] for word in name.split("_") if word in _BY_VERB), None)
