"""Runs the operator's command under bubblewrap, with its toolchain mounted. There is no fallback.

Only a toolchain's working parts are mounted, never its whole folder, which may hold credentials.
"""

import os
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from ...core.errors import RundebugError

_SYSTEM = ("bin", "lib", "lib32", "lib64", "libx32", "sbin", "usr", "nix/store")
# What programs need of /etc. The rest of it can hold credentials.
_ETC = (
    *("alternatives", "fonts", "group", "hosts", "java*", "ld.so.*", "localtime", "mime.types"),
    *("nsswitch.conf", "os-release", "passwd", "protocols", "python3*", "services", "ssl/certs"),
)
# The limit is on data, since Node, Go and Java reserve far more address space than they use.
_LIMITED = 'ulimit -c 0 && ulimit -d "$0" && exec "$@"'
_TAIL_BYTES = 64 * 1024

# Variables that choose a toolchain. No other reaches the command.
SELECTORS = (
    *("CARGO_HOME", "CONDA_PREFIX", "JAVA_HOME", "PYENV_VERSION", "RBENV_VERSION"),
    *("RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "VIRTUAL_ENV"),
)
_PREFIX = ("bin", "include", "lib", "lib64", "libexec", "pyvenv.cfg")
_MANAGER = ("bin", "libexec", "plugins", "pyenv.d", "rbenv.d", "shims", "version", "versions")
_RUSTUP = ("settings.toml", "toolchains", "update-hashes")  # it would try to make the last
# How to know a toolchain's folder, and its parts.
_KINDS = {
    "conda-meta": (*_PREFIX, "share"),
    "pyvenv.cfg": _PREFIX,
    "lib/python3*/os.py": _PREFIX,
    "lib/python3*/site-packages": ("bin", "lib"),  # pip install --user
    "bin/node": _PREFIX,
    "libexec/??env": _MANAGER,  # pyenv, rbenv
    "bin/cargo": ("bin", "git", "registry"),
}
_WORD = re.compile(r"[\w./+@-]+")


class Sandbox(Struct, frozen=True):
    command: Sequence[str]
    workspace: Path  # the copy is shown at this path, so that paths into the project hold
    seconds: float
    megabytes: int
    allowed: Sequence[Path] = ()  # what else the operator lets the command read


class CommandResult(Struct, frozen=True):
    exit_code: int | None  # None if it ran out of time
    output: str  # its end, still raw


def bubblewrap() -> str:
    if program := shutil.which("bwrap"):
        return program
    raise RundebugError(
        "bisect runs nothing without bubblewrap, which needs Linux: apt install bubblewrap"
    )


def check(sandbox: Sandbox) -> None:
    """Refuse unless the sandbox starts and has the program, or every trial would just fail."""
    for folder in (Path.home(), Path(tempfile.gettempdir())):
        if folder.resolve().is_relative_to(sandbox.workspace):
            raise RundebugError("The workspace holds the home or the temporary folder.")
    with tempfile.TemporaryDirectory(prefix="rundebug-") as empty:
        result = run(sandbox, Path(empty), ["true"])
    if result.exit_code != 0:
        said = result.output.strip().partition("\n")[0][:200] or "it did not start in time"
        raise RundebugError(f"bubblewrap cannot make a sandbox on this machine ({said}).")
    if "/" not in sandbox.command[0] and not shutil.which(sandbox.command[0]):
        raise RundebugError("The command's program is not on PATH. For a shell line, use sh -c.")


def run(sandbox: Sandbox, copy: Path, instead: Sequence[str] = ()) -> CommandResult:
    words = [bubblewrap(), "--unshare-all", "--cap-drop", "ALL", "--die-with-parent"]
    words += ["--new-session", *(word for mount in _mounts(sandbox, copy) for word in mount)]
    words += ["--chdir", str(sandbox.workspace), "/bin/sh", "-c", _LIMITED]
    with subprocess.Popen(
        [*words, str(sandbox.megabytes * 1024), *(instead or sandbox.command)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=_environment(),
    ) as process:
        timer = threading.Timer(sandbox.seconds, process.kill)
        timer.start()
        try:
            tail = b""
            while process.stdout and (chunk := process.stdout.read(_TAIL_BYTES)):
                tail = tail[-_TAIL_BYTES:] + chunk
            code = process.wait()
        finally:
            timer.cancel()
            process.kill()
    # bubblewrap reports the command's own death by a signal as 128 and more.
    return CommandResult(None if code < 0 else code, tail.decode(errors="replace"))


def _environment() -> dict[str, str]:
    return {name: os.environ[name] for name in SELECTORS if name in os.environ} | {
        "PATH": os.pathsep.join(map(str, search_path())),
        "HOME": str(Path.home()),
        "LANG": "C.UTF-8",
        "XDG_CACHE_HOME": "/tmp/cache",
    }


def _mounts(sandbox: Sandbox, copy: Path) -> Iterator[tuple[str, ...]]:
    """Later mounts cover earlier ones. What is not named here does not exist inside."""
    system = [Path("/", name) for name in _SYSTEM]
    system += [path for pattern in _ETC for path in Path("/etc").glob(pattern)]
    yield from (("--ro-bind-try", str(path), str(path)) for path in system)
    yield ("--proc", "/proc", "--dev", "/dev")
    for scratch in ("/tmp", "/dev/shm"):  # in memory, and gone with the command
        yield ("--size", str(sandbox.megabytes * 2**20), "--tmpfs", scratch)
    homes = [] if Path.home() in (Path("/"), Path("/tmp")) else [str(Path.home())]
    yield from (("--tmpfs", home) for home in homes)
    shown = [*system, sandbox.workspace]
    for path in sorted({*toolchain(sandbox.command, sandbox.workspace), *sandbox.allowed}):
        if not any(path.is_relative_to(folder) for folder in shown):
            shown.append(path)
            linked = path.is_symlink() and path.is_file() and path not in sandbox.allowed
            yield ("--symlink" if linked else "--ro-bind", str(path.resolve()), str(path))
    yield ("--bind", str(copy), str(sandbox.workspace))
    yield from (("--remount-ro", folder) for folder in (*homes, "/dev", "/"))


def toolchain(command: Sequence[str], workspace: Path) -> list[Path]:
    """The toolchains on PATH, and the programs that the command names with what they run on."""
    found: dict[Path, None] = {}
    for folder in (*search_path(), workspace / ".venv" / "bin"):
        found |= dict.fromkeys(_installation(folder.parent))
    for word in dict.fromkeys([command[0], *_WORD.findall(" ".join(command))]):
        if program := _which(word, workspace):
            for needed in (program, *_interpreters(program, workspace)):
                found |= dict.fromkeys(_around(needed))
    return [path for path in found if path.exists()]


def search_path() -> list[Path]:
    return [folder for folder in map(Path, os.get_exec_path()) if folder.is_absolute()]


def _which(word: str, workspace: Path) -> Path | None:
    found = shutil.which(workspace / word if "/" in word else word)
    return Path(os.path.normpath(workspace / found)) if found else None


def _interpreters(script: Path, workspace: Path) -> Iterator[Path]:
    if os.access(script, os.R_OK):
        with script.open(errors="replace") as stream:
            line = stream.readline(512)
        if line.startswith("#!"):
            yield from filter(None, (_which(word, workspace) for word in line[2:].split()))


def _around(program: Path) -> Iterator[Path]:
    """A program and its installation, at both ends if it is a link."""
    for path in (program, program.resolve()):
        yield path
        yield from _installation(path.parent.parent)


def _installation(prefix: Path) -> Iterator[Path]:
    for place in dict.fromkeys((prefix, Path(os.path.realpath(prefix)))):
        yield from _parts(place)
    python = prefix / "bin" / "python"
    if python.is_symlink() and (prefix / "pyvenv.cfg").is_file():
        # The base interpreter, under the name that the link has for it and under its real one.
        for base in (python.parent / python.readlink(), Path(os.path.realpath(python))):
            yield from _parts(base.parent.parent)
    if (prefix / "bin" / "rustup").exists():
        rustup = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
        yield from (rustup / part for part in _RUSTUP)


def _parts(prefix: Path) -> Iterator[Path]:
    if prefix != Path.home():  # its bin and lib are the owner's own
        for sign, parts in _KINDS.items():
            if any(prefix.glob(sign)):
                yield from (prefix / part for part in parts)
