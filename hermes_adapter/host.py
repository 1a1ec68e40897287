"""Where things are in the running Hermes. This works before our own libraries are installed."""

import json
import os
import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).parents[1]
NAME = "agent-run-debugger"
PROGRAM = "hermes run-debug"


def profile() -> Path:
    """Asked on each use, since one gateway can serve several profiles."""
    from hermes_constants import get_hermes_home

    return Path(get_hermes_home())


def store_home() -> Path:
    chosen = os.environ.get("RUNDEBUG_HOME")
    return Path(chosen).expanduser() if chosen else profile() / "plugin-data" / NAME


def working_folder() -> Path:
    """Where the agent's own tools work, which in a gateway is not the process's folder."""
    return Path(os.environ.get("TERMINAL_CWD") or ".").expanduser().absolute()


def is_on(section: str, key: str) -> bool:
    """A setting, read without `core.settings`, which would load msgspec into every chat."""
    try:
        settings = json.loads((store_home() / "rundebug-settings.json").read_bytes())
        return settings[section][key] is True
    except (OSError, ValueError, LookupError, TypeError):
        return False


def missing_libraries() -> str | None:
    """What to tell the owner of a clone, for which `hermes plugins install` installs nothing."""
    import tomllib

    if not (ROOT / "pyproject.toml").is_file():
        return None  # a wheel, whose installer saw to it
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    if all(map(_is_met, needed)):
        return None
    command = shlex.join([*_installer(), *needed])
    return f"rundebug's libraries are missing or out of date. Install them with:\n{command}"


def _is_met(wanted: str) -> bool:
    from importlib.metadata import distributions

    from packaging.requirements import Requirement  # Hermes itself depends on it

    requirement = Requirement(wanted)
    found = next(iter(distributions(name=requirement.name)), None)
    return found is not None and requirement.specifier.contains(found.version, prereleases=True)


def _installer() -> list[str]:
    """Hermes's own installer makes an environment without pip, and keeps a uv in its home."""
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "install"]
    uv = shutil.which("uv") or shutil.which("uv", path=Path.home() / ".hermes" / "bin") or "uv"
    return [uv, "pip", "install", "--python", sys.executable]
