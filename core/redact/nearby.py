"""Values that look like credentials and are near a word for one.

No list of syntaxes is complete, so these rules start from the value and then look around it.
"""

import re
from collections.abc import Callable, Iterator

from .entropy import follows_id_label, is_id
from .labelled import labels_in
from .labels import Label
from .passwords import is_human_password
from .prose import is_key_shaped
from .rules import Match, Rule
from .shapes import (
    HEX,
    is_noisy,
    is_opaque,
    is_placeholder,
    is_scrambled,
    randomness,
)
from .spans import Span

_OPENS = b" \t\n\"'`=:,>(|[" + bytes(range(128, 256))
_CLOSES = re.compile(rb"""[\s"'`,;:<)|\\&@\]\x80-\xff]|\.(?!\w)|\(String\)|\Z""")
_SIGNING_IN = re.compile(
    rb"(?i)log[ -]?(?:in|on)\b|sign[ -]?in|\.sign\(|community|unlock|\s[-/]r?u(?:ser)?[ :]|hmac"
    rb"|sign_?with|keychain|cryptsetup|key-string|isakmp|cookie|snmp|(?<![a-z])(?:sudo|admin|wifi|ssh|s?ftp|smtp|imap|ldap|vpn|rdp|vnc|auth"
    rb"|http-basic|md5)(?![a-z])"
)
_OF_AN_ACCOUNT = re.compile(rb"(?i)connect|\b(?:root|account)\b|user(?:name)?\b|secure|crypt")
_AFTER_FLAG = re.compile(rb"""\s[-/][HkpPtw] ["']?\Z""")
# Where a password goes, whatever the program: after a user's name, or as a later argument.
_PASSWORD_POSITION = re.compile(
    rb"""(?:["':][a-z]+:|\([^()\[\]{}\n]+, ?b?["']|["'],["']|\becho ["']?)\Z"""
)
_NEAR_A_COMMIT = 30  # bytes before a value of a commit's length, in which a label counts
_LEET = re.compile(rb"[A-Z][a-z]*(?:[0134]+[a-z]+){2,}\d+")
_GIT_OR_HASH = re.compile(
    rb"(?i)commit|\bgit\b|merge|branch|sha-?\d|md5|hash|checksum|digest|fingerprint|cache"
    rb"|(?:rsa|gpg) key"
)
# A setting in capitals, a header, or the first argument of a client. Commits are too long for this.
_SETTING = re.compile(
    rb"""(?x) (?: \b[A-Z][A-Z0-9_]{3,} | \b[xX]-[\w-]+ ) ["']? \ ?[=:]\ ? ["']? \Z
    | (?:Client|client|API|Api|SDK|\.init|\.configure) \( ["'] \Z
    | \w\( ["'][\w-]{8,}["'], \ ? ["'] \Z"""
)
_OF_AN_ID = re.compile(
    rb"(?i)(?:id|sha|rev|ref|tag|sum|version|addr|address|name|expected|actual|trace|span|tx|head"
    rb"|base|build|release|image|container|ray|parent|nonce|print|tenant|subscription"
    rb"|project|workspace|org|client|app|session|run|job|user|directory|account|correlation)[^\w(]*\Z"
)
_EVERY_CLASS = re.compile(rb"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[^=]*\w[!#^*@]+\w")
_NAMES_OR_MAKES_A_KEY = re.compile(
    rb"(?i)(?:key|tokens)\W*=|login $|bundle_|openssl rand|token_hex|randomBytes"
)

_NO_KEY_IN_A_TEST = re.compile(
    rb"(?i)\b(?:ids?|hash\w*|digest|sha\d*|checksum|fingerprint|cache\w*|primary|idempoten\w+)\b"
)
_NEXT_TEST = re.compile(rb"\n(?:FAILED |--- FAIL|___+ |\s*\xe2\x97\x8f )")
_TEST_OUTPUT = 1000  # bytes
_COMPARISON = re.compile(rb"(?i)(?:assert|expect|received|actual|\bgot\b|\bwant\b|left:|right:).*")
_COMPARED = re.compile(rb"""(?<=[\s"'`<=])[\w!@#$%^&*+-]{8,}+(?![./(]\w)""")


def _rule(kind: str, pattern: str, is_secret: Callable[[bytes, bytes, bytes], object]) -> Rule:
    """`is_secret` gets a value that stands alone, four lines up to it and what follows."""

    def read(match: Match) -> Iterator[Span]:
        data, start, value = match.string, match.start(), match[0].rstrip(b".")
        end = start + len(value)
        after = b"\n".join(data[end : end + 80].split(b"\n")[:2])
        if len(value) < 7 or data[max(0, start - 1) : start] not in _OPENS:
            return
        if not _CLOSES.match(after):
            return
        before = b"\n".join(data[max(0, start - 120) : start].split(b"\n")[-4:])
        if is_secret(value, before, after) and not follows_id_label(data, start):
            yield Span(start, end, kind)

    return Rule(pattern, read)


def _labels(text: bytes) -> set[Label]:
    return {label for _, _, label in labels_in(text)} - {Label.PERSONAL}


def _line(before: bytes, after: bytes) -> bytes:
    return before.rpartition(b"\n")[2] + b" " + after.partition(b"\n")[0]


def _is_about_signing_in(before: bytes, after: bytes) -> bool:
    if _SIGNING_IN.search(_line(before, after)):
        return True
    return bool(_labels(before + b" " + after) & {Label.PASSWORD, Label.SECRET})


def _is_about_credentials(before: bytes, after: bytes) -> bool:
    line = _line(before, after)
    if _SIGNING_IN.search(line) or _OF_AN_ACCOUNT.search(line) or _AFTER_FLAG.search(before):
        return True
    return bool(_labels(before + b" " + after) - {Label.KEY}) or b" key " in line.lower()


def _is_setting(before: bytes) -> bool:
    line = before.rpartition(b"\n")[2]
    return bool(_SETTING.search(line)) and not (_OF_AN_ID.search(line) or _GIT_OR_HASH.search(line))


def _is_human_password(value: bytes, before: bytes, after: bytes) -> bool:
    """A word with digits, as people choose them. With a capital and a symbol it needs no label."""
    if not is_human_password(value) or not is_opaque(value) or re.search(rb"\w\(\Z", before):
        return False
    if re.fullmatch(rb"[a-z_]+(?:_\d+|\d\d?)", value):  # as often the name of a user or a file
        return _is_about_signing_in(before, after) and not re.search(rb"_0|^[a-z]+_\d", value)
    is_distinctive = not value.islower() and re.search(rb"[!$%&*?]|@|[a-z][A-Z].*#", value)
    if is_distinctive or _LEET.fullmatch(value) or _PASSWORD_POSITION.search(before):
        return True
    return _is_about_credentials(before, after)


def _is_generated_password(value: bytes, before: bytes, after: bytes) -> bool:
    """Letters and digits in no order, but too short or too varied for the catch-all."""
    is_mixed = not (value.islower() or value.isupper())
    if not (8 <= len(value) <= 100 if is_mixed else len(value) >= 16 and value.isalnum()):
        return False
    has_every_class = bool(_EVERY_CLASS.match(value)) and randomness(value) >= 0.3
    is_borderline = not (has_every_class or is_noisy(value))
    if is_borderline and not (is_mixed and value.isalnum() and randomness(value) >= 0.38):
        return False
    if is_placeholder(value) or is_id(value) or HEX.fullmatch(value):
        return False
    if re.search(rb"[a-z]{2}[-.]\d|\d[BbKk]-|\dT\d\d|^-X|%Y|_\*", value):
        return False  # a version, a model or a time
    if is_borderline:
        return _is_about_signing_in(before, after) and not re.search(rb"[A-Z][a-z]{5}", value)
    body = re.sub(rb"^[a-z]{2,4}[_-]", b"", value)
    is_one_piece = is_mixed and len(body) >= 12 and not re.search(rb"[_.-]", body)
    if is_one_piece and (has_every_class or randomness(body) >= 0.53 or is_scrambled(body)):
        return True
    return _is_setting(before) or _is_about_credentials(before, after)


def _is_hexadecimal_key(value: bytes, before: bytes, after: bytes) -> bool:
    """Whether the words before a hexadecimal value show that it is a key and not a hash."""
    above, _, line = before.rpartition(b"\n")
    after = after.partition(b"\n")[0]
    if len(value) not in (40, 42) and _is_setting(before):
        return True
    if _AFTER_FLAG.search(before) and (_SIGNING_IN.search(line) or _OF_AN_ACCOUNT.search(line)):
        return not _GIT_OR_HASH.search(line)
    if line.endswith((b'"', b"'", b":", b": ")) or after.startswith((b" is ", b" as ")):
        text = before + b" " + after  # a literal or a field, not a commit in a log
    elif line.strip(b" \t0123456789*>-") or after.strip():
        text = line[-_NEAR_A_COMMIT:] if len(value) == 40 else line
    else:
        text = above.rstrip(b" \t\n`0123456789").rpartition(b"\n")[2]
    is_named = _labels(text) - {Label.KEY} or _NAMES_OR_MAKES_A_KEY.search(text)
    is_near_keys = len(value) == 32 and re.search(rb"(?i) (?:keys?|tokens)\b", text)
    return bool(is_named or is_near_keys) and not _GIT_OR_HASH.search(text)


def _is_uuid_key(value: bytes, before: bytes, after: bytes) -> bool:
    if re.search(rb"(?i)(?:app|client|tenant|user|session|for|of|id)\W{1,4}\Z", before[-12:]):
        return False
    if _AFTER_FLAG.search(before) or _is_setting(before) or before.endswith(b" login "):
        return True
    return Label.SECRET in _labels(_line(before, after))


def _listed_bytes(match: Match) -> Iterator[Span]:
    """A key that is printed byte by byte: under a label, or of the 64 bytes of a wallet's file."""
    start, items = match.start(1), re.split(rb"[,\s]+", match[1])
    before = match.string[max(0, start - 40) : start].rpartition(b"\n")[2]
    is_ordered = all(map(bytes.isdigit, items)) and items == sorted(items, key=int)
    is_wallet = len(items) == 64 and len(set(items)) > 30 and all(len(item) < 4 for item in items)
    if not is_ordered and (is_wallet or _labels(before)):
        yield Span(start, match.end(1), "secret")


def _compared_in_a_test(match: Match) -> Iterator[Span]:
    """A test's name labels the values that its failure compares."""
    data, name = match.string, re.sub(rb"(?<=[a-z])(?=[A-Z])|_", b" ", match[0])
    if _NO_KEY_IN_A_TEST.search(name):
        return
    following = _NEXT_TEST.search(data, match.end(), match.end() + _TEST_OUTPUT)
    end = following.start() if following else match.end() + _TEST_OUTPUT
    for comparison in _COMPARISON.finditer(data, match.end(), end):
        for value in _COMPARED.finditer(data, *comparison.span()):
            is_password = b"passw" in name.lower() and is_human_password(value[0])
            if (is_password or is_key_shaped(value[0])) and not follows_id_label(
                data, value.start()
            ):
                yield Span(*value.span(), "secret")


_BYTE = r"(?:(?:0x)?[0-9a-fA-F]{2}|[12]?\d?\d|'[^'\s]')"
_CHARACTERS = r"[\w!#$%^&*@+?~.-]*"
_ODD_PAIR = r"(?:[a-z][A-Z][a-z]?[A-Z0-9]|[A-Z]{2}[a-z]|\d[g-zA-Z]|[g-zA-Z]\d|\w[!#$%^&*@+?~]\w)"
_WORD_AND_DIGITS = r"\b[A-Za-z][a-z@$0134]{3,}(?:[A-Z_][a-z]+)?[!@#$%&*_]?\d+[!@#$%&*?]*"
HUMAN_PASSWORD = _rule("password", _WORD_AND_DIGITS, _is_human_password)
TEST_NAME = Rule(
    r"(?:\b[tT]est[_A-Z]\w*?|(?:[●✕\x{d7}]|\(fail\)) [^\n]*?)"
    r"(?i:key|token|secret|passw|credential)\w*(?: [a-z]+)*",
    _compared_in_a_test,
)
RULES = (
    _rule("password", _CHARACTERS + (_ODD_PAIR + _CHARACTERS) * 2, _is_generated_password),
    _rule("secret", r"\b(?:0x)?[0-9a-fA-F]{24,}\b", _is_hexadecimal_key),
    _rule("secret", r"\b[0-9a-f]+(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", _is_uuid_key),
    Rule(rf"(?:[\[{{(]|<Buffer)\s*({_BYTE}(?:[,\s]+{_BYTE}){{11,}})[,\s]*[\]}})>]", _listed_bytes),
)
