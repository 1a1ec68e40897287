"""Cuts a command line into words and operators with tree-sitter-bash.

Only the tree's tokens are used. The grammar binds a redirection to a whole list, loses the newline
after some pipelines and rejects `<<EOF 2>&1 | tail`, so its grouping cannot be trusted.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node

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
