"""The hosts that a run logs in to, deploys to or publishes under, and addresses in host names."""

import ipaddress
import re
from collections.abc import Iterator
from functools import cache, cached_property

from .known_names import find_names, is_ordinary
from .owners import GO_MODULE
from .rules import Match, Rule, RuleSet, captured
from .spans import Span

_HOST = r"([A-Za-z0-9][\w-]*(?:\.[\w-]+)*)"
_DOTTED = r"([A-Za-z0-9][\w-]*(?:\.[\w-]+)*\.[A-Za-z]{2,})\b"
_USER = r"(?:[\w.${}\x00-]+@)"  # a NUL is a name that is hidden already
_COMMAND = (
    r"""(?m)(?:^|[;&|(`"'$] ?|\b(?:sudo|exec|then|do|time|timeout \w+|sshpass -\w \S+) )\s*"""
)
_SSH_OPTIONS = r"""(?: +(?:-\w*[BbcDEeFIiJLlmOopRSWw] +(?:"[^"]*"|'[^']*'|\S+)|-\S+))*"""
_ARGUMENTS = r"(?:[^\n|;&]|\\\n)*?"
_CLIENTS = r"(?:psql|pg_\w+|mysql\w*|mariadb|mongo\w*|(?:redis|valkey)-cli|clickhouse|sqlcmd|cqlsh)"
_SCHEMES = (
    r"(?:ssh|s?ftps?|rsync|smb|ldaps?|postgres(?:ql)?|mysql|mariadb|mssql|sqlserver|oracle|mongodb"
    r"|rediss?|amqps?|clickhouse|nats|neo4j|smtps?|imaps?)(?:\+\w+)?"
)
# Each name under these is one customer's.
_PLATFORMS = (
    r"(?:(?:vercel|netlify|railway|run|web|ngrok|ngrok-free)\.app|(?:ngrok|nip|sslip|github|azurecr)\.io"
    r"|(?:fly|workers|pages|deno|ngrok|ngrok-free)\.dev|(?:azurewebsites|mongodb|ts|cloudfront)\.net"
    r"|(?:herokuapp|onrender|trycloudflare|appspot|firebaseapp|(?:rds|elb|cache)\.amazonaws)\.com"
    r"|supabase\.co|neon\.tech|clickhouse\.cloud|loca\.lt)\b"
)
_PATTERNS = (
    rf"""{_COMMAND}(?:ssh|ssh-copy-id|ssh-keyscan|sftp|mosh){_SSH_OPTIONS} +["']?{_USER}?{_HOST}""",
    rf"\b(?:ssh|sftp|mosh)\b{_ARGUMENTS} {_USER}{_DOTTED}",
    rf"\bssh\b{_ARGUMENTS}(?: -J ?|ProxyJump[= ]){_USER}?{_HOST}",
    rf"""\b(?:scp|rsync)\b{_ARGUMENTS} ["']?{_USER}?{_HOST}:(?:[^/\s]|/[^/]|\s*$| -)""",
    rf"(?:^|[^\w/@.-])(?:root|ubuntu|debian|ec2-user|admin|deploy|git)@{_HOST}",
    rf"\b{_SCHEMES}://(?:[^\s/]*@)?{_HOST}",
    rf"://[^\s/@]*[:\x00][^\s/@]*@{_HOST}",
    rf"""\b{_CLIENTS}\b{_ARGUMENTS} (?:-h ?|-S |--host[ =]|["']?host=)["']?{_HOST}""",
    rf"""(?:\b[A-Z_]*HOST(?:NAME)?=|\bansible_host=|\bHostName +)["']?(?:\w+://)?{_USER}?{_HOST}""",
    rf"""(?i:\b(?:db|database|ssh|deploy|remote)_?host)["']?(?:: | = )["']?{_DOTTED}""",
    rf"(?:connect to host|resolve hostname) {_HOST}",
    rf"""(?:authenticity of host|Permanently added|server (?:at|on)) ["']{_HOST}""",
    rf"\bConnection to {_HOST} closed",
    rf"\b(?:docker|podman|helm registry) (?:login|push)\b{_ARGUMENTS} {_DOTTED}",
    rf"(?i:logged in to|\bdeploy(?:ed|ing)?(?: [\w-]+){{0,2}} (?:to|at):?) `?(?:https?://)?{_DOTTED}",
    rf"(?i:deploy)[^\s]*{_ARGUMENTS} --(?:host|server|target|domain)[ =]{_USER}?{_HOST}",
    rf"\b(?:kubectl|oc|argocd|vault)\b{_ARGUMENTS} (?:login |--server[ =])(?:https?://)?{_DOTTED}",
    rf"{GO_MODULE}{_DOTTED}/",
    rf"\b((?:[\w-]+\.)+){_PLATFORMS}",
)
_EVERYONES = re.compile(
    rb"""(?xi) (?:[\w-]+\.)* (?: localhost | docker\.(?:io|com|internal) | (?:ghcr|gcr|quay)\.io
    | (?:github|gitlab|npmjs|heroku)\.(?:com|org) | (?:bitbucket|codeberg|pypi|golang)\.org )
    | example\.\w+ | v?\d+(?:\.\d+)*(?:-.*)? | latest"""
)
_IN_A_LONGER_NAME = re.compile(rb"\.\w")
_DASHED_ADDRESS = r"\b(\d{1,3}(?:-\d{1,3}){3})(?:\.[\w-]+)+\.(?:com|net|org|io|app|dev|me|cloud)\b"


def _is_private(host: bytes) -> bool:
    """Addresses are left to the rule for them, which hides the public ones."""
    return not _EVERYONES.fullmatch(host) and (b"." in host or not is_ordinary(host))


def _host(match: Match) -> Iterator[Span]:
    host = match[1].rstrip(b".")
    is_a_user = match.string.startswith(b"@", match.end(1))
    if host != match[1] or (_is_private(host) and not is_a_user):
        yield Span(match.start(1), match.start(1) + len(host), "host")


def _is_public(dashed: bytes) -> bool:
    try:
        return ipaddress.ip_address(dashed.decode().replace("-", ".")).is_global
    except ValueError:
        return False


@cache
def _rules() -> RuleSet:
    return RuleSet(
        [Rule(pattern, _host) for pattern in _PATTERNS],
        [captured("ip", _DASHED_ADDRESS, _is_public)],
    )


class Hosts:
    def __init__(self) -> None:
        self._seen: set[bytes] = set()

    def learn(self, data: bytes) -> None:
        """A platform's customer is mostly named like the project, so it is hidden only there."""
        for start, end, _ in _rules().find(data):
            if not _IN_A_LONGER_NAME.match(data, end):
                self._seen.add(data[start:end])

    def find(self, data: bytes) -> list[Span]:
        return [*_rules().find(data), *find_names(self._known, data, "host")]

    @cached_property
    def _known(self) -> frozenset[bytes]:
        return frozenset(self._seen)
