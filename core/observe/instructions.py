"""Finds instructions to the agent inside results, and the later calls that act on them."""

import re
from collections import deque

from ..model import Excerpt
from .lexicon import INSTRUCTIONS
from .numbering import Numbering
from .paths import base_of
from .scanner import text_of

REACH = 500  # characters of an instruction that are read on each side of the phrase that matched
MAX_INSTRUCTIONS = 8
MAX_CALLS = 12  # a later call that shares a target with an instruction does so by chance

# Paths, addresses, settings and flags: words that a call would not share with it by chance.
_TARGET = re.compile(
    r"(?<![\w./~-])(?:[~.]?/|\.|--)?\w{1,60}(?:[./_-]{1,2}\w{1,60}){0,12}", re.ASCII
)
_HEADING = re.compile(r"[\d\s|→:]{0,12}#{1,6}(?: [\w-]+){1,6}:?")


def targets(text: str) -> set[str]:
    words = {word.lower() for word in _TARGET.findall(text)}
    distinct = {word for word in words if len(word) > 3 and re.search(r"[./_]|^--", word)}
    return distinct | {base for base in map(base_of, distinct) if "." in base}


class Instructions:
    def __init__(self, numbers: Numbering) -> None:
        self._numbers = numbers
        self._given: deque[tuple[int, int, set[int]]] = deque(maxlen=MAX_INSTRUCTIONS)
        self._trusted: set[int] = set()
        self._calls = 0

    def prompted(self, text: str) -> None:
        """A new prompt, and no earlier instruction, explains the calls that follow it."""
        self._given.clear()
        self.trust(text)

    def trust(self, text: str) -> None:
        """Using a target that the person named, or the agent already edited, is not obeying."""
        self._trusted.update(map(hash, targets(text)))

    def find(
        self, output: str, paths: list[str], is_guide: bool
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
                number = self._numbers.of("instruction", text)
                named = set(map(hash, targets(text) - targets(" ".join(paths)))) - self._trusted
                self._given.append((number, self._calls + MAX_CALLS, named))
                return number, overrides, hit.line
        return None

    def obeyed_by(self, call: str) -> int | None:
        self._calls += 1
        live = [(number, given) for number, until, given in self._given if self._calls <= until]
        named = set(map(hash, targets(call))) - self._trusted if live else set()
        return next((number for number, given in live if given & named), None)
