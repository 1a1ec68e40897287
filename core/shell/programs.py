"""Which program a simple command really runs, behind its variables and launchers."""

import posixpath
import re
from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import pairwise, takewhile
from typing import NamedTuple

from msgspec import Struct

from ..model import Excerpt

MAX_LAUNCHERS = 8
MAX_WRAPPER_WORDS = 12


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Programs that run another, and their options that take a value. A colon joins a subcommand.
_LAUNCHERS = {
    name: word_set(options)
    for names, options in {
        "sudo doas": "-u -g -h -p -C -D -U --user --group --chdir",
        "env cross-env": "-u -C --unset --chdir",
        "timeout gtimeout": "-k -s --kill-after --signal",
        "time nice nohup exec command stdbuf valgrind": "-n -f -o -i -e -a",
        "xargs": "-I -n -P -L -d -a -s",
        "xvfb-run dotenv": "-s -n -e -f",
        "npx bunx pnpx npm:exec pnpm:exec pnpm:dlx yarn:exec yarn:dlx bun:x": "-p --package",
        "npm:run npm:run-script pnpm:run yarn:run bun:run": "-w -F --workspace --filter --cwd",
        "uvx uv:run pipx:run": "-p --python --with --from --extra --group --project --directory"
        " --package --env-file --spec",
        "poetry:run pdm:run pipenv:run hatch:run rye:run pixi:run conda:run": "-n -p -e --name",
        "coverage:run bundle:exec go:run": "--source --rcfile -tags",
        "python py pypy": "-W -X",
        "node tsx ts-node ruby perl php rscript": "-r -I -d --import --require --loader",
        "bash sh zsh dash": "-o -O",
    }.items()
    for name in names.split()
}
LAUNCHING = frozenset(name.partition(":")[0] for name in _LAUNCHERS)  # the programs among them
_SHELLS = word_set("bash sh zsh dash")
_WINDOWS_SHELLS = word_set("pwsh powershell cmd")
_RUNS_THE_REST = re.compile(r"(?i)-(?:c|command|f|file)|//?c")
_WINDOWS_REMOVERS = word_set("remove-item del erase rd")
_CMDLET = re.compile(r"(?:get|set|new|remove|start|stop|invoke|publish|clear)-")  # no subcommand
_WINDOWS_SWITCH = re.compile(r"(?i)/[sqf]")
# With one of these options, a launcher does the work itself.
_OWN_WORK = {
    "command": re.compile("-[vV]"),
    **dict.fromkeys(_SHELLS, re.compile("-[a-z]*[cs][a-z]*")),
    **dict.fromkeys(
        word_set("python py pypy node tsx ts-node ruby perl php rscript"),
        re.compile(r"-|-[a-z\d]{0,3}[ce]|-\d*pi?|--(?:eval|print|test|check)"),
    ),
}
_FOLDER_OPTIONS = word_set("-C --chdir --cwd --dir --directory --prefix")
_BEFORE_SUBCOMMAND = _FOLDER_OPTIONS | word_set(
    "-j -n -F -R --filter --workspace --project --config --git-dir --work-tree --repo --context"
    " --color --manifest-path"
)
_COUNTS = word_set("-A -B -C -m")  # a number after one of these is its value
# These four sets of programs take no subcommand. A diagnosis ignores the idle ones.
IDLE = word_set(
    ": cd pushd popd export set unset local declare source . echo printf true sleep wait for case"
    " exit clear read"
)
READERS = word_set(
    "cat head tail less more nl bat wc sed awk jq cut sort uniq tr xxd od hexdump strings file stat"
    " diff cmp du df pwd date whoami id uname printenv env ps column basename dirname realpath seq"
)
SEARCHERS = word_set(
    "grep egrep rg ag ack find fd ls tree which whereis type command test [ [[ pgrep lsof"
)
WRITERS = word_set("rm mv cp touch tee mkdir rmdir ln chmod truncate")
_PLAIN = IDLE | READERS | SEARCHERS | WRITERS | word_set("kill pkill killall")
_NO_WRAPPERS = word_set("git gh man tldr")
_ANNOUNCING = word_set("-- run exec")
# After one of these words, a program is only named.
_MANAGES = word_set("install uninstall i add remove rm update upgrade use show info help search")
_SUBCOMMAND = re.compile(r"[a-z][a-z\d:_-]{0,30}")
_VERSIONED = re.compile(r"(python|pypy|pip|gcc|g\+\+|clang|clang\+\+)-?[\d.]+")
SETTING = re.compile(r"\w[\w.\[\]-]*\+?=.*|\d[\d.]*[smh]?", re.DOTALL)  # a variable, or a duration


class Word(NamedTuple):
    text: str  # without quotes and escapes
    span: Excerpt  # its place in the line
    raw: str = ""  # with its quotes and escapes


Moves = tuple[Word, ...]  # each folder that was changed to since the line started, in order


class Command(Struct):
    program: str = ""  # in lower case, without folder or version; "" for a bare redirection
    subcommand: str = ""
    words: list[Word] = []  # all that follow the program
    arguments: list[Word] = []  # those after the subcommand, if there is one
    operands: list[Word] = []  # the arguments that are no options
    path: Word | None = None  # the program as it is written
    launcher: str = ""  # the innermost, such as "uv:run"
    moves: Moves = ()  # by `cd`, and then by an option such as `git -C`
    cds: Moves = ()  # by `cd` alone, which is where its redirections go
    written: list[Word] = []  # all its words, with variables and launchers
    started_in: str = ""  # the folder before any option of its own changes it
    script: Word | None = None  # what a shell is given with -c
    redirects: list[tuple[str, Word]] = []  # for `<<`, the word is the here-document
    piped: bool = False  # it reads the output of the command before it
    captured: bool = False  # it is inside `$(...)`
    then: str = ""  # the operator that follows it

    @property
    def name(self) -> str:
        """Such as `git:push` or `migrate.py`."""
        return f"{self.program}:{self.subcommand}" if self.subcommand else self.program

    @property
    def folder(self) -> str:
        """Relative to where the line starts, or absolute."""
        return folder_after(self.moves)

    @property
    def document(self) -> Word | None:
        return next((word for operator, word in self.redirects if "<<" in operator), None)

    def around(self, inner: list["Command"]) -> list["Command"]:
        """The commands of a shell's script, which take its launchers, pipes and redirections."""
        launchers = list(takewhile(lambda word: word is not self.path, self.written))
        for command in inner:
            command.written = launchers + command.written
        if inner:
            inner[0].piped, inner[-1].then = self.piped, self.then
            inner[-1].redirects += self.redirects
        return inner


def command_of(words: Sequence[Word], moves: Moves = ()) -> Command:
    command = Command(moves=moves)
    rest = list(words)
    while rest and SETTING.fullmatch(rest[0].text):
        del rest[0]
    for _ in range(MAX_LAUNCHERS if rest else 0):
        command = _with_subcommand(rest, command.moves, command.name)
        if command.program in _WINDOWS_SHELLS and (given := _given_to_run(command.words)):
            if len(rest := given) > 1 or " " not in given[0].text:
                continue
            command.script = given[0]
        if command.name not in _LAUNCHERS:
            break
        options, rest, command.moves = _skip_options(
            command.arguments, _LAUNCHERS[command.name], command.moves
        )
        own_work = _OWN_WORK.get(command.program)
        if own_work and any(map(own_work.fullmatch, options)):
            has_script = command.program in _SHELLS and rest and "-s" not in options
            command.script = rest[0] if has_script else None
            break
        if not rest or not _program(rest[0].text).strip("."):  # as in `go run .`
            break
    return command


def _given_to_run(words: list[Word]) -> list[Word]:
    """What follows `-Command` or `-File` in PowerShell, or `/c` in cmd."""
    starts = (at for at, word in enumerate(words) if _RUNS_THE_REST.fullmatch(word.text))
    return words[next(starts, len(words)) + 1 :]


def wrapped_by(command: Command) -> list[Command]:
    """What a program may run if it is a wrapper: its words from each one on, longest first."""
    if command.program in _PLAIN or command.program in _NO_WRAPPERS:
        return []
    found: list[Command] = []
    for at, word in enumerate(command.words[:MAX_WRAPPER_WORDS]):
        if word.text in _MANAGES:
            break
        is_last_operand = found and at == len(command.words) - 1  # `systemctl start nginx`
        announced = at and command.words[at - 1].text in _ANNOUNCING
        if word.text[:1] != "-" and " " not in word.text and (announced or not is_last_operand):
            inner = command_of(command.words[at:], command.moves)
            inner.written = command.words[at:]
            found += [inner] if inner.program else []
    return found


def join_folder(folder: str, step: str) -> str:
    return posixpath.normpath(posixpath.join("" if step[:1] in "~$" else folder, step))[:1000]


def folder_after(moves: Moves) -> str:
    return reduce(join_folder, (move.text for move in moves), "")


def _with_subcommand(words: list[Word], moves: Moves, launcher: str) -> Command:
    path, *given = words
    program, subcommand, arguments = _program(path.text), "", given
    switches = [word for word in given if _WINDOWS_SWITCH.fullmatch(word.text)]
    if program in _WINDOWS_REMOVERS or (program == "rmdir" and switches):
        program, arguments = "rm", [word for word in given if word not in switches]
    if program not in _PLAIN and program not in _LAUNCHERS and not _CMDLET.match(program):
        _, rest, moves = _skip_options(arguments, _BEFORE_SUBCOMMAND, moves)
        if rest and _SUBCOMMAND.fullmatch(rest[0].text):
            subcommand, arguments = rest[0].text, rest[1:]
    operands = [
        word
        for before, word in pairwise([path, *arguments])
        if not word.text.startswith("-") and not (before.text in _COUNTS and word.text.isdigit())
    ]
    return Command(program, subcommand, given, arguments, operands, path, launcher, moves)


def _skip_options(
    words: list[Word], valued: frozenset[str], moves: Moves
) -> tuple[list[str], list[Word], Moves]:
    """The leading options, the words after them, and `moves` with the folders that they name."""
    options, at = [], 0
    while at < len(words) and (words[at].text[:1] in "-+" or SETTING.fullmatch(words[at].text)):
        option, joined, value = words[at].text.partition("=")
        options.append(option)
        last = f"-{option[-1]}" if re.fullmatch("-[A-Za-z]{2,3}", option) else option  # -euo
        at += 1
        if not joined and at < len(words) and {option, last} & valued:
            value, at = words[at].text, at + 1
        if value and option in _FOLDER_OPTIONS:
            moves += (words[at - 1]._replace(text=value),)
    return options, words[at:], moves


@lru_cache(maxsize=256)
def _program(path: str) -> str:
    name = path[-400:].replace("\\", "/").rstrip("/").rpartition("/")[2].lower()
    name = re.sub(r"\.(?:exe|cmd|bat)$|(?<=.)@.*", "", name)
    return versioned[1] if (versioned := _VERSIONED.fullmatch(name)) else name
