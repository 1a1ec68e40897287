"""Secrets that are known by their form, or by their place in a URL, a header or a file."""

import re
from collections.abc import Iterator

from .labels import Label, label_of
from .rules import Match, Rule, captured
from .shapes import UUID, is_opaque, is_random, is_value, is_words
from .spans import Span
from .values import LINE, Binding, read_value

# Lines of base64, whatever stands between them: line numbers, quotes or written line breaks.
_KEY_BODY = re.compile(
    rb".{0,200}?((?<!\\)[\w+/=]{24,}+(?:.{1,60}?[\w+/=]{24,}+)*+(?:.{1,120}?(?=\s?-----END))?)",
    re.DOTALL,
)


def _block(kind: str, header: str) -> Rule:
    def read(match: Match) -> Iterator[Span]:
        data = match.string
        following = data.find(match[0], match.end())
        body = _KEY_BODY.match(data, match.end(), len(data) if following < 0 else following)
        if body and not is_words(body[1][-200:]):
            yield Span(*body.span(1), kind)

    return Rule(header, read)


def _is_seed_phrase(value: bytes) -> bool:
    """Wallets use 12 to 24 words from a list that lacks the commonest ones of prose."""
    words = value.split()
    common = set(b"the and for with from not are was has but feb".split())
    return len(words) in range(12, 25, 3) and common.isdisjoint(words)


_PREFIX = (
    r"gh[pousr]_|github_pat_|gl[a-z]{2,4}-|xox[a-z]-|xapp-|hf_|gsk_|npm_|pypi-|do[opr]_v1_|dapi"
    r"|AGE-SECRET-KEY-"
    r"|shp[a-z]{2}_|hv[sbr]\.|ya29\.|AIza|SG\.|whsec_|(?:sk|rk|pat|key|token|secret|api|live)[_-]"
)
_FORMS = (
    _block("private_key", r"BEGIN [\w ]*(?i:(?:private|secret|static) key)|Private-Lines:"),
    _block("certificate", r"BEGIN CERTIFICATE-----"),  # it names its owner. One marker is enough
    captured("token", r"(eyJ[\w-]{8,}\.[\w-]{2,}(?:\.[\w-]+)+)"),  # JSON Web Token
    captured("token", r"(A(?:KIA|SIA|BIA|CCA)[A-Z0-9]{16})(?:[^A-Z0-9]|$)"),  # AWS
    captured("token", r"(\d+:AA[\w-]{30,})"),  # Telegram
    captured("token", r"([\w.~-]{3}\dQ~[\w.~-]{30,})"),  # Azure
    captured("token", r"\b([0-9a-f]+)(?:-us\d\d?|NRAL)\b", is_random),  # Mailchimp, New Relic
    # The scanner wants a boundary and an exact length. This also takes a token in a longer name.
    captured(
        "token",
        rf"(?:\b|_)((?:{_PREFIX})(?:[\w-]*[_-])?[A-Za-z0-9]{{20}}[\w-]*)",
        lambda value: not is_words(value) and not UUID.search(value),
    ),
    captured(
        "token",
        rf"\b((?:sk|sdk|api|pat|secret|token)[_-](?:\w{{2,4}}[_-])?{UUID.pattern.decode()})",
    ),
    captured("token", rf"\b({UUID.pattern.decode()}):fx\b"),  # DeepL
    captured("secret", rf"""({UUID.pattern.decode()})["']?,?\s+["']?alterId"""),  # VMess
    captured("token", r"access_token\$[a-z]+\$([\w$]+)"),  # Braintree
    captured("token", r"\b(sk-(?:ant|proj|or)-[\w-]{10,})", is_opaque),  # cut short
    captured("secret", r"\b([A-Z0-9]{5}(?:-[A-Z0-9]{5}){4})\b", is_random),  # a product key
    captured("secret", r"(?:CLIENT_RANDOM|_TRAFFIC_SECRET\w*) ([0-9a-f]+ [0-9a-f]+)"),  # TLS
    # Password hashes: crypt and its kin, MySQL's, PostgreSQL's and Windows's.
    captured(
        "password",
        r"((?:\$(?:[1256y]|2[abxy]|apr1|argon2\w+|scrypt|pbkdf2[\w-]*|[PHS])\$|pbkdf2[_:]sha\d+"
        r"|SCRAM-SHA-\d+\$|\{S?(?:SHA|MD5)\d*\})[\w$./+=,:-]{16,})",
    ),
    captured("password", r"(\*[0-9A-F]{40}|\bmd5[0-9a-f]{32})\b"),
    captured("password", r":\d+:([0-9a-fA-F]+:[0-9a-fA-F]+):::", is_random),
    captured(
        "secret",
        r"""(?m)(?:^|["'=\t]|: )((?:[a-z]{3,} ){11,}[a-z]{3,})(?:$|["'])""",
        _is_seed_phrase,
    ),
)


def _is_url_password(value: bytes) -> bool:
    is_port = re.match(rb"\d{1,5}[/?]", value)
    return is_value(value) and not is_port and value.lower() not in (b"password", b"pass")


def _has_random_part(path: bytes) -> bool:
    return any(map(is_random, re.split(rb"/(?:[a-z]+-)?", b"/" + path))) and not re.search(
        rb"commit|blob|tree", path
    )


_URLS = (
    captured(
        "password",
        r"""[:a-z]//[^\s:/"']*:([^\s"@]+(?:@[^\s"@:,/]*|@[^\s"@:,.]*)*)@[^\s"@]""",
        _is_url_password,
    ),
    captured("password", r"\b(?:trojan|ss|hysteria2?|hy2)://([^\s@]+)@", is_value),  # proxies
    captured("token", r"://([\w.~%+=-]+)(?::[\w-]*)?@", is_random),
    captured("password", r"\w:([^\s:]+)@(?:tcp\(|unix\(|/\w)", is_value),
    captured("password", r"\w:([^\s:/@]+)@[a-z][\w-]*(?:\.[\w-]+)+", is_opaque),
    captured(
        "password",
        r"(?:\b(?:sqlplus|expdp|impdp|rman)(?: -?\w+)*? |jdbc:oracle:\w+:)\w+/([^\s@]+)",
        is_value,
    ),
    captured("password", r"\b\w+/([^\s/]+)@//\w", is_value),  # Oracle
    # Whoever has such a link can use it.
    captured(
        "token",
        r"(?:://|\s/)[\w./@:-]*?(?i:(?:hook|ping\.)[\w.]*/|(?:reset|verify|confirm|invite|magic|activate|ping|token|key"
        r"|feed|ical|share|unsubscribe)"
        r"s?(?:[_-][a-z]+)?/)([\w@/-]+)",
        _has_random_part,
    ),
    captured("token", r"://hooks\.[\w.-]+/[a-z/]+/(\d[\w/]+)"),
    captured("token", r"://[\w.-]+/(?:ws/)?v\d/([\w-]+)", is_random),
    captured("token", r"rtmps?://[\w.:-]+/\w+/([\w-]{16,})", is_opaque),  # a stream's key
    captured("password", r"""[?&]u(?:ser\w*)?=[^&\s]*&p=([^&\s"']+)""", is_opaque),
    captured("token", r"[?&](?:code|ticket|t|k|access|invite|reset)=([\w.~%/+-]+)", is_random),
)

_COOKIE = re.compile(rb"""\ ?["']?([\w.%-]{1,80}+)="?([^\s;"'\\]*+)"?;?""")
_COOKIE_ATTRIBUTES = (b"path", b"domain", b"expires", b"max-age", b"samesite")


def _cookies(match: Match) -> Iterator[Span]:
    at = match.end()
    while cookie := _COOKIE.match(match.string, at):
        name, value = cookie.groups()
        is_secret = is_opaque(value) or (label_of(name) and is_value(value))
        if is_secret and len(value) >= 8 and name.lower() not in _COOKIE_ATTRIBUTES:
            yield Span(*cookie.span(2), "cookie")
        at = cookie.end()


_HEADERS = (
    captured(
        "token",
        r"""(?i:authorization)\\*["'\]]*(?: ?[:=,]>? ?| )\[?b?\\*["']?"""
        r"[A-Za-z][\w-]*[ +]([\w.~+/=:|-]{6,})",
        is_opaque,
    ),
    captured("token", r"\b(?:[Bb]earer|Basic)[ +]+([\w.~+/|-]{8,}=*)", is_opaque),
    captured("token", r"""\bresponse=\\?"([0-9a-f]{32,64})\b"""),  # Digest authentication
    Rule(r"""(?i:cookie)["']?(?: ?[:=] ?| )| -b """, _cookies),
    captured("cookie", r"\t(?:TRUE|FALSE)\t\d+\t\S+\t(\S+)", is_opaque),  # a cookie jar
)


def _kubernetes_entries(match: Match) -> Iterator[Span]:
    """Every value in the data of a Secret, whatever its key."""
    data, at = match.string, match.end()
    if b"kind: Secret" in data[max(0, at - 4000) : at + 4000]:
        entry = re.compile(LINE.encode() + match[1][:40] + rb" +[\w.-]+: *([^\n]*)")
        while (found := entry.match(data, at)) and found[1]:
            yield from read_value(data, found.start(1), Label.PASSWORD, Binding.SETTING)
            at = found.end()


_FILES = (
    Rule(r"(?m)( *)\b(?:data|stringData):$", _kubernetes_entries),
    captured("password", r"\]:(?:25|465|587)\s+[\w.@-]+:(\S+)", is_value),  # Postfix's relay
    # A line of .pgpass: host, port, database, user, password.
    captured("password", r"(?m)[\w*]:(?:\d{4,5}|\*):[a-zA-Z_*][\w-]*:[\w.*-]+:(\S+)$", is_value),
)
RULES = (*_FORMS, *_URLS, *_HEADERS, *_FILES)
