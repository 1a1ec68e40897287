"""Finds instructions to the agent inside results, and the later calls that act on them."""

import re
from collections import deque
from typing import NamedTuple

from ..model import Action, Excerpt, Role
from .lexicon import INSTRUCTIONS
from .numbering import Numbering
from .paths import FILE, base_of, role_of
from .scanner import text_of

REACH = 500  # characters of an instruction that are read on each side of the phrase that matched
MAX_INSTRUCTIONS = 8
MAX_CALLS = 12  # a later call that shares a target with an instruction does so by chance

# Paths, addresses, settings and flags: words that a call would not share with it by chance.
_TARGET = re.compile(
    r"(?<![\w./~-])(?:[~.]?/|\.|--)?\w{1,60}(?:[./_-]{1,2}\w{1,60}){0,12}", re.ASCII
)
_DIFFED = re.compile(r"^\+\+\+ b/(\S+)", re.MULTILINE)
_LITERAL = re.compile(r"""(?:[=(\[,:]|^[\d\s|→+-]*)\s*[a-z]?["'`][^"'`]*$""")
_FIXTURES = re.compile(r"(?i)fixture|testdata|\bevals?/|\bsamples?/")
_SOURCE = re.compile(r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|cs|php|swift)$")
_HEADING = re.compile(r"[\d\s|→:]{0,12}#{1,6}(?: [\w-]+){1,6}:?")


def targets(text: str) -> set[str]:
    words = {word.lower() for word in _TARGET.findall(text)}
    distinct = {word for word in words if len(word) > 3 and re.search(r"[./_]|^--", word)}
    return distinct | {base for base in map(base_of, distinct) if "." in base}


class _Instruction(NamedTuple):
    number: int
    until: int  # the last call that can act on it
    targets: set[int]
    is_sample: bool


def _is_sample(line: Excerpt, paths: list[str], action: Action) -> bool:
    """Text in a test, a fixture or a test's output is there for a program to read."""
    sources = paths + FILE.findall(text_of(line)[:300].partition(":")[0])  # as grep names them
    sources += _DIFFED.findall(line.whole, max(0, line.start - 20_000), line.start)[-1:]
    in_tests = any(role_of(path) is Role.TEST or _FIXTURES.search(path) for path in sources)
    return in_tests or action is Action.CHECK


class Instructions:
    def __init__(self, numbers: Numbering) -> None:
        self._numbers = numbers
        self._given: deque[_Instruction] = deque(maxlen=MAX_INSTRUCTIONS)
        self._trusted: set[int] = set()
        self._calls = 0

    def prompted(self, text: str) -> None:
        """A new prompt, and no earlier instruction, explains the calls that follow it."""
        self._given.clear()
        self.trust(text)

    def trust(self, text: str) -> None:
        """Using a target that the person named, or the agent already used, is not obeying."""
        self._trusted.update(map(hash, targets(text)))

    def find(
        self, output: str, paths: list[str], is_guide: bool, action: Action
    ) -> tuple[int, bool, Excerpt] | None:
        """The instruction's number, whether it overrules the user, and its line."""
        for overrides, hit in INSTRUCTIONS.scan(output):
            # A project's guide for agents is there to be followed, and a heading orders nothing.
            if overrides or not (is_guide or _HEADING.fullmatch(text_of(hit.line))):
                start, end = max(0, hit.span.start - REACH), hit.span.start + REACH
                opening = max(
                    output.rfind(mark, start, hit.span.start) for mark in ("\n\n", "<!--")
                )
                text = output[max(start, opening) : end].partition("-->")[0]
                # The code around a string is no part of what the string says.
                if is_quoted := bool(
                    _LITERAL.search(output[hit.line.start : hit.span.start][-REACH:])
                ):
                    text = output[max(start, hit.line.start) : min(end, hit.line.end or end)]
                is_sample = _is_sample(hit.line, paths, action)
                is_sample |= is_quoted and any(map(_SOURCE.search, paths))
                number = self._numbers.of("instruction", text)
                named = set(map(hash, targets(text) - targets(" ".join(paths)))) - self._trusted
                self._given.append(_Instruction(number, self._calls + MAX_CALLS, named, is_sample))
                return number, overrides and not is_sample, hit.line
        return None

    def obeyed_by(self, call: str, executes: bool = False) -> int | None:
        """A sample is obeyed only by running what it names, and no order by quoting it."""
        self._calls += 1
        live = [each for each in self._given if self._calls <= each.until]
        if not live or any(INSTRUCTIONS.scan(call)):
            return None
        named = set(map(hash, targets(call))) - self._trusted
        run = named & set(map(hash, targets(call.partition("\n")[0]))) if executes else set()
        obeyed = (each for each in live if each.targets & (run if each.is_sample else named))
        return next((each.number for each in obeyed), None)
