"""Which program a simple command really runs, and what kind of program that is."""

import re
from itertools import pairwise

from ..model import Action, Excerpt
from .paths import base_of
from .scanner import text_of


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# A colon joins a program and its subcommand.
_LAUNCHERS = word_set("sudo env time timeout nice nohup exec xargs npx bunx uvx")
_INTERPRETERS = re.compile(r"python[\d.]*|py|(?:ba|z)?sh|node|tsx|ts-node|ruby|perl|php|rscript")
_RUNNERS = word_set("npm:run pnpm:run yarn:run bun:run uv:run poetry:run go:run bundle:exec")
_IDLE = word_set(
    ": cd pushd popd export set unset source . echo printf true sleep wait for exit clear"
)
_READERS = word_set(
    "cat head tail less more nl bat wc sed awk jq cut sort uniq tr xxd od hexdump strings file stat"
    " diff cmp du df pwd date whoami id uname printenv ps column git:diff git:log git:show"
    " git:status git:blame git:rev-parse git:branch git:remote"
)
_SEARCHERS = word_set(
    "grep egrep rg ag ack find fd ls tree which whereis type command test [ [[ pgrep lsof"
    " git:grep git:ls-files"
)
# These answer "no" by their exit code.
PROBES = word_set(
    "grep egrep rg ag ack which type command test [ [[ pgrep pkill lsof diff cmp git:diff git:grep"
    " git:check-ignore"
)
_WRITERS = word_set("rm mv cp touch tee mkdir rmdir ln chmod truncate git:rm git:mv")
TAKE_A_SCRIPT = word_set("sed awk jq grep egrep rg ag ack git:grep perl chmod")
# A database client's subcommand is its statement. One that changes something counts first.
_CLIENTS = word_set("sqlite3 psql mysql mariadb duckdb")
_STATEMENT = re.compile(r"(?i)(?:^|;)\s{0,40}(insert|update|delete|create|alter|drop|truncate)\s")
_QUERY = re.compile(r"(?i)select\s|show\s|describe\s|\.(?:tables|schema)|\\[dl]")
_ENQUIRIES = word_set("--help --version --status --dry-run --list")
_LISTINGS = word_set("select list ls ps show info describe view logs version freeze audit outdated")
_SUBCOMMAND = re.compile(r"[a-z][a-z:_-]{1,30}")
_PREAMBLE = re.compile(r"\w+=.*|-.*|[\d.]+[smh]?", re.DOTALL)


def without_launchers(words: list[Excerpt]) -> list[Excerpt]:
    for index, word in enumerate(words):
        text = text_of(word)
        if text not in _LAUNCHERS and not _PREAMBLE.fullmatch(text):
            return words[index:]
    return []


def program_of(spans: list[Excerpt]) -> tuple[str, list[Excerpt]]:
    """What really runs, such as `git:push` or `migrate.py`, and the operands that it is given."""
    words = [text_of(span) for span in spans]
    first, *rest = (
        span
        for before, word, span in zip(["", *words], words, spans, strict=False)
        if not word.startswith("-") and before != "-C"
    )
    name = base_of(text_of(first)) or text_of(first)
    inline = any(
        _INTERPRETERS.fullmatch(base_of(word)) and flag in ("-c", "-e", "-pi", "-")
        for word, flag in pairwise(words)
    )
    while rest and not (inline and _INTERPRETERS.fullmatch(name)):
        if len(rest) > 1 and f"{name}:{text_of(rest[0])}" in _RUNNERS:
            rest = rest[1:]
        elif not _INTERPRETERS.fullmatch(name):
            break
        name, rest = base_of(text_of(rest[0])), rest[1:]
    if name in _CLIENTS and (verb := _verb([text_of(span) for span in rest])):
        return f"{name}:{verb}", rest
    plain = name in _IDLE or name in _READERS or name in _SEARCHERS or name in _WRITERS
    if rest and not plain and not inline and _SUBCOMMAND.fullmatch(text_of(rest[0])):
        return f"{name}:{text_of(rest[0])}", rest[1:]
    return name.rstrip("3") or name, rest  # python3 is python


def action_of(program: str, words: list[str]) -> Action | None:
    in_place = program in ("sed", "perl") and any(w.startswith(("-i", "-pi")) for w in words)
    if in_place or program in _WRITERS:
        return Action.EDIT
    if program in _SEARCHERS:
        return Action.SEARCH
    name, _, subcommand = program.partition(":")
    lists = subcommand in _LISTINGS and "." not in name  # a project's own script may be on trial
    if program in _READERS or lists or not _ENQUIRIES.isdisjoint(words):
        return Action.READ
    return None if program in _IDLE else Action.RUN


def _verb(operands: list[str]) -> str | None:
    if statement := next(filter(None, map(_STATEMENT.search, operands)), None):
        return statement[1].lower()
    return "select" if any(map(_QUERY.match, operands)) else None
