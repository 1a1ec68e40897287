"""Commands as a lesson spells them."""

import re

from ...observe.commands import effect_of
from ...shell import Command

LONGEST = 120
# Hidden or cut short, or able to leave the code span that it is put in.
_UNQUOTABLE = re.compile(r"\[REDACTED|…|[`\n\r]")
# It gets past an obstacle by switching off what stood in the way, or by fetching something.
_FORCES = re.compile(r"\b(?:sudo|doas)\b|--(?:force|no-verify|admin|insecure|danger|break-)|://")


def words_of(command: Command) -> list[str]:
    return [word.raw for word in command.written]


def whole(command: Command) -> str:
    """Without its redirections."""
    return " ".join(words_of(command))


def head(command: Command) -> str:
    """What it runs and how that is started, such as `bundle exec rspec` or `mise run lint`."""
    task = command.operands[:1] if command.subcommand == "run" else []
    start = words_of(command)[: len(command.written) - len(command.words)]
    return " ".join(filter(None, [*start, command.subcommand, *(word.raw for word in task)]))


def is_quotable(text: str) -> bool:
    return 0 < len(text) <= LONGEST and not _UNQUOTABLE.search(text)


def is_advisable(text: str) -> bool:
    """Whether an agent may be told to run this as a matter of course."""
    effect = effect_of(text)
    return is_quotable(text) and not (effect.harm or effect.reverts or _FORCES.search(text))
