"""Reads a command line as invocations, each with its folder and what decided whether it ran."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from ...observe.commands import Effect, effect_of_command
from ...shell import Command, Word, commands_of, has_control_flow
from ...shell.programs import join_folder
from .invocations import ASSIGNMENT, Chain, Invocation, does_work, folder_argument, line_of, work_of

_PASS_THROUGH = ("cat", "tee", "head", "tail")  # their exit status says nothing of their input
_NEVER_FAIL = ("echo", "printf", "true", ":", "pwd", "sleep", "export", "cd")  # `cd` is the folder
NO_STEP = -1  # a condition that no step of a script can stand for


class Part(Struct, frozen=True):
    """An invocation in its line."""

    invocation: Invocation
    position: int = 0
    conditions: frozenset[int] = frozenset()  # the positions of what decided whether it ran
    masked: bool = False  # the line can succeed though it fails
    written: str = ""  # with its conditions and its pipe


class ParsedLine(Struct, frozen=True):
    parts: tuple[Part, ...]
    programs: frozenset[str]  # as the observer counts them
    ends_in: str  # a folder
    only_moves: bool  # it does nothing but change to that


@lru_cache(maxsize=4096)
def parse_line(line: str, root: str | None, folder: str, cut: bool) -> ParsedLine:
    """`root` is the project's folder. The line starts in `folder`. With `cut`, its end is lost."""

    def place(command: Command) -> str:
        return join_folder("", _relative(join_folder(folder, command.started_in or "."), root))

    ends_in = place(commands_of(f"{line}\n:")[-1]) if "cd" in line and commands_of(line) else folder
    commands = [replace(each, started_in=place(each)) for each in _uncaptured(line)]
    at_root = all(each.started_in == "." for each in commands if each.program != "cd")
    if at_root and _relative(line, root) != line:  # elsewhere, `.` would be another folder
        line = _relative(line, root)
        commands = [replace(each, started_in=".") for each in _uncaptured(line)]
    effects = [effect_of_command(command) for command in commands]
    parts = list(_parts(commands, effects, cut))
    if parts and has_control_flow(line):
        parts = [Part(_block(line, folder, [part.invocation for part in parts]))]
    return ParsedLine(
        tuple(parts),
        frozenset(program for effect in effects for program in effect.programs),
        ends_in,
        [command.program for command in commands] == ["cd"],
    )


def _uncaptured(line: str) -> list[Command]:
    return [command for command in commands_of(line) if not command.captured]


def _block(line: str, folder: str, inside: list[Invocation]) -> Invocation:
    return Invocation(
        name=" ".join(dict.fromkeys(each.name for each in inside)),
        arguments=(),
        folder=folder_argument(folder),
        shell_text=line,
        edits=any(each.edits for each in inside),
        handwritten=any(each.handwritten for each in inside),
    )


def _relative(line: str, root: str | None) -> str:
    """With the project's folder as `.`, so that its checkouts are alike."""
    if not root or len(root) < 2:
        return line
    inside = rf"(?<![\w/:.-]){re.escape(root.rstrip('/'))}(?:(/)(?=[\w.])|/?(?![\w.-]))"
    return re.sub(inside, lambda match: "./" if match[1] else ".", line)


def _parts(commands: list[Command], effects: list[Effect], cut: bool) -> Iterator[Part]:
    """Whatever `&&` follows counts as a condition of all the rest, which may be a group."""
    variables: list[Word] = []
    after = None
    conditions: list[tuple[int, str]] = []
    chains = list(_chains(list(zip(commands, effects, strict=True))))
    for position, chain in enumerate(chains):
        first, text = chain[0][0], line_of([each for each, _ in chain])
        if first.program == "export":
            variables += [word for word in first.words if ASSIGNMENT.match(word.text)]
        if _activates(chain):
            after = text
            continue
        if invocation := work_of(chain, variables, cut and chain is chains[-1]):
            yield Part(
                replace(invocation, after=after),
                position,
                frozenset(at for at, _ in conditions),
                masked=len(chain) > 1 or _is_masked(chains[position:]),
                written=" && ".join([*(each for _, each in conditions), text]),
            )
        if _is_condition(chain, chains[position + 1 :]):
            is_own_status = all(each.program in _PASS_THROUGH for each, _ in chain[1:])
            conditions.append((position if is_own_status else NO_STEP, text))


def _activates(chain: Chain) -> bool:
    (command, _), *rest = chain
    paths = [word.text.rpartition("/")[2] for word in command.words]
    return command.program in ("source", ".") and paths == ["activate"] and not rest


def _is_condition(chain: Chain, later: list[Chain]) -> bool:
    """Whether the rest of the line depends on it. What is sourced can set anything, or exit."""
    command, effect = chain[0]
    if any(each.program in ("source", ".") for each, _ in chain):
        return True
    if any(each.program == "cd" for each, _ in chain):
        # A step's folder stands for it, unless it may fail unheeded or no step runs there.
        there = takewhile(lambda pair: pair[0].program != "cd", (p for each in later for p in each))
        return len(chain) > 1 or not any(does_work(*pair) for pair in there)
    is_idle = len(chain) == 1 and command.program in _NEVER_FAIL and not effect.edits
    # After `||`, a group can hold later commands too.
    return not is_idle and (chain[-1][0].then == "&&" or any(c.then == "||" for c, _ in chain))


def _is_masked(chains: list[Chain]) -> bool:
    """Whether the last can run, and succeed, after the first has failed."""
    rest = [command for chain in chains for command, _ in chain]
    return any(each.then == "||" for each in rest) or any(
        c[-1][0].then != "&&" for c in chains[:-1]
    )


def _chains(commands: Chain) -> Iterator[Chain]:
    """The runs of commands that pipes or `||` join."""
    chain: Chain = []
    for command, effect in commands:
        chain.append((command, effect))
        if command.then not in ("|", "|&", "||"):
            yield chain
            chain = []
    if chain:
        yield chain
