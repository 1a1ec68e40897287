"""Failures that the agent got past without changing the code, and what it did differently."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from posixpath import basename

from rapidfuzz.distance import DamerauLevenshtein

from ...diagnose.problems import recoveries
from ...model import LOOKS, Action, FailureClass, Role, Status, Step, by_agent
from ...normalize import signature_of, without_paths
from ...observe.commands import effect_of_command
from ...observe.failures import read_failure
from ...observe.scanner import text_of
from ...shell import Command, safety_of
from ...shell.programs import LAUNCHING, READERS
from ...shell.safety import unwrapped
from ...words import label
from ..summary import COMMAND, FILE, PROGRAM, Occurrence, OccurrenceKind, Remedy
from .reading import Reading, acts, head, is_advisable, is_quotable, start, task, whole, words_of

NEAR = 12  # calls; a success that comes later was not what the agent was working on
# These are the work itself, or a harness's everyday nudges.
_NO_OBSTACLE = {FailureClass.ASSERTION, FailureClass.EDIT_MISMATCH, FailureClass.UNREAD_FILE}
_NOT_RUN = (Status.CANCELLED, Status.DENIED, Status.MISSING)
_ACTIVATING = ("source", ".")
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_BOOKKEEPING = ("git:add", "git:commit", "git:push")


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
    return any(does_the_same(each, ours, is_missing) for each in others)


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
    if other != path and basename(other) == basename(path) and not is_slip(path, other):
        yield Remedy("instead", other)


def _changes(
    reading: Reading, failed: Command, step: Step, later: Sequence[Step]
) -> Iterator[Remedy]:
    is_missing, commands = (
        step.failure_class is FailureClass.MISSING_PROGRAM,
        reading.commands(later[-1]),
    )
    same = [each for each in commands if does_the_same(each, failed, is_missing)]
    worked = min(same, key=lambda each: each.name != failed.name, default=None)
    if not worked or is_typo(failed, worked):
        return
    if head(worked) != head(failed):
        yield from other_command(failed, worked, is_missing)
        return
    yield from other_arguments(failed, worked)
    before = [each for call in later[:-1] if call.succeeded for each in reading.commands(call)]
    tried = set(map(whole, reading.commands(step)))
    between = [e for e in (*before, *commands[: commands.index(worked)]) if whole(e) not in tried]
    yield from other_folder(failed, worked, between)
    yield from first_steps(failed, between)


def does_the_same(worked: Command, failed: Command, is_missing: bool) -> bool:
    """Whether it did the failed command's job, and is not just what the agent did next."""
    ours, theirs = effect_of_command(failed), effect_of_command(worked)
    is_same = worked.name == failed.name and task(worked) == task(failed)
    if is_same or worked.name == failed.program.replace("-", ":"):
        return True
    if ours.checks and theirs.checks:
        return ours.checks[0].kind == theirs.checks[0].kind
    if worked.name in _BOOKKEEPING:
        return False
    is_wrapped = failed.program in words_of(worked)[1:] and acts(worked)
    has_same_task = bool(task(failed)) and task(failed) == task(worked)
    if is_wrapped or (ours.packages and ours.packages == theirs.packages):
        return True
    if not is_missing:
        return has_same_task and {failed.program, worked.program} <= LAUNCHING
    shared = {word.text for word in failed.operands} & {word.text for word in worked.operands}
    is_alike = bool(shared) and ours.action is theirs.action
    return has_same_task or is_alike or worked.program.startswith(failed.program)


def is_typo(failed: Command, worked: Command) -> bool:
    """Whether one word was mistyped. `npm` for `pnpm` or `python` for `python3` was not."""
    pairs = zip(words_of(failed), words_of(worked), strict=False)
    typed, meant = next(((a, b) for a, b in pairs if a != b), ("", ""))
    if worked.launcher and is_slip(failed.program, worked.program):
        typed, meant = failed.program, worked.program
    is_known = typed == start(failed)[-1] and failed.program == worked.program
    return is_slip(typed, meant) and not (is_known or typed in LAUNCHING)


def is_slip(typed: str, meant: str) -> bool:
    is_shuffled = typed != meant and sorted(typed) == sorted(meant)
    return len(typed) > 2 and (is_shuffled or DamerauLevenshtein.distance(typed, meant) == 1)


def other_command(failed: Command, worked: Command, is_missing: bool) -> Iterator[Remedy]:
    """From the closest to the widest. A missing program is missing for every task."""
    ours, theirs = words_of(failed), words_of(worked)
    forms = [(head(failed), head(worked))]
    (change, _, end, _, until), *rest = SequenceMatcher(None, ours, theirs).get_opcodes()
    if change != "equal" and rest:
        kept = int(change != "replace")  # a launcher is put before the program, or taken away
        forms.append((" ".join(ours[: end + kept]), " ".join(theirs[: until + kept])))
        if change == "insert" and ours[0] in theirs[len(start(worked)) :]:  # an unknown launcher
            del forms[0]
    elif task(failed) == task(worked) or (is_missing and not task(failed)):
        forms.append((" ".join(start(failed)), " ".join(start(worked))))
    if is_missing and len(forms) > 1 and forms[1][0] == " ".join(start(failed)):
        forms.reverse()
    for old, new in forms:
        if old != new and (is_advisable(worked) or _meaning(old) == _meaning(new)):
            yield Remedy("instead", new, old)


def _meaning(command: str) -> list[str]:
    """Equal for two spellings, such as `python` and `uv run python3`. Neither does more."""
    program, *rest = unwrapped(command.split()) or [""]
    return [*("npm" if program in _PACKAGE_MANAGERS else program).split("-"), *rest]


def other_arguments(failed: Command, worked: Command) -> Iterator[Remedy]:
    """They are judged as part of their command: `-n` alone looks harmless."""
    if not is_advisable(worked):
        return
    ours, theirs = words_of(failed), words_of(worked)
    for change, _, _, first, end in SequenceMatcher(None, ours, theirs).get_opcodes():
        if change == "insert" or (change == "replace" and theirs[first].startswith("-")):
            yield Remedy("with", " ".join(theirs[first:end]))
        elif change == "replace":
            yield Remedy("instead", whole(worked))


def other_folder(failed: Command, worked: Command, between: Sequence[Command]) -> Iterator[Remedy]:
    """Some harnesses keep the folder from one call to the next."""
    moves = [each for each in between if each.program == "cd" and not each.then]
    folder = worked.folder or next((word.text for each in moves[-1:] for word in each.operands), "")
    if folder != failed.folder and not folder.startswith(("/", "~")):
        yield Remedy("in", folder or ".")


def first_steps(failed: Command, between: Sequence[Command]) -> Iterator[Remedy]:
    for command in between:
        is_aside = command.name in _BOOKKEEPING and command.program != failed.program
        if is_aside or command.name == failed.name:
            continue
        if (command.program in _ACTIVATING or acts(command)) and is_advisable(command):
            yield Remedy("first", whole(command))
            if not command.operands and safety_of(head(command)) >= safety_of(whole(command)):
                yield Remedy("first", head(command))
