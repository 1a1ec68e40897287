"""How each harness is told to run one command without asking."""

import json

from ..core.shell import Safety, safety_of


def allow_rule(format: str, tool: str, command: str) -> tuple[str, str, str] | None:
    """The rule, where it goes, and what to mind. The command needs no quoting in a shell.

    There is a rule only if all that it admits is known to be harmless. Claude Code's matches the
    whole command, and Codex's every command that starts with its words.
    """
    safety = safety_of(command)
    if format in ("claude", "claude-stream") and safety >= Safety.HARMLESS:
        shell = "PowerShell" if tool == "PowerShell" else "Bash"  # each has rules of its own
        return (
            json.dumps({"permissions": {"allow": [f"{shell}({command})"]}}),
            ".claude/settings.local.json",
            "An `ask` or `deny` rule for the command wins over this one.",
        )
    if format in ("codex", "codex-exec") and safety is Safety.ALWAYS_HARMLESS:
        return (
            f'prefix_rule(pattern={json.dumps(command.split())}, decision="allow")',
            "~/.codex/rules/default.rules",
            "The command then runs outside the sandbox, in every project and with any arguments.",
        )
    return None
