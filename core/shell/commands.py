"""Cuts a line into tokens and simple commands, and follows `cd`, `$(...)` and `bash -c`.

Only the tokens of tree-sitter-bash are used. Its grammar binds a redirection to a whole list, loses
the newline after some pipelines and rejects `<<EOF 2>&1 | tail`, so its grouping cannot be trusted.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ..model import Excerpt
from .programs import Command, Moves, Word, command_of, folder_after, word_set

if TYPE_CHECKING:
    from tree_sitter import Language, Node

SHORT_LINE = 300
MAX_LINE = 100_000
MAX_CODE = 8_000  # without here-documents; the parser's recovery from errors is quadratic

# The opening of a here-document, or all of a PowerShell here-string.
_DOCUMENT = re.compile(
    r"""(?<!<)<<(?!<)-?(?:[ \t]*\\?(['"]?)(?P<end>[\w.-]{1,50})\1)?"""
    r"""|(?<![^\s=(])@(['"])\r?\n(?s:.*?)(?:\n\3@|\Z)"""
)
_NEWLINE = re.compile(rb"(?<!\\)(?<!\\\r)\n")
_SEPARATOR = re.compile(r"&&|\|[|&]?|;[;&]*|[&()]")
_REDIRECT = re.compile(r"&?>[>|&]?-?|<(?:<<|&-?)?")
_WORDS = re.compile(r"\w*(?:string|expansion|substitution)|concatenation|variable_assignment")
_TESTS = ("test_command", "binary_expression", "unary_expression", "postfix_expression")

MAX_TOKENS = 1_000  # of a line with all the scripts in it
MAX_DEPTH = 3

_KEYWORDS = word_set("if then else elif fi while until do done esac ! { }")
# The first words of commands that decide whether, where or how the later ones run.
_CONTROL = _KEYWORDS | word_set(
    "for case select function exit return break continue set shopt trap eval exec unset alias"
    " umask ulimit read declare local readonly pushd popd wait"
)
_WORD = re.compile(r"""\s*+((?:'[^']*+'|"(?:[^"\\]|\\.)*+"|\\.|[^\s'"\\])++)""", re.DOTALL)
_SPECIAL = re.compile(r"""['"\\]""")
# A backslash before a letter stays, as a Windows path needs it.
_QUOTING = re.compile(
    r"""\$?'([^']*)'?|"((?:[^"\\]|\\.?)*+)"?|\\\r?\n|\\(\W)|([^'"\\$]+|.)""", re.DOTALL
)
_IN_DOUBLE_QUOTES = re.compile(r"""\\\n|\\([$`"\\])|([^\\]+|.)""", re.DOTALL)


class Token(NamedTuple):
    kind: Literal["word", "separator", "redirect", "document", "script", "unclosed"]
    start: int
    end: int


def tokens_of(line: str) -> Iterator[Token]:
    """In order. A `script` is the inside of a `$(...)`, and follows the word that holds it."""
    line = line[:MAX_LINE]
    source, offsets, documents = _code_of(line)
    at, stop = 0, len(line)
    for node, is_operator in _leaves(source):
        start, end = offsets[node.start_byte], offsets[node.end_byte - 1] + 1
        if _NEWLINE.search(source, at, node.start_byte):
            if start >= stop:
                return
            yield Token("separator", start, start)
        at, text = node.end_byte, line[start:end]
        if start in documents:
            yield Token("redirect", start, start + 2)
            yield (document := documents[start])
            stop = document.start if document.end == len(line) else stop
        elif is_operator and _SEPARATOR.fullmatch(text):
            yield Token("separator", start, end)
        elif node.type == "file_descriptor" or (is_operator and _REDIRECT.fullmatch(text)):
            yield Token("redirect", start, end)
        elif node.type in ('"', "ERROR") and re.search("['\"]", text):
            yield Token("unclosed", start, len(line))
            return
        elif node.type != "comment":
            yield Token("word", start, end)
            for first, last in _scripts(node) if "$(" in text else ():
                yield Token("script", offsets[first], offsets[last])


@cache
def _bash() -> "Language":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


def _leaves(source: bytes) -> Iterator[tuple["Node", bool]]:
    """Each whole word or other token, and whether it can be an operator: in `[[ ]]` none is."""
    from tree_sitter import Parser

    pending = [(Parser(_bash()).parse(source).root_node, False)]
    while pending:
        node, in_test = pending.pop()
        kind = node.type
        if node.child_count and not _WORDS.fullmatch(kind):
            children = node.children
            if kind in ("case_item", "function_definition"):  # patterns and names are no commands
                children = children[next((i for i, c in enumerate(children) if c.type == ")"), 0) :]
            pending += [(child, kind in _TESTS) for child in reversed(children)]
        elif node.end_byte > node.start_byte and kind != "program":
            yield node, not (in_test or node.is_named)


def _scripts(word: "Node") -> Iterator[tuple[int, int]]:
    """Backticks are left alone, because PowerShell escapes with them."""
    pending = [word]
    while pending:
        node = pending.pop()
        if node.type != "command_substitution":
            pending += reversed(node.children)
        elif node.children[0].type == "$(":
            yield (node.children[0].end_byte, node.children[-1].start_byte)


def _code_of(line: str) -> tuple[bytes, list[int], dict[int, Token]]:
    """What the parser gets, the place of each of its bytes, and the documents by their `<<`."""
    code = bytearray(line, "ascii", "replace").replace(b"\0", b"?")  # one byte a character
    offsets: list[int] = []
    documents: dict[int, Token] = {}
    resume = 0  # the end of the latest document
    for match in _DOCUMENT.finditer(line):
        at, end = match.span()
        if at < resume and offsets[-1] < at:
            continue
        code[at : at + 2] = b"< "
        if line[at] == "@":
            code[at:end] = b"_" * (end - at)
        elif match["end"] and len(documents) < 50:
            start = max(resume, line.find("\n", end) + 1) or len(line)
            closing = re.compile(rf"(?m)^\t*{re.escape(match['end'])}\r?$\n?").search(line, start)
            documents[at] = Token("document", start, closing.start() if closing else len(line))
            if closing:  # without one, the line is cut or the `<<` is in a quoted word
                offsets += range(resume, start)
                resume = closing.end()
    offsets = [*offsets, *range(resume, min(len(line), resume + MAX_CODE))][:MAX_CODE]
    source = bytes(map(code.__getitem__, offsets)) if resume else bytes(code[:MAX_CODE])
    return source, [*offsets, len(line)], documents


class _Group(Struct):
    """The tokens of one simple command."""

    words: list[Token] = []
    redirects: list[tuple[str, Token]] = []
    scripts: list[Token] = []
    separators: list[str] = []  # those that follow it


class _Shell(NamedTuple):
    """Where a shell is, and where `cd -` and `popd` take it."""

    here: Moves = ()
    before: Moves = (Word("$OLDPWD", Excerpt("")),)
    pushed: tuple[Moves, ...] = ()

    def after(self, command: Command) -> "_Shell":
        here, before, pushed = self
        if command.program == "popd":
            return _Shell(pushed[-1] if pushed else before, here, pushed[:-1])
        if command.program not in ("cd", "pushd"):
            return self
        if command.program == "pushd":
            pushed += (here,)
        if any(word.text == "-" for word in command.words):
            return _Shell(before, here, pushed)
        target = next(iter(command.operands), Word("~", Excerpt("")))
        return _Shell((*here, target), here, pushed)


def commands_of(line: str) -> list[Command]:
    """The simple commands, in the order in which they start. Any text can be given.

    Equal lines can share their commands, so those must not be changed.
    """
    return list((_of_short_line if len(line) <= SHORT_LINE else _of_latest_line)(line))


def _of_line(line: str) -> list[Command]:
    return _commands(line, line, range(len(line) + 1), (), MAX_DEPTH, iter(range(MAX_TOKENS)))


# Observing a step reads its line twice, and the tables that are derived from the run do again.
_of_short_line, _of_latest_line = (lru_cache(size)(_of_line) for size in (512, 1))


def words_of(line: str) -> list[str] | None:
    """Splits at spaces alone and unquotes, at any length. None if a quote is not closed."""
    words, at = [], 0
    while match := _WORD.match(line, at):
        words.append(Token("word", *match.span(1)))
        at = match.end()
    if line[at:].strip():
        return None
    return ["".join(line[start:end] for start, end in _unquoted(line, word)) for word in words]


def has_control_flow(line: str, depth: int = MAX_DEPTH) -> bool:
    """Whether it matters how its commands run in a way that `commands_of` does not show."""
    commands: list[list[Word]] = [[]]
    for token in islice(tokens_of(line), MAX_TOKENS):
        if token.kind == "separator":
            commands.append([])
        elif token.kind == "word":
            text = "".join(line[start:end] for start, end in _unquoted(line, token))
            commands[-1].append(Word(text, Excerpt(line, token.start, token.end)))
    for words in filter(None, commands):
        command, first = command_of(words), words[0].text
        if not command.program or first.startswith("((") or {first, command.program} & _CONTROL:
            return True
        if command.program == "cd" and not command.operands:  # home, or the folder before
            return True
        if command.script:
            is_plain = depth and [word.text for word in command.words[:-1]] in (["-c"], ["-lc"])
            if not is_plain or has_control_flow(command.script.text, depth - 1):
                return True
    return bool(re.search(r"\$\{\w+:?\?", line))  # it exits if the variable is not set


def split_cd(line: str) -> tuple[str | None, str]:
    """The folder of a leading `cd X &&` or `cd X;`, and the rest of the line."""
    for token in tokens_of(line[:1000]) if re.match(r"\s*cd\s", line) else ():
        if token.kind == "separator":
            if line[token.start : token.end] not in ("&&", ";"):
                break
            return " ".join((words_of(line[: token.start]) or [])[1:]), line[token.end :].lstrip()
    return None, line


def without_cd(line: str) -> str:
    return split_cd(line)[1]


def _commands(
    line: str, script: str, offsets: Sequence[int], moves: Moves, depth: int, budget: Iterator[int]
) -> list[Command]:
    """`offsets` gives the place in `line` of each character of `script`."""

    def word(token: Token) -> Word:
        parts = _unquoted(script, token)
        start, end = offsets[parts[0][0]], offsets[parts[-1][1] - 1] + 1
        text = "".join([script[a:b] for a, b in parts])
        span = Excerpt(line, start, end if text else start)
        return Word(text, span, script[token.start : token.end])

    def inside(token: Token, moves: Moves) -> list[Command]:
        places = [at for start, end in _unquoted(script, token) for at in range(start, end)]
        text, within = "".join(script[at] for at in places), [offsets[at] for at in places]
        return _commands(line, text, [*within, 0], moves, depth - 1, budget)

    found: list[Command] = []
    shells, piped = [_Shell(moves)], False  # one more for each open subshell
    tokens = (token for _, token in zip(budget, tokens_of(script), strict=False))
    for group in list(_groups(script, tokens)):
        here = shells[-1].here
        for token in group.scripts if depth else ():
            found += [replace(each, captured=True) for each in inside(token, here)]
        words = [word(token) for token in group.words]
        command = command_of(words, here)
        command.redirects = [(operator, word(token)) for operator, token in group.redirects]
        command.written, command.piped = words, piped
        command.cds, command.started_in = here, folder_after(here)
        command.then = next((each for each in group.separators if each not in "()"), "")
        if command.script and depth:
            token = group.words[words.index(command.script)]
            found += command.around(inside(token, command.moves))
        elif command.program or command.redirects:
            found.append(command)
        shells[-1] = shells[-1].after(command)
        for separator in group.separators:
            if separator == "(":
                shells.append(shells[-1])
            elif separator == ")" and len(shells) > 1:
                shells.pop()
        piped = command.then in ("|", "|&")
    return found


def _groups(script: str, tokens: Iterator[Token]) -> Iterator[_Group]:
    group, operator, last = _Group(), "", Token("separator", 0, 0)
    for token in tokens:
        text = script[token.start : token.end]
        if token.kind == "separator":
            group.separators.append(text or "\n")
            operator, last = "", token
            continue
        if text in _KEYWORDS and token.kind == "word" and (group.separators or not group.words):
            # What follows `done` or `}` applies to the last command of the block.
            group.separators = [] if text in ("done", "fi", "}") else group.separators
            continue
        if group.separators:
            yield group
            group = _Group()
        if token.kind == "script":
            group.scripts.append(token)
            continue
        if token.kind == "redirect":
            operator += text
        elif operator:
            if operator != "<<" or token.kind == "document":  # else it is the closing word
                group.redirects.append((operator, token))
            operator = operator if token.kind == "document" else ""
        elif group.words and last is group.words[-1] and last.end == token.start:
            group.words[-1] = token = token._replace(start=last.start)  # the grammar split a word
        else:
            group.words.append(token)
        last = token
    yield group


def _unquoted(script: str, token: Token) -> list[tuple[int, int]]:
    """The stretches of a word that are left without its quotes and escapes."""
    kind, start, end = token
    if kind in ("document", "script") or not _SPECIAL.search(script, start, end):
        return [(start, end)]
    parts = []
    for match in _QUOTING.finditer(script, start, end):
        inner = _IN_DOUBLE_QUOTES.finditer(script, *match.span(2)) if match[2] else [match]
        parts += [each.span(each.lastindex) for each in inner if each.lastindex]
    return parts or [(start, start)]
