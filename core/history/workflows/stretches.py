"""Cuts a run into the stretches of commands that a script could have run in one go."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from ...model import Action, Kind, Role, Run, Status, Step, by_agent
from ...observe.commands import Effect, effect_of_command
from ...shell import Command, Word, commands_of, has_control_flow, split_cd
from ...shell.programs import join_folder
from .invocations import (
    ASSIGNMENT,
    Argument,
    Chain,
    Invocation,
    Unknown,
    does_work,
    folder_argument,
    line_of,
    work_of,
)

_PASS_THROUGH = ("cat", "tee", "head", "tail")  # their exit status says nothing of their input
_NEVER_FAIL = ("echo", "printf", "true", ":", "pwd", "sleep", "export", "cd")  # `cd` is the folder
NO_STEP = -1  # a condition that no step of a script can stand for
ELLIPSIS = "…"
# Before a folder that a line ended in. Only some harnesses start the next call there.
_PERHAPS = "$PWD/"
# What a cut line is known to end in, if its facts say that it commits.
_CUT_COMMIT = Invocation(
    "git commit",
    (Argument("git"), Argument("commit"), Argument("-m"), Argument(ELLIPSIS, Unknown.CUT)),
    ("-m",),
)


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


class Use(Struct, frozen=True, gc=False):
    """An invocation, and where it stands in the history."""

    invocation: Invocation
    run_id: str
    step: int
    request: int  # equal for the calls that one model request made
    worked: bool  # nothing shows that it failed
    confirmed: bool  # its exit status or its report shows that it did not
    part: Part


Stretch = list[Use]


def stretches_of(run: Run, whole_lines: Mapping[int, str]) -> Iterator[Stretch]:
    """A prompt or an edit ends a stretch. Looks are passed over.

    `whole_lines` has, by step, the lines that are known beyond `Step.line`.
    """
    late = {step.parent: step for step in run.steps if step.kind is Kind.RESULT}
    for agent, steps in by_agent(run.steps).items():
        charges = [c for c in run.header.charges if c.agent == agent and not c.total]
        requests = sorted({charge.step for charge in charges})
        stretch: Stretch = []
        folder = "."
        for step in steps:
            parts: list[Part | None] = [None] if _interrupts(step) else []
            ending = late.get(step.number, step)
            if step.facts.shell and step.kind is Kind.CALL:
                root = run.session.folder
                start = join_folder("", _relative(step.folder, root)) if step.folder else folder
                parts, left = _read(step, whole_lines, root, start)
                folder = folder if step.folder else left  # a call's own folder is its alone
            # Without usage for each request, every call counts as one.
            request = bisect_right(requests, step.number) if len(requests) > 1 else step.number
            for part in parts:
                if part is None:
                    yield from filter(None, [stretch])
                    stretch = []
                    continue
                if stretch and stretch[-1].invocation == part.invocation:  # the last try counts
                    stretch.pop()
                outcome = _worked(ending), _is_confirmed(part, ending)
                stretch.append(Use(part.invocation, run.id, step.number, request, *outcome, part))
        yield from filter(None, [stretch])


def _interrupts(step: Step) -> bool:
    """Whether the person or the model does something here that no script could."""
    if step.kind is Kind.PROMPT or step.facts.action in (Action.ASK, Action.DELEGATE):
        return True
    edits = step.facts.action is Action.EDIT and not step.facts.shell
    return edits and any(change.role is not Role.SCRATCH for change in step.facts.changes)


def _worked(ending: Step) -> bool:
    """A call that was never seen to end, such as a server, would hang a script."""
    return ending.succeeded and not ending.failed and ending.status is not Status.RUNNING


def _is_confirmed(part: Part, ending: Step) -> bool:
    check = ending.facts.check
    passed = check and check.ok and check.kind == part.invocation.check
    has_no_complaint = part.invocation.check and not ending.facts.result_size
    return _worked(ending) and bool(passed or has_no_complaint or not part.masked)


def _read(
    step: Step, whole_lines: Mapping[int, str], root: str | None, folder: str
) -> tuple[list[Part | None], str]:
    """A call's parts, with None for an interruption, and the folder that it leaves."""
    line = whole_lines.get(step.number) or step.line or ""
    cut = step.number not in whole_lines and line.endswith(ELLIPSIS)
    if folder == f"{_PERHAPS}{split_cd(line)[0]}":  # it goes there again, so it was not there
        folder = "."
    parsed = parse_line(line, root, folder, cut)
    left = _folder_left(parsed, folder, step)
    hidden = len(step.facts.programs) - len(parsed.programs)
    if hidden < -cut:  # it is code in another language
        return [], folder
    found = [None if each.invocation.handwritten else each for each in parsed.parts]
    if cut and hidden > 0 and step.facts.commits and "git:commit" not in parsed.programs:
        found, hidden = [*found, _cut_commit(parsed, line)], hidden - 1
    return [*found, None] if cut and hidden > 0 else found, left


def _folder_left(parsed: ParsedLine, folder: str, step: Step) -> str:
    if parsed.only_moves:
        return parsed.ends_in if _worked(step) else folder
    is_settled = parsed.ends_in in (folder, ".") or parsed.ends_in.startswith(_PERHAPS)
    return parsed.ends_in if is_settled else _PERHAPS + parsed.ends_in


def _cut_commit(parsed: ParsedLine, line: str) -> Part:
    """It is taken to depend on all that came before it."""
    before = {at for part in parsed.parts for at in (part.position, *part.conditions)}
    commit = replace(_CUT_COMMIT, folder=folder_argument(parsed.ends_in))
    return Part(commit, max(before, default=0) + 1, frozenset(before), written=line)
