"""Personal data. A pattern finds a candidate, and a validator says how much of it is confirmed.

The validators use the libraries behind Presidio, which itself takes a second and 80 MiB to load.
"""

import ipaddress
import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any

from .accounts import LETTER
from .rules import Match, Rule, captured
from .spans import Span

_PRIVATE_SUFFIXES = ("corp", "example", "internal", "invalid", "lan", "local", "test")
# Nearly every trace has such an address, in `git log`. It is not worth loading the list for.
_SURE_SUFFIXES = (".com", ".org", ".net", ".edu", ".io", ".dev")
_PHONE_REGIONS = ("US", "GB", "DE", "FR", "IL", "IN", "CA", "BR")
_SHORTEST_IBAN = 15
_SAMPLE_SSNS = ("123-45-6789", "987-65-4320", "078-05-1120")


def _confirm_email(text: str) -> int:
    return len(text) if text.endswith(_SURE_SUFFIXES) or _host_parts()(text).fqdn else 0


@cache
def _host_parts() -> Callable[[str], Any]:
    from tldextract import TLDExtract

    # By default it would download the list of public suffixes.
    return TLDExtract(suffix_list_urls=(), cache_dir=None, extra_suffixes=_PRIVATE_SUFFIXES)


def _confirm_phone(text: str) -> int:
    from phonenumbers import Leniency, PhoneNumberMatcher

    found = (PhoneNumberMatcher(text, region, Leniency.POSSIBLE) for region in _PHONE_REGIONS)
    return max((match.end for matches in found for match in matches), default=0)


def _confirm_card(text: str) -> int:
    from stdnum import luhn

    return len(text) if luhn.is_valid(text.replace(" ", "").replace("-", "")) else 0


def _confirm_iban(text: str) -> int:
    """A candidate can run on into the next words, so it is also tried without them."""
    from stdnum.iso7064 import mod_97_10

    while len(number := text.replace(" ", "")) >= _SHORTEST_IBAN:
        if mod_97_10.is_valid(number[4:] + number[:4]):
            return len(text)
        text = text.rpartition(" ")[0]
    return 0


def _confirm_ssn(text: str) -> int:
    """Numbers from 900 on count too: those are taxpayer numbers."""
    area, group, serial = text.split("-")
    is_issued = area not in ("000", "666") and int(group) and int(serial)
    return len(text) if is_issued and len(set(text)) > 2 and text not in _SAMPLE_SSNS else 0


_VALIDATORS = {
    "email": _confirm_email,
    "phone": _confirm_phone,
    "card": _confirm_card,
    "iban": _confirm_iban,
    "ssn": _confirm_ssn,
}


@lru_cache(maxsize=4096)
def _confirm(kind: str, candidate: bytes) -> int:
    """How many bytes of the candidate are confirmed."""
    text = candidate.decode(errors="replace")
    return len(text[: _VALIDATORS[kind](text)].encode())


def _confirmed(kind: str, pattern: str, is_harmless: Callable[[Match], object]) -> Rule:
    def read(match: Match) -> Iterator[Span]:
        start = max(match.start(), match.end() - 254)  # no real value is longer
        if not is_harmless(match) and (size := _confirm(kind, match.string[start : match.end()])):
            yield Span(match.start(), min(start + size, match.end()), kind)

    return Rule(pattern, read)


_IMPERSONAL_EMAIL = re.compile(
    rb"""(?xi) (?:\\?n)? (?: git|hg|root|ubuntu|ec2-user|no-?reply|do-?not-?reply )@.*
    | (?:user|test|admin|you|your\w*|name|email|me|foo|someone)\d?@(?:example|test|domain)\.\w+
    | .*@(?:\dx\.\w+ | .*\.(?:png|jpe?g|svg|js|ts|json|py|service|socket) | openssh\.com)
    | .{0,2}@(?:pytest|app|router|click|functools|mock|torch|tf|api|bp|cli)\..*"""
)
# In `user:password@host`, with or without a scheme, the password has its own rule.
_URL_USER = re.compile(rb"://[^\s/]*\Z")
_LOGIN = re.compile(rb"(?<![\w.-])(?!(?i:e?-?mail\w*|to|from|b?cc|smtp|sip):)[\w.-]+:\Z")
_RELEASE_AFTER = re.compile(rb"[+~-][A-Za-z]")
_NUMBER_AFTER = re.compile(rb"[.-]?\d|-\w")
_VERSION_BEFORE = re.compile(
    rb"(?i)(?:version|\bver|\bv|release|section|build|chapter|oid|identifier|\xc2\xa7)\W{0,4}\Z"
    rb"|[=~<>]= ?\Z|[a-z][_-]\Z|-cu\d\d +\Z|(?:chrome|edg|safari|firefox|opr)/\Z"
)


def _before(pattern: re.Pattern[bytes], match: Match) -> bool:
    return bool(pattern.search(match.string, max(0, match.start() - 120), match.start()))


def _is_no_address(match: Match) -> bool:
    is_login = _before(_LOGIN, match) and match.string.startswith((b"/", b":"), match.end())
    is_impersonal = _IMPERSONAL_EMAIL.fullmatch(match[0][-254:])
    return bool(is_impersonal) or is_login or _before(_URL_USER, match)


def _is_in_a_number(match: Match) -> bool:
    data, start = match.string, match.start()
    glued = re.search(
        rb"(?:\d[.-]?|[0-9a-f]{4}-|pub-|\b[CLMQ] )\Z", data[max(0, start - 5) : start]
    )
    return bool(glued or _NUMBER_AFTER.match(data, match.end()))


def _public_address(match: Match) -> Iterator[Span]:
    text = match[0].rstrip(b".")
    try:
        address = ipaddress.ip_address(text.decode())
    except ValueError:
        return
    if not address.is_global or address.is_multicast or _before(_VERSION_BEFORE, match):
        return
    if _RELEASE_AFTER.match(match.string, match.end()):
        return
    # Four small numbers are a version, a section or a public resolver such as 8.8.8.8.
    if address.version == 6 or max(address.packed[:3]) > 20 or address.packed[3] > 99:
        yield Span(match.start(), match.start() + len(text), "ip")


_STREET = r"(?:Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Terrace|Parkway|Pkwy)\b"
RULES = (
    _confirmed(
        "email",
        rf"[{LETTER}][{LETTER}.+-]*@[{LETTER}-]+(?:\.[\w-]+)*\.[A-Za-z]{{2,}}\b",
        _is_no_address,
    ),
    _confirmed(
        "phone",
        r"\+[1-9]\d{0,2}(?:[ .-]?\(\d{1,4}\))?(?:[ .-]?\d){7,12}\b"
        r"|(?:\([2-9]\d\d\) ?|\b(?:1-)?[2-9]\d\d[.-])[2-9]\d\d[.-]\d{4}\b",
        lambda match: (
            _is_in_a_number(match) or re.fullmatch(rb"\+\d+\.\d+|\+\d{4}-\d\d-.*", match[0])
        ),
    ),
    _confirmed(
        "card",
        r"\b(?:(?:4\d|5[1-5]|2[2-7]|35|6[0245])\d\d(?:\d{12}|(?: \d{4}){3}|(?:-\d{4}){3})"
        r"|3[47]\d\d[ -]?\d{6}[ -]?\d{5})\b",
        _is_in_a_number,
    ),
    _confirmed(
        "iban",
        r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}) ?\d{4}(?: ?[A-Z0-9]{4}){0,5}(?: ?[A-Z0-9]{1,3})?\b",
        lambda match: len(match[0]) < 15,
    ),
    _confirmed("ssn", r"\b\d{3}-\d\d-\d{4}\b", _is_in_a_number),
    Rule(r"\b\d+(?:\.\d+){3,}\b|\b[23][0-9a-fA-F]{3}(?::[0-9a-fA-F]{0,4}){2,7}\b", _public_address),
    captured("phone", r"\bwa\.me/(\d{8,15})"),
    captured("personal", r"\b(\d{3}\.\d{3}\.\d{3}-\d\d)\b"),  # Brazil's CPF
    captured("personal", r"\b([A-Z]{6}\d\d[A-T]\d\d[A-Z]\d{3}[A-Z])\b"),  # Italy's tax code
    captured(
        "address",
        rf"\b(\d{{1,5}}[A-Za-z]? (?:[A-Z][a-z]+\.? |\d+[a-z]{{2}} |[NSEW] ){{1,3}}{_STREET})",
    ),
    captured("address", r"\b([A-Z][a-zäöü]+(?:straße|strasse|gasse|straat) \d{1,4}[a-z]?)\b"),
    captured("address", r"""(?i:address\w?|street)["']? ?[:=] ?["']?(\d+ [A-Za-z]{3}[^"'\n]+)"""),
)
