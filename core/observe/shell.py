"""Splits a shell command line into simple commands. Nothing is expanded or run."""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from ..model import Excerpt

WINDOW = 50_000
TOKENS = 600

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
    | <<-?[ ]*['"]?(?P<heredoc>\w+)['"]?
    | (?P<redirect>[\d&]?>>?(?:&[\d-])?|<+)
    | (?P<separator>&&|\|\||[;|&\n()])
    | \\\n
    | (?P<word>(?:\$\([^()]*+\)|[^\s;|&()<>'"\\]++|\\.|'[^']*+'?|"(?:[^"\\]++|\\.)*+"?)++)""",
    re.VERBOSE | re.DOTALL,
)
_KEYWORDS = frozenset(
    {"if", "then", "else", "elif", "fi", "while", "until", "do", "done", "!", "{", "}"}
)


class Command(Struct):
    words: list[Excerpt] = []
    outputs: list[Excerpt] = []  # the files that it is redirected to
    appends: bool = False
    document: str = ""  # its here-document
    fed: bool = False  # it reads the pipe of the command before it
    then: str = ""  # the operator that follows it


def split(line: str) -> list[Command]:
    commands = [Command()]
    redirect = ""
    for kind, span, text in islice(_tokens(line), TOKENS):
        command = commands[-1]
        if kind == "separator" and command.words:
            command.then = text
            commands.append(Command(fed=text == "|"))
        elif kind == "document":
            command.document = text
        elif kind == "word" and redirect.lstrip("1&") in (">", ">>"):
            command.outputs.append(span)
            command.appends = redirect.endswith(">>")
        elif kind == "word" and not redirect and (command.words or text not in _KEYWORDS):
            command.words.append(span)
        redirect = text if kind == "redirect" and "&" not in text[1:] else ""
    return [command for command in commands if command.words or command.outputs]


def _tokens(line: str) -> Iterator[tuple[str, Excerpt, str]]:
    """Each token's kind, place and text. A here-document comes where it is announced."""
    at, stop, resume = 0, min(len(line), WINDOW), 0
    while match := _TOKEN.search(line, at, stop):
        kind, (start, at) = match.lastgroup or "", match.span()
        if kind == "heredoc":
            start = max(resume, line.find("\n", at, stop) + 1) or stop
            closing = re.compile(rf"^\s?{match[kind][:50]}$", re.MULTILINE).search(
                line, start, stop
            )
            end, resume = closing.span() if closing else (stop, stop)
            yield "document", Excerpt(line, start, end), line[start:end]
            continue
        quoted = kind == "word" and at - start > 1 and line[start] == line[at - 1] in "'\""
        span = Excerpt(line, start + quoted, at - quoted)
        yield kind, span, line[span.start : span.end]
        if match[0] == "\n":
            at = max(at, resume)
