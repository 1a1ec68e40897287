"""Which commands an agent may be told to run as a matter of course.

Programs differ, but they name deleting and overruling with the same few words.
"""

import re

from ...observe.commands import effect_of_command
from ...shell import Command
from ...shell.programs import word_set
from .commands import whole

_DESTROYS = word_set(
    "delete destroy drop prune purge reset wipe erase truncate flush flushall flushdb rm rmi remove"
    " uninstall unpublish down kill pkill killall"
)
_OVERRULES = word_set(
    "sudo doas su force skip ignore bypass disable insecure unsafe danger dangerously break"
    " privileged approve trusted unauthorized unauthenticated 777"
)
# These protect something, so none may be turned off.
_SAFEGUARD = re.compile(
    r"hook|husky|verif|check|valid|sign|ssl|tls|cert|strict|lock\b|sandbox|audit|confirm"
)
_TURNS_OFF = re.compile(r"(?:^|[-_])no[-_]|=(?:0|false|no|off|none|/dev/null)$")
_OVERRULES_BRIEFLY = re.compile(
    r"^(?!.* -f \S+\.\w).* -[a-z]?f[a-z]?(?: |$)"  # unless it names a file
    r"|^git commit.* -[a-z]?n|^git branch.* -[DM]|^git push.* \+|^curl.* -[a-zA-Z]*k| --admin"
)
_REMOTE = re.compile(r"://(?!(?:localhost|127\.0\.0\.1)[:/\s])")
_FILE = re.compile(r"[\w./@-]*(?:/|\w\.[a-z]+\b)[\w./:-]*")
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


def is_advisable(command: Command) -> bool:
    """It destroys nothing, overrules no safeguard, and fetches from no address."""
    effect = effect_of_command(command)
    plain = " ".join([command.name.replace(":", " ", 1), *(w.text for w in command.arguments)])
    words = [w.text.removeprefix("-D") for w in command.written if not _FILE.fullmatch(w.text)]
    parts = {part.lower() for word in (command.program, *words) for part in _PART.findall(word)}
    return not (
        effect.harm
        or effect.reverts
        or parts & (_DESTROYS | _OVERRULES)
        or any(_TURNS_OFF.search(w) and _SAFEGUARD.search(w) for w in map(str.lower, words))
        or _OVERRULES_BRIEFLY.search(plain)
        or _REMOTE.search(whole(command))
    )
