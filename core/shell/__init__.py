"""The one reader of shell command lines. Nothing is expanded or run."""

from .commands import commands_of, has_control_flow, split_cd, without_cd, words_of
from .programs import Command, Word, command_of, wrapped_by
from .safety import Safety, safety_of

__all__ = [
    "Command",
    "Safety",
    "Word",
    "command_of",
    "commands_of",
    "has_control_flow",
    "safety_of",
    "split_cd",
    "without_cd",
    "words_of",
    "wrapped_by",
]
