"""The Hermes plugin. `register` runs at the start of every chat, so it loads no library.

This module also has to work before our own libraries are installed.
"""

import argparse
import asyncio
import json
import logging
import os
import shutil
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

SKILL = "debug-run"
SKILL_HINT = f' For how to use it, call skill_view("agent-run-debugger:{SKILL}").'
SUMMARY = "Explain a failed, stalled or expensive agent run"

ROOT = Path(__file__).parents[1]
NAME = "agent-run-debugger"
PROGRAM = "hermes run-debug"


def register(ctx: Any) -> None:
    ctx.register_cli_command("run-debug", SUMMARY, _take_every_word, partial(_command, ctx))
    ctx.register_command("rundebug", _slash, description=SUMMARY, args_hint="explain <run or file>")
    ctx.register_skill(SKILL, Path(__file__).with_name("SKILL.md"), description=SUMMARY)
    for schema in json.loads((ROOT / "schemas" / "agent-tools.json").read_bytes()):
        name = schema["name"]
        if name == "rundebug_explain":  # a plugin's skill is not in the prompt's index
            schema["description"] += SKILL_HINT
        ctx.register_tool(
            name=name, toolset="rundebug", schema=schema, handler=partial(_tool, name)
        )
    captures, guards = is_on("lanes", "capture"), is_on("guard", "hermes")
    if (captures or guards) and (advice := missing_libraries()):
        logging.getLogger(__name__).warning("Capture and the guard are off: %s", advice)
        return
    if captures:
        from ..lanes.capture import HOOKS, Capture

        capture = Capture(store_home)
        for hook in HOOKS:
            ctx.register_hook(hook, capture.callback(hook))
    if guards:
        from .guard import Guard

        for hook, callback in Guard().hooks().items():
            ctx.register_hook(hook, callback)


def _take_every_word(parser: argparse.ArgumentParser) -> None:
    parser.prefix_chars = "\0"  # or argparse would take a leading --help for itself
    parser.add_argument("words", nargs=argparse.REMAINDER)
    parser.set_defaults(refuse=partial(parser.exit, 2))


def _command(ctx: Any, args: argparse.Namespace) -> None:
    if advice := missing_libraries():
        args.refuse(f"{advice}\n")
    from .surfaces import run_command

    run_command(args.words, ctx)


def _tool(name: str, arguments: object, session_id: str | None = None, **_: object) -> str:
    if advice := missing_libraries():
        return json.dumps({"error": advice})
    from .surfaces import agent_tools

    return agent_tools(session_id or None).call(name, arguments).as_json()


async def _slash(typed: str) -> str:
    """A plain function would hold up a gateway's event loop, and with it every chat."""
    return await asyncio.to_thread(_slash_reply, typed)


def _slash_reply(typed: str) -> str:
    if advice := missing_libraries():
        return advice
    from .surfaces import slash

    return slash(typed)


def store_home() -> Path:
    """Asked on each use, since one gateway can serve several profiles."""
    if chosen := os.environ.get("RUNDEBUG_HOME"):
        return Path(chosen).expanduser()
    from hermes_constants import get_hermes_home

    return Path(get_hermes_home(), "plugin-data", NAME)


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
    """What to tell the owner of a clone, for which Hermes 0.19.0 installs nothing."""
    import tomllib

    from ..core.errors import command_line

    if not (ROOT / "pyproject.toml").is_file():
        return None  # a wheel, whose installer saw to it
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    if all(map(_is_met, needed)):
        return None
    command = command_line(_install_command(needed))
    return f"rundebug's libraries are missing or out of date. Install them with:\n{command}"


def _is_met(wanted: str) -> bool:
    from importlib.metadata import distributions

    from packaging.requirements import Requirement  # Hermes itself depends on it

    requirement = Requirement(wanted)
    if requirement.marker and not requirement.marker.evaluate():
        return True
    found = next(iter(distributions(name=requirement.name)), None)
    return found is not None and requirement.specifier.contains(found.version, prereleases=True)


def _install_command(needed: list[str]) -> list[str]:
    if find_spec("pm"):  # Hermes's own package manager, whose environments nothing else may change
        return ["hermes", "pm", "install"]
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "install", *needed]
    # Before that, its installer made an environment without pip, and kept a uv in its home.
    from hermes_constants import get_default_hermes_root

    uv = shutil.which("uv") or shutil.which("uv", path=get_default_hermes_root() / "bin") or "uv"
    return [uv, "pip", "install", "--python", sys.executable, *needed]
