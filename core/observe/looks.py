"""Tells the commands that only look from those that do something."""

import re

from ..shell.programs import READERS, word_set

_READERS = READERS | word_set(
    "git:diff git:log git:show git:status git:blame git:rev-parse git:branch git:remote"
)
_READ_ONLY_FLAGS = word_set("--help --version --status --dry-run --list")
_LISTINGS = word_set("select list ls ps show info describe view logs version freeze audit outdated")
_OTHER_LOOKS = re.compile(
    r"git (?:ls-\w+|cat-file|show-\w+|rev-list|merge-base|for-each-ref|reflog|shortlog"
    r"|check-\w+|name-rev|count-objects|diff-tree|range-diff"
    r"|config(?: -\S+)*(?: \S+)?$|tag(?:$| -[ln]| --(?:sort|points-at|contains)))"
    r"|gh (?:search|\w+ (?:diff|checks|status)|api(?!.* (?:-[fFX]|--(?:method|field|input))))"
    r"|[\w-]+ (?:status|help|inspect|search|whoami|tasks|why|tree)(?: |$)"
    r"|go (?:doc|env)|kubectl get"
    r"|(?:get|select|where|measure)-[a-z]+(?: |$)"  # PowerShell
)
# In their commonest form these are looks.
_CHANGES = re.compile(
    r"git branch (?:-[dDmMfu]|--delete|--set-upstream|\w)|git remote (?:add|remove|set-url|prune)"
    r"|(?:npm|pnpm|yarn|bun|poetry|uv|hatch|changeset|lerna) version (?:\w|--bump|--new-version)"
    r"|.* --version[ =]v?\d"
)


def only_looks(program: str, words: list[str], text: str) -> bool:
    """`program` has its subcommand, `words` follow the program, and `text` is all of it."""
    if _CHANGES.match(text):
        return False
    name, _, subcommand = program.partition(":")
    verbs = (subcommand, *words[1:2]) if subcommand else ()  # `pip list`, or `gh pr view`
    lists = not _LISTINGS.isdisjoint(verbs) and "." not in name  # a script's may be under test
    has_flag = not _READ_ONLY_FLAGS.isdisjoint(words)
    return program in _READERS or lists or has_flag or bool(_OTHER_LOOKS.match(text))
