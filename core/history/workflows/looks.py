"""Tells the commands that only look from those that a script would have to run."""

import re

from ...model import Action
from ...observe.commands import Effect
from ...shell import Command

# The observer takes these for looks, since they are looks in their commonest form.
_WORKS = re.compile(
    r"git branch (?:-[dDmMfu]|--delete|--set-upstream|\w)|git remote (?:add|remove|set-url|prune)"
    r"|(?:npm|pnpm|yarn|bun|poetry|uv|hatch|changeset|lerna) version (?:\w|--bump|--new-version)"
    r"|.* --version[ =]v?\d"
)
# And it takes these for work.
_LOOKS = re.compile(
    r"git (?:ls-\w+|cat-file|show-\w+|rev-list|merge-base|for-each-ref|describe|reflog|shortlog"
    r"|check-\w+|name-rev|count-objects|diff-tree|range-diff|stash (?:list|show)"
    r"|config(?: -\S+)*(?: \S+)?$|tag(?:$| -[ln]| --(?:list|sort|points-at|contains)))"
    r"|gh (?:search|\w+ (?:diff|checks|status)|api(?!.* (?:-[fFX]|--(?:method|field|input))))"
    r"|[\w-]+ (?:status|help|doc|env|get|inspect|search|whoami|tasks|why|tree)(?: |$)"
    r"|(?:get|select|test|write|where|format|measure)-[a-z]+(?: |$)"  # PowerShell
    r"|json\.tool|base64|\w+sum |yq "
)
_INTERPRETERS = re.compile("python|py|node|bun|deno|tsx|ruby|perl|php|bash|sh|zsh")
_INLINE = frozenset({"-c", "-e", "-p", "-", "eval", "--eval"})


def only_looks(command: Command, effect: Effect) -> bool:
    """`effect` is that of this command alone."""
    words = command.arguments if command.subcommand else command.words
    text = " ".join([command.name.replace(":", " ", 1), *(word.text for word in words)])[:1000]
    if effect.edits or effect.checks or _WORKS.match(text):
        return False
    works = effect.actions & {Action.RUN, Action.EDIT}
    return not works or bool(_LOOKS.match(text)) or is_inline_code(command)


def is_inline_code(command: Command) -> bool:
    """A program that the model wrote for the occasion."""
    given = command.document or not _INLINE.isdisjoint(word.text for word in command.words[:2])
    return bool(given and _INTERPRETERS.fullmatch(command.program))
