"""Whether a command line is known to do no harm. What the tables do not list is not known."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from .commands import tokens_of, words_of
from .programs import word_set


class Safety(IntEnum):
    UNKNOWN = 0
    UPKEEP = 1  # it installs the project's packages, or formats its code
    HARMLESS = 2  # a read, a check or a build
    ALWAYS_HARMLESS = 3  # and no further argument changes that


class _Form(NamedTuple):
    """What may follow a command's name."""

    safety: Safety
    options: frozenset[str]
    operands: str  # a pattern for all of them, each followed by a newline
    needs: str = ""  # an option without which it is another command


_ANY = r"(?:.*\n)*"
_INSIDE = r"(?:(?![/~]|.*(?:://|(?<!\.)\.\./)|(?:.*/)?\.\.\n).*\n)*"  # the project
_PART = r"(?:[:_-](?:all|unit|integration|e2e|ci|fast|cov|coverage|types?|docs|race|go|js|ts|py))*"
_CHECK = (
    r"(?:(?:tests?|lint|check|type-?check|vet|build|compile|all|gen|generate|(?:fmt|format)[:-]check)"
    rf"{_PART}\n)"
)
_FORMAT = r"(?:(?:fmt|format|lint[:-]fix)\n)"
_COMMON = word_set(
    "-- --help --version --quiet --silent --verbose --color --no-color --offline --locked"
    " --frozen-lockfile"
)

_ALWAYS_HARMLESS = frozenset(
    tuple(name.split(":"))
    for name in word_set(
        "cat head tail nl wc cut tr od stat diff cmp du df pwd whoami id uname ps basename dirname"
        " realpath seq grep egrep ls which echo true false sleep cd jq pgrep"
        " git:status git:rev-parse git:ls-files git:ls-tree git:merge-base git:check-ignore"
        " git:show-ref git:describe gh:pr:view gh:pr:list gh:pr:diff gh:pr:checks gh:pr:status"
        " gh:issue:view gh:issue:list gh:run:view gh:run:list gh:run:watch gh:repo:view"
        " gh:release:view gh:release:list gh:search docker:ps docker:images docker:logs"
        " docker:inspect"
    )
)


def _forms(
    safety: Safety, operands: str, options: dict[str, str], needs: str = ""
) -> Iterator[tuple[tuple[str, ...], _Form]]:
    """A colon joins a program and its subcommands."""
    for names, known in options.items():
        form = _Form(safety, _COMMON | word_set(f"{known} {needs}"), operands, needs)
        yield from ((tuple(name.split(":")), form) for name in names.split())


_READS = {
    "git:diff git:log git:show git:blame git:rev-list git:shortlog": "-n -p -s -w -L -U -S --stat"
    " --cached --staged --name-only --name-status --numstat --shortstat --oneline --graph --all"
    " --format --pretty --decorate --since --author --follow --count --check --exit-code",
    "rg git:grep": "-n -i -l -c -e -w -v -o -g -t -F -E -S -A -B -C --files --glob --type --hidden",
    "find": "-name -iname -path -type -maxdepth -mindepth -not -o -a -print -newer -mtime -size",
    "sort": "-n -r -u -h -k -t -V",
    "test [": "-e -f -d -s -x -n -z",
    "kubectl:get kubectl:describe kubectl:logs": "-n -o -l -A --namespace --tail",
    "go:list go:doc go:version go:env npm:ls npm:view npm:outdated pip:list pip:show": "-m -json",
}
_LISTINGS = {
    "git:branch git:remote git:tag git:stash:list git:worktree:list": "-a -r -v -l --list"
    " --show-current",
    "gh:auth:status": "",
    "uniq": "-c -d -u",
}
_CHECKS = {
    "pytest unittest": "-q -v -x -s -k -m -n -r -a --tb --lf --ff --maxfail --cov --durations"
    " --no-header --collect-only",
    "jest vitest mocha playwright:test bun:test deno:test": "-t --run --coverage --runInBand"
    " --bail --grep --timeout",
    "rspec rails:test phpunit mix:test dotnet:test dotnet:build swift:test swift:build": "--filter"
    " --fail-fast --format",
    "go:test go:vet go:build": "-v -run -race -count -short -tags -timeout -cover -bench -failfast",
    "cargo:test cargo:check cargo:build cargo:clippy": "-q -p -D --all --workspace --release --lib"
    " --all-targets --all-features --features --test --nocapture",
    "tsc vue-tsc vite:build next:build": "-p -b --noEmit --project --build --pretty",
    "mypy pyright flake8 pylint ruff:check eslint biome:check biome:lint rubocop shellcheck"
    " staticcheck golangci-lint:run": "-q --strict --select --max-warnings --ext --timeout",
}
_FORMATTERS = {"ruff:format black isort prettier cargo:fmt": "-q --all --diff"}
_TASKS = {"make just task mise:run rake gradle mvn": "-j -s -q -k"}
_SCRIPTS = {"npm npm:run pnpm pnpm:run yarn yarn:run bun:run": "-s -t --run --coverage"}
_UPKEEP = {
    "npm:ci npm:install pnpm:install pnpm:add yarn:install yarn:add bun:install bun:add uv:sync"
    " uv:add poetry:install bundle:install pip:install uv:pip:install go:mod:download go:mod:tidy"
    " mise:install": "-q -D -e -r --dev --all-extras --legacy-peer-deps",
    "gofmt goimports go:fmt": "-w -s -l",
    "ruff:format black isort prettier cargo:fmt": "-q -w --write --all",
    "ruff:check eslint biome:check golangci-lint:run": "--fix --write",
}
_FORMS = [
    *_forms(Safety.HARMLESS, _ANY, _READS),
    *_forms(Safety.HARMLESS, "", _LISTINGS),
    *_forms(Safety.HARMLESS, rf"\d+(?:,\d+)?p\n{_ANY}", {"sed": "-n"}),
    *_forms(Safety.HARMLESS, _INSIDE, _CHECKS),
    *_forms(Safety.HARMLESS, _INSIDE, _FORMATTERS, needs="--check"),
    *_forms(Safety.HARMLESS, _INSIDE, {"gofmt": "-l -d -s"}),
    *_forms(Safety.HARMLESS, "", {"make": "-j -s"}),
    *_forms(Safety.HARMLESS, f"{_CHECK}+", _TASKS),
    # A script's argument can be a task too, so it must look like a file.
    *_forms(Safety.HARMLESS, rf"{_CHECK}(?={_INSIDE}\Z)(?:(?=.*[./])[\w./-]+\n)*", _SCRIPTS),
    *_forms(Safety.UPKEEP, f"(?:{_CHECK}|{_FORMAT})+", _TASKS | _SCRIPTS),
    *_forms(Safety.UPKEEP, _INSIDE, _UPKEEP),
    *_forms(Safety.UPKEEP, r"[\w./-]*/activate\n", {"source .": ""}),
]

# They run the rest of the words as they are.
_WRAPPER = re.compile(
    r"(?:env|time|nice|timeout \d+[smh]?|mise (?:exec|x) --|bundle exec"
    r"|(?:uv|poetry|pdm|pipenv) run"
    r"|(?:CI|NO_COLOR|FORCE_COLOR|RUST_BACKTRACE|CGO_ENABLED|GOOS|GOARCH|LANG|LC_ALL|TZ)=[\w.-]*"
    r"|(?:NODE|RAILS|MIX)_ENV=test|(?:GOCACHE|UV_CACHE_DIR)=/tmp/[\w-]+) "
)
# These find a package by its name, so `npx ls` is not `ls`.
_PACKAGE_RUNNER = re.compile(
    r"(?:npx|bunx|(?:pnpm|yarn)(?: exec)?) (?=(?:jest|vitest|mocha|playwright|tsc|vue-tsc|vite|next"
    r"|eslint|biome|prettier) )|python -m (?=(?:pytest|unittest|mypy|ruff|flake8|black|pip) )"
)
_SPELLINGS = (
    (re.compile(r"^(?:(?:/usr)?/bin/|(?:\./)?(?:\.?venv/bin|node_modules/\.bin)/)"), ""),
    (re.compile(r"^(python|pip)3[\d.]* "), r"\1 "),
    (re.compile(r"^\./(gradle|mvn)w "), r"\1 "),
)
# A folder that holds installed tools: no temporary one, and none that a substitution gives.
_TOOLS = (
    r"(?:(?:\$HOME|~)/(?:\.|go|bin|sdk|Library)|/(?:usr|opt|nix|snap|Library|Applications)/"
    r"|(?:\$PWD/|\./)?(?:node_modules|\.?venv)/)(?!\S*\.\.)[\w./@+-]*+"
)
# Each chooses among the installed tools, or tells them where their files are.
_FINDS_TOOLS = re.compile(
    rf"""(?:(?:
        (?:export[ ]|env[ ])?(?:
            (?:PATH|JAVA_HOME|ANDROID_HOME|DEVELOPER_DIR|GOROOT|SDKROOT|DOTNET_ROOT)=
            "?(?:(?:{_TOOLS}|\$PATH):?)++"?
            |(?:PYTHONPATH|NODE_PATH|DJANGO_SETTINGS_MODULE|GOWORK|GOTOOLCHAIN)=
            (?!/|\S*(?:\.\.|:/))[\w./:]+
            |\w*CACHE\w*=(?:/private)?/tmp/[\w/-]+|NODE_OPTIONS="?--max-old-space-size=\d+"?
        )
        |(?:source|\.)[ ]"?(?=\S*/(?:env|activate|nvm\.sh|asdf\.sh|sdkman-init\.sh)"?$){_TOOLS}"?
        |(?:nvm|fnm|sdk)[ ]use(?:[ ]java)?(?:[ ]v?\d[\w.-]*)?
        |(?:mise|asdf|fnm|rbenv|pyenv)[ ](?:exec|x)(?:[ ](?:--using=|[a-z]+@)\d[\d.]*)?(?:[ ]--)?
        |nix[ ]develop[ ](?:-c|--command)|(?:conda|mamba)[ ](?:run[ ]-n|activate)[ ][\w.-]+
        |(?:uv|poetry|pdm|pipenv|hatch|pixi|devbox)[ ]run|bundle[ ]exec|direnv[ ]exec[ ]\.
        |corepack|xcrun|xvfb-run
    )(?:[ ]|$))++""",
    re.VERBOSE,
)
_BLANKS = " \t\n"
_SPACE = "\0"  # stands for one inside a word
# A word in which the shell expands nothing but globs.
_PLAIN_WORD = re.compile(r"""(?:[\w./:=@%+,^~*?\[\]-]|'[^'\n\0]*'|"[^"$`\\\n\0]*")+""")
# A glob that can match a file which is named like an option.
_GLOB = re.compile(r"""(?:''|"")*(?:-[\w-]*)?(?:[*?]|\[.)""")
_SILENCING = re.compile(r"(?:[12&]?>>?) ?/dev/null|[12]?>& ?[12]")


@lru_cache(maxsize=1024)
def safety_of(line: str) -> Safety:
    """That of the least safe part. A substitution, a block or a write to a file is unknown."""
    parts: list[list[str]] = [[]]
    end = 0
    for kind, start, stop in tokens_of(line):
        text, joined = line[start:stop], start == end
        if line[end:start].strip(_BLANKS) or kind in ("document", "script", "unclosed"):
            return Safety.UNKNOWN
        end = stop
        if kind == "separator" and text in ("", ";", "&&", "||", "|"):
            parts.append([])
        elif joined and parts[-1]:
            parts[-1][-1] += text
        else:
            parts[-1].append(text)
    if line[end:].strip(_BLANKS):
        return Safety.UNKNOWN
    return min(map(_safety_of_command, filter(None, parts)), default=Safety.UNKNOWN)


def finds_tools(text: str) -> bool:
    """Whether a command, or the start of one, only sets up the toolchain for what follows."""
    return len(text) <= 200 and bool(_FINDS_TOOLS.fullmatch(text))


def unwrapped(words: list[str]) -> list[str]:
    """Without the variables, wrappers and spellings that leave a command as safe as it was."""
    text = "".join(f"{word.replace(' ', _SPACE)} " for word in words)
    while True:
        for spelling, usual in _SPELLINGS:
            text = spelling.sub(usual, text)
        if not (wrapper := _WRAPPER.match(text) or _PACKAGE_RUNNER.match(text)):
            return [word.replace(_SPACE, " ") for word in text.split(" ")[:-1]]
        text = text[wrapper.end() :]


def _safety_of_command(raw: list[str]) -> Safety:
    while raw and _SILENCING.fullmatch(raw[-1]):
        raw = raw[:-1]
    if _SILENCING.fullmatch(" ".join(raw[-2:])):
        return _safety_of_command(raw[:-2])
    if not all(map(_PLAIN_WORD.fullmatch, raw)):
        return Safety.UNKNOWN
    words = unwrapped(words_of(" ".join(raw)) or [])
    if any(tuple(words[:length]) in _ALWAYS_HARMLESS for length in (1, 2, 3)):
        return Safety.ALWAYS_HARMLESS
    if any(map(_GLOB.match, raw)):
        return Safety.UNKNOWN
    fitting = (
        form.safety
        for name, form in _FORMS
        if tuple(words[: len(name)]) == name and _fits(form, words[len(name) :])
    )
    return max(fitting, default=Safety.UNKNOWN)


def _fits(form: _Form, arguments: list[str]) -> bool:
    options = [word.partition("=")[0] for word in arguments if word.startswith("-")]
    operands = "".join(f"{word}\n" for word in arguments if not word.startswith("-"))
    return (
        all(_is_among(option, form.options) for option in options)
        and form.needs in ("", *options)
        and bool(re.fullmatch(form.operands, operands))
    )


def _is_among(option: str, known: frozenset[str]) -> bool:
    """Also as letters that are run together, and with a count: `-xq`, `-j4`, `-20`."""
    return option in known or all(
        f"-{letter}" in known for letter in option[1:].rstrip("0123456789")
    )
