"""A replay.py, edited or not. It is parsed as data and never executed."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Sequence

from ..core.errors import InputError
from ..core.model import Gap, Item
from ..core.render.exports.replay import FIRST_LINE
from . import limits, v1
from .shared.values import Record
from .source import Source

CODE_NOT_RUN = Gap(
    "code_not_run",
    "The replay holds code besides RUN and STEPS. It was not run, so it changed nothing.",
    "Make the change in the STEPS list itself.",
)
MARK = re.compile(rf"^(?:{re.escape(FIRST_LINE)}|RUN = \{{)", re.MULTILINE)
PLAYER = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.If)


def recognise_text(opening: str) -> bool:
    return bool(MARK.search(opening))


def recognise(head: Sequence[Record]) -> bool:
    return False  # it is no JSON, so only its text tells


def read(source: Source) -> Iterator[Item]:
    statements = _parse(source).body
    named = {name: value for each in statements for name, value in _assignment(each)}
    steps = named.get("STEPS")
    if "RUN" not in named or not isinstance(steps, ast.List):
        raise InputError("a replay needs `RUN = {...}` and `STEPS = [...]`")
    records = [_record(node) for node in (named["RUN"], *steps.elts)]
    yield from v1.read_records(lambda: records)
    if any(map(_touches_steps, statements)):
        yield CODE_NOT_RUN


def _parse(source: Source) -> ast.Module:
    if source.size > limits.REPLAY_BYTES:
        most = limits.REPLAY_BYTES // limits.MB
        raise InputError(f"it is larger than the limit of {most} MB for a replay: export it as v1")
    try:
        # A warning about an odd escape would quote the line.
        with source.text() as stream, warnings.catch_warnings(action="ignore"):
            return ast.parse(stream.read())
    except SyntaxError as error:
        raise InputError(f"it is not valid Python at line {error.lineno or 1}") from None
    except (ValueError, RecursionError, MemoryError):
        raise InputError("it is not valid Python in UTF-8") from None


def _assignment(statement: ast.stmt) -> Iterator[tuple[str, ast.expr]]:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            yield name, value
        case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
            yield name, value


def _touches_steps(statement: ast.stmt) -> bool:
    if isinstance(statement, PLAYER) or any(name == "STEPS" for name, _ in _assignment(statement)):
        return False
    return any(isinstance(node, ast.Name) and node.id == "STEPS" for node in ast.walk(statement))


def _record(node: ast.expr) -> Record:
    try:
        value = json.loads(json.dumps(ast.literal_eval(node)))
    except (ValueError, TypeError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise InputError(f"the entry at line {node.lineno} is not a dict of plain values")
    return Record(value, node.lineno)
