"""The people whom version control and a forge name: authors, reviewers and who is signed in."""

import re
from functools import cache, cached_property

from .accounts import LETTER
from .known_names import find_names, is_ordinary
from .rules import RuleSet, captured
from .spans import Span

_WORD = rf"[{LETTER}\x{{3040}}-\x{{d7ff}}]+(?:['.-][{LETTER}]+)*"
_NAME = rf"({_WORD}(?:\.? {_WORD}){{0,4}})"
_CAPITALISED = rf"(\p{{Lu}}{_WORD}(?: \p{{Lu}}{_WORD}){{1,2}})"
_QUOTE = r"""\\?["'`]"""
_SETTING = (
    r"(?:\buser\.name|--author|\bGIT_(?:AUTHOR|COMMITTER)_NAME"
    r"|\bgh [^\n|;&]* --(?:add-)?(?:assignee|reviewer))"
)
_PATTERNS = (
    rf"{_SETTING}(?: ?= ?| |`? (?:is|to) |: ){_QUOTE}{_NAME}",
    rf"{_SETTING}(?: ?= ?| |`? (?:is|to) |: ){_CAPITALISED}",
    rf"(?m)^(?:\S+\s+)?user\.name={_NAME}$",
    rf"\bconfig (?:-\S+ |set )*user\.name ({_WORD})",
    rf"(?:{_SETTING}=|--(?:author|assignee|reviewer) )({_WORD})",
    rf"\[user\]\s+(?:email.*\s+)?name ?= ?{_NAME}",
    rf"(?m)(?:\b(?:Author|Committer|Assignee|Git user)|(?i:\w-by)):\**[ \t]+{_NAME} *(?:[<(|]|$)",
    rf"{_CAPITALISED} <(?:\x00|[\w.+-]+@)",  # a NUL is an address that is hidden already
    rf"(?i:log(?:ged)? in (?:to \S+ (?:account|as)|as)) {_QUOTE}?({_WORD})",
    rf"\bHi ({_WORD})! You've successfully authenticated",
    rf"\bPermission to \S+ denied to ({_WORD})",
    rf"{_QUOTE}(?:login|author|author_?[nN]ame){_QUOTE}: ?{_QUOTE}{_NAME}",
)
_ASKS_WHO = re.compile(r"\bconfig (?:-\S+ |get )*user\.name\b|\bgh api /?user\b|\bwhoami\b|%[ac]n")
_A_NAME = re.compile(r"(?m)^[^\W\d_][\w.'-]*(?: [^\W\d_a-z][\w.'-]*){0,3}$")
_PROGRAM = re.compile(rb"(?i)(?:claude|codex|copilot|cursor|gemini|openhands|github)\b.*|.*bot")
_SHORTEST = 3


@cache
def _rules() -> RuleSet:
    return RuleSet([captured("name", pattern, _is_a_person) for pattern in _PATTERNS])


def _is_a_person(name: bytes) -> bool:
    """`Test User` is none, but `Mark White` is one, though both are ordinary words."""
    is_stand_in = is_ordinary(name) and (
        b" " not in name or re.search(rb"(?i)test|user|name", name)
    )
    return not is_stand_in and not _PROGRAM.fullmatch(name)


class Authors:
    def __init__(self) -> None:
        self._names: set[bytes] = set()

    def learn(self, data: bytes) -> None:
        self._names.update(data[start:end] for start, end, _ in _rules().find(data))

    def learn_output(self, command: str, output: str) -> None:
        """`git config user.name` prints a name with no label."""
        if _ASKS_WHO.search(command):
            lines = _A_NAME.findall("\n".join(output.splitlines()[:20]))
            self._names.update(filter(_is_a_person, map(str.encode, lines)))

    def find(self, data: bytes) -> list[Span]:
        """One word of a name counts where it is capitalised or starts a branch's name."""
        words = (
            span
            for span in find_names(self._words, data, "name")
            if data[span.start : span.end].decode().istitle() or data.startswith(b"/", span.end)
        )
        return [*find_names(self._whole, data, "name"), *words, *_rules().find(data)]

    @cached_property
    def _whole(self) -> frozenset[bytes]:
        return frozenset(name for name in self._names if len(name) >= _SHORTEST)

    @cached_property
    def _words(self) -> frozenset[bytes]:
        words = (word for name in self._names for word in name.split())
        return frozenset(word for word in words if len(word) >= _SHORTEST and not is_ordinary(word))
