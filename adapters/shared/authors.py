"""Who really wrote a message that has the user's role."""

import re

from ...core.model import Kind
from .results import REMINDER, REMINDER_END

OPENINGS = {
    Kind.INTERRUPT: ("[Request interrupted by user",),
    Kind.COMPACTION: ("This session is being continued from a previous conversation",),
    Kind.NOTE: (
        # Claude Code
        *(REMINDER, "<command-", "<local-command-", "<bash-", "<ide_", "<task-notification>"),
        *("<user-prompt-submit-hook>", "<user-memory-input>", "<agent-message", "<tick>"),
        *("Caveat: The messages below", "Stop hook feedback:", "Unknown slash command:"),
        "Unknown skill:",
        # mini-swe-agent and AutoGen
        *("Please always provide EXACTLY ONE action", "Tool call error:", "Format error:"),
        "There is no code from the last",
    ),
}
HERMES_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT")
HERMES_OPENINGS = {
    Kind.COMPACTION: HERMES_SUMMARIES,
    Kind.LIMIT: ("You've reached the maximum number of tool-calling iterations",),
    Kind.NOTE: (
        *("[System: ", "[SYSTEM: Background", "[ASYNC DELEGATION", "[Continuing toward"),
        *("[IMPORTANT: Background process", "[IMPORTANT: MCP servers", "[IMPORTANT: Watch"),
        *("[Your active task list", "Continue from the compressed conversation context"),
        "You just executed tool calls but returned an empty response",
    ),
}
SIMULATION_OVER = "###STOP###"  # a simulated user's sign to the harness, which nobody answers
# A command that the model carries out has its message first. A local one has its name first.
SLASH_COMMAND = re.compile(
    r"<command-message>[^<]*</command-message>\s*<command-name>(/[^<]*)</command-name>"
    r"\s*(?:<command-args>(.*)</command-args>)?",
    re.DOTALL,
)


def split_by_author(text: str) -> list[tuple[Kind, str]]:
    """The parts of a user-role text, each with its kind."""
    if text.startswith(REMINDER):
        reminders, end, rest = text.rpartition(REMINDER_END)
        if end and rest.strip():
            return [(Kind.NOTE, reminders + end), *split_by_author(rest.strip())]
    if command := SLASH_COMMAND.match(text):
        return [(Kind.PROMPT, f"{command[1]} {command[2] or ''}".strip())]
    if text.rstrip().endswith(SIMULATION_OVER):
        return [(Kind.NOTE, text)]
    return [(kind_by_opening(text, OPENINGS) or hermes_user_kind(text), text)]


def hermes_user_kind(text: str) -> Kind:
    """The kind of a user-role message, going by Hermes's conventions alone."""
    return kind_by_opening(text, HERMES_OPENINGS) or Kind.PROMPT


def kind_by_opening(text: str, openings: dict[Kind, tuple[str, ...]]) -> Kind | None:
    return next((kind for kind, starts in openings.items() if text.startswith(starts)), None)
