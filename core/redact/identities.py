"""What says whose a run is, which an export hides: its repository's owner, people and hosts."""

import ipaddress
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache
from typing import Any

import re2

from .accounts import LETTER
from .phrases import ORDINARY_WORDS
from .rules import Match, Rule, RuleSet, captured, compile_pattern, matches
from .spans import Span

_PART = re.compile(rb"[A-Za-z\x80-\xff]+|\d+")
_STAND_INS = re.compile(
    rb"\d+|.|(?:my|your|some|the)?(?:user|host|org|owner|repo|name|server)*|foo|ba[rz]|test(?:er|ing)?"
    rb"|example|dev|app|root|admin|origin|upstream|build|work(?:space)?|project|localhost|github"
    rb"|git|docker|worktree|postgre|container|with|without"
)
# A capital starts a new word, and so does the letter after an escape such as `\n` or `%2F`.
_INSIDE_A_WORD = re.compile(
    rb"(?<!\\[nt])(?<!%[0-9A-F]{2})(?:(?<=[A-Za-z])[a-z]|(?<=[A-Z])[A-Z](?![a-z])|(?<=\d)\d)"
)


def _is_stand_in(name: bytes) -> bool:
    """Whether it is made only of words that any project has, such as `test-user` or `db1`."""
    return all(
        _STAND_INS.fullmatch(form) or form in ORDINARY_WORDS
        for part in _PART.findall(name.lower())
        for form in [part if part in ORDINARY_WORDS else part.removesuffix(b"s") or part]
    )


def _find_names(names: frozenset[bytes], data: bytes, kind: str) -> list[Span]:
    """In any case. The words of a name may also be joined by `.`, `_`, `-` or nothing."""
    found = matches(_pattern(names), data) if names else ()
    return [
        Span(match.start(), match.end(), kind)
        for match in found
        if not any(_INSIDE_A_WORD.match(data, at) for at in (match.start(), match.end()))
    ]


@lru_cache(maxsize=8)
def _pattern(names: frozenset[bytes]) -> Any:
    longest_first = sorted(names, key=lambda name: (-len(name), name))
    spelled = (re2.escape(name.decode(errors="ignore")) for name in longest_first)
    return compile_pattern("(?i)" + "|".join(each.replace("\\ ", "[ ._-]?") for each in spelled))


# What the place where `owner/repository` stands says of it.
_OWN = "own"  # a remote, or the project's module
_SCOPE = "scope"  # of one of the project's packages, which is often just the project's name
_VISITED = "visited"  # its pull requests or its CI were looked at
_LINKED = "linked"  # a link or an import
_DEPENDENCY = "dependency"
_BARE = "bare"  # two words and a slash, which may as well be a path

_GO_MODULE = r"(?m)(?:^module|\bmod init|^ok|\bFAIL)\s+"
_PAIR = r"([A-Za-z0-9][\w-]{0,60})/[\w.-]+"
_FORGE = (
    r"(?:(?:github|gitlab|git|gitea|bitbucket|codeberg|gitee)(?:\.[\w-]+)+"
    r"|raw\.githubusercontent\.com|ghcr\.io|dev\.azure\.com)(?::\d+)?[:/]~?(?:repos/)?"
)
_ANY_HOST = r"(?:\w+://(?:[^\s/]*@)?[\w.-]+(?::\d+)?/|[\w.-]*@?[\w-]+(?:\.[\w-]+)+:)"
_GH_REPOSITORY = r"""[^\n|;&]* (?:--repo|-R)[ =]["']?"""
_PLACES = {
    rf"(?m)(?:\b(?:origin|upstream)\s+|^(?:To|From) |\bpush (?:-\S+ )*){_ANY_HOST}{_PAIR}": _OWN,
    rf"\bgit@[\w.-]+[:/]{_PAIR}": _VISITED,
    rf"{_GO_MODULE}{_FORGE}{_PAIR}": _OWN,
    rf"{_GO_MODULE}[\w-]+(?:\.[\w-]+)+/{_PAIR}": _LINKED,
    rf"\bpull request #\d+ (?:from|in) {_PAIR}": _OWN,
    rf"\bgh (?:pr (?:create|merge|edit)|release create|secret){_GH_REPOSITORY}{_PAIR}": _OWN,
    rf"""(?m)(?:--filter|--workspace|\bworkspace|^>|^ {{0,2}}"name":)[ =]["']?@{_PAIR}""": _SCOPE,
    rf"\bgh {_GH_REPOSITORY}{_PAIR}": _VISITED,
    rf"""(?:\bgh repo \w+ |\bGITHUB_REPOSITORY=|\bGH_REPO=|[\s"']/?repos/){_PAIR}""": _VISITED,
    rf"{_FORGE}{_PAIR}/(?:-/)?(?:pulls?|pull-requests|merge_requests|actions|compare)\b": _VISITED,
    rf"{_FORGE}{_PAIR}": _LINKED,
    rf"{_FORGE}{_PAIR}(?:/[\w./-]*)?[@ ](?:v\d|latest)": _DEPENDENCY,
    rf"(?:\b(?:get|install|add|require) (?:-\S+ )*\S*?|/vendor/){_FORGE}{_PAIR}": _DEPENDENCY,
    rf"""(?:^|[\s"'`(\[@]){_PAIR}""": _BARE,
}
_REPOSITORY = re.compile(rb"/([\w.-]*?)(?:\.git)?\.*(?![\w.-])(/?)")
_SHORTEST_HANDLE = 4  # a shorter handle is also an abbreviation or a variable


def _rule(pattern: str, place: str) -> Rule:
    def read(match: Match) -> Iterator[Span]:
        yield Span(match.start(1), match.end(1), place)

    return Rule(pattern, read)


@cache
def _owner_rules() -> RuleSet:
    return RuleSet([_rule(pattern, place) for pattern, place in _PLACES.items()])


class Owners:
    """`projects` are the names that the repository may have, and `folders` those inside it."""

    def __init__(self, projects: Iterable[str] = (), folders: Iterable[str] = ()) -> None:
        self._projects = {_key(name.encode()) for name in projects}
        self._folders = {name.encode().lower() for name in folders}
        self._places: dict[tuple[bytes, bytes], set[str]] = defaultdict(set)

    def learn(self, data: bytes) -> None:
        for owner, repository, span in _pairs(data):
            is_path = owner in self._folders or _is_stand_in(owner) or repository.isdigit()
            if span.kind != _BARE or (_key(repository) in self._projects and not is_path):
                self._places[owner, repository].add(span.kind)

    def find(self, data: bytes) -> list[Span]:
        spans = _find_names(self._distinctive, data, "owner")
        if self._owners - self._distinctive:
            spans += (
                span._replace(kind="owner")
                for owner, repository, span in _pairs(data)
                if owner in self._owners and (owner, repository) in self._places
            )
        return spans

    @cached_property
    def _owners(self) -> frozenset[bytes]:
        """Where nothing shows which repository is the project's, each that may be counts."""
        sure, possible, scopes = set(), set(), set()
        for (owner, repository), places in self._places.items():
            if _SCOPE in places:
                scopes.update([] if _key(owner) in self._projects else [owner])
            elif _key(repository) in self._projects:
                sure.add(owner)
            elif _DEPENDENCY in places:
                continue
            elif _OWN in places:
                sure.add(owner)
            elif _VISITED in places or not self._projects:
                possible.add(owner)
        return frozenset((sure or possible) | scopes)

    @cached_property
    def _distinctive(self) -> frozenset[bytes]:
        """The handles that mean the owner wherever they stand. `django` is also a package."""
        namesakes = {*self._projects, *(_key(a) for a, b in self._places if a == b)}
        return frozenset(
            owner
            for owner in self._owners
            if len(owner) >= _SHORTEST_HANDLE
            and _key(owner) not in namesakes
            and not (owner.isalpha() and _is_stand_in(owner))
        )


def _pairs(data: bytes) -> Iterator[tuple[bytes, bytes, Span]]:
    for span in _owner_rules().find(data):
        repository = _REPOSITORY.match(data, span.end, span.end + 200)
        if repository and not (span.kind == _BARE and repository[2]):
            yield data[span.start : span.end].lower(), repository[1].lower(), span


def _key(name: bytes) -> bytes:
    return re.sub(rb"[._-]", b"", name.lower())


_WORD = rf"[{LETTER}\x{{3040}}-\x{{d7ff}}]+(?:['.-][{LETTER}]+)*"
_NAME = rf"({_WORD}(?:\.? {_WORD}){{0,4}})"
_CAPITALISED = rf"(\p{{Lu}}{_WORD}(?: \p{{Lu}}{_WORD}){{1,2}})"
_QUOTE = r"""\\?["'`]"""
_SETTING = (
    r"(?:\buser\.name|--author|\bGIT_(?:AUTHOR|COMMITTER)_NAME"
    r"|\bgh [^\n|;&]* --(?:add-)?(?:assignee|reviewer))"
)
_AUTHOR_PATTERNS = (
    rf"{_SETTING}(?: ?= ?| |`? (?:is|to) |: ){_QUOTE}{_NAME}",
    rf"{_SETTING}(?: ?= ?| |`? (?:is|to) |: ){_CAPITALISED}",
    rf"(?m)^(?:\S+\s+)?user\.name={_NAME}$",
    rf"\bconfig (?:-\S+ |set )*user\.name ({_WORD})",
    rf"(?:{_SETTING}=|--(?:author|assignee|reviewer) )({_WORD})",
    rf"\[user\]\s+(?:email.*\s+)?name ?= ?{_NAME}",
    rf"(?m)(?:\b(?:Author|Committer|Assignee|Git user)|(?i:\w-by)):\**[ \t]+{_NAME} *(?:[<(|]|$)",
    rf"{_CAPITALISED} <(?:\x00|[\w.+-]+@)",  # a NUL is an address that is hidden already
    rf"(?i:log(?:ged)? in (?:to \S+ (?:account|as)|as)) {_QUOTE}?({_WORD})",
    rf"\bHi ({_WORD})! You've successfully authenticated",
    rf"\bPermission to \S+ denied to ({_WORD})",
    rf"{_QUOTE}(?:login|author|author_?[nN]ame){_QUOTE}: ?{_QUOTE}{_NAME}",
)
_ASKS_WHO = re.compile(r"\bconfig (?:-\S+ |get )*user\.name\b|\bgh api /?user\b|\bwhoami\b|%[ac]n")
_A_NAME = re.compile(r"(?m)^[^\W\d_][\w.'-]*(?: [^\W\d_a-z][\w.'-]*){0,3}$")
_PROGRAM = re.compile(rb"(?i)(?:claude|codex|copilot|cursor|gemini|openhands|github)\b.*|.*bot")
_SHORTEST_NAME = 3


@cache
def _author_rules() -> RuleSet:
    return RuleSet([captured("name", pattern, _is_a_person) for pattern in _AUTHOR_PATTERNS])


def _is_a_person(name: bytes) -> bool:
    """`Test User` is none, but `Mark White` is one, though both are ordinary words."""
    is_stand_in = _is_stand_in(name) and (
        b" " not in name or re.search(rb"(?i)test|user|name", name)
    )
    return not is_stand_in and not _PROGRAM.fullmatch(name)


class Authors:
    def __init__(self) -> None:
        self._names: set[bytes] = set()

    def learn(self, data: bytes) -> None:
        self._names.update(data[start:end] for start, end, _ in _author_rules().find(data))

    def learn_output(self, command: str, output: str) -> None:
        """`git config user.name` prints a name with no label."""
        if _ASKS_WHO.search(command):
            lines = _A_NAME.findall("\n".join(output.splitlines()[:20]))
            self._names.update(filter(_is_a_person, map(str.encode, lines)))

    def find(self, data: bytes) -> list[Span]:
        """One word of a name counts where it is capitalised or starts a branch's name."""
        words = (
            span
            for span in _find_names(self._words, data, "name")
            if data[span.start : span.end].decode().istitle() or data.startswith(b"/", span.end)
        )
        return [*_find_names(self._whole, data, "name"), *words, *_author_rules().find(data)]

    @cached_property
    def _whole(self) -> frozenset[bytes]:
        return frozenset(name for name in self._names if len(name) >= _SHORTEST_NAME)

    @cached_property
    def _words(self) -> frozenset[bytes]:
        words = (word for name in self._names for word in name.split())
        return frozenset(
            word for word in words if len(word) >= _SHORTEST_NAME and not _is_stand_in(word)
        )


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
_HOST_PATTERNS = (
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
    rf"{_GO_MODULE}{_DOTTED}/",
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
    return not _EVERYONES.fullmatch(host) and (b"." in host or not _is_stand_in(host))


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
def _host_rules() -> RuleSet:
    return RuleSet(
        [Rule(pattern, _host) for pattern in _HOST_PATTERNS],
        [captured("ip", _DASHED_ADDRESS, _is_public)],
    )


class Hosts:
    def __init__(self) -> None:
        self._seen: set[bytes] = set()

    def learn(self, data: bytes) -> None:
        """A platform's customer is mostly named like the project, so it is hidden only there."""
        for start, end, _ in _host_rules().find(data):
            if not _IN_A_LONGER_NAME.match(data, end):
                self._seen.add(data[start:end])

    def find(self, data: bytes) -> list[Span]:
        return [*_host_rules().find(data), *_find_names(self._known, data, "host")]

    @cached_property
    def _known(self) -> frozenset[bytes]:
        return frozenset(self._seen)
