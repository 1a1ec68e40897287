"""Account names: where one is certain, and where it shows again in a path, branch or host name."""

import re
from collections.abc import Iterator
from itertools import islice

from .literals import Literals
from .phrases import ORDINARY_WORDS
from .rules import MOST_MATCHES, Match, Rule, ScanError, captured
from .spans import Span

LETTER = r"\w\x{c0}-\x{1fff}"

_MOST_NAMES = 200  # only a listing of a shared machine has more
_REACH = 80  # bytes on each side of a name that may show what it is part of

_SHARED_ACCOUNT = re.compile(
    rb"""(?xi) user(?:name)?\d?|you|me|name|your\w*|foo|example|test\w*|runner\w*|ubuntu|debian|root
    |admin\w*|ec2-user|vagrant|node|app\w{0,4}|agent|dev(?:eloper)?|vscode|codespace|jovyan|jenkins|git
    |circleci|travis|linuxbrew|shared|public|default|guest|build\w*|sandbox|work\w*|project\w*|docker
    |www\S*|postgres|nobody|daemon|staff|deploy|claude|hermes|codex|openhands|index
    |components|dashboard|settings|overview|\d+"""
)


def _is_personal_account(name: bytes) -> bool:
    return len(name) > 1 and not _SHARED_ACCOUNT.fullmatch(name)


def _account(pattern: str) -> Rule:
    return captured("user", pattern, _is_personal_account)


def _owner_and_group(match: Match) -> Iterator[Span]:
    """Linux names an account's own group after it."""
    if _is_personal_account(match[1]):
        groups = (1, 2) if match[2] == match[1] else (1,)
        yield from (Span(match.start(group), match.end(group), "user") for group in groups)


_NAME = rf"[{LETTER}\x{{3040}}-\x{{d7ff}}]+(?:[.-][{LETTER}]+)*"
_ROOT = r"(?:^|[^\w.)\]}@~]|\\[nt]|/(?:[a-z]|var|usr|export|Data)|-[IL])"
RULES = (
    _account(rf"{_ROOT}/(?:home|Users)/({_NAME})"),
    _account(rf"(?i:[a-z]:\\+(?:Users|Documents and Settings))\\+({_NAME}(?: [A-Z]\w+\b)?)"),
    _account(r"/pytest-of-(\w+)"),
    _account(r"(?m)(?:^|[\t ])(\w+)@(?:[\w-]+:[~/]\S*\$|[\w-]+ \S+ %) "),  # a shell's prompt
    _account(r"(?:^|[/\s-])-(?:home|Users)-(\w+)-"),  # a path made into one folder's name
    _account(rf"(?:\b(?:USER|LOGNAME)=|\b[ug]id=\d+\()({_NAME})"),  # as `env` and `id` print it
    Rule(rf"[r-][w-][xt-][@+.]? +\d+ ({_NAME})(?: +({_NAME}))?", _owner_and_group),  # `ls -l`
)

# What follows the name in a computer's: `Kims-MacBook-Pro`, `KIM-PC`, `kimbox.local`.
_COMPUTER = re.compile(
    rb"""(?xi) s?\d* (?: [-_]? (?:macbook|mbp|imac|laptop|desktop|thinkpad|workstation|vps)
    | [-_] (?:mac|mba|air|pc|xps|box|nas|vm) | \.local ) (?![a-z])"""
)
_LOCAL_HOST = re.compile(rb"[A-Za-z0-9-]*\.(?:local|lan)\b(?![.(]\w)")
_IN_A_WORD = re.compile(rb"(?<=[A-Za-z0-9])|(?<=[\xc3-\xd4][\x80-\xbf])")
_WORD_END = re.compile(rb"(?:s(?=-)|\d*+)(?![A-Za-z\xc3-\xd4])")
# A dot or an underscore joins names in code too, so it counts only in a path or a host name.
_JOINED_BEFORE = re.compile(rb"(?:[/\\@~](?:[\w.-]*[._-])?|\w-)\Z")
_JOINED_AFTER = re.compile(
    rb"(?:[._][\w.-]*)?(?:[/@]|\\(?![nrt\"]))|-\w|[\w.]*\.(?:com|net|org|io|dev|internal)\b"
)


class KnownAccounts:
    """The account names of one run. Most are too short to be hidden wherever their letters are."""

    def __init__(self) -> None:
        self._names: set[bytes] = set()
        self._matcher: Literals | None = None

    def __len__(self) -> int:
        return len(self._names)

    def add(self, name: bytes) -> None:
        if name.lower() in self._names or len(self._names) >= _MOST_NAMES or len(name) > _REACH:
            return
        text = name.decode(errors="replace")  # `bytes.lower` knows only ASCII
        self._names |= {each.encode().lower() for each in (text, text.lower(), text.upper())}
        self._matcher = None

    def find(self, data: bytes) -> list[Span]:
        if not self._names:
            return []
        if self._matcher is None:
            self._matcher = Literals(self._names)
        matched = self._matcher.find(data.lower())
        spans = (Span(at, end, "user") for at, end in matched if not _IN_A_WORD.match(data, at))
        found = list(islice(spans, MOST_MATCHES))
        if len(found) >= MOST_MATCHES:
            raise ScanError
        return [span for span in found if _is_account(data, span.start, span.end)]


def _is_account(data: bytes, start: int, end: int) -> bool:
    """Whether a known name stands for the account here."""
    name, after = data[start:end], data[end : end + _REACH]
    if _COMPUTER.match(after):
        return True
    if name.lower() in ORDINARY_WORDS:
        return False
    if len(name) > 2 and _LOCAL_HOST.match(after):
        return True
    if not (rest := _WORD_END.match(after)):
        return False
    before = data[max(0, start - _REACH) : start]
    return bool(_JOINED_AFTER.match(after, rest.end()) or _JOINED_BEFORE.search(before))
