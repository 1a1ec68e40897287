"""The Hermes plugin. `register` runs at the start of every chat, so it loads no library."""

import argparse
import asyncio
import json
from functools import partial
from pathlib import Path
from typing import Any

from .host import ROOT, is_on, missing_libraries, store_home

SKILL = "debug-run"
SKILL_HINT = f' For how to use it, call skill_view("agent-run-debugger:{SKILL}").'
SUMMARY = "Explain a failed, stalled or expensive agent run"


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
    if is_on("lanes", "capture") and not missing_libraries():
        from ..lanes.capture import HOOKS, Capture

        capture = Capture(store_home)
        for hook in HOOKS:
            ctx.register_hook(hook, capture.callback(hook))
    if is_on("guard", "hermes") and not missing_libraries():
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
