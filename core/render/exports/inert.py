"""Puts any text into Markdown so that it stays text, and still reads well unrendered.

Nothing is escaped with backslashes. A word that a renderer could take for markup, or turn into
a link (`setup.py` is a domain in Paraguay), goes into a code span.
"""

import re

# A stretch that is already in backticks counts as one word.
_WORD = re.compile(r"(?:`[^`]+`|\S)+")
_RISKY = re.compile(r"""[^\w.,;:!?'"()%$+=/·…-]|_|\.[^\d.]|\.\d+[^\W\d]|//""")
_COUNT = re.compile(r"[0-9]+\.[0-9][kMB]")
_BLOCK_MARKER = re.compile(r"[-+=:]+|\d+[.)]")
_OPENING, _CLOSING = "(\"'", ".,;:!?)\"'"


def prose(text: str) -> str:
    """Text as one line of inline Markdown, safe anywhere but in a table."""
    found = _WORD.findall(" ".join(text.split()))
    safe = [_word(word) for word in found]
    if found and _BLOCK_MARKER.fullmatch(found[0]):
        safe[0] = code(found[0])
    return " ".join(safe)


def code(text: str) -> str:
    """Text as one code span."""
    text = " ".join(text.split())
    ticks = "`" * (_longest_backticks(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def block(text: str) -> str:
    """Text in a fence that nothing inside it can close."""
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}text\n{text}\n{fence}"


def _word(word: str) -> str:
    rest = word.lstrip(_OPENING)
    core = rest.rstrip(_CLOSING)
    if not _RISKY.search(core) or _COUNT.fullmatch(core):
        return word
    if core.count("(") > core.count(")") and rest[len(core) :].startswith(")"):
        core += ")"
    quoted = core[0] == core[-1] == "`" and core.count("`") == 2 and core.strip("` ")
    return word[: -len(rest)] + code(quoted or core) + rest[len(core) :]


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
