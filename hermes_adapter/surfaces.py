"""The command line, the tools and `/rundebug`, bound to the active profile's store."""

import shlex
import sys
from typing import Any

from ..cli import main
from ..cli.agent import TOOLS, AgentTools, refusal
from ..core.model import Json
from ..workbench import Workbench
from . import PROGRAM, store_home, working_folder

USAGE = f"""\
/rundebug explain RUN [--wrong] [--turn N]
/rundebug timeline RUN [--step N] [--only KIND] [--touching PATH] [--grep TEXT]
/rundebug replay RUN [--from N] [--to N]
/rundebug import FILE [--format F] [--keep K] [--subagents]
/rundebug status
RUN is an id, `last` or a trace file.
audit, blame, search, lessons and the rest are only at the command line: {PROGRAM} --help"""


def run_command(words: list[str], ctx: Any) -> None:
    """Only here, at the operator's command line, is the profile's model handed over."""
    if "--" in words and "--" in sys.argv:  # Hermes joins the words after -c or -r, even there
        words = words[: words.index("--")] + sys.argv[sys.argv.index("--") :]
    main.main(words, prog_name=PROGRAM, obj=Workbench(store_home()), host_llm=ctx.llm)


def agent_tools(session: str | None = None) -> AgentTools:
    return AgentTools(Workbench(store_home()), working_folder(), PROGRAM, session)


def slash(typed: str) -> str:
    """Hermes does not say who typed it, so it can do what the tools can, less the live read."""
    try:
        command, *words = shlex.split(typed)
        name = f"rundebug_{'status' if command == 'list' else command}"
        arguments = _arguments(words, TOOLS[name]["parameters"]["properties"])
    except (ValueError, LookupError):
        return refusal(USAGE).as_chat()
    return agent_tools().call(name, arguments).as_chat()


def _arguments(words: list[str], properties: Json) -> dict[str, Json]:
    """Words as the command line has them, turned into a tool's arguments."""
    subject = "run" if "run" in properties else "file"
    arguments: dict[str, Json] = {}
    while words:
        word = words.pop(0)
        if not word.startswith("--"):
            word = f"--{subject}={word}"
        key, joined, value = word.removeprefix("--").partition("=")
        key = subject if key == "file" else key
        if key in arguments:
            raise ValueError("An argument is given twice.")
        if (kind := properties[key]["type"]) == "boolean" and not joined:
            arguments[key] = True
        else:
            value = value if joined else words.pop(0)
            arguments[key] = int(value) if kind == "integer" else value
    return arguments
