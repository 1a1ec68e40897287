"""Failures that the agent got past without changing the code, and how the next call differed."""

import re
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
from ..summary import COMMAND, FILE, PROGRAM, Occurrence, OccurrenceKind, Remedy
from .reading import Reading, acts, head, is_quotable, whole
from .remedies import differences, does_the_same, first_steps, is_slip

NEAR = 12  # calls; a success that comes later was not what the agent was working on
_NOT_RUN = (Status.CANCELLED, Status.DENIED, Status.MISSING)


def obstacles(reading: Reading) -> Iterator[Occurrence]:
    mended = recoveries(reading.run.steps)
    for steps in by_agent(reading.run.steps).values():
        calls = [step for step in steps if step.outcome]
        counted_to: dict[str, int] = {}  # by signature, so that tries before one remedy count once
        for at, step in enumerate(calls):
            if not step.facts.failure or step.status in _NOT_RUN:
                continue
            near = calls[at + 1 : at + 1 + NEAR]
            later = _until_mended(reading, step, near, mended.get(step.number))
            found, end = _obstacle(reading, step, later), (later or [step])[-1].number
            if found and step.number > counted_to.get(found.signature, 0):
                counted_to[found.signature] = end
                yield reading.costing(found, step.number, max(step.number, end - 1))


def _until_mended(
    reading: Reading, failed: Step, near: Sequence[Step], mended_by: Step | None
) -> Sequence[Step]:
    """The calls up to the one that worked. There are none if it took a change to the code."""
    tried = _failing(reading, failed)
    for count, step in enumerate(near, 1):
        edits = (e for e in step.facts.changes if e.role is not Role.SCRATCH and not e.deletes)
        if any(edits) and failed.failure_class is not FailureClass.MISSING_PROGRAM:
            break
        is_retry = tried and _gets_further(failed, step) and _retry(reading, tried, failed, step)
        if is_retry or step is mended_by:
            return near[:count]
    return ()


def _gets_further(failed: Step, step: Step) -> bool:
    """A check that now starts may fail for reasons of its own."""
    if step.facts.failure:
        return _judges_code(step) and not _judges_code(failed)
    was, now = failed.facts.check, step.facts.check
    is_narrower = was and now and (now.passed or 0) < (was.passed or 0)
    return step.succeeded and not (is_narrower or step.facts.ran_nothing)


def _judges_code(step: Step) -> bool:
    """Whether the failure is a check's verdict on the code, which is the work itself."""
    check, cause = step.facts.check, step.failure_class
    is_lint = cause is FailureClass.OTHER and re.search(r"\.\w+:\d", step.quote or "")
    return cause is FailureClass.ASSERTION or bool(
        check and (is_lint or cause is FailureClass.SYNTAX)
    )


def _failing(reading: Reading, step: Step) -> Command | None:
    """The command that the error names, or else the last that does any work."""
    commands, name = reading.commands(step), _missing(step)
    named = [each for each in commands if name in map(basename, head(each).split())]
    return next(iter([*named, *filter(acts, reversed(commands)), *commands[-1:]]), None)


def _retry(reading: Reading, tried: Command, failed: Step, step: Step) -> Command | None:
    is_missing = failed.failure_class is FailureClass.MISSING_PROGRAM
    same = [each for each in reading.commands(step) if does_the_same(each, tried, is_missing)]
    return min(same, key=lambda each: (each.name != tried.name, not acts(each)), default=None)


def _obstacle(reading: Reading, step: Step, later: Sequence[Step]) -> Occurrence | None:
    message, name = reading.relative(step.quotes.get("failure", "")), _missing(step)
    gist = name or without_paths(signature_of(message))[:200]
    found: list[Remedy] = []
    if _has_strayed(reading, step):
        subject, signature, found = "cd", f"{COMMAND} cd", [Remedy("back", ".")]
    elif not later:
        return None
    elif step.facts.action in LOOKS and step.failure_class is FailureClass.NOT_FOUND:
        subject, other = reading.path(step) or "", reading.path(later[-1]) or ""
        signature = subject and f"{FILE} {subject}"
        if other != subject and basename(other) == basename(subject):
            found = [] if is_slip(subject, other) else [Remedy("at", other, subject)]
    elif command := _failing(reading, step):
        paths = (re.sub(r"/\.*$", "", word.raw) for word in command.operands if "/" in word.raw)
        subject = " ".join([head(command), *list(filter(is_quotable, paths))[:1]])
        starter = command.launcher.partition(":")[0] or command.program
        signature = f"{COMMAND} {starter} {gist or subject}"
        if name and step.failure_class is FailureClass.MISSING_PROGRAM:
            signature = f"{PROGRAM} {name}"
            # A program that only the output names is not repeated.
            subject = name if name in map(basename, subject.split()) else subject
        found = list(_remedies(reading, command, step, later))
    elif step.facts.action is Action.OTHER and message:
        subject, signature = label(step), f"{COMMAND} {label(step)} {gist}"
    else:
        return None
    if (
        not signature
        or subject == "."
        or (not found and (subject in READERS or _judges_code(step)))
    ):
        return None
    is_own_idea = not any(each.facts.obeys for each in later)  # and not what some output ordered
    found = [each for each in found if is_quotable(each.text) and is_quotable(each.replaces or "-")]
    remedies = tuple(dict.fromkeys(found)) if is_own_idea and is_quotable(subject) else ()
    cause, kind = step.failure_class, OccurrenceKind.OBSTACLE
    return Occurrence(kind, signature, step.number, subject, cause, message or None, remedies)


def _missing(step: Step) -> str:
    """The program, module or file that an error names."""
    subject = read_failure(step.quotes.get("failure", ""), None).subject
    name = without_paths(text_of(subject)) if subject else ""
    return "" if name.isdigit() else name  # a shell's line number


def _has_strayed(reading: Reading, step: Step) -> bool:
    """Whether it started in a subfolder, and failed on a path that starts at the project's root."""
    folder = reading.relative(step.folder or ".")
    is_below = folder != "." and not folder.startswith(("/", "~")) and not _judges_code(step)
    path = rf"\s(?:\./)?{re.escape(folder)}(?![^\s/])"
    is_named = folder in step.quotes.get("failure", "")
    return bool(is_below and is_named and re.search(path, step.line or ""))


def _remedies(
    reading: Reading, tried: Command, failed: Step, later: Sequence[Step]
) -> Iterator[Remedy]:
    *before, step = later
    if not (_gets_further(failed, step) and (worked := _retry(reading, tried, failed, step))):
        return
    commands = reading.commands(step)
    between = [each for call in before if call.succeeded for each in reading.commands(call)]
    between += commands[: commands.index(worked)]
    between = [each for each in between if whole(each) not in map(whole, reading.commands(failed))]
    was, now = reading.folder(failed, tried), reading.folder(step, worked)
    moves = [each for each in between if each.program == "cd" and each.operands and not each.then]
    now = moves[-1].operands[0].text if moves and now == was else now  # some shells stay there
    is_lasting = reading.last_worked.get((failed.line, failed.folder), 0) < failed.number
    if now != was and not now.startswith(("/", "~", "$", "..")) and (is_lasting or moves):
        yield Remedy("back" if now == "." else "in", now)
    if is_lasting:
        yield from differences(tried, worked, failed.failure_class, _judges_code(failed))
    if worked.program == tried.program:
        yield from first_steps(tried, between)
