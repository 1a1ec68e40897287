"""The owner of the repository that a run worked on, as opposed to those of its dependencies."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from .known_names import find_names, is_ordinary
from .rules import Match, Rule, RuleSet
from .spans import Span

# What the place where `owner/repository` stands says of it.
_OWN = "own"  # a remote, or the project's module
_SCOPE = "scope"  # of one of the project's packages, which is often just the project's name
_VISITED = "visited"  # its pull requests or its CI were looked at
_LINKED = "linked"  # a link or an import
_DEPENDENCY = "dependency"
_BARE = "bare"  # two words and a slash, which may as well be a path

GO_MODULE = r"(?m)(?:^module|\bmod init|^ok|\bFAIL)\s+"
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
    rf"{GO_MODULE}{_FORGE}{_PAIR}": _OWN,
    rf"{GO_MODULE}[\w-]+(?:\.[\w-]+)+/{_PAIR}": _LINKED,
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
_SHORTEST = 4  # a shorter handle is also an abbreviation or a variable


def _rule(pattern: str, place: str) -> Rule:
    def read(match: Match) -> Iterator[Span]:
        yield Span(match.start(1), match.end(1), place)

    return Rule(pattern, read)


@cache
def _rules() -> RuleSet:
    return RuleSet([_rule(pattern, place) for pattern, place in _PLACES.items()])


class Owners:
    """`projects` are the names that the repository may have, and `folders` those inside it."""

    def __init__(self, projects: Iterable[str] = (), folders: Iterable[str] = ()) -> None:
        self._projects = {_key(name.encode()) for name in projects}
        self._folders = {name.encode().lower() for name in folders}
        self._places: dict[tuple[bytes, bytes], set[str]] = defaultdict(set)

    def learn(self, data: bytes) -> None:
        for owner, repository, span in _pairs(data):
            is_path = owner in self._folders or is_ordinary(owner) or repository.isdigit()
            if span.kind != _BARE or (_key(repository) in self._projects and not is_path):
                self._places[owner, repository].add(span.kind)

    def find(self, data: bytes) -> list[Span]:
        spans = find_names(self._distinctive, data, "owner")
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
            if len(owner) >= _SHORTEST
            and _key(owner) not in namesakes
            and not (owner.isalpha() and is_ordinary(owner))
        )


def _pairs(data: bytes) -> Iterator[tuple[bytes, bytes, Span]]:
    for span in _rules().find(data):
        repository = _REPOSITORY.match(data, span.end, span.end + 200)
        if repository and not (span.kind == _BARE and repository[2]):
            yield data[span.start : span.end].lower(), repository[1].lower(), span


def _key(name: bytes) -> bytes:
    return re.sub(rb"[._-]", b"", name.lower())
