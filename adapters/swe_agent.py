"""A SWE-agent `.traj`: each step is a line of text for its shell, and what that printed."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from ..core.model import (
    Action,
    Event,
    Gap,
    Item,
    Json,
    Kind,
    NewRun,
    Place,
    Result,
    Status,
    Tokens,
    Usage,
)
from ..core.shell import words_of
from .records import Record
from .shared.content import listed, text_of, within
from .shared.values import as_float, as_int, as_list, as_str, as_text, decoded, dig
from .source import Source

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


def recognise(head: Sequence[Record]) -> bool:
    return any(map(_is_run, head))


def read(source: Source) -> Iterator[Item]:
    for record in filter(_is_run, source.records()):
        yield NewRun()
        run, place = record.value, record.at()
        yield from _opening(run, place)
        yield from (_call(step, at) for step, at in listed(run, place, "trajectory"))
        yield from _closing(run, place)
        yield NO_EXIT_CODES


def _is_run(record: Record) -> bool:
    steps = record.value.get("trajectory")
    first = next(iter(as_list(steps)), None)
    started = isinstance(first, dict) and first.keys() >= {"action", "observation"}
    return started or (steps == [] and "history" in record.value)


def _opening(run: Json, place: Place) -> Iterator[Event]:
    """The task is only in `history`, which goes on to repeat the trajectory."""
    own = (each for each in listed(run, place, "history") if not each[0].get("is_demo"))
    for message, at in takewhile(lambda each: each[0].get("role") != "assistant", own):
        kind = Kind.PROMPT if message.get("role") == "user" else Kind.NOTE
        yield Event(kind, at, text_of(message.get("content")))


def _call(step: dict[str, Json], place: Place) -> Event:
    action, text = as_text(step.get("action")).strip(), as_text(step.get("observation"))
    call = Event(Kind.CALL, place, as_text(step.get("thought")).strip(), tool="bash")
    call.arguments = {"command": action}
    said = next((status for status, told in HARNESS_SAYS.items() if told.search(text)), None)
    call.result = Result(within(place, "observation") if text else place, text, said)
    name = (action.split(maxsplit=1) or ["exit"])[0]
    if name == "exit" or name.startswith("exit_"):  # the step in which the harness ends the run
        call.tool, call.arguments, call.action = name, {}, Action.OTHER
    elif name in COMMANDS:
        call.tool, call.arguments = name, _arguments(name, action)
        if name in ON_OPEN_FILE and (path := dig(decoded(step.get("state")), "open_file")):
            call.arguments.setdefault("path", path)
        call.result.status = said or (Status.ERROR if REJECTED.match(text) else Status.OK)
    return call


def _arguments(name: str, action: str) -> dict[str, Json]:
    if lines := LINE_EDIT.match(action):
        return {"lines": lines[1], "text": lines[2].removesuffix("end_of_edit")}
    if not (words := words_of(action)):
        return {"input": action}
    flags = {flag[2:]: value for flag, value in pairwise(words) if flag.startswith("--")}
    if "--view_range" in words:
        flags["view_range"] = " ".join(words[words.index("--view_range") + 1 :])
    return dict(zip(COMMANDS[name], words[1:], strict=False)) | flags


def _closing(run: Json, place: Place) -> Iterator[Item]:
    stats = dig(run, "info", "model_stats")
    tokens = Tokens(as_int(dig(stats, "tokens_sent")), as_int(dig(stats, "tokens_received")))
    if tokens.input or tokens.output:  # a replay records zeros
        model = as_str(dig(decoded(run.get("replay_config")), "agent", "model", "name"))
        yield Usage(tokens, model, as_float(dig(stats, "instance_cost")) or None, total=True)
    if status := as_str(dig(run, "info", "exit_status")):
        at = within(place, "info", "exit_status")
        # "submitted (exit_cost)" is what the harness saved of a run that it had to end.
        reason = status.removeprefix("submitted (").removesuffix(")")
        if reason in ("submitted", "exit_command"):
            yield Event(Kind.END, at)
        else:
            kind, meaning = EXITS.get(reason, (Kind.ERROR, "the harness ended the run"))
            yield Event(kind, at, f"{status}: {meaning}")
