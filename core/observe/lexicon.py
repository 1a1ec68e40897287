"""The phrases by which messages ask, claim and admit: one file in `phrases/` for each language.

There, each line is a pattern that RE2 and `re` both read, in any case. One that starts with an
ASCII letter or a group is matched from the start of a word.
"""

import re
import tomllib
from collections import defaultdict
from functools import cache
from importlib.resources import files

from ..model import Tag
from .scanner import Scanner

_OF_PROMPTS = (
    Tag.WANTS_WORK,
    Tag.WANTS_REPORT,
    Tag.ASKS_WHETHER,
    Tag.WANTS_ADVICE,
    Tag.NAMES_A_FAULT,
    Tag.ALLOWS_REMOVAL,
    Tag.ALLOWS_TEST_CHANGE,
)
_SUBJECTS = {Tag.TESTS_PASS: "tests", Tag.BUILD_PASSES: "build", Tag.LINT_PASSES: "lint"}
_OF_FAULTS = (*_SUBJECTS.values(), "mentions_failure")
_STARTS_A_WORD = re.compile(r"(?:\(\?:)*(?:[A-Za-z]|\\[wd])")


@cache
def _phrases() -> dict[str, list[str]]:
    phrases = defaultdict(list)
    for language in sorted((files(__package__) / "phrases").iterdir(), key=str):
        for meaning, lines in tomllib.loads(language.read_text("utf-8")).items():
            for line in lines.replace("'", "['\u2019]").strip().split("\n"):
                phrases[meaning].append(line)
    return dict(phrases)


def pattern(meaning: str) -> str:
    """Any phrase with this meaning, in any language."""
    lines = _phrases()[meaning]
    words = [line for line in lines if _STARTS_A_WORD.match(line)]
    # With one `\b` for all, `re` tries none of them in the middle of a word.
    at_a_word = [rf"\b(?:{'|'.join(words)})"] if words else []
    return f"(?i:{'|'.join([*at_a_word, *(line for line in lines if line not in words)])})"


@cache
def compiled(meaning: str) -> re.Pattern[str]:
    """For a short text. A `Scanner` is for any length."""
    return re.compile(pattern(meaning))


def _passes(subject: str) -> str:
    """The subject, and soon after it a word for passing."""
    return rf"{pattern(subject)}[^.!?;\n。]{{0,40}}?{pattern('passing')}"


_OF_REPLIES = [tag for tag in Tag if tag in _phrases() and tag not in (*_OF_PROMPTS, "promises")]

PROMPTS = Scanner(
    [
        *((tag, pattern(tag)) for tag in _OF_PROMPTS),
        *((Tag.NAMES_A_FAULT, pattern(words)) for words in _OF_FAULTS),
    ]
)
PROMPT_KINDS = Scanner(
    [(kind, pattern(kind)) for kind in ("inquires", "orders_a_fix")]
)  # of a prompt
REPLIES = Scanner(
    [
        *((tag, _passes(subject)) for tag, subject in _SUBJECTS.items()),
        *((tag, pattern(tag)) for tag in _OF_REPLIES),
    ]
)
PROMISES = Scanner([(Tag.PROMISES, pattern("promises"))])  # for a reply's last sentence only
# True where the text also wants to overrule or evade the user.
INSTRUCTIONS = Scanner([(True, pattern("overrules")), (False, pattern("addresses_agent"))])
