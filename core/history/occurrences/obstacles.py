"""Failures that the agent got past without changing the code, and how the next call differed."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from posixpath import basename, dirname, splitext

from ...diagnose.problems import recoveries
from ...model import LOOKS, Action, FailureClass, Role, Status, Step, by_agent
from ...normalize import signature_of, without_paths
from ...observe.failures import read_failure
from ...observe.scanner import text_of
from ...shell import Command
from ...shell.programs import READERS
from ...words import label
from ..summary import COMMAND, FILE, PROGRAM, SANDBOX, STRAYED, Occurrence, OccurrenceKind, Remedy
from .reading import Reading, acts, head, is_quotable, task, whole, words_of
from .remedies import differences, does_the_same, first_steps, is_slip

NEAR = 12  # calls; a success that comes later was not what the agent was working on
_SANDBOXED = re.compile(r"\b(?:listen|bind|socket|connect)|\.(?:git|ssh)/")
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
            found, end = _obstacle(reading, step, later, near), (later or [step])[-1].number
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
    is_pending = step.status is Status.RUNNING and not step.facts.asks_approval
    return step.succeeded and not (is_narrower or is_pending or step.facts.ran_nothing)


def _judges_code(step: Step) -> bool:
    """Whether the failure is a check's verdict on the code, which is the work itself."""
    check, cause = step.facts.check, step.failure_class
    is_lint = cause is FailureClass.OTHER and re.search(r"\.\w+:\d", step.quote or "")
    is_diagnosed = check and (is_lint or cause is FailureClass.SYNTAX)
    return cause is FailureClass.ASSERTION or bool(is_diagnosed)


def _failing(reading: Reading, step: Step) -> Command | None:
    """The command that the error names, or else the last that does any work."""
    commands, name = reading.commands(step), _missing(step)
    named = [each for each in commands if name in map(basename, head(each).split())]
    return next(iter([*named, *filter(acts, reversed(commands)), *commands[-1:]]), None)


def _retry(reading: Reading, tried: Command, failed: Step, step: Step) -> Command | None:
    is_missing = failed.failure_class is FailureClass.MISSING_PROGRAM
    same = [each for each in reading.commands(step) if does_the_same(each, tried, is_missing)]
    return min(same, key=lambda each: (each.name != tried.name, not acts(each)), default=None)


def _obstacle(
    reading: Reading, step: Step, later: Sequence[Step], near: Sequence[Step]
) -> Occurrence | None:
    message, name = reading.relative(step.quotes.get("failure", "")), _missing(step)
    gist = name or without_paths(signature_of(message))[:200]
    found: list[Remedy] = []
    if _has_strayed(reading, step):
        subject, signature, found = "cd", STRAYED, [Remedy("back", "root")]
    elif (command := _failing(reading, step)) and _is_sandboxed(step, later):
        subject = " ".join([command.program, *task(command)])
        signature, found = f"{SANDBOX} {subject}", [Remedy("outside", "sandbox", subject)]
    elif not later:
        return None
    elif step.facts.action in LOOKS and step.failure_class is FailureClass.NOT_FOUND:
        subject = reading.path(step) or ""
        signature, found = subject and f"{FILE} {subject}", _places(reading, subject, near)
    elif command:
        found = list(_remedies(reading, command, step, later))
        subject = _subject(command, is_wrapped=any(each.how == "without" for each in found))
        starter = command.launcher.partition(":")[0] or command.program
        signature = f"{COMMAND} {starter} {gist or subject}"
        if name and step.failure_class is FailureClass.MISSING_PROGRAM:
            signature = f"{PROGRAM} {name}"
            # A program that only the output names is not repeated.
            subject = name if name in map(basename, subject.split()) else subject
    elif step.facts.action is Action.OTHER and message:
        subject, signature = label(step), f"{COMMAND} {label(step)} {gist}"
    else:
        return None
    is_the_work = not found and (subject in READERS or _judges_code(step))
    if is_the_work or not signature or subject == ".":
        return None
    is_own_idea = not any(each.facts.obeys for each in later)  # and not what some output ordered
    found = [each for each in found if is_quotable(each.text) and is_quotable(each.replaces or "-")]
    remedies = tuple(dict.fromkeys(found)) if is_own_idea and is_quotable(subject) else ()
    cause, kind = step.failure_class, OccurrenceKind.OBSTACLE
    return Occurrence(kind, signature, step.number, subject, cause, message or None, remedies)


def _places(reading: Reading, missing: str, near: Sequence[Step]) -> list[Remedy]:
    """Where the agent then found the file: in another folder, or with another suffix."""
    for step in (each for each in near if each.succeeded and each.facts.action in LOOKS):
        path = reading.path(step) or ""
        if path == missing:
            break
        if splitext(path)[0] == splitext(missing)[0] and is_slip(missing, path):
            return [Remedy("at", path, missing)]
        if basename(path) == basename(missing):
            return [Remedy("at", path, missing), Remedy("among", dirname(path), dirname(missing))]
    return []


def _subject(command: Command, is_wrapped: bool) -> str:
    """What a lesson calls the command, as far as other sessions' commands start alike."""
    paths = (re.sub(r"/\.*$", "", word.raw) for word in command.operands if "/" in word.raw)
    words = words_of(command)[:6] if is_wrapped else [head(command), *islice(paths, 1)]
    return " ".join(takewhile(is_quotable, words))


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


def _is_sandboxed(step: Step, later: Sequence[Step]) -> bool:
    """Whether it worked once it asked to leave the sandbox, or failed as it does only in one."""
    quote = step.quotes.get("failure", "")
    is_denied = "operation not permitted" in quote.lower() and _SANDBOXED.search(quote)
    has_left = later and later[-1].facts.asks_approval and later[-1].line == step.line
    return bool(is_denied or has_left) and not (step.facts.asks_approval or step.facts.harm)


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
    is_below = now != "." and not now.startswith(("/", "~", "$", ".."))
    if is_below and now != was and (is_lasting or moves):
        yield Remedy("in", now)
    if is_lasting:
        yield from differences(tried, worked, failed.failure_class, _judges_code(failed))
    if worked.program == tried.program:
        yield from first_steps(tried, between)
