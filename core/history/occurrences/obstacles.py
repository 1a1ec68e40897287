"""Failures that the agent got past without changing the code, and how it did so."""

from collections.abc import Iterator, Sequence
from posixpath import basename

from ...diagnose.problems import recoveries
from ...model import LOOKS, Action, FailureClass, Role, Status, Step, by_agent
from ...normalize import signature_of, without_paths
from ...observe.failures import read_failure
from ...observe.scanner import text_of
from ...shell import Command
from ...shell.programs import READERS
from ...words import label
from ..occurrence import COMMAND, FILE, PROGRAM, Occurrence, OccurrenceKind, Remedy
from . import remedies
from .commands import acts, head, is_quotable, whole
from .reading import Reading

NEAR = 12  # calls; a success that comes later was not what the agent was working on
# These are the work itself, or a harness's everyday nudges.
_NO_OBSTACLE = {FailureClass.ASSERTION, FailureClass.EDIT_MISMATCH, FailureClass.UNREAD_FILE}
_NOT_RUN = (Status.CANCELLED, Status.DENIED, Status.MISSING)


def obstacles(reading: Reading) -> Iterator[Occurrence]:
    mended = recoveries(reading.run.steps)
    for steps in by_agent(reading.run.steps).values():
        calls = [step for step in steps if step.outcome]
        counted_to: dict[str, int] = {}  # by signature, so that tries before one remedy count once
        for at, step in enumerate(calls):
            if not _may_be_obstacle(step):
                continue
            near = calls[at + 1 : at + 1 + NEAR]
            later = _until_mended(reading, step, near, mended.get(step.number))
            found = _obstacle(reading, step, later) if later else None
            if found and step.number > counted_to.get(found.signature, 0):
                counted_to[found.signature] = later[-1].number
                yield reading.costing(found, step.number, later[-1].number - 1)


def _may_be_obstacle(step: Step) -> bool:
    facts = step.facts
    if not facts.failure or step.status in _NOT_RUN or step.failure_class in _NO_OBSTACLE:
        return False
    is_file_tool = not facts.shell and facts.action is not Action.OTHER
    return not is_file_tool or (
        facts.action in LOOKS and step.failure_class is FailureClass.NOT_FOUND
    )


def _until_mended(
    reading: Reading, failed: Step, later: Sequence[Step], mended_by: Step | None
) -> Sequence[Step]:
    """The calls up to the one that worked. There are none if it took a change to the code."""
    for count, step in enumerate(later, 1):
        if step is mended_by or _gets_further(reading, failed, step):
            return later[:count]
        edits = any(change.role in (Role.CODE, Role.TEST) for change in step.facts.changes)
        if edits and failed.failure_class is not FailureClass.MISSING_PROGRAM:
            break
    return ()


def _gets_further(reading: Reading, failed: Step, step: Step) -> bool:
    """A check that now starts may fail for reasons of its own, and a program has stand-ins."""
    if step.facts.check and step.failure_class is FailureClass.ASSERTION:
        return step.facts.shell and step.facts.action is failed.facts.action
    if not step.succeeded or failed.facts.check or not (tried := reading.commands(failed)):
        return False
    ours = _failing(tried, _missing(failed.quotes.get("failure", "")))
    others = (each for each in reading.commands(step) if each.program != ours.program)
    is_missing = failed.failure_class is FailureClass.MISSING_PROGRAM
    return any(remedies.does_the_same(each, ours, is_missing) for each in others)


def _obstacle(reading: Reading, step: Step, later: Sequence[Step]) -> Occurrence | None:
    message = reading.relative(step.quotes.get("failure", ""))
    found: list[Remedy] = []
    if step.facts.action in LOOKS and step.failure_class is FailureClass.NOT_FOUND:
        subject = reading.path(step) or ""
        signature = subject and f"{FILE} {subject}"
        found += _other_places(reading, subject, later)
    elif commands := reading.commands(step):
        name = _missing(message)
        command = _failing(commands, name)
        subject, signature = name, f"{PROGRAM} {name}"
        if not (step.failure_class is FailureClass.MISSING_PROGRAM and _names(command, name)):
            # One cause, such as packages that are not installed, stops all of a program's tasks.
            subject, starter = head(command), command.launcher.partition(":")[0] or command.program
            signature = f"{COMMAND} {starter} {name or _gist(message) or subject}"
        found += _changes(reading, command, step, later)
    else:
        subject, signature = label(step), message and f"{COMMAND} {label(step)} {_gist(message)}"
    if step.facts.check and step.failure_class is FailureClass.SYNTAX:
        # Code that does not compile is the work itself, unless a step such as generating it helps.
        found = [each for each in found if each.how == "first"]
        signature = signature if found else ""
    if not signature or subject == "." or (subject in READERS and not found):  # it names nothing
        return None
    is_own_idea = not any(each.facts.obeys for each in later)  # and not what some output ordered
    found = [each for each in found if is_quotable(each.text) and is_quotable(each.replaces or "-")]
    return Occurrence(
        OccurrenceKind.OBSTACLE,
        signature,
        step.number,
        subject,
        step.failure_class,
        message or None,
        tuple(dict.fromkeys(found)) if is_own_idea and is_quotable(subject) else (),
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
    working = filter(acts, reversed(commands))
    return next(named, None) or next(working, commands[-1])


def _other_places(reading: Reading, path: str, later: Sequence[Step]) -> Iterator[Remedy]:
    step = later[-1]
    other = reading.path(step) or ""
    if other != path and basename(other) == basename(path) and not remedies.is_slip(path, other):
        yield Remedy("instead", other)


def _changes(
    reading: Reading, failed: Command, step: Step, later: Sequence[Step]
) -> Iterator[Remedy]:
    is_missing, commands = (
        step.failure_class is FailureClass.MISSING_PROGRAM,
        reading.commands(later[-1]),
    )
    same = [each for each in commands if remedies.does_the_same(each, failed, is_missing)]
    worked = min(same, key=lambda each: each.name != failed.name, default=None)
    if not worked or remedies.is_typo(failed, worked):
        return
    if head(worked) != head(failed):
        yield from remedies.other_command(failed, worked, is_missing)
        return
    yield from remedies.other_arguments(failed, worked)
    before = [each for call in later[:-1] if call.succeeded for each in reading.commands(call)]
    tried = set(map(whole, reading.commands(step)))
    between = [e for e in (*before, *commands[: commands.index(worked)]) if whole(e) not in tried]
    yield from remedies.other_folder(failed, worked, between)
    yield from remedies.first_steps(failed, between)
