"""Whether a candidate is personal data. Each function gives how many of its characters are.

These are the libraries behind Presidio's recognisers. Importing Presidio itself loads spaCy,
which takes a second and 80 MiB.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

_PRIVATE_SUFFIXES = ("corp", "example", "internal", "invalid", "lan", "local", "test")
# Nearly every trace has such an address, in `git log`. It is not worth loading the list for.
_SURE_SUFFIXES = (".com", ".org", ".net", ".edu", ".io", ".dev")
_PHONE_REGIONS = ("US", "GB", "DE", "FR", "IL", "IN", "CA", "BR")
_SHORTEST_IBAN = 15
_SAMPLE_SSNS = ("123-45-6789", "987-65-4320", "078-05-1120")


def email(text: str) -> int:
    return len(text) if text.endswith(_SURE_SUFFIXES) or _host_parts()(text).fqdn else 0


@cache
def _host_parts() -> Callable[[str], Any]:
    from tldextract import TLDExtract

    # By default it would download the list of public suffixes.
    return TLDExtract(suffix_list_urls=(), cache_dir=None, extra_suffixes=_PRIVATE_SUFFIXES)


def phone(text: str) -> int:
    from phonenumbers import Leniency, PhoneNumberMatcher

    found = (PhoneNumberMatcher(text, region, Leniency.POSSIBLE) for region in _PHONE_REGIONS)
    return max((match.end for matches in found for match in matches), default=0)


def card(text: str) -> int:
    from stdnum import luhn

    return len(text) if luhn.is_valid(text.replace(" ", "").replace("-", "")) else 0


def iban(text: str) -> int:
    """A candidate can run on into the next words, so it is also tried without them."""
    from stdnum.iso7064 import mod_97_10

    while len(number := text.replace(" ", "")) >= _SHORTEST_IBAN:
        if mod_97_10.is_valid(number[4:] + number[:4]):
            return len(text)
        text = text.rpartition(" ")[0]
    return 0


def ssn(text: str) -> int:
    """Numbers from 900 on count too: those are taxpayer numbers."""
    area, group, serial = text.split("-")
    is_issued = area not in ("000", "666") and int(group) and int(serial)
    return len(text) if is_issued and len(set(text)) > 2 and text not in _SAMPLE_SSNS else 0
