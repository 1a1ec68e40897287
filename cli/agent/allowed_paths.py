"""The files that an agent may name. Its arguments can come from a remote chat or injected text."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ...core.errors import InputError

IN_PROFILE = ("session-exports", "traces")
IN_HOME = (".claude/projects", ".codex/sessions", ".gemini/tmp")
# The same message in every case, so that it does not reveal which other files exist.
REFUSAL = (
    "That is not a regular file in an allowed folder. The owner can move the trace to the working "
    "folder, add its folder to the setting allowed_folders, or import it at the command line."
)


class AllowedPaths:
    """The owner's folders or, without any, the working folder and where harnesses leave traces."""

    def __init__(self, allowed: Sequence[str], working: Path, profile: Path) -> None:
        home, profile, working = Path.home().resolve(), profile.resolve(), working.resolve()
        usual = [*(profile / name for name in IN_PROFILE), *(home / name for name in IN_HOME)]
        self._trees = [Path(folder).expanduser().resolve() for folder in allowed or usual]
        self._working = working
        self._top_only: Path | None = None
        if allowed:
            return
        # A gateway often runs in the home or the profile, which hold keys and other people's chats.
        if not (home.is_relative_to(working) or profile.is_relative_to(working)):
            self._trees.append(working)
        elif working != profile and not working.name.startswith("."):
            self._top_only = working

    def file(self, name: str, with_subagents: bool = False) -> Path:
        """The real path of a file that may be read. With subagents, so must its whole folder."""
        with suppress(OSError, RuntimeError, ValueError):
            # `..` is resolved lexically first, or `/x/../allowed` would tell whether /x exists.
            named = os.path.normpath(self._working / Path(name).expanduser())
            path = Path(named).resolve(strict=True)
            at_top = path.parent == self._top_only and not path.name.startswith(".")
            inside = any(map(path.is_relative_to, self._trees)) or (at_top and not with_subagents)
            if inside and path.is_file():
                return path
        raise InputError(REFUSAL)
