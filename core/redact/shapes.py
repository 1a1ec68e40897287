"""Tells random strings from words, and values from the placeholders that stand in for them."""

import re
from itertools import pairwise, product
from string import digits

# The letters that commonly follow each letter in English words and identifiers.
_FOLLOWERS = """
    a:bcdfgiklmnprstuvwxy b:aeijlorsuy c:acehiklorstu d:adegilorsu e:abcdefgilmnpqrstvwxy
    f:aefilortu g:aeghilnorsu h:aeiortu i:abcdefglmnoprstvxz j:eosu k:aeis l:adeilopstuy
    m:abeilmopsu n:acdefgiknostuv o:abcdfgiklmnoprstuvw p:aehiloprstuy q:u r:acdefgiklmnorstuvy
    s:acehiklopqstuy t:acehilmoprstuy u:abcdefgilmnprst v:aeio w:aehinors x:ceipt y:lmnpst z:aeio
"""
_COMMON_PAIRS = frozenset(
    tuple(written.encode())
    for letter, followers in (entry.split(":") for entry in _FOLLOWERS.split())
    for pair in (letter + follower for follower in followers)
    for written in (pair, pair.title(), pair.upper())
) | frozenset(product(digits.encode(), repeat=2))
_ALPHANUMERIC = re.compile(rb"[A-Za-z0-9]{2,}")
_HUMP = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SAMPLE = 256

HEX = re.compile(rb"(?:0x)?[0-9a-fA-F]+")
UUID = re.compile(rb"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")

_PLACEHOLDER = re.compile(
    rb"""(?xi)
      \$\{\{?\ ?[a-z_][\w.:-]*+(?:[ }?]|$).* | \$\([\w./-]+(?:[ )].*)? | \#\{.*\} | \{\{[\w .$-].*
    | \{\w*\} | %\w+% | (?:[*:]*+%(?:\(\w+\))?[sdvqr])+(?:\\n)? | %Y.{0,2}%m.*
    | \$\d | @\w+@ | __\w+__ | [<\[(][a-z _-]+[>\])]?
    | (?:[012&]?>>?|<)(?:&\d|/dev/\w+|[\w~./-]*\w\.[a-z]{2,4})?    # a shell's redirection
    | \$\{\w+\(.* | \W+ | \*+[a-z]+\** | :\w+:`.*
    | .{0,12}(?:\*{3}|\.{3}|x{4}|\xe2\x80[\xa2\xa6]).{0,12} | [\w-]{0,12}[x*]{6,} | 0+
    | (?:[a-z]+[_-])?(?:your|insert|replace|enter)[a-z _-]* | [a-z_-]+[_-]here
    | \W?(?:redacted|filtered|masked|hidden|placeholder|sensitive|omitted|removed|todo)\W?
    | (?-i:/(?:tmp|var|run|etc|home|Users|usr|opt|private|mnt|srv|root|dev)/[\w./@-]+)
    | [\w-]+\.(?:pem|p8|p12|pfx|jks|key|pub|json|txt)
    | (?:arn|vault|op|env|file|secret):[\w/].* | [a-z][a-z0-9+]*://.*
    """
)
_VARIABLE_OR_PATH = re.compile(
    rb"\$[A-Za-z_][\w:.>-]*(?:/.*)?|(?:~|\.{0,2}|[A-Z]:)[/\\][\w./\\@ -]+"
)
_MARKUP = re.compile(rb'\s|^\{"|\]\([a-z]+:|^[a-z]+(?:_[a-z]+)+=[^=]|\\[sw][*+]|\[\^|_[A-Z]+\|')
_NOT_A_SECRET = re.compile(
    rb"""(?x)
      [(vV]?\d+(?:\.\d+)+\S* | ~?[\d.,:/TZ+-]+[a-zA-Z%]{0,3} | [\w./-]+\.[a-z]{1,5}(?::\d+)*:?
    | [a-z_]+(?:\.[a-z_]+)+\.[A-Z]\w+ | \([a-z/-]*\#\d+
    | (?i:sha|md|aes|rsa|[hre]s|utf|base|oauth|ed|x|argon|pbkdf|u?int|float)-?\d+[\w-]{0,8}
    """
)
# A package's release, or a class in its module.
_RELEASE_OR_CLASS = re.compile(rb"[A-Za-z][\w-]*-\d+(?:\.\d+)+|[a-z]+\d*\.(?:[A-Z][a-z]+\d*){2,}")
_NUMBERED_THING = re.compile(
    rb"""(?xi) .*[a-z_-](?:128|256|512|40[0134]|500)
    | (?:.*(?:int|float|base|utf|arch|[_-])|[a-z]{1,5})(?:16|32|64)
    | argon2i?d? | (?-i:[A-Z_-]+\d+) | tests?[_A-Z].*
    | (?:python|windows|ubuntu|error|status|http|port|test|user|session|file|item|task|step|line
        |issue|node|manylinux|cuda|version|build|release|model|table|group|server|host|errno|code
        |(?:res|dense)net|latin|iso|postgres(?:ql)?|mysql|java|pkcs|order|job|run|worker|thread|process|request)[_#@-]?\d+"""
)


def randomness(value: bytes) -> float:
    """The share of neighbouring characters that words would not put together.

    About 0.2 for identifiers, 0.5 for hexadecimal and 0.75 for random letters and digits.
    """
    pairs = [pair for piece in _ALPHANUMERIC.findall(value, 0, _SAMPLE) for pair in pairwise(piece)]
    return 1 - sum(map(_COMMON_PAIRS.__contains__, pairs)) / len(pairs) if pairs else 0.0


def is_noisy(value: bytes) -> bool:
    """Whether this is more random than an identifier. Digits among the letters lower the bar."""
    strewn = len(re.findall(rb"[A-Za-z]\d+(?=[A-Za-z])", value[:_SAMPLE])) >= 3
    return randomness(value) >= (0.38 if strewn or is_scrambled(value) else 0.47)


def is_scrambled(value: bytes) -> bool:
    """Whether the case changes too often for a camelCase name."""
    humps = _HUMP.findall(value, 0, _SAMPLE)
    return len(humps) >= 7 and sum(map(len, humps)) <= 2.5 * len(humps) and value.isalnum()


def is_words(value: bytes) -> bool:
    value = value.replace(b"25519", b"")  # the one long number in names about keys
    return randomness(value) < 0.4 and not re.search(rb"\d[a-z]+\d|\d{5}", value)


def is_numbered_thing(value: bytes) -> bool:
    """Whether a word with digits names a version, an error or one of many: `Python311`."""
    return bool(_NUMBERED_THING.fullmatch(value))


def is_placeholder(value: bytes) -> bool:
    """Whether this only points to a secret, or shows where one was."""
    if _PLACEHOLDER.fullmatch(value):
        return True
    return bool(_VARIABLE_OR_PATH.fullmatch(value)) and (len(value) < 6 or randomness(value) < 0.45)


def is_value(value: bytes) -> bool:
    return len(value) >= 3 and not is_placeholder(value)


def is_opaque(value: bytes) -> bool:
    """Whether this could be a password or a token, and is no word, number, version or file."""
    if len(value) < 6 or _MARKUP.search(value) or is_placeholder(value):
        return False
    if _RELEASE_OR_CLASS.fullmatch(value):
        return False
    if len(value) >= 12 and randomness(value) >= 0.45:
        return True
    if _NOT_A_SECRET.fullmatch(value):
        return len(value) >= 16 and value.isalnum()
    return bool(re.search(rb"\d|\w[!@#$%^&*]", value)) or (
        len(value) >= 8 and randomness(value) > 0.5
    )


def is_random(value: bytes) -> bool:
    """Whether this is long and looks generated. Hexadecimal and UUIDs count."""
    if len(value) < 16 or not value.isascii() or _MARKUP.search(value) or is_placeholder(value):
        return False
    return bool(HEX.fullmatch(value) or UUID.fullmatch(value)) or randomness(value) >= 0.42
