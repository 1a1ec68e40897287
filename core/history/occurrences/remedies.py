"""How a command that worked differs from one that failed, where an agent may be told to do so."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from posixpath import basename, dirname, join, normpath, splitext

from rapidfuzz.distance import DamerauLevenshtein

from ...model import FailureClass
from ...observe.commands import effect_of_command
from ...shell import Command
from ...shell.programs import LAUNCHING, word_set
from ...shell.safety import finds_tools, unwrapped
from ..summary import Remedy
from .reading import acts, head, is_advisable, start, task, whole, words_of

_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_BOOKKEEPING = ("git:add", "git:commit", "git:push")
# These change what a command prints or how much of it runs, and so mend nothing.
_INCIDENTAL = word_set(
    "-- -v -q -s -x -k -t -run -count --verbose --quiet --silent --tb --lf --grep --filter --help"
    " --version --max-warnings --select --collect-only"
)
# A wrapper that fails in one of these ways may be a guard at work.
_GUARDED = (FailureClass.BLOCKED, FailureClass.PERMISSION, FailureClass.NETWORK)
_STRAY = re.compile(r"(?![/~]|.*\.\.)[\w./*-]*[\w][\w./*-]*")
_PRECIOUS = re.compile(r"(?i)(?:^|/)\.(?:git|env)\b|\.(?:db|sqlite3?|sql|csv|pem|key)$|lock")


def does_the_same(worked: Command, failed: Command, is_missing: bool) -> bool:
    """Whether it did the failed command's job, and is not just what the agent did next."""
    ours, theirs = effect_of_command(failed), effect_of_command(worked)
    is_same = worked.program == failed.program and (is_missing or task(worked) == task(failed))
    is_unwrapped = words_of(failed)[-len(worked.written) :] == words_of(worked)
    if is_same or is_unwrapped or worked.name == failed.program.replace("-", ":"):
        return True
    if ours.checks and theirs.checks:
        return ours.checks[0].kind == theirs.checks[0].kind
    if worked.name in _BOOKKEEPING:
        return False
    is_wrapped = failed.program in words_of(worked)[1:] and acts(worked) and not theirs.packages
    has_same_task = bool(task(failed)) and task(failed) == task(worked)
    if is_wrapped or (ours.packages and ours.packages == theirs.packages):
        return True
    if not is_missing:
        return has_same_task and {failed.program, worked.program} <= LAUNCHING
    shared = {word.text for word in failed.operands} & {word.text for word in worked.operands}
    is_alike = bool(shared) and ours.action is theirs.action
    return has_same_task or is_alike or worked.program.startswith(failed.program)


def is_slip(typed: str, meant: str) -> bool:
    is_shuffled = typed != meant and sorted(typed) == sorted(meant)
    return len(typed) > 2 and (is_shuffled or DamerauLevenshtein.distance(typed, meant) == 1)


def differences(
    failed: Command, worked: Command, cause: FailureClass, judges_code: bool
) -> Iterator[Remedy]:
    """The widest first. Where a check judged the code, another check that passes proves nothing."""
    ours, theirs = words_of(failed), words_of(worked)
    typed, meant = next(((a, b) for a, b in zip(ours, theirs, strict=False) if a != b), ("", ""))
    if is_slip(typed, meant) and typed not in LAUNCHING and "=" not in typed:
        return
    at, to, size = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()[0]
    old, new, job = " ".join(ours[:at]), " ".join(theirs[:to]), " ".join(ours[at : at + 1])
    effect = effect_of_command(worked)
    is_safe = is_advisable(head(worked)) or is_advisable(whole(worked))
    is_missing = cause is FailureClass.MISSING_PROGRAM
    is_next_task = is_missing and start(failed) == start(worked) and task(failed) != task(worked)
    if is_next_task or (judges_code and ours[at:] != theirs[to:]):
        return
    if size and new and not old:
        if finds_tools(new) or is_advisable(f"{new} {head(failed)}"):
            yield Remedy("through", new, job)
    elif size and old and not new:
        is_usual = is_safe or effect.checks or (job in ("git", "gh") and "=" not in old)
        is_idle = finds_tools(old) or _meaning(f"{old} {job}") == _meaning(job)
        if is_idle or (is_usual and not effect.harm and cause not in _GUARDED):
            yield Remedy("without", ours[0] if is_missing and at < 3 else old, job)
    elif head(failed) == head(worked):
        yield from _options(failed, worked)
    elif not judges_code:
        is_safe |= head(worked) == worked.program and bool(effect.checks)  # another compiler
        forms = [(old, new)] if size and old and is_missing else []
        for was, now in [*forms, (head(failed), head(worked)), *([(old, new)] if size else [])]:
            is_located = basename(now) == was and finds_tools(f"PATH={dirname(now)}")
            if was and (is_safe or is_located or _meaning(was) == _meaning(now)):
                yield Remedy("instead", now, was)


def _meaning(command: str) -> list[str]:
    """Equal for two spellings, such as `python` and `uv run python3`. Neither does more."""
    program, *rest = unwrapped(command.split()) or [""]
    return [*("npm" if program in _PACKAGE_MANAGERS else program).split("-"), *rest]


def _options(failed: Command, worked: Command) -> Iterator[Remedy]:
    """Each is judged as part of its command: `-n` alone looks harmless."""
    ours, theirs = words_of(failed), words_of(worked)
    names = {word.partition("=")[0] for word in ours} | _INCIDENTAL
    for word, value in zip(theirs, [*theirs[1:], "-"], strict=True):
        if word.startswith("-") and word.partition("=")[0] not in names:
            has_value = "=" not in word and not value.startswith("-") and value not in ours
            option = f"{word} {value}" if has_value else word
            if is_advisable(f"{head(worked)} {option}"):
                yield Remedy("with", option, head(failed))
                if has_value and len(word) > 2:  # other sessions may have joined the two
                    yield Remedy("with", f"{word}={value}", head(failed))


def first_steps(failed: Command, between: Sequence[Command]) -> Iterator[Remedy]:
    """Output may have supplied the name of a package, so only the failed program's is repeated."""
    for command in between:
        effect, text = effect_of_command(command), whole(command)
        named = {name for name in effect.packages if "." not in name} - set(start(failed))
        is_check = head(command) == head(failed) or any(e.kind != "build" for e in effect.checks)
        is_step = acts(command) or command.program in ("source", ".")
        if command.program == "rm" or (command.program == "find" and effect.harm):
            yield from (Remedy("removing", each) for each in _stray_files(command))
        elif finds_tools(text) or (is_step and is_advisable(text) and not (named or is_check)):
            yield Remedy("first", text)
            if acts(command) and not command.operands and is_advisable(head(command)):
                yield Remedy("first", head(command))


def _stray_files(removal: Command) -> Iterator[str]:
    """Each as it was named, and then as other sessions' files may be."""
    words = [word.text for word in removal.words]
    names = [name for option, name in pairwise(words) if option in ("-name", "-iname")]
    for path in names if removal.program == "find" else (word.text for word in removal.operands):
        path = normpath(join(removal.folder, path))
        if _STRAY.fullmatch(path) and not _PRECIOUS.search(path):
            folder, suffix = dirname(path), splitext(path)[1]
            yield from (path, *([join(folder, f"*{suffix}"), f"*{suffix}"] if suffix else ()))
