"""Failures that the agent got past without changing the code, and how it did so."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from posixpath import basename

from ...diagnose.problems import recoveries
from ...model import LOOKS, Action, Cause, Role, Status, Step, by_agent
from ...normalize import signature_of, without_paths
from ...observe.commands import effect_of_command
from ...observe.failures import read_failure
from ...observe.scanner import text_of
from ...shell import Command
from ...words import label
from ..occurrence import COMMAND, FILE, PROGRAM, Occurrence, OccurrenceKind, Remedy
from .commands import head, is_advisable, is_quotable, whole, words_of
from .reading import Reading

NEAR = 12  # calls; a success that comes later was not what the agent was working on
# These are the work itself, or a harness's everyday nudges.
_NO_OBSTACLE = {Cause.ASSERTION, Cause.EDIT_MISMATCH, Cause.UNREAD_FILE}
_NOT_RUN = (Status.CANCELLED, Status.DENIED, Status.MISSING)
_PREPARING = ("source", ".", "export", "unset")


def obstacles(reading: Reading) -> Iterator[Occurrence]:
    mended = recoveries(reading.run.steps)
    for steps in by_agent(reading.run.steps).values():
        calls = [step for step in steps if step.outcome]
        counted_to: dict[str, int] = {}  # by signature, so that tries before one remedy count once
        for at, step in enumerate(calls):
            if not _may_be_obstacle(step):
                continue
            later = _until_mended(step, calls[at + 1 : at + 1 + NEAR], mended.get(step.number))
            found = _obstacle(reading, step, later) if later else None
            if found and step.number > counted_to.get(found.signature, 0):
                counted_to[found.signature] = later[-1].number
                yield reading.costing(found, step.number, later[-1].number - 1)


def _may_be_obstacle(step: Step) -> bool:
    facts = step.facts
    if not facts.failure or step.status in _NOT_RUN or step.cause in _NO_OBSTACLE:
        return False
    if facts.check and step.cause is Cause.SYNTAX:
        return False
    is_file_tool = not facts.shell and facts.action is not Action.OTHER
    return not is_file_tool or (facts.action in LOOKS and step.cause is Cause.NOT_FOUND)


def _until_mended(failed: Step, later: Sequence[Step], mended_by: Step | None) -> Sequence[Step]:
    """The calls up to the one that worked. There are none if it took a change to the code."""
    for count, step in enumerate(later, 1):
        if step is mended_by or _gets_further(failed, step, count):
            return later[:count]
        if any(change.role in (Role.CODE, Role.TEST) for change in step.facts.changes):
            break
    return ()


def _gets_further(failed: Step, step: Step, distance: int) -> bool:
    """A check that now starts may fail for reasons of its own, and a program has stand-ins."""
    if step.facts.action is not failed.facts.action or not step.facts.shell:
        return False
    starts = step.facts.check and step.cause is Cause.ASSERTION
    stands_in = failed.cause is Cause.MISSING_PROGRAM and distance == 1 and step.succeeded
    return bool(starts or stands_in)


def _obstacle(reading: Reading, step: Step, later: Sequence[Step]) -> Occurrence | None:
    message = reading.relative(step.quotes.get("failure", ""))
    remedies: list[Remedy] = []
    if step.facts.action in LOOKS and step.cause is Cause.NOT_FOUND:
        subject = reading.path(step) or ""
        signature = subject and f"{FILE} {subject}"
        remedies += _other_places(reading, subject, later)
    elif commands := reading.commands(step):
        name = _missing(message)
        command = _failing(commands, name)
        subject, signature = name, f"{PROGRAM} {name}"
        if not (step.cause is Cause.MISSING_PROGRAM and _names(command, name)):
            # One cause, such as packages that are not installed, stops all of a program's tasks.
            subject, starter = head(command), command.launcher.partition(":")[0] or command.program
            signature = f"{COMMAND} {starter} {name or _gist(message) or subject}"
        changes = _changes(reading, command, step, later)
        remedies += (remedy for remedy in changes if is_advisable(remedy.text))
    else:
        subject, signature = label(step), message and f"{COMMAND} {label(step)} {_gist(message)}"
    if not signature:
        return None
    is_own_idea = not any(each.facts.obeys for each in later)  # and not what some output ordered
    return Occurrence(
        OccurrenceKind.OBSTACLE,
        signature,
        step.number,
        subject,
        step.cause,
        message or None,
        tuple(dict.fromkeys(remedies)) if is_own_idea and is_quotable(subject) else (),
    )


def _missing(message: str) -> str:
    """The program, module or file that an error names."""
    subject = read_failure(message, None).subject
    name = without_paths(text_of(subject)) if subject else ""
    return "" if name.isdigit() else name  # a shell's line number


def _gist(message: str) -> str:
    return without_paths(signature_of(message))[:200]


def _names(command: Command, name: str) -> bool:
    """Whether this is the program of a command, or one of its launchers."""
    return bool(name) and name in map(basename, head(command).split())


def _failing(commands: Sequence[Command], name: str) -> Command:
    """The one that the error names, or else the last that does any work."""
    named = (each for each in commands if _names(each, name))
    working = (each for each in reversed(commands) if effect_of_command(each).programs)
    return next(named, None) or next(working, commands[-1])


def _other_places(reading: Reading, path: str, later: Sequence[Step]) -> Iterator[Remedy]:
    step = later[-1]
    other = reading.path(step) or ""
    if other != path and basename(other) == basename(path) and is_quotable(other):
        yield Remedy("instead", other)


def _changes(
    reading: Reading, failed: Command, step: Step, later: Sequence[Step]
) -> Iterator[Remedy]:
    """Every way in which the call that worked differs. Other sessions show which one matters."""
    commands = reading.commands(later[-1])
    if not commands:
        return
    ours = words_of(failed)
    worked = next((each for each in commands if each.name == failed.name), _failing(commands, ""))
    theirs, program = words_of(worked), failed.path.raw if failed.path else ""
    if head(worked) != head(failed):
        if program in theirs[1:] and worked.name != failed.name:  # behind an unknown launcher
            yield Remedy("instead", " ".join(theirs[: theirs.index(program, 1) + 1]))
        elif _stands_in(worked, failed, step):
            yield Remedy("instead", head(worked))
            if head(worked).split()[1:] == head(failed).split()[1:]:  # `python3` for `python`
                yield Remedy("instead", theirs[0])
        return
    for change, _, _, start, end in SequenceMatcher(None, ours, theirs).get_opcodes():
        if change == "insert" or (change == "replace" and theirs[start].startswith("-")):
            yield Remedy("with", " ".join(theirs[start:end]))
        elif change == "replace":
            yield Remedy("instead", whole(worked))
    if worked.folder != failed.folder and not worked.folder.startswith(("/", "~")):
        yield Remedy("in", worked.folder or ".")
    before = [each for call in later[:-1] if call.succeeded for each in reading.commands(call)]
    tried = set(map(whole, reading.commands(step)))
    for command in (*before, *commands[: commands.index(worked)]):
        prepares = command.program in _PREPARING or effect_of_command(command).programs
        if prepares and command.name != failed.name and whole(command) not in tried:
            yield Remedy("first", whole(command))
            yield from [Remedy("first", head(command))] * (not command.operands)


def _stands_in(worked: Command, failed: Command, step: Step) -> bool:
    """Whether another command did the same job, and is not just what the agent did next."""
    is_check = bool(effect_of_command(worked).checks and effect_of_command(failed).checks)
    return worked.name == failed.name or is_check or step.cause is Cause.MISSING_PROGRAM
