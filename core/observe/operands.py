"""Which words of a command are files, and not revisions, packages, patterns or options' values."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from ..model import Excerpt
from ..shell import Command, Word
from ..shell.programs import word_set
from .paths import SUFFIX, Spelling

# The programs whose operands are files, and their options that take a value.
_TAKE_FILES = {
    name: word_set(options)
    for names, options in {
        "cat less more wc file cmp realpath tee rmdir mv cp ln chmod": "",
        "rm": "-ErrorAction -Filter -Include -Exclude",  # as PowerShell's Remove-Item has them
        "head tail strings xxd od hexdump truncate": "-n -c -l -s -t -j -N --lines --bytes",
        "nl bat": "-b -w -s -v -r -l --line-range",
        "cut": "-d -f -c -b",
        "sort uniq": "-k -t -o",
        "stat touch mkdir du": "-f -c -t -d -m --format",
        "diff ls": "-x -U -I --exclude --label",
        "tree": "-L -I -P",
        "sed perl": "-e -f",
        "awk": "-F -v -f",
        "jq": "-f --indent --arg --argjson --slurpfile",
        "grep egrep ag ack": "-e -f -A -B -C -m --include --exclude --exclude-dir",
        "rg": "-e -f -A -B -C -m -g -t -T -r -M --glob --iglob --type --max-count"
        " --max-depth --sort",
        "fd": "-e -t -E -d --extension --type --exclude --max-depth",
        "git:add git:rm git:mv git:status git:ls-files git:check-ignore": "",
        "git:restore git:clean": "-s -e --source",
    }.items()
    for name in names.split()
}
_TAKE_A_SCRIPT = word_set("sed perl awk jq grep egrep rg ag ack fd chmod git:grep")  # or a pattern
_REPLACE_THE_SCRIPT = word_set("-e -f --files")
_TWO_VALUES = word_set("--arg --argjson --slurpfile")
# Before `--`, these take revisions as well as files.
_TAKE_REVISIONS = word_set(
    "git:diff git:log git:show git:blame git:grep git:checkout git:reset git:stash git:commit"
    " git:ls-tree git:rev-list git:shortlog git:apply"
)
_GIT_VALUES = word_set("-m -am -b -B -e -S -G -L --grep --author --message")
_REVISION = re.compile(r"(?:origin|upstream|refs)/|.*\w\.\.")
INSTALLER = "(?:pipx?|uv|poetry|conda|npm|pnpm|yarn|bun|gem|cargo|go|composer|ap[tk]|apt-get|brew)"
INSTALLS = "install|i|add|require|get"
# What these are given can look like a file: `chart.js`, `example.com/a.json`, `vercel/next.js`.
_TAKE_NAMES = re.compile(
    r"(?:git|gh|curl|wget|which|whereis|type|command|pgrep|basename|dirname)(?::.*)?"
    rf"|{INSTALLER}:(?:{INSTALLS}|uninstall|remove|rm|update|upgrade|view|info|show|ls|list|why)"
)
_FILE_OPTIONS = word_set("-o -r -T --output --requirement --body-file --notes-file --input")
_FILE_TESTS = word_set("-e -f -d -s -x -r -w -L")

_LETTER = r"[\w.~/\\@+-]|\[REDACTED[\w:#]{0,40}\]"
_PATH, _QUOTED_PATH, _GLOB = (
    re.compile(rf"(?![-\d,]+[a-z]?$)(?:[A-Za-z]:(?=[/\\]))?(?>{letter}){{1,300}}")
    for letter in (_LETTER, rf"{_LETTER}|[ ()\[\]]", rf"{_LETTER}|\*")
)
_ENDS_AS_A_FILE = re.compile(rf"\w{SUFFIX.pattern}$")


def has_suffix(path: str) -> bool:
    """Whether it ends as the names of common kinds of files do."""
    return bool(_ENDS_AS_A_FILE.search(path))


def is_path(word: Word) -> bool:
    """Whether the shell passes it on as it stands: it has no variable and no glob."""
    return bool((_PATH if word.raw == word.text else _QUOTED_PATH).fullmatch(word.text))


def files_of(command: Command, globs: bool = False) -> list[Spelling]:
    """With `globs`, also the patterns that stand for files."""
    # In `tar -C out -xf a.tar`, the option does not say where the program runs.
    moves = command.moves if command.subcommand or command.launcher else command.cds
    words = map(_without_star, _candidates(command))
    return [
        Spelling(word, moves)
        for word in words
        if word.text != "." and not word.text.startswith("-")
        if is_path(word) or (globs and _GLOB.fullmatch(word.text))
    ]


def subjects_of(command: Command) -> list[str]:
    """What a command that takes no files looks at, such as a revision or a package."""
    if command.name in _TAKE_FILES or command.name in ("find", "git:grep"):
        return []
    return [word.text for word in command.operands if is_path(word)]


def _candidates(command: Command) -> list[Word]:
    name, words = command.name, command.arguments
    if name in _TAKE_FILES:
        return _operands(name, words, _TAKE_FILES[name])
    if name in _TAKE_REVISIONS:
        before = list(takewhile(lambda word: word.text != "--", words))
        if len(before) < len(words):
            return words[len(before) + 1 :]
        return [word for word in _operands(name, words, _GIT_VALUES) if _is_no_revision(word.text)]
    if name == "find":
        return list(takewhile(lambda word: word.text[:1] not in "-(!", words))
    if name in ("test", "[", "[["):
        return list(_values(words, _FILE_TESTS))
    given = _values(words, _FILE_OPTIONS) if _TAKE_NAMES.fullmatch(name) else command.words
    return [
        word
        for word in (command.path, *given)
        if word and has_suffix(word.text) and " " not in word.text
    ]


def _operands(program: str, words: list[Word], valued: frozenset[str]) -> list[Word]:
    operands, skip, needs_script = [], 0, program in _TAKE_A_SCRIPT
    for word in words:
        if skip:
            skip -= 1
        elif word.text.startswith("-"):
            if word.text in valued:
                skip = 2 if word.text in _TWO_VALUES else 1
            if word.text in _REPLACE_THE_SCRIPT and program != "fd":
                needs_script = False
        elif word.text:
            operands.append(word)
    return operands[1:] if needs_script else operands


def _values(words: list[Word], options: frozenset[str]) -> Iterator[Word]:
    return (word for option, word in pairwise(words) if option.text in options)


def _is_no_revision(word: str) -> bool:
    is_explicit = word.startswith(("./", "../", "/")) or word.endswith("/")
    return is_explicit or (has_suffix(word) and not _REVISION.match(word))


def _without_star(word: Word) -> Word:
    """`build/*` counts as `build`."""
    if not word.text.endswith("/*"):
        return word
    span = Excerpt(word.span.whole, word.span.start, (word.span.end or 0) - 2)
    return Word(word.text[:-2], span, word.raw.removesuffix("/*"))
