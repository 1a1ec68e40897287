"""How a call that worked differs from the one that failed. Other sessions show what matters."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from rapidfuzz.distance import DamerauLevenshtein

from ...observe.commands import effect_of_command
from ...shell import Command, safety_of
from ...shell.programs import LAUNCHING
from ...shell.safety import unwrapped
from ..occurrence import Remedy
from .commands import acts, head, is_advisable, start, task, whole, words_of

_ACTIVATING = ("source", ".")
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_BOOKKEEPING = ("git:add", "git:commit", "git:push")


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
