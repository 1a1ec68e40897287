"""`guard install`, `uninstall` and `status`: our entry in a host's hook settings."""

import json
import os
import re
import shlex
import shutil
import stat
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import msgspec
from msgspec import Struct

from ...adapters.search import harness_home
from ...core import settings
from ...core.errors import RundebugError
from ...core.filesystem import replace_file
from ...core.model import Json
from ...core.settings import RepeatedKeyError, unique_keys
from ..output import emit, json_option, prepare_scanner, program, say
from . import TIME_LIMIT

HOOK_TIMEOUT = TIME_LIMIT + 5  # the host's own limit, so that ours comes first

scope_option = click.option(
    "--user/--project", help="For all your projects, or for the folder you stand in (the default)."
)


class Host(NamedTuple):
    title: str
    home: tuple[str, str]  # the variable that moves its folder, and the default
    user_file: str
    project_files: tuple[str, ...]  # the first is the one that is written
    next_step: str

    def files(self, user: bool) -> list[Path]:
        if user:
            return [harness_home(*self.home) / self.user_file]
        return [Path.cwd() / name for name in self.project_files]


HOSTS = {
    "claude": Host(
        "Claude Code",
        ("CLAUDE_CONFIG_DIR", "~/.claude"),
        "settings.json",
        (".claude/settings.local.json", ".claude/settings.json"),
        "Start Claude Code again. `/hooks` lists the guard.",
    ),
    "codex": Host(
        "Codex",
        ("CODEX_HOME", "~/.codex"),
        "hooks.json",
        (".codex/hooks.json",),
        "Start `codex`, and trust the project and the hook when it asks. "
        "Until then it skips the hook, and `codex exec` does not say so.",
    ),
}


def hook_command() -> str:
    """With the program's full path, since a host seldom has a virtual environment on its PATH."""
    started = sys.argv[0] if Path(sys.argv[0]).stem == "rundebug" else None
    beside_python = shutil.which("rundebug", path=sysconfig.get_path("scripts"))
    program = (started and shutil.which(started)) or beside_python or shutil.which("rundebug")
    if not program:
        raise RundebugError("The hook needs the program `rundebug`. Install the package with pip.")
    path = Path(program).absolute().as_posix()
    return f"{_on_windows(path) if sys.platform == 'win32' else shlex.quote(path)} guard"


def _on_windows(path: str) -> str:
    """The host may use Git Bash, PowerShell or cmd.exe, which agree only on a bare word."""
    if re.fullmatch(r"[\w.:/~-]+", path):
        return path
    if (found := shutil.which("rundebug")) and Path(found).absolute() == Path(path):
        return "rundebug"
    if re.search("[$`%]", path):
        raise RundebugError(f"Not every shell can run {path}. Put its folder on the PATH.")
    # To PowerShell, a line that starts with a quote is a string and no command.
    return f'{path[0]}"{path[1:]}"'


def program_of(hook: Json) -> str | None:
    """The program that a hook runs, if the hook is the guard and nothing else."""
    try:
        program, *rest = shlex.split(hook["command"] or "")
    except (AttributeError, LookupError, TypeError, ValueError):
        return None
    return program if Path(program).stem == "rundebug" and rest == ["guard"] else None


class HookFile:
    """A host's settings file. Everything in it but our entry is written back as it was read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._text = path.read_bytes().decode() if path.exists() else ""
            self._settings = json.loads(
                self._text.removeprefix("\ufeff").strip() or "{}",
                object_pairs_hook=unique_keys,
                parse_float=msgspec.Raw,  # a number keeps its digits
                parse_int=msgspec.Raw,
                parse_constant=msgspec.json.decode,  # which refuses NaN and Infinity
            )
        except OSError as error:
            raise RundebugError(f"Cannot read {path}: {error.strerror}.") from None
        except json.JSONDecodeError as error:
            raise self._refusal(f"is not valid JSON (line {error.lineno})") from None
        except RepeatedKeyError:
            raise self._refusal("repeats a key") from None
        except (ValueError, RecursionError, msgspec.DecodeError):
            raise self._refusal("is not JSON in UTF-8") from None
        hooks = self._settings.get("hooks", {}) if isinstance(self._settings, dict) else None
        if not (isinstance(hooks, dict) and isinstance(hooks.get("Stop", []), list)):
            raise self._refusal("does not have the shape of hook settings")
        self._groups: list[Json] = hooks.get("Stop", [])

    def programs(self) -> list[str]:
        return [program for _, hook in self._ours() if (program := program_of(hook))]

    def add(self, command: str) -> bool:
        """Whether the file changed. An entry that is there keeps its place and its other keys."""
        ours = [hook for _, hook in self._ours()]
        if ours and all(hook["command"] == command for hook in ours):
            return False
        for hook in ours:
            hook["command"] = command
        if not ours:
            hook = {"type": "command", "command": command, "timeout": HOOK_TIMEOUT}
            self._settings.setdefault("hooks", {})["Stop"] = [*self._groups, {"hooks": [hook]}]
        self._save()
        return True

    def remove(self) -> bool:
        """Whether the file changed. What held only our entry goes with it."""
        if not (ours := list(self._ours())):
            return False
        for group, hook in ours:
            group["hooks"].remove(hook)
            if not group["hooks"]:
                self._groups[:] = [each for each in self._groups if each is not group]
        if not self._groups:
            del self._settings["hooks"]["Stop"]
        if not self._settings["hooks"]:
            del self._settings["hooks"]
        self._save()
        return True

    def _ours(self) -> Iterator[tuple[Json, Json]]:
        for group in self._groups:
            hooks = group.get("hooks") if isinstance(group, dict) else None
            if isinstance(hooks, list):
                yield from ((group, hook) for hook in hooks if program_of(hook))

    def _save(self) -> None:
        try:
            target = self.path.resolve()  # a link into a repository of dotfiles stays a link
            old = target.stat() if target.exists() else None
            # A rename would replace a read-only file too, and `os.access` is always true for root.
            if old and not (old.st_mode & stat.S_IWUSR and os.access(target, os.W_OK)):
                raise self._refusal("is read-only")
            replace_file(target, self._formatted().encode())
            if old:
                target.chmod(stat.S_IMODE(old.st_mode))
                if target.stat().st_uid != old.st_uid:
                    shutil.chown(target, old.st_uid, old.st_gid)
        except OSError as error:
            raise RundebugError(f"Cannot write {self.path}: {error.strerror}.") from None
        except UnicodeError:
            raise self._refusal("would hold text that is not valid Unicode") from None

    def _formatted(self) -> str:
        """With the indentation and the line ends that the file had."""
        indent = found[1] if (found := re.search(r'\n([ \t]+)"', self._text)) else "  "
        text = msgspec.json.format(msgspec.json.encode(self._settings), indent=1).decode()
        text = re.sub("(?m)^ +", lambda depth: indent * len(depth[0]), text)
        return f"{text}\n".replace("\n", "\r\n" if "\r\n" in self._text else "\n")

    def _refusal(self, fault: str) -> RundebugError:
        return RundebugError(f"{self.path} {fault}, so it was left as it is.")


class Entry(Struct, frozen=True):
    """The guard in one settings file, or a file that cannot be read."""

    host: str
    scope: str
    file: str
    problem: str | None = None


@click.command()
@click.argument("host", type=click.Choice(list(HOSTS)))
@scope_option
def install(host: str, user: bool) -> None:
    """Add the guard to a host's hooks."""
    path = HOSTS[host].files(user)[0]
    added = HookFile(path).add(hook_command())
    say(f"Added the guard to {path}." if added else f"The guard is already in {path}.")
    if not user:
        say("That file names a path on this computer, so keep it out of version control.")
    for other in _entries(host):
        if other.file != str(path) and not other.problem:
            say(f"It is also in {other.file}. One of the two is enough.")
    say(HOSTS[host].next_step)
    prepare_scanner()


@click.command()
@click.argument("host", type=click.Choice(list(HOSTS)), required=False)
@scope_option
def uninstall(host: str | None, user: bool) -> None:
    """Take the guard out of a host's hooks, or with no HOST out of both."""
    hosts = [host] if host else list(HOSTS)
    paths = [path for name in hosts for path in HOSTS[name].files(user)]
    removed = False
    for path in paths:
        if HookFile(path).remove():
            removed = True
            say(f"Removed the guard from {path}.")
    if not removed:
        say(f"The guard is not installed for {'the user' if user else 'this project'}.")
    for left in (entry for name in hosts for entry in _entries(name) if not entry.problem):
        say(f"It is still in {left.file}. To remove that, give --{left.scope}.")


@click.command()
@json_option
@click.pass_context
def status(ctx: click.Context, as_json: bool) -> None:
    """Show where the guard is installed, and what it does."""
    guard = settings.load(ctx.obj.home if ctx.obj else settings.home_folder()).guard
    entries = {host: list(_entries(host)) for host in HOSTS}
    if as_json:
        found = [entry for each in entries.values() for entry in each]
        emit({"entries": found, "send_back": guard.send_back, "hermes": guard.hermes})
        return
    for name, host in HOSTS.items():
        for entry in entries[name]:
            say(f"{host.title}: {entry.problem or f'installed in {entry.file}'}")
        if not entries[name]:
            say(f"{host.title}: not installed, unless by the plugin")
    if program() != "rundebug":  # Hermes has settings of its own
        say(f"Hermes: {'on' if guard.hermes else 'off'} (guard.hermes)")
    if entries["codex"]:
        say("Codex runs the hook only once you have trusted it.")
    does = "sends the agent back" if guard.send_back else "only tells you"
    say(f"On a false claim, the guard {does} (guard.send_back).")


def _entries(host: str) -> Iterator[Entry]:
    scopes: dict[Path, str] = dict.fromkeys(HOSTS[host].files(user=False), "project")
    scopes |= dict.fromkeys(HOSTS[host].files(user=True), "user")
    for path, scope in scopes.items():
        try:
            programs = HookFile(path).programs()
        except RundebugError as error:
            yield Entry(host, scope, str(path), str(error))
            continue
        if programs:
            lost = f"{path} names a rundebug that is not found. Install the guard again."
            yield Entry(host, scope, str(path), None if all(map(shutil.which, programs)) else lost)
