"""Passwords without a label: on a line about signing in, or as the argument of a program."""

import re
from collections.abc import Iterator

from . import values
from .entropy import follows_id_label, is_id
from .labels import Label
from .rules import Match, Rule, captured
from .shapes import HEX, is_noisy, is_numbered_thing, is_opaque, is_placeholder, is_value
from .spans import Span
from .values import MARGIN, Binding, read_value

_WORD = re.compile(
    rb"""(?:(?<![^\s"'`=:,>(|\[\x80-\xff])|(?<=admin/)|(?<=root/))(?<!user\ )(?<!user\ ["'])
    (?![a-z]++[\s.,]) [A-Za-z0-9][\w!@#$%^&*+?~-]{6,63}+
    (?![^\s"'`,;<)|\\\].\x80-\xff]|\.\w)""",
    re.VERBOSE,
)
_HUMAN_PASSWORD = re.compile(
    rb"""(?x) [A-Za-z]{4,}+ [!@#$%&*]? \d{2,6} [!@#$%&*?]*       # Summer2024, Admin@123
    | [A-Za-z]{3,}+ (?:[_-][A-Za-z]{2,}+)*+ [_-]? [1-9]\d{2,5}   # blue_horse_1984
    | [a-z]{3,}+ _ [a-z]{3,}+ _ [1-9]\d
    | (?=.*\d) (?=.*[a-z]{2}) .* (?:\w[!#$%^&*]|[A-Z]\w*@) .*     # P@ssw0rd, s3cret!
    | [A-Z][a-z]*+ (?:[0134][a-z]++)++ \d*                       # S3cretpass
    """
)
_BEFORE, _AFTER = 100, 160

_GAP = r"""(?:[ =]|["'], *["']?)"""  # between a flag and its value, in a shell or a list
_WORDS = r"""(?:[ "'](?:[^\n|;&]|\\\n)*?)??[ "']"""  # more of the same command


def near(data: bytes, at: int) -> Iterator[Span]:
    """The likely passwords on this line, and on the next if this one leads up to them."""
    nearby = max(0, at - _BEFORE)
    start = data.rfind(b"\n", nearby, at) + 1 or nearby
    end = _end_of_line(data, at)
    line = data[start:end]
    if (
        line.endswith((b":", b"|", b':"', b':")'))
        or b"$ " in line
        or line.strip(b" \t0123456789").isalpha()
    ):
        end = _end_of_line(data, end + 1)
    # The search goes further than a word may start, so that no word is judged by its first half.
    for word in _WORD.finditer(data, start, end + 70):
        if (
            word.start() < end
            and is_human_password(word[0])
            and not follows_id_label(data, word.start())
        ):
            yield Span(*word.span(), "password")


def is_human_password(word: bytes) -> bool:
    """Whether a word looks like a password that a person would use, such as `Summer2024!`."""
    if is_numbered_thing(word) or HEX.fullmatch(word) or is_placeholder(word) or is_id(word):
        return False
    if re.fullmatch(rb"[a-z-]+(?:#\d+|@\d\d?)", word):
        return False  # an issue, or a package's version
    is_mixed = not (word.islower() or word.isupper() or re.search(rb"[_-]", word))
    is_generated = is_mixed and len(word) >= 10 and is_noisy(word)
    return bool(is_generated or _HUMAN_PASSWORD.fullmatch(word))


def _end_of_line(data: bytes, at: int) -> int:
    end = data.find(b"\n", at, at + _AFTER)
    return at + _AFTER if end < 0 else end


# labelled.py also calls `near`, for a line with a password label in any language.
NEAR_LOGIN = Rule(
    r"(?i)(?:login|connect|connection|mysqli|\bPDO\S*|user|credentials?|\.sign|\.verify|hmac|crypt"
    r"|hashpw|hash(?:sync)?|sendline|send_keys|(?:auth|ftp|smtp|imap|ldap|wifi)\w*(?:\.\w+)?)\("
    r"|\b(?:useradd|--encrypt|PRAGMA key|IDENTIFY|creds|credentials|radius|tacacs)\b|\s--pass"
    r"""|["'](?:root|admin|sa|postgres)(?:["'], ?["']|:\w)"""
    r"|\w@[\w-]+\.\w+:\w"
    r"|\b(?:log ?in|sign in) (?:as|with|using)\b|\b(?:admin|root|account: \S+) ?/ |\bLOGIN \S+ \S"
    r"|securestring|\bWIFI:|SETUSER|\balias set\b|\s-u \S+ .*-p |\s/p |option key |\sroot:\w",
    lambda match: near(match.string, match.start()),
)


def _after(pattern: str, binding: Binding = Binding.SETTING) -> Rule:
    """A password follows the pattern."""

    def read(match: Match) -> Iterator[Span]:
        return read_value(match.string, match.end(), Label.PASSWORD, binding)

    return Rule(pattern, read)


def _option(programs: str, flag: str, binding: Binding = Binding.SETTING) -> Rule:
    """A password follows this short flag, which means something else to other programs."""
    return _after(rf"\b(?:{programs}){_WORDS}(?:{flag})", binding)


_PROGRAMS = (
    _option(r"mysql\w*|mariadb[\w-]*|7z[az]?|unrar|rar", "-p"),
    _after(rf"""\bsshpass[ "',]+-p{_GAP}?"""),
    _option(r"mongo\w*|(?:docker|podman|registry|az|oc|cf) login", f"-p{_GAP}?"),
    _option(r"sqlcmd|bcp|isql|ipmitool|mosquitto_\w+|zip|unzip", f"-P{_GAP}?"),
    _option(r"redis-cli|valkey-cli", f"-a{_GAP}"),
    _option(r"ldap[a-z]+|security add-\w+-password", f"-w{_GAP}"),
    _option(r"security (?:[a-z-]*keychain[a-z-]*|import)", f"-[pP]{_GAP}"),
    _option(r"security set-key-partition-list", f"-k{_GAP}"),
    _option(r"openssl", f"-[kK]{_GAP}|pass:"),
    _option(r"ssh-keygen", f"-[NP]{_GAP}"),
    _option(r"secret set", f"(?:-b|--body|--value){_GAP}"),
    _option(r"put-parameter|put-secret-value", f"--value{_GAP}"),
    _option(r"nmcli", "password "),
    _after(r"-setairportnetwork \w+ \S+ "),
    *(_option(r"snmp[a-z]+", f"-{flag}{_GAP}", Binding.MENTION) for flag in "cAX"),
    _after(r"(?:\bsudo -S|passwd|-stdin)\b[^\n<]*<<< ?"),
    _after(r"--from-literal[= ][\w.-]+=", Binding.MENTION),
    _after(r"\b(?:htpasswd -\w*b\w*(?: -\w+)* \S+|rabbitmqctl (?:add_user|change_password)) \S+ "),
    _after(r"(?i)\bConvertTo-SecureString (?:-String )?"),
    captured("password", r"""\becho -n ["']?([^\s"']+)["']? *\| *base64""", is_opaque),
    _after(r"\bbundle config (?:set )?(?:--\w+ )?[\w-]+(?:\.[\w-]+){2,} ", Binding.MENTION),
    _after(r"::add-mask::"),
    _after(r"""\bexpect\W+\w?ass(?:word|phrase)\W+send(?:line)?\W+?["']"""),
    _after(r"##vso\[task\.setvariable [^\]]*(?i:pass|secret|token|key)[^\]]*\]"),
    _after(r"\bsudo -S\b[^\n<]*<<\W?\w+\W?\n", Binding.MENTION),
    # Whatever the program: -u name -p password, -u name:password, /user:name password
    _after(
        r" (?:-[uUl] ?|--user(?:name)?[ =])[\w.@-]+ -[pP] ?|(?i:/user:|net user )\S+ | /p:",
        Binding.MENTION,
    ),
    _after(
        rf"""[\s"'](?:-[a-zA-Z]*[uU]|-a|--(?:proxy-)?user|--auth|--creds){_GAP}?"""
        r"""["']?[A-Za-z][\w.@\\/-]*[:%,]""",
        Binding.MENTION,
    ),
    captured(
        "password",
        r"""\b(?:echo|printf) (?:-\w )?["']?(?:\w+:)?([^\s"']+)["']? *\| *"""
        r"(?:sudo -S|kinit|(?:sudo )?(?:ch)?passwd"
        r"|[^\n|]*(?:-stdin|--with-token|secret (?:set|create)))",
        is_value,
    ),
)
_STATEMENTS = (
    _after(r"IDENTIFIED (?:WITH \w+ )?(?:BY|AS) (?:PASSWORD )?"),
    _after(r"identified (?:with \w+ )?by '"),
    _after(r"(?i)\b(?:create|alter) (?:user|role) [^\n;]*?password +"),
    Rule(
        r"(?i)\binsert into \S+ ?\(([^()]+)\)\s*values",
        lambda match: values.sql_values(match.string, match.end(), match[1]),
    ),
    _after(rf"(?m)(?:^{MARGIN}[ \t]*(?:requirepass|masterauth|rootpw)|\blogin \S+\s+password) +"),
    _after(r"""\b(?:AUTH|PASS)"? (?:default |PLAIN |LOGIN )?""", Binding.MENTION),
    _after(
        r"\b(?:(?:secret|password|key) [05789]|server community) ", Binding.MENTION
    ),  # a router's configuration
    captured("password", r"""\.login\([\w"'.@-]+, *["']([^"'\n]+)["']""", is_value),
    _after(r"""(?i)"jwt\w*": *\{\s*"key": *"""),  # .NET's settings
    # login(user, "password"), auth=("user", "password")
    _after(
        r"(?:(?i:auth|login|credentials?|authenticate|authentication) ?=? ?[(\[]"
        r"""|getConnection\([^,\n]+, *)[\w"'.@-]+, *""",
        Binding.MENTION,
    ),
)
RULES = (*_PROGRAMS, *_STATEMENTS)
