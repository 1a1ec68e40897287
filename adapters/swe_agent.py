"""A SWE-agent `.traj`: each step is a line of text for its shell, and what that printed."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from ..core.model import Action, Event, Gap, Item, Kind, Result, Status, Tokens, Usage
from ..core.shell import words_of
from .sessions import RunPerRecord
from .shared.content import text_of
from .shared.values import Record, as_str, decoded, dig
from .source import Source
from .tools import Arguments

# SWE-agent's own commands, and what their words mean. All else is for bash.
COMMANDS = {
    "open": ("path", "line"),
    "goto": ("line",),
    "scroll_up": (),
    "scroll_down": (),
    "create": ("path",),
    "insert": ("text", "line"),
    "edit": ("search", "replace"),
    "find_file": ("pattern", "dir"),
    "search_dir": ("pattern", "dir"),
    "search_file": ("pattern", "path"),
    "str_replace_editor": ("command", "path"),
    "submit": (),
}
ON_OPEN_FILE = ("goto", "scroll_up", "scroll_down", "insert", "edit", "search_file")
LINE_EDIT = re.compile(r"edit (\d+:\d+)\s(.*)", re.DOTALL)
REJECTED = re.compile(
    r"\s*(?:Your proposed edit has introduced|Your edit was not applied|No file open|Usage: "
    r"|No replacement was performed|Invalid `|Parameter `|File already exists"
    r"|The path \S+ (?:does not|is)"
    r"|(?:Error: )?(?:File|Directory) [^\n]{1,300} (?:not found|already exists)|Error: |Found more)"
)
HARNESS_SAYS = {
    Status.TIMEOUT: re.compile(r"EXECUTION TIMED OUT|was cancelled because it took more than"),
    Status.DENIED: re.compile(r"[Oo]peration '[^\n]{0,300}' is not supported by this environment"),
}
EXITS = {
    "exit_cost": (Kind.LIMIT, "the limit on cost or calls was reached"),
    "exit_total_execution_time": (Kind.LIMIT, "the limit on time was reached"),
    "exit_command_timeout": (Kind.LIMIT, "too many commands in a row timed out"),
    "exit_context": (Kind.ERROR, "the context window was exceeded"),
    "exit_format": (Kind.ERROR, "the model's replies could not be parsed"),
    "exit_api": (Kind.ERROR, "the model's provider kept failing"),
    "exit_forfeit": (Kind.ERROR, "the model gave up"),
}
NO_EXIT_CODES = Gap(
    "exit_codes",
    "SWE-agent records no exit codes or times, so a command's failure shows only in its output.",
    "Read the output of the cited steps, or the run's debug log.",
)


def _is_run(record: Record) -> bool:
    started = any(step.has("action", "observation") for step in record.children("trajectory")[:1])
    return started or (record.get("trajectory") == [] and record.has("history"))


def _run(run: Record, _: Source) -> Iterator[Item]:
    # The task is only in `history`, which goes on to repeat the trajectory.
    own = (message for message in run.children("history") if not message.get("is_demo"))
    for message in takewhile(lambda each: each.get("role") != "assistant", own):
        kind = Kind.PROMPT if message.get("role") == "user" else Kind.NOTE
        yield message.event(kind, text_of(message.get("content")))
    yield from map(_call, run.children("trajectory"))
    yield from _closing(run)
    yield NO_EXIT_CODES


def _call(step: Record) -> Event:
    action, text = step.text("action").strip(), step.text("observation")
    call = step.event(Kind.CALL, step.text("thought").strip(), tool="bash")
    call.arguments = {"command": action}
    said = next((status for status, told in HARNESS_SAYS.items() if told.search(text)), None)
    call.result = Result(step.at("observation") if text else step.at(), text, said)
    name = (action.split(maxsplit=1) or ["exit"])[0]
    if name == "exit" or name.startswith("exit_"):  # the step in which the harness ends the run
        call.tool, call.arguments, call.action = name, {}, Action.OTHER
    elif name in COMMANDS:
        call.tool, call.arguments = name, _arguments(name, action)
        if name in ON_OPEN_FILE and (path := dig(decoded(step.get("state")), "open_file")):
            call.arguments.setdefault("path", path)
        call.result.status = said or (Status.ERROR if REJECTED.match(text) else Status.OK)
    return call


def _arguments(name: str, action: str) -> Arguments:
    if lines := LINE_EDIT.match(action):
        return {"lines": lines[1], "text": lines[2].removesuffix("end_of_edit")}
    if not (words := words_of(action)):
        return {"input": action}
    flags = {flag[2:]: value for flag, value in pairwise(words) if flag.startswith("--")}
    if "--view_range" in words:
        flags["view_range"] = " ".join(words[words.index("--view_range") + 1 :])
    return dict(zip(COMMANDS[name], words[1:], strict=False)) | flags


def _closing(run: Record) -> Iterator[Item]:
    stats = run.child("info", "model_stats")
    tokens = Tokens(stats.integer("tokens_sent"), stats.integer("tokens_received"))
    if tokens.input or tokens.output:  # a replay records zeros
        model = as_str(dig(decoded(run.get("replay_config")), "agent", "model", "name"))
        yield Usage(tokens, model, stats.number("instance_cost") or None, total=True)
    if status := run.string("info", "exit_status"):
        # "submitted (exit_cost)" is what the harness saved of a run that it had to end.
        reason = status.removeprefix("submitted (").removesuffix(")")
        kind, meaning = EXITS.get(reason, (Kind.ERROR, "the harness ended the run"))
        at, in_order = run.at("info", "exit_status"), reason in ("submitted", "exit_command")
        yield Event(Kind.END, at) if in_order else Event(kind, at, f"{status}: {meaning}")


adapter = RunPerRecord(_is_run, _run)
