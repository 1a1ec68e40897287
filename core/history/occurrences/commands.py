"""Commands as a lesson spells them."""

import re

from ...observe.commands import effect_of_command
from ...shell import Command, Safety, safety_of
from ...shell.programs import word_set

LONGEST = 120
# Hidden or cut short, able to leave the code span that it is put in, or a model's text in quotes.
_UNQUOTABLE = re.compile(r"""\[REDACTED|…|[`\n\r]|(?:^|[\s=])(?:"[^"\s]*\s|'[^'\s]*\s)""")
_GROUPS = word_set("run pr mr issue release repo compose pip")  # the word after one says what to do


def words_of(command: Command) -> list[str]:
    return [word.raw for word in command.written]


def whole(command: Command) -> str:
    """Without its redirections."""
    return " ".join(words_of(command))


def start(command: Command) -> list[str]:
    """Its words up to its program, such as `bundle exec rspec`."""
    return words_of(command)[: len(command.written) - len(command.words)]


def task(command: Command) -> list[str]:
    """What it tells its program to do, such as `push` or `pr create`."""
    options = command.words[: -len(command.arguments) - 1]
    if not command.subcommand or (options and re.fullmatch(r"-\w", options[-1].text)):
        return []  # in `pytest -k name`, it is the option's value
    names = [word.raw for word in command.operands if re.fullmatch(r"[\w:#-]+", word.raw)]
    return [command.subcommand, *(names[:1] if command.subcommand in _GROUPS else ())]


def head(command: Command) -> str:
    """What it runs and how that is started, such as `bundle exec rspec` or `mise run lint`."""
    return " ".join([*start(command), *task(command)])


def acts(command: Command) -> bool:
    """Whether it runs something, and does not just look or edit."""
    return bool(effect_of_command(command).programs)


def is_advisable(command: Command) -> bool:
    """Whether an agent may be told to run it as a matter of course."""
    return safety_of(whole(command)) >= Safety.UPKEEP


def is_quotable(text: str) -> bool:
    return 0 < len(text) <= LONGEST and not _UNQUOTABLE.search(text)
