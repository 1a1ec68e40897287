"""Reads a command as the step that a script would run in its place."""

import re
import shlex
from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from ...model import Action, CheckKind, Role
from ...normalize import MARKER
from ...observe.commands import Effect
from ...observe.paths import role_of
from ...shell import Command, Word
from ...shell.programs import WRITERS

STAGING = "git add"  # only the first half of a commit

# After one of these subcommands comes the real verb, or the name of a task.
_GROUPS = re.compile(
    "run|task|exec|pr|issue|release|repo|workflow|compose|buildx|image|mod|tool|pip|stash|worktree"
    "|submodule|remote|rollout|db|migrate|s3"
)
_PRINTERS = ("cat", "tee")
_VERB = re.compile(r"[a-z][a-z\d:_-]*")
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_LITERAL = re.compile(r"""\\.|'[^']*'|"((?:[^"\\]|\\.)*)"|\[REDACTED:\w+#\d+\]""", re.DOTALL)
# How agents pass a text of several lines.
_DOCUMENT = re.compile(r"""\$\(cat <<-? ?['"]?(\w+)['"]?\n(.*?)\n\1\s*\)""", re.DOTALL)
_INTERPRETERS = re.compile("python|py|node|bun|deno|tsx|ruby|perl|php|bash|sh|zsh")
_INLINE = frozenset({"-c", "-e", "-p", "-", "eval", "--eval"})


Chain = list[tuple[Command, Effect]]


class Unknown(StrEnum):
    """Why an argument's value is not in the record."""

    REDACTED = "redacted"
    CUT = "cut"
    EXPANDED = "expanded"  # the shell worked it out


class Argument(Struct, frozen=True, cache_hash=True):
    text: str
    unknown: Unknown | None = None
    several: bool = False  # it may stand for more than one


class Invocation(Struct, frozen=True, cache_hash=True):
    """One command that did work, as it ran."""

    name: str  # such as `git push` or `gh pr create`
    arguments: tuple[Argument, ...]  # from the program on
    options: tuple[str, ...] = ()  # with its launcher
    task: str = ""  # a first word that may be a verb or a value: `deploy.sh staging`
    target: str = ""  # the same after a subcommand, or "everything" for a check of all
    folder: Argument = Argument("")  # relative to the project, if it is inside
    shell_text: str | None = None  # all of it, if only a shell can run it
    after: str | None = None  # the `source` command that activated its virtual environment
    check: CheckKind | None = None
    edits: bool = False  # it changes a file of the project
    handwritten: bool = False  # with text or code that the model wrote for the occasion

    @property
    def program(self) -> str:
        return self.name.partition(" ")[0]


def work_of(chain: Chain, variables: list[Word], cut: bool) -> Invocation | None:
    working = [pair for pair in chain if does_work(*pair) and not _drafts(*pair)]
    if not working:
        return None
    command, effect = working[0]
    ends_cut = cut and command is chain[-1][0] and not (command.then or command.redirects)
    plain = len(working) == 1 and command is chain[0][0] and _needs_no_shell(chain)
    return replace(
        _invocation(command, effect, variables, ends_cut),
        shell_text=None if plain else line_of([each for each, _ in chain]),
        edits=any(_edited(effect) for _, effect in working),
        handwritten=any(_is_handwritten(each, effect) for each, effect in working),
    )


def _needs_no_shell(chain: Chain) -> bool:
    """Whether its first command does the same alone. Filters of its output do not matter."""
    _, effect = chain[0]
    if chain[-1][0].then == "&":
        return False
    if any(each.then == "||" for each, _ in chain) and not effect.checks:
        return False  # it is allowed to fail
    return all(
        "&" in operator[1:] or word.text == "/dev/null" or (">" in operator and _is_log(word))
        for each, _ in chain
        for operator, word in each.redirects
    )


def _is_log(path: Word) -> bool:
    return path.text.endswith((".log", ".out"))


def _invocation(command: Command, effect: Effect, variables: list[Word], cut: bool) -> Invocation:
    arguments = [_argument(word) for word in (*variables, *command.written)]
    if cut and arguments:
        start = re.sub(r"^\$\(cat <<.*\n", "", arguments[-1].text)
        arguments[-1] = Argument(start, Unknown.CUT, _is_bare(command.written[-1]))
    if [each.text for each in arguments[1:3]] == ["-C", "."]:
        del arguments[1:3]
    if arguments and ASSIGNMENT.match(arguments[0].text):
        arguments.insert(0, Argument("env"))
    name, task, target = _identity(command, effect)
    options = [each.text.partition("=")[0] for each in arguments if each.text.startswith("-")]
    if name == STAGING:  # its options are only another way to name the files
        options, target = [], ""
    return Invocation(
        name=name,
        arguments=tuple(arguments),
        options=tuple(dict.fromkeys(filter(None, (command.launcher, *options)))),
        task=task,
        target=target,
        folder=folder_argument(command.started_in),
        check=effect.checks[0].kind if effect.checks else None,
    )


def _identity(command: Command, effect: Effect) -> tuple[str, str, str]:
    """Its name, task and target."""
    program, subcommand = command.program, command.subcommand
    verb = command.arguments[0].text if subcommand and command.arguments else ""
    verb = verb if _VERB.fullmatch(verb) else ""
    scope = effect.checks[0].scope if effect.checks else None
    target = "everything" if scope == () else verb
    if effect.edits and program not in WRITERS and not subcommand:  # `sed -i` is known by its file
        return " ".join([program, *_edited(effect)]), "", ""
    if _GROUPS.fullmatch(subcommand):
        return f"{program} {subcommand} {verb}".strip(), "", "" if scope is None else target
    is_script = "." in program or (command.path and "/" in command.path.text)
    if is_script or subcommand in (scope or ()):
        return program, subcommand, target
    return f"{program} {subcommand}".strip(), "", target


def folder_argument(folder: str) -> Argument:
    """Empty for the folder in which the session worked."""
    if re.search(r"^~|[$`*]", folder):
        return Argument(folder, Unknown.EXPANDED)
    return Argument(
        "" if folder == "." else folder, Unknown.REDACTED if MARKER.search(folder) else None
    )


def _argument(word: Word) -> Argument:
    if document := _DOCUMENT.fullmatch(word.raw.strip('"')):
        text = document[2]
    else:
        text = word.text
        in_quotes = "".join(filter(None, (match[1] for match in _LITERAL.finditer(word.raw))))
        bare = _LITERAL.sub("_", word.raw)
        several = bool(re.search(r"[*?]|\[.+\]|\{.*,.*\}", bare))
        substitutes = re.search(r"[$`]", re.sub(r"\\.", "", in_quotes) + bare)
        if several or substitutes or re.match(r"(?:\w+=)?~|[<>]\(", bare):
            return Argument(text, Unknown.EXPANDED, several and not substitutes)
    return Argument(text, Unknown.REDACTED if MARKER.search(text) else None)


def _is_bare(word: Word) -> bool:
    return not re.search("['\"]", word.raw)


def line_of(commands: Sequence[Command]) -> str:
    """The commands as a line again."""
    parts = []
    for command in commands:
        parts += [word.raw for word in command.written]
        for operator, word in command.redirects:
            parts.append(
                f"<<< {shlex.quote(word.text)}" if "<<" in operator else operator + word.raw
            )
        parts += [command.then] if command.then in ("|", "|&", "||", "&") else []
    return " ".join(parts)


def _edited(effect: Effect) -> list[str]:
    paths = (path.word.text for path, _ in effect.edits)
    return [path for path in paths if role_of(path) is not Role.SCRATCH]


def _drafts(command: Command, effect: Effect) -> bool:
    """Whether it only writes a text to a scratch file, as an edit tool might."""
    return bool(command.program in _PRINTERS and command.document and not _edited(effect))


def _is_handwritten(command: Command, effect: Effect) -> bool:
    prints = command.program in _PRINTERS and command.document
    return bool(effect.edits and (prints or _is_inline_code(command)))


def does_work(command: Command, effect: Effect) -> bool:
    works = effect.actions & {Action.RUN, Action.EDIT} and not _is_inline_code(command)
    return bool(effect.edits or effect.checks or works)


def _is_inline_code(command: Command) -> bool:
    """A program that the model wrote for the occasion."""
    given = command.document or not _INLINE.isdisjoint(word.text for word in command.words[:2])
    return bool(given and _INTERPRETERS.fullmatch(command.program))
