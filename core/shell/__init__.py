"""The one reader of shell command lines. Nothing is expanded or run."""

from .commands import commands_of, has_blocks, split_cd, without_cd, words_of
from .programs import Command, Word, command_of

__all__ = [
    "Command",
    "Word",
    "command_of",
    "commands_of",
    "has_blocks",
    "split_cd",
    "without_cd",
    "words_of",
]
